"""D4 dispersion. Caldeweyher et al., J. Chem. Phys. 150, 154122 (2019).

An atom's polarisability is interpolated between its element's reference molecules:

    α(iω) = Σ_ref W_ref(CN) ζ_ref(q) α_ref(iω),        C6_AB = (3/π) ∫ α_A(iω) α_B(iω) dω
    W_ref ∝ Σ_j exp(−6 j (CN − CN_ref)²)
    ζ_ref = exp(3 − 3 exp(2η (1 − (Z + q_ref) / (Z + q))))

The two-body energy is self-consistent, because C6 depends on the charges:

    E = −Σ_{A<B} C6_AB (1 / (R⁶ + R0⁶) + 2.7 ρ / (R⁸ + R0⁸)),    R0 = 0.52 √ρ + 5,   ρ = C8 / C6

The three-body energy of Axilrod, Teller and Muto takes the C6 of neutral atoms. Over all triangles,

    E = Σ 5 √(C6 C6 C6) (1 + 3 cos α cos β cos γ) / (R R R)³ / (1 + 6 (R0 R0 R0 / R R R)^(16/3))
"""

import math
from typing import NamedTuple

import numpy as np

from rxneval.qc.compiled import Indices, Matrix, Tensor, Tensor4, Vector, helper, indices, kernel
from rxneval.qc.engines.gfn2.geometry import Derivatives
from rxneval.qc.engines.gfn2.parameters import Element, column, frequencies_au

# A polarisability comes with these derivatives, along the first axis.
VALUE, BY_COORDINATION, BY_CHARGE, BY_CHARGE_TWICE = range(4)
_NEGLIGIBLE_WEIGHT = 1e-18


class References(NamedTuple):
    """D4's reference systems for all atoms of a molecule."""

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
    """Return α[kind, atom, frequency], where the kinds are `VALUE` to `BY_CHARGE_TWICE`."""
    alphas = np.zeros((4, len(charges), references.polarisabilities.shape[1]))
    _interpolate(references, weights, charges, alphas)
    return alphas


def c6_coefficients(alphas: Tensor) -> Tensor:
    """Return C6[kind, a, b]: the value, or a derivative through atom a."""
    kinds, atoms, _ = alphas.shape
    return alphas.reshape(kinds * atoms, -1).dot(alphas[VALUE].T).reshape(kinds, atoms, atoms)


@kernel
def _fill_weights(references: References, coordination: Vector, weights: Matrix) -> None:
    for a in range(len(coordination)):
        atom_references = range(references.first[a], references.first[a + 1])
        # Measured from the nearest reference, the weights cannot all underflow.
        nearest = math.inf
        for r in atom_references:
            nearest = min(nearest, (coordination[a] - references.coordinations[r]) ** 2)
        total = total_slope = 0.0
        for r in atom_references:
            gap, weight, slope = coordination[a] - references.coordinations[r], 0.0, 0.0
            for j in range(1, references.gaussians[r] + 1):
                gaussian = math.exp(6 * (nearest - j * gap * gap))
                weight += gaussian
                slope -= 12 * j * gap * gaussian
            weights[0, r], weights[1, r] = weight, slope
            total += weight
            total_slope += slope
        for r in atom_references:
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
            if weights[0, r] < _NEGLIGIBLE_WEIGHT:
                continue
            zeta, slope, bend = _charge_scaling(
                references.hardness[a], nucleus + references.charges[r], nucleus + charges[a]
            )
            weight = weights[0, r]
            factors = weight * zeta, weights[1, r] * zeta, weight * slope, weight * bend
            for kind in range(4):
                for frequency in range(alphas.shape[2]):
                    alpha = references.polarisabilities[r, frequency]
                    alphas[kind, a, frequency] += factors[kind] * alpha


_S8, _A1, _A2_BOHR = 2.7, 0.52, 5.0
_PAIR_CUTOFF_BOHR = 50.0


class Damping(NamedTuple):
    """The Becke–Johnson damping parameters of each pair of atoms: ρ and R0."""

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
def add_dispersion_potential(
    shell_atoms: Indices, attractions: Tensor, c6_by_charge: Matrix, parts: Matrix
) -> None:
    """Add to parts[b, shell] what atom b contributes to the derivative by the shell's charge."""
    for b in range(len(parts)):
        for shell in range(len(shell_atoms)):
            a = shell_atoms[shell]
            parts[b, shell] += attractions[0, a, b] * c6_by_charge[a, b]


