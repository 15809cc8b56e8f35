"""The finder as a reference result. It gets only the SMILES, and has no budget and no rounds."""

from dataclasses import replace

from rxneval.chem.bonds.alignment import closest_image
from rxneval.chem.bonds.changes import changes_between_graphs, symmetry_image
from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.reaction import Reaction
from rxneval.chem.structure import Structure
from rxneval.errors import InputError
from rxneval.finder.first_ts import first_ts
from rxneval.finder.request import FindRequest
from rxneval.finder.result import SearchResult
from rxneval.qc.engines import Engine
from rxneval.qc.protocol import protocol_named
from rxneval.qc.surface import UnsupportedError
from rxneval.qc.verdict import Frame, Trace, Verdict
from rxneval.ts.problems import Briefing
from rxneval.ts.records import Assessment
from rxneval.ts.referee import Referee, annotated_step


def search(referee: Referee, seed: int) -> tuple[int, Assessment, Structure | None]:
    """Run the finder. Return its number of attempts, the assessment, and the guess that passed."""
    briefing, exam = referee.briefing, referee.exam
    result = _find(briefing.target, exam.chosen_engine, exam.protocol, seed)
    verdict = Verdict(**{name: getattr(result, name) for name in Verdict.model_fields})
    if not result.passed or result.guess is None:
        return result.attempts, Assessment(verdict=verdict), None
    order = _briefing_order(briefing, result.trace)
    guess, verdict = result.guess.reordered(order), _reordered(verdict, order)
    return result.attempts, referee.conclude(guess, verdict), guess


def _find(reaction: Reaction, engine: Engine, protocol: str, seed: int) -> SearchResult:
    try:
        return first_ts(FindRequest(reaction, engine, protocol_named(protocol), seed))
    except UnsupportedError:
        raise
    except InputError as error:  # the reaction is a fair task, so a refusal is the finder's failure
        return SearchResult(passed=False, stage="guess_preparation", message=str(error))


def _briefing_order(briefing: Briefing, trace: Trace) -> list[int]:
    """Return the finder's index for each atom of the briefing, matching reacting atoms first."""
    before, changes = annotated_step(briefing)
    significant = ReactionMatcher(briefing.target).significant
    start, end = (significant(graph_of_structure(frame.structure)) for frame in trace.ends)
    same_step = symmetry_image(before, changes, start, changes_between_graphs(start, end))
    return same_step or closest_image(before, start)


def _reordered(verdict: Verdict, order: list[int]) -> Verdict:
    def moved(frame: Frame) -> Frame:
        return Frame(frame.structure.reordered(order), frame.energy_hartree)

    trace, mode = verdict.trace, verdict.trace.imaginary_mode
    assert trace.optimized is not None  # a pass has one
    saddle = moved(trace.optimized)
    trace = replace(
        trace,
        optimized=saddle,
        imaginary_mode=None if mode is None else mode[order],
        path=tuple(map(moved, trace.path)),
        ends=tuple(map(moved, trace.ends)),
    )
    ts_xyz = format_xyz(saddle.structure, saddle.comment)
    return verdict.model_copy(update={"trace": trace, "ts_xyz": ts_xyz})
