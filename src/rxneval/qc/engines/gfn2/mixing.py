"""Anderson's acceleration of a fixed-point iteration. J. ACM 12, 547 (1965)."""

import numpy as np
from scipy.linalg import lapack

from rxneval.qc.compiled import Vector

# Keeps nearly parallel residuals from giving a wild step. Johnson, Phys. Rev. B 38, 12807 (1988).
_RIDGE = 1e-4


class Anderson:
    def __init__(self, damping: float) -> None:
        self._damping = damping
        self._last: tuple[Vector, Vector] | None = None
        self._residual_changes: list[Vector] = []
        self._proposal_changes: list[Vector] = []

    def next(self, guess: Vector, residual: Vector) -> Vector:
        """Return the combination of all proposals so far whose residual is least."""
        proposal = guess + self._damping * residual
        last, self._last = self._last, (residual, proposal)
        if last is None:
            return proposal
        change = residual - last[0]
        scale = 1 / max(change.dot(change) ** 0.5, 1e-300)
        self._residual_changes.append(change * scale)
        self._proposal_changes.append((proposal - last[1]) * scale)
        changes = np.array(self._residual_changes)
        overlaps = changes.dot(changes.T)
        overlaps.ravel()[:: len(changes) + 1] += _RIDGE
        _, weights, _ = lapack.dposv(overlaps, changes.dot(residual))
        return proposal - weights.dot(np.array(self._proposal_changes))
