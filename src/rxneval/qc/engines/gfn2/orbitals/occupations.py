"""Fermi smearing. Each spin has the Fermi level μ that gives it its number of electrons:

f = 1 / (1 + exp((ε − μ) / kT)),        −TS = kT Σ f ln f + (1 − f) ln(1 − f)
"""

import math

import numpy as np

from rxneval.qc.compiled import Matrix, Vector, helper, kernel

_FULL_OR_EMPTY = 40.0  # in units of kT from the Fermi level
_ELECTRON_TOLERANCE = 1e-13


def occupy(levels: Vector, electrons: tuple[int, int], kt_hartree: float) -> tuple[Matrix, float]:
    """Return each spin's occupations of the sorted levels, and −TS."""
    occupations = np.empty((2, len(levels)))
    return occupations, _occupy(levels, *electrons, kt_hartree, occupations)


@helper
def _fill(levels: Vector, fermi_level: float, kt: float, count: int, f: Vector) -> float:
    """Return the electrons in excess of `count`."""
    excess = 0.0
    for p in range(len(levels)):
        x = (levels[p] - fermi_level) / kt
        f[p] = 1 / (1 + math.exp(x)) if abs(x) < _FULL_OR_EMPTY else 1.0 if x < 0 else 0.0
        excess += f[p] - 1 if p < count else f[p]
    return excess


@kernel
def _occupy(levels: Vector, alpha: int, beta: int, kt: float, occupations: Matrix) -> float:
    entropy_term, last = 0.0, len(levels) - 1
    for spin in range(2):
        count, f = beta if spin else alpha, occupations[spin]
        low = levels[count - 1] - _FULL_OR_EMPTY * kt if count else -math.inf
        high = levels[count] + _FULL_OR_EMPTY * kt if count <= last else math.inf
        fermi_level = (low + high) / 2
        for _ in range(100):  # Newton's method, kept inside a bracket
            excess = _fill(levels, fermi_level, kt, count, f)
            if abs(excess) < _ELECTRON_TOLERANCE:
                break
            low, high = (low, fermi_level) if excess > 0 else (fermi_level, high)
            softness = 0.0
            for p in range(len(f)):
                softness += f[p] * (1 - f[p]) / kt
            fermi_level -= excess / softness
            if not low < fermi_level < high:
                fermi_level = (low + high) / 2
        for p in range(len(f)):
            if 0 < f[p] < 1:
                entropy_term += kt * (f[p] * math.log(f[p]) + (1 - f[p]) * math.log(1 - f[p]))
    return entropy_term
