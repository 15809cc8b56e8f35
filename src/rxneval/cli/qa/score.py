"""`rxneval qa extract` and `score`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from rxneval import defaults
from rxneval.cli.options import JsonFlag
from rxneval.cli.run import options as shared
from rxneval.cli.run.output import run_and_print
from rxneval.cli.run.qa import DataOption, print_scores

app = typer.Typer()

LinesArgument = Annotated[
    Path,
    typer.Argument(
        metavar="REPLIES.jsonl", help="JSON lines with the keys task, reply and choices."
    ),
]
StoredArgument = Annotated[
    list[Path],
    typer.Argument(
        metavar="DIR|FILE", help="A run folder, or reply files of the official scripts."
    ),
]
JudgeOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|none",
        help="A model to read the replies that the rules cannot. With none, they are not scored.",
        show_default="none",
    ),
]
RescoredOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The new run folder.", show_default="under rescored/"),
]


@app.command()
def extract(replies: LinesArgument, as_json: JsonFlag = False) -> None:
    """Print the letters that each reply chooses, or "undecided" if the rules are not sure."""
    from rxneval.qa.marking.extraction.rules import extract_file

    answers = extract_file(replies)
    if as_json:
        print(json.dumps(answers))
    else:
        for answer in answers:
            print(answer or "undecided")


@app.command()
@shared.with_flags(shared.label_flags, shared.output_flags, shared.model_flags)
def score(
    flags: shared.Flags,
    paths: StoredArgument,
    data: DataOption = defaults.DATA,
    judge: JudgeOption = None,
    out: RescoredOption = None,
) -> None:
    """Score stored replies without asking the model again. Model options apply to the judge."""
    from rxneval.qa.marking.rescoring import Rescoring
    from rxneval.runs.benchmark import SharedResources

    with SharedResources() as resources:
        options = flags | {"data": data, "judge": judge, "out": out}
        run_and_print([Rescoring(paths, options, resources)], flags, print_scores)
