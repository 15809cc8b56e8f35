"""`rxneval run sfqa` and `fdqa`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from rxneval import defaults
from rxneval.cli.run import options as shared
from rxneval.cli.run.output import describe_score, print_table, print_totals, run_task

if TYPE_CHECKING:
    from rxneval.qa.summary import QaSummary

app = typer.Typer()

ReaderOption = Annotated[
    list[str],
    Option(
        metavar="NAME",
        help="A model as PROVIDER/NAME, or the baseline random or longest. May be repeated.",
    ),
]
DataOption = Annotated[str, Option(metavar="official|generated|DIR", help="The question set.")]


def _question_flags(
    data: DataOption = defaults.DATA,
    lang: Annotated[
        Literal["en", "zh", "both"], Option(help="The language of the questions.")
    ] = defaults.LANGUAGE,
    judge: Annotated[
        str | None,
        Option(
            metavar="NAME|none",
            help="A model to read the answer from replies that the rules cannot.",
            show_default="the folder's judge, or else the evaluated model",
        ),
    ] = None,
    judge_price: Annotated[
        str | None, Option(metavar="IN,OUT", help="Like --price, for the judge.")
    ] = None,
    blind: Annotated[
        bool, Option("--blind", help="Ask without the figure or the article.")
    ] = False,
    tools: Annotated[
        bool, Option("--tools", help="Let the model zoom, search, and draw and compare SMILES.")
    ] = False,
    seed: Annotated[
        int, Option(metavar="N", help="The seed of the random baseline.")
    ] = defaults.SEED,
) -> None: ...


def _figure_flags(
    written: Annotated[
        bool, Option("--written", help="Ask for structures as SMILES, and show no options.")
    ] = False,
) -> None: ...


def _article_flags(
    pdfs: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="The folder of the articles' PDFs.", show_default="DATA/pdf_files"
        ),
    ] = None,
    dpi: Annotated[
        int, Option(min=18, max=600, metavar="N", help="The resolution of the page images.")
    ] = defaults.DPI,
    max_pages: Annotated[
        int | None, Option(min=1, metavar="N", help="Send only the first N pages.")
    ] = None,
) -> None: ...


@app.command()
@shared.with_flags(_question_flags, _figure_flags, *shared.RUN_FLAGS)
def sfqa(flags: shared.Flags, model: ReaderOption, out: shared.OutOption = None) -> None:
    """Evaluate a model on RxnBench SF-QA: questions about one reaction scheme."""
    run_task("sfqa", model, out, flags, print_scores)


@app.command()
@shared.with_flags(_question_flags, _article_flags, *shared.RUN_FLAGS)
def fdqa(flags: shared.Flags, model: ReaderOption, out: shared.OutOption = None) -> None:
    """Evaluate a model on RxnBench FD-QA: questions about a whole article."""
    run_task("fdqa", model, out, flags, print_scores)


def print_scores(summary: "QaSummary", _: object) -> None:
    from rxneval.qa.sets.selection import describe_left_out
    from rxneval.support.progress import printable

    task = {"sfqa": "SF-QA", "fdqa": "FD-QA"}[summary.task]
    if summary.written:
        task += ", written structures"
    judge = f"judge {summary.judge}" if summary.judge else "no judge"
    data = "unlabelled" if summary.data == "unknown" else summary.data
    print(printable(f"{task}: {summary.model} on {data} questions, {judge}"))
    print("Correct, in % of those scored (95% interval, clustered by figure or article):")
    languages = list(summary.by_language)
    rows = []
    for name, row in {**summary.by_type, "all": summary}.items():
        overall, by_language = row.mean, row.by_language
        cells = [
            describe_score(by_language[language]) if language in by_language else "–"
            for language in languages
        ]
        scored = (
            f"{overall.scored} of {overall.total}" if overall.not_scored else str(overall.total)
        )
        rows.append([printable(name), scored, *cells, describe_score(overall)])
    headings = ["question type", "scored", *languages, *(["both"] if len(languages) > 1 else [])]
    print_table(headings, (row[: len(headings)] for row in rows))
    print_totals(summary)
    written = summary.written
    if written:
        print(
            f"Wrong structures: {written.wrong_stereochemistry} only in stereochemistry, "
            f"{written.wrong_constitution} in constitution, and {written.invalid_structure} that "
            "do not parse."
        )
        if written.left_out:
            print(printable(f"Questions left out: {describe_left_out(written.left_out)}."))
    if summary.unanswered:
        counts = ", ".join(f"{n} {why.replace('_', ' ')}" for why, n in summary.unanswered.items())
        print(f"Wrong for giving no answer: {counts}.")
    if summary.judge and summary.judge_share is not None:
        judge_name = summary.judge + (
            ", the evaluated model" if summary.judge == summary.model else ""
        )
        count = f"{summary.read_by.get('judge', 0)} of {summary.scored} ({summary.judge_share:.1%})"
        print(printable(f"Read by the judge: {count}. The judge is {judge_name}."))
    if summary.departures:
        print(f"Not the paper's protocol: {'; '.join(summary.departures)}.")
