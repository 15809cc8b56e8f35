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
    out: Annotated[
        Path, typer.Option(metavar="FILE.jsonl", help="The file to write, one episode per line.")
    ],
    count: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="How many episodes to write. Problems are repeated with new seeds if needed.",
            show_default="one for each problem",
        ),
    ] = None,
    reaction_set: Annotated[
        str | None,
        typer.Option(
            "--set",
            metavar="NAME|FILE",
            help="A built-in set of problems, or a corpus file.",
            show_default="train",
        ),
    ] = None,
    run: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Use the solved episodes of this run folder instead of the baseline player's.",
        ),
    ] = None,
    subset: Annotated[
        Literal["simple", "intermediate", "complex"] | None, typer.Option(help="Only this subset.")
    ] = None,
    criterion: Annotated[
        defaults.CriterionName | None,
        typer.Option(
            help="What counts as a pass. connects: any saddle that joins the reactant and the "
            "product. lowest: the lowest one, with the right stereochemistry."
        ),
    ] = None,
    start: Annotated[
        Literal["aligned", "scrambled"] | None,
        typer.Option(
            help="The reactant's geometry. aligned: the end of the reference's IRC, which is "
            "easier. scrambled: a random conformer."
        ),
    ] = None,
    rounds: Annotated[
        int | None, typer.Option(metavar="N", help="The number of rounds that the prompt allows.")
    ] = None,
    guesses: Annotated[
        int | None,
        typer.Option(metavar="N", help="The number of guesses that it allows in each round."),
    ] = None,
    compact: Annotated[
        bool, typer.Option("--compact", help="Use a short prompt and tool schemas.")
    ] = False,
    simple: Annotated[
        bool,
        typer.Option(
            "--simple",
            help="Keep only episodes that are solved by setting the lengths and angles of the "
            "reacting bonds. A small model can learn these.",
        ),
    ] = False,
    protocol: Annotated[
        defaults.ProtocolName | None,
        typer.Option(help="The validator's settings.", show_default="fast"),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The seed of the starting geometries.")
    ] = defaults.SEED,
    allow_exam_set: Annotated[
        bool,
        typer.Option(
            "--allow-exam-set",
            help="Allow problems that are in an exam. A model trained on them has no valid score "
            "on that exam.",
        ),
    ] = False,
    engine: Annotated[
        str | None, typer.Option(metavar="NAME", help="The source of energies, as in `run ts`.")
    ] = None,
    workers: common.WorkersOption = None,
    scheduler: common.SchedulerOption = None,
    as_json: common.JsonFlag = False,
) -> None:
    """Write solved TSBench episodes as chat transcripts, for supervised training.

    The built-in baseline player solves each problem, so no model is needed. Each transcript has the
    prompt, the tool calls and their results, in the format that TRL's SFTTrainer reads. Give the
    same --rounds, --guesses and --compact that the trained model will be run with.

    Example: rxneval ts demonstrations --count 100 --rounds 1 --guesses 1 --compact --out sft.jsonl
    """
    from rxneval.support.output import claim_file
    from rxneval.support.progress import printable
    from rxneval.ts.demonstrations import demonstrate, from_baseline, from_run, refuse_exam_problems
    from rxneval.ts.environment import Environment

    flags: dict[str, object] = {
        "set": reaction_set,
        "subset": subset,
        "criterion": criterion,
        "start": start,
        "rounds": rounds,
        "guesses": guesses,
        "compact": True if compact else None,
        "protocol": protocol,
        "engine": engine,
        "workers": workers,
        "scheduler": scheduler,
    }
    options = {name: value for name, value in flags.items() if value is not None}
    with reserved_stdout():  # loading a calculator may print
        if run is None:
            problems = Environment(**options).problem_records
            candidates, available = from_baseline(problems, seed), len(problems)
        elif start or subset or seed:
            raise InputError("A run's episodes keep their --start, --subset and --seed.")
        else:
            solved, run_options = from_run(run, options)
            problems, options = [episode.problem for episode in solved], run_options | options
            candidates, available = iter(solved), len(solved)
    if not allow_exam_set:
        refuse_exam_problems(problems)
    with claim_file(out) as output:
        wanted = count or available
        written = list(demonstrate(candidates, wanted, available, options, simple))
        if not written:
            raise UnfinishedError("No episode was solved, so nothing was written.")
        with output.replacing() as folder:
            lines = "".join(
                json.dumps(transcript, ensure_ascii=False) + "\n" for transcript in written
            )
            (folder / out.name).write_text(lines, encoding="utf-8")
    if as_json:
        print(json.dumps({"written": len(written), "out": str(out)}))
    else:
        print(printable(f"Wrote {len(written):,} demonstrations to {out}."))
    if count and len(written) < count:
        raise UnfinishedError(f"Only {len(written):,} of the {count:,} could be solved.")
