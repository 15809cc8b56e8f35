"""Relaxing a structure to the nearest minimum."""

from itertools import islice

from rxneval.chem.structure import Structure
from rxneval.qc.branch import frame_of
from rxneval.qc.search.convergence import NORMAL
from rxneval.qc.search.minimum import descend
from rxneval.qc.search.walker import Walker
from rxneval.qc.surface import Surface
from rxneval.qc.verdict import Frame


def relax(surface: Surface, structure: Structure, max_steps: int = 300) -> Frame:
    """Return the nearest minimum, or the lowest point reached in `max_steps`."""
    walker = Walker(surface, surface.point(structure.coordinates_bohr))
    for _ in islice(descend(walker, NORMAL, accuracy=0.2), max_steps):
        pass
    return frame_of(structure.numbers, walker.point)
