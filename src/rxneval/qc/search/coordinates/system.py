"""Choosing internal coordinates for a geometry, and a model Hessian to go with them."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from rxneval.chem.bonds.graph import Bond, BondGraph, bond
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, VDW_RADII_ANGSTROM
from rxneval.chem.structure import BOHR_ANGSTROM, Array, distance_matrix
from rxneval.qc.search.coordinates.primitives import Indices, Primitives

# Distances as multiples of the sum of covalent radii.
_UNSTRETCHED = 1.05
_BONDED = 1.3
_PARTLY_BONDED = 1.65  # 2.5 Å for C–C
_BROKEN = 2.0
_CONTACT_VDW = 0.9

# An angle is ordinary inside the first range, and stays usable inside the second.
_ORDINARY_COSINES = np.cos(np.radians([165, 20]))
_USABLE_COSINES = np.cos(np.radians([173, 10]))
_STILL_LINEAR_COSINE = np.cos(np.radians(150))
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
        chains: dict[str, Sequence[Chain]] = {
            "stretches": sorted(links.bonds) + _contacts(links, distances),
            "angles": angles[: _MAX_PER_ATOM * len(numbers)],
            "linear_bends": straight,
            "torsions": _torsions(links, angles, straight)[: _MAX_PER_ATOM * len(numbers)],
            "pyramids": [(a, *near) for a, near in enumerate(links.neighbours) if len(near) == 3],
        }
        self.primitives = _as_primitives(len(numbers), chains)
        linked = links.adjacency() > 0
        self._must_stay_above = np.where(linked, 0, _BONDED - 0.05)
        self._must_stay_below = np.where(linked, np.maximum(_BROKEN, 1.3 * stretch), np.inf)
        np.fill_diagonal(self._must_stay_above, 0)
        self._edge_covalent_bohr = self._covalent_bohr[tuple(self.primitives.edges)]

    def suits(self, coordinates_bohr: Array) -> bool:
        """Say whether no angle nears a singularity, and no bond has come or gone."""
        stretch = distance_matrix(coordinates_bohr) / self._covalent_bohr
        if (stretch < self._must_stay_above).any() or (stretch > self._must_stay_below).any():
            return False
        _, units = self.primitives.unit_edges(coordinates_bohr)
        ordinary = Primitives.cosines(units, self.primitives.angles)
        straight = Primitives.cosines(units, self.primitives.linear_bends)
        return bool(
            ordinary.min(initial=0) > _USABLE_COSINES[0]
            and ordinary.max(initial=0) < _USABLE_COSINES[1]
            and straight.max(initial=-1) < _STILL_LINEAR_COSINE
        )

    def force_constants_au(self, coordinates_bohr: Array) -> Array:
        """Return a diagonal model Hessian that softens as bonds stretch.

        Stretches follow Fischer and Almlöf, J. Phys. Chem. 96, 9768 (1992); the rest are products
        of bond strengths, after Lindh et al., Chem. Phys. Lett. 241, 423 (1995).
        """
        primitives = self.primitives
        lengths, units = primitives.unit_edges(coordinates_bohr)
        excess = lengths - self._edge_covalent_bohr
        strength = np.exp(-0.9 * np.maximum(excess, 0))
        first, axis, last = primitives.torsions
        sines_squared = (1 - Primitives.cosines(units, primitives.torsions[:2]) ** 2) * (
            1 - Primitives.cosines(units, primitives.torsions[1:]) ** 2
        )
        # A short axis has double-bond character.
        twist = np.clip(0.003 * np.exp(-7 * excess[axis]), 0.001, 0.025)
        return np.concatenate(
            [
                np.clip(0.34 * np.exp(-1.944 * excess[primitives.stretches]), 0.003, 1.5),
                0.002 + 0.14 * strength[primitives.angles].prod(axis=0),
                np.tile(0.002 + 0.08 * strength[primitives.linear_bends].prod(axis=0), 3),
                1e-4 + twist * sines_squared * strength[first] * strength[axis] * strength[last],
                1e-4 + 0.015 * strength[primitives.pyramids].prod(axis=0),
                np.full(3 * primitives.atoms, 0.1),
            ]
        )

    def spectator_hydrogen_rows(self, coordinates_bohr: Array) -> Indices:
        """Return the X–H stretches of ordinary length whose hydrogen is near no other atom."""
        lengths, _ = self.primitives.unit_edges(coordinates_bohr)
        stretch = (lengths / self._edge_covalent_bohr)[self.primitives.stretches]
        ends = self.primitives.edges[:, self.primitives.stretches]
        is_lone = self._is_hydrogen & (np.bincount(ends.ravel()) == 1)
        return np.flatnonzero(is_lone[ends].any(axis=0) & (stretch < _UNSTRETCHED))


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


def _as_primitives(atoms: int, chains: dict[str, Sequence[Chain]]) -> Primitives:
    edges: dict[tuple[int, int], int] = {}

    def indices(kind: str, *ends: tuple[int, int]) -> Indices:
        found = [
            [edges.setdefault((chain[a], chain[b]), len(edges)) for chain in chains[kind]]
            for a, b in ends
        ]
        return np.array(found, dtype=np.intp)

    return Primitives(
        atoms=atoms,
        stretches=indices("stretches", (0, 1))[0],
        angles=indices("angles", (0, 1), (0, 2)),
        linear_bends=indices("linear_bends", (0, 1), (0, 2)),
        torsions=indices("torsions", (1, 0), (1, 2), (2, 3)),
        pyramids=indices("pyramids", (0, 1), (0, 2), (0, 3)),
        edges=np.array(list(edges), dtype=np.intp).T,
    )
