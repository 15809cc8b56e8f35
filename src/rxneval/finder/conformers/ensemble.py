"""A search for low conformers, which stops when new candidates no longer lower the energy.

Random conformers find the basins. Single bond rotations and ring flips then lead downhill from the
lowest, and several at once hop to another basin. A relaxation that cannot end low is stopped early.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.spatial.distance import pdist, squareform

from rxneval.chem.bonds.graph import Bond, BondGraph, bond_limits_angstrom
from rxneval.chem.editing.moves import apply_move, conformer_moves
from rxneval.chem.elements import METALS
from rxneval.chem.mapping.symmetry import symmetry_classes
from rxneval.chem.structure import BOHR_ANGSTROM, HARTREE_KCAL_MOL, Array, Structure
from rxneval.qc.engines import Engine
from rxneval.qc.search.drive import springs_at
from rxneval.qc.search.restrained import relax_restrained
from rxneval.qc.surface import Point, Surface, SurfaceError
from rxneval.qc.validator import one_thread
from rxneval.qc.verdict import Frame

_BATCH_SIZE = 6  # fixed, so that the answer does not depend on the workers
_MAX_STEPS = 100
_SAME_DISTANCE_ANGSTROM = 0.3  # in every distance
_NEAR_KCAL_MOL = 1.0  # a conformer this close to its stereoisomer's best may still win
_FAR_KCAL_MOL = 6.0  # a stereoisomer this far above the best is not searched further
_GAIN_KCAL_MOL = 0.2  # a smaller improvement does not count
_EXPANDED_CONFORMERS = 2  # of the best stereoisomer, whose neighbours are tried
# A relaxation is expected to fall at most this many times as far as in its last few steps.
_RECENT_STEPS, _REMAINING_DROP_FACTOR = 4, 2.0
# In sums of covalent radii: the distances at which a bond counts as formed, or as broken.
_BOND_FORMED, _BOND_BROKEN, _METAL_BOND_BROKEN = 1.1, 1.35, 1.5


@dataclass(frozen=True, eq=False)
class Conformer:
    frame: Frame
    isomer: str

    @property
    def kcal_mol(self) -> float:
        return self.frame.energy_hartree * HARTREE_KCAL_MOL


@dataclass(frozen=True, eq=False)
class ConformerSpace(ABC):
    """The geometries that have the bonds of `graph`, with some bonds at fixed lengths."""

    engine: Engine
    state: tuple[int, int]  # charge and multiplicity
    graph: BondGraph
    fixed_lengths: Mapping[Bond, float]

    @abstractmethod
    def random_geometry(self, rng: np.random.Generator) -> Structure | None:
        """Return a random geometry in this space, or None if none could be built."""

    @abstractmethod
    def isomer_of(self, structure: Structure) -> str | None:
        """Name the stereoisomer, up to a mirror image. None is one that is not wanted."""

    def surface(self, structure: Structure) -> Surface:
        return self.engine.surface(structure, *self.state)

    def signature_of(self, coordinates_angstrom: Array) -> Array:
        """Return all distances, in an order that mirroring or swapping equivalent atoms keeps."""
        distances = pdist(coordinates_angstrom)
        return distances[np.lexsort((distances, self._pair_classes))]

    def is_intact(self, structure: Structure) -> bool:
        """Return whether a geometry has neither lost nor gained a bond."""
        shortest, longest = self._limits_angstrom
        distances = pdist(structure.coordinates_angstrom)
        return bool(((shortest < distances) & (distances < longest)).all())

    @cached_property
    def _pair_classes(self) -> Array:
        classes = np.unique(symmetry_classes(self.graph), return_inverse=True)[1]
        first, second = np.sort(classes[np.array(np.triu_indices(len(classes), 1))], axis=0)
        return first * len(classes) + second

    @cached_property
    def _limits_angstrom(self) -> tuple[Array, Array]:
        numbers, bonded = self.graph.numbers, self.graph.adjacency() > 0
        is_metal = np.isin(numbers, list(METALS))
        to_metal = np.logical_or.outer(is_metal, is_metal)
        formed, broken, broken_at_metal = (
            bond_limits_angstrom(numbers, factor)
            for factor in (_BOND_FORMED, _BOND_BROKEN, _METAL_BOND_BROKEN)
        )
        shortest = np.where(bonded | to_metal, formed / 2, formed)
        longest = np.where(bonded, np.where(to_metal, broken_at_metal, broken), np.inf)
        for pair in self.fixed_lengths:
            longest[pair] = np.inf
        return squareform(shortest, checks=False), squareform(longest, checks=False)


class Ensemble:
    """At most `limit` candidates are relaxed. `conformers` are the distinct ones, lowest first."""

    def __init__(
        self,
        space: ConformerSpace,
        limit: int,
        executor: Executor | None,
        keeps_high_energy: bool = False,
    ) -> None:
        self._window_kcal_mol = np.inf if keeps_high_energy else _NEAR_KCAL_MOL
        self.conformers: list[Conformer] = []
        self.gradient_calls = 0
        self._space, self._candidates_left, self._executor = space, limit, executor
        self._seen_signatures: list[Array] = []  # of each candidate, before and after relaxing
        self._minima: list[tuple[Array, float]] = []
        self._tries_without_gain = 0  # random candidates since the last gain

    def search(self, starts: Sequence[Structure], rng: np.random.Generator) -> None:
        """Relax the starts and then new candidates, until the limit or until none helps."""
        space, expanded = self._space, set()
        self._candidates_left += len(starts)
        self._try_candidates(starts)
        self._try_candidates(
            space.random_geometry(rng) for _ in range(min(2 * _BATCH_SIZE, self._candidates_left))
        )
        while self._candidates_left and self.conformers:
            unexpanded = [low for low in self._conformers_to_expand() if low not in expanded]
            if unexpanded:
                parent = unexpanded[0]
                expanded.add(parent)
                start = parent.frame.structure
                moves = conformer_moves(start, space.graph)
                self._try_candidates(apply_move(start, space.graph, move) for move in moves)
            elif self._tries_without_gain < min(len(self._seen_signatures) / 2, 4 * _BATCH_SIZE):
                self._tries_without_gain += _BATCH_SIZE
                self._try_candidates(
                    self._hop(rng) if number % 2 else space.random_geometry(rng)
                    for number in range(_BATCH_SIZE)
                )
            else:
                break

    def by_isomer(self) -> dict[str, list[Conformer]]:
        groups: dict[str, list[Conformer]] = {}
        for conformer in self.conformers:
            groups.setdefault(conformer.isomer, []).append(conformer)
        return groups

    def _conformers_to_expand(self) -> list[Conformer]:
        lowest = self.conformers[0].kcal_mol
        return [
            conformer
            for rank, group in enumerate(self.by_isomer().values())
            for conformer in group[: 1 if rank else _EXPANDED_CONFORMERS]
            if conformer.kcal_mol < min(group[0].kcal_mol + _NEAR_KCAL_MOL, lowest + _FAR_KCAL_MOL)
        ]

    def _hop(self, rng: np.random.Generator) -> Structure | None:
        """Return a low conformer after two to four random moves, or None if those break it."""
        graph = self._space.graph
        start = self.conformers[rng.integers(min(len(self.conformers), 4))].frame.structure
        moves = conformer_moves(start, graph)
        if not moves:
            return None
        for _ in range(_BATCH_SIZE):
            hopped = start
            for index in rng.integers(len(moves), size=rng.integers(2, 5)):
                hopped = apply_move(hopped, graph, moves[index])
            if self._space.is_intact(hopped):
                return hopped
        return None

    def _try_candidates(self, candidates: Iterable[Structure | None]) -> None:
        space = self._space
        batch: list[tuple[Structure, str]] = []
        for candidate in candidates:
            if len(batch) == self._candidates_left:
                break
            if candidate and space.is_intact(candidate) and self._is_unseen(candidate):
                isomer = space.isomer_of(candidate)
                if isomer:
                    batch.append((candidate, isomer))
            if len(batch) == _BATCH_SIZE:
                self._relax(batch)
                batch = []
        self._relax(batch)

    def _is_unseen(self, structure: Structure) -> bool:
        """Return whether a geometry is new, and remember it."""
        signature = self._space.signature_of(structure.coordinates_angstrom)
        if any(_are_alike(signature, other) for other in self._seen_signatures):
            return False
        self._seen_signatures.append(signature)
        return True

    def _relax(self, batch: list[tuple[Structure, str]]) -> None:
        self._candidates_left -= len(batch)
        space = self._space
        best = {name: group[0].kcal_mol for name, group in self.by_isomer().items()}
        ceilings = [best.get(isomer, np.inf) + self._window_kcal_mol for _, isomer in batch]
        map_jobs = map if self._executor is None else self._executor.map
        job = partial(_relaxed, space, tuple(self._minima))
        for frame, calls in map_jobs(job, [candidate for candidate, _ in batch], ceilings):
            self.gradient_calls += calls
            if frame and space.is_intact(frame.structure):
                isomer = space.isomer_of(frame.structure)
                if isomer:
                    self._add(Conformer(frame, isomer))

    def _add(self, new: Conformer) -> None:
        signature = self._space.signature_of(new.frame.structure.coordinates_angstrom)
        if _is_known(signature, new.kcal_mol, self._minima):
            return
        same_isomer_kcal_mol = [
            conformer.kcal_mol for conformer in self.by_isomer().get(new.isomer, [])
        ]
        is_low = not self.conformers or new.kcal_mol < self.conformers[0].kcal_mol + _FAR_KCAL_MOL
        if is_low and new.kcal_mol < min(same_isomer_kcal_mol, default=np.inf) - _GAIN_KCAL_MOL:
            self._tries_without_gain = 0
        self._seen_signatures.append(signature)
        self._minima.append((signature, new.kcal_mol))
        self.conformers = sorted([*self.conformers, new], key=lambda conformer: conformer.kcal_mol)


def _are_alike(signature: Array, other: Array) -> bool:
    return bool(np.abs(signature - other).max() < _SAME_DISTANCE_ANGSTROM)


def _is_known(signature: Array, kcal_mol: float, minima: Sequence[tuple[Array, float]]) -> bool:
    return any(
        kcal_mol > other_kcal_mol - _GAIN_KCAL_MOL and _are_alike(signature, other)
        for other, other_kcal_mol in minima
    )


def _relaxed(
    space: ConformerSpace, minima: Sequence[tuple[Array, float]], start: Structure, ceiling: float
) -> tuple[Frame | None, int]:
    """Return the relaxed frame and the number of gradients used.

    The frame is None if it was heading for one of the known `minima`, or for an energy above
    `ceiling`, in kcal/mol.
    """
    surface, energies, stopped_early = space.surface(start), [], False

    def should_stop(point: Point) -> bool:
        nonlocal stopped_early
        current_kcal_mol = point.energy_hartree * HARTREE_KCAL_MOL
        energies.append(current_kcal_mol)
        if len(energies) > _RECENT_STEPS:
            recent_drop = energies[-1 - _RECENT_STEPS] - current_kcal_mol
            lowest_expected = current_kcal_mol - _REMAINING_DROP_FACTOR * recent_drop
            signature = space.signature_of(point.coordinates_bohr * BOHR_ANGSTROM)
            ends_too_high = lowest_expected > ceiling + _NEAR_KCAL_MOL
            stopped_early = ends_too_high or _is_known(signature, current_kcal_mol, minima)
        return stopped_early

    try:
        with one_thread():
            frame = relax_restrained(
                surface, start, springs_at(space.fixed_lengths), _MAX_STEPS, should_stop
            )
    except SurfaceError:
        return None, surface.gradient_calls
    if stopped_early:
        return None, surface.gradient_calls
    return frame, surface.gradient_calls
