"""Steps on a quadratic model, updates of its Hessian, and the criteria for convergence."""

import numpy as np
from pydantic import BaseModel
from scipy.linalg import lapack

from rxneval.chem.structure import Array
from rxneval.qc.search.walker import Walker

# Flatter modes would turn the gradient's noise into long steps.
MIN_CURVATURE_AU = 1e-4
# A smaller gradient is zero by symmetry. Following it would amplify a rounding error.
_SYMMETRY_ZERO_AU = 1e-9


def restricted_step(
    curvatures_au: Array, gradient_au: Array, radius_au: float, uphill: int
) -> Array:
    """Return a step up the `uphill` lowest modes (0 or 1) and down the others.

    Curvatures, gradient and step are along the Hessian's modes.
    Restricted-step partitioned RFO: Besalú and Bofill, Theor. Chem. Acc. 100, 265 (1998).
    """
    active = np.abs(gradient_au) > _SYMMETRY_ZERO_AU
    curvatures = np.copysign(np.maximum(np.abs(curvatures_au), MIN_CURVATURE_AU), curvatures_au)
    up_slope = float(gradient_au[0]) if uphill and active[0] else 0.0
    up_curvature = float(curvatures[0])
    active[:uphill] = False
    down_curvatures, down_slopes = curvatures[active], gradient_au[active]
    step = np.zeros_like(gradient_au)

    def length_at(scale: float) -> float:
        step[active] = _rfo_descent(down_curvatures, down_slopes, scale)
        if up_slope:
            root = (up_curvature**2 + 4 * scale * up_slope**2) ** 0.5
            # Two forms of one root, each free of cancellation on its own side.
            step[0] = (
                2 * up_slope / (root - up_curvature)
                if up_curvature < 0
                else (root + up_curvature) / (2 * scale * up_slope)
            )
        return float(step @ step) ** 0.5

    # The length falls as a power of the scale, so a secant search on logarithms is quick.
    log_scale, excess, slope = 0.0, np.log(max(length_at(1.0) / radius_au, 1)), -0.5
    for _ in range(20):
        if abs(excess) < 0.01:
            break
        move = min(-excess / slope, 5.0)
        log_scale += move
        previous, excess = excess, np.log(length_at(np.exp(log_scale)) / radius_au)
        slope = min((excess - previous) / move, -0.02)
    return step * min(1.0, radius_au / max(float(step @ step) ** 0.5, 1e-300))


def _rfo_descent(curvatures_au: Array, gradient_au: Array, scale: float) -> Array:
    if not len(gradient_au):
        return gradient_au
    # The shift solves shift = -Σ weights / (curvatures - shift), below the lowest curvature.
    # It is found as its gap to that curvature, which can be far smaller than either.
    weights = scale * gradient_au * gradient_au
    lowest = float(curvatures_au[0])
    above = curvatures_au - lowest
    if lowest > 0:
        gap = lowest
    else:
        gap = 2 * weights[0] / ((lowest**2 + 4 * weights[0]) ** 0.5 - lowest)
    for _ in range(50):
        inverse = 1 / (above + gap)
        terms = weights * inverse
        total, slope = float(terms.sum()), float(terms @ inverse)
        # Model the sum as one pole with this value and slope, and solve that exactly.
        reach = total / slope
        linear, constant = reach + gap - lowest, reach * (total + lowest - gap)
        root = max(linear**2 + 4 * constant, 0.0) ** 0.5
        move = 2 * constant / (linear + root) if linear > 0 else (root - linear) / 2
        gap += max(move, 0.0)
        if move < 1e-4 * gap:
            break
    return -gradient_au / (above + gap)


def downhill_step(hessian_au: Array, gradient_au: Array, radius_au: float) -> Array | None:
    """Return `restricted_step` with `uphill=0`, from Cholesky factors in place of the modes.

    The step is −(H + λ)⁻¹ g, where λ is RFO's shift, or the larger one that the radius needs:
    Moré and Sorensen, SIAM J. Sci. Stat. Comput. 4, 553 (1983).
    Returns None if any curvature is below `MIN_CURVATURE_AU`.
    """
    shift = -MIN_CURVATURE_AU
    for _ in range(20):
        shifted = hessian_au.copy()
        shifted.ravel()[:: len(shifted) + 1] += shift
        factor, failed = lapack.dpotrf(shifted.T, lower=True, clean=False, overwrite_a=True)
        if failed:
            return None
        step = lapack.dpotrs(factor, -gradient_au, lower=True)[0]
        square = float(step @ step)
        if square == 0:
            return step
        solved = lapack.dtrtrs(factor, step, lower=True)[0]
        # The rise in λ that would halve the step, if the step were along one mode.
        stiffness = square / float(solved @ solved)
        # RFO asks for λ = −g·step. Model the right side as one pole, and solve that exactly.
        energy_drop = -float(gradient_au @ step)
        linear = energy_drop / square - shift
        rfo_shift = ((linear**2 + 4 * energy_drop**2 / square) ** 0.5 - linear) / 2
        radius_shift = shift + stiffness * (square**0.5 / radius_au - 1)
        previous, shift = shift, max(rfo_shift, radius_shift)
        if abs(shift - previous) < 0.02 * stiffness:
            break
    return step * min(1.0, radius_au / square**0.5)


