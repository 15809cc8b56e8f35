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
        list[Path], typer.Argument(metavar="DIR...", help="Run folders, or their parents.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write one page that works offline.")
    ] = None,
    tables: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write every table as CSV, Markdown and LaTeX."),
    ] = None,
    include_questions: Annotated[
        bool,
        typer.Option(
            "--include-questions",
            help="Show questions and figures that may not be passed on, such as the official ones.",
        ),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show the results of any mix of runs."""
    from rxneval.report.runs import load_runs
    from rxneval.report.saving import save_report
    from rxneval.report.terminal import print_report

    # A large report is a million small objects, which the collector would scan again and again.
    gc.disable()
    try:
        built, notices = save_report(load_runs(folders), out, tables, include_questions)
    finally:
        gc.freeze()
        gc.enable()
    if as_json:
        print(json.dumps(built.as_json()))
    else:
        print_report(built.sections)
    for warning in (*built.warnings, *notices):
        print(f"Warning: {warning}", file=sys.stderr)
    for name, path in (("Tables", tables), ("Report", out)):
        if path:
            print(f"{name}: {path}", file=sys.stderr if as_json else sys.stdout)
