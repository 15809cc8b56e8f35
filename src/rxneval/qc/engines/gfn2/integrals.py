"""Overlap, dipole and quadrupole integrals:

    values[μ, c, ν] = <μ| Y_c(r − A) |ν>,   with A the atom of μ

Orbitals and multipole operators are both real solid harmonics Y. With R from atom A to atom B,
two Gaussians of exponents α and β multiply to one of variance σ = 1/(2α + 2β) around A + tR,
where t = β/(α + β). So with ξ normally distributed,

    <a| Y_c(r − A) |b> = Σ_primitives w exp(−αt R²) × mean of Y_a(tR + ξ) Y_c(tR + ξ) Y_b(sR + ξ)

where s = t − 1. The binomial theorem turns the mean into terms t^i s^k σ^j × a monomial of R.
The sum over primitives then touches only a few radial functions, one for each (i, k, j).

Half of the integrals follow from the rest, by moving the operator's origin from atom A to B.
With u = r − A, the dipole is u − R, and the quadrupole Y(u) − u·∇Y(R) + Y(R).
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from math import comb, prod
from typing import NamedTuple

import numpy as np

from rxneval.chem.structure import Array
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
from rxneval.qc.engines.gfn2.basis import OPERATORS, Basis, shells_of
from rxneval.qc.engines.gfn2.geometry import Pairs
from rxneval.qc.engines.gfn2.parameters import Element, Shell

Powers = tuple[int, ...]
Quadrupole = tuple[float, float, float, float, float]

_ROOT_3 = 3**0.5
# For each degree, its polynomials: the powers of x, y and z, with their coefficients.
HARMONICS: tuple[tuple[dict[Powers, float], ...], ...] = (
    ({(0, 0, 0): 1},),
    ({(1, 0, 0): 1}, {(0, 1, 0): 1}, {(0, 0, 1): 1}),
    (
        {(1, 1, 0): _ROOT_3},
        {(0, 1, 1): _ROOT_3},
        {(1, 0, 1): _ROOT_3},
        {(2, 0, 0): _ROOT_3 / 2, (0, 2, 0): -_ROOT_3 / 2},
        {(0, 0, 2): 1, (2, 0, 0): -0.5, (0, 2, 0): -0.5},
    ),
)


@helper
def quadratic_harmonics(x: float, y: float, z: float) -> Quadrupole:
    """Return the five real solid harmonics of degree two."""
    planar, axial = _ROOT_3 / 2 * (x * x - y * y), z * z - (x * x + y * y) / 2
    return _ROOT_3 * x * y, _ROOT_3 * y * z, _ROOT_3 * x * z, planar, axial


@helper
def quadrupole_slopes(q: Quadrupole, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Return the gradient of Q·Y(x, y, z)."""
    return (
        _ROOT_3 * (q[0] * y + q[2] * z + q[3] * x) - q[4] * x,
        _ROOT_3 * (q[0] * x + q[1] * z - q[3] * y) - q[4] * y,
        _ROOT_3 * (q[1] * y + q[2] * x) + 2 * q[4] * z,
    )


_GOLDEN = (1 + 5**0.5) / 2
_OPERATORS = tuple(harmonic for shell in HARMONICS for harmonic in shell)
# Up to the degree of a quadrupole between two d shells, lowest degree first.
MONOMIALS = tuple(sorted((p for p in product(range(7), repeat=3) if sum(p) <= 6), key=sum))


class Expansion(NamedTuple):
    radial_powers: list[Powers]  # of t, s and σ
    terms: Array  # a row for each: radial function, monomial, a, c, b, coefficient


@cache
def expansion(first_momentum: int, second_momentum: int) -> Expansion:
    """Return the polynomial terms of the integrals between shells of two angular momenta."""
    sums: dict[tuple[Powers, Powers, int, int, int], float] = defaultdict(float)
    factors = HARMONICS[first_momentum], _OPERATORS, HARMONICS[second_momentum]
    for (a, first), (c, operator), (b, second) in product(*map(enumerate, factors)):
        for on_a, on_c, on_b in product(first, operator, second):
            weight = first[on_a] * operator[on_c] * second[on_b]
            around_a = tuple(x + y for x, y in zip(on_a, on_c, strict=True))
            for radial, monomial, count in _mean(around_a, on_b):
                sums[radial, monomial, a, c, b] += weight * count
    nonzero = sorted(item for item in sums.items() if abs(item[1]) > 1e-12)
    radials = sorted({key[0] for key, _ in nonzero})
    rows = [
        (radials.index(radial), MONOMIALS.index(monomial), *components, coefficient)
        for (radial, monomial, *components), coefficient in nonzero
    ]
    # The rows are shuffled: sorted neighbours add to the same sum, which would stall the processor.
    return Expansion(radials, np.array(rows)[np.argsort(np.arange(len(rows)) * _GOLDEN % 1)])


@cache
def radial_functions(first: Shell, second: Shell) -> tuple[Array, Array]:
    """Return decays, slowest first, and weights. Function n is Σ weights[n] exp(−decays R²)."""
    alpha, beta = np.array(first.exponents)[:, None], np.array(second.exponents)
    t, variance = beta / (alpha + beta), 0.5 / (alpha + beta)
    scale = np.outer(_normalised(first), _normalised(second)) * (2 * np.pi * variance) ** 1.5
    powers = np.array(expansion(first.momentum, second.momentum).radial_powers)
    i, k, j = powers.T[:, :, None, None]
    weights = scale * t**i * (t - 1) ** k * variance**j
    decays = (alpha * t).ravel()
    order = np.argsort(decays)
    return decays[order], weights.reshape(len(powers), -1)[:, order]


