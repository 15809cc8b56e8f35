"""Optimisation to a saddle point."""

from concurrent.futures import Executor
from enum import Enum

import numpy as np
from pydantic import BaseModel, PositiveFloat, PositiveInt

from rxneval.chem.structure import Array
from rxneval.qc.search.hessian import Differences, measure_hessian, refine_lowest_modes
from rxneval.qc.search.steps import TIGHT, Convergence, bofill_update, restricted_step
from rxneval.qc.search.walker import Walker

_START_RADIUS_AU, _MIN_RADIUS_AU, _MAX_RADIUS_AU = 0.3, 0.1, 0.7
_MAX_COMPONENT_AU = 0.3
_FAR_STEP_AU = 0.09
_COMPETING_MODES = 3
# Over a shorter step the gradient changes mostly by noise, which would ruin the Hessian.
_MIN_UPDATE_STEP_AU = 1e-3


class SaddleSettings(BaseModel, frozen=True, extra="forbid"):
    """Settings of the saddle search. A probe measures the Hessian along one low mode only."""

    max_steps: PositiveInt = 200
    steps_per_hessian: PositiveInt = 5
    steps_per_probe: PositiveInt | None = None
    max_probes: PositiveInt = 9
    differences: Differences = Differences()
    convergence: Convergence = TIGHT
    accuracy: PositiveFloat = 0.2


class Ending(Enum):
    CONVERGED = "converged"
    OUT_OF_STEPS = "out of steps"


def find_saddle(
    walker: Walker, settings: SaddleSettings, executor: Executor | None = None
) -> Ending:
    """Move the walker up its lowest mode and down all others, to a stationary point."""
    radius, energy_change = _START_RADIUS_AU, np.inf
    for step_number in range(settings.max_steps):
        if step_number % settings.steps_per_hessian == 0:
            walker.renew_coordinates()
            measure_hessian(walker, settings.differences, executor, settings.accuracy)
        elif settings.steps_per_probe and step_number % settings.steps_per_probe == 0:
            _refine_hessian(walker, settings, radius, step_number, executor)
        step = _next_step(walker, radius)
        if step_number and settings.convergence.is_met(walker, step, energy_change):
            return Ending.CONVERGED
        predicted = walker.predicted_change_hartree(step)
        point = walker.try_step(step, settings.accuracy)
        energy_change = point.energy_hartree - walker.point.energy_hartree
        walker.move_to(point, bofill_update if step @ step > _MIN_UPDATE_STEP_AU**2 else None)
        radius = _next_radius(radius, energy_change / (predicted or 1e-30))
    return Ending.OUT_OF_STEPS


def _refine_hessian(
    walker: Walker,
    settings: SaddleSettings,
    radius_au: float,
    step_number: int,
    executor: Executor | None,
) -> None:
    """Improve the Hessian between full calculations, most thoroughly while the saddle is far.

    Which saddle is reached is decided early, when the lowest modes can still change order.
    """
    step = _next_step(walker, radius_au)
    if step @ step <= _FAR_STEP_AU**2:
        refine_lowest_modes(
            walker, settings.differences, 1, settings.max_probes // _COMPETING_MODES
        )
    elif step_number == settings.steps_per_probe:
        # The first steps relax the guess's strain, so its Hessian is no longer accurate.
        walker.renew_coordinates()
        measure_hessian(walker, settings.differences, executor, settings.accuracy)
    else:
        refine_lowest_modes(walker, settings.differences, _COMPETING_MODES, settings.max_probes)


def _next_step(walker: Walker, radius_au: float) -> Array:
    curvatures, modes = walker.modes()
    step = modes @ restricted_step(curvatures, walker.gradient_au @ modes, radius_au, uphill=1)
    largest = float(np.abs(walker.basis.to_primitives @ step).max())
    return walker.limited(step * min(1.0, _MAX_COMPONENT_AU / max(largest, 1e-12)))


def _next_radius(radius_au: float, actual_over_predicted: float) -> float:
    if 0.8 < actual_over_predicted < 1.25:
        return min(radius_au * 1.5, _MAX_RADIUS_AU)
    if not 0.5 < actual_over_predicted < 1.5:
        return max(radius_au / 1.5, _MIN_RADIUS_AU)
    return radius_au
