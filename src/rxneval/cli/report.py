"""`rxneval report`."""

import gc
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from rxneval.cli.options import JsonFlag

app = typer.Typer()


@app.command()
def report(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="DIR", help="Run folders, or folders that contain them."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Write an HTML page that works offline."),
    ] = None,
    tables: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write every table as CSV, Markdown and LaTeX."),
    ] = None,
    include_questions: Annotated[
        bool,
        typer.Option(
            "--include-questions",
            help="Also show questions and figures that you may not redistribute, such as the "
            "official ones.",
        ),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show the results of one or more runs, in the terminal, as a web page or as tables."""
    from rxneval.report.runs import load_runs
    from rxneval.report.saving import save_report
    from rxneval.report.terminal import print_report

    # A large report is a million small objects, which the garbage collector would keep scanning.
    gc.disable()
    try:
        document, notices = save_report(load_runs(folders), out, tables, include_questions)
    finally:
        gc.freeze()
        gc.enable()
    if as_json:
        print(json.dumps(document.as_json()))
    else:
        print_report(document.sections)
    for warning in (*document.warnings, *notices):
        print(f"Warning: {warning}", file=sys.stderr)
    for name, path in (("Tables", tables), ("Report", out)):
        if path:
            print(f"{name}: {path}", file=sys.stderr if as_json else sys.stdout)
