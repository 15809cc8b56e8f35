"""The finder, from Python."""

import os
import warnings
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from rxneval import defaults
from rxneval.chem.ends import reaction_from_inputs
from rxneval.chem.reaction import Reaction, agreed_state
from rxneval.chem.structure import Structure
from rxneval.errors import InputError
from rxneval.finder.levels import choose_level
from rxneval.finder.output import DftMethods, claim_result, step_folders, write_result
from rxneval.finder.request import FindRequest, spin_warnings
from rxneval.finder.result import SearchResult
from rxneval.finder.routes import split_route
from rxneval.finder.search import Search
from rxneval.finder.step_search import SearchOptions
from rxneval.qc.engines import EngineChoice, choose_engine
from rxneval.qc.protocol import protocol_named
from rxneval.workers.pool import usable_cores


@dataclass(frozen=True)
class FindOptions:
    """The finder's options, as the user gave them. `find_ts` describes each one."""

    charge: int | None = None
    multiplicity: int | None = None
    conformers: int | None = defaults.CONFORMERS
    temperature: float = defaults.KELVIN
    seed: int = defaults.SEED
    solvent: str | None = None
    protocol: str = defaults.PROTOCOL
    engine: EngineChoice = defaults.ENGINE
    refine: bool = False
    refine_level: "EngineChoice | None" = None


class FindResult(SearchResult, frozen=True):
    """The result of `find_ts`: the verdict on the lowest TS found, with its barriers.

    Check `passed`, and read `notes`, before using a number. The main attributes are
    `barrier_kcal_mol` (ΔE‡), `free_energy_barrier_kcal_mol` (ΔG‡), `level` and `ts_xyz`.
    docs/finding.md lists them all.
    """

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        orca_method: str = defaults.ORCA_METHOD,
        gaussian_method: str = defaults.GAUSSIAN_METHOD,
    ) -> None:
        """Write the files of `rxneval ts find --out`.

        These are `result.json`, the geometries, the IRC, `view.html`, and ORCA and Gaussian inputs
        for each species. Each step of a route gets a subfolder.

        Args:
            folder: Where to write. It is created if needed, and an earlier result is replaced.
            orca_method: The method and basis keywords of the ORCA inputs.
            gaussian_method: The method and basis keywords of the Gaussian inputs.

        Raises:
            InputError: A method is not one line of text, or saving would overwrite a file that
                rxneval did not write or that has been edited since.
        """
        methods = DftMethods(orca_method, gaussian_method)
        with claim_result(Path(folder)) as output, output.replacing() as new:
            write_with_view(self, methods, new)


