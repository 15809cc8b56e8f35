"""The ALPB solvent model. Ehlert et al., J. Chem. Theory Comput. 17, 4250 (2021).

With atomic charges q, the total charge Q, and the dielectric constant ε,

    E = ½ κ Σ_ab q_a q_b / f_ab + ½ κ β Q² / A + Σ_a (τ_a + h_a q_a²) S_a + shift
    β = 0.571412 / ε,        κ = (1/ε − 1) / (1 + β)
    f_ab = r + g (g / (g + 1.028 r/16))¹⁶,        g = √(R_a R_b)

The Born radius R_a grows from the van der Waals radius v_a as other atoms displace the solvent.
With the overlap ψ_ab, the integral of 1/(2π r⁴) over the part of b's sphere outside atom a,

    R_a = c v_a / (1 − tanh(s − 0.8 s² + 4.85 s³)),        s = ½ v_a Σ_b ψ_ab

A is the molecule's size, from the inertia I of uniform spheres: A² = det(I)^⅓ / (0.4 Σ v³).

S_a is the accessible surface, summed on a Lebedev grid over a sphere of radius σ_a = v_a + probe.
A point counts with the product over b of H(u) = (1 + u)² (2 − u) / 4, where u is its height above
b's sphere in units of w = 0.3 Å, kept between −1 and 1.
"""

import json
import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rxneval.qc.compiled import Matrix, Tensor, Tensor4, Vector, helper, kernel
from rxneval.qc.engines.gfn2.geometry import (
    DIFFERENCE_STEP,
    Pairs,
    by_coordinate,
    gradient_of,
    jacobian_of_sums,
)
from rxneval.qc.engines.gfn2.parameters import BOHR_ANGSTROM

_HARTREE_KCAL_MOL = 627.5094740631
_ALPHA = 0.571412
_P16_ZETA = 1.028 / 16
_BORN_CUTOFF_BOHR = 35 / BOHR_ANGSTROM
_SMOOTHING_BOHR = 0.3 / BOHR_ANGSTROM
_LEBEDEV_ORDER = 25  # 230 points
_BURIED = 1e-6


class Spheres(NamedTuple):
    """The spheres on which the surface is measured."""

    radii: Vector
    areas: Vector  # of a whole sphere, for grid weights that sum to one
    grid: Matrix  # the rows are x, y, z and the weight


class Solvent(NamedTuple):
    """One solvent's parameters for the atoms of one molecule."""

    screening: float  # κ
    size_weight: float  # ½ κ β Q²
    born_scale: float
    shift_hartree: float
    radii: Vector
    descreening_radii: Vector
    tensions: Vector
    hydrogen_bonding: Vector
    spheres: Spheres


def solvent_of(name: str, numbers: tuple[int, ...], charge: int) -> Solvent:
    """`name` is one of `solvents.SOLVENTS`."""
    table, rows = _tables()["solvents"][name], np.array(numbers) - 1
    radii = np.array(_tables()["van_der_waals_radii_angstrom"])[rows] / BOHR_ANGSTROM
    outer = radii + table["probe_angstrom"] / BOHR_ANGSTROM
    beta = _ALPHA / table["dielectric"]
    screening = (1 / table["dielectric"] - 1) / (1 + beta)
    bond_strengths = np.array(table["hydrogen_bond_root"])[rows] ** 2 / _HARTREE_KCAL_MOL
    # 4π ∫ H′ r² dr across the smoothed edge.
    areas = 4 * np.pi * (outer**2 + _SMOOTHING_BOHR**2 / 5)
    return Solvent(
        screening=screening,
        size_weight=screening * beta * charge**2 / 2,
        born_scale=table["born_scale"],
        shift_hartree=table["shift_kcal_mol"] / _HARTREE_KCAL_MOL,
        radii=radii,
        descreening_radii=radii * np.array(table["descreening"])[rows],
        tensions=np.array(table["tension"])[rows] * 1e-5,
        hydrogen_bonding=-bond_strengths / (4 * np.pi * outer**2),
        spheres=Spheres(outer, areas, _grid()),
    )


