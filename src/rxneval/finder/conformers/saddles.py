"""The lowest TS of each stereoisomer of one mechanism, from a TS that is already validated."""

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
from rxneval.finder.conformers.ensemble import Conformer, ConformerSpace, Ensemble
from rxneval.finder.request import FindRequest, MappedSides, map_between
from rxneval.qc.engines import Engine
from rxneval.qc.protocol import PROTOCOLS
from rxneval.qc.surface import SurfaceError
from rxneval.qc.validator import one_thread
from rxneval.qc.verdict import Frame, Verdict

MAX_CANDIDATES = 150
MAX_STEREOISOMERS = 8
SAME_ENERGY_HARTREE = 2e-5
# With its changing bonds fixed, a conformer's energy is within about this of its saddle's.
_CONSTRAINED_ERROR_KCAL_MOL = 1.0
_OPTIMISED_CONFORMERS = 3  # conformers of the best stereoisomer; one fewer of each other
_MAX_FAILURES = 3
_SAMPLE_TRIES = 6
_MAX_DRIFT_ANGSTROM = 0.7  # of a changing bond, beyond which a saddle is some other motion's


@dataclass(frozen=True, eq=False)
class _SaddleSpace(ConformerSpace):
    atom_map: MappedSides
    side_on: bool
    start: Structure

    def random_geometry(self, rng: np.random.Generator) -> Structure | None:
        if self.graph.metal_contacts():  # SMILES does not say how the ligands are arranged
            return None
        for _ in range(_SAMPLE_TRIES):
            side = int(rng.integers(2))
            if approach := sample_approach(
                self.atom_map, side, None, rng, self.side_on, self.fixed_lengths
            ):
                return self.start.moved_to(approach.pose.coordinates_angstrom)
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
    validated: Verdict,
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
    marked = stereoisomers_of(reaction, [end.structure for end in validated.trace.ends])
    target = parse_reaction(marked, reaction.charge, reaction.multiplicity)
    request = FindRequest(target, engine, PROTOCOLS["fast"], seed, enforces_map=True)
    outcome = search_saddles(request, validated, candidates, executor=executor)
    return min(
        [validated, *(trial.verdict for trial in outcome.trials if trial.verdict.passed)],
        key=energy_of,
    )


def search_saddles(
    request: FindRequest,
    validated: Verdict,
    candidates: int,
    side_on: bool = False,
    validates_all: bool = False,
    executor: Executor | None = None,
) -> AttemptResult:
    """Return the verdicts on the lowest conformers of each stereoisomer that `request` allows.

    The search starts from the `validated` TS, and relaxes at most `candidates` conformers. With
    `validates_all`, every distinct saddle is validated, and not only the lowest that passes.
    """
    assert validated.trace.optimized is not None  # a pass has one
    start, reaction = validated.trace.optimized.structure, request.reaction
    ends = [graph_of_structure(end.structure) for end in validated.trace.ends]
    before, after = map(ReactionMatcher(reaction).significant, ends)
    fixed_lengths = {
        pair: start.distances_angstrom()[pair] for pair in sorted(before.bonds ^ after.bonds)
    }
    # What is already stretched in the TS, such as a proton's bond on its way across, is fixed too.
    present = graph_of_structure(start)
    fixed_lengths |= {
        pair: start.distances_angstrom()[pair] for pair in sorted(before.bonds - present.bonds)
    }
    graph = BondGraph(start.numbers, before.bonds | after.bonds | present.bonds)
    state, atom_map = (reaction.charge, reaction.multiplicity), map_between(reaction, *ends)
    space = _SaddleSpace(
        request.engine.screening_engine, state, graph, fixed_lengths, atom_map, side_on, start
    )
    ensemble = Ensemble(space, candidates, executor, keeps_high_energy=validates_all)
    ensemble.search([start], np.random.default_rng([abs(request.seed), len(fixed_lengths)]))
    groups = list(ensemble.by_isomer().values())[:MAX_STEREOISOMERS]
    if validates_all:
        counts = [candidates] * len(groups)
    else:
        counts = [
            _OPTIMISED_CONFORMERS if rank == 0 else _OPTIMISED_CONFORMERS - 1
            for rank in range(len(groups))
        ]
    job = partial(_validate_lowest, request, space, validated, validates_all)
    map_jobs = map if executor is None else executor.map
    outcomes = list(map_jobs(job, groups, counts))
    calls = ensemble.gradient_calls + sum(outcome.gradient_calls for outcome in outcomes)
    return AttemptResult(
        [trial for outcome in outcomes for trial in outcome.trials], gradient_calls=calls
    )


def energy_of(verdict: Verdict) -> float:
    """Return the energy in hartree of a verdict's converged saddle."""
    assert verdict.energy_hartree is not None  # a converged saddle has one
    return verdict.energy_hartree


def _validate_lowest(
    request: FindRequest,
    space: _SaddleSpace,
    validated: Verdict,
    validates_all: bool,
    group: list[Conformer],
    count: int,
) -> AttemptResult:
    """Optimise the best conformers to saddles, and validate the lowest until one passes."""
    result, waiting = AttemptResult(), list(group)
    # Stereoisomers that differ far from the centre can have one energy.
    is_start_isomer = group[0].isomer == space.isomer_of(space.start)
    known_energies = [energy_of(validated) if is_start_isomer else np.inf]
    while waiting and not any(trial.verdict.passed for trial in result.trials):
        ceiling = np.inf if validates_all else waiting[0].kcal_mol + _CONSTRAINED_ERROR_KCAL_MOL
        chosen = [conformer for conformer in waiting[:count] if conformer.kcal_mol < ceiling]
        saddles = [_saddle_near(space, waiting.pop(0), result) for _ in chosen]
        for saddle in sorted(filter(None, saddles), key=lambda frame: frame.energy_hartree):
            gaps_hartree = [abs(saddle.energy_hartree - energy) for energy in known_energies]
            if gaps_hartree[0] < SAME_ENERGY_HARTREE and not validates_all:
                return result  # the lowest is the TS that was already validated
            if min(gaps_hartree) > SAME_ENERGY_HARTREE:
                known_energies.append(saddle.energy_hartree)
                verdict = verdict_on(request, space.atom_map, saddle.structure, result)
                result.trials.append(TriedGuess("conformer", saddle.structure, verdict))
                if verdict.passed and not validates_all:
                    break
        if len(group) - len(waiting) >= count + _MAX_FAILURES:
            break
    return result


def _saddle_near(space: _SaddleSpace, conformer: Conformer, result: AttemptResult) -> Frame | None:
    start = conformer.frame.structure
    surface = space.surface(start)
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
    drift = max(abs(distances[pair] - length) for pair, length in space.fixed_lengths.items())
    return saddle if drift < _MAX_DRIFT_ANGSTROM else None
