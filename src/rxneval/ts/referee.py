"""Validates an episode's guesses in the workers, and compares passes with the reference."""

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
from rxneval.ts.evidence import gather_evidence, reword_mismatch, rmsd_angstrom
from rxneval.ts.exam import WINDOW_KCAL_MOL, TsExam
from rxneval.ts.problems import Briefing, Problem
from rxneval.ts.records import Assessment
from rxneval.workers.pool import result_of

T = TypeVar("T")

STORED_PATH_FRAMES = 13


@dataclass(frozen=True)
class Referee:
    """Is sent to the workers. `briefing` is the problem's, with one episode's starting geometry."""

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
        """Validate a geometry against the problem's reaction."""
        reaction = self.problem.briefing.target
        protocol = protocol_named(self.exam.protocol)
        return self.conclude(
            guess, self.exam.chosen_engine.validate(guess, reaction, protocol, None)
        )

    def conclude(self, guess: Structure, verdict: Verdict) -> Assessment:
        """Apply the exam's criterion to the validator's verdict, and add the measurements."""
        verdict = reword_mismatch(self.briefing, verdict)
        is_lowest = self.exam.criterion == "lowest"
        if verdict.passed and is_lowest:
            # Not the episode's briefing: a rescored guess may have been made without stereo marks.
            stereo_reaction = self.problem.reference.stereo_reaction
            target = self.problem.briefing.model_copy(update={"reaction": stereo_reaction}).target
            verdict = check_stereoisomers(target, verdict)
        same_bond_changes = above_kcal_mol = rmsd = None
        if verdict.energy_hartree is not None and verdict.trace.optimized is not None:
            rmsd = rmsd_angstrom(self.briefing, guess, verdict.trace.optimized.structure)
        evidence = gather_evidence(self.briefing, guess, verdict.trace)
        if verdict.passed and verdict.energy_hartree is not None:
            same_bond_changes = follows_annotations(self.problem.briefing, verdict.trace)
            if self.exam.chosen_engine.is_gfn2:
                gap_hartree = verdict.energy_hartree - self.problem.reference.ts_energy_hartree
                above_kcal_mol = kcal_mol(gap_hartree)
        if is_lowest and above_kcal_mol is not None and above_kcal_mol > WINDOW_KCAL_MOL:
            message = (
                f"The IRC joins the right stereoisomers, but the saddle is {above_kcal_mol:.2f} "
                f"kcal/mol above the best known one. A pass needs {WINDOW_KCAL_MOL:g} or less."
            )
            verdict = _failed(verdict, "energy_window", message)
            assert verdict.trace.optimized is not None  # it had passed
            conformation = conformation_of(self.briefing, verdict.trace.optimized.structure)
            evidence = evidence.model_copy(update={"conformation": conformation})
        return Assessment(
            verdict=verdict,
            evidence=evidence,
            same_bond_changes=same_bond_changes,
            above_reference_kcal_mol=above_kcal_mol,
            rmsd_angstrom=rmsd,
        )


def check_stereoisomers(reaction: Reaction, verdict: Verdict) -> Verdict:
    """Turn a pass into a failure unless its ends, or their mirror images, fit the stereo marks."""
    strict = Protocol(stereochemistry=True)
    first, second = (end.structure for end in verdict.trace.ends)
    mirrored = (
        first.moved_to(-first.coordinates_angstrom),
        second.moved_to(-second.coordinates_angstrom),
    )
    match = EndpointMatch(reaction, (first, second), strict)
    verdict = verdict.model_copy(update={"endpoints": match.smiles()})
    if match.passed or EndpointMatch(reaction, mirrored, strict).passed:
        return verdict
    return _failed(verdict, "endpoint_matching", match.explain())


def _failed(verdict: Verdict, stage: Stage, message: str) -> Verdict:
    return verdict.model_copy(update={"passed": False, "stage": stage, "message": message})


async def engine_result(job: Future[T]) -> T:
    """Await a calculation. An element or a charge that the engine lacks raises `NotScoredError`."""
    try:
        return await result_of(job)
    except UnsupportedError as error:
        raise NotScoredError("unsupported", str(error)) from error


def replay(briefing: Briefing, edits: tuple[Edit, ...]) -> Structure:
    """Return the geometry that a guess's edits give."""
    edited = apply_edits(briefing.reactant, edits)
    geometry = Structure(edited.numbers, edited.coordinates_angstrom)
    return geometry.with_state(briefing.charge, briefing.multiplicity)


def annotated_step(briefing: Briefing) -> tuple[BondGraph, BondChanges]:
    """Return the reactant and its bond changes, without the metal contacts that play no part."""
    before, after = map(ReactionMatcher(briefing.target).significant, briefing.graphs)
    return before, changes_between_graphs(before, after)


def follows_annotations(briefing: Briefing, trace: Trace) -> bool:
    """Return whether a path forms and breaks the briefing's bonds, up to symmetry and direction."""
    before, changes = annotated_step(briefing)
    significant = ReactionMatcher(briefing.target).significant
    ends = [significant(graph_of_structure(end.structure)) for end in trace.ends]
    return any(
        same_up_to_symmetry(before, changes, start, changes_between_graphs(start, end))
        for start, end in (ends, ends[::-1])
    )
