"""Validating an episode's guesses in the workers. Only this module reads a key."""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import TypeVar

from rxneval.chem.bonds.changes import BondChanges, changes_between_graphs, same_up_to_symmetry
from rxneval.chem.bonds.graph import BondGraph, graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.editing.editor import Edit, apply_edits
from rxneval.chem.reaction import Reaction
from rxneval.chem.structure import Structure, kcal_mol
from rxneval.errors import InputError, NotScoredError
from rxneval.qc.endpoints import EndpointMatch
from rxneval.qc.protocol import Protocol, protocol_named
from rxneval.qc.surface import UnsupportedError
from rxneval.qc.verdict import Stage, Trace, Verdict
from rxneval.ts.conformation import conformation_of
from rxneval.ts.evidence import gather_evidence, in_task_terms, rmsd_angstrom
from rxneval.ts.exam import WINDOW_KCAL_MOL, TsExam
from rxneval.ts.problems import Briefing, Problem
from rxneval.ts.records import Assessment
from rxneval.workers.pool import result_of

T = TypeVar("T")

STORED_PATH_FRAMES = 13


@dataclass(frozen=True)
class Referee:
    """`briefing` is the problem's, with one episode's start. It is sent to the workers."""

    problem: Problem
    briefing: Briefing
    exam: TsExam

    def assess(self, edits: tuple[Edit, ...]) -> tuple[Assessment, Structure | None]:
        """Validate a guess. Return its geometry too, if the edits give one."""
        try:
            guess = replay(self.briefing, edits)
        except InputError as error:
            failure = Verdict(passed=False, stage="guess_preparation", message=str(error))
            return Assessment(verdict=failure), None
        return self.assess_geometry(guess), guess

    def assess_geometry(self, guess: Structure) -> Assessment:
        given = guess, self.problem.briefing.target, protocol_named(self.exam.protocol), None
        return self.conclude(guess, self.exam.chosen_engine.validate(*given))

    def conclude(self, guess: Structure, verdict: Verdict) -> Assessment:
        """Measure a validated guess, and compare one that joins the two sides with the key."""
        verdict, is_lowest = in_task_terms(self.briefing, verdict), self.exam.criterion == "lowest"
        if verdict.passed and is_lowest:
            # Not the briefing's reaction: a guess may be rescored that was made without the marks.
            task, marked = self.problem.briefing, self.problem.reference.stereo_reaction
            target = task.model_copy(update={"reaction": marked}).target
            verdict = between_stereoisomers(target, verdict)
        same = above = rmsd = None
        if verdict.energy_hartree is not None and verdict.trace.optimized is not None:
            rmsd = rmsd_angstrom(self.briefing, guess, verdict.trace.optimized.structure)
        evidence = gather_evidence(self.briefing, guess, verdict.trace)
        if verdict.passed and verdict.energy_hartree is not None:
            same = follows_annotations(self.problem.briefing, verdict.trace)
            if self.exam.chosen_engine.is_gfn2:
                gap_hartree = verdict.energy_hartree - self.problem.reference.ts_energy_hartree
                above = kcal_mol(gap_hartree)
            if is_lowest and above is not None and above > WINDOW_KCAL_MOL:
                message = (
                    f"The IRC joins the right stereoisomers, but the saddle is {above:.2f} "
                    f"kcal/mol above the best known one. A pass needs {WINDOW_KCAL_MOL:g} or less."
                )
                verdict = _failed(verdict, "energy_window", message)
                assert verdict.trace.optimized is not None  # it had passed
                shape = conformation_of(self.briefing, verdict.trace.optimized.structure)
                evidence = evidence.model_copy(update={"conformation": shape})
        return Assessment(
            verdict=verdict,
            evidence=evidence,
            same_bond_changes=same,
            above_reference_kcal_mol=above,
            rmsd_angstrom=rmsd,
        )


def between_stereoisomers(marked: Reaction, verdict: Verdict) -> Verdict:
    """Fail a pass unless its ends, or their mirror images, fit the reaction's stereo marks."""
    strict = Protocol(stereochemistry=True)
    first, second = (end.structure for end in verdict.trace.ends)
    mirrored = (
        first.moved_to(-first.coordinates_angstrom),
        second.moved_to(-second.coordinates_angstrom),
    )
    match = EndpointMatch(marked, (first, second), strict)
    verdict = verdict.model_copy(update={"endpoints": match.smiles()})
    if match.passed or EndpointMatch(marked, mirrored, strict).passed:
        return verdict
    return _failed(verdict, "endpoint_matching", match.explain())


def _failed(verdict: Verdict, stage: Stage, message: str) -> Verdict:
    return verdict.model_copy(update={"passed": False, "stage": stage, "message": message})


async def engine_result(job: Future[T]) -> T:
    """Await a calculation. An element or a charge that the engine lacks is no fault of a model."""
    try:
        return await result_of(job)
    except UnsupportedError as error:
        raise NotScoredError("unsupported", str(error)) from error


def replay(task: Briefing, edits: tuple[Edit, ...]) -> Structure:
    """Return the geometry of a guess."""
    edited = apply_edits(task.reactant, edits)
    geometry = Structure(edited.numbers, edited.coordinates_angstrom)
    return geometry.with_state(task.charge, task.multiplicity)


def annotated_step(task: Briefing) -> tuple[BondGraph, BondChanges]:
    """Return the reactant and its bond changes, without the metal contacts that play no part."""
    before, after = map(ReactionMatcher(task.target).significant, task.graphs)
    return before, changes_between_graphs(before, after)


def follows_annotations(task: Briefing, trace: Trace) -> bool:
    """Say whether a path forms and breaks the task's bonds, up to symmetry and direction."""
    before, wanted = annotated_step(task)
    significant = ReactionMatcher(task.target).significant
    ends = [significant(graph_of_structure(end.structure)) for end in trace.ends]
    return any(
        same_up_to_symmetry(before, wanted, start, changes_between_graphs(start, end))
        for start, end in (ends, ends[::-1])
    )