class Solvation:
    """The solvent at one geometry. `interaction` is the second derivative by the charges."""

    def __init__(self, solvent: Solvent, pairs: Pairs) -> None:
        self._solvent, self._pairs = solvent, pairs
        atoms, points = len(pairs.distances), solvent.spheres.grid.shape[1]
        self._overlaps = _overlaps(solvent, pairs.distances)
        self._overlap_sums = self._overlaps[0].sum(axis=1)
        self._log_radii, self._log_slopes = _log_born_radii(solvent, self._overlap_sums)
        self._born = _born_terms(solvent, pairs.distances, self._log_radii)
        self._exposure, self._area_slopes = np.zeros((atoms, points)), np.zeros((atoms, atoms, 3))
        work = np.empty((6 + atoms, points))
        _measure_surface(solvent.spheres, pairs, work, self._exposure, self._area_slopes)
        self.areas = self._exposure.sum(axis=1)
        self.interaction = self._born[0] + np.diag(2 * solvent.hydrogen_bonding * self.areas)

    def energy_and_gradient(self, charges: Vector) -> tuple[float, Matrix]:
        solvent, pairs = self._solvent, self._pairs
        energy = charges.dot(self.interaction).dot(charges) / 2
        energy += solvent.tensions.dot(self.areas) + solvent.shift_hartree
        slopes = _by_distance(charges, self._born, self._overlaps, self._by_overlap(charges))
        slopes /= pairs.distances + np.eye(len(charges))
        by_vector = slopes[:, :, None] * pairs.vectors
        by_vector += self._by_area(charges)[:, None, None] * self._area_slopes
        gradient = gradient_of(by_vector)
        if solvent.size_weight:
            size_energy, size_gradient = _size_term(solvent, pairs.vectors[0])
            energy, gradient = energy + size_energy, gradient + size_gradient
        return float(energy), gradient

    def second_derivatives(self, charges: Vector) -> tuple[Matrix, Matrix]:
        """Return the Hessian at fixed charges, and the slopes of each atom's potential."""
        solvent, pairs, atoms = self._solvent, self._pairs, len(charges)
        hessian, potential = self._born_second_derivatives(charges)
        blocks = hessian.reshape(atoms, 3, atoms, 3)
        weights = self._exposure * self._by_area(charges)[:, None]
        _add_surface_curvature(solvent.spheres, pairs, weights, np.empty((atoms, 4)), blocks)
        area_slopes = by_coordinate(self._area_slopes.copy(), np.arange(atoms))
        potential += (2 * solvent.hydrogen_bonding * charges)[:, None] * area_slopes
        if solvent.size_weight:
            positions = pairs.vectors[0]
            shifts = DIFFERENCE_STEP * np.eye(3 * atoms).reshape(-1, atoms, 3)
            changes = _size_term(solvent, positions + shifts)[1] - _size_term(solvent, positions)[1]
            hessian += changes.reshape(hessian.shape) / DIFFERENCE_STEP
        return hessian, potential

    def _by_area(self, charges: Vector) -> Vector:
        return self._solvent.tensions + self._solvent.hydrogen_bonding * charges * charges

    def _by_overlap(self, charges: Vector) -> Vector:
        return charges * self._born[2].dot(charges) * self._log_slopes

    def _born_second_derivatives(self, charges: Vector) -> tuple[Matrix, Matrix]:
        """A pair depends on its distance and its mean ln R, so one shift of each is enough."""
        solvent, pairs, born, step = self._solvent, self._pairs, self._born, DIFFERENCE_STEP
        diagonal, products = np.arange(len(charges)), np.outer(charges, charges)
        further = pairs.distances + step
        by_distance = (_born_terms(solvent, further, self._log_radii) - born) / step
        by_log_radius = (
            _born_terms(solvent, pairs.distances, self._log_radii + step) - born
        ) / step
        overlap_changes = (_overlaps(solvent, further) - self._overlaps) / step
        log_changes = _log_born_radii(solvent, self._overlap_sums + step)[1] - self._log_slopes

        by_overlap = self._by_overlap(charges)
        slopes = _by_distance(charges, born, self._overlaps, by_overlap)
        curvatures = _by_distance(charges, by_distance, overlap_changes, by_overlap)
        distances = pairs.distances + np.eye(len(diagonal))
        units = pairs.vectors / distances[:, :, None]
        across, along = (slopes + slopes.T) / distances, curvatures + curvatures.T
        blocks = np.einsum("ab,abi,abj->aibj", across - along, units, units, order="C")
        blocks -= across[:, None, :, None] * np.eye(3)[:, None]
        blocks[diagonal, :, diagonal] -= blocks.sum(axis=2)

        overlap_jacobian = jacobian_of_sums(self._overlaps[1], pairs)
        jacobian = self._log_slopes[:, None] * overlap_jacobian  # of ln R
        coupling = _with_row_sums(products * by_log_radius[2] / 2)
        mixed = jacobian_of_sums(products * by_distance[2], pairs)
        half = jacobian.T @ (mixed + coupling @ jacobian / 2)
        bending = charges * born[2].dot(charges) * log_changes / step
        hessian = blocks.reshape(half.shape) + half + half.T
        hessian += overlap_jacobian.T @ (bending[:, None] * overlap_jacobian)
        potential = jacobian_of_sums(born[1] * charges, pairs)
        return hessian, potential + _with_row_sums(born[2] * charges) @ jacobian


