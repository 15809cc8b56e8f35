"""Optimisation to a minimum."""

from collections.abc import Iterator

import numpy as np

from rxneval.chem.structure import Array
from rxneval.qc.search.steps import Convergence, bfgs_update, downhill_step, restricted_step
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import SurfaceError

_START_RADIUS_AU, _MIN_RADIUS_AU, _MAX_RADIUS_AU = 0.3, 0.02, 0.7
_ENERGY_NOISE_HARTREE = 1e-6


def descend(walker: Walker, convergence: Convergence, accuracy: float) -> Iterator[None]:
    """Move the walker downhill, yielding after each gradient, until it has converged."""
    radius, energy_change = _START_RADIUS_AU, np.inf
    while True:
        step = walker.limited(_next_step(walker, radius))
        if np.isfinite(energy_change) and convergence.is_met(walker, step, energy_change):
            return
        predicted = walker.predicted_change_hartree(step)
        length = float(step @ step) ** 0.5
        can_shorten = length > 1.01 * _MIN_RADIUS_AU
        try:
            point = walker.try_step(step, accuracy)
        except SurfaceError:
            if not can_shorten:
                raise
            radius = max(length / 4, _MIN_RADIUS_AU)
            yield
            continue
        change = point.energy_hartree - walker.point.energy_hartree
        if change > _ENERGY_NOISE_HARTREE and can_shorten:
            # A step uphill might cross a low barrier, so it only updates the Hessian.
            here = walker.point
            walker.move_to(point, bfgs_update)
            walker.move_to(here, None)
            radius = max(length / 2, _MIN_RADIUS_AU)
        else:
            walker.move_to(point, bfgs_update)
            energy_change = change
            if change < 0.7 * predicted:
                radius = min(max(radius, 1.5 * length), _MAX_RADIUS_AU)
            elif change > 0.25 * predicted:
                radius = max(radius / 1.5, _MIN_RADIUS_AU)
        yield


def _next_step(walker: Walker, radius_au: float) -> Array:
    """Return a step downhill. Negative curvatures of the walker's Hessian are made positive."""
    gradient = walker.gradient_au
    step = downhill_step(walker.hessian_au, gradient, radius_au)
    if step is not None:
        return step
    curvatures, modes = walker.modes()
    if curvatures[0] < 0:
        curvatures = np.abs(curvatures)
        order = np.argsort(curvatures)
        curvatures, modes = curvatures[order], modes[:, order]
        walker.hessian_au = (modes * curvatures) @ modes.T
    return modes @ restricted_step(curvatures, gradient @ modes, radius_au, uphill=0)
