"""A relaxed scan: drive some distances step by step, and relax all other coordinates."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from rxneval.chem.bonds.graph import Bond
from rxneval.chem.structure import BOHR_ANGSTROM, Array, Structure
from rxneval.qc.search.restrained import Springs, relax_restrained
from rxneval.qc.surface import Surface
from rxneval.qc.verdict import Frame

Targets = Mapping[Bond, float]  # distances in ångström


def relaxed_drive(
    surface: Surface, start: Structure, stages: Iterable[Targets], steps_per_stage: int = 25
) -> Iterator[Frame]:
    """Yield the relaxed structure at each stage, with its energy excluding the restraints."""
    for targets in stages:
        frame = relax_restrained(surface, start, springs_at(targets), steps_per_stage)
        start = frame.structure
        yield frame


def springs_at(targets: Targets) -> Springs:
    """Return the restraints that hold each pair of atoms at its target distance."""
    pairs = np.array(list(targets), dtype=int).reshape(-1, 2)
    return partial(_distance_springs, pairs, np.array([*targets.values()]) / BOHR_ANGSTROM)


def peaks_of(frames: Sequence[Frame]) -> list[Frame]:
    """Return the local maxima of a path, the highest first."""
    peaks = [
        frame
        for before, frame, after in zip(frames, frames[1:], frames[2:], strict=False)
        if frame.energy_hartree >= max(before.energy_hartree, after.energy_hartree)
    ]
    return sorted(peaks, key=lambda frame: -frame.energy_hartree)


def highest_peak(frames: Sequence[Frame]) -> Frame:
    """Return the highest local maximum of a path or, if it has none, its highest frame."""
    return max(peaks_of(frames) or frames, key=lambda frame: frame.energy_hartree)


def _distance_springs(
    pairs: np.ndarray, targets_bohr: Array, coordinates_bohr: Array
) -> tuple[Array, Array]:
    first, second = pairs.T
    vectors = coordinates_bohr[first] - coordinates_bohr[second]
    lengths = np.linalg.norm(vectors, axis=1)
    rows = np.arange(len(lengths))
    derivatives = np.zeros((len(lengths), *coordinates_bohr.shape))
    derivatives[rows, first] = vectors / lengths[:, None]
    derivatives[rows, second] = -vectors / lengths[:, None]
    return lengths - targets_bohr, derivatives.reshape(-1, coordinates_bohr.size)
