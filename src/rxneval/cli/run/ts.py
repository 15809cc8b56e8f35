"""`rxneval run ts`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from rxneval import defaults
from rxneval.cli import options as common
from rxneval.cli.run import options as shared
from rxneval.cli.run.output import describe_score, print_table, print_totals, run_task
from rxneval.cli.streams import reserved_stdout

if TYPE_CHECKING:
    from rxneval.ts.benchmark import TsBenchmark
    from rxneval.ts.summary import TsSummary

app = typer.Typer()

PlayerOption = Annotated[
    list[str],
    Option(metavar="NAME", help="baseline, random, finder, or PROVIDER/NAME. May be repeated."),
]


def exam_flags(
    set: common.SetOption = defaults.SET,
    subset: Annotated[
        Literal["simple", "intermediate", "complex"] | None, Option(help="Only this subset.")
    ] = None,
    criterion: Annotated[
        defaults.CriterionName,
        Option(help="Any saddle between the two sides, or the lowest between the stereoisomers."),
    ] = defaults.CRITERION,
    start: Annotated[
        Literal["aligned", "scrambled"] | None,
        Option(
            help="The reactant as the reaction path leaves it, or a fresh conformer.",
            show_default="aligned, or scrambled under lowest",
        ),
    ] = None,
    feedback: Annotated[
        Literal["diagnosis", "verdict", "none"],
        Option(help="What the model is told after a failed round."),
    ] = defaults.FEEDBACK,
    protocol: common.ProtocolOption = defaults.PROTOCOL,
    seed: Annotated[int, Option(help="Seeds the built-ins and scrambled starts.")] = defaults.SEED,
) -> None: ...


def engine_flags(
    engine: common.EngineOption = defaults.ENGINE,
    workers: common.WorkersOption = None,
    scheduler: common.SchedulerOption = None,
) -> None: ...


def check_engine(flags: shared.Flags) -> None:
    from rxneval.qc.engines import choose_engine

    with reserved_stdout():  # loading a calculator may print
        choose_engine(engine=flags["engine"], protocol=flags["protocol"])


@app.command("ts")
@shared.with_flags(exam_flags, engine_flags, *shared.RUN_FLAGS)
def run_ts(flags: shared.Flags, model: PlayerOption, out: shared.OutOption = None) -> None:
    """Evaluate a model on TSBench: it builds transition states, and GFN2-xTB judges them."""
    check_engine(flags)
    run_task("ts", model, out, flags, _print_scores)


def _print_scores(summary: "TsSummary", benchmark: "TsBenchmark") -> None:
    from rxneval.support.progress import printable
    from rxneval.ts.exam import FINDER

    exam = benchmark.exam
    if summary.model == FINDER:
        controls = "a reference from the SMILES alone: no budget, no rounds"
        title, columns = "Solved", ["solved"]
    else:
        controls = f"start {exam.start}, feedback {exam.feedback}"
        title = "Solved by the end of each round"
        columns = [f"round {n}" for n in range(1, len(summary.by_round) + 1)]
    controls = f"criterion {exam.criterion}, protocol {exam.protocol}, {controls}"
    print(printable(f"TSBench: {summary.model} on {benchmark.set} ({controls})"))
    if engine := exam.stored().get("engine"):
        print(printable(f"Judged by {engine}, not by the engine that screened the reactions."))
    print(f"{title}, in % of those scored (95% Wilson interval):")
    rows = {**summary.by_subset, "all": summary.by_round}
    print_table(
        ["subset", "scored", *columns],
        (
            [name, f"{scores[0].scored} of {scores[0].total}", *map(describe_score, scores)]
            for name, scores in rows.items()
        ),
    )
    print_totals(summary)
    if summary.first_guess:
        print(f"At the first guess, in %: {describe_score(summary.first_guess).strip()}.")
    if summary.correct:
        print(
            f"With the reference's bond changes: {summary.same_bond_changes} of {summary.correct}."
        )