@kernel
def dispersion_energy(attractions: Tensor, c6: Tensor, out: Derivatives) -> float:
    """Return the two-body dispersion energy, and add its derivatives to `out`."""
    energy = 0.0
    for a in range(len(out.by_distance)):
        for b in range(len(out.by_distance)):
            energy += attractions[0, a, b] * c6[VALUE, a, b] / 2
            out.by_d4_coordination[a, b] += attractions[0, a, b] * c6[BY_COORDINATION, a, b]
            out.by_distance[a, b] += attractions[1, a, b] * c6[VALUE, a, b] / 2
    return energy


def dispersion_curvature(
    by_c6: Matrix, alphas: Tensor, kinds: tuple[int, int], mixed: Matrix
) -> Matrix:
    """Return the second derivatives [a, b] of Σ by_c6 × C6, by a variable of each of two atoms.

    `kinds` names the two variables, and `mixed` is the polarisabilities' derivative by both.
    """
    same_atom = (by_c6 * (mixed @ alphas[VALUE].T)).sum(axis=1)
    return by_c6 * (alphas[kinds[0]] @ alphas[kinds[1]].T) + np.diag(same_atom)


_S9, _STEEPNESS = 5.0, 16 / 3
_TRIANGLE_CUTOFF_BOHR = 25.0


class Sides(NamedTuple):
    """Quantities of each pair of atoms, as one side of the three-body term's triangles."""

    squares: Matrix
    inverses: Matrix
    strengths: Matrix  # √C6 / R³
    closeness: Matrix  # (R0 / R)^(16/3)
    rates: Matrix  # the derivative of ln √C6 by the coordination number of the row's atom


class ThreeBodyCurvature(NamedTuple):
    """Second derivatives [a, b] by positions x and coordination numbers D.

    Those by the position of b leave out b = a, which follows from translational invariance.
    """

    positions: Tensor4  # [a, axis, b, axis]
    mixed: Tensor  # by D_a and x_b
    coordination: Matrix  # without the second derivatives of C6 itself
    side_energies: Matrix  # the energy of all triangles on each side


def sides_at(radii: Matrix, distances: Matrix, c6: Tensor) -> Sides:
    """Return the three-body term's pair quantities at these distances."""
    sides = Sides(*np.zeros((5, *distances.shape)))
    _fill_sides(radii, distances, c6, sides)
    return sides


@kernel
def _fill_sides(radii: Matrix, distances: Matrix, c6: Tensor, sides: Sides) -> None:
    for i in range(len(distances)):
        for j in range(i):
            r = distances[i, j]
            sides.squares[i, j] = sides.squares[j, i] = r * r
            sides.inverses[i, j] = sides.inverses[j, i] = 1 / r
            sides.closeness[i, j] = sides.closeness[j, i] = (radii[i, j] / r) ** _STEEPNESS
            if r <= _TRIANGLE_CUTOFF_BOHR:
                sides.strengths[i, j] = sides.strengths[j, i] = math.sqrt(c6[VALUE, i, j]) / r**3
            sides.rates[i, j] = c6[BY_COORDINATION, i, j] / (2 * c6[VALUE, i, j])
            sides.rates[j, i] = c6[BY_COORDINATION, j, i] / (2 * c6[VALUE, i, j])


def three_body_energy(sides: Sides, out: Derivatives) -> float:
    """Return the three-body dispersion energy, and add its derivatives to `out`."""
    return _sum_triangles(sides, np.zeros((2, *sides.squares.shape)), out)


@kernel
def _sum_triangles(sides: Sides, work: Tensor, out: Derivatives) -> float:
    squares, inverses, strengths, closeness, rates = sides
    # For each side: the energy of its triangles, and the derivative of that by ln R².
    side_energies, stretching = work[0], work[1]
    for i in range(len(squares)):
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
                side_energies[i, k] += triangle
                side_energies[j, k] += triangle
                stretch += common + angular * a * (x * y + x * z - y * z)
                stretching[i, k] += common + angular * b * (x * y + y * z - x * z)
                stretching[j, k] += common + angular * c * (x * z + y * z - x * y)
            side_energies[i, j] += share
            stretching[i, j] += stretch
    energy = 0.0
    for i in range(len(squares)):
        for j in range(i):
            energy += side_energies[i, j] / 3
            out.by_distance[i, j] += 2 * stretching[i, j] * inverses[i, j]
            out.by_d4_coordination[i, j] += side_energies[i, j] * rates[i, j]
            out.by_d4_coordination[j, i] += side_energies[i, j] * rates[j, i]
    return energy


