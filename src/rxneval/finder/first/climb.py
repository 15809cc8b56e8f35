"""A climb to the ridge along one coordinate: the breaking bonds' lengths less the forming ones'.

Only that difference is held, so the partners keep their natural distance. This reaches the very
early and very late TSs of transfers, which a guess with every length held lies far from.
"""

from collections.abc import Iterable

import numpy as np

from rxneval.chem.bonds.graph import Bond
from rxneval.chem.structure import Array, Structure
from rxneval.qc.search.drive import springs_at
from rxneval.qc.search.restrained import relax_held
from rxneval.qc.surface import Surface

_STRIDE_BOHR = 0.2
_MAX_STRIDES, _STEPS_PER_STRIDE = 10, 12


def climb_to_ridge(
    surface: Surface, start: Structure, formed: Iterable[Bond], broken: Iterable[Bond]
) -> Structure | None:
    """Return the geometry where the slope changes sign, or None if it is uphill all the way."""
    signs = dict.fromkeys(sorted(formed), -1.0) | dict.fromkeys(sorted(broken), 1.0)
    weights = np.array([[*signs.values()]]) / np.sqrt(len(signs))
    lengths = springs_at(dict.fromkeys(signs, 0.0))

    def position_bohr(structure: Structure) -> float:
        return (weights @ lengths(structure.coordinates_bohr)[0]).item()

    def relaxed(structure: Structure, target_bohr: float) -> tuple[Structure, float]:
        """Also return how far the spring is stretched, which is in proportion to the slope."""

        def spring(coordinates_bohr: Array) -> tuple[Array, Array]:
            values, derivatives = lengths(coordinates_bohr)
            return weights @ values - target_bohr, weights @ derivatives

        found = relax_held(surface, structure, spring, _STEPS_PER_STRIDE).structure
        return found, target_bohr - position_bohr(found)

    target = position_bohr(start)
    here, slope = relaxed(start, target)
    for _ in range(_MAX_STRIDES):
        stride = float(np.copysign(_STRIDE_BOHR, slope))
        there, next_slope = relaxed(here, target + stride)
        if next_slope * slope < 0:
            return relaxed(here, target + stride * slope / (slope - next_slope))[0]
        here, slope, target = there, next_slope, target + stride
    return None
