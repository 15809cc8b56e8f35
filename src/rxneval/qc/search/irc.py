"""The intrinsic reaction coordinate: steepest descent from a saddle, without mass weighting.

Both integrators reject a step that goes uphill, and stop if even the shortest step does.
"""

from collections.abc import Iterator

import numpy as np

from rxneval.chem.structure import Array
from rxneval.qc.eigen import ritz_modes
from rxneval.qc.search.steps import bofill_update, steepest_descent_step
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import Point, Surface

_FIRST_DROP_HARTREE = 0.002
# A soft mode would need a first move of several bohr, which leaves the path.
_MAX_FIRST_MOVE_BOHR = 0.6
_STEP_BOHR = 0.15
_MIN_STEP_BOHR = _STEP_BOHR / 16
_RMS_GRADIENT_AU, _MAX_GRADIENT_AU = 5e-4, 2e-3
# Each step of the path is calculated in the span of this many Lanczos vectors of the gradient.
_PATH_MODES = 30


def leave_saddle(walker: Walker, direction: Array, accuracy: float) -> Point:
    """Return the first point of the branch along a unit Cartesian `direction`."""
    saddle = walker.point
    step = walker.basis.from_cartesian(direction.ravel())
    curvature = abs(float(step @ walker.hessian_au @ step))
    length = min((2 * _FIRST_DROP_HARTREE / max(curvature, 1e-12)) ** 0.5, _MAX_FIRST_MOVE_BOHR)
    for _ in range(6):
        point = walker.surface.point(saddle.coordinates_bohr + length * direction, accuracy)
        if point.energy_hartree < saddle.energy_hartree:
            break
        length /= 2
    return point


def is_flat(point: Point) -> bool:
    """Say whether the gradient is small enough for the IRC to stop."""
    gradient = point.gradient_au
    return bool(
        np.sqrt(np.mean(gradient**2)) < _RMS_GRADIENT_AU
        and np.abs(gradient).max() < _MAX_GRADIENT_AU
    )


def corrected_descent(walker: Walker, accuracy: float) -> Iterator[Point]:
    """Yield points down the path until it is flat, as ORCA does. The walker stays where it is.

    Ishida, Morokuma and Komornicki, J. Chem. Phys. 66, 2153 (1977).
    """
    point, length = walker.point, _STEP_BOHR
    while point.gradient_au.any():
        moved = _corrected_step(walker.surface, point, length, accuracy)
        if moved.energy_hartree >= point.energy_hartree:
            if length <= _MIN_STEP_BOHR:
                return
            length = max(length / 2, _MIN_STEP_BOHR)
            continue
        if _distance(point, moved) < length / 2:
            length = max(length / 2, _MIN_STEP_BOHR)
        elif _distance(point, moved) > 2 * length:
            length = min(2 * length, 4 * _STEP_BOHR)
        point = moved
        yield point
        if is_flat(point):
            return


def quadratic_descent(walker: Walker, accuracy: float) -> Iterator[Point]:
    """Yield points down the same path until it is flat, at about one gradient each.

    Each step follows the path of the walker's quadratic model exactly, so it can be long.
    """
    length = _STEP_BOHR
    while True:
        cartesian_basis = walker.basis.cartesian_basis
        gradient = walker.gradient_au @ cartesian_basis
        curvatures, modes = ritz_modes(
            cartesian_basis.T @ walker.hessian_au @ cartesian_basis, gradient, _PATH_MODES
        )
        step = cartesian_basis @ (
            modes @ steepest_descent_step(curvatures, gradient @ modes, length)
        )
        predicted, before = walker.predicted_change_hartree(step), walker.point
        walker.move_to(walker.try_step(step, accuracy), bofill_update)
        if walker.point.energy_hartree >= before.energy_hartree:
            # The model was wrong. Keep the updated Hessian, and try a shorter step.
            length = min(length, _distance(before, walker.point)) / 2
            walker.move_to(before, None)
            if length < _MIN_STEP_BOHR:
                return
            continue
        yield walker.point
        if is_flat(walker.point):
            return
        relative_error = abs((walker.point.energy_hartree - before.energy_hartree) / predicted - 1)
        if relative_error < 0.25:
            scale = 1.5
        elif relative_error > 0.5:
            scale = 0.6
        else:
            scale = 1.0
        length = min(max(length * scale, _STEP_BOHR / 2), 4 * _STEP_BOHR)


def _corrected_step(surface: Surface, point: Point, length_bohr: float, accuracy: float) -> Point:
    downhill = -_unit(point.gradient_au)
    moved = surface.point(point.coordinates_bohr + length_bohr * downhill, accuracy)
    if moved.energy_hartree > point.energy_hartree:
        moved = _line_minimum(surface, point, moved, 0.5, accuracy)
    bisector = -downhill - _unit(moved.gradient_au)
    if np.linalg.norm(bisector) <= 1e-3:
        return moved
    shift = 0.333 * _distance(point, moved) * _unit(bisector)
    trial = surface.point(moved.coordinates_bohr + shift, accuracy)
    fraction = 0.5 if trial.energy_hartree > moved.energy_hartree else 2.0
    return _line_minimum(surface, moved, trial, fraction, accuracy)


def _line_minimum(
    surface: Surface, start: Point, trial: Point, fraction: float, accuracy: float
) -> Point:
    """Try `fraction` of the move from `start` to `trial`, then the minimum of the parabola."""
    move = trial.coordinates_bohr - start.coordinates_bohr
    other = surface.point(start.coordinates_bohr + fraction * move, accuracy)
    rise, other_rise = (p.energy_hartree - start.energy_hartree for p in (trial, other))
    quadratic = (other_rise / fraction - rise) / (fraction - 1)
    best = (quadratic - rise) / (2 * quadratic) if quadratic > 0 else -1.0
    if 0 < best < max(fraction, 1):
        return surface.point(start.coordinates_bohr + best * move, accuracy)
    return min(trial, other, key=lambda point: point.energy_hartree)


def _unit(vector: Array) -> Array:
    return vector / max(float(np.linalg.norm(vector)), 1e-30)


def _distance(first: Point, second: Point) -> float:
    return float(np.linalg.norm(first.coordinates_bohr - second.coordinates_bohr))
