"""`rxneval verify`, `merge`, `sweep` and `ts score`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rxneval import defaults
from rxneval.cli import options as common
from rxneval.cli.run import options as shared
from rxneval.cli.streams import reserved_stdout

if TYPE_CHECKING:
    from rxneval.runs.verification import Verification

app, ts_app = typer.Typer(), typer.Typer()

_AS_IN_THE_RUN = "as in the run"
RunArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")]
NewFolderOption = Annotated[Path, typer.Option(metavar="DIR", help="The new run folder.")]
CustomSetOption = Annotated[
    str | None,
    typer.Option(
        "--set", metavar="FILE", help="The corpus file of the run, if not a built-in set."
    ),
]


@app.command()
def verify(
    folder: RunArgument,
    reaction_set: CustomSetOption = None,
    data: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The question set of the run, if it is your own."),
    ] = None,
    engine: Annotated[
        str | None, typer.Option(metavar="NAME", help="The engine of the run, if it is not xtb.")
    ] = None,
    workers: common.WorkersOption = None,
    scheduler: common.SchedulerOption = None,
    as_json: common.JsonFlag = False,
) -> None:
    """Check a run's score without calling its model. Exits with 1 if a record is false."""
    from rxneval.api import folders

    with reserved_stdout():  # loading a calculator may print
        verification = folders.verify(
            folder, set=reaction_set, data=data, engine=engine, workers=workers, scheduler=scheduler
        )
    if as_json:
        print(verification.model_dump_json())
    else:
        _print_verification(verification)
    raise typer.Exit(1 if verification.failed else 0)


def _print_verification(result: "Verification") -> None:
    from rxneval.support.progress import printable

    print(printable(f"{result.model} on {result.task}. Exam: {result.exam}."))
    for status, names in ("Failed", result.failed), ("Unconfirmed", result.unconfirmed):
        for name in names:
            print(printable(f"{status}: {name}. {result.reasons[name]}"))
    print(
        f"Records: {result.confirmed} confirmed, {len(result.unconfirmed)} unconfirmed, "
        f"{len(result.failed)} failed, {len(result.not_scored)} not scored."
    )
    print(
        f"Confirmed score: {result.correct} of {result.total} ({result.accuracy:.1%}). "
        f"The run claims {result.claimed}."
    )


@app.command()
def merge(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="DIR", help="The shards' run folders, or their parent folder."),
    ],
    out: NewFolderOption,
    as_json: common.JsonFlag = False,
) -> None:
    """Combine the shards of one run. A missing shard counts as not scored."""
    from rxneval.api.folders import merge_folders
    from rxneval.cli.run.output import print_totals
    from rxneval.report.runs import load_runs
    from rxneval.support.progress import notify, printable

    warning = merge_folders(folders, out)
    [run] = load_runs([out]).in_order
    if as_json:
        print(json.dumps(run.summary.model_dump(mode="json") | {"folder": str(out)}))
    else:
        print_totals(run.summary)
        print(printable(f"Run folder: {out}"))
    if warning:
        notify(f"Warning: {warning}")


@app.command()
@shared.with_flags(shared.output_flags)
def sweep(
    flags: shared.Flags,
    file: Annotated[
        Path, typer.Argument(metavar="FILE.yaml", help="A file that lists tasks and models.")
    ],
    out: Annotated[
        Path,
        typer.Option(
            metavar="DIR", help="The folder for the runs and the report. Rerun to resume."
        ),
    ] = Path(defaults.OUT),
    workers: common.WorkersOption = None,
    scheduler: common.SchedulerOption = None,
) -> None:
    """Run several models on several tasks, each with its own options, and write one report."""
    from rxneval.api.sweeps import REPORT_FILE, plan_sweep
    from rxneval.cli.run.output import finish, print_estimates, summaries_as_json
    from rxneval.report.runs import load_runs
    from rxneval.report.saving import save_report
    from rxneval.report.terminal import print_report
    from rxneval.runs.benchmark import SharedResources
    from rxneval.runs.runner import run
    from rxneval.support.progress import notify, printable

    with SharedResources() as resources:
        with reserved_stdout():
            options = {"workers": workers, "scheduler": scheduler}
            benchmarks = plan_sweep(file, out, options, resources, flags["dry_run"])
        if flags["dry_run"]:
            print_estimates(benchmarks, flags["as_json"])
            return
        run(benchmarks)
        summaries = [benchmark.summary() for benchmark in benchmarks]
        run_folders = [benchmark.out for benchmark in benchmarks if benchmark.is_open]
        if run_folders:
            report, _ = save_report(load_runs(run_folders), out / REPORT_FILE, None, False)
            if not flags["as_json"]:
                print_report(report.sections[:1])
            notify(printable(f"Report: {out / REPORT_FILE}"))
        if flags["as_json"]:
            print(json.dumps(summaries_as_json(benchmarks, summaries)))
        finish(benchmarks, summaries)


@ts_app.command()
@shared.with_flags(shared.label_flags)
def score(
    flags: shared.Flags,
    folder: RunArgument,
    out: NewFolderOption,
    criterion: Annotated[
        defaults.CriterionName | None,
        typer.Option(help="What counts as a pass; see `run ts`.", show_default=_AS_IN_THE_RUN),
    ] = None,
    protocol: Annotated[
        defaults.ProtocolName | None,
        typer.Option(help="The validator's settings.", show_default=_AS_IN_THE_RUN),
    ] = None,
    engine: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The engine; see `run ts`.", show_default=defaults.ENGINE
        ),
    ] = None,
    reaction_set: CustomSetOption = None,
    workers: common.WorkersOption = None,
    scheduler: common.SchedulerOption = None,
    as_json: common.JsonFlag = False,
) -> None:
    """Judge a run's stored guesses again, under another criterion, protocol or engine."""
    from rxneval.cli.run.output import run_and_print
    from rxneval.cli.run.ts import print_scores
    from rxneval.runs.benchmark import SharedResources
    from rxneval.ts.rescoring import TsRescoring

    options = flags | {"criterion": criterion, "protocol": protocol, "engine": engine}
    options |= {"set": reaction_set, "workers": workers, "scheduler": scheduler}
    with SharedResources() as resources:
        with reserved_stdout():  # loading a calculator may print
            rescoring = TsRescoring(folder, out, options, resources)
            rescoring.check_ready()
        run_and_print([rescoring], {"dry_run": False, "as_json": as_json}, print_scores)