def find_ts(
    reaction: Reaction | str | None = None,
    *,
    reactant: Structure | None = None,
    product: Structure | None = None,
    charge: int | None = None,
    multiplicity: int | None = None,
    conformers: int | None = defaults.CONFORMERS,
    temperature: float = defaults.KELVIN,
    seed: int = defaults.SEED,
    solvent: str | None = None,
    protocol: str = defaults.PROTOCOL,
    engine: EngineChoice = defaults.ENGINE,
    refine: bool = False,
    refine_level: "EngineChoice | None" = None,
    executor: Executor | None = None,
) -> FindResult:
    """Search for a reaction's lowest transition state (TS), and compute its barriers.

    A TS counts only if its IRC joins the reactants and the products, with their stereochemistry.

    Args:
        reaction: A `Reaction`, a reaction SMILES "A>>B", or a route "A>>B>>C". Map numbers, stereo
            marks and isotopes are respected. Optional if `reactant` and `product` are both given.
        reactant: A geometry of the reactants to start from. The TS gets its atom order.
        product: A geometry of the products to start from.
        charge: The total charge. The default comes from the geometries or the SMILES.
        multiplicity: The spin multiplicity. The default is the geometries', or else the lowest.
        conformers: The most conformers of the TS to try, from 1 to 1000. 1 returns the first TS
            found. None searches until more conformers find nothing lower.
        temperature: The temperature of the free energies, in kelvin.
        seed: The seed of the search. The same seed gives the same result.
        solvent: The name of an implicit solvent, such as "water". The default is the gas phase.
        protocol: The validator's settings for the returned TS: "paper" or "fast".
        engine: A name that `--engine` takes, an ASE calculator, or a function that returns one.
        refine: Refine the geometries and the barriers at M06-2X/def2-TZVP. Needs the `dft` extra.
        refine_level: Refine at this level instead: "FUNCTIONAL/BASIS",
            "ase:package.module:factory", or an ASE calculator. It implies `refine`.
        executor: A pool of processes for the search. It changes the speed, never the result.

    Returns:
        The result, with barriers in kcal/mol. If no TS is found, `passed` is False and `message`
        says what the search saw.

    Raises:
        InputError: The reaction is invalid, unbalanced or has over 150 atoms, a geometry does not
            match it, or an option is invalid or needs a package that is not installed.
        UnfinishedError: The engine failed for a reason other than the geometry.

    Warns:
        UserWarning: A spin state was assumed, or is one that GFN2-xTB describes badly.
    """
    options = FindOptions(
        charge=charge,
        multiplicity=multiplicity,
        conformers=conformers,
        temperature=temperature,
        seed=seed,
        solvent=solvent,
        protocol=protocol,
        engine=engine,
        refine=refine,
        refine_level=refine_level,
    )
    search = prepare_search(reaction, options, reactant=reactant, product=product)
    for warning in search.warnings:
        warnings.warn(warning, stacklevel=2)
    result = search.run(search.steps[0].engine.usable_executor(executor), threads=usable_cores())
    return FindResult(**dict(result))


def prepare_search(
    reaction: Reaction | str | None,
    options: FindOptions,
    *,
    reactant: Structure | None = None,
    product: Structure | None = None,
) -> Search:
    """Check the arguments of `find_ts`, and return the search that they describe."""
    engine = choose_engine(options.solvent, options.engine, options.protocol)
    protocol = protocol_named(options.protocol)
    steps = split_route(reaction) if isinstance(reaction, str) else [reaction]
    # A multiplicity that either geometry's file states applies to all steps.
    _, multiplicity = agreed_state(reactant, product, multiplicity=options.multiplicity)
    requests = []
    for number, step in enumerate(steps, 1):
        start = reactant if number == 1 else None
        end = product if number == len(steps) else None
        try:
            parsed = reaction_from_inputs(step, start, end, options.charge, multiplicity)
            requests.append(FindRequest(parsed, engine, protocol, options.seed, start, end))
        except InputError as error:
            if len(steps) == 1:
                raise
            raise InputError(f"Step {number}: {error}") from error
    reactions = [request.reaction for request in requests]
    level = None
    if options.refine_level is not None:
        level = choose_level(options.refine_level, reactions, engine.solvent)
    elif options.refine:
        level = choose_level(defaults.REFINE_LEVEL, reactions, engine.solvent)
    is_spin_given = multiplicity is not None or isinstance(reaction, Reaction)
    notes = []
    for parsed in reactions:
        notes += spin_warnings(parsed, is_spin_given, engine.is_gfn2)
    search_options = SearchOptions(options.conformers, options.temperature)
    return Search(tuple(requests), search_options, level, tuple(dict.fromkeys(notes)))


def write_with_view(
    result: SearchResult, methods: DftMethods, folder: Path, inputs: Sequence[Path | None] = ()
) -> None:
    """Write a result's files and its view, and a folder like it for each step of a route."""
    from rxneval.report.ts.guess_page import write_search_view  # slow to import

    write_result(result, methods, folder)
    write_search_view(result, folder, inputs)
    for name, part in step_folders(result).items():
        (folder / name).mkdir()
        write_with_view(part, methods, folder / name, inputs)
