"""Each integral between two shells, written out as a short sum.

Orbitals and multipole operators are both real solid harmonics Y. With R from atom A to atom B,
two Gaussians of exponents α and β multiply to one of variance σ = 1/(2α + 2β) around A + tR,
where t = β/(α + β). So with ξ normally distributed,

    <a| Y_c(r − A) |b> = Σ_primitives w exp(−αt R²) × mean of Y_a(tR + ξ) Y_c(tR + ξ) Y_b(sR + ξ)

where s = t − 1. The binomial theorem turns the mean into terms t^i s^k σ^j × a monomial of R.
The sum over primitives then touches only a few radial functions, one for each (i, k, j).
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from math import comb, prod
from typing import NamedTuple

import numpy as np

from rxneval.chem.structure import Array
from rxneval.qc.engines.gfn2.orbitals.harmonics import HARMONICS, Powers
from rxneval.qc.engines.gfn2.parameters import Shell

_GOLDEN = (1 + 5**0.5) / 2
_OPERATORS = tuple(harmonic for shell in HARMONICS for harmonic in shell)
# Up to the degree of a quadrupole between two d shells, lowest degree first.
MONOMIALS = tuple(sorted((p for p in product(range(7), repeat=3) if sum(p) <= 6), key=sum))


class Expansion(NamedTuple):
    radial_powers: list[Powers]  # of t, s and σ
    terms: Array  # a row for each: radial function, monomial, a, c, b, coefficient


@cache
def expansion(first_momentum: int, second_momentum: int) -> Expansion:
    sums: dict[tuple[Powers, Powers, int, int, int], float] = defaultdict(float)
    factors = HARMONICS[first_momentum], _OPERATORS, HARMONICS[second_momentum]
    for (a, first), (c, operator), (b, second) in product(*map(enumerate, factors)):
        for on_a, on_c, on_b in product(first, operator, second):
            weight = first[on_a] * operator[on_c] * second[on_b]
            around_a = tuple(x + y for x, y in zip(on_a, on_c, strict=True))
            for radial, monomial, count in _mean(around_a, on_b):
                sums[radial, monomial, a, c, b] += weight * count
    kept = sorted(item for item in sums.items() if abs(item[1]) > 1e-12)
    radials = sorted({key[0] for key, _ in kept})
    rows = [
        (radials.index(radial), MONOMIALS.index(monomial), *place, coefficient)
        for (radial, monomial, *place), coefficient in kept
    ]
    # Neighbours in sorted order add to the same sum, and would have to wait for each other.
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
    order = np.argsort(decays := (alpha * t).ravel())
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
        if (rest := m - i + n - k) % 2 == 0:
            yield i, k, rest // 2, comb(m, i) * comb(n, k) * _normal_moment(rest)


def _normal_moment(even_power: int) -> int:
    return prod(range(even_power - 1, 0, -2))
