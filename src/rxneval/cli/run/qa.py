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
    list[str], Option(metavar="NAME", help="random, longest, or PROVIDER/NAME. May be repeated.")
]
DataOption = Annotated[str, Option(metavar="official|generated|DIR", help="The questions.")]


def _question_flags(
    data: DataOption = defaults.DATA,
    lang: Annotated[
        Literal["en", "zh", "both"], Option(help="Their language.")
    ] = defaults.LANGUAGE,
    judge: Annotated[
        str | None,
        Option(
            metavar="NAME|none",
            help="The model that reads the replies which the rules cannot.",
            show_default="the folder's judge, or else the evaluated model",
        ),
    ] = None,
    judge_price: Annotated[
        str | None, Option(metavar="IN,OUT", help="The judge's --price.")
    ] = None,
    blind: Annotated[bool, Option("--blind", help="Withhold the figure or the article.")] = False,
    tools: Annotated[
        bool, Option("--tools", help="Let the model zoom, search, and draw and compare SMILES.")
    ] = False,
    seed: Annotated[int, Option(help="Seeds the built-in random.")] = defaults.SEED,
) -> None: ...


def _figure_flags(
    written: Annotated[
        bool, Option("--written", help="Ask for structures as SMILES, and show no options.")
    ] = False,
) -> None: ...


def _article_flags(
    pdfs: Annotated[
        Path | None, Option(metavar="DIR", help="The articles.", show_default="DATA/pdf_files")
    ] = None,
    dpi: Annotated[int, Option(min=18, max=600, help="The pages' resolution.")] = defaults.DPI,
    max_pages: Annotated[int | None, Option(min=1, help="Send only the first N pages.")] = None,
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
        whole, own = row.mean, row.by_language
        cells = [describe_score(own[each]) if each in own else "–" for each in languages]
        scored = f"{whole.scored} of {whole.total}" if whole.not_scored else str(whole.total)
        rows.append([printable(name), scored, *cells, describe_score(whole)])
    headings = ["question type", "scored", *languages, *(["both"] if len(languages) > 1 else [])]
    print_table(headings, (row[: len(headings)] for row in rows))
    print_totals(summary)
    if written := summary.written:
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
        who = summary.judge + (", the evaluated model" if summary.judge == summary.model else "")
        count = f"{summary.read_by.get('judge', 0)} of {summary.scored} ({summary.judge_share:.1%})"
        print(printable(f"Read by the judge: {count}. The judge is {who}."))
    if summary.departures:
        print(f"Not the paper's protocol: {'; '.join(summary.departures)}.")
