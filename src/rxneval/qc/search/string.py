"""A double-ended path by the string method. E et al., Phys. Rev. B 66, 052301 (2002).

Lengths along the path are measured in scaled interatomic distances, which are sensitive to changing
bonds but not to a distant rotor. Zhu, Thompson and Martínez, J. Chem. Phys. 150, 164103 (2019).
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
# Keeps an interpolated image near its Cartesian start, in directions that the distances leave free.
_CARTESIAN_WEIGHT = 2e-4
# A weak spring to where an image was. Without it the images slide off a ridge, and the path kinks.
_ANCHOR_WEIGHT = 1.1
_STEPS_PER_SWEEP = 3
# The number of inner images and of sweeps: first for the whole path, then around its maximum.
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
    """Space the images evenly, and relax each one a little, perpendicular to the path."""
    evenly_spaced = [path[0].structure, *_evenly_spaced(metric, path, images), path[-1].structure]
    scaled = [metric.scaled_distances(structure.coordinates_bohr) for structure in evenly_spaced]
    relaxed = []
    for image, before, here, after in zip(
        evenly_spaced[1:], scaled, scaled[1:], scaled[2:], strict=False
    ):
        slope = (after - before) @ metric.jacobian(image.coordinates_bohr)
        normal = (after - before) / max(float(np.linalg.norm(slope)), 1e-12)
        springs = partial(_springs, metric, here, normal)
        relaxed.append(relax_restrained(surface, image, springs, _STEPS_PER_SWEEP))
    return [path[0], *relaxed, path[-1]]


def _springs(
    metric: "_Metric", centre: Array, normal: Array, coordinates_bohr: Array
) -> tuple[Array, Array]:
    shift, jacobian = (
        metric.scaled_distances(coordinates_bohr) - centre,
        metric.jacobian(coordinates_bohr),
    )
    return (
        np.concatenate([[normal @ shift], _ANCHOR_WEIGHT * shift]),
        np.vstack([normal @ jacobian, _ANCHOR_WEIGHT * jacobian]),
    )


def _evenly_spaced(metric: "_Metric", path: list[Frame], images: int) -> list[Structure]:
    points = [frame.structure.coordinates_bohr for frame in path]
    scaled = np.array([metric.scaled_distances(point) for point in points])
    arcs = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(scaled, axis=0), axis=1))])
    spaced = []
    for position in np.interp(np.linspace(0, arcs[-1], images + 2)[1:-1], arcs, range(len(arcs))):
        left = min(int(position), len(path) - 2)
        fraction = position - left
        start = (1 - fraction) * points[left] + fraction * superposed(
            points[left + 1], points[left]
        )
        target = (1 - fraction) * scaled[left] + fraction * scaled[left + 1]
        geometry = metric.nearest_geometry(target, start)
        spaced.append(path[0].structure.moved_to(geometry * BOHR_ANGSTROM))
    return spaced


class _Metric:
    """Maps a geometry to its scaled interatomic distances, and back."""

    def __init__(self, numbers: tuple[int, ...]) -> None:
        self._first, self._second = np.triu_indices(len(numbers), k=1)
        radii = COVALENT_RADII_ANGSTROM[list(numbers)] / BOHR_ANGSTROM
        self._bond_bohr = radii[self._first] + radii[self._second]

    def scaled_distances(self, coordinates_bohr: Array) -> Array:
        _, stretch = self._pairs(coordinates_bohr)
        return np.exp(_DECAY * (1 - stretch)) + _TAIL / stretch

    def jacobian(self, coordinates_bohr: Array) -> Array:
        vectors, stretch = self._pairs(coordinates_bohr)
        slopes = -_DECAY * np.exp(_DECAY * (1 - stretch)) - _TAIL / stretch**2
        derivatives = vectors * (slopes / (stretch * self._bond_bohr**2))[:, None]
        rows = np.arange(len(derivatives))
        jacobian = np.zeros((len(derivatives), *coordinates_bohr.shape))
        jacobian[rows, self._first], jacobian[rows, self._second] = derivatives, -derivatives
        return jacobian.reshape(len(derivatives), -1)

    def nearest_geometry(self, target: Array, start_bohr: Array) -> Array:
        def cost(flat: Array) -> tuple[float, Array]:
            error, shift = (
                self.scaled_distances(flat.reshape(-1, 3)) - target,
                flat - start_bohr.ravel(),
            )
            slope = error @ self.jacobian(flat.reshape(-1, 3)) + _CARTESIAN_WEIGHT * shift
            return float(error @ error + _CARTESIAN_WEIGHT * shift @ shift) / 2, slope

        # Add noise, since a linear or planar start would keep its symmetry.
        perturbed = start_bohr.ravel() + np.random.default_rng(0).normal(0, 0.02, start_bohr.size)
        result = minimize(cost, perturbed, jac=True, method="L-BFGS-B", options={"maxiter": 100})
        return result.x.reshape(-1, 3)

    def _pairs(self, coordinates_bohr: Array) -> tuple[Array, Array]:
        vectors = coordinates_bohr[self._first] - coordinates_bohr[self._second]
        return vectors, np.maximum(np.linalg.norm(vectors, axis=1) / self._bond_bohr, 1e-3)
