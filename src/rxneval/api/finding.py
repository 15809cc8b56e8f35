"""The finder, from Python."""

import os
from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path

from rxneval import defaults
from rxneval.chem.ends import reaction_given
from rxneval.chem.reaction import Reaction
from rxneval.chem.structure import Structure
from rxneval.finder.output import DftMethods, claim_result, write_result
from rxneval.finder.request import FindRequest
from rxneval.finder.result import SearchResult
from rxneval.finder.search import SearchOptions, solve
from rxneval.qc.engines import EngineChoice, choose_engine
from rxneval.qc.protocol import protocol_named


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
    executor: Executor | None = None,
) -> FindResult:
    """Search for the lowest TS whose IRC joins the reaction's sides, with their stereochemistry.

    `reactant` and `product` are geometries to start from, and together they can stand for the
    reaction. `conformers` limits the search, and 1 takes the first TS found. `temperature` is in
    kelvin. An `executor` of processes changes only the speed. `engine` is as for `validate_guess`.
    """
    target = reaction_given(reaction, reactant, product, charge, multiplicity)
    chosen = choose_engine(solvent, engine, protocol)
    request = FindRequest(target, chosen, protocol_named(protocol), seed, reactant, product)
    found = solve(request, SearchOptions(conformers, temperature), chosen.usable(executor))
    return FindResult(**dict(found))


def write_with_view(
    result: SearchResult, methods: DftMethods, folder: Path, inputs: Sequence[Path | None] = ()
) -> None:
    from rxneval.report.ts.guess_page import write_search_view  # slow to import

    write_result(result, methods, folder)
    write_search_view(result, folder, inputs)
