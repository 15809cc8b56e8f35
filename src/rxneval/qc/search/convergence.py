"""When an optimisation is over, by ORCA's criteria."""

import numpy as np
from pydantic import BaseModel

from rxneval.chem.structure import Array
from rxneval.qc.search.walker import Walker


class Convergence(BaseModel, frozen=True, extra="forbid"):
    """Limits on the last energy change, and on the gradient and next step in the primitives."""

    energy_hartree: float
    rms_gradient_au: float
    max_gradient_au: float
    rms_step_au: float
    max_step_au: float

    def is_met(self, walker: Walker, step_au: Array, energy_change_hartree: float) -> bool:
        energy = energy_change_hartree / self.energy_hartree
        gradient = _share(walker, walker.gradient_au, self.rms_gradient_au, self.max_gradient_au)
        step = _share(walker, step_au, self.rms_step_au, self.max_step_au)
        # Like ORCA, accept a near miss on one criterion when the others are met with room to spare.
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


def _share(walker: Walker, vector: Array, rms_limit: float, max_limit: float) -> float:
    """Return the larger of a vector's RMS and its largest component, as shares of their limits."""
    chart = walker.chart
    rms = (float(vector @ vector) / chart.system.primitives.internal_count) ** 0.5
    return max(rms / rms_limit, float(np.abs(chart.to_primitives @ vector).max()) / max_limit)
