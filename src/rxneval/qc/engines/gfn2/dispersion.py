"""Two-body D4 dispersion, which is self-consistent because C6 depends on the charges:

E = −Σ_{A<B} C6_AB (1 / (R⁶ + R0⁶) + 2.7 ρ / (R⁸ + R0⁸)),    R0 = 0.52 √ρ + 5,   ρ = C8 / C6

D4's atomic polarisabilities, and the C6 coefficients that they give.

Caldeweyher et al., J. Chem. Phys. 150, 154122 (2019). Over an element's reference molecules,

    α(iω) = Σ_ref W_ref(CN) ζ_ref(q) α_ref(iω),        C6_AB = (3/π) ∫ α_A(iω) α_B(iω) dω
    W_ref ∝ Σ_j exp(−6 j (CN − CN_ref)²)
    ζ_ref = exp(3 − 3 exp(2η (1 − (Z + q_ref) / (Z + q))))

Axilrod–Teller–Muto dispersion, with the C6 of neutral atoms. Over all triangles,

E = Σ 5 √(C6 C6 C6) (1 + 3 cos α cos β cos γ) / (R R R)³ / (1 + 6 (R0 R0 R0 / R R R)^(16/3))
"""

import math
from typing import NamedTuple

import numpy as np

from rxneval.qc.compiled import Indices, Matrix, Tensor, Vector, helper, indices, kernel
from rxneval.qc.engines.gfn2.geometry import Derivatives
from rxneval.qc.engines.gfn2.parameters import Element, column, frequencies_au

# A polarisability comes with these derivatives, along the first axis.
VALUE, BY_COORDINATION, BY_CHARGE, BY_CHARGE_TWICE = range(4)


class References(NamedTuple):
    first: Indices  # atom a has the references from [a] up to [a + 1]
    coordinations: Vector
    charges: Vector
    gaussians: Indices
    # Scaled by the root of each frequency's weight, so that C6 is a dot product.
    polarisabilities: Matrix
    nuclear_charges: Vector
    hardness: Vector


def references_of(elements: tuple[Element, ...]) -> References:
    rows = [reference for element in elements for reference in element.references]
    gaps = np.diff(frequencies_au())
    trapezoids = (np.append(gaps, 0) + np.append(0, gaps)) / 2
    polarisabilities = np.array([row.polarisabilities_au for row in rows])
    return References(
        first=indices(np.cumsum([0, *(len(element.references) for element in elements)])),
        coordinations=np.array([row.coordination for row in rows]),
        charges=np.array([row.charge for row in rows]),
        gaussians=indices([row.gaussians for row in rows]),
        polarisabilities=polarisabilities * np.sqrt(3 / np.pi * trapezoids),
        nuclear_charges=column(elements, "d4_nuclear_charge"),
        hardness=column(elements, "d4_hardness"),
    )


def weights_at(references: References, coordination: Vector) -> Matrix:
    """Return each reference's weight, and in a second row its derivative."""
    weights = np.empty((2, len(references.charges)))
    _fill_weights(references, coordination, weights)
    return weights


def polarisabilities(references: References, weights: Matrix, charges: Vector) -> Tensor:
    alphas = np.zeros((4, len(charges), references.polarisabilities.shape[1]))
    _interpolate(references, weights, charges, alphas)
    return alphas


def c6_coefficients(alphas: Tensor) -> Tensor:
    """Return C6[kind, a, b]: the value, or a derivative through atom a."""
    atoms = alphas.shape[1]
    return alphas.reshape(4 * atoms, -1).dot(alphas[VALUE].T).reshape(4, atoms, atoms)


@kernel
def _fill_weights(references: References, coordination: Vector, weights: Matrix) -> None:
    for a in range(len(coordination)):
        own = range(references.first[a], references.first[a + 1])
        # Measured from the nearest reference, the weights cannot all underflow.
        nearest = math.inf
        for r in own:
            nearest = min(nearest, (coordination[a] - references.coordinations[r]) ** 2)
        total = total_slope = 0.0
        for r in own:
            gap, weight, slope = coordination[a] - references.coordinations[r], 0.0, 0.0
            for j in range(1, references.gaussians[r] + 1):
                gaussian = math.exp(6 * (nearest - j * gap * gap))
                weight += gaussian
                slope -= 12 * j * gap * gaussian
            weights[0, r], weights[1, r] = weight, slope
            total += weight
            total_slope += slope
        for r in own:
            weights[0, r] /= total
            weights[1, r] = (weights[1, r] - weights[0, r] * total_slope) / total


