"""Two-body D4 dispersion, which is self-consistent because C6 depends on the charges:

E = −Σ_{A<B} C6_AB (1 / (R⁶ + R0⁶) + 2.7 ρ / (R⁸ + R0⁸)),    R0 = 0.52 √ρ + 5,   ρ = C8 / C6
"""

from typing import NamedTuple

import numpy as np

from rxneval.qc.compiled import Matrix, Tensor, kernel
from rxneval.qc.engines.gfn2.parameters import Element, column
from rxneval.qc.engines.gfn2.terms.derivatives import Derivatives
from rxneval.qc.engines.gfn2.terms.polarisability import (
    BY_CHARGE,
    BY_CHARGE_TWICE,
    BY_COORDINATION,
    VALUE,
    c6_coefficients,
)

_S8, _A1, _A2_BOHR = 2.7, 0.52, 5.0
_CUTOFF_BOHR = 50.0


class Damping(NamedTuple):
    c8_over_c6: Matrix
    radii: Matrix


def damping_of(elements: tuple[Element, ...]) -> Damping:
    sizes = np.sqrt(column(elements, "r4_over_r2") * np.sqrt(column(elements, "number")) / 2)
    ratios = 3 * np.outer(sizes, sizes)
    return Damping(ratios, _A1 * np.sqrt(ratios) + _A2_BOHR)


def attractions_at(damping: Damping, distances: Matrix) -> Tensor:
    """Return each pair's energy for a C6 of one, and its derivative by the distance."""
    attractions = np.zeros((2, *distances.shape))
    _fill_attractions(damping, distances, attractions)
    return attractions


@kernel
def _fill_attractions(damping: Damping, distances: Matrix, attractions: Tensor) -> None:
    for a in range(len(distances)):
        for b in range(len(distances)):
            r, r0, scale = distances[a, b], damping.radii[a, b], _S8 * damping.c8_over_c6[a, b]
            sixth, eighth = 1 / (r**6 + r0**6), 1 / (r**8 + r0**8)
            if a != b and r <= _CUTOFF_BOHR:
                attractions[0, a, b] = -sixth - scale * eighth
                attractions[1, a, b] = 6 * r**5 * sixth**2 + 8 * scale * r**7 * eighth**2


@kernel
def dispersion_energy(attractions: Tensor, c6: Tensor, out: Derivatives) -> float:
    energy = 0.0
    for a in range(len(out.by_charge)):
        by_charge = by_coordination = 0.0
        for b in range(len(out.by_charge)):
            energy += attractions[0, a, b] * c6[VALUE, a, b] / 2
            by_charge += attractions[0, a, b] * c6[BY_CHARGE, a, b]
            by_coordination += attractions[0, a, b] * c6[BY_COORDINATION, a, b]
            out.by_distance[a, b] += attractions[1, a, b] * c6[VALUE, a, b] / 2
        out.by_charge[a] += by_charge
        out.by_d4_coordination[a] += by_coordination
    return energy


def dispersion_curvature(attractions: Tensor, alphas: Tensor) -> Matrix:
    """Return the second derivatives by the atomic charges."""
    own = (attractions[0] * c6_coefficients(alphas)[BY_CHARGE_TWICE]).sum(axis=1)
    return attractions[0] * (alphas[BY_CHARGE] @ alphas[BY_CHARGE].T) + np.diag(own)
