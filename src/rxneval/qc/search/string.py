"""A double-ended path by the string method. E et al., Phys. Rev. B 66, 052301 (2002).

Lengths along the path are measured in scaled interatomic distances, which see bonds change and
hardly see a distant rotor. Zhu, Thompson and Martínez, J. Chem. Phys. 150, 164103 (2019).
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.optimize import minimize

from rxneval.chem.elements import COVALENT_RADII_ANGSTROM
from rxneval.chem.structure import BOHR_ANGSTROM, Array, Structure, superposed
from rxneval.qc.search.drive import highest_peak
from rxneval.qc.search.restrained import relax_restrained
from rxneval.qc.surface import Surface
from rxneval.qc.verdict import Frame

_DECAY, _TAIL = 1.7, 0.01
_TETHER = 2e-4  # keeps an interpolated image near its Cartesian start, where distances say little
# A weak spring to where an image was. Without it the images slide off a ridge, and the path kinks.
_LEASH = 1.1
_STEPS_PER_SWEEP = 3
# Inner images and sweeps: first over the whole path, then around its top.
_PASSES = (9, 4), (5, 3)


def relaxed_string(surface: Surface, path: Sequence[Frame]) -> list[Frame]:
    """Relax a path between its fixed first and last frames. Two frames are enough to start."""
    metric, frames = _Metric(surface.numbers), list(path)
    start, stop = 0, len(frames)
    for images, sweeps in _PASSES:
        part = frames[start:stop]
        for _ in range(sweeps):
            part = _sweep(surface, metric, part, images)
        frames[start:stop] = part
        top = frames.index(highest_peak(frames))
        start, stop = max(top - 1, 0), top + 2
    return frames


def _sweep(surface: Surface, metric: "_Metric", path: list[Frame], images: int) -> list[Frame]:
    """Space the images evenly, and let each sink a little in the plane across the path."""
    even = [path[0].structure, *_spaced(metric, path, images), path[-1].structure]
    places = [metric.place(each.coordinates_bohr) for each in even]
    relaxed = []
    for image, before, here, after in zip(even[1:], places, places[1:], places[2:], strict=False):
        slope = (after - before) @ metric.jacobian(image.coordinates_bohr)
        normal = (after - before) / max(float(np.linalg.norm(slope)), 1e-12)
        springs = partial(_springs, metric, here, normal)
        relaxed.append(relax_restrained(surface, image, springs, _STEPS_PER_SWEEP))
    return [path[0], *relaxed, path[-1]]


def _springs(
    metric: "_Metric", centre: Array, normal: Array, coordinates_bohr: Array
) -> tuple[Array, Array]:
    shift, jacobian = metric.place(coordinates_bohr) - centre, metric.jacobian(coordinates_bohr)
    return (
        np.concatenate([[normal @ shift], _LEASH * shift]),
        np.vstack([normal @ jacobian, _LEASH * jacobian]),
    )


def _spaced(metric: "_Metric", path: list[Frame], images: int) -> list[Structure]:
    points = [frame.structure.coordinates_bohr for frame in path]
    places = np.array([metric.place(each) for each in points])
    arcs = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(places, axis=0), axis=1))])
    spaced = []
    for position in np.interp(np.linspace(0, arcs[-1], images + 2)[1:-1], arcs, range(len(arcs))):
        left = min(int(position), len(path) - 2)
        share = position - left
        start = (1 - share) * points[left] + share * superposed(points[left + 1], points[left])
        wanted = (1 - share) * places[left] + share * places[left + 1]
        found = metric.nearest_geometry(wanted, start)
        spaced.append(path[0].structure.moved_to(found * BOHR_ANGSTROM))
    return spaced


class _Metric:
    def __init__(self, numbers: tuple[int, ...]) -> None:
        self._first, self._second = np.triu_indices(len(numbers), k=1)
        radii = COVALENT_RADII_ANGSTROM[list(numbers)] / BOHR_ANGSTROM
        self._bond_bohr = radii[self._first] + radii[self._second]

    def place(self, coordinates_bohr: Array) -> Array:
        _, stretch = self._pairs(coordinates_bohr)
        return np.exp(_DECAY * (1 - stretch)) + _TAIL / stretch

    def jacobian(self, coordinates_bohr: Array) -> Array:
        vectors, stretch = self._pairs(coordinates_bohr)
        slopes = -_DECAY * np.exp(_DECAY * (1 - stretch)) - _TAIL / stretch**2
        pulls = vectors * (slopes / (stretch * self._bond_bohr**2))[:, None]
        rows = np.arange(len(pulls))
        jacobian = np.zeros((len(pulls), *coordinates_bohr.shape))
        jacobian[rows, self._first], jacobian[rows, self._second] = pulls, -pulls
        return jacobian.reshape(len(pulls), -1)

    def nearest_geometry(self, place: Array, start_bohr: Array) -> Array:
        def cost(flat: Array) -> tuple[float, Array]:
            miss, shift = self.place(flat.reshape(-1, 3)) - place, flat - start_bohr.ravel()
            slope = miss @ self.jacobian(flat.reshape(-1, 3)) + _TETHER * shift
            return float(miss @ miss + _TETHER * shift @ shift) / 2, slope

        # A nudge, since a start on a line or a plane of symmetry would stay there.
        nudged = start_bohr.ravel() + np.random.default_rng(0).normal(0, 0.02, start_bohr.size)
        found = minimize(cost, nudged, jac=True, method="L-BFGS-B", options={"maxiter": 100})
        return found.x.reshape(-1, 3)

    def _pairs(self, coordinates_bohr: Array) -> tuple[Array, Array]:
        vectors = coordinates_bohr[self._first] - coordinates_bohr[self._second]
        return vectors, np.maximum(np.linalg.norm(vectors, axis=1) / self._bond_bohr, 1e-3)
