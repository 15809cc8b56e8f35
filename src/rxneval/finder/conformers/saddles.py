"""The lowest TS of each stereoisomer of one mechanism, from a TS that is already proven."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from rxneval.chem.bonds.graph import BondGraph, graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.ends import stereoisomers_of
from rxneval.chem.reaction import Reaction, parse_reaction
from rxneval.chem.stereo import fits_stereochemistry, stereo_smiles, up_to_mirror_image
from rxneval.chem.structure import Structure
from rxneval.finder.attempts import (
    AttemptResult,
    TriedGuess,
    saddle_near,
    sample_approach,
    verdict_on,
)
from rxneval.finder.conformers.ensemble import Conformer, Ensemble, Landscape
from rxneval.finder.request import FindRequest, MappedSides, map_between
from rxneval.qc.engines import Engine
from rxneval.qc.protocol import PROTOCOLS
from rxneval.qc.surface import SurfaceError
from rxneval.qc.validator import one_thread
from rxneval.qc.verdict import Frame, Verdict

MAX_CANDIDATES = 150
MAX_STEREOISOMERS = 8
SAME_ENERGY_HARTREE = 2e-5
# With its changing bonds held, a conformer's energy is within about this of its saddle's.
_HELD_ERROR_KCAL_MOL = 1.0
_REFINED = 3  # conformers of the best stereoisomer; one fewer of each other
_MAX_FAILURES = 3
_SAMPLE_TRIES = 6
_DRIFT_ANGSTROM = 0.7  # of a changing bond, beyond which a saddle is some other motion's


@dataclass(frozen=True, eq=False)
class _Saddles(Landscape):
    atom_map: MappedSides
    side_on: bool
    start: Structure

    def fresh(self, rng: np.random.Generator) -> Structure | None:
        for _ in range(0 if self.graph.metal_contacts() else _SAMPLE_TRIES):
            side = int(rng.integers(2))
            if found := sample_approach(self.atom_map, side, None, rng, self.side_on, self.held):
                return self.start.moved_to(found.pose.coordinates_angstrom)
        return None

    def isomer_of(self, structure: Structure) -> str | None:
        # A half-turned double bond can be misread, but the start is known to lead the right way.
        name, atom_map = self._name(structure), self.atom_map
        fits = (
            fits_stereochemistry(atom_map.molecules[s], structure, atom_map.graph(s))
            for s in (0, 1)
        )
        return name if all(fits) or name == self._name(self.start) else None

    def _name(self, structure: Structure) -> str:
        points = structure.coordinates_angstrom
        return up_to_mirror_image(
            ">>".join(stereo_smiles(m, points) for m in self.atom_map.molecules)
        )


def lowest_saddle(
    known: Verdict,
    reaction: Reaction,
    engine: Engine,
    *,
    candidates: int = MAX_CANDIDATES,
    seed: int = 0,
    executor: Executor | None = None,
) -> Verdict:
    """Return the lowest TS found with the bond changes, stereoisomers and atom order of a pass.

    At most `candidates` conformers are relaxed. A lower TS has passed the protocol `fast`.
    """
    marked = stereoisomers_of(reaction, [end.structure for end in known.trace.ends])
    target = parse_reaction(marked, reaction.charge, reaction.multiplicity)
    request = FindRequest(target, engine, PROTOCOLS["fast"], seed, keeps_map=True)
    found = search_saddles(request, known, candidates, executor=executor)
    return min([known, *(t.verdict for t in found.trials if t.verdict.passed)], key=energy_of)


def search_saddles(
    request: FindRequest,
    known: Verdict,
    candidates: int,
    side_on: bool = False,
    proves_all: bool = False,
    executor: Executor | None = None,
) -> AttemptResult:
    """Return the verdicts on the lowest conformers of each stereoisomer that `request` allows."""
    assert known.trace.optimized is not None  # a pass has one
    start, reaction = known.trace.optimized.structure, request.reaction
    ends = [graph_of_structure(end.structure) for end in known.trace.ends]
    before, after = map(ReactionMatcher(reaction).significant, ends)
    held = {pair: start.distances_angstrom()[pair] for pair in sorted(before.bonds ^ after.bonds)}
    # What is already stretched in the TS, such as a proton's bond on its way across, is held too.
    present = graph_of_structure(start)
    held |= {p: start.distances_angstrom()[p] for p in sorted(before.bonds - present.bonds)}
    graph = BondGraph(start.numbers, before.bonds | after.bonds | present.bonds)
    state, atom_map = (reaction.charge, reaction.multiplicity), map_between(reaction, *ends)
    landscape = _Saddles(
        request.engine.screening_engine, state, graph, held, atom_map, side_on, start
    )
    ensemble = Ensemble(landscape, candidates, executor, keeps_high=proves_all)
    ensemble.search([start], np.random.default_rng([abs(request.seed), len(held)]))
    groups = list(ensemble.by_isomer().values())[:MAX_STEREOISOMERS]
    counts = [candidates if proves_all else _REFINED - bool(rank) for rank in range(len(groups))]
    job = partial(_prove_lowest, request, landscape, known, proves_all)
    found = list((map if executor is None else executor.map)(job, groups, counts))
    calls = ensemble.gradient_calls + sum(each.gradient_calls for each in found)
    return AttemptResult([trial for each in found for trial in each.trials], gradient_calls=calls)


def energy_of(verdict: Verdict) -> float:
    assert verdict.energy_hartree is not None  # a converged saddle has one
    return verdict.energy_hartree


def _prove_lowest(
    request: FindRequest,
    landscape: _Saddles,
    known: Verdict,
    proves_all: bool,
    group: list[Conformer],
    count: int,
) -> AttemptResult:
    """Optimise the best conformers to saddles, and validate the lowest until one passes."""
    result, waiting = AttemptResult(), list(group)
    # Stereoisomers that differ far from the centre can have one energy.
    is_own = group[0].isomer == landscape.isomer_of(landscape.start)
    proven = [energy_of(known) if is_own else np.inf]
    while waiting and not any(trial.verdict.passed for trial in result.trials):
        ceiling = np.inf if proves_all else waiting[0].kcal_mol + _HELD_ERROR_KCAL_MOL
        chosen = [each for each in waiting[:count] if each.kcal_mol < ceiling]
        saddles = [_saddle_near(landscape, waiting.pop(0), result) for _ in chosen]
        for saddle in sorted(filter(None, saddles), key=lambda frame: frame.energy_hartree):
            if abs(saddle.energy_hartree - proven[0]) < SAME_ENERGY_HARTREE and not proves_all:
                return result
            if min(abs(saddle.energy_hartree - other) for other in proven) > SAME_ENERGY_HARTREE:
                proven.append(saddle.energy_hartree)
                verdict = verdict_on(request, landscape.atom_map, saddle.structure, result)
                result.trials.append(TriedGuess("conformer", saddle.structure, verdict))
                if verdict.passed and not proves_all:
                    break
        if len(group) - len(waiting) >= count + _MAX_FAILURES:
            break
    return result


def _saddle_near(landscape: _Saddles, conformer: Conformer, result: AttemptResult) -> Frame | None:
    start = conformer.frame.structure
    surface = landscape.surface(start)
    try:
        with one_thread():
            saddle = saddle_near(surface, start)
    except SurfaceError:
        return None
    finally:
        result.gradient_calls += surface.gradient_calls
    if saddle is None:
        return None
    distances = saddle.structure.distances_angstrom()
    drift = max(abs(distances[pair] - length) for pair, length in landscape.held.items())
    return saddle if drift < _DRIFT_ANGSTROM else None
