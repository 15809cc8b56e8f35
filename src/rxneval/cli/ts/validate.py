"""`rxneval ts validate`."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rxneval import defaults
from rxneval.cli.options import (
    ChargeOption,
    EngineOption,
    JsonFlag,
    MultiplicityOption,
    ProtocolOption,
    SolventOption,
    WorkersOption,
)
from rxneval.cli.streams import reserved_stdout
from rxneval.errors import InputError

if TYPE_CHECKING:
    from rxneval.chem.reaction import Reaction
    from rxneval.qc.verdict import Verdict

app = typer.Typer()

# Smaller molecules are validated in less time than it takes to start the workers.
_MIN_ATOMS_FOR_WORKERS = {"xtb": 50, "tblite": 16}


@app.command()
def validate(
    guess: Annotated[
        Path,
        typer.Argument(
            metavar="GUESS.xyz", help="The guess: XYZ, SDF, MOL, PDB, Gaussian or ORCA."
        ),
    ],
    reaction: Annotated[
        str | None, typer.Option(metavar="SMILES", help='The reaction, as "reactants>>products".')
    ] = None,
    reactant: Annotated[
        Path | None,
        typer.Option(metavar="R.xyz", help="The reactant's geometry, instead of --reaction."),
    ] = None,
    product: Annotated[
        Path | None, typer.Option(metavar="P.xyz", help="The product's geometry, with --reactant.")
    ] = None,
    ignore_stereo: Annotated[
        bool, typer.Option("--ignore-stereo", help="Accept any stereoisomer, as TSBench does.")
    ] = False,
    charge: ChargeOption = None,
    multiplicity: MultiplicityOption = None,
    solvent: SolventOption = None,
    protocol: ProtocolOption = defaults.PROTOCOL,
    engine: EngineOption = defaults.ENGINE,
    workers: WorkersOption = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A folder for the TS, its mode, the IRC, its ends and a web page."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check that a guess leads to the transition state of a reaction."""
    from rxneval.chem.ends import reaction_from_inputs
    from rxneval.chem.formats.structure_files import read_structure
    from rxneval.chem.reaction import reaction_for
    from rxneval.qc.engines import choose_engine
    from rxneval.qc.export import claim_structures, write_structures
    from rxneval.qc.validate import validate_guess
    from rxneval.workers.pool import WorkerPool, usable_cores

    structure = read_structure(guess)
    if reaction and (reactant or product):
        raise InputError("Give --reaction, or --reactant and --product, but not both.")
    if reaction:
        target = reaction_for(reaction, structure, charge=charge, multiplicity=multiplicity)
    else:
        start, end = (read_structure(path) if path else None for path in (reactant, product))
        target = reaction_from_inputs(
            None, start, end, *structure.with_state(charge, multiplicity).state
        )
    inputs = [guess, reactant, product]
    workers = workers or usable_cores()
    is_quick = len(structure) < _MIN_ATOMS_FOR_WORKERS.get(engine, 0)
    uses_workers = workers > 1 and not is_quick
    with claim_structures(out, ["verdict.json"], inputs) if out else nullcontext() as output:
        with reserved_stdout(), WorkerPool(workers) if uses_workers else nullcontext() as pool:
            verdict = validate_guess(
                structure,
                target,
                protocol,
                pool,
                ignore_stereo=ignore_stereo,
                solvent=solvent,
                engine=engine,
            )
        text = describe(verdict, target)
        try:
            if out and output:
                from rxneval.report.ts.guess_page import VIEW_FILE, describe_setting, write_view

                chosen_engine = choose_engine(solvent, engine, protocol)
                facts = describe_setting(chosen_engine.label, chosen_engine.solvent, inputs)
                with output.replacing() as folder:
                    write_structures(verdict, folder)
                    stored = verdict.model_dump_json(indent=2) + "\n"
                    (folder / "verdict.json").write_text(stored, "utf-8")
                    write_view(structure, target, verdict, folder, facts)
                text += f"\n  view       {out / VIEW_FILE}"
        finally:  # print the result even if the files cannot be written
            print(verdict.model_dump_json() if as_json else text)
    raise typer.Exit(0 if verdict.passed else 1)


def describe(verdict: "Verdict", reaction: "Reaction") -> str:
    from rxneval.chem.structure import HARTREE_KCAL_MOL

    lines = [f"{'Passed' if verdict.passed else f'Failed at {verdict.stage}'}. {verdict.message}"]
    lines.append(f"  charge     {reaction.charge}, multiplicity {reaction.multiplicity}")
    energy = verdict.energy_hartree
    if energy is not None:
        lines.append(f"  energy     {energy:.6f} Eh")
        if verdict.imaginary_cm1:
            lines.append(
                f"  imaginary  {', '.join(f'{w:.0f}' for w in verdict.imaginary_cm1)} cm⁻¹"
            )
        for smiles, end in zip(verdict.endpoints, verdict.trace.ends, strict=True):
            drop = (energy - end.energy_hartree) * HARTREE_KCAL_MOL
            lines.append(f"  endpoint   {smiles}  ({drop:.1f} kcal/mol below)")
    if verdict.gradient_calls:  # ORCA's are not counted
        lines.append(f"  gradients  {verdict.gradient_calls}")
    return "\n".join(lines)