def steepest_descent_step(curvatures_au: Array, gradient_au: Array, length_au: float) -> Array:
    """Return the point `length_au` away on the model's steepest-descent path, or its end.

    The local quadratic approximation: Page and McIver, J. Chem. Phys. 88, 922 (1988).
    """
    curvatures = np.where(np.abs(curvatures_au) < 1e-6, 1e-6, curvatures_au)
    times = _TIMES * length_au / max(float(gradient_au @ gradient_au) ** 0.5, 1e-12)
    exponents = np.minimum(-np.outer(times, curvatures), 50)
    path = np.expm1(exponents) * (gradient_au / curvatures)
    lengths = np.sqrt((path * path).sum(axis=1))
    beyond = int(np.searchsorted(lengths, length_au))
    if beyond == len(times):
        return path[-1]
    fraction = (length_au - lengths[beyond - 1]) / (lengths[beyond] - lengths[beyond - 1])
    return path[beyond - 1] + fraction * (path[beyond] - path[beyond - 1])


_TIMES = np.concatenate([[0], np.geomspace(0.05, 200, 24)])


def bofill_update(hessian_au: Array, step_au: Array, gradient_change_au: Array) -> Array:
    """Return the Hessian after a step. Bofill, J. Comput. Chem. 15, 1 (1994)."""
    error = gradient_change_au - hessian_au @ step_au
    overlap, step_sq, error_sq = error @ step_au, step_au @ step_au, error @ error
    if step_sq * error_sq == 0:
        return hessian_au
    powell_weight = 1 - overlap**2 / (step_sq * error_sq)
    # The rank-one term's weight is folded into its coefficient, so a zero overlap is safe.
    mixed = powell_weight / step_sq
    weights = [[overlap / (step_sq * error_sq), mixed], [mixed, -mixed * overlap / step_sq]]
    vectors = np.array([error, step_au])
    return hessian_au + vectors.T @ (weights @ vectors)


def bfgs_update(hessian_au: Array, step_au: Array, gradient_change_au: Array) -> Array:
    """Return the Hessian after a step, kept positive by damping.

    Powell, in Numerical Analysis, Lecture Notes in Mathematics 630, 144 (1978).
    """
    predicted = hessian_au @ step_au
    expected, actual = step_au @ predicted, step_au @ gradient_change_au
    if expected <= 0:
        return bofill_update(hessian_au, step_au, gradient_change_au)
    damping = 1.0 if actual >= 0.2 * expected else 0.8 * expected / (expected - actual)
    change = damping * gradient_change_au + (1 - damping) * predicted
    vectors = np.array([change, predicted])
    return hessian_au + (vectors.T / [step_au @ change, -expected]) @ vectors


def secant_update(hessian_au: Array, directions: Array, products_au: Array, metric: Array) -> Array:
    """Return the symmetric Hessian nearest this one that gives the measured products.

    `directions` and `products_au` are columns. The change is least in the norm of the positive
    definite `metric`, so the correction goes mostly to stiff coordinates, and soft ones stay soft.
    Schnabel, report CU-CS-247-83, University of Colorado (1983).
    """
    weighted = metric @ directions
    duals = np.linalg.solve(directions.T @ weighted, weighted.T)
    error = products_au - hessian_au @ directions
    half = (error - 0.5 * duals.T @ (directions.T @ error)) @ duals
    return hessian_au + half + half.T


class Convergence(BaseModel, frozen=True, extra="forbid"):
    """Limits on the last energy change, and on the gradient and next step in the primitives."""

    energy_hartree: float
    rms_gradient_au: float
    max_gradient_au: float
    rms_step_au: float
    max_step_au: float

    def is_met(self, walker: Walker, step_au: Array, energy_change_hartree: float) -> bool:
        energy = energy_change_hartree / self.energy_hartree
        gradient = _relative_size(
            walker, walker.gradient_au, self.rms_gradient_au, self.max_gradient_au
        )
        step = _relative_size(walker, step_au, self.rms_step_au, self.max_step_au)
        # Like ORCA, let one criterion be slightly exceeded if the others are easily met.
        return (
            (gradient < 1 and step < 1 and energy < 25)
            or (step < 1 / 3 and gradient < 3)
            or (abs(energy) < 1 and gradient < 1 / 3 and step < 3)
        )


TIGHT = Convergence(
    energy_hartree=1e-6,
    rms_gradient_au=3e-5,
    max_gradient_au=1e-4,
    rms_step_au=6e-4,
    max_step_au=1e-3,
)
NORMAL = Convergence(
    energy_hartree=5e-6,
    rms_gradient_au=1e-4,
    max_gradient_au=3e-4,
    rms_step_au=2e-3,
    max_step_au=4e-3,
)
LOOSE = Convergence(
    energy_hartree=3e-5,
    rms_gradient_au=5e-4,
    max_gradient_au=2e-3,
    rms_step_au=7e-3,
    max_step_au=1e-2,
)


def _relative_size(walker: Walker, vector: Array, rms_limit: float, max_limit: float) -> float:
    """Return the larger of a vector's RMS and its largest component, relative to their limits."""
    basis = walker.basis
    rms = (float(vector @ vector) / basis.system.primitives.internal_count) ** 0.5
    return max(rms / rms_limit, float(np.abs(basis.to_primitives @ vector).max()) / max_limit)
