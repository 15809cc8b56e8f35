"""Relaxing a structure while harmonic restraints (springs) hold some of its coordinates."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from rxneval.chem.structure import Array, Structure
from rxneval.qc.search.branch import frame_of
from rxneval.qc.search.minimum import descend
from rxneval.qc.search.steps import LOOSE
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import Point, Surface
from rxneval.qc.verdict import Frame

# Takes coordinates in bohr. Returns how far each spring is stretched, in bohr, and the Cartesian
# derivatives of that, in one row for each spring.
Springs = Callable[[Array], tuple[Array, Array]]

# Stiffer than any bond, so that a distance ends within about 0.03 Å of its target.
_SPRING_AU = 1.5
# These energies only rank structures, so the SCF is as loose as the remaining gradient allows.
_RMS_GRADIENT_PER_ACCURACY_AU = 2e-4
_TIGHTEST_ACCURACY, _LOOSEST_ACCURACY = 3.0, 50.0


def relax_restrained(
    surface: Surface,
    start: Structure,
    springs: Springs,
    max_steps: int,
    until: Callable[[Point], bool] = lambda _: False,
) -> Frame:
    """Return the relaxed structure, with its energy excluding the restraints.

    The relaxation stops early at the first point for which `until` is true.
    """
    restrained = _RestrainedSurface(surface, springs)
    walker = Walker(restrained, restrained.point(start.coordinates_bohr, _TIGHTEST_ACCURACY))
    spring_derivatives = springs(start.coordinates_bohr)[1] @ walker.basis.to_cartesian
    walker.hessian_au = walker.hessian_au + _SPRING_AU * spring_derivatives.T @ spring_derivatives
    for _ in islice(descend(walker, LOOSE, _TIGHTEST_ACCURACY), max_steps):
        if until(walker.point):
            break
    frame = frame_of(start.numbers, walker.point)
    stretches, _ = springs(walker.point.coordinates_bohr)
    return Frame(
        frame.structure, frame.energy_hartree - _SPRING_AU * float(stretches @ stretches) / 2
    )


class _RestrainedSurface(Surface):
    def __init__(self, surface: Surface, springs: Springs) -> None:
        super().__init__(surface.numbers)
        self._surface, self._springs = surface, springs
        self._sufficient_accuracy = _LOOSEST_ACCURACY

    def evaluate(self, coordinates_bohr: Array, accuracy: float) -> tuple[float, Array]:
        energy, gradient = self._surface(coordinates_bohr, max(accuracy, self._sufficient_accuracy))
        stretches, derivatives = self._springs(coordinates_bohr)
        gradient = gradient + _SPRING_AU * (stretches @ derivatives).reshape(-1, 3)
        rms_au = float(np.linalg.norm(gradient)) / gradient.size**0.5
        self._sufficient_accuracy = min(rms_au / _RMS_GRADIENT_PER_ACCURACY_AU, _LOOSEST_ACCURACY)
        return energy + _SPRING_AU * float(stretches @ stretches) / 2, gradient
