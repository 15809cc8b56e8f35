"""Steps on a quadratic model. Curvatures, gradients and steps are along the Hessian's modes."""

import numpy as np

from rxneval.chem.structure import Array

# Flatter modes would turn the gradient's noise into long steps.
MIN_CURVATURE_AU = 1e-4
# A smaller gradient is zero by symmetry, and following its rounding error would be arbitrary.
_SYMMETRY_ZERO_AU = 1e-9


def restricted_step(
    curvatures_au: Array, gradient_au: Array, radius_au: float, uphill: int
) -> Array:
    """Return a step up the `uphill` lowest modes (0 or 1) and down the others.

    Restricted-step partitioned RFO: Besalú and Bofill, Theor. Chem. Acc. 100, 265 (1998).
    """
    active = np.abs(gradient_au) > _SYMMETRY_ZERO_AU
    lifted = np.copysign(np.maximum(np.abs(curvatures_au), MIN_CURVATURE_AU), curvatures_au)
    up_slope = float(gradient_au[0]) if uphill and active[0] else 0.0
    up_curvature = float(lifted[0])
    active[:uphill] = False
    down_curvatures, down_slopes = lifted[active], gradient_au[active]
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
    gap = max(lowest, 0.0) or 2 * weights[0] / ((lowest**2 + 4 * weights[0]) ** 0.5 - lowest)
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
    share = (length_au - lengths[beyond - 1]) / (lengths[beyond] - lengths[beyond - 1])
    return path[beyond - 1] + share * (path[beyond] - path[beyond - 1])


_TIMES = np.concatenate([[0], np.geomspace(0.05, 200, 24)])
