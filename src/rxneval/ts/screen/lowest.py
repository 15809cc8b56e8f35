"""Best-known references: the lowest TS that a search finds between a problem's stereoisomers."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

from rxneval.chem.ends import stereoisomers_of
from rxneval.chem.formats.xyz import format_xyz, parse_xyz
from rxneval.chem.reaction import parse_reaction
from rxneval.chem.structure import HARTREE_KCAL_MOL, Structure, kcal_mol
from rxneval.finder.conformers.saddles import MAX_CANDIDATES, energy_of, lowest_saddle
from rxneval.qc.engines import choose_engine
from rxneval.qc.protocol import PROTOCOLS
from rxneval.qc.verdict import Verdict
from rxneval.support.identity import digest
from rxneval.ts.problems import Problem, Reference
from rxneval.ts.referee import between_stereoisomers
from rxneval.ts.screen.cache import cached_results
from rxneval.workers.batch import JobResult

_GAIN_KCAL_MOL = 0.5  # a search that gains this much is followed by another, from its result
_MAX_SEARCHES = 4


def with_lowest(
    problems: Sequence[Problem], cache: Path, executor: Executor, seed: int = 0
) -> list[Problem]:
    """Return the problems with their references searched. Their briefings stay as they are."""
    jobs = {
        each.id: (_key(each, seed), partial(lowest_reference, each, seed))
        for each in sorted(problems, key=lambda each: each.atoms)
    }
    found = cached_results(jobs, Reference, _job_end, cache, executor)
    return [each.model_copy(update={"reference": found[each.id]}) for each in problems]


def lowest_reference(problem: Problem, seed: int, searches: int = _MAX_SEARCHES) -> Reference:
    """Every TS that is taken passes `paper`, and the stereo test of the exam."""
    task, reference, engine = problem.briefing, problem.reference, choose_engine()
    ends = task.reactant, parse_xyz(reference.product_xyz)
    marks = reference.stereo_reaction or stereoisomers_of(task.target, ends)
    marked = parse_reaction(marks, task.charge, task.multiplicity)

    def confirmed(saddle: Structure) -> Verdict:
        verdict = engine.validate(saddle, task.target, PROTOCOLS["paper"], None)
        return between_stereoisomers(marked, verdict) if verdict.passed else verdict

    if not (best := confirmed(parse_xyz(reference.ts_xyz))).passed:
        return reference
    for number in range(searches):
        own_seed = seed * _MAX_SEARCHES + number
        found = lowest_saddle(best, task.target, engine, candidates=MAX_CANDIDATES, seed=own_seed)
        if found is best or not (lower := confirmed(_saddle_of(found))).passed:
            break
        if not confirmed(parse_xyz(_stored(lower))).passed:  # a cold start can lose a flat saddle
            break
        gain_kcal_mol = (energy_of(best) - energy_of(lower)) * HARTREE_KCAL_MOL
        best = min(best, lower, key=energy_of)
        if gain_kcal_mol < _GAIN_KCAL_MOL:
            break
    start, finish = best.trace.ends
    searched = {
        "stereo_reaction": marks,
        "ts_xyz": _stored(best),
        "ts_energy_hartree": round(energy_of(best), 7),
        "imaginary_cm1": round(best.imaginary_cm1[0], 1),
        "barrier_kcal_mol": kcal_mol(energy_of(best) - start.energy_hartree),
        "reaction_energy_kcal_mol": kcal_mol(finish.energy_hartree - start.energy_hartree),
    }
    return reference.model_copy(update=searched)


def _saddle_of(verdict: Verdict) -> Structure:
    assert verdict.trace.optimized is not None  # a pass has one
    return verdict.trace.optimized.structure


def _stored(verdict: Verdict) -> str:
    saddle = _saddle_of(verdict)
    return format_xyz(Structure(saddle.numbers, saddle.coordinates_angstrom))


def _key(problem: Problem, seed: int) -> str:
    return digest("lowest", str(seed), problem.model_dump_json(include={"briefing", "reference"}))[
        :24
    ]


def _job_end(reference: Reference) -> JobResult:
    if reference.stereo_reaction is None:
        return JobResult("not searched", "its TS does not lead back to its own stereoisomers")
    return JobResult("searched", reference.stereo_reaction)
