"""Redundant internal coordinates: their values and first derivatives, vectorised.

Every coordinate is a function of a few interatomic vectors, called edges. Vectors are stored as
arrays of shape (3, count), which keeps NumPy's overhead small.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rxneval.chem.structure import Array

Indices = NDArray[np.intp]

# Weak Cartesians complete the set, whatever the other coordinates leave undetermined.
CARTESIAN_WEIGHT = 0.02


@dataclass(frozen=True)
class Primitives:
    """Coordinates in bohr and radians, in the order of the fields, then the Cartesians.

    Each field but `edges` has a column for each coordinate, holding indices of edges.
    """

    atoms: int
    edges: Indices  # (2, count): from atom, to atom
    stretches: Indices  # (count,)
    angles: Indices  # (2, count): both edges leave the apex
    linear_bends: Indices  # (2, count): the three components of the sum of two unit edges
    torsions: Indices  # (3, count): j to i, j to k, and k to l
    pyramids: Indices  # (3, count): the triple product of an atom's three unit edges

    @cached_property
    def internal_count(self) -> int:
        return self._torsion_rows.stop + self.pyramids.shape[1]

    def values(self, coordinates_bohr: Array) -> Array:
        lengths, units = self.unit_edges(coordinates_bohr)
        first, axis, last = (units.take(edges, axis=1) for edges in self._triples)
        count = self.torsions.shape[1]
        triple = _dot(axis, _cross(first, last))
        cosine = _dot(first, last) - _dot(first, axis) * _dot(last, axis)
        return np.concatenate(
            [
                lengths[self.stretches],
                np.arccos(self.cosines(units, self.angles)),
                (units[:, self.linear_bends[0]] + units[:, self.linear_bends[1]]).ravel(),
                np.arctan2(triple[:count], cosine[:count]),
                triple[count:],
                CARTESIAN_WEIGHT * coordinates_bohr.ravel(),
            ]
        )

    def difference(self, values: Array, reference: Array) -> Array:
        """Subtract two sets of values, taking each torsion the short way round."""
        change = values - reference
        torsions = change[self._torsion_rows]
        torsions -= 2 * np.pi * np.rint(torsions / (2 * np.pi))
        return change

    def jacobian(self, coordinates_bohr: Array) -> Array:
        """Return Wilson's B matrix, of shape (coordinates, 3 × atoms)."""
        lengths, units = self.unit_edges(coordinates_bohr)
        by_unit = np.concatenate(
            [
                *self._angle_derivatives(units),
                self._linear_derivatives,
                *self._triple_derivatives(units),
            ],
            axis=1,
        )
        # The chain rule, from a unit vector to its edge.
        turned = self._term_edges[len(self.stretches) :]
        along = units.take(turned, axis=1)
        by_edge = (by_unit - along * _dot(along, by_unit)) / lengths[turned]
        terms = np.concatenate([units[:, self.stretches], by_edge], axis=1).ravel()
        size = 3 * self.atoms
        weights = np.concatenate([-terms, terms, np.full(size, CARTESIAN_WEIGHT)])
        cells = (self.internal_count + size) * size
        return np.asarray(np.bincount(self._cells, weights, cells), float).reshape(-1, size)

    def unit_edges(self, coordinates_bohr: Array) -> tuple[Array, Array]:
        columns = coordinates_bohr.T
        vectors = columns.take(self.edges[1], axis=1) - columns.take(self.edges[0], axis=1)
        lengths = np.sqrt(_dot(vectors, vectors))
        return lengths, vectors / lengths

    @staticmethod
    def cosines(units: Array, pairs: Indices) -> Array:
        cosines = _dot(units.take(pairs[0], axis=1), units.take(pairs[1], axis=1))
        return np.minimum(np.maximum(cosines, -1 + 1e-12), 1 - 1e-12)

    def _angle_derivatives(self, units: Array) -> tuple[Array, Array]:
        scale = -1 / np.sqrt(1 - self.cosines(units, self.angles) ** 2)
        return scale * units.take(self.angles[1], axis=1), scale * units.take(
            self.angles[0], axis=1
        )

    def _triple_derivatives(self, units: Array) -> tuple[Array, Array, Array]:
        first, axis, last = (units.take(edges, axis=1) for edges in self._triples)
        normal_first, normal_last = _cross(first, axis), _cross(axis, last)
        by_first, by_axis, by_last = -normal_last, _cross(first, last), -normal_first
        # So far, the derivatives of the triple product. Blondel and Karplus, J. Comput. Chem.
        # 17, 1132 (1996), give a torsion's from the same two normals.
        count = self.torsions.shape[1]
        near = (normal_first / (_dot(normal_first, normal_first) + 1e-12))[:, :count]
        far = (normal_last / (_dot(normal_last, normal_last) + 1e-12))[:, :count]
        by_first[:, :count], by_last[:, :count] = near, far
        by_axis[:, :count] = -near * _dot(first, axis)[:count] - far * _dot(last, axis)[:count]
        return by_first, by_axis, by_last

    @cached_property
    def _triples(self) -> Indices:
        return np.concatenate([self.torsions, self.pyramids], axis=1)

    @cached_property
    def _linear_derivatives(self) -> Array:
        return np.tile(np.repeat(np.eye(3), self.linear_bends.shape[1], axis=1), 2)

    @cached_property
    def _torsion_rows(self) -> slice:
        start = len(self.stretches) + self.angles.shape[1] + 3 * self.linear_bends.shape[1]
        return slice(start, start + self.torsions.shape[1])

    @cached_property
    def _groups(self) -> list[Indices]:
        """For each kind of coordinate, its edges, of shape (edges of one, coordinates)."""
        return [self.stretches[None], self.angles, np.tile(self.linear_bends, 3), self._triples]

    @cached_property
    def _term_edges(self) -> Indices:
        return np.concatenate([group.ravel() for group in self._groups])

    @cached_property
    def _cells(self) -> Indices:
        """Where each term of `jacobian` goes in the flattened matrix."""
        rows, start, size = [], 0, 3 * self.atoms
        for group in self._groups:
            rows.append(np.tile(np.arange(start, start + group.shape[1]), len(group)))
            start += group.shape[1]
        columns = 3 * self.edges[:, None, self._term_edges] + np.arange(3)[:, None]
        cartesian = (start + np.arange(size)) * size + np.arange(size)
        return np.concatenate([(np.concatenate(rows) * size + columns).ravel(), cartesian])


_NEXT = np.array([1, 2, 0])


def _dot(first: Array, second: Array) -> Array:
    product = first * second
    return product[0] + product[1] + product[2]


def _cross(first: Array, second: Array) -> Array:
    return (first * second.take(_NEXT, axis=0) - first.take(_NEXT, axis=0) * second).take(
        _NEXT, axis=0
    )