def _normalised(shell: Shell) -> Array:
    exponents, momentum = np.array(shell.exponents), shell.momentum
    squares = (2 * exponents / np.pi) ** 1.5 * (4 * exponents) ** momentum
    return np.array(shell.coefficients) * np.sqrt(squares / _normal_moment(2 * momentum))


@cache
def _mean(around_a: Powers, around_b: Powers) -> list[tuple[Powers, Powers, int]]:
    """Expand the mean of (tR + ξ)^around_a (sR + ξ)^around_b, whose three axes are independent."""
    terms: list[tuple[Powers, Powers, int]] = []
    for axes in product(*map(_mean_along_axis, around_a, around_b)):
        i, k, j, counts = zip(*axes, strict=True)
        monomial = tuple(x + y for x, y in zip(i, k, strict=True))
        terms.append(((sum(i), sum(k), sum(j)), monomial, prod(counts)))
    return terms


def _mean_along_axis(m: int, n: int) -> Iterator[tuple[int, int, int, int]]:
    for i, k in product(range(m + 1), range(n + 1)):
        rest = m - i + n - k
        if rest % 2 == 0:
            yield i, k, rest // 2, comb(m, i) * comb(n, k) * _normal_moment(rest)


def _normal_moment(even_power: int) -> int:
    return prod(range(even_power - 1, 0, -2))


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
    """The integrals at one geometry, with the radial functions that their gradient needs."""

    values: Tensor
    radial: Tensor4  # [shell, shell up to it, function, its value or its derivative by R²]


def radials_of(elements: tuple[Element, ...]) -> Radials:
    names = [
        (element.number, index) for element in elements for index in range(len(element.shells))
    ]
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
    highest = np.array([max(shell.momentum for shell in element.shells) for element in elements])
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


def add_integral_slopes(
    basis: Basis, terms: Terms, pairs: Pairs, integrals: Integrals, weights: Tensor, slopes: Tensor
) -> None:
    """Add the derivative of Σ weights × values by each pair's vector. This overwrites `weights`."""
    work = np.empty((2, len(MONOMIALS)))
    translate_back(basis, pairs.vectors, integrals.values, weights, slopes)
    _differentiate(basis, terms, pairs.vectors, integrals.radial, weights.ravel(), work, slopes)


def _factors(powers: tuple[int, ...]) -> tuple[int, int]:
    axis = powers.index(max(powers))
    lower = list(powers)
    lower[axis] -= 1
    return MONOMIALS.index(tuple(lower)), axis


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
                gaussians[p] = math.exp(-decays[p] * square) if square else 1.0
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


@kernel
def translate(basis: Basis, vectors: Tensor, values: Tensor) -> None:
    """Set values[ν, :, μ] from values[μ, :, ν], for each ν in an earlier shell than μ."""
    shells, atoms = basis.orbital_shells, basis.shell_atoms
    for mu in range(len(values)):
        for nu in range(basis.shell_orbitals[shells[mu]]):
            r, overlap = vectors[atoms[shells[mu]], atoms[shells[nu]]], values[mu, 0, nu]
            x, y, z = values[mu, 1, nu], values[mu, 2, nu], values[mu, 3, nu]
            of_r, of_u = quadratic_harmonics(r[0], r[1], r[2]), quadratic_harmonics(x, y, z)
            of_sum = quadratic_harmonics(r[0] + x, r[1] + y, r[2] + z)
            values[nu, 0, mu] = overlap
            for c in range(3):
                values[nu, 1 + c, mu] = values[mu, 1 + c, nu] - r[c] * overlap
            for c in range(5):
                crossed = of_sum[c] - of_r[c] - of_u[c]
                values[nu, 4 + c, mu] = values[mu, 4 + c, nu] - crossed + of_r[c] * overlap


@kernel
def translate_back(
    basis: Basis, vectors: Tensor, values: Tensor, weights: Tensor, slopes: Tensor
) -> None:
    """Pass the weights of translated integrals to their sources, and add the slopes by R itself."""
    shells, atoms = basis.orbital_shells, basis.shell_atoms
    for mu in range(len(values)):
        for nu in range(basis.shell_orbitals[shells[mu]]):
            a, b = atoms[shells[mu]], atoms[shells[nu]]
            r, w, moved = vectors[a, b], weights[nu, :, mu], values[nu, :, mu]
            of_quadrupole = w[4], w[5], w[6], w[7], w[8]
            at_r = quadrupole_slopes(of_quadrupole, r[0], r[1], r[2])
            at_dipole = quadrupole_slopes(of_quadrupole, moved[1], moved[2], moved[3])
            of_overlap = w[0]
            for c in range(3):
                of_overlap += (at_r[c] / 2 - w[1 + c]) * r[c]
                weights[mu, 1 + c, nu] += w[1 + c] - at_r[c]
                if a != b:
                    slopes[a, b, c] -= w[1 + c] * moved[0] + at_dipole[c]
            weights[mu, 0, nu] += of_overlap
            for c in range(5):
                weights[mu, 4 + c, nu] += of_quadrupole[c]
