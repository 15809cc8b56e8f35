"""The screen: the validator's test, then checks that the reaction makes a fair task."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from rxneval.chem.bonds.graph import graph_of_structure
from rxneval.chem.structure import Array, Structure
from rxneval.errors import InputError
from rxneval.qc.engines import validate_guess
from rxneval.qc.engines.tblite import XtbSurface
from rxneval.qc.protocol import protocol_named
from rxneval.qc.search.relax import relax
from rxneval.qc.surface import SurfaceError
from rxneval.qc.validator import Validation
from rxneval.qc.verdict import STAGES, Frame, Verdict
from rxneval.ts.problems import Briefing, Reference
from rxneval.ts.screen.candidates import Candidate
from rxneval.ts.screen.describe import LewisError, describe_reaction

# In the order in which they are met.
LOSSES = (
    *STAGES,
    "no_bond_change",
    "soft_mode",
    "spectator_mode",
    "ambiguous_bonds",
    "lewis_structure",
    "no_barrier",
    "not_repeatable",
    "duplicate",
)

MIN_IMAGINARY_CM1 = 100
# Below this, an end is all but the saddle: the given reactant would be the answer.
MIN_BARRIER_KCAL_MOL = 0.1
# A unit displacement along the mode must change the reacting bonds' lengths by this much.
_MIN_MODE_STRETCH = 0.3
_BOND_FACTORS = 1.15, 1.35
_NOISE_ANGSTROM = 0.03
_DISTURBED_TRIALS = 2


class Screened(BaseModel, frozen=True):
    """Either a task with its reference, or the first check that failed."""

    lost_at: str | None = None
    message: str = ""
    task: Briefing | None = None
    reference: Reference | None = None


class _LostError(Exception):
    """Its arguments are the name of the loss and a message."""


@dataclass(frozen=True)
class _Path:
    saddle: Frame
    imaginary_cm1: float
    mode: Array
    ends: tuple[Frame, Frame]  # the reactant first


def screen_candidate(candidate: Candidate) -> Screened:
    """Weed out with `fast`, and confirm with `paper`."""
    try:
        rough = _explore(candidate, candidate.structure, "fast")
        path = _explore(candidate, rough.saddle.structure, "paper")
        ends = _settled_ends(candidate, path)
        task, reference = describe_reaction(
            path.saddle, path.imaginary_cm1, ends, candidate.charge, candidate.multiplicity
        )
        _check_barriers(reference)
        _check_repeatable(path.saddle.structure, task, int(candidate.fingerprint, 16))
    except _LostError as lost:
        return Screened(lost_at=lost.args[0], message=lost.args[1])
    except LewisError as error:
        return Screened(lost_at="lewis_structure", message=str(error))
    except InputError as error:
        return Screened(lost_at="guess_preparation", message=str(error))
    return Screened(task=task, reference=reference)


def _explore(candidate: Candidate, start: Structure, protocol: str) -> _Path:
    surface = XtbSurface(start, candidate.charge, candidate.multiplicity)
    verdict = Validation(surface, protocol_named(protocol), None).run(start, candidate.stated)
    path = _path_of(verdict, downhill=candidate.stated is None)
    before, after = (graph_of_structure(end.structure) for end in path.ends)
    if before == after:
        raise _LostError("no_bond_change", "The two ends of the IRC have the same bonds.")
    if -path.imaginary_cm1 <= MIN_IMAGINARY_CM1:
        raise _LostError(
            "soft_mode", f"The imaginary mode is only {-path.imaginary_cm1:.0f}i cm⁻¹."
        )
    first, second = np.array(sorted(before.bonds ^ after.bonds)).T
    vectors = np.subtract(*path.saddle.structure.coordinates_angstrom[[first, second]])
    stretches = (vectors * (path.mode[first] - path.mode[second])).sum(axis=1)
    if np.linalg.norm(stretches / np.linalg.norm(vectors, axis=1)) < _MIN_MODE_STRETCH:
        raise _LostError("spectator_mode", "The imaginary mode hardly moves the reacting bonds.")
    return path


def _path_of(verdict: Verdict, downhill: bool) -> _Path:
    trace = verdict.trace
    if not verdict.passed or trace.optimized is None or trace.imaginary_mode is None:
        raise _LostError(verdict.stage, verdict.message)
    first, second = trace.ends
    if downhill and second.energy_hartree > first.energy_hartree:
        first, second = second, first
    return _Path(trace.optimized, verdict.imaginary_cm1[0], trace.imaginary_mode, (first, second))


def _settled_ends(candidate: Candidate, path: _Path) -> tuple[Frame, Frame]:
    """Relax the ends further, since a loose complex may have run out of steps."""
    settled = []
    for end in path.ends:
        surface = XtbSurface(end.structure, candidate.charge, candidate.multiplicity)
        try:
            settled.append(relax(surface, end.structure))
        except SurfaceError as error:
            raise _LostError("endpoint_optimization", f"{error}.") from error
        graph = graph_of_structure(end.structure)
        if any(graph_of_structure(settled[-1].structure, f) != graph for f in _BOND_FACTORS):
            raise _LostError("ambiguous_bonds", "An end has a bond close to the limit of a bond.")
    return settled[0], settled[1]


def _check_barriers(reference: Reference) -> None:
    lower = reference.barrier_kcal_mol - max(0, reference.reaction_energy_kcal_mol)
    if lower < MIN_BARRIER_KCAL_MOL:
        raise _LostError("no_barrier", f"The saddle is only {lower:.2f} kcal/mol above an end.")


def _check_repeatable(saddle: Structure, task: Briefing, seed: int) -> None:
    noises = np.random.default_rng(seed).normal(size=(_DISTURBED_TRIALS, len(saddle), 3))
    for noise in noises:
        disturbed = saddle.moved_to(saddle.coordinates_angstrom + _NOISE_ANGSTROM * noise)
        if not (verdict := validate_guess(disturbed, task.target, "fast")).passed:
            raise _LostError("not_repeatable", f"From a disturbed geometry: {verdict.message}")
