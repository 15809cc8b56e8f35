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

_OF_THE_RUN = "the run's"
RunArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")]
NewFolderOption = Annotated[Path, typer.Option(metavar="DIR", help="The new run folder.")]
OwnSetOption = Annotated[
    str | None,
    typer.Option("--set", metavar="FILE", help="The run's corpus, unless it is a built-in set."),
]


@app.command()
def verify(
    folder: RunArgument,
    reaction_set: OwnSetOption = None,
    data: Annotated[
        str | None, typer.Option(metavar="DIR", help="The run's questions, if they are your own.")
    ] = None,
    engine: Annotated[
        str | None, typer.Option(metavar="NAME", help="The run's engine, unless it is xtb.")
    ] = None,
    workers: common.WorkersOption = None,
    scheduler: common.SchedulerOption = None,
    as_json: common.JsonFlag = False,
) -> None:
    """Check a run's score without its model. Exit with status 1 if a record is false."""
    from rxneval.api import folders

    with reserved_stdout():  # loading a calculator may print
        found = folders.verify(
            folder, set=reaction_set, data=data, engine=engine, workers=workers, scheduler=scheduler
        )
    if as_json:
        print(found.model_dump_json())
    else:
        _print_verification(found)
    raise typer.Exit(1 if found.failed else 0)


def _print_verification(found: "Verification") -> None:
    from rxneval.support.progress import printable

    print(printable(f"{found.model} on {found.task}. Exam: {found.exam}."))
    for status, names in ("Failed", found.failed), ("Unconfirmed", found.unconfirmed):
        for name in names:
            print(printable(f"{status}: {name}. {found.reasons[name]}"))
    print(
        f"Records: {found.confirmed} confirmed, {len(found.unconfirmed)} unconfirmed, "
        f"{len(found.failed)} failed, {len(found.not_scored)} not scored."
    )
    print(
        f"Confirmed score: {found.correct} of {found.total} ({found.accuracy:.1%}). "
        f"The run claims {found.claimed}."
    )


@app.command()
def merge(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="The shards, or their parent.")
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
@shared.with_flags(shared.ending_flags)
def sweep(
    flags: shared.Flags,
    file: Annotated[Path, typer.Argument(metavar="FILE.yaml", help="The tasks and the models.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Holds the run folders and the report. It resumes.")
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
        summaries = [each.summary() for each in benchmarks]
        if opened := [each.out for each in benchmarks if each.is_open]:
            report, _ = save_report(load_runs(opened), out / REPORT_FILE, None, False)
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
        defaults.CriterionName | None, typer.Option(help="The pass mark.", show_default=_OF_THE_RUN)
    ] = None,
    protocol: Annotated[
        defaults.ProtocolName | None,
        typer.Option(help="The validator's settings.", show_default=_OF_THE_RUN),
    ] = None,
    engine: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="As in `rxneval run ts`.", show_default=defaults.ENGINE),
    ] = None,
    reaction_set: OwnSetOption = None,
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
