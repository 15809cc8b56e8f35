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
from scipy.optimize import approx_fprime

from rxneval.chem.bonds.graph import Bond
from rxneval.chem.structure import HARTREE_KCAL_MOL, Array, Structure
from rxneval.finder.attempts import AttemptResult, ReactionCoordinate, TriedGuess
from rxneval.finder.first_ts import plan_attempts, run_in_order
from rxneval.finder.request import FindRequest, MappedSides
from rxneval.qc.engines import Engine
from rxneval.qc.surface import Surface

_HEIGHTS_KCAL_MOL = 10.0, 25.0  # the second is for a path that falls steeply
_WIDTH_PER_LENGTH = 0.14  # of the changing bonds in the TS: 0.3 Å between two carbons
_ATTEMPTS_PER_HEIGHT = 3


@dataclass(frozen=True)
class Hill:
    """A Gaussian in the reaction coordinate."""

    coordinate: ReactionCoordinate
    centre_bohr: float
    width_bohr: float
    height_hartree: float

    def __call__(self, coordinates_bohr: Array) -> tuple[float, Array]:
        """Return the energy in hartree, and its gradient in hartree/bohr."""
        position_bohr, direction = self.coordinate(coordinates_bohr)
        offset = (position_bohr - self.centre_bohr) / self.width_bohr
        energy = self.height_hartree * float(np.exp(-(offset**2) / 2))
        return energy, -energy * offset / self.width_bohr * direction


@dataclass(frozen=True)
class EngineWithHill(Engine):
    """An engine with a hill added. Structures must be in the atom order of the hill's bonds."""

    original: Engine
    hill: Hill

    @property
    def label(self) -> str:
        return f"{self.original.label} with a hill added"

    def surface(self, structure: Structure, charge: int, multiplicity: int) -> Surface:
        return _SurfaceWithHill(self.original.surface(structure, charge, multiplicity), self.hill)

    def usable_executor(self, executor: Executor | None) -> Executor | None:
        return self.original.usable_executor(executor)


class _SurfaceWithHill(Surface):
    def __init__(self, original: Surface, hill: Hill) -> None:
        super().__init__(original.numbers)
        self._original, self._hill = original, hill
        self.offers_hessian = original.offers_hessian

    def evaluate(self, coordinates_bohr: Array, accuracy: float) -> tuple[float, Array]:
        energy, gradient = self._original(coordinates_bohr, accuracy)
        hill_energy, hill_gradient = self._hill(coordinates_bohr)
        return energy + hill_energy, gradient + hill_gradient

    def hessian(self, coordinates_bohr: Array, accuracy: float = 0.1) -> Array | None:
        original = self._original.hessian(coordinates_bohr, accuracy)
        if original is None:
            return None

        def hill_gradient(flat_bohr: Array) -> Array:
            return self._hill(flat_bohr.reshape(-1, 3))[1].ravel()

        return original + np.asarray(approx_fprime(coordinates_bohr.ravel(), hill_gradient, 1e-6))

    def fork(self) -> Surface:
        return _SurfaceWithHill(self._original.fork(), self._hill)


@dataclass(frozen=True)
class BarrierlessPath:
    """A path from the reactant to the product that has a saddle only once a hill is added."""

    request: FindRequest  # its engine has the hill
    trial: TriedGuess  # the saddle on the hill
    top_hartree: float  # the highest energy on the path, without the hill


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
        with_hill = replace(original, engine=EngineWithHill(original.engine, hill))
        for _, outcome in run_in_order([replace(a, request=with_hill) for a in attempts], executor):
            outcomes[-1].gradient_calls += outcome.gradient_calls
            if outcome.passed:
                trial = outcome.trials[-1]
                top_hartree = max(
                    frame.energy_hartree - hill(frame.structure.coordinates_bohr)[0]
                    for frame in trial.verdict.trace.path
                )
                return BarrierlessPath(with_hill, trial, top_hartree)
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
