"""Relaxing a structure to the nearest minimum."""

from itertools import islice

from rxneval.chem.structure import Structure
from rxneval.qc.search.branch import frame_of
from rxneval.qc.search.hessian import take_hessian
from rxneval.qc.search.minimum import descend
from rxneval.qc.search.steps import NORMAL
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import Surface
from rxneval.qc.verdict import Frame

_ACCURACY = 0.2


def relax(surface: Surface, structure: Structure, max_steps: int = 300) -> Frame:
    """Return the nearest minimum, or the lowest point reached in `max_steps`."""
    walker = Walker(surface, surface.point(structure.coordinates_bohr))
    # An analytic Hessian costs about one gradient for every two atoms.
    steps_per_hessian = max(len(structure), 10)
    for step, _ in enumerate(islice(descend(walker, NORMAL, _ACCURACY), max_steps), 1):
        if step % steps_per_hessian == 0:
            take_hessian(walker, _ACCURACY)
    return frame_of(structure.numbers, walker.point)
