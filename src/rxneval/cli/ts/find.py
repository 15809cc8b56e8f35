"""`rxneval ts find`."""

import json
import sys
from collections import Counter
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
from rxneval.errors import InputError, StoppedError, UnfinishedError
from rxneval.support.progress import printable

if TYPE_CHECKING:
    from collections.abc import Callable

    from rxneval.finder.output import DftMethods
    from rxneval.finder.progress import SearchProgress
    from rxneval.finder.result import SearchResult
    from rxneval.finder.search import Search
    from rxneval.workers.pool import Pool

app = typer.Typer()

_ANY_REACTION = "C#N>>[C-]#[NH+]"


@app.command()
def find(
    reaction: Annotated[
        str | None,
        typer.Argument(
            metavar="REACTION",
            help='SMILES, "reactants>>products" or a route "A>>B>>C", or a table.',
        ),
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
    refine: Annotated[
        bool, typer.Option("--refine", help="Refine the barriers with DFT. It takes minutes.")
    ] = False,
    refine_level: Annotated[
        str | None,
        typer.Option(
            metavar="LEVEL",
            help="Refine at FUNCTIONAL/BASIS, or with ase:package.module:factory.",
            show_default=defaults.REFINE_LEVEL,
        ),
    ] = None,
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
    from rxneval.api.finding import prepare_search
    from rxneval.chem.formats.structure_files import read_structure
    from rxneval.finder.output import DftMethods
    from rxneval.finder.tables import TABLE_SUFFIXES
    from rxneval.workers.pool import open_pool, usable_cores

    prepare = partial(
        prepare_search,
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
    methods = DftMethods(orca_method, gaussian_method)
    if reaction and reaction.lower().endswith(TABLE_SUFFIXES):
        if out is None or reactant or product:
            raise InputError("A table of reactions needs --out DIR, and takes no geometries.")
        with reserved_stdout():
            # A bad option is refused once, and not by each row.
            prepare(_ANY_REACTION, charge=None, multiplicity=None)
        with open_pool(workers, scheduler) as pool:
            threads = 1 if scheduler else pool.workers
            status = _find_table(Path(reaction), prepare, methods, out, pool, threads, as_json)
        raise typer.Exit(status)
    start, end = (read_structure(path) if path else None for path in (reactant, product))
    with reserved_stdout():
        search = prepare(reaction, reactant=start, product=end)
    for warning in search.warnings:
        print(f"Warning: {warning}", file=sys.stderr)

    def run(progress: "SearchProgress") -> "SearchResult":
        pool = open_pool(workers, scheduler)
        executor = search.steps[0].engine.usable_executor(
            pool if scheduler or pool.workers > 1 else None
        )
        try:
            with reserved_stdout():
                return search.run(executor, progress, usable_cores() if scheduler else pool.workers)
        finally:
            pool.shutdown(wait=False)  # attempts after the one that passed may still be running

    raise typer.Exit(_find_one(run, methods, out, [reactant, product], as_json))


def _find_one(
    run: "Callable[[SearchProgress], SearchResult]",
    methods: "DftMethods",
    out: Path | None,
    inputs: list[Path | None],
    as_json: bool,
) -> int:
    """Run a search, save and print its result, and return the exit status."""
    from rxneval.api.finding import write_with_view
    from rxneval.cli.ts.find_output import describe_result, shown_progress
    from rxneval.finder.output import claim_result

    with claim_result(out, inputs) if out else nullcontext() as output:
        stopped = None
        with shown_progress() as progress:
            try:
                result = run(progress)
            except KeyboardInterrupt:
                stopped = StoppedError(
                    "interrupted", f"Interrupted at this stage: {progress.stage}."
                )
                if progress.best is None:
                    raise stopped from None
                note = f"{stopped} This is the best result so far."
                result = progress.best.model_copy(update={"notes": (note, *progress.best.notes)})
        try:
            if output:
                with output.replacing() as new:
                    write_with_view(result, methods, new, inputs)
        finally:  # neither a closed pipe nor a full disk may lose the result
            print(result.model_dump_json() if as_json else describe_result(result))
    if stopped:
        raise stopped
    return 0 if result.passed else 1


def _find_table(
    table: Path,
    prepare: "Callable[..., Search]",
    methods: "DftMethods",
    out: Path,
    pool: "Pool",
    threads: int,
    as_json: bool,
) -> int:
    """Search a table's rows, print their summary, and return the exit status."""
    from rxneval.api.finding import write_with_view
    from rxneval.cli.ts.find_output import describe_table
    from rxneval.finder.summary import summary_rows
    from rxneval.finder.tables import SUMMARY_FILE, TableSearch

    write = partial(write_with_view, inputs=[table])
    batch = TableSearch(lambda row: prepare(row.reaction, **row.settings()), methods, out, write)
    with reserved_stdout():
        results = batch.run(table, pool, threads)
    print(json.dumps(summary_rows(results)) if as_json else describe_table(results, out))
    counts = Counter(result.status for result in results)
    if bad := [result.message for result in results if result.status == "bad_input"]:
        others = f" {SUMMARY_FILE} names {len(bad) - 1} more." if len(bad) > 1 else ""
        raise InputError(printable(f"{table}: {bad[0]}{others}"))
    if counts["unfinished"]:
        raise UnfinishedError(f"{counts['unfinished']} were not finished. Run the command again.")
    return 1 if counts["not_found"] else 0
