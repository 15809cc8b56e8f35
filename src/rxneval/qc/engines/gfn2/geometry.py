"""A geometry as the energy sees it: the vector between each pair of atoms."""

import math
from typing import NamedTuple

import numpy as np

from rxneval.qc.compiled import Matrix, Tensor, kernel


class Pairs(NamedTuple):
    vectors: Tensor  # [a, b] points from atom a to atom b
    distances: Matrix


def pairs_of(coordinates_bohr: Matrix) -> Pairs:
    atoms = len(coordinates_bohr)
    pairs = Pairs(np.empty((atoms, atoms, 3)), np.empty((atoms, atoms)))
    _fill_pairs(coordinates_bohr, pairs)
    return pairs


@kernel
def _fill_pairs(coordinates: Matrix, pairs: Pairs) -> None:
    for a in range(len(coordinates)):
        for b in range(len(coordinates)):
            square = 0.0
            for axis in range(3):
                part = coordinates[b, axis] - coordinates[a, axis]
                pairs.vectors[a, b, axis] = part
                square += part * part
            pairs.distances[a, b] = math.sqrt(square)