def _by_distance(charges: Vector, born: Tensor, overlaps: Tensor, by_overlap: Vector) -> Matrix:
    """Return each ordered pair's part in the derivative by its distance."""
    return charges[:, None] * born[1] * (charges / 2) + by_overlap[:, None] * overlaps[1]


def _with_row_sums(matrix: Matrix) -> Matrix:
    return matrix + np.diag(matrix.sum(axis=1))


def _overlaps(solvent: Solvent, distances: Matrix) -> Tensor:
    """Return ψ, and its derivative by the distance."""
    overlaps = np.zeros((2, *distances.shape))
    _fill_overlaps(solvent.radii, solvent.descreening_radii, distances, overlaps)
    return overlaps


@kernel
def _fill_overlaps(radii: Vector, descreening: Vector, distances: Matrix, out: Tensor) -> None:
    for a in range(len(radii)):
        for b in range(len(radii)):
            r, v, rho = distances[a, b], radii[a], descreening[b]
            far, near = r + rho, r - rho
            if a == b or far <= v or r > _BORN_CUTOFF_BOHR:
                continue
            if near >= v:
                logarithm = math.log(near / far) / (2 * r)
                out[0, a, b] = rho / (far * near) + logarithm
                out[1, a, b] = (rho / (far * near) - logarithm) / r - 2 * r * rho / (
                    far * near
                ) ** 2
            else:
                lens = (near * (1 / far - far / v**2) / 2 - math.log(far / v)) / (2 * r)
                lens_slope = (rho / far**2 - r / v**2 - 1 / far) / (2 * r) - lens / r
                out[0, a, b] = 1 / v - 1 / far + lens
                out[1, a, b] = 1 / far**2 + lens_slope


def _log_born_radii(solvent: Solvent, overlap_sums: Vector) -> tuple[Vector, Vector]:
    """Return ln R, and its derivative by the sum of the overlaps."""
    s = solvent.radii * overlap_sums / 2
    argument = s * (1 + s * (4.85 * s - 0.8))
    # 1 / (1 − tanh x) = (1 + exp 2x) / 2, which does not cancel for a deeply buried atom.
    logarithms = np.log(solvent.born_scale / 2 * solvent.radii) + np.logaddexp(0, 2 * argument)
    slopes = (1 + np.tanh(argument)) * (1 + s * (14.55 * s - 1.6)) * solvent.radii / 2
    return logarithms, slopes


