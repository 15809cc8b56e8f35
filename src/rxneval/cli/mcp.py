"""`rxneval mcp`."""

from inspect import signature
from pathlib import Path
from typing import Annotated

import typer

from rxneval.cli.run import options as shared
from rxneval.cli.run.ts import check_engine, engine_flags, exam_flags
from rxneval.errors import InputError

app = typer.Typer()


@app.command("mcp")
@shared.with_flags(exam_flags, shared.scope_flags, engine_flags, shared.label_flags)
def serve_mcp(
    flags: shared.Flags,
    benchmark: Annotated[
        bool, typer.Option("--benchmark", help="Serve TSBench instead of the tools, and record it.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run folder for --benchmark. Rerun to resume."),
    ] = None,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="The model name to record in the run.")
    ] = "mcp",
) -> None:
    """Serve the chemistry tools, or TSBench, to an agent as an MCP server on stdio."""
    from rxneval.adapters.mcp.chemistry import serve_chemistry
    from rxneval.adapters.mcp.exam import HarnessBenchmark
    from rxneval.runs.benchmark import Scope, SharedResources
    from rxneval.support.progress import notify

    if benchmark != (out is not None):
        raise InputError("--benchmark and --out DIR go together.")
    exam_options = (
        *signature(exam_flags).parameters.values(),
        *signature(shared.scope_flags).parameters.values(),
    )
    if not benchmark and any(flags[option.name] != option.default for option in exam_options):
        raise InputError("Exam options, such as --set and --limit, need --benchmark.")
    check_engine(flags)
    with SharedResources() as resources:
        if out is None:
            serve_chemistry(resources.pool(Scope(**flags)), flags["engine"])
        else:
            exam = HarnessBenchmark(model, out, flags, resources)
            exam.serve()
            summary = exam.summary()
            notify(
                f"Scored {summary.scored} of {summary.total}, with {summary.correct} correct, "
                f"in {out}."
            )
