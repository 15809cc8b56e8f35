"""`rxneval run ts`."""

from collections.abc import Sequence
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
    Option(
        metavar="NAME",
        help="A model as PROVIDER/NAME, or a built-in player: baseline, stretch, random or "
        "finder. May be repeated.",
    ),
]


_FROM_THE_EXAM = "set by --exam"


def exam_flags(
    exam: Annotated[
        defaults.ExamName | None,
        Option(
            help="standard: the paper's rules, on the set core. hard: find the lowest TS of large "
            "molecules, in one guess. The options below override the exam's settings.",
            show_default=defaults.EXAM,
        ),
    ] = None,
    set: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="A built-in set, or a corpus file.",
            show_default=_FROM_THE_EXAM,
        ),
    ] = None,
    subset: Annotated[
        Literal["simple", "intermediate", "complex"] | None, Option(help="Only this subset.")
    ] = None,
    criterion: Annotated[
        defaults.CriterionName | None,
        Option(
            help="What counts as a pass. connects: any saddle that joins the reactant and the "
            "product. lowest: the lowest one, with the right stereochemistry.",
            show_default=_FROM_THE_EXAM,
        ),
    ] = None,
    start: Annotated[
        Literal["aligned", "scrambled"] | None,
        Option(
            help="The reactant's geometry. aligned: the end of the reference's IRC, which is "
            "easier. scrambled: a random conformer.",
            show_default="scrambled",
        ),
    ] = None,
    rounds: Annotated[
        int | None,
        Option(
            min=1,
            max=defaults.MAX_ROUNDS,
            metavar="N",
            help="Rounds of guesses.",
            show_default=_FROM_THE_EXAM,
        ),
    ] = None,
    guesses: Annotated[
        int | None,
        Option(
            min=1,
            max=defaults.MAX_GUESSES_PER_ROUND,
            metavar="N",
            help="Guesses in each round.",
            show_default=_FROM_THE_EXAM,
        ),
    ] = None,
    feedback: Annotated[
        Literal["diagnosis", "verdict", "none"] | None,
        Option(help="What the model is told after a failed round.", show_default=_FROM_THE_EXAM),
    ] = None,
    compact: Annotated[
        bool,
        Option("--compact", help="Use a short prompt and tool schemas, for a fine-tuned model."),
    ] = False,
    protocol: common.ProtocolOption = defaults.PROTOCOL,
    seed: Annotated[
        int, Option(metavar="N", help="The seed of built-in players and scrambled starts.")
    ] = defaults.SEED,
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
    run_task("ts", model, out, flags, print_scores, print_baselines)


def print_scores(summary: "TsSummary", benchmark: "TsBenchmark") -> None:
    from rxneval.support.progress import printable
    from rxneval.ts.exam import FINDER

    print(printable(f"TSBench: {summary.model}. Exam: {summary.exam}."))
    title, columns = "Solved", ["solved"]
    if summary.model == FINDER:
        print("The finder is a reference from the SMILES alone: no budget, no rounds.")
    elif len(summary.by_round) > 1:
        title = "Solved by the end of each round"
        columns = [f"round {n}" for n in range(1, len(summary.by_round) + 1)]
    engine = benchmark.exam.stored().get("engine")
    if engine:
        print(printable(f"Judged by {engine}, not by the engine that screened the reactions."))
    print(f"{title}, in % of those scored (95% Wilson interval):")
    rows = [
        [name, f"{scores[0].scored} of {scores[0].total}", *map(describe_score, scores)]
        for name, scores in {**summary.by_subset, "all": summary.by_round}.items()
    ]
    print_table(["subset", "scored", *columns], rows)
    print_totals(summary)
    if summary.is_lower_bound:
        print("This is a lower bound: some episodes stopped at a pass that no longer counts.")
    if summary.first_guess and benchmark.exam.budget.guesses > 1:
        print(f"At the first guess, in %: {describe_score(summary.first_guess).strip()}.")
    if summary.correct:
        print(
            "Solved by forming and breaking the same bonds as the reference: "
            f"{summary.same_bond_changes} of {summary.correct}."
        )
    if summary.median_rmsd_angstrom is not None:
        print(
            "Distance from a passing guess to its optimised transition state: "
            f"{summary.median_rmsd_angstrom:.2f} Å (median RMSD)."
        )
    if summary.bad_calls:
        print(f"Bad tool calls by the model: {summary.bad_calls:,} of {summary.tool_calls:,}.")
    if summary.model != FINDER:
        print_baselines([summary], benchmark.info.name)


def print_baselines(summaries: Sequence["TsSummary"], name: str | None = None) -> None:
    """Print the stored baselines beside each score, or how to get them.

    `name` is the run's `--name`, which only a run of one model can have.
    """
    from rxneval.support.progress import printable
    from rxneval.ts.baselines import NONE_STORED, SHOWN_PLAYERS

    rows = []
    for summary in summaries:
        if summary.baselines and summary.where_stretch_fails and summary.scored:
            scores = [summary, *summary.baselines.values(), summary.where_stretch_fails]
            cells = (
                f"{describe_score(score)}, {score.correct} of {score.scored}" for score in scores
            )
            rows.append([printable(name or summary.model), *cells])
    if rows:
        print("Beside the built-in baselines, on the same problems:")
        print_table(["model", "its score", *SHOWN_PLAYERS, "its score where stretch fails"], rows)
    elif not any(summary.baselines or summary.model in SHOWN_PLAYERS for summary in summaries):
        print(NONE_STORED)
