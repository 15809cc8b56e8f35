"""Aligning two bond graphs of the same formula, to show where they differ."""

import numpy as np

from rxneval.chem.bonds.graph import BondGraph, find_isomorphism

_STARTS = 8


def closest_image(drawn: BondGraph, actual: BondGraph) -> list[int]:
    """Return the atom of `actual` for each atom of `drawn`. Their metal contacts may differ."""
    return find_isomorphism(drawn, actual) or align_graphs(actual, drawn)


def align_graphs(graph: BondGraph, target: BondGraph) -> list[int]:
    """Return for each atom of `target` an atom of `graph`, trying to keep the most bonds.

    This is a heuristic for messages; no verdict depends on it. Graduated assignment:
    Gold and Rangarajan, IEEE Trans. Pattern Anal. Mach. Intell. 18, 377 (1996).
    """
    from scipy.optimize import linear_sum_assignment  # slow to import, and a pass never needs it

    adjacency, target_adjacency = graph.adjacency(), target.adjacency()
    allowed = np.equal.outer(target.numbers, graph.numbers)
    # Each layer is one random start. The noise breaks ties between equivalent atoms.
    noise = np.random.default_rng(0).random((_STARTS, *allowed.shape))
    assignment = allowed / allowed.sum(axis=1, keepdims=True) * np.ones_like(noise)
    for sharpness in np.geomspace(1.5, 12, 25):
        assignment = allowed * np.exp(
            sharpness
            * (target_adjacency @ assignment @ adjacency + 0.5 * assignment + 0.05 * noise)
        )
        for _ in range(5):
            assignment /= assignment.sum(axis=1, keepdims=True)
            assignment /= assignment.sum(axis=2, keepdims=True)
    images = [
        linear_sum_assignment(
            np.where(allowed, -(layer + target_adjacency @ layer @ adjacency), np.inf)
        )[1]
        for layer in assignment
    ]
    return max(
        images, key=lambda image: (target_adjacency * adjacency[np.ix_(image, image)]).sum()
    ).tolist()
