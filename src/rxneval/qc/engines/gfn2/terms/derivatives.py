"""What every classical term adds its derivatives to."""

from typing import NamedTuple

import numpy as np

from rxneval.qc.compiled import Matrix, Vector


class Derivatives(NamedTuple):
    """Partial derivatives of the energy. The chain rule joins them to a gradient at the end."""

    by_moment: Vector
    by_charge: Vector  # of a whole atom, which counts for each of its shells
    by_position: Matrix
    by_distance: Matrix  # a pair's is the sum of [a, b] and [b, a]
    by_coordination: Vector
    by_d4_coordination: Vector


def no_derivatives(atoms: int, moments: int) -> Derivatives:
    zeros = np.zeros
    return Derivatives(
        zeros(moments),
        zeros(atoms),
        zeros((atoms, 3)),
        zeros((atoms, atoms)),
        zeros(atoms),
        zeros(atoms),
    )
