"""Laying one bond graph over another of the same formula, to show where they differ."""

import numpy as np

from rxneval.chem.bonds.graph import BondGraph, find_isomorphism

_STARTS = 8


def closest_image(drawn: BondGraph, found: BondGraph) -> list[int]:
    """Return the atom of `found` for each of `drawn`. Contacts to a metal may set them apart."""
    return find_isomorphism(drawn, found) or align_graphs(found, drawn)


def align_graphs(graph: BondGraph, target: BondGraph) -> list[int]:
    """Return for each atom of `target` an atom of `graph`, keeping as many bonds as is quick.

    This is a heuristic for messages; no verdict depends on it. Graduated assignment:
    Gold and Rangarajan, IEEE Trans. Pattern Anal. Mach. Intell. 18, 377 (1996).
    """
    from scipy.optimize import linear_sum_assignment  # slow to import, and a pass never needs it

    ours, theirs = graph.adjacency(), target.adjacency()
    allowed = np.equal.outer(target.numbers, graph.numbers)
    # Each start is a layer. Their noise breaks the ties between equivalent atoms.
    noise = np.random.default_rng(0).random((_STARTS, *allowed.shape))
    share = allowed / allowed.sum(axis=1, keepdims=True) * np.ones_like(noise)
    for sharpness in np.geomspace(1.5, 12, 25):
        share = allowed * np.exp(sharpness * (theirs @ share @ ours + 0.5 * share + 0.05 * noise))
        for _ in range(5):
            share /= share.sum(axis=1, keepdims=True)
            share /= share.sum(axis=2, keepdims=True)
    images = [
        linear_sum_assignment(np.where(allowed, -(layer + theirs @ layer @ ours), np.inf))[1]
        for layer in share
    ]
    return max(images, key=lambda image: (theirs * ours[np.ix_(image, image)]).sum()).tolist()
