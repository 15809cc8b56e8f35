"""Internal coordinates: choosing them for a geometry, their model Hessian, and a basis in them."""

import math
from collections.abc import Sequence
from itertools import combinations
from math import cos, radians

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from rxneval.chem.bonds.graph import Bond, BondGraph, bond
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, VDW_RADII_ANGSTROM
from rxneval.chem.structure import BOHR_ANGSTROM, Array, distance_matrix
from rxneval.qc.compiled import IndexTable, Matrix, Vector, kernel
from rxneval.qc.search.primitives import (
    ANGLE,
    LINEAR_X,
    LINEAR_Y,
    LINEAR_Z,
    PYRAMID,
    STRETCH,
    TORSION,
    Primitives,
    cosine_between,
    dot,
    edge,
    edges_of,
)

# Distances as multiples of the sum of covalent radii.
_UNSTRETCHED = 1.05
_BONDED = 1.3
_PARTLY_BONDED = 1.65  # 2.5 Å for C–C
_BROKEN = 2.0
_CONTACT_VDW = 0.9

# An angle becomes a coordinate if it is inside the first range, and stays valid inside the second.
_ORDINARY_COSINES = cos(radians(165)), cos(radians(20))
_USABLE_COSINES = cos(radians(173)), cos(radians(10))
_STILL_LINEAR_COSINE = cos(radians(150))
# Only a badly compressed geometry has more angles or torsions than this.
_MAX_PER_ATOM = 8

Chain = tuple[int, ...]


class CoordinateSystem:
    """A set of primitive internal coordinates that is valid at one geometry and near it.

    Partial bonds count as bonds, and separate molecules are joined where they are closest. All of
    these are called links. A torsion spans any straight chain of atoms.
    """

    def __init__(self, numbers: tuple[int, ...], coordinates_bohr: Array) -> None:
        radii = COVALENT_RADII_ANGSTROM[list(numbers)] / BOHR_ANGSTROM
        self._is_hydrogen = np.equal(numbers, 1)
        self._covalent_bohr = np.add.outer(radii, radii)
        distances = distance_matrix(coordinates_bohr)
        np.fill_diagonal(distances, np.inf)
        stretch = distances / self._covalent_bohr
        links = _connected_graph(numbers, stretch)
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

    def is_valid_at(self, coordinates_bohr: Array) -> bool:
        """Say whether no angle is near a singularity, and no bond has formed or broken."""
        x = np.ascontiguousarray(coordinates_bohr)
        return not _count_violations(
            self.primitives.rows, self._shortest_bohr, self._longest_bohr, x
        )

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
def _count_violations(rows: IndexTable, shortest: Matrix, longest: Matrix, x: Matrix) -> float:
    count = 0.0
    for a in range(len(x)):
        for b in range(a):
            vector = edge(x, a, b)
            if not shortest[a, b] ** 2 <= dot(vector, vector) <= longest[a, b] ** 2:
                count += 1
    for row in range(len(rows)):
        first, second, _ = edges_of(rows, row, x)
        if rows[row, 6] == ANGLE:
            if not _USABLE_COSINES[0] < cosine_between(first, second) < _USABLE_COSINES[1]:
                count += 1
        elif rows[row, 6] == LINEAR_X and cosine_between(first, second) >= _STILL_LINEAR_COSINE:
            count += 1
    return count


def _pairs(mask: np.ndarray) -> list[Bond]:
    return [(first, second) for first, second in np.argwhere(np.triu(mask, k=1)).tolist()]


def _connected_graph(numbers: tuple[int, ...], stretch: Array) -> BondGraph:
    """Return the bonds and partial bonds, plus the shortest links that join all molecules."""
    bonded = (stretch < _BONDED).astype(float)
    # An angle already describes two atoms with a common neighbour.
    partly = (stretch < _PARTLY_BONDED) & (bonded @ bonded == 0)
    links = BondGraph(numbers, frozenset(_pairs(partly | (bonded > 0))))
    while True:
        joined = sorted(links.fragment_of(0))
        if len(joined) == len(numbers):
            return links
        gaps = stretch[joined]
        gaps[:, joined] = np.inf
        inside, outside = divmod(int(gaps.argmin()), len(numbers))
        links = BondGraph(numbers, links.bonds | {bond(joined[inside], outside)})


def _contacts(links: BondGraph, distances_bohr: Array) -> list[Bond]:
    """Return hydrogen bonds and other close pairs that are more than three links apart."""
    radii = VDW_RADII_ANGSTROM[list(links.numbers)] / BOHR_ANGSTROM
    reach = np.linalg.matrix_power(links.adjacency() + np.eye(len(radii)), 3)
    return _pairs((distances_bohr < _CONTACT_VDW * np.add.outer(radii, radii)) & (reach == 0))


