"""Paths that join a reaction's sides, although the search's level has no saddle on them.

GFN2-xTB's barriers are about 10 kcal/mol too low, so it has none at all for many additions of a
radical or an anion. A Gaussian hill is added across the reaction coordinate, where the TS should
be. The usual search then finds a saddle on the hill, and its IRC shows that the path joins the two
sides. That saddle's energy means nothing, but a refinement can climb from it to the true TS.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from rxneval.chem.bonds.graph import Bond
from rxneval.chem.structure import HARTREE_KCAL_MOL, Structure, kcal_mol
from rxneval.finder.attempts import AttemptResult, ReactionCoordinate, TriedGuess
from rxneval.finder.bias import BiasedEngine, Hill
from rxneval.finder.first_ts import plan_attempts, run_in_order
from rxneval.finder.request import FindRequest, MappedSides

_HEIGHTS_KCAL_MOL = 10.0, 25.0  # the second is for a path that falls steeply
_WIDTH_PER_LENGTH = 0.14  # of the changing bonds in the TS: 0.3 Å between two carbons
_ATTEMPTS_PER_HEIGHT = 3
_MAX_RISE_KCAL_MOL = 5.0  # the hill bends the path, so even one with no barrier may rise a little


@dataclass(frozen=True)
class BarrierlessPath:
    """A path from the reactant to the product that has a saddle only once a hill is added."""

    request: FindRequest  # its engine has the hill
    trial: TriedGuess  # the saddle on the hill
    top_hartree: float  # the highest energy on the path, without the hill
    rise_kcal_mol: float  # of that top, over the higher of the path's two ends

    @property
    def has_barrier(self) -> bool:
        """Whether the path climbs, though no single saddle joins its ends: it may be stepwise."""
        return self.rise_kcal_mol > _MAX_RISE_KCAL_MOL


def find_barrierless_path(
    request: FindRequest,
    atom_map: MappedSides,
    outcomes: Sequence[AttemptResult],
    executor: Executor | None,
) -> BarrierlessPath | None:
    """Return a path with this map's bond changes, if a hill gives it a saddle that passes.

    Its gradients are counted in the last of `outcomes`.
    """
    before, after = atom_map.graph(0).bonds, atom_map.graph(1).bonds
    if before == after:
        return None
    original = replace(request.screening, known_saddle=None, enforces_map=True)
    folded = (attempt for attempt in plan_attempts(original, [atom_map]) if attempt.approach)
    attempts = list(islice(folded, _ATTEMPTS_PER_HEIGHT))
    if not attempts or not attempts[0].approach:
        return None
    approach = attempts[0].approach
    start = approach.centre.reactant.moved_to(approach.pose.coordinates_angstrom)
    for height_kcal_mol in _HEIGHTS_KCAL_MOL:
        hill = _hill_at(start, sorted(after - before), sorted(before - after), height_kcal_mol)
        with_hill = replace(original, engine=BiasedEngine(original.engine, hill))
        for _, outcome in run_in_order([replace(a, request=with_hill) for a in attempts], executor):
            outcomes[-1].gradient_calls += outcome.gradient_calls
            if outcome.passed:
                trial = outcome.trials[-1]
                energies_hartree = [
                    frame.energy_hartree - hill(frame.structure.coordinates_bohr)[0]
                    for frame in trial.verdict.trace.path
                ]
                top_hartree = max(energies_hartree)
                rise_hartree = top_hartree - max(energies_hartree[0], energies_hartree[-1])
                return BarrierlessPath(with_hill, trial, top_hartree, kcal_mol(rise_hartree))
    return None


def _hill_at(
    guess: Structure, formed: list[Bond], broken: list[Bond], height_kcal_mol: float
) -> Hill:
    coordinate, points = ReactionCoordinate(tuple(formed), tuple(broken)), guess.coordinates_bohr
    lengths_bohr = [np.linalg.norm(points[one] - points[other]) for one, other in formed + broken]
    return Hill(
        coordinate,
        centre_bohr=coordinate(points)[0],
        width_bohr=_WIDTH_PER_LENGTH * float(np.mean(lengths_bohr)),
        height_hartree=height_kcal_mol / HARTREE_KCAL_MOL,
    )
