"""`rxneval ts list`, `ts show`, `ts screen` and `ts generate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rxneval import defaults
from rxneval.cli.options import JsonFlag, SchedulerOption, SetOption, WorkersOption
from rxneval.errors import InputError

if TYPE_CHECKING:
    from rxneval.ts.problems import Problem
    from rxneval.ts.screen.batch import ScreenReport

app = typer.Typer()

CorpusOption = Annotated[Path, typer.Option(metavar="CORPUS.jsonl", help="The corpus to write.")]
LowestFlag = Annotated[
    bool,
    typer.Option("--lowest", help="Also find each TS's lowest conformer, for --criterion lowest."),
]


@app.command("list")
def list_reactions(set_name: SetOption = defaults.SET, as_json: JsonFlag = False) -> None:
    """List the reactions of a set, in the order in which --limit takes them."""
    from rxneval.ts.problems import SUBSETS, load_set

    entries = load_set(set_name)
    if as_json:
        print(json.dumps([_summary(entry) for entry in entries]))
        return
    columns = "id", "subset", "atoms", "charge", "multiplicity", "label", "reaction"
    rows = [columns, *(tuple(str(_summary(entry)[key]) for key in columns) for entry in entries)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    counts = {subset: sum(entry.subset == subset for entry in entries) for subset in SUBSETS}
    print(f"{len(entries)} reactions: {', '.join(f'{n} {name}' for name, n in counts.items())}")
    lacking = sum(entry.reference.stereo_reaction is None for entry in entries)
    if lacking:
        print(f"{lacking} have no best-known TS and no stereo marks; see `ts screen --lowest`.")


@app.command()
def show(
    reaction_id: Annotated[str, typer.Argument(metavar="ID", help="An id from `ts list`.")],
    set_name: Annotated[
        str | None,
        typer.Option(
            "--set",
            metavar="NAME|FILE",
            help="The set to look in.",
            show_default="every built-in set",
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show exactly what a model is given for a reaction."""
    from rxneval.ts.exam import TsExam
    from rxneval.ts.problems import builtin_sets, load_set
    from rxneval.ts.starts import aligned_briefing
    from rxneval.ts.wording import describe_task

    names = [set_name] if set_name else builtin_sets()
    briefings = (
        entry.briefing for name in names for entry in load_set(name) if entry.id == reaction_id
    )
    briefing = next(briefings, None)
    if briefing is None:
        raise InputError(
            f"No reaction has the id {reaction_id!r} in {', '.join(names)}. See `rxneval ts list`."
        )
    briefing = aligned_briefing(briefing)
    print(briefing.model_dump_json() if as_json else describe_task(TsExam(), briefing))


@app.command()
def screen(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH", help="TS structure files, folders of them, or a corpus."),
    ],
    out: CorpusOption,
    charge: Annotated[
        int | None,
        typer.Option(
            metavar="Q", help="Total charge. A file that states one must agree.", show_default="0"
        ),
    ] = None,
    multiplicity: Annotated[
        int | None,
        typer.Option(
            metavar="M",
            help="Spin multiplicity. A file that states one must agree.",
            show_default="the lowest possible",
        ),
    ] = None,
    lowest: LowestFlag = False,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Check your own transition states, and save the usable ones as a corpus for --set."""
    from rxneval.support.progress import notify
    from rxneval.ts.screen.batch import screen_all
    from rxneval.ts.screen.candidates import find_candidates
    from rxneval.ts.screen.corpus_file import open_corpus
    from rxneval.workers.pool import open_pool

    candidates = find_candidates(paths, charge, multiplicity)
    with open_corpus(out) as corpus, open_pool(workers, scheduler) as pool:
        report = screen_all(candidates, corpus.cache, pool, corpus.held)
        corpus.add(report.kept, pool if lowest else None)
    for new_id in sorted(
        {problem.id for problem in report.kept} - {candidate.id for candidate in candidates}
    ):
        notify(f"The corpus has another reaction of that name, so this is {new_id}.")
    _print_report(report, out, as_json)
    raise typer.Exit(0 if report.kept else 1)


@app.command()
def generate(
    out: CorpusOption,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The same seed gives the same reactions.")
    ] = defaults.SEED,
    count: Annotated[
        int, typer.Option(min=1, max=10_000, metavar="N", help="How many reactions to make.")
    ] = defaults.REACTIONS_TO_GENERATE,
    avoid: Annotated[
        str,
        typer.Option(
            metavar="NAME|FILE|none",
            help="Do not derive from this set's reactions or their parents.",
        ),
    ] = defaults.AVOIDED_SET,
    lowest: LowestFlag = False,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Make new reactions by adding substituents to known transition states."""
    from rxneval.ts.problems import load_set
    from rxneval.ts.screen.corpus_file import open_corpus
    from rxneval.ts.screen.generate import could_extend, generate_reactions, parents_outside
    from rxneval.workers.pool import open_pool

    extended = load_set("extended")
    avoided = [] if avoid == "none" else load_set(avoid)
    parents = parents_outside(extended, avoided)
    existing = extended + avoided
    refusal = InputError(
        f"{out} holds reactions that this seed and count do not give, and is left as it is. "
        "Move it, or write somewhere else."
    )
    with open_corpus(out) as corpus:
        if not could_extend(corpus.held, parents, seed, count):
            raise refusal
        with open_pool(workers, scheduler) as pool:
            report = generate_reactions(parents, seed, count, corpus.cache, pool, existing)
            if {entry.id for entry in corpus.held} - {entry.id for entry in report.kept}:
                raise refusal
            corpus.add(report.kept, pool if lowest else None)
    _print_report(report, out, as_json)


def _print_report(report: "ScreenReport", out: Path, as_json: bool) -> None:
    lost = [{"id": id_, "stage": r.lost_at, "message": r.message} for id_, r in report.lost.items()]
    if as_json:
        print(json.dumps({"kept": [entry.id for entry in report.kept], "lost": lost}))
        return
    print(f"Kept {len(report.kept)} of {len(report.kept) + len(lost)} in {out}.")
    for name, count in report.losses().items():
        print(f"  {count:4} lost at {name}")


def _summary(entry: "Problem") -> dict[str, object]:
    return {
        **entry.model_dump(include={"id", "subset", "label"}),
        **entry.briefing.model_dump(include={"reaction", "charge", "multiplicity"}),
        "stereo_reaction": entry.reference.stereo_reaction,
        "atoms": entry.atoms,
        "source": entry.source,
    }
