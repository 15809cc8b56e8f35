"""Choosing internal coordinates for a geometry."""

from collections.abc import Sequence
from itertools import combinations
from math import cos, radians

import numpy as np
from numpy.typing import NDArray

from rxneval.chem.bonds.graph import Bond, BondGraph, bond
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, VDW_RADII_ANGSTROM
from rxneval.chem.structure import BOHR_ANGSTROM, Array, distance_matrix
from rxneval.qc.compiled import IndexTable, Matrix, kernel
from rxneval.qc.search.coordinates.primitives import (
    ANGLE,
    LINEAR_X,
    LINEAR_Y,
    LINEAR_Z,
    PYRAMID,
    STRETCH,
    TORSION,
    Primitives,
    edges_of,
)
from rxneval.qc.search.coordinates.stiffness import force_constants_au
from rxneval.qc.search.coordinates.vectors import cosine_between, dot, edge

# Distances as multiples of the sum of covalent radii.
_UNSTRETCHED = 1.05
_BONDED = 1.3
_PARTLY_BONDED = 1.65  # 2.5 Å for C–C
_BROKEN = 2.0
_CONTACT_VDW = 0.9

# An angle is ordinary inside the first range, and stays usable inside the second.
_ORDINARY_COSINES = cos(radians(165)), cos(radians(20))
_USABLE_COSINES = cos(radians(173)), cos(radians(10))
_STILL_LINEAR_COSINE = cos(radians(150))
# Only a crushed geometry has more angles or torsions than this.
_MAX_PER_ATOM = 8

Chain = tuple[int, ...]


class CoordinateSystem:
    """Primitives that suit one geometry and those near it.

    Partial bonds count as bonds, separate molecules are joined where they are closest, and a
    torsion spans any straight run of atoms.
    """

    def __init__(self, numbers: tuple[int, ...], coordinates_bohr: Array) -> None:
        radii = COVALENT_RADII_ANGSTROM[list(numbers)] / BOHR_ANGSTROM
        self._is_hydrogen = np.equal(numbers, 1)
        self._covalent_bohr = np.add.outer(radii, radii)
        distances = distance_matrix(coordinates_bohr)
        np.fill_diagonal(distances, np.inf)
        stretch = distances / self._covalent_bohr
        links = _links(numbers, stretch)
        units = (coordinates_bohr[None] - coordinates_bohr[:, None]) / distances[..., None]
        angles, straight = _angles(links, units)
        chains: dict[int, Sequence[Chain]] = {
            STRETCH: sorted(links.bonds) + _contacts(links, distances),
            ANGLE: angles[: _MAX_PER_ATOM * len(numbers)],
            **dict.fromkeys((LINEAR_X, LINEAR_Y, LINEAR_Z), straight),
            TORSION: _torsions(links, angles, straight)[: _MAX_PER_ATOM * len(numbers)],
            PYRAMID: [(a, *near) for a, near in enumerate(links.neighbours) if len(near) == 3],
        }
        self.primitives = Primitives(len(numbers), chains)
        linked = links.adjacency() > 0
        self._shortest_bohr = np.where(linked, 0, _BONDED - 0.05) * self._covalent_bohr
        self._longest_bohr = np.where(linked, np.maximum(_BROKEN, 1.3 * stretch), np.inf)
        self._longest_bohr *= self._covalent_bohr

    def suits(self, coordinates_bohr: Array) -> bool:
        """Say whether no angle nears a singularity, and no bond has come or gone."""
        x = np.ascontiguousarray(coordinates_bohr)
        return not _misfits(self.primitives.rows, self._shortest_bohr, self._longest_bohr, x)

    def force_constants_au(self, coordinates_bohr: Array) -> Array:
        return force_constants_au(self.primitives, self._covalent_bohr, coordinates_bohr)

    def spectator_hydrogen_rows(self, coordinates_bohr: Array) -> NDArray[np.intp]:
        """Return the X–H stretches of ordinary length whose hydrogen is near no other atom."""
        rows = self.primitives.rows
        ends = rows[rows[:, -1] == STRETCH, :2].T
        stretch = (distance_matrix(coordinates_bohr) / self._covalent_bohr)[ends[0], ends[1]]
        is_lone = self._is_hydrogen & (np.bincount(ends.ravel()) == 1)
        return np.flatnonzero(is_lone[ends].any(axis=0) & (stretch < _UNSTRETCHED))


