"""The Hessian: analytic if the surface offers one, or else by finite differences of gradients."""

from concurrent.futures import Executor

import numpy as np
from pydantic import BaseModel, PositiveFloat

from rxneval.chem.structure import Array
from rxneval.qc.search.coordinates import complement
from rxneval.qc.search.steps import secant_update
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import Surface

_GRADIENTS_PER_JOB = 12
_MODE_TOLERANCE = 0.15
# An SCF this tight gives even the softest frequency its right sign.
_TIGHT_ACCURACY = 0.01


class Differences(BaseModel, frozen=True, extra="forbid"):
    """Settings for a Hessian by finite differences."""

    central: bool = True
    step_bohr: PositiveFloat = 0.005
    accuracy: PositiveFloat = 1.0
    # Take the stiffness of spectator X–H bonds from the model. The Hessian is symmetric, so their
    # coupling to every other motion is still measured.
    skip_hydrogen_stretches: bool = False


def take_hessian(walker: Walker, accuracy: float) -> bool:
    """Replace the walker's Hessian with the analytic one, and say whether the surface had one."""
    cartesian = walker.surface.hessian(walker.point.coordinates_bohr, accuracy)
    if cartesian is not None:
        to_cartesian = walker.basis.to_cartesian
        hessian = to_cartesian.T @ (cartesian - _coordinate_curvature(walker)) @ to_cartesian
        walker.hessian_au = (hessian + hessian.T) / 2
    return cartesian is not None


def measure_hessian(
    walker: Walker,
    differences: Differences,
    executor: Executor | None = None,
    accuracy: float = _TIGHT_ACCURACY,
) -> None:
    """Replace the walker's Hessian with the analytic one at `accuracy`, or by finite differences.

    The displacements are along the modes of the model Hessian. That skips the six rigid motions,
    and keeps the SCF's noise in the stiff modes out of the soft ones.
    """
    if take_hessian(walker, accuracy):
        return
    basis, model = walker.basis, walker.model_hessian_au
    skipped = basis.system.spectator_hydrogen_rows(walker.point.coordinates_bohr)
    if differences.skip_hydrogen_stretches and 0 < len(skipped) < basis.size:
        rest = complement(basis.to_primitives[skipped].T)
        directions = rest @ np.linalg.eigh(rest.T @ model @ rest)[1]
        products = hessian_products(walker, directions, differences, executor)
        walker.hessian_au = secant_update(model, directions, products, model)
    else:
        directions = np.linalg.eigh(model)[1]
        hessian = hessian_products(walker, directions, differences, executor) @ directions.T
        walker.hessian_au = (hessian + hessian.T) / 2


def recheck_lowest_modes(walker: Walker, differences: Differences, modes: int) -> None:
    """Measure the Hessian again along its lowest modes."""
    directions = walker.modes()[1][:, :modes]
    products = hessian_products(walker, directions, differences)
    walker.hessian_au = secant_update(
        walker.hessian_au, directions, products, walker.model_hessian_au
    )
    # The SCF's noise can invent a negative curvature along a direction that was never probed.
    lowest = walker.modes()[1][:, 0]
    if np.linalg.norm(lowest - directions @ (directions.T @ lowest)) > _MODE_TOLERANCE:
        refine_lowest_modes(walker, differences, modes, max_probes=3 * modes)


def refine_lowest_modes(
    walker: Walker, differences: Differences, modes: int, max_probes: int
) -> None:
    """Probe the Hessian along its lowest modes, until those modes stop changing.

    The updated Hessian serves as the preconditioner of Davidson's method. Hermes et al.,
    J. Chem. Theory Comput. 15, 6536 (2019), refine a saddle search's Hessian in this way.
    """
    start = walker.hessian_au
    directions, products = np.empty((2, walker.basis.size, 0))
    for _ in range(min(max_probes, walker.basis.size)):
        lowest = walker.modes()[1][:, :modes]
        unprobed = lowest - directions @ (directions.T @ lowest)
        sizes = np.linalg.norm(unprobed, axis=0)
        unconverged = np.flatnonzero(sizes > _MODE_TOLERANCE)
        if len(unconverged) == 0:
            return
        mode = unconverged[0]
        directions = np.column_stack([directions, unprobed[:, mode] / sizes[mode]])
        products = np.hstack([products, hessian_products(walker, directions[:, -1:], differences)])
        walker.hessian_au = secant_update(start, directions, products, walker.model_hessian_au)


def hessian_products(
    walker: Walker, directions: Array, differences: Differences, executor: Executor | None = None
) -> Array:
    """Return the true Hessian times each column of `directions`."""
    basis, point = walker.basis, walker.point
    moves = (basis.to_cartesian @ directions).T
    scales = differences.step_bohr / np.linalg.norm(moves, axis=1)
    moves = (moves * scales[:, None]).reshape(len(moves), -1, 3)
    ahead = list(point.coordinates_bohr + moves)
    behind = list(point.coordinates_bohr - moves) if differences.central else []
    gradients = np.array(_gradients(walker.surface, ahead + behind, differences.accuracy, executor))
    if differences.central:
        changes = (gradients[: len(ahead)] - gradients[len(ahead) :]) / 2
    else:
        changes = gradients - point.gradient_au
    changes = changes.reshape(len(moves), -1) - moves.reshape(
        len(moves), -1
    ) @ _coordinate_curvature(walker)
    return (changes @ basis.to_cartesian).T / scales


def _coordinate_curvature(walker: Walker) -> Array:
    """Return the part of the Cartesian Hessian that is due to the curvature of the coordinates."""
    forces = walker.basis.to_primitives @ walker.gradient_au
    return walker.basis.system.primitives.curvature(walker.point.coordinates_bohr, forces)


def _gradients(
    surface: Surface, geometries_bohr: list[Array], accuracy: float, executor: Executor | None
) -> list[Array]:
    if executor is None or len(geometries_bohr) <= _GRADIENTS_PER_JOB:
        return surface.gradients_near(geometries_bohr, accuracy)
    surface.gradient_calls += len(geometries_bohr)
    jobs = [
        executor.submit(
            surface.fork().gradients_near,
            geometries_bohr[start : start + _GRADIENTS_PER_JOB],
            accuracy,
        )
        for start in range(0, len(geometries_bohr), _GRADIENTS_PER_JOB)
    ]
    return [gradient for job in jobs for gradient in job.result()]
