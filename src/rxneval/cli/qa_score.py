"""`rxneval qa extract` and `score`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rxneval.cli import run_options as shared
from rxneval.cli.options import JsonFlag
from rxneval.cli.run_output import finish, print_estimate
from rxneval.cli.run_qa import DataOption, print_scores

if TYPE_CHECKING:
    from rxneval.runs.model_options import ModelOptions
    from rxneval.runs.records import Labels

app = typer.Typer()

LinesArgument = Annotated[
    Path, typer.Argument(metavar="REPLIES.jsonl", help="Lines with task, reply and choices.")
]
StoredArgument = Annotated[
    list[Path],
    typer.Argument(metavar="DIR|FILE...", help="A run folder, or the official scripts' replies."),
]
JudgeOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|none",
        help="The model that reads what the rules cannot. With none, those are not scored.",
        show_default="none",
    ),
]
OutOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The new run folder.", show_default="under rescored/"),
]


@app.command()
def extract(replies: LinesArgument, as_json: JsonFlag = False) -> None:
    """Read the chosen letters from replies, by rules that answer only when sure."""
    from rxneval.qa.extraction.lines import extract_file

    answers = extract_file(replies)
    if as_json:
        print(json.dumps(answers))
    else:
        for answer in answers:
            print(answer or "undecided")


@app.command()
@shared.with_options(options=shared.model_options, labels=shared.labels)
def score(
    paths: StoredArgument,
    *,
    data: DataOption = "official",
    judge: JudgeOption = None,
    out: OutOption = None,
    labels: "Labels",
    dry_run: shared.DryRunFlag = False,
    options: "ModelOptions",
    as_json: JsonFlag = False,
) -> None:
    """Score stored replies without asking the model again. Model options apply to the judge."""
    from rxneval.qa.judge import NO_JUDGE
    from rxneval.qa.rescoring import Rescoring, estimate_rescoring, rescore

    judge = None if judge == NO_JUDGE else judge
    job = Rescoring(paths=paths, options=options, data=data, judge=judge, out=out, labels=labels)
    if dry_run:
        print_estimate(estimate_rescoring(job), as_json)
        return
    summary, folder = rescore(job)
    finish(summary, as_json, lambda: print_scores(summary, folder))
