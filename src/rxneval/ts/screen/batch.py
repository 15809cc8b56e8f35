"""Screening many candidates, resumably."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from rxneval.chem.bonds.graph import BondGraph, find_isomorphism
from rxneval.chem.reaction import Reaction
from rxneval.errors import UnfinishedError
from rxneval.qc.protocol import VALIDATOR_VERSION
from rxneval.support.files import replace_text
from rxneval.ts.problems import Problem
from rxneval.ts.screen.candidates import Candidate
from rxneval.ts.screen.checks import LOSSES, Screened, screen_candidate

_SAME_TS_HARTREE = 1e-5


class DistinctReactions:
    """Reactions that differ in their bond graphs, whichever way they are written."""

    def __init__(self, entries: Iterable[Problem] = ()) -> None:
        self._known: dict[tuple[int, ...], list[tuple[str, Reaction]]] = {}
        for entry in entries:
            self.add(entry.id, entry.task.target)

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
    on_result: Callable[[Candidate, Screened], None] = lambda *_: None,
    held: Sequence[Problem] = (),
) -> ScreenReport:
    """Screen what the `cache` folder does not hold yet, the smallest first.

    Of candidates that give one reaction, the first in `candidates` is kept. `held` is what the
    corpus has already: a reaction in it is not kept again, and an id in it is not used again.
    """
    cache.mkdir(parents=True, exist_ok=True)
    results, jobs = {}, {}
    for candidate in sorted(candidates, key=lambda each: len(each.structure)):
        try:
            stored = _cache_file(cache, candidate).read_bytes()
            results[candidate.id] = Screened.model_validate_json(stored)
            on_result(candidate, results[candidate.id])
        except (FileNotFoundError, ValidationError):
            jobs[executor.submit(screen_candidate, candidate)] = candidate
    unfinished = []
    for job in as_completed(jobs):
        candidate = jobs[job]
        try:
            result = job.result()
        except UnfinishedError as error:
            unfinished.append(f"{candidate.id}: {error}")
            continue
        if not (file := _cache_file(cache, candidate)).exists():  # an unreadable one is not ours
            replace_text(file, result.model_dump_json())
        results[candidate.id] = result
        on_result(candidate, result)
    if unfinished:
        raise UnfinishedError(
            f"{len(unfinished)} of {len(candidates)} could not be screened, and the same command "
            f"tries only those again. {unfinished[0]}"
        )
    return _report(candidates, results, held)


def _cache_file(cache: Path, candidate: Candidate) -> Path:
    return cache / f"{candidate.fingerprint}.v{VALIDATOR_VERSION}.json"


def _report(
    candidates: Sequence[Candidate], results: dict[str, Screened], held: Sequence[Problem]
) -> ScreenReport:
    report, known = ScreenReport(), DistinctReactions(held)
    unclaimed = {entry.id: entry for entry in held}
    taken = set(unclaimed)
    for candidate in candidates:
        result = results[candidate.id]
        if result.task is None or result.reference is None:
            report.lost[candidate.id] = result
            continue
        entry = Problem(
            id=candidate.id,
            subset=candidate.subset,
            label=candidate.label,
            source=candidate.source,
            citation=candidate.citation,
            task=result.task,
            reference=result.reference,
        )
        if entry.id in taken:
            entry = entry.model_copy(update={"id": f"{entry.id}-{candidate.fingerprint[:6]}"})
        twin = known.add(entry.id, entry.task.target)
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
    notes = {"subset", "label", "source", "citation"}
    is_alike = entry.model_dump(include=notes) == held.model_dump(include=notes)
    return is_alike and gap_hartree < _SAME_TS_HARTREE
