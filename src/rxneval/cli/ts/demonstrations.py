"""`rxneval ts demonstrations`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from rxneval import defaults
from rxneval.cli import options as common
from rxneval.cli.streams import reserved_stdout
from rxneval.errors import InputError, UnfinishedError

app = typer.Typer()


@app.command()
def demonstrations(
    out: Annotated[Path, typer.Option(metavar="FILE.jsonl", help="One transcript on each line.")],
    count: Annotated[
        int | None,
        typer.Option(min=1, help="How many to write.", show_default="one for each problem"),
    ] = None,
    reaction_set: Annotated[
        str | None,
        typer.Option("--set", metavar="NAME|FILE", help="The problems.", show_default="train"),
    ] = None,
    run: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Take this run's solved episodes, and not baseline's."),
    ] = None,
    subset: Annotated[
        Literal["simple", "intermediate", "complex"] | None, typer.Option(help="Only this subset.")
    ] = None,
    criterion: Annotated[defaults.CriterionName | None, typer.Option(help="The pass mark.")] = None,
    start: Annotated[
        Literal["aligned", "scrambled"] | None, typer.Option(help="The starting geometry.")
    ] = None,
    rounds: Annotated[int | None, typer.Option(help="The rounds that the prompt states.")] = None,
    guesses: Annotated[int | None, typer.Option(help="The guesses in each round.")] = None,
    compact: Annotated[bool, typer.Option("--compact", help="Use the compact prompt.")] = False,
    simple: Annotated[
        bool,
        typer.Option(
            "--simple",
            help="Keep only episodes that the reaction centre's lengths and angles solve. "
            "A small model can learn those.",
        ),
    ] = False,
    protocol: Annotated[
        defaults.ProtocolName | None, typer.Option(help="The validator.", show_default="fast")
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the first starts.")] = defaults.SEED,
    allow_exam_set: Annotated[
        bool, typer.Option("--allow-exam-set", help="Write problems of an exam all the same.")
    ] = False,
    engine: Annotated[str | None, typer.Option(metavar="NAME", help="As in `run ts`.")] = None,
    workers: common.WorkersOption = None,
    scheduler: common.SchedulerOption = None,
    as_json: common.JsonFlag = False,
) -> None:
    """Write solved episodes as chat transcripts with tool calls, for supervised training."""
    from rxneval.support.output import claim_file
    from rxneval.support.progress import printable
    from rxneval.ts import demonstrations as source
    from rxneval.ts.environment import Environment

    given = {"set": reaction_set, "subset": subset, "criterion": criterion, "start": start}
    flags: dict[str, object] = {"rounds": rounds, "guesses": guesses, "compact": compact or None}
    flags |= {"protocol": protocol, "engine": engine, "workers": workers, "scheduler": scheduler}
    options = {name: value for name, value in (given | flags).items() if value is not None}
    with reserved_stdout():  # loading a calculator may print
        if run is None:
            problems = Environment(**options).problem_records
            candidates, available = source.from_baseline(problems, seed), len(problems)
        elif start or subset or seed:
            raise InputError("A run's episodes keep their --start, --subset and --seed.")
        else:
            solved, played = source.from_run(run, options)
            problems, options = [each.problem for each in solved], played | options
            candidates, available = iter(solved), len(solved)
    if not allow_exam_set:
        source.refuse_exam_problems(problems)
    with claim_file(out) as output:
        wanted = count or available
        written = list(source.demonstrate(candidates, wanted, available, options, simple))
        if not written:
            raise UnfinishedError("No episode was solved, so nothing was written.")
        with output.replacing() as folder:
            lines = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in written)
            (folder / out.name).write_text(lines, encoding="utf-8")
    if as_json:
        print(json.dumps({"written": len(written), "out": str(out)}))
    else:
        print(printable(f"Wrote {len(written):,} demonstrations to {out}."))
    if count and len(written) < count:
        raise UnfinishedError(f"Only {len(written):,} of the {count:,} could be solved.")
