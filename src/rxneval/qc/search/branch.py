"""One side of a saddle: the IRC, then the optimisation of its end."""

from collections import deque
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from pydantic import BaseModel, PositiveFloat, PositiveInt

from rxneval.chem.bonds.graph import BondGraph, graph_of_structure
from rxneval.chem.structure import BOHR_ANGSTROM, Array, Structure
from rxneval.qc.search.irc import corrected_descent, is_flat, leave_saddle, quadratic_descent
from rxneval.qc.search.minimum import descend
from rxneval.qc.search.steps import NORMAL, Convergence, bofill_update
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import Point, SurfaceError
from rxneval.qc.verdict import Frame, Stage

_STEADY_STEPS = 20
# An endpoint whose energy is still falling gets this many times the usual number of steps.
_MAX_STEPS_FACTOR = 4
# Times the sum of the covalent radii. Molecules further apart have not even a partial bond.
_APART_FACTOR = 1.6
_INTEGRATORS = {"corrected": corrected_descent, "quadratic": quadratic_descent}


class BranchSettings(BaseModel, frozen=True, extra="forbid"):
    integrator: Literal["corrected", "quadratic"] = "corrected"
    max_irc_steps: PositiveInt = 100
    irc_accuracy: PositiveFloat = 1.0
    endpoint_convergence: Convergence = NORMAL
    endpoint_accuracy: PositiveFloat = 1.0


@dataclass
class Branch:
    """The result of following one side of a saddle."""

    path: list[Frame] = field(default_factory=list)
    end: Frame | None = None
    # Where the molecules first came to rest, if they then met again and reacted to give `end`.
    separated_end: Frame | None = None
    failure: tuple[Stage, str] | None = None
    gradient_calls: dict[Stage, int] = field(default_factory=dict)
    implementations: tuple[str, ...] = ()


def frame_of(numbers: tuple[int, ...], point: Point) -> Frame:
    """Return a point on a surface as a geometry in ångström, with its energy."""
    return Frame(Structure(numbers, point.coordinates_bohr * BOHR_ANGSTROM), point.energy_hartree)


def follow_branch(walker: Walker, direction: Array, settings: BranchSettings) -> Branch:
    """Follow the IRC from the walker's saddle along `direction`, and optimise its end.

    The walker is changed, and must come straight from `Walker.fork`.
    """
    branch, surface = Branch(), walker.surface
    stage: Stage = "irc"
    try:
        saddle_hartree = walker.point.energy_hartree
        walker.move_to(leave_saddle(walker, direction, settings.irc_accuracy), bofill_update)
        points = [walker.point]
        steps = _INTEGRATORS[settings.integrator](walker, settings.irc_accuracy)
        points += islice(steps, settings.max_irc_steps)
        branch.path = [
            frame_of(surface.numbers, point)
            for point in points
            if point.energy_hartree < saddle_hartree
        ]
        branch.gradient_calls[stage] = surface.gradient_calls
        stage = "endpoint_optimization"
        descent = points[-1:]
        end = _optimise_end(Walker(surface, points[-1]), settings, descent)
        if end is not None:
            branch.end = frame_of(surface.numbers, end)
            first_flat = frame_of(surface.numbers, next(filter(is_flat, descent), end))
            if _react_again(first_flat.structure, branch.end.structure):
                branch.separated_end = first_flat
        else:
            branch.failure = stage, "An endpoint was still changing when its steps ran out."
    except SurfaceError as error:
        branch.failure = stage, f"{error}."
    branch.gradient_calls[stage] = surface.gradient_calls - sum(branch.gradient_calls.values())
    branch.implementations = surface.implementations
    return branch


def _react_again(start: Structure, end: Structure) -> bool:
    """Say whether bonds form from `start` to `end`, all between molecules that were apart."""
    formed = graph_of_structure(end).bonds - graph_of_structure(start).bonds
    contacts = graph_of_structure(start, _APART_FACTOR)
    return bool(formed) and all(
        second not in contacts.fragment_of(first) for first, second in formed
    )


def _optimise_end(walker: Walker, settings: BranchSettings, descent: list[Point]) -> Point | None:
    """Return the minimum, or the lowest point found once its bonds have settled.

    A loose complex can drift for hundreds of steps with no change in its bonds, and the SCF of
    its fragments can jump between states or fail. The points on the way are added to `descent`.
    """
    numbers, lowest = walker.surface.numbers, walker.point
    usual_steps = max(3 * len(numbers), 50)
    graphs: deque[BondGraph] = deque(maxlen=_STEADY_STEPS)
    steps = descend(walker, settings.endpoint_convergence, settings.endpoint_accuracy)
    try:
        for step, _ in enumerate(steps, 1):
            descent.append(walker.point)
            lowest = min(lowest, walker.point, key=lambda point: point.energy_hartree)
            if step > usual_steps - _STEADY_STEPS:
                graphs.append(graph_of_structure(frame_of(numbers, lowest).structure))
            is_settled = step >= usual_steps and len(set(graphs)) == 1
            if (is_settled and is_flat(lowest)) or step == _MAX_STEPS_FACTOR * usual_steps:
                return lowest if is_settled else None
    except SurfaceError:
        if is_flat(lowest):
            return lowest
        raise
    return walker.point
