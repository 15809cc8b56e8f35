"""A catalytic cycle: species round an ellipse, with what enters and leaves beside each arrow."""

from collections.abc import Iterator, Sequence
from itertools import combinations, count
from typing import NamedTuple

import numpy as np

from rxneval.qa.generated.drawing.boxes import Box, Ink, line, overlap, overlay

_ASPECT = 1.3
_SHORTEST_ARC = 46.0
_CLEARANCE = 6.0
_SWEEP = 19.0  # how far a side arrow reaches along the arc and away from it

Placed = tuple[Box, float, float]


class Station(NamedTuple):
    """A species, and what is added and lost on the way to the next."""

    species: Box
    added: Box | None
    lost: Box | None


def cycle(stations: Sequence[Station]) -> Box:
    """Return the smallest cycle in which nothing touches."""
    return next(filter(None, (_attempt(stations, radius) for radius in count(64, 5))))


def _attempt(stations: Sequence[Station], radius: float) -> Box | None:
    def ellipse(position: np.ndarray) -> np.ndarray:  # clockwise from the top, in stations
        angle = 2 * np.pi * position / len(stations)
        return radius * (_ASPECT * np.sin(angle) - 1j * np.cos(angle))

    centres = ellipse(np.arange(len(stations)))
    solids = [_centred(s.species, centre) for s, centre in zip(stations, centres, strict=True)]
    lines, labels = [], []
    for index, station in enumerate(stations):
        arc = ellipse(np.linspace(index, index + 1, 60))
        arc = arc[~np.any([_covers(solid, arc) for solid in solids], axis=0)]
        if np.abs(np.diff(arc)).sum() < _SHORTEST_ARC:
            return None
        lines.append(_through(arc, head=True))
        for curve, label in _side_arrows(arc, station):
            if any(_covers(solid, curve).any() for solid in solids):
                return None
            lines.append(_through(curve, head=label[0] is station.lost))
            labels.append(label)
    extents = [Ink(x, y, box.width, box.height, box.paint) for box, x, y in (*solids, *labels)]
    if any(overlap(*pair, margin=4) for pair in combinations(extents, 2)):
        return None
    return overlay([*solids, *labels, *lines])


def _side_arrows(arc: np.ndarray, station: Station) -> Iterator[tuple[np.ndarray, Placed]]:
    middle = len(arc) // 2
    along = (arc[middle + 1] - arc[middle - 1]) / abs(arc[middle + 1] - arc[middle - 1])
    outward = along * -1j
    steps = np.linspace(0, 1, 14)
    for box, sign in ((station.added, -1), (station.lost, 1)):
        if box:
            reach = sign * along * (2 * steps - steps**2) * 0.85 + outward * steps**2 * 1.2
            curve = arc[middle] + _SWEEP * reach
            # The label starts where the curve ends, and lies away from the ring and its partner.
            away = outward + 0.35 * sign * along
            shift_x = np.clip(2.5 * away.real, -1, 1) * (box.width / 2 + 2)
            shift_y = np.clip(1.4 * away.imag, -1, 1) * (box.height / 2 + 1)
            yield curve[::sign], _centred(box, curve[-1] + complex(shift_x, shift_y))


def _centred(box: Box, centre: complex) -> Placed:
    return box, centre.real - box.width / 2, centre.imag - box.height / 2


def _covers(placed: Placed, points: np.ndarray) -> np.ndarray:
    box, x, y = placed
    across = np.abs(points.real - x - box.width / 2) < box.width / 2 + _CLEARANCE
    return across & (np.abs(points.imag - y - box.height / 2) < box.height / 2 + _CLEARANCE)


def _through(points: np.ndarray, *, head: bool) -> Placed:
    drawn = line([(point.real, point.imag) for point in points], head=head)
    return drawn, points.real.min(), points.imag.min()
