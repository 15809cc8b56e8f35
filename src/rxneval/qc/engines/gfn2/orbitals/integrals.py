"""Overlap, dipole and quadrupole integrals, summed as `expansion` writes them out.

values[μ, c, ν] = <μ| Y_c(r − A) |ν>,   with A the atom of μ
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from rxneval.qc.compiled import (
    IndexTable,
    Indices,
    Matrix,
    Tensor,
    Tensor4,
    Vector,
    helper,
    indices,
    kernel,
)
from rxneval.qc.engines.gfn2.geometry import Pairs
from rxneval.qc.engines.gfn2.orbitals.basis import OPERATORS, Basis, shells_of
from rxneval.qc.engines.gfn2.orbitals.expansion import MONOMIALS, expansion, radial_functions
from rxneval.qc.engines.gfn2.orbitals.translation import translate, translate_back
from rxneval.qc.engines.gfn2.parameters import Element

# A pair of Gaussians that has decayed by more than exp(−this) is left out.
_NEGLIGIBLE = 27.0


class Radials(NamedTuple):
    """The radial functions between two kinds of shell."""

    kinds: Indices  # of each shell
    primitive_counts: IndexTable
    function_counts: IndexTable
    decays: Tensor  # [kind, kind, primitive]
    weights: Tensor4  # [kind, kind, function, primitive]


class Terms(NamedTuple):
    """The terms of all expansions. Shells i and j have those from first[i, j] up to last[i, j]."""

    first: IndexTable
    last: IndexTable
    places: IndexTable  # of each term: its radial function, monomial, and offset in `values`
    coefficients: Vector
    monomial_counts: IndexTable  # [atom, atom]
    factors: IndexTable  # a monomial is an earlier one times one component: [monomial, axis]


class Integrals(NamedTuple):
    values: Tensor
    radial: Tensor4  # [shell, shell up to it, function, its value or its derivative by R²]


def radials_of(elements: tuple[Element, ...]) -> Radials:
    names = [(each.number, place) for each in elements for place in range(len(each.shells))]
    shells = dict(zip(names, shells_of(elements), strict=True))
    functions = [[radial_functions(i, j) for j in shells.values()] for i in shells.values()]
    counts = np.array([[weights.shape for _, weights in row] for row in functions])
    decays = np.zeros((len(shells), len(shells), counts[..., 1].max()))
    weights = np.zeros((len(shells), len(shells), *counts.max(axis=(0, 1))))
    for i, j in product(range(len(shells)), repeat=2):
        height, width = counts[i, j]
        decays[i, j, :width], weights[i, j, :height, :width] = functions[i][j]
    kinds = indices([list(shells).index(name) for name in names])
    return Radials(kinds, indices(counts[..., 1]), indices(counts[..., 0]), decays, weights)


def terms_of(elements: tuple[Element, ...], orbitals: int) -> Terms:
    momenta = np.array([shell.momentum for shell in shells_of(elements)])
    present = momenta.max() + 1
    tables = [expansion(*pair).terms for pair in product(range(present), repeat=2)]
    bounds, table = np.cumsum([0, *map(len, tables)]), momenta[:, None] * present + momenta
    radial, monomial, a, c, b, coefficients = np.concatenate(tables).T
    highest = np.array([max(shell.momentum for shell in each.shells) for each in elements])
    degrees = [sum(powers) for powers in MONOMIALS]
    return Terms(
        first=indices(bounds[table]),
        last=indices(bounds[table + 1]),
        places=indices(np.column_stack([radial, monomial, (a * OPERATORS + c) * orbitals + b])),
        coefficients=coefficients.copy(),
        monomial_counts=indices(np.searchsorted(degrees, highest[:, None] + highest + 2, "right")),
        factors=indices([(0, 0), *map(_factors, MONOMIALS[1:])]),
    )


def integrals_at(basis: Basis, radials: Radials, terms: Terms, pairs: Pairs) -> Integrals:
    shells, orbitals = len(basis.shell_atoms), len(basis.orbital_shells)
    functions, primitives = radials.weights.shape[2:]
    radial = np.empty((shells, shells, functions, 2))
    _sum_primitives(basis.shell_atoms, radials, pairs.distances, np.empty(primitives), radial)
    values = np.zeros((orbitals, OPERATORS, orbitals))
    _sum_terms(basis, terms, pairs.vectors, radial, np.empty(len(MONOMIALS)), values.ravel())
    translate(basis, pairs.vectors, values)
    return Integrals(values, radial)


def integral_slopes(
    basis: Basis, terms: Terms, pairs: Pairs, integrals: Integrals, weights: Tensor
) -> Tensor:
    """Differentiate Σ weights × values by each pair's vector. This uses up `weights`."""
    slopes, work = np.zeros_like(pairs.vectors), np.empty((2, len(MONOMIALS)))
    translate_back(basis, pairs.vectors, integrals.values, weights, slopes)
    _differentiate(basis, terms, pairs.vectors, integrals.radial, weights.ravel(), work, slopes)
    return slopes


