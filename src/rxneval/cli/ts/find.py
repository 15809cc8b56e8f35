"""`rxneval ts find`."""

import json
import sys
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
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

    from rxneval.api.finding import FindOptions
    from rxneval.finder.output import DftMethods
    from rxneval.finder.progress import SearchProgress
    from rxneval.finder.result import SearchResult
    from rxneval.finder.search import Search
    from rxneval.finder.tables import ReactionRow
    from rxneval.workers.pool import Pool

app = typer.Typer()

_ANY_REACTION = "C#N>>[C-]#[NH+]"


@app.command()
def find(
    reaction: Annotated[
        str | None,
        typer.Argument(
            metavar="REACTION",
            help='A reaction SMILES, "reactants>>products", or a multi-step route, "A>>B>>C". '
            "Or a table (.csv, .tsv, .xlsx or .smi) with one reaction in each row.",
        ),
    ] = None,
    reactant: Annotated[
        Path | None,
        typer.Option(metavar="R.xyz", help="A geometry of the reactants to start from."),
    ] = None,
    product: Annotated[
        Path | None,
        typer.Option(
            metavar="P.xyz",
            help="A geometry of the products. With --reactant too, REACTION may be left out.",
        ),
    ] = None,
    charge: ChargeOption = None,
    multiplicity: MultiplicityOption = None,
    solvent: SolventOption = None,
    conformers: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Try at most this many conformers of the TS. 1 is the quickest: it takes the "
            "first TS found, which may not be the lowest.",
            show_default="until more find nothing lower",
        ),
    ] = defaults.CONFORMERS,
    temperature: Annotated[
        float, typer.Option(metavar="KELVIN", help="The temperature of free energies and ratios.")
    ] = defaults.KELVIN,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The same seed gives the same result.")
    ] = defaults.SEED,
    refine: Annotated[
        bool,
        typer.Option(
            "--refine",
            help="Refine the geometries and barriers with DFT, which you need before quoting a "
            "barrier. It takes minutes, and needs rxneval's dft extra.",
        ),
    ] = False,
    refine_level: Annotated[
        str | None,
        typer.Option(
            metavar="LEVEL",
            help="Refine at this level: FUNCTIONAL/BASIS, or an ASE calculator as "
            "ase:package.module:factory. It implies --refine.",
            show_default=defaults.REFINE_LEVEL,
        ),
    ] = None,
    protocol: ProtocolOption = defaults.PROTOCOL,
    engine: EngineOption = defaults.ENGINE,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Save the geometries, the IRC, a 3D view (view.html), and ORCA and Gaussian "
            "inputs in this folder. A table needs it.",
        ),
    ] = None,
    orca_method: Annotated[
        str, typer.Option(metavar="KEYWORDS", help="The method in the saved ORCA inputs.")
    ] = defaults.ORCA_METHOD,
    gaussian_method: Annotated[
        str, typer.Option(metavar="KEYWORDS", help="The method in the saved Gaussian inputs.")
    ] = defaults.GAUSSIAN_METHOD,
    as_json: JsonFlag = False,
) -> None:
    """Find a reaction's lowest transition state (TS), and compute its barrier.

    It needs only the SMILES, with the same atoms on both sides. The search uses GFN2-xTB, and
    follows the reaction path (IRC) to check that the TS joins the reactants and the products.
    The exit status is 1 if no TS is found.

    Example: rxneval ts find "C=CC=C.C=C>>C1=CCCCC1" --out diels-alder
    """
    from rxneval.api.finding import FindOptions, prepare_search
    from rxneval.chem.formats.structure_files import read_structure
    from rxneval.finder.output import DftMethods
    from rxneval.finder.tables import TABLE_SUFFIXES
    from rxneval.workers.pool import open_pool, usable_cores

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
    methods = DftMethods(orca_method, gaussian_method)
    if reaction and reaction.lower().endswith(TABLE_SUFFIXES):
        if out is None or reactant or product:
            raise InputError("A table of reactions needs --out DIR, and takes no geometries.")
        with reserved_stdout():
            # Check the options on a simple reaction, so that a bad one does not fail every row.
            prepare_search(_ANY_REACTION, replace(options, charge=None, multiplicity=None))
        with open_pool(workers, scheduler) as pool:
            threads = 1 if scheduler else pool.workers
            status = _find_table(Path(reaction), options, methods, out, pool, threads, as_json)
        raise typer.Exit(status)
    start, end = (read_structure(path) if path else None for path in (reactant, product))
    with reserved_stdout():
        search = prepare_search(reaction, options, reactant=start, product=end)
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
        finally:  # print the result even if it could not be saved
            print(result.model_dump_json() if as_json else describe_result(result))
    if stopped:
        raise stopped
    return 0 if result.passed else 1


def _find_table(
    table: Path,
    options: "FindOptions",
    methods: "DftMethods",
    out: Path,
    pool: "Pool",
    threads: int,
    as_json: bool,
) -> int:
    """Search a table's rows, print their summary, and return the exit status."""
    from rxneval.api.finding import prepare_search, write_with_view
    from rxneval.cli.ts.find_output import describe_table
    from rxneval.finder.summary import summary_rows
    from rxneval.finder.tables import SUMMARY_FILE, TableSearch

    def prepare_row(row: "ReactionRow") -> "Search":
        return prepare_search(row.reaction, replace(options, **row.settings()))

    write = partial(write_with_view, inputs=[table])
    batch = TableSearch(prepare_row, methods, out, write)
    with reserved_stdout():
        results = batch.run(table, pool, threads)
    print(json.dumps(summary_rows(results)) if as_json else describe_table(results, out))
    counts = Counter(result.status for result in results)
    input_errors = [result.message for result in results if result.status == "bad_input"]
    if input_errors:
        others = (
            f" {SUMMARY_FILE} names {len(input_errors) - 1} more." if len(input_errors) > 1 else ""
        )
        raise InputError(printable(f"{table}: {input_errors[0]}{others}"))
    if counts["unfinished"]:
        raise UnfinishedError(f"{counts['unfinished']} were not finished. Run the command again.")
    return 1 if counts["not_found"] else 0
