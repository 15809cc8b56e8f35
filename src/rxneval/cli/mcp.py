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
        bool, typer.Option("--benchmark", help="Offer only TSBench's episodes, and record them.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The benchmark's run folder. It resumes.")
    ] = None,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="What to record as the harness's model.")
    ] = "mcp",
) -> None:
    """Serve the chemistry tools, or TSBench, to an agent on standard input and output."""
    from rxneval.adapters.mcp.chemistry import serve_chemistry
    from rxneval.adapters.mcp.exam import HarnessBenchmark
    from rxneval.runs.benchmark import Scope, SharedResources
    from rxneval.support.progress import notify

    if benchmark != (out is not None):
        raise InputError("--benchmark and --out DIR go together.")
    of_an_exam = (
        *signature(exam_flags).parameters.values(),
        *signature(shared.scope_flags).parameters.values(),
    )
    if not benchmark and any(flags[each.name] != each.default for each in of_an_exam):
        raise InputError("The set and the controls of an exam need --benchmark.")
    check_engine(flags)
    with SharedResources() as resources:
        if out is None:
            serve_chemistry(resources.pool(Scope(**flags)), flags["engine"])
        else:
            (exam := HarnessBenchmark(model, out, flags, resources)).serve()
            done = exam.summary()
            notify(f"Scored {done.scored} of {done.total}, with {done.correct} correct, in {out}.")
