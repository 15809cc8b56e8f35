"""`rxneval prompts`."""

from typing import Annotated, Literal

import typer

from rxneval.errors import InputError

app = typer.Typer()


@app.command()
def prompts(
    task: Annotated[Literal["ts", "sfqa", "fdqa"], typer.Argument(help="The task.")],
    name: Annotated[
        str | None, typer.Argument(help="The prompt. Omit it to list the names.")
    ] = None,
) -> None:
    """Print one of a task's prompts. Save it as NAME.txt, edit it, and give it to --prompts."""
    from rxneval.api.planning import kind_of

    texts = kind_of(task).prompts
    if name is not None and name not in texts:
        raise InputError(f"There is no prompt {name!r}. Use {', '.join(texts)}.")
    print("\n".join(texts) if name is None else texts[name])