@helper
def _charge_scaling(hardness: float, reference: float, z: float) -> tuple[float, float, float]:
    """Return ζ, and its first and second derivatives by z = Z + q."""
    if z <= 0:
        return math.exp(3.0), 0.0, 0.0
    inner = math.exp(2 * hardness * (1 - reference / z))
    rate = 2 * hardness * reference / (z * z)
    zeta = math.exp(3 - 3 * inner)
    slope = -3 * inner * rate * zeta
    return zeta, slope, slope * (rate - 3 * inner * rate - 2 / z)


@kernel
def _interpolate(references: References, weights: Matrix, charges: Vector, alphas: Tensor) -> None:
    for a in range(len(charges)):
        nucleus = references.nuclear_charges[a]
        for r in range(references.first[a], references.first[a + 1]):
            zeta, slope, bend = _charge_scaling(
                references.hardness[a], nucleus + references.charges[r], nucleus + charges[a]
            )
            weight = weights[0, r]
            shares = weight * zeta, weights[1, r] * zeta, weight * slope, weight * bend
            for kind in range(4):
                for frequency in range(alphas.shape[2]):
                    alpha = references.polarisabilities[r, frequency]
                    alphas[kind, a, frequency] += shares[kind] * alpha


_S8, _A1, _A2_BOHR = 2.7, 0.52, 5.0
_PAIR_CUTOFF_BOHR = 50.0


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
            if a != b and r <= _PAIR_CUTOFF_BOHR:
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


_S9, _STEEPNESS = 5.0, 16 / 3
_TRIANGLE_CUTOFF_BOHR = 25.0


def three_body_energy(radii: Matrix, distances: Matrix, c6: Tensor, out: Derivatives) -> float:
    return _sum_triangles(radii, distances, c6, np.zeros((6, *distances.shape)), out)


@kernel
def _sum_triangles(
    radii: Matrix, distances: Matrix, c6: Tensor, work: Tensor, out: Derivatives
) -> float:
    squares, inverses, strengths, closeness = work[0], work[1], work[2], work[3]
    # For each side: the energy of its triangles, and the derivative of that by ln R².
    shares, stretching = work[4], work[5]
    for i in range(len(distances)):
        for j in range(i):
            r = distances[i, j]
            squares[i, j], inverses[i, j] = r * r, 1 / r
            closeness[i, j] = (radii[i, j] / r) ** _STEEPNESS
            if r <= _TRIANGLE_CUTOFF_BOHR:
                strengths[i, j] = math.sqrt(c6[VALUE, i, j]) / r**3
    for i in range(len(distances)):
        for j in range(i):
            share = stretch = 0.0
            a, strength = squares[i, j], _S9 * strengths[i, j]
            near, inverse = 6 * closeness[i, j], inverses[i, j]
            for k in range(j if strength else 0):
                b, c = squares[i, k], squares[j, k]
                damping = 1 / (1 + near * closeness[i, k] * closeness[j, k])
                radial = strength * strengths[i, k] * strengths[j, k] * damping
                # The law of cosines gives cos α cos β cos γ = x y z / (8 a b c).
                x, y, z = b + c - a, a + c - b, a + b - c
                angular = 3 / 8 * radial * (inverse * inverses[i, k] * inverses[j, k]) ** 2
                triangle = radial + angular * x * y * z
                common = triangle * (_STEEPNESS / 2 * (1 - damping) - 2.5) + radial
                share += triangle
                shares[i, k] += triangle
                shares[j, k] += triangle
                stretch += common + angular * a * (x * y + x * z - y * z)
                stretching[i, k] += common + angular * b * (x * y + y * z - x * z)
                stretching[j, k] += common + angular * c * (x * z + y * z - x * y)
            shares[i, j] += share
            stretching[i, j] += stretch
    energy = 0.0
    for i in range(len(distances)):
        for j in range(i):
            energy += shares[i, j] / 3
            by_c6 = shares[i, j] / (2 * c6[VALUE, i, j])
            out.by_distance[i, j] += 2 * stretching[i, j] * inverses[i, j]
            out.by_d4_coordination[i] += by_c6 * c6[BY_COORDINATION, i, j]
            out.by_d4_coordination[j] += by_c6 * c6[BY_COORDINATION, j, i]
    return energy
