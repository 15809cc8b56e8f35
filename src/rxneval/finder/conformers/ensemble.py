"""A search for low conformers that goes on until more stop helping.

Fresh conformers find the basins. Single turns and ring flips then lead downhill from the lowest,
and a few at once hop to the next basin. A relaxation that cannot end low is given up early.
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

_BATCH = 6  # fixed, so that the answer does not depend on the workers
_MAX_STEPS = 100
_ALIKE_ANGSTROM = 0.3  # in every distance
_NEAR_KCAL_MOL = 1.0  # a conformer this close to its stereoisomer's best may still win
_FAR_KCAL_MOL = 6.0  # a stereoisomer this far above the best is not worth polishing
_GAIN_KCAL_MOL = 0.2
_LEADERS = 2  # of each stereoisomer, whose neighbours are tried
# A relaxation is expected to fall at most this many times as far as in its last few steps.
_RECENT_STEPS, _STILL_TO_FALL = 4, 2.0
# Of the covalent radii: closer than the first is a new bond, and further than the others is none.
_MADE, _LOST, _LOST_BY_METAL = 1.1, 1.35, 1.5


@dataclass(frozen=True, eq=False)
class Conformer:
    frame: Frame
    isomer: str

    @property
    def kcal_mol(self) -> float:
        return self.frame.energy_hartree * HARTREE_KCAL_MOL


@dataclass(frozen=True, eq=False)
class Landscape(ABC):
    """The geometries that have the bonds of `graph`, with the `held` ones at fixed lengths."""

    engine: Engine
    state: tuple[int, int]  # charge and multiplicity
    graph: BondGraph
    held: Mapping[Bond, float]

    @abstractmethod
    def fresh(self, rng: np.random.Generator) -> Structure | None: ...

    @abstractmethod
    def isomer_of(self, structure: Structure) -> str | None:
        """Name the stereoisomer, up to a mirror image. None is one that is not wanted."""

    def surface(self, structure: Structure) -> Surface:
        return self.engine.surface(structure, *self.state)

    def shape_of(self, coordinates_angstrom: Array) -> Array:
        """Return the distances, in an order that mirroring and swapping like atoms keep."""
        distances = pdist(coordinates_angstrom)
        return distances[np.lexsort((distances, self._kinds_of_pairs))]

    def is_intact(self, structure: Structure) -> bool:
        least, most = self._limits_angstrom
        distances = pdist(structure.coordinates_angstrom)
        return bool(((least < distances) & (distances < most)).all())

    @cached_property
    def _kinds_of_pairs(self) -> Array:
        classes = np.unique(symmetry_classes(self.graph), return_inverse=True)[1]
        first, second = np.sort(classes[np.array(np.triu_indices(len(classes), 1))], axis=0)
        return first * len(classes) + second

    @cached_property
    def _limits_angstrom(self) -> tuple[Array, Array]:
        numbers, bonded = self.graph.numbers, self.graph.adjacency() > 0
        is_metal = np.isin(numbers, list(METALS))
        to_metal = np.logical_or.outer(is_metal, is_metal)
        made, lost, off_metal = (
            bond_limits_angstrom(numbers, factor) for factor in (_MADE, _LOST, _LOST_BY_METAL)
        )
        least = np.where(bonded | to_metal, made / 2, made)
        most = np.where(bonded, np.where(to_metal, off_metal, lost), np.inf)
        for pair in self.held:
            most[pair] = np.inf
        return squareform(least, checks=False), squareform(most, checks=False)


class Ensemble:
    """At most `limit` candidates are relaxed. `conformers` are the distinct ones, lowest first."""

    def __init__(
        self, landscape: Landscape, limit: int, executor: Executor | None, keeps_high: bool = False
    ) -> None:
        self._window_kcal_mol = np.inf if keeps_high else _NEAR_KCAL_MOL
        self.conformers: list[Conformer] = []
        self.gradient_calls = 0
        self._landscape, self._left, self._executor = landscape, limit, executor
        self._seen: list[Array] = []  # the shapes of every start and end
        self._ends: list[tuple[Array, float]] = []
        self._idle = 0  # random candidates since the last gain

    def search(self, starts: Sequence[Structure], rng: np.random.Generator) -> None:
        landscape, expanded = self._landscape, set()
        self._left += len(starts)
        self._try(starts)
        self._try(landscape.fresh(rng) for _ in range(min(2 * _BATCH, self._left)))
        while self._left and self.conformers:
            if leader := next((each for each in self._leaders() if each not in expanded), None):
                expanded.add(leader)
                start = leader.frame.structure
                moves = conformer_moves(start, landscape.graph)
                self._try(apply_move(start, landscape.graph, move) for move in moves)
            elif self._idle < min(len(self._seen) / 2, 4 * _BATCH):
                self._idle += _BATCH
                self._try(self._hop(rng) if n % 2 else landscape.fresh(rng) for n in range(_BATCH))
            else:
                break

    def by_isomer(self) -> dict[str, list[Conformer]]:
        groups: dict[str, list[Conformer]] = {}
        for conformer in self.conformers:
            groups.setdefault(conformer.isomer, []).append(conformer)
        return groups

    def _leaders(self) -> list[Conformer]:
        lowest = self.conformers[0].kcal_mol
        return [
            each
            for rank, group in enumerate(self.by_isomer().values())
            for each in group[: 1 if rank else _LEADERS]
            if each.kcal_mol < min(group[0].kcal_mol + _NEAR_KCAL_MOL, lowest + _FAR_KCAL_MOL)
        ]

    def _hop(self, rng: np.random.Generator) -> Structure | None:
        graph = self._landscape.graph
        start = self.conformers[rng.integers(min(len(self.conformers), 4))].frame.structure
        moves = conformer_moves(start, graph)
        for _ in range(_BATCH if moves else 0):
            hopped = start
            for index in rng.integers(len(moves), size=rng.integers(2, 5)):
                hopped = apply_move(hopped, graph, moves[index])
            if self._landscape.is_intact(hopped):
                return hopped
        return None

    def _try(self, candidates: Iterable[Structure | None]) -> None:
        landscape = self._landscape
        batch: list[tuple[Structure, str]] = []
        for candidate in candidates:
            if len(batch) == self._left:
                break
            is_new = candidate and landscape.is_intact(candidate) and self._is_unseen(candidate)
            if candidate and is_new and (isomer := landscape.isomer_of(candidate)):
                batch.append((candidate, isomer))
            if len(batch) == _BATCH:
                self._relax(batch)
                batch = []
        self._relax(batch)

    def _is_unseen(self, structure: Structure) -> bool:
        shape = self._landscape.shape_of(structure.coordinates_angstrom)
        if is_unseen := not any(_are_alike(shape, other) for other in self._seen):
            self._seen.append(shape)
        return is_unseen

    def _relax(self, batch: list[tuple[Structure, str]]) -> None:
        self._left -= len(batch)
        landscape, best = self._landscape, {i: g[0].kcal_mol for i, g in self.by_isomer().items()}
        ceilings = [best.get(isomer, np.inf) + self._window_kcal_mol for _, isomer in batch]
        run = map if self._executor is None else self._executor.map
        job = partial(_relaxed, landscape, tuple(self._ends))
        for frame, calls in run(job, [candidate for candidate, _ in batch], ceilings):
            self.gradient_calls += calls
            is_intact = frame and landscape.is_intact(frame.structure)
            if frame and is_intact and (isomer := landscape.isomer_of(frame.structure)):
                self._keep(Conformer(frame, isomer))

    def _keep(self, new: Conformer) -> None:
        shape = self._landscape.shape_of(new.frame.structure.coordinates_angstrom)
        if _is_known(shape, new.kcal_mol, self._ends):
            return
        rivals = [each.kcal_mol for each in self.by_isomer().get(new.isomer, [])]
        is_notable = (
            not self.conformers or new.kcal_mol < self.conformers[0].kcal_mol + _FAR_KCAL_MOL
        )
        if is_notable and new.kcal_mol < min(rivals, default=np.inf) - _GAIN_KCAL_MOL:
            self._idle = 0
        self._seen.append(shape)
        self._ends.append((shape, new.kcal_mol))
        self.conformers = sorted([*self.conformers, new], key=lambda each: each.kcal_mol)


def _are_alike(shape: Array, other: Array) -> bool:
    return bool(np.abs(shape - other).max() < _ALIKE_ANGSTROM)


def _is_known(shape: Array, kcal_mol: float, ends: Sequence[tuple[Array, float]]) -> bool:
    return any(kcal_mol > known - _GAIN_KCAL_MOL and _are_alike(shape, end) for end, known in ends)


def _relaxed(
    landscape: Landscape, ends: Sequence[tuple[Array, float]], start: Structure, ceiling: float
) -> tuple[Frame | None, int]:
    """Relax, but give up on the way to one of `ends`, or to an energy above `ceiling`."""
    surface, energies, given_up = landscape.surface(start), [], False

    def is_hopeless(point: Point) -> bool:
        nonlocal given_up
        energies.append(now := point.energy_hartree * HARTREE_KCAL_MOL)
        if len(energies) > _RECENT_STEPS:
            reach = now - _STILL_TO_FALL * (energies[-1 - _RECENT_STEPS] - now)
            shape = landscape.shape_of(point.coordinates_bohr * BOHR_ANGSTROM)
            given_up = reach > ceiling + _NEAR_KCAL_MOL or _is_known(shape, now, ends)
        return given_up

    try:
        with one_thread():
            frame = relax_restrained(
                surface, start, springs_at(landscape.held), _MAX_STEPS, is_hopeless
            )
    except SurfaceError:
        return None, surface.gradient_calls
    return None if given_up else frame, surface.gradient_calls