def three_body_curvature(sides: Sides, vectors: Tensor) -> ThreeBodyCurvature:
    atoms = len(vectors)
    out = ThreeBodyCurvature(
        np.zeros((atoms, 3, atoms, 3)), np.zeros((atoms, atoms, 3)), *np.zeros((2, atoms, atoms))
    )
    _add_triangle_curvatures(sides, vectors, out)
    return out


@helper
def _triangle(sides: Sides, i: int, j: int, k: int) -> tuple[float, ...]:
    """Return a triangle's energy T, and T_a, T_b, T_c, T_ab, T_bb, T_ac and T_bc.

    These are derivatives by the squared sides a = ij, b = ik and c = jk. T = ρ + α x y z, where
    ρ and α depend only on u = ln(abc).
    """
    squares, inverses, strengths, closeness, _ = sides
    a, b, c = squares[i, j], squares[i, k], squares[j, k]
    per_a, per_b, per_c = inverses[i, j] ** 2, inverses[i, k] ** 2, inverses[j, k] ** 2
    damping = 1 / (1 + 6 * closeness[i, j] * closeness[i, k] * closeness[j, k])
    radial = _S9 * strengths[i, j] * strengths[i, k] * strengths[j, k] * damping
    angular = 3 / 8 * radial * per_a * per_b * per_c
    x, y, z = b + c - a, a + c - b, a + b - c
    cosines = angular * x * y * z
    of_a, of_b, of_c = x * y + x * z - y * z, x * y + y * z - x * z, x * z + y * z - x * y
    rate = _STEEPNESS / 2 * (1 - damping) - 1.5  # of ln ρ, by u
    bend = -((_STEEPNESS / 2) ** 2) * damping * (1 - damping)
    by_u = radial * rate + cosines * (rate - 1)
    by_u_twice = radial * (rate**2 + bend) + cosines * ((rate - 1) ** 2 + bend)
    crossed = angular * (rate - 1)
    return (
        radial + cosines,
        by_u * per_a + angular * of_a,
        by_u * per_b + angular * of_b,
        by_u * per_c + angular * of_c,
        by_u_twice * per_a * per_b + crossed * (of_a * per_b + of_b * per_a) + 2 * angular * z,
        (by_u_twice - by_u) * per_b**2 + 2 * crossed * of_b * per_b + 2 * angular * (y - x - z),
        by_u_twice * per_a * per_c + crossed * (of_a * per_c + of_c * per_a) + 2 * angular * y,
        by_u_twice * per_b * per_c + crossed * (of_b * per_c + of_c * per_b) + 2 * angular * x,
    )


@kernel
def _add_triangle_curvatures(sides: Sides, vectors: Tensor, out: ThreeBodyCurvature) -> None:
    rates = sides.rates
    for i in range(len(vectors)):
        for k in range(i):
            for j in range(len(vectors)):
                energy, t_a, t_b, t_c, t_ab, t_bb, t_ac, t_bc = _triangle(sides, i, j, k)
                on_i, on_k = rates[i, j] + rates[i, k], rates[k, j] + rates[k, i]
                out.side_energies[i, k] += energy
                out.coordination[i, k] += energy * (on_i * on_k - 2 * rates[i, k] * rates[k, i])
                out.coordination[i, i] += energy * (on_i**2 / 2 - 2 * rates[i, k] ** 2)
                out.coordination[k, k] += energy * (on_k**2 / 2 - 2 * rates[k, i] ** 2)
                for m in range(3):
                    ij, ik, jk = vectors[i, j, m], vectors[i, k, m], vectors[j, k, m]
                    out.mixed[i, k, m] += 2 * on_i * (t_b * ik + t_c * jk)
                    out.mixed[k, i, m] -= 2 * on_k * (t_a * ij + t_b * ik)
                    with_b, with_c = 4 * (t_ab * ij + t_bb * ik), 4 * (t_ac * ij + t_bc * ik)
                    for n in range(3):
                        along = with_b * vectors[i, k, n] + with_c * vectors[j, k, n]
                        out.positions[i, m, k, n] -= along + 2 * t_b * (m == n)
            out.side_energies[k, i], out.coordination[k, i] = (
                out.side_energies[i, k],
                out.coordination[i, k],
            )
            for m in range(3):
                for n in range(3):
                    out.positions[k, n, i, m] = out.positions[i, m, k, n]