def _born_terms(solvent: Solvent, distances: Matrix, log_radii: Vector) -> Tensor:
    """Return κ/f, with its derivatives by the distance and by either ln R."""
    terms = np.empty((3, *distances.shape))
    _fill_born_terms(solvent.screening, distances, np.exp(log_radii / 2), terms)
    return terms


@kernel
def _fill_born_terms(screening: float, distances: Matrix, roots: Vector, out: Tensor) -> None:
    for a in range(len(roots)):
        for b in range(len(roots)):
            r, g = distances[a, b] if a != b else 0.0, roots[a] * roots[b]
            ratio = g / (g + _P16_ZETA * r)
            power = ratio**16
            inverse = 1 / (r + g * power)
            by_f = -screening * inverse * inverse
            out[0, a, b] = screening * inverse
            out[1, a, b] = by_f * (1 - 16 * _P16_ZETA * power * ratio) if a != b else 0.0
            out[2, a, b] = by_f * g * power * (17 - 16 * ratio) / 2


def _size_term(solvent: Solvent, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return ½ κ β Q² / A and its gradient, for one geometry or a stack of them."""
    volumes = solvent.radii**3
    centred = positions - (volumes @ positions)[..., None, :] / volumes.sum()
    weighted = volumes[:, None] * centred
    spread = weighted.swapaxes(-1, -2) @ centred
    sphere_inertia = 0.4 * volumes @ solvent.radii**2
    inertia = (np.einsum("...ii", spread) + sphere_inertia)[..., None, None] * np.eye(3) - spread
    energy = solvent.size_weight * (0.4 * volumes.sum()) ** 0.5 / np.linalg.det(inertia) ** (1 / 6)
    inverse = np.linalg.inv(inertia)
    by_spread = np.einsum("...ii", inverse)[..., None, None] * np.eye(3) - inverse
    return energy, -energy[..., None, None] / 3 * (weighted @ by_spread)


@helper
def _switch(distance: float, radius: float) -> tuple[float, float, float]:
    """Return H, H′/H and H″/H. The last is right only inside the smoothed edge."""
    u = min(max((distance - radius) / _SMOOTHING_BOHR, -1 + 1e-12), 1.0)
    value = (1 + u) * (1 + u) * (2 - u) / 4
    scale = 0.75 / (value * _SMOOTHING_BOHR)
    return value, scale * (1 - u) * (1 + u), -2 * scale * u / _SMOOTHING_BOHR


@helper
def _touch(spheres: Spheres, pairs: Pairs, a: int, b: int) -> bool:
    return a != b and pairs.distances[a, b] < spheres.radii[a] + spheres.radii[b] + _SMOOTHING_BOHR


@kernel
def _measure_surface(
    spheres: Spheres, pairs: Pairs, work: Matrix, exposure: Matrix, slopes: Tensor
) -> None:
    """Set each grid point's area, and each atom's derivative by the vectors to the others."""
    grid, radii, points = spheres.grid, spheres.radii, spheres.grid.shape[1]
    x, y, z, products, is_open, places = work[0], work[1], work[2], work[3], work[4], work[5]
    for a in range(len(radii)):
        # Most points are buried. They are found without square roots, and the rest are packed.
        for k in range(points):
            is_open[k] = 1.0
        for b in range(len(radii)):
            if _touch(spheres, pairs, a, b):
                bx, by, bz = pairs.vectors[a, b, 0], pairs.vectors[a, b, 1], pairs.vectors[a, b, 2]
                squares = radii[a] ** 2 + pairs.distances[a, b] ** 2
                limit = (squares - (radii[b] - _SMOOTHING_BOHR) ** 2) / (2 * radii[a])
                for k in range(points):
                    along = grid[0, k] * bx + grid[1, k] * by + grid[2, k] * bz
                    is_open[k] = is_open[k] if along < limit else 0.0
        count = 0
        for k in range(points):
            if is_open[k]:
                x[count], y[count] = radii[a] * grid[0, k], radii[a] * grid[1, k]
                z[count], products[count], places[count] = radii[a] * grid[2, k], 1.0, k
                count += 1
        for b in range(len(radii)):
            if _touch(spheres, pairs, a, b):
                bx, by, bz = pairs.vectors[a, b, 0], pairs.vectors[a, b, 1], pairs.vectors[a, b, 2]
                radius, rates = radii[b], work[6 + b]
                for k in range(count):
                    distance = math.sqrt((bx - x[k]) ** 2 + (by - y[k]) ** 2 + (bz - z[k]) ** 2)
                    value, rate, _ = _switch(distance, radius)
                    products[k] *= value
                    rates[k] = rate / distance
        for k in range(count):
            weight = spheres.areas[a] * grid[3, int(places[k])] if products[k] > _BURIED else 0.0
            products[k] *= weight
            exposure[a, int(places[k])] = products[k]
        for b in range(len(radii)):
            if _touch(spheres, pairs, a, b):
                rates = work[6 + b]
                for axis in range(3):
                    centre, along, total = pairs.vectors[a, b, axis], work[axis], 0.0
                    for k in range(count):
                        total += products[k] * rates[k] * (centre - along[k])
                    slopes[a, b, axis] = total


@kernel
def _add_surface_curvature(
    spheres: Spheres, pairs: Pairs, weights: Matrix, edges: Matrix, hessian: Tensor4
) -> None:
    """Add the second derivatives of Σ weights, where each weight is proportional to its ΠH.

    For a product P these are P (∇ln P ∇ln Pᵀ + Σ_b ∇∇ln H_b).
    """
    grid, radii = spheres.grid, spheres.radii
    for a in range(len(radii)):
        for k in range(grid.shape[1]):
            weight = weights[a, k]
            if weight == 0:
                continue
            # A row of `edges` has the gradient of ln P by an atom, and that atom. Row 0 is atom a.
            edges[0, 0], edges[0, 1], edges[0, 2], edges[0, 3] = 0.0, 0.0, 0.0, a
            count = 1
            for b in range(len(radii)):
                to_b = (
                    pairs.vectors[a, b, 0] - radii[a] * grid[0, k],
                    pairs.vectors[a, b, 1] - radii[a] * grid[1, k],
                    pairs.vectors[a, b, 2] - radii[a] * grid[2, k],
                )
                square = to_b[0] ** 2 + to_b[1] ** 2 + to_b[2] ** 2
                if a == b or square >= (radii[b] + _SMOOTHING_BOHR) ** 2:
                    continue
                distance = math.sqrt(square)
                _, rate, bend = _switch(distance, radii[b])
                across = rate / distance
                along = (bend - rate * rate - across) / square
                for i in range(3):
                    edges[count, i] = across * to_b[i]
                    edges[0, i] -= across * to_b[i]
                    for j in range(3):
                        part = weight * (along * to_b[i] * to_b[j] + across * (i == j))
                        hessian[a, i, a, j] += part
                        hessian[b, i, b, j] += part
                        hessian[a, i, b, j] -= part
                        hessian[b, i, a, j] -= part
                edges[count, 3] = b
                count += 1
            for m in range(count):
                for n in range(count):
                    first, second = int(edges[m, 3]), int(edges[n, 3])
                    for i in range(3):
                        for j in range(3):
                            hessian[first, i, second, j] += weight * edges[m, i] * edges[n, j]


@cache
def _grid() -> Matrix:
    from scipy.integrate import lebedev_rule  # slow to import, and the gas phase does not need it

    points, weights = lebedev_rule(_LEBEDEV_ORDER)
    return np.ascontiguousarray(np.vstack([points, weights / (4 * np.pi)]))


@cache
def _tables() -> dict[str, Any]:
    return json.loads(Path(__file__).with_name("solvation.json").read_bytes())
