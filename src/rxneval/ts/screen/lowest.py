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
from rxneval.ts.referee import check_stereoisomers
from rxneval.ts.screen.cache import cached_results
from rxneval.workers.batch import JobResult

_GAIN_KCAL_MOL = 0.5  # a search that gains this much is followed by another, from its result
_MAX_SEARCHES = 4


def with_lowest(
    problems: Sequence[Problem], cache: Path, executor: Executor, seed: int = 0
) -> list[Problem]:
    """Return the problems with new references: the lowest TSs that a conformer search finds."""
    jobs = {
        problem.id: (_cache_key(problem, seed), partial(lowest_reference, problem, seed))
        for problem in sorted(problems, key=lambda problem: problem.atoms)
    }
    references = cached_results(jobs, Reference, _job_result, cache, executor)
    return [
        problem.model_copy(update={"reference": references[problem.id]}) for problem in problems
    ]


def lowest_reference(problem: Problem, seed: int, searches: int = _MAX_SEARCHES) -> Reference:
    """Search for a lower TS, which must pass `paper` and the exam's stereo test."""
    briefing, reference, engine = problem.briefing, problem.reference, choose_engine()
    ends = briefing.reactant, parse_xyz(reference.product_xyz)
    stereo_smiles = reference.stereo_reaction or stereoisomers_of(briefing.target, ends)
    stereo_reaction = parse_reaction(stereo_smiles, briefing.charge, briefing.multiplicity)

    def validate(saddle: Structure) -> Verdict:
        verdict = engine.validate(saddle, briefing.target, PROTOCOLS["paper"], None)
        return check_stereoisomers(stereo_reaction, verdict) if verdict.passed else verdict

    best = validate(parse_xyz(reference.ts_xyz))
    if not best.passed:
        return reference
    for number in range(searches):
        search_seed = seed * _MAX_SEARCHES + number
        found = lowest_saddle(
            best, briefing.target, engine, candidates=MAX_CANDIDATES, seed=search_seed
        )
        if found is best:
            break
        lower = validate(_saddle_of(found))
        if not lower.passed:
            break
        # A flat saddle can be lost when it is validated again from its stored coordinates.
        if not validate(parse_xyz(_saddle_xyz(lower))).passed:
            break
        gain_kcal_mol = (energy_of(best) - energy_of(lower)) * HARTREE_KCAL_MOL
        best = min(best, lower, key=energy_of)
        if gain_kcal_mol < _GAIN_KCAL_MOL:
            break
    start, finish = best.trace.ends
    searched = {
        "stereo_reaction": stereo_smiles,
        "ts_xyz": _saddle_xyz(best),
        "ts_energy_hartree": round(energy_of(best), 7),
        "imaginary_cm1": round(best.imaginary_cm1[0], 1),
        "barrier_kcal_mol": kcal_mol(energy_of(best) - start.energy_hartree),
        "reaction_energy_kcal_mol": kcal_mol(finish.energy_hartree - start.energy_hartree),
    }
    return reference.model_copy(update=searched)


def _saddle_of(verdict: Verdict) -> Structure:
    assert verdict.trace.optimized is not None  # a pass has one
    return verdict.trace.optimized.structure


def _saddle_xyz(verdict: Verdict) -> str:
    saddle = _saddle_of(verdict)
    return format_xyz(Structure(saddle.numbers, saddle.coordinates_angstrom))


def _cache_key(problem: Problem, seed: int) -> str:
    return digest("lowest", str(seed), problem.model_dump_json(include={"briefing", "reference"}))[
        :24
    ]


def _job_result(reference: Reference) -> JobResult:
    if reference.stereo_reaction is None:
        return JobResult("not searched", "its TS does not lead back to its own stereoisomers")
    return JobResult("searched", reference.stereo_reaction)