def _factors(powers: tuple[int, ...]) -> tuple[int, int]:
    axis = powers.index(max(powers))
    return MONOMIALS.index(tuple(n - (place == axis) for place, n in enumerate(powers))), axis


@kernel
def _sum_primitives(
    atoms: Indices, radials: Radials, distances: Matrix, gaussians: Vector, radial: Tensor4
) -> None:
    for i in range(len(atoms)):
        for j in range(i + 1):
            first, second = radials.kinds[i], radials.kinds[j]
            decays, square = radials.decays[first, second], distances[atoms[i], atoms[j]] ** 2
            count = 0
            for p in range(radials.primitive_counts[first, second]):
                if decays[p] * square > _NEGLIGIBLE:
                    break
                gaussians[p] = math.exp(-decays[p] * square)
                count += 1
            for n in range(radials.function_counts[first, second]):
                value = slope = 0.0
                for p in range(count):
                    part = radials.weights[first, second, n, p] * gaussians[p]
                    value += part
                    slope -= part * decays[p]
                radial[i, j, n, 0], radial[i, j, n, 1] = value, slope


@helper
def _fill_monomials(factors: IndexTable, count: int, vector: Vector, monomials: Vector) -> None:
    monomials[0] = 1.0
    for m in range(1, count):
        monomials[m] = monomials[factors[m, 0]] * vector[factors[m, 1]]


@kernel
def _sum_terms(
    basis: Basis, terms: Terms, vectors: Tensor, radial: Tensor4, monomials: Vector, values: Vector
) -> None:
    stride, starts = OPERATORS * len(basis.orbital_shells), basis.shell_orbitals
    for a in range(len(vectors)):
        for b in range(a + 1):
            _fill_monomials(terms.factors, terms.monomial_counts[a, b], vectors[a, b], monomials)
            for i in range(basis.atom_shells[a], basis.atom_shells[a + 1]):
                for j in range(basis.atom_shells[b], min(basis.atom_shells[b + 1], i + 1)):
                    block, functions = values[starts[i] * stride + starts[j] :], radial[i, j]
                    for t in range(terms.first[i, j], terms.last[i, j]):
                        n, m, offset = terms.places[t, 0], terms.places[t, 1], terms.places[t, 2]
                        block[offset] += terms.coefficients[t] * functions[n, 0] * monomials[m]


@kernel
def _differentiate(
    basis: Basis,
    terms: Terms,
    vectors: Tensor,
    radial: Tensor4,
    weights: Vector,
    work: Matrix,
    slopes: Tensor,
) -> None:
    """Run `_sum_terms` backwards, by the chain rule."""
    stride, starts = OPERATORS * len(basis.orbital_shells), basis.shell_orbitals
    monomials, by_monomial = work[0], work[1]
    for a in range(len(vectors)):
        for b in range(a):
            count, vector, by_square = terms.monomial_counts[a, b], vectors[a, b], 0.0
            _fill_monomials(terms.factors, count, vector, monomials)
            for k in range(count):
                by_monomial[k] = 0.0
            for i in range(basis.atom_shells[a], basis.atom_shells[a + 1]):
                for j in range(basis.atom_shells[b], basis.atom_shells[b + 1]):
                    block, functions = weights[starts[i] * stride + starts[j] :], radial[i, j]
                    for t in range(terms.first[i, j], terms.last[i, j]):
                        n, m, offset = terms.places[t, 0], terms.places[t, 1], terms.places[t, 2]
                        weight = terms.coefficients[t] * block[offset]
                        by_monomial[m] += weight * functions[n, 0]
                        by_square += weight * functions[n, 1] * monomials[m]
            for k in range(count - 1, 0, -1):
                earlier, axis = terms.factors[k, 0], terms.factors[k, 1]
                slopes[a, b, axis] += by_monomial[k] * monomials[earlier]
                by_monomial[earlier] += by_monomial[k] * vector[axis]
            for k in range(3):
                slopes[a, b, k] += 2 * vector[k] * by_square
