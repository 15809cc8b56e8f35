"""The seeded rules that pick what is screened and what goes into each set.

No rule looks at whether a baseline or a model solves a reaction.
"""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import TypeVar

from rxneval.ts.problems import Problem
from rxneval.ts.screen.candidates import Candidate

SEED = 0
ALL_SCREENED_UP_TO_ATOMS = 35
_LARGE_PER_CLASS = 1
_MAX_LARGE_ATOMS = 71
_MIN_LARGE_PER_CLASS, _MIN_PARENT_ATOMS = 5, 24
GROWN_ATOMS = range(36, 45)
TRAIN_SIZE, TRAIN_ATOMS = 1000, range(23)  # small, since a trainer waits for every verdict
_DEMO_SIMPLE, _DEMO_COMPLEX, _DEMO_MAX_ATOMS = 5, 9, 20
_LARGE_IN_CORE = 2
_USUAL_INTERMEDIATE_ATOMS = 25  # larger ones are used only if there are too few small ones

Member = TypeVar("Member", Candidate, Problem)


def to_screen(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Return the small candidates, and the large ones of BH9 and MOBH."""
    return [
        candidate
        for candidate in candidates
        if _is_large(candidate)
        or (_atoms(candidate) <= ALL_SCREENED_UP_TO_ATOMS and not _is_metal(candidate))
    ]


def extended(entries: Sequence[Problem]) -> list[Problem]:
    """Return all the small reactions, and a sample of the large ones from each class of BH9."""
    groups = _by_label(entry for entry in _from_source(entries, "bh9") if _is_large(entry))
    sample = {entry.id for group in groups for entry in group[:_LARGE_PER_CLASS]}
    return [entry for entry in entries if not _is_large(entry) or entry.id in sample]


def large(entries: Sequence[Problem]) -> list[Problem]:
    return [entry for entry in entries if _is_large(entry)]


def to_grow(entries: Sequence[Problem]) -> list[tuple[list[Problem], int]]:
    """For each BH9 class with too few large reactions, return its parents and how many to add."""
    plans = []
    for members in _by_label(_from_source(entries, "bh9")):
        missing = _MIN_LARGE_PER_CLASS - len(large(members))
        if missing > 0:
            parents = [entry for entry in members if entry.atoms >= _MIN_PARENT_ATOMS]
            plans.append((parents, missing))
    return plans


def _is_large(member: Member) -> bool:
    is_sized = ALL_SCREENED_UP_TO_ATOMS < _atoms(member) <= _MAX_LARGE_ATOMS
    return is_sized and member.subset == "complex"


def _is_metal(member: Member) -> bool:
    return member.id.startswith("mobh-")


def _atoms(member: Member) -> int:
    return member.atoms if isinstance(member, Problem) else len(member.structure)


def demo(entries: Sequence[Problem]) -> list[Problem]:
    small = (e for e in _from_source(entries, "bh9") if e.atoms <= _DEMO_MAX_ATOMS)
    simple = _take(_DEMO_SIMPLE, _round_robin(e for e in entries if e.subset == "simple"))
    return sorted(simple, key=_atoms) + _take(_DEMO_COMPLEX, _round_robin(small))


def core(entries: Sequence[Problem]) -> list[Problem]:
    def textbook(source: str, multiplicity: int) -> list[Problem]:
        state = 0, multiplicity
        members = [
            e
            for e in _from_source(entries, source)
            if (e.briefing.charge, e.briefing.multiplicity) == state
        ]
        small = [e for e in members if e.atoms <= _USUAL_INTERMEDIATE_ATOMS]
        return _round_robin(small) + _round_robin(e for e in members if e not in small)

    bh9 = _from_source(entries, "bh9")
    large = _round_robin(e for e in bh9 if e.atoms > ALL_SCREENED_UP_TO_ATOMS)
    rest = _round_robin(e for e in bh9 if e.atoms <= ALL_SCREENED_UP_TO_ATOMS)
    return [
        *_take(19, _round_robin(e for e in entries if e.subset == "simple")),
        *_take(20, textbook("textbook", 1)),
        *_take(20, textbook("textbook", 2) + textbook("own", 2)),
        *_take(_LARGE_IN_CORE, large),
        *_take(19 - _LARGE_IN_CORE, rest),
    ]


def _from_source(entries: Sequence[Problem], source: str) -> list[Problem]:
    return [entry for entry in entries if entry.id.startswith(f"{source}-")]


def _take(count: int, entries: list[Problem]) -> list[Problem]:
    if len(entries) < count:
        raise SystemExit(f"A set needs {count} reactions of a kind, and {len(entries)} survived.")
    return entries[:count]


def _round_robin(members: Iterable[Member]) -> list[Member]:
    """Take one from each label, then a second from each, and so on."""
    return [
        member
        for one_of_each in zip_longest(*_by_label(members))
        for member in one_of_each
        if member is not None
    ]


def _by_label(members: Iterable[Member]) -> list[list[Member]]:
    groups: dict[str, list[Member]] = {}
    for member in sorted(members, key=lambda member: _seeded_hash(member.id)):
        groups.setdefault(member.label, []).append(member)
    return list(groups.values())


def _seeded_hash(name: str) -> bytes:
    return hashlib.sha256(f"{SEED} {name}".encode()).digest()