def _angles(links: BondGraph, units: Array) -> tuple[list[Chain], list[Chain]]:
    """Return the ordinary and the straight angles, as (apex, end, end)."""
    triples = [
        (apex, *ends)
        for apex, neighbours in enumerate(links.neighbours)
        for ends in combinations(neighbours, 2)
    ]
    apex, first, second = np.array(triples, dtype=int).reshape(-1, 3).T
    cosines = (units[apex, first] * units[apex, second]).sum(axis=1).tolist()
    widest, narrowest = _ORDINARY_COSINES
    return (
        [t for t, cosine in zip(triples, cosines, strict=True) if widest < cosine < narrowest],
        [t for t, cosine in zip(triples, cosines, strict=True) if cosine <= widest],
    )


def _torsions(links: BondGraph, angles: list[Chain], straight: list[Chain]) -> list[Chain]:
    """Return (i, j, k, l), where j and k are linked, or are the ends of a straight chain."""
    bent = {*angles, *((apex, second, first) for apex, first, second in angles)}
    straight_on = {(a, apex): b for apex, *ends in straight for a, b in (ends, ends[::-1])}
    torsions: list[Chain] = []
    for start, neighbours in enumerate(links.neighbours):
        for toward in neighbours:
            chain = [start, toward]
            # Extend the axis through straight atoms with two links, which have no torsions.
            while len(links.neighbours[chain[-1]]) == 2:
                following = straight_on.get((chain[-2], chain[-1]))
                if following is None or following in chain:
                    break
                chain.append(following)
            end = chain[-1]
            if start < end:
                torsions += [
                    (first, start, end, last)
                    for first in neighbours
                    if (start, first, toward) in bent
                    for last in links.neighbours[end]
                    if (end, chain[-2], last) in bent and last != first
                ]
    return torsions


_CARTESIAN_AU = 0.1


def force_constants_au(primitives: Primitives, bonds_bohr: Matrix, x_bohr: Matrix) -> Vector:
    """Return a diagonal model Hessian that softens as bonds stretch.

    `bonds_bohr` holds the ordinary length of a bond between each two atoms. Stretches follow
    Fischer and Almlöf, J. Phys. Chem. 96, 9768 (1992). The rest are products of bond strengths,
    after Lindh et al., Chem. Phys. Lett. 241, 423 (1995).
    """
    constants = np.full(primitives.count, _CARTESIAN_AU)
    _fill_constants(primitives.rows, bonds_bohr, np.ascontiguousarray(x_bohr), constants)
    return constants


@kernel
def _fill_constants(rows: IndexTable, bonds: Matrix, x: Matrix, constants: Vector) -> None:
    for row in range(len(rows)):
        kind, (u, v, w) = rows[row, 6], edges_of(rows, row, x)
        first = math.sqrt(dot(u, u)) - bonds[rows[row, 0], rows[row, 1]]
        second = math.sqrt(dot(v, v)) - bonds[rows[row, 2], rows[row, 3]]
        third = math.sqrt(dot(w, w)) - bonds[rows[row, 4], rows[row, 5]] if kind >= TORSION else 0.0
        strength = math.exp(-0.9 * (max(first, 0.0) + max(second, 0.0) + max(third, 0.0)))
        if kind == STRETCH:
            constants[row] = min(max(0.34 * math.exp(-1.944 * first), 0.003), 1.5)
        elif kind == ANGLE:
            constants[row] = 0.002 + 0.14 * strength
        elif kind == TORSION:
            # A short axis has double-bond character.
            twist = min(max(0.003 * math.exp(-7 * second), 0.001), 0.025)
            sines_squared = (1 - cosine_between(u, v) ** 2) * (1 - cosine_between(v, w) ** 2)
            constants[row] = 1e-4 + twist * sines_squared * strength
        elif kind == PYRAMID:
            constants[row] = 1e-4 + 0.015 * strength
        else:
            constants[row] = 0.002 + 0.08 * strength


# Atoms this close to one axis make a linear molecule, with two rotations and one more vibration.
_LINEAR_BOHR = 0.02
_MAX_BACK_TRANSFORM_STEPS = 12
_BACK_TRANSFORM_TOLERANCE = 0.01


