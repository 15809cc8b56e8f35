"""`rxneval qa generate`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from rxneval.cli.options import JsonFlag

app = typer.Typer()


@app.command()
def generate(
    task: Annotated[
        Literal["sfqa", "fdqa"], typer.Argument(help="Questions on single figures, or on articles.")
    ],
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same questions.")],
    count: Annotated[
        int, typer.Option(metavar="N", help="How many questions, each in English and Chinese.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write the set to.")],
    reactions: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE",
            help="Ask about your own reactions: CSV or .xlsx, with a column named reaction.",
        ),
    ] = None,
    question_type: Annotated[
        str | None,
        typer.Option(
            "--type",
            metavar="NAME",
            help="Only one SF-QA type: fact, reagent, mechanism, comparative, global or structure.",
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Generate new questions with known answers, from templates or from your reactions."""
    from rxneval.qa.generated import GENERATOR_VERSION, generate_set
    from rxneval.support.progress import printable
    from rxneval.support.wording import counted

    table_questions = generate_set(task, seed, count, out, reactions, question_type)
    if as_json:
        summary: dict[str, object] = {"task": task, "seed": seed, "count": count, "out": str(out)}
        summary["generator_version"] = GENERATOR_VERSION
        if table_questions:
            summary.update(table_questions.row_report)
        print(json.dumps(summary))
        return
    print(f"Wrote {counted(count, f'{task} question')}, in English and Chinese, to {out}.")
    if table_questions:
        for line in table_questions.describe():
            print(printable(line))
    else:
        print("Their results are invented.")
    print("Scores on them are not RxnBench's.")
