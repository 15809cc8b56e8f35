"""How the electrons respond at a fixed potential: sums over pairs of orbitals p ≤ q.

Let k = (f_p − f_q) / (ε_p − ε_q), or df/dε for equal levels, which covers radicals and fractional
occupations alike. A displacement changes F by Fx and S by Sx, and so the density by

    δP = k (Fx − ε_p Sx) − f_q Sx

Call Fx − ε_p Sx and the moments' operators V the perturbations. The result is one symmetric matrix:

    V with V:   χ = Σ k V V
    V with x:   Σ V δP
    x with y:   Σ k (Fx − ε_p Sx)(Fy − ε_p Sy) − f_q (Fx Sy + Sx Fy − (ε_p + ε_q) Sx Sy)
"""

from collections.abc import Iterator

import numpy as np

from rxneval.qc.compiled import IndexTable, Indices, Matrix, Vector, indices, kernel
from rxneval.qc.engines.gfn2.explicit import Explicit
from rxneval.qc.engines.gfn2.orbitals.basis import OPERATORS
from rxneval.qc.engines.gfn2.scf import Field, Orbitals

_NO_ELECTRONS = 1e-13
_EQUAL_LEVELS_HARTREE = 1e-7
# Pairs are taken about this many at a time, so memory grows only as the square of the size.
PAIRS_PER_BLOCK = 512
_ROWS_PER_ORBITAL = OPERATORS + 3 + 3 + 1


def uncoupled_response(field: Field, orbitals: Orbitals, explicit: Explicit) -> Matrix:
    """Return the matrix above, with the moments first and then the coordinates."""
    operators = _Operators(field, orbitals, explicit)
    levels, filled = orbitals.levels, orbitals.occupations.sum(axis=0)
    softness = orbitals.occupations * (1 - orbitals.occupations) / orbitals.kt_hartree
    is_occupied, has_room = filled > _NO_ELECTRONS, filled < 2 - _NO_ELECTRONS
    moments = len(orbitals.moments)
    response = np.zeros((moments + len(explicit.hessian),) * 2)

    for p, q, count in _pairs(is_occupied, has_room):
        gaps = levels[q] - levels[p]
        differences = (filled[p] - filled[q]) / np.maximum(gaps, _EQUAL_LEVELS_HARTREE)
        minus_k = np.where(gaps > _EQUAL_LEVELS_HARTREE, differences, softness.sum(axis=0)[p])
        perturbations, _ = operators.between(p, q, levels[p], np.maximum(minus_k, 0) * count)
        response -= perturbations.T @ perturbations

    for p, q, count in _pairs(is_occupied, is_occupied):
        middles = (levels[p] + levels[q]) / 2
        perturbations, overlaps = operators.between(p, q, middles, filled[q] * count)
        crossed = overlaps.T @ perturbations
        response[moments:] -= crossed
        response[:, moments:] -= crossed.T

    # Each spin's Fermi level moves so as to keep its electrons.
    if len(p := np.flatnonzero(is_occupied & has_room)):
        level_shifts, _ = operators.between(p, p, levels[p], np.ones(len(p)))
        for weights in softness[:, p]:
            if weights.any():
                moved = weights @ level_shifts
                response += np.outer(moved, moved / weights.sum())
    return response


def _pairs(first: np.ndarray, second: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield blocks of p ≤ q from two sets, and how many ordered pairs each stands for."""
    p, q = np.nonzero(np.triu(np.outer(first, second)))
    for start in range(0, len(p), PAIRS_PER_BLOCK):
        block = slice(start, start + PAIRS_PER_BLOCK)
        yield p[block], q[block], np.where(p[block] == q[block], 1, 2)


class _Operators:
    """Each operator is a few rows, those of one shell or atom, plus their transpose."""

    def __init__(self, field: Field, orbitals: Orbitals, explicit: Explicit) -> None:
        basis, integrals = field.molecule.basis, field.integrals.values
        by_coordination = field.factors.by_coordination[basis.orbital_shells]
        core = by_coordination[:, basis.orbital_shells] * integrals[:, 0]
        rows = np.hstack([integrals / -2, explicit.fock, explicit.overlap, core[:, None]])
        self._coefficients = np.ascontiguousarray(orbitals.coefficients.T)
        self._rows = self._coefficients @ rows.reshape(-1, len(rows)).T
        self._coordination = explicit.coordination
        # The operators are numbered: V, Fx, Sx, and the derivatives of H0 by each CN.
        atoms, owners = field.molecule.atoms, basis.shell_atoms[basis.orbital_shells, None]
        self._bounds = len(orbitals.moments) + atoms * np.array([0, 3, 6, 7])
        coordinates = 3 * owners + np.arange(3)
        others = map(np.add, self._bounds, (coordinates, coordinates, owners))
        self._places = indices(np.hstack([basis.orbital_moments, *others])).ravel()

    def between(
        self, p: np.ndarray, q: np.ndarray, levels: Vector, weights: Vector
    ) -> tuple[Matrix, Matrix]:
        """Return V beside Fx − levels × Sx, and Sx: a row for each pair, times √weight."""
        elements = np.zeros((len(p), self._bounds[-1]))
        pairs, scales = indices(np.column_stack([p, q])), np.sqrt(weights)
        _transform(self._coefficients, self._rows, self._places, pairs, scales, elements)
        _, fock, overlap, by_coordination = np.hsplit(elements, self._bounds[:-1])
        fock += by_coordination @ self._coordination - levels[:, None] * overlap
        return elements[:, : self._bounds[1]], overlap


@kernel
def _transform(
    coefficients: Matrix,
    rows: Matrix,
    places: Indices,
    pairs: IndexTable,
    scales: Vector,
    elements: Matrix,
) -> None:
    """Finish the change to the orbitals' basis. `rows` has had one index changed already."""
    for pair in range(len(pairs)):
        p, q, out = pairs[pair, 0], pairs[pair, 1], elements[pair]
        for mu in range(len(coefficients)):
            on_p, on_q = scales[pair] * coefficients[p, mu], scales[pair] * coefficients[q, mu]
            for kind in range(_ROWS_PER_ORBITAL):
                row = _ROWS_PER_ORBITAL * mu + kind
                out[places[row]] += on_p * rows[q, row] + on_q * rows[p, row]
