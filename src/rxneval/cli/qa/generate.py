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
    seed: Annotated[int, typer.Option(help="The same seed gives the same questions.")],
    count: Annotated[int, typer.Option(help="How many questions, each in English and Chinese.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write the set to.")],
    reactions: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE",
            help="Ask about your own reactions: CSV or .xlsx, with a column headed reaction.",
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
    """Make fresh questions whose keys are right by construction."""
    from rxneval.qa.generated import GENERATOR_VERSION, generate_set
    from rxneval.support.progress import printable

    own = generate_set(task, seed, count, out, reactions, question_type)
    if as_json:
        made = {"task": task, "seed": seed, "count": count, "out": str(out)}
        print(
            json.dumps(
                made | {"generator_version": GENERATOR_VERSION} | (own.row_report if own else {})
            )
        )
        return
    print(f"Wrote {count:,} {task} question{'s' * (count != 1)}, in English and Chinese, to {out}.")
    for line in own.describe() if own else ["Their results are invented."]:
        print(printable(line))
    print("Scores on them are not RxnBench's.")
