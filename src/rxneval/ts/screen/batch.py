"""Screening many candidates, resumably."""

from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from rxneval.chem.bonds.graph import BondGraph, find_isomorphism
from rxneval.chem.reaction import Reaction
from rxneval.ts.problems import Problem
from rxneval.ts.screen.cache import cached_results
from rxneval.ts.screen.candidates import Candidate
from rxneval.ts.screen.checks import LOSSES, Screened, screen_candidate
from rxneval.workers.batch import JobResult

_SAME_TS_HARTREE = 1e-5
_METADATA_FIELDS = {"subset", "label", "source", "citation"}


class DistinctReactions:
    """A set of reactions. Two are equal if their bond graphs are, in either direction."""

    def __init__(self, entries: Iterable[Problem] = ()) -> None:
        self._known: dict[tuple[int, ...], list[tuple[str, Reaction]]] = {}
        for entry in entries:
            self.add(entry.id, entry.briefing.target)

    def add(self, new_id: str, new: Reaction) -> str | None:
        """Add a reaction and return None, or return the id of an equal one that was added."""
        key = (new.charge, new.multiplicity, *sorted(new.reactant_graph.numbers))
        sides = new.reactant_graph, new.product_graph
        for known_id, known in self._known.setdefault(key, []):
            if _has_sides(known, *sides) or _has_sides(known, *sides[::-1]):
                return known_id
        self._known[key].append((new_id, new))
        return None


def _has_sides(reaction: Reaction, reactant: BondGraph, product: BondGraph) -> bool:
    pairs = (reaction.reactant_graph, reactant), (reaction.product_graph, product)
    return all(find_isomorphism(*pair) is not None for pair in pairs)


@dataclass
class ScreenReport:
    """The candidates that passed the screen, and those that were rejected."""

    kept: list[Problem] = field(default_factory=list)
    lost: dict[str, Screened] = field(default_factory=dict)  # by candidate id

    def losses(self) -> dict[str, int]:
        """Return how many candidates each check rejected."""
        counts = Counter(result.lost_at for result in self.lost.values())
        return {name: counts[name] for name in LOSSES if counts[name]}


def screen_all(
    candidates: Sequence[Candidate],
    cache: Path,
    executor: Executor,
    existing: Sequence[Problem] = (),
) -> ScreenReport:
    """Screen the candidates that have no result in the `cache` folder yet, the smallest first.

    If several candidates give the same reaction, the first is kept. `existing` is the corpus so
    far: its reactions are not added again, and its ids are not reused.
    """
    ordered = sorted(candidates, key=lambda candidate: len(candidate.structure))
    jobs = {
        candidate.id: (candidate.fingerprint, partial(screen_candidate, candidate))
        for candidate in ordered
    }
    results = cached_results(jobs, Screened, _job_result, cache, executor)
    return _report(candidates, results, existing)


def _job_result(result: Screened) -> JobResult:
    return JobResult(result.state, result.briefing.reaction if result.briefing else result.message)


def _report(
    candidates: Sequence[Candidate], results: dict[str, Screened], existing: Sequence[Problem]
) -> ScreenReport:
    report, reactions = ScreenReport(), DistinctReactions(existing)
    unmatched = {entry.id: entry for entry in existing}
    used_ids = set(unmatched)
    for candidate in candidates:
        result = results[candidate.id]
        if result.briefing is None or result.reference is None:
            report.lost[candidate.id] = result
            continue
        metadata = {name: getattr(candidate, name) for name in _METADATA_FIELDS}
        entry = Problem(
            id=candidate.id, briefing=result.briefing, reference=result.reference, **metadata
        )
        if entry.id in used_ids:
            entry = entry.model_copy(update={"id": f"{entry.id}-{candidate.fingerprint[:6]}"})
        duplicate_of = reactions.add(entry.id, entry.briefing.target)
        is_own_line = duplicate_of in (candidate.id, entry.id)  # from an earlier command
        if duplicate_of is None and entry.id not in used_ids:
            report.kept.append(entry)
        elif duplicate_of and is_own_line and _is_repeat(entry, unmatched.get(duplicate_of)):
            report.kept.append(unmatched.pop(duplicate_of))
        else:
            same = duplicate_of or entry.id
            advice = " To replace that, delete its line." if same in used_ids else ""
            message = f"The same as {same}.{advice}"
            report.lost[candidate.id] = Screened(lost_at="duplicate", message=message)
    return report


def _is_repeat(entry: Problem, existing: Problem | None) -> bool:
    """Return whether two entries of one reaction have the same TS and the same metadata."""
    if existing is None:
        return False
    gap_hartree = abs(entry.reference.ts_energy_hartree - existing.reference.ts_energy_hartree)
    is_alike = all(getattr(entry, name) == getattr(existing, name) for name in _METADATA_FIELDS)
    is_searched = existing.reference.stereo_reaction is not None  # its TS is then a lower conformer
    return is_alike and (is_searched or gap_hartree < _SAME_TS_HARTREE)
