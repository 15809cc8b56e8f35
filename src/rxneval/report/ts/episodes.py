"""An episode's view, as data for the page."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.drawing import draw_reaction
from rxneval.chem.formats.xyz import parse_xyz
from rxneval.errors import InputError
from rxneval.report.runs import Run, stored_file
from rxneval.report.ts.geometry import read_geometries
from rxneval.report.ts.reactions import describe_outcome, scheme_key
from rxneval.report.ts.verdicts import geometry_view, verdict_view
from rxneval.runs.records import Evaluation
from rxneval.ts.problems import Briefing
from rxneval.ts.records import Assessment, Guess, Round, TsRecord

# Up to this many guesses in a report, each gets a 3D view. Beyond it, only the deciding ones do.
MAX_GUESSES_ALL_IN_3D = 400

_ENDINGS = {
    "out_of_turns": "The model ran out of turns.",
    "idle": "The model stopped calling tools.",
    "repeated_error": "The model repeated a failing call.",
    "out_of_context": "The model ran out of context.",
}


def recorded_episodes(runs: Sequence[Run[TsRecord]]) -> list[tuple[Run[TsRecord], Evaluation]]:
    """Return the episodes in the order in which they are kept: every run alike, repeats last."""
    by_run = [
        [
            (run, e)
            for e in sorted(run.info.evaluations, key=lambda e: e.repeat)
            if e.id in run.records
        ]
        for run in runs
    ]
    return [pair for turn in zip_longest(*by_run) for pair in turn if pair]


def all_in_3d(runs: Sequence[Run[TsRecord]]) -> bool:
    rounds = (each for run in runs for record in run.records.values() for each in record.rounds)
    return sum(len(each.guesses) for each in rounds) <= MAX_GUESSES_ALL_IN_3D


def deciding_guess(record: TsRecord) -> Guess | None:
    """Return the best pass, or else the last round's first guess to fail at the terminal stage."""
    for each in reversed(record.rounds):
        judged = [(guess, guess.judgement) for guess in each.guesses if guess.judgement]
        if judged:
            return min(
                judged,
                key=lambda pair: (
                    not pair[1].verdict.passed,
                    not pair[1].same_bond_changes,
                    pair[1].above_reference_kcal_mol or 0.0,
                    pair[1].verdict.stage != record.terminal_stage,
                ),
            )[0]
    return None


def scheme_view(task: Briefing) -> dict[str, Any]:
    reactant = graph_of_structure(parse_xyz(task.reactant_xyz, "reactant_xyz"))
    pairs = (*task.formed, *task.broken, *(change[:2] for change in task.order_changes))
    if any(not 1 <= atom <= len(reactant.numbers) for pair in pairs for atom in pair):
        raise InputError("a bond change names an atom that reactant_xyz does not have.")
    return {"smiles": task.reaction, "sides": draw_reaction(task.reaction, reactant, task.changes)}


def episode_view(run: Run[TsRecord], record: TsRecord, every_guess: bool) -> dict[str, Any]:
    task, deciding = record.task, deciding_guess(record)
    numbers = parse_xyz(task.reactant_xyz, "reactant_xyz").numbers if task else ()

    def guess_view(guess: Guess) -> dict[str, Any]:
        view = guess.model_dump(include={"number", "branch", "hypothesis", "progress", "name"})
        view |= {"edits": [edit.describe() for edit in guess.edits], "deciding": guess is deciding}
        if guess.judgement is None:
            return view
        return view | judgement_view(guess.judgement, every_guess or guess is deciding)

    def judgement_view(judgement: Assessment, in_3d: bool) -> dict[str, Any]:
        view: dict[str, Any] = {"verdict": verdict_view(judgement, numbers)}
        if judgement.structures and in_3d:
            try:
                found = read_geometries(stored_file(run.path, judgement.structures))
                view |= geometry_view(judgement, found)
            except InputError as error:
                view["no_geometry"] = f"No 3D view: {error}"
        elif judgement.structures:
            view["no_geometry"] = "In a report of this size, only the deciding guess has a 3D view."
        return view

    def round_view(each: Round) -> dict[str, Any]:
        return {
            "number": each.number,
            "ending": _ENDINGS.get(each.ended_by or ""),
            "guesses": [guess_view(guess) for guess in each.guesses],
            "diagnosis": each.diagnosis,
        }

    state, outcome = describe_outcome(run, record)
    facts = [str(run.label), record.subset, record.label]
    facts += [f"charge {task.charge}", f"multiplicity {task.multiplicity}"] if task else []
    facts += [f"repeat {record.repeat}"] if run.info.repeats > 1 else []
    return {
        "title": record.item,
        "facts": list(filter(None, facts)),
        "state": state,
        "outcome": outcome,
        "message": record.message,
        "scheme": task and scheme_key(task),
        "search": record.search
        and {"attempts": record.search.attempts, **judgement_view(record.search.judgement, True)},
        "rounds": [round_view(each) for each in record.rounds],
    }
