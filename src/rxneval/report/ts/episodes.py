"""An episode's view, as data for the page."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.depiction.reactions import draw_reaction
from rxneval.chem.formats.xyz import parse_xyz
from rxneval.errors import InputError
from rxneval.report.runs import Run, stored_file
from rxneval.report.ts.geometry import read_geometries
from rxneval.report.ts.reactions import deciding_guess, describe_outcome, scheme_key
from rxneval.report.ts.verdicts import STAGE_NAMES, geometry_view, verdict_view
from rxneval.runs.records import Evaluation
from rxneval.ts.problems import Briefing
from rxneval.ts.records import Assessment, Guess, Round, TsRecord

_ENDINGS = {
    "out_of_turns": "The model ran out of turns.",
    "idle": "The model stopped calling tools.",
    "repeated_error": "The model repeated a failing call.",
    "out_of_context": "The model ran out of context.",
}


def recorded_episodes(runs: Sequence[Run[TsRecord]]) -> list[tuple[Run[TsRecord], Evaluation]]:
    """Return the episodes, taking the runs in turn and repeats last, for an even cut-off."""
    by_run = [
        [
            (run, evaluation)
            for evaluation in sorted(run.info.evaluations, key=lambda evaluation: evaluation.repeat)
            if evaluation.id in run.records
        ]
        for run in runs
    ]
    return [pair for turn in zip_longest(*by_run) for pair in turn if pair]


def scheme_view(briefing: Briefing) -> dict[str, Any]:
    """Return a reaction's SMILES and drawings. Raises `InputError` if the briefing is damaged."""
    reactant = graph_of_structure(parse_xyz(briefing.reactant_xyz, "reactant_xyz"))
    pairs = (*briefing.formed, *briefing.broken, *(change[:2] for change in briefing.order_changes))
    if any(not 1 <= atom <= len(reactant.numbers) for pair in pairs for atom in pair):
        raise InputError("a bond change names an atom that reactant_xyz does not have.")
    return {
        "smiles": briefing.reaction,
        "sides": draw_reaction(briefing.reaction, reactant, briefing.changes),
    }


def episode_view(run: Run[TsRecord], record: TsRecord, key: str) -> dict[str, Any]:
    """Return an episode for the page. Only its deciding guess has its 3D view inline."""
    briefing, deciding = record.briefing, deciding_guess(record)
    numbers = parse_xyz(briefing.reactant_xyz, "reactant_xyz").numbers if briefing else ()

    def guess_view(played: Round, guess: Guess) -> dict[str, Any]:
        view = guess.model_dump(include={"number", "branch", "hypothesis", "progress", "name"})
        view |= {"edits": [edit.describe() for edit in guess.edits], "deciding": guess is deciding}
        if guess.assessment is None:
            return view
        if guess is deciding:
            return view | assessment_view(guess.assessment)
        geometry = _geometry_key(key, played, guess) if guess.assessment.structures else None
        return view | {"verdict": verdict_view(guess.assessment, numbers), "geometry": geometry}

    def assessment_view(assessment: Assessment) -> dict[str, Any]:
        return {"verdict": verdict_view(assessment, numbers), **_in_3d(run, record, assessment)}

    def round_view(played: Round) -> dict[str, Any]:
        return {
            "number": played.number,
            "ending": _ENDINGS.get(played.ended_by or ""),
            "guesses": [guess_view(played, guess) for guess in played.guesses],
            "diagnosis": played.diagnosis,
        }

    state, outcome = describe_outcome(run, record)
    facts = [str(run.label), record.subset, record.label]
    if briefing:
        facts += [f"charge {briefing.charge}", f"multiplicity {briefing.multiplicity}"]
    if run.info.repeats > 1:
        facts.append(f"repeat {record.repeat}")
    usual = record.terminal_stage
    if usual and deciding and deciding.assessment and deciding.assessment.verdict.stage != usual:
        facts.append(f"the last round's commonest failure: {STAGE_NAMES[usual]}")
    search = None
    if record.search:
        search = {"attempts": record.search.attempts, **assessment_view(record.search.assessment)}
    return {
        "title": record.item,
        "facts": list(filter(None, facts)),
        "state": state,
        "outcome": outcome,
        "message": record.message,
        "scheme": scheme_key(briefing) if briefing else None,
        "search": search,
        "rounds": [round_view(played) for played in record.rounds],
    }


def other_views(
    run: Run[TsRecord], record: TsRecord, key: str
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the key and the 3D view of each guess but the deciding one."""
    deciding = deciding_guess(record)
    for played in record.rounds:
        for guess in played.guesses:
            if guess is not deciding and guess.assessment and guess.assessment.structures:
                yield _geometry_key(key, played, guess), _in_3d(run, record, guess.assessment)


def _geometry_key(episode_key: str, played: Round, guess: Guess) -> str:
    return f"geometry/{episode_key}/{played.number}-{guess.number}"


def _in_3d(run: Run[TsRecord], record: TsRecord, assessment: Assessment) -> dict[str, Any]:
    if not (assessment.structures and record.briefing):
        return {}
    try:
        geometries = read_geometries(stored_file(run.path, assessment.structures))
        return geometry_view(assessment, geometries, record.briefing.target)
    except InputError as error:
        return {"no_geometry": f"No 3D view: {error}"}
