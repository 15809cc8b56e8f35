"""`rxneval run sfqa` and `fdqa`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from rxneval.cli import run_options as shared
from rxneval.cli.options import JsonFlag
from rxneval.cli.run_output import describe_score, finish, print_estimate, print_table, print_totals

if TYPE_CHECKING:
    from rxneval.qa.summary import QaSummary, Row
    from rxneval.runs.model_options import ModelOptions
    from rxneval.runs.records import Labels

app = typer.Typer()

ModelOption = Annotated[
    str, typer.Option(metavar="NAME", help="random, longest, or an Inspect model: PROVIDER/NAME.")
]
DataOption = Annotated[str, typer.Option(metavar="official|generated|DIR", help="The questions.")]
LangOption = Annotated[Literal["en", "zh", "both"], typer.Option(help="Their language.")]
JudgeOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|none",
        help="The model that reads the replies which the rules cannot.",
        show_default="the folder's judge, or else the evaluated model",
    ),
]
JudgePriceOption = Annotated[
    str | None, typer.Option(metavar="IN,OUT", help="As --price, for the judge.")
]
BlindFlag = Annotated[bool, typer.Option("--blind", help="Withhold the figure or the article.")]
SeedOption = Annotated[int, typer.Option(help="Seeds the built-in random.")]
PdfsOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The articles.", show_default="DATA/pdf_files")
]
DpiOption = Annotated[int, typer.Option(min=18, max=600, help="The pages' resolution.")]
MaxPagesOption = Annotated[
    int | None, typer.Option(min=1, help="Send only the first N pages.", show_default="all")
]


def _question_options(
    model: ModelOption,
    out: shared.OutOption = None,
    data: DataOption = "official",
    lang: LangOption = "both",
    limit: shared.LimitOption = None,
    repeats: shared.RepeatsOption = 1,
    judge: JudgeOption = None,
    judge_price: JudgePriceOption = None,
    blind: BlindFlag = False,
    seed: SeedOption = 0,
    dry_run: shared.DryRunFlag = False,
    as_json: JsonFlag = False,
) -> dict[str, Any]:
    return dict(locals())


_shared_options = shared.with_options(
    asked=_question_options, options=shared.model_options, labels=shared.labels
)


@app.command()
@_shared_options
def sfqa(asked: dict[str, Any], labels: "Labels", options: "ModelOptions") -> None:
    """Evaluate a model on RxnBench SF-QA: questions about one reaction scheme."""
    _run(options, task="sfqa", labels=labels, **asked)


@app.command()
@_shared_options
def fdqa(
    asked: dict[str, Any],
    labels: "Labels",
    options: "ModelOptions",
    pdfs: PdfsOption = None,
    dpi: DpiOption = 144,
    max_pages: MaxPagesOption = None,
) -> None:
    """Evaluate a model on RxnBench FD-QA: questions about a whole article."""
    _run(options, task="fdqa", labels=labels, pdfs=pdfs, dpi=dpi, max_pages=max_pages, **asked)


def _run(
    options: "ModelOptions",
    out: Path | None,
    lang: Literal["en", "zh", "both"],
    judge: str | None,
    judge_price: str | None,
    dry_run: bool,
    as_json: bool,
    **fields: Any,
) -> None:
    from rxneval.qa.benchmark import QaRun, estimate_benchmark, run_benchmark
    from rxneval.qa.items import LANGUAGES
    from rxneval.runs.prices import parse_price

    run = QaRun(
        options=options,
        out=out or shared.default_folder(fields["task"], fields["model"]),
        languages=LANGUAGES if lang == "both" else (lang,),
        judge_name=judge,
        judge_price=parse_price(judge_price),
        **fields,
    )
    if dry_run:
        print_estimate(estimate_benchmark(run), as_json)
        return
    summary = run_benchmark(run)
    finish(summary, as_json, lambda: print_scores(summary, run.out))


def print_scores(summary: "QaSummary", out: Path) -> None:
    from rxneval.qa.summary import Row
    from rxneval.runs.progress import printable

    task = {"sfqa": "SF-QA", "fdqa": "FD-QA"}[summary.task]
    judge = f"judge {summary.judge}" if summary.judge else "no judge"
    data = "unlabelled" if summary.data == "unknown" else summary.data
    print(printable(f"{task}: {summary.model} on {data} questions, {judge}"))
    print("Correct, in % of those scored (95% interval, clustered by figure or article):")
    languages = list(summary.by_language)
    rows = [
        *summary.by_type.items(),
        ("all", Row(by_language=summary.by_language, mean=summary.mean)),
    ]
    print_table(
        ["question type", "scored", *languages, *(["mean"] if len(languages) > 1 else [])],
        ([printable(name), *_cells(row, languages)] for name, row in rows),
    )
    print_totals(summary)
    if summary.unanswered:
        counts = ", ".join(f"{n} {why.replace('_', ' ')}" for why, n in summary.unanswered.items())
        print(f"Wrong for giving no answer: {counts}.")
    if summary.judge and summary.judge_share is not None:
        who = summary.judge + (", the evaluated model" if summary.judge == summary.model else "")
        count = f"{summary.read_by.get('judge', 0)} of {summary.scored} ({summary.judge_share:.1%})"
        print(printable(f"Read by the judge: {count}. The judge is {who}."))
    if summary.departures:
        print(f"Not the paper's protocol: {'; '.join(summary.departures)}.")
    print(printable(f"Run folder: {out}"))


def _cells(row: "Row", languages: list[str]) -> list[str]:
    scores = row.by_language
    scored, total = (sum(getattr(s, name) for s in scores.values()) for name in ("scored", "total"))
    cells = [describe_score(scores[each]) if each in scores else "–" for each in languages]
    mean = [describe_score(row.mean)] if len(languages) > 1 else []
    return [str(scored) if scored == total else f"{scored} of {total}", *cells, *mean]