def rigid_motions(coordinates_bohr: Array, weights: Array | None = None) -> Array:
    """Return the translations and rotations as orthonormal columns: six, or five if linear.

    With `weights`, the square roots of the masses, they are in mass-weighted coordinates.
    """
    centred = coordinates_bohr - coordinates_bohr.sum(axis=0) / len(coordinates_bohr)
    spreads, axes, _ = lapack.dsyev(centred.T @ centred)
    is_linear = spreads[0] + spreads[1] < _LINEAR_BOHR**2 * len(centred)
    axes = axes[:, :2] if is_linear else axes
    motions = np.empty((len(centred), 3, 3 + axes.shape[1]))
    motions[:, :, :3] = np.eye(3)
    motions[:, :, 3:] = (centred @ _LEVI_CIVITA).reshape(-1, 3, 3) @ axes
    if weights is not None:
        return np.linalg.qr((motions * weights[:, None, None]).reshape(centred.size, -1))[0]
    # Rotations about principal axes are orthogonal already.
    columns = motions.reshape(centred.size, -1)
    return columns / np.sqrt((columns * columns).sum(axis=0))


_LEVI_CIVITA = np.cross(np.eye(3)[:, None], np.eye(3)[None]).reshape(3, 9)


def complement(columns: Array) -> Array:
    """Return orthonormal columns that span what `columns` do not."""
    size, count = columns.shape
    reflectors, scales, _, _ = lapack.dgeqrf(columns)
    rest = np.eye(size, size - count, -count, order="F")
    return lapack.dormqr("L", "N", reflectors, scales, rest, 64 * size, overwrite_c=True)[0]


class InternalBasis:
    """An orthonormal basis of the changes in the primitive coordinates, at one geometry.

    It excludes translation and rotation, so it has 3N − 6 vectors. The optimisers' steps, gradients
    and Hessians are all expressed in it.
    """

    def __init__(self, system: CoordinateSystem, coordinates_bohr: Array) -> None:
        self.system = system
        self.coordinates_bohr = coordinates_bohr
        self.values = system.primitives.values(coordinates_bohr)
        self.jacobian = system.primitives.jacobian(coordinates_bohr)
        free = complement(rigid_motions(coordinates_bohr))
        changes = _sparse_product(self.jacobian, free)
        factor, _ = lapack.dpotrf(changes.T @ changes, clean=True)
        inverse, _ = lapack.dtrtri(factor)
        # Its columns are steps whose Cartesian displacements are orthonormal.
        self.cartesian_basis: Array = factor
        self.to_cartesian: Array = free @ inverse  # (3 × atoms, size)
        self.to_primitives: Array = _sparse_product(self.jacobian, self.to_cartesian)

    @property
    def size(self) -> int:
        return self.to_cartesian.shape[1]

    def from_cartesian(self, displacements_bohr: Array) -> Array:
        """Return the steps that match small Cartesian displacements, given as columns."""
        return self.to_primitives.T @ (self.jacobian @ displacements_bohr)

    def overlap_with(self, other: "InternalBasis") -> Array:
        """Return the overlap of two bases that share their coordinate system."""
        product = np.zeros((self.jacobian.shape[1], other.size))
        _add_sparse_product(self.jacobian, other.to_primitives, 1, product)
        return self.to_cartesian.T @ product

    def model_hessian_au(self) -> Array:
        constants = self.system.force_constants_au(self.coordinates_bohr)
        scaled = self.to_primitives * np.sqrt(constants)[:, None]
        return scaled.T @ scaled

    def displaced(self, step_au: Array) -> Array:
        """Return the geometry that a step leads to, along the curved coordinates."""
        primitives = self.system.primitives
        best = geometry = self.coordinates_bohr + (self.to_cartesian @ step_au).reshape(-1, 3)
        smallest_error = np.inf
        for _ in range(_MAX_BACK_TRANSFORM_STEPS):
            change = primitives.difference(primitives.values(geometry), self.values)
            residual = step_au - change @ self.to_primitives
            error = float(residual @ residual)
            if not error < smallest_error:  # also if it is NaN
                return best
            best, smallest_error = geometry, error
            geometry = geometry + (self.to_cartesian @ residual).reshape(-1, 3)
            if error < _BACK_TRANSFORM_TOLERANCE**2 * (step_au @ step_au):
                break
        return geometry


def _sparse_product(sparse: Matrix, dense: Matrix) -> Matrix:
    product = np.zeros((len(sparse), dense.shape[1]))
    _add_sparse_product(sparse, np.ascontiguousarray(dense), 0, product)
    return product


@kernel
def _add_sparse_product(sparse: Matrix, dense: Matrix, transposed: int, product: Matrix) -> None:
    """A primitive moves with at most four atoms, so skipping the zeros is quicker than BLAS."""
    for i in range(len(sparse)):
        for j in range(sparse.shape[1]):
            entry = sparse[i, j]
            if entry != 0:
                source, target = j, i
                if transposed:
                    source, target = i, j
                for k in range(dense.shape[1]):
                    product[target, k] += entry * dense[source, k]
