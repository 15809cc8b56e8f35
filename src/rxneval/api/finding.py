"""The finder, from Python."""

import os
import warnings
from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path

from rxneval import defaults
from rxneval.chem.ends import reaction_from_inputs
from rxneval.chem.reaction import Reaction, agreed_state
from rxneval.chem.structure import Structure
from rxneval.errors import InputError
from rxneval.finder.levels import choose_level
from rxneval.finder.output import DftMethods, claim_result, step_folders, write_result
from rxneval.finder.request import FindRequest, cautions
from rxneval.finder.result import SearchResult
from rxneval.finder.routes import split_route
from rxneval.finder.search import Search
from rxneval.finder.step_search import SearchOptions
from rxneval.qc.engines import EngineChoice, choose_engine
from rxneval.qc.protocol import protocol_named
from rxneval.workers.pool import usable_cores


class FindResult(SearchResult, frozen=True):
    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        orca_method: str = defaults.ORCA_METHOD,
        gaussian_method: str = defaults.GAUSSIAN_METHOD,
    ) -> None:
        """Write what `rxneval ts find --out` does."""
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
    """Search for the lowest TS whose IRC joins the reaction's sides, with their stereochemistry.

    `reaction` may be a route, "A>>B>>C". `reactant` and `product` are geometries to start from, and
    together they can stand for the reaction. `conformers` limits the search, and 1 takes the first
    TS found. `temperature` is in kelvin. `engine` is as for `validate_guess`. `refine` gives the
    barriers at M06-2X/def2-TZVP, and a `refine_level` at that level: "FUNCTIONAL/BASIS", or an ASE
    calculator as `engine` takes one. An `executor` of processes changes only the speed.

    Raises `InputError` for bad input. A search that finds no TS returns with `passed` false.
    """
    search = prepare_search(
        reaction,
        reactant=reactant,
        product=product,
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
    for warning in search.warnings:
        warnings.warn(warning, stacklevel=2)
    found = search.run(search.steps[0].engine.usable_executor(executor), threads=usable_cores())
    return FindResult(**dict(found))


def prepare_search(
    reaction: Reaction | str | None,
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
) -> Search:
    """Check the arguments of `find_ts`, and return the search that they ask for."""
    chosen, settings = choose_engine(solvent, engine, protocol), protocol_named(protocol)
    steps = split_route(reaction) if isinstance(reaction, str) else [reaction]
    _, stated_spin = agreed_state(reactant, product, multiplicity=multiplicity)
    requests = []
    for number, step in enumerate(steps, 1):
        start = reactant if number == 1 else None
        end = product if number == len(steps) else None
        try:
            # The spin that one end's file states holds for all steps.
            target = reaction_from_inputs(step, start, end, charge, stated_spin)
            requests.append(FindRequest(target, chosen, settings, seed, start, end))
        except InputError as error:
            if len(steps) == 1:
                raise
            raise InputError(f"Step {number}: {error}") from error
    reactions = [request.reaction for request in requests]
    level = None
    if refine or refine_level is not None:
        choice = defaults.REFINE_LEVEL if refine_level is None else refine_level
        level = choose_level(choice, reactions, chosen.solvent)
    knows_spin = stated_spin is not None or isinstance(reaction, Reaction)
    notes = [note for each in reactions for note in cautions(each, knows_spin, chosen.is_gfn2)]
    options = SearchOptions(conformers, temperature)
    return Search(tuple(requests), options, level, tuple(dict.fromkeys(notes)))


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
