"""`rxneval ts find`."""

import sys
from contextlib import nullcontext
from functools import partial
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
    SchedulerOption,
    SolventOption,
    WorkersOption,
)
from rxneval.cli.streams import reserved_stdout
from rxneval.errors import InputError

if TYPE_CHECKING:
    from rxneval.finder.request import FindRequest
    from rxneval.finder.tables import ReactionRow

app = typer.Typer()


@app.command()
def find(
    reaction: Annotated[
        str | None,
        typer.Argument(metavar="REACTION", help='SMILES, "reactants>>products", or a table.'),
    ] = None,
    reactant: Annotated[
        Path | None, typer.Option(metavar="R.xyz", help="A geometry to start from.")
    ] = None,
    product: Annotated[
        Path | None, typer.Option(metavar="P.xyz", help="With both, the SMILES may be left out.")
    ] = None,
    charge: ChargeOption = None,
    multiplicity: MultiplicityOption = None,
    solvent: SolventOption = None,
    conformers: Annotated[
        int | None,
        typer.Option(
            help="Try at most this many. 1 takes the first TS found.",
            show_default="until more stop helping",
        ),
    ] = defaults.CONFORMERS,
    temperature: Annotated[
        float, typer.Option(metavar="KELVIN", help="For free energies and ratios.")
    ] = defaults.KELVIN,
    seed: Annotated[int, typer.Option(help="The same seed gives the same answer.")] = defaults.SEED,
    protocol: ProtocolOption = defaults.PROTOCOL,
    engine: EngineOption = defaults.ENGINE,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the TS, its path, a view and DFT inputs."),
    ] = None,
    orca_method: Annotated[
        str, typer.Option(metavar="KEYWORDS", help="The method line of the ORCA input.")
    ] = defaults.ORCA_METHOD,
    gaussian_method: Annotated[
        str, typer.Option(metavar="KEYWORDS", help="The method line of the Gaussian input.")
    ] = defaults.GAUSSIAN_METHOD,
    as_json: JsonFlag = False,
) -> None:
    """Find a reaction's lowest transition state, prove it by IRC, and give its barrier."""
    from rxneval.api.finding import write_with_view
    from rxneval.chem.ends import reaction_given
    from rxneval.chem.formats.structure_files import read_structure
    from rxneval.chem.reaction import agreed_state
    from rxneval.cli.ts.find_output import describe_result, run_table
    from rxneval.finder.output import DftMethods, claim_result
    from rxneval.finder.request import FindRequest, cautions
    from rxneval.finder.search import SearchOptions, solve
    from rxneval.finder.tables import TABLE_SUFFIXES, TableSearch
    from rxneval.qc.engines import choose_engine
    from rxneval.qc.protocol import protocol_named
    from rxneval.workers.cluster import open_pool

    with reserved_stdout():
        chosen, settings = choose_engine(solvent, engine, protocol), protocol_named(protocol)
    methods = DftMethods(orca_method, gaussian_method)
    options = SearchOptions(conformers, temperature)
    if reaction and reaction.lower().endswith(TABLE_SUFFIXES):
        if out is None or reactant or product:
            raise InputError("A table of reactions needs --out DIR, and takes no geometries.")

        def request_of(row: "ReactionRow") -> "FindRequest":
            row_engine = choose_engine(row.solvent or solvent, engine, protocol)
            return FindRequest(row.parsed(charge, multiplicity), row_engine, settings, seed)

        write = partial(write_with_view, inputs=[Path(reaction)])
        batch = TableSearch(request_of, options, methods, out, write)
        with open_pool(workers, scheduler) as pool:
            status = run_table(Path(reaction), batch, pool, as_json)
        raise typer.Exit(status)
    start, end = (read_structure(path) if path else None for path in (reactant, product))
    target = reaction_given(reaction, start, end, charge, multiplicity)
    request = FindRequest(target, chosen, settings, seed, start, end)
    _, stated_spin = agreed_state(start, end, multiplicity=multiplicity)
    for caution in cautions(target, stated_spin is not None, chosen.is_gfn2):
        print(f"Warning: {caution}", file=sys.stderr)
    with claim_result(out, [reactant, product]) if out else nullcontext() as output:
        pool = open_pool(workers, scheduler)
        executor = chosen.usable(pool if scheduler or pool.workers > 1 else None)
        try:
            with reserved_stdout():
                result = solve(request, options, executor)
        finally:
            pool.shutdown(wait=False)  # attempts after the one that passed may still be running
        try:
            if output:
                with output.replacing() as new:
                    write_with_view(result, methods, new, [reactant, product])
        finally:  # neither a closed pipe nor a full disk may lose the result
            print(result.model_dump_json() if as_json else describe_result(result))
    raise typer.Exit(0 if result.passed else 1)
