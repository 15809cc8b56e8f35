"""D4's atomic polarisabilities, and the C6 coefficients that they give.

Caldeweyher et al., J. Chem. Phys. 150, 154122 (2019). Over an element's reference molecules,

    α(iω) = Σ_ref W_ref(CN) ζ_ref(q) α_ref(iω),        C6_AB = (3/π) ∫ α_A(iω) α_B(iω) dω
    W_ref ∝ Σ_j exp(−6 j (CN − CN_ref)²)
    ζ_ref = exp(3 − 3 exp(2η (1 − (Z + q_ref) / (Z + q))))
"""

import math
from typing import NamedTuple

import numpy as np

from rxneval.qc.compiled import Indices, Matrix, Tensor, Vector, helper, indices, kernel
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
