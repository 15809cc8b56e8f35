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
_NOTES = {"subset", "label", "source", "citation"}


class DistinctReactions:
    """Reactions that differ in their bond graphs, whichever way they are written."""

    def __init__(self, entries: Iterable[Problem] = ()) -> None:
        self._known: dict[tuple[int, ...], list[tuple[str, Reaction]]] = {}
        for entry in entries:
            self.add(entry.id, entry.briefing.target)

    def add(self, new_id: str, new: Reaction) -> str | None:
        """Add a new reaction, or return the id under which it is known."""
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
    kept: list[Problem] = field(default_factory=list)
    lost: dict[str, Screened] = field(default_factory=dict)  # by candidate id

    def losses(self) -> dict[str, int]:
        counts = Counter(result.lost_at for result in self.lost.values())
        return {name: counts[name] for name in LOSSES if counts[name]}


def screen_all(
    candidates: Sequence[Candidate],
    cache: Path,
    executor: Executor,
    held: Sequence[Problem] = (),
) -> ScreenReport:
    """Screen what the `cache` folder does not hold yet, the smallest first.

    Of candidates that give one reaction, the first in `candidates` is kept. `held` is what the
    corpus has already: a reaction in it is not kept again, and an id in it is not used again.
    """
    ordered = sorted(candidates, key=lambda each: len(each.structure))
    jobs = {each.id: (each.fingerprint, partial(screen_candidate, each)) for each in ordered}
    return _report(candidates, cached_results(jobs, Screened, _job_end, cache, executor), held)


def _job_end(result: Screened) -> JobResult:
    return JobResult(result.state, result.briefing.reaction if result.briefing else result.message)


def _report(
    candidates: Sequence[Candidate], results: dict[str, Screened], held: Sequence[Problem]
) -> ScreenReport:
    report, known = ScreenReport(), DistinctReactions(held)
    unclaimed = {entry.id: entry for entry in held}
    taken = set(unclaimed)
    for candidate in candidates:
        result = results[candidate.id]
        if result.briefing is None or result.reference is None:
            report.lost[candidate.id] = result
            continue
        notes = {name: getattr(candidate, name) for name in _NOTES}
        entry = Problem(
            id=candidate.id, briefing=result.briefing, reference=result.reference, **notes
        )
        if entry.id in taken:
            entry = entry.model_copy(update={"id": f"{entry.id}-{candidate.fingerprint[:6]}"})
        twin = known.add(entry.id, entry.briefing.target)
        if twin is None and entry.id not in taken:
            report.kept.append(entry)
        elif twin in (candidate.id, entry.id) and _is_repeat(entry, unclaimed.get(twin)):
            report.kept.append(unclaimed.pop(twin))
        else:
            same = twin or entry.id
            advice = " To replace that, delete its line." if same in taken else ""
            message = f"The same as {same}.{advice}"
            report.lost[candidate.id] = Screened(lost_at="duplicate", message=message)
    return report


def _is_repeat(entry: Problem, held: Problem | None) -> bool:
    """Say whether two entries of one reaction have the same TS, described alike."""
    if held is None:
        return False
    gap_hartree = abs(entry.reference.ts_energy_hartree - held.reference.ts_energy_hartree)
    is_alike = entry.model_dump(include=_NOTES) == held.model_dump(include=_NOTES)
    is_searched = held.reference.stereo_reaction is not None  # its TS is then a lower conformer
    return is_alike and (is_searched or gap_hartree < _SAME_TS_HARTREE)
