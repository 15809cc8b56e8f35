"""The repulsion of the cores:

E = Σ_{A<B} Z_A Z_B / R × exp(−√(α_A α_B) R^k),     k = 1 among H and He, and otherwise 3/2
"""

import math
from typing import NamedTuple

import numpy as np

from rxneval.qc.compiled import Indices, Matrix, Vector, indices, kernel
from rxneval.qc.engines.gfn2.geometry import Derivatives
from rxneval.qc.engines.gfn2.parameters import Element, column

_NEGLIGIBLE = 45.0


class Cores(NamedTuple):
    """Each atom's atomic number, effective charge Z, and √α."""

    numbers: Indices
    charges: Vector
    root_exponents: Vector


def cores_of(elements: tuple[Element, ...]) -> Cores:
    return Cores(
        indices([element.number for element in elements]),
        column(elements, "repulsion_charge"),
        np.sqrt(column(elements, "repulsion_exponent")),
    )


@kernel
def repulsion(cores: Cores, distances: Matrix, out: Derivatives) -> float:
    """Return the repulsion energy, and add its derivatives to `out`."""
    energy = 0.0
    for a in range(len(distances)):
        for b in range(a):
            r, is_light = distances[a, b], cores.numbers[a] <= 2 and cores.numbers[b] <= 2
            power, scaled = (1.0, r) if is_light else (1.5, r * math.sqrt(r))
            decay = cores.root_exponents[a] * cores.root_exponents[b] * scaled
            if decay < _NEGLIGIBLE:
                pair = cores.charges[a] * cores.charges[b] / r * math.exp(-decay)
                energy += pair
                out.by_distance[a, b] -= pair * (1 + power * decay) / r
    return energy