@kernel
def _misfits(rows: IndexTable, shortest: Matrix, longest: Matrix, x: Matrix) -> float:
    count = 0.0
    for a in range(len(x)):
        for b in range(a):
            vector = edge(x, a, b)
            count += not shortest[a, b] ** 2 <= dot(vector, vector) <= longest[a, b] ** 2
    for row in range(len(rows)):
        first, second, _ = edges_of(rows, row, x)
        if rows[row, 6] == ANGLE:
            count += not _USABLE_COSINES[0] < cosine_between(first, second) < _USABLE_COSINES[1]
        elif rows[row, 6] == LINEAR_X:
            count += cosine_between(first, second) >= _STILL_LINEAR_COSINE
    return count


def _pairs(mask: np.ndarray) -> list[Bond]:
    return [(first, second) for first, second in np.argwhere(np.triu(mask, k=1)).tolist()]


def _links(numbers: tuple[int, ...], stretch: Array) -> BondGraph:
    bonded = (stretch < _BONDED).astype(float)
    # An angle already describes two atoms with a common neighbour.
    partly = (stretch < _PARTLY_BONDED) & (bonded @ bonded == 0)
    links = BondGraph(numbers, frozenset(_pairs(partly | (bonded > 0))))
    while len(joined := sorted(links.fragment_of(0))) < len(numbers):
        gaps = stretch[joined]
        gaps[:, joined] = np.inf
        inside, outside = divmod(int(gaps.argmin()), len(numbers))
        links = BondGraph(numbers, links.bonds | {bond(joined[inside], outside)})
    return links


def _contacts(links: BondGraph, distances_bohr: Array) -> list[Bond]:
    """Return hydrogen bonds and other close pairs that are more than three links apart."""
    radii = VDW_RADII_ANGSTROM[list(links.numbers)] / BOHR_ANGSTROM
    reach = np.linalg.matrix_power(links.adjacency() + np.eye(len(radii)), 3)
    return _pairs((distances_bohr < _CONTACT_VDW * np.add.outer(radii, radii)) & (reach == 0))


def _angles(links: BondGraph, units: Array) -> tuple[list[Chain], list[Chain]]:
    """Return the ordinary and the straight angles, as (apex, end, end)."""
    triples = [
        (apex, *ends)
        for apex, near in enumerate(links.neighbours)
        for ends in combinations(near, 2)
    ]
    apex, first, second = np.array(triples, dtype=int).reshape(-1, 3).T
    cosines = (units[apex, first] * units[apex, second]).sum(axis=1).tolist()
    widest, narrowest = _ORDINARY_COSINES
    return (
        [t for t, cosine in zip(triples, cosines, strict=True) if widest < cosine < narrowest],
        [t for t, cosine in zip(triples, cosines, strict=True) if cosine <= widest],
    )


def _torsions(links: BondGraph, angles: list[Chain], straight: list[Chain]) -> list[Chain]:
    """Return (i, j, k, l), where j and k are linked, or end a straight run of links."""
    bent = {*angles, *((apex, second, first) for apex, first, second in angles)}
    beyond = {(a, apex): b for apex, *ends in straight for a, b in (ends, ends[::-1])}
    torsions: list[Chain] = []
    for start, near in enumerate(links.neighbours):
        for toward in near:
            run = [start, toward]
            # Only a two-linked atom has no torsions of its own to bridge the run.
            while (
                (following := beyond.get((run[-2], run[-1]))) is not None
                and len(links.neighbours[run[-1]]) == 2
                and following not in run
            ):
                run.append(following)
            if start < (end := run[-1]):
                torsions += [
                    (first, start, end, last)
                    for first in near
                    if (start, first, toward) in bent
                    for last in links.neighbours[end]
                    if (end, run[-2], last) in bent and last != first
                ]
    return torsions
