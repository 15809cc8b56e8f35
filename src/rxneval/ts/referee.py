"""Validating an episode's guesses in the workers. Only this module reads the reference."""

import asyncio
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from rxneval.chem.changes import BondChanges, changes_between_graphs, same_up_to_symmetry
from rxneval.chem.editor import Edit, apply_edits
from rxneval.chem.graph import BondGraph, graph_of_structure
from rxneval.chem.matching import ReactionMatcher
from rxneval.chem.structure import HARTREE_KCAL_MOL, Structure
from rxneval.chem.xyz import format_xyz, parse_xyz
from rxneval.errors import InputError
from rxneval.qc.engines import Engine, XtbEngine
from rxneval.qc.export import write_structures
from rxneval.qc.protocol import protocol_named
from rxneval.qc.surface import UnsupportedError
from rxneval.qc.verdict import Trace, Verdict
from rxneval.runs.failures import NotScoredError, result_of
from rxneval.runs.folder import file_name
from rxneval.runs.pool import Pool
from rxneval.ts.corpus import CorpusEntry, Task
from rxneval.ts.evidence import gather_evidence, in_task_terms
from rxneval.ts.records import Guess, Judgement

T = TypeVar("T")

STORED_PATH_FRAMES = 13


@dataclass(frozen=True)
class Referee:
    """Judges the guesses of one episode. `task` is the entry's, with this episode's start."""

    entry: CorpusEntry
    task: Task
    protocol: str
    pool: Pool
    run_path: Path
    evaluation_id: str
    engine: Engine = field(default_factory=XtbEngine)

    async def judge(self, round_number: int, guess: Guess) -> Judgement:
        try:
            structure = await asyncio.to_thread(replay, self.task, guess.edits)
        except InputError as error:
            failure = Verdict(passed=False, stage="guess_preparation", message=str(error))
            return Judgement(verdict=failure)
        verdict = await self._validate(structure)
        place = f"round{round_number}-guess{guess.number}"
        return await asyncio.to_thread(self.conclude, structure, verdict, place)

    async def _validate(self, structure: Structure) -> Verdict:
        given = structure, self.task.target, protocol_named(self.protocol), None
        job = self.pool.submit_with_priority(len(structure), self.engine.validate, *given)
        return await engine_result(job)

    def conclude(self, structure: Structure, verdict: Verdict, place: str) -> Judgement:
        """Store a validated guess's geometries under the name `place`, and measure it."""
        verdict = in_task_terms(self.task, verdict)
        folder = f"structures/{file_name(self.evaluation_id)}/{place}"
        write_structures(verdict, self.run_path / folder, STORED_PATH_FRAMES)
        (self.run_path / folder / "guess.xyz").write_text(format_xyz(structure), encoding="utf-8")
        same = above = None
        if verdict.passed and verdict.energy_hartree is not None:
            same = follows_annotations(self.entry.task, verdict.trace)
            if self.engine.is_gfn2:
                gap_hartree = verdict.energy_hartree - self.entry.reference.ts_energy_hartree
                above = round(gap_hartree * HARTREE_KCAL_MOL, 2) + 0.0
        return Judgement(
            verdict=verdict.model_copy(update={"trace": Trace()}),  # the path is large, and on disk
            evidence=gather_evidence(self.task, structure, verdict.trace),
            structures=folder,
            same_bond_changes=same,
            above_reference_kcal_mol=above,
        )


async def engine_result(job: Future[T]) -> T:
    """Await a calculation. An element or a charge that the engine lacks is no fault of a model."""
    try:
        return await result_of(job)
    except UnsupportedError as error:
        raise NotScoredError("unsupported", str(error)) from error


def replay(task: Task, edits: tuple[Edit, ...]) -> Structure:
    """Return the geometry of a guess."""
    edited = apply_edits(parse_xyz(task.reactant_xyz), edits)
    return Structure(edited.numbers, edited.coordinates_angstrom).stating(
        task.charge, task.multiplicity
    )


def annotated_step(task: Task) -> tuple[BondGraph, BondChanges]:
    """Return the reactant and its bond changes, without the metal contacts that play no part."""
    significant = ReactionMatcher(task.target).significant
    before = graph_of_structure(parse_xyz(task.reactant_xyz))
    bonds = (before.bonds - task.changes.broken_bonds) | task.changes.formed_bonds
    before, after = significant(before), significant(BondGraph(before.numbers, bonds))
    return before, changes_between_graphs(before, after)


def follows_annotations(task: Task, trace: Trace) -> bool:
    """Say whether a path forms and breaks the task's bonds, up to symmetry and direction."""
    before, wanted = annotated_step(task)
    significant = ReactionMatcher(task.target).significant
    ends = [significant(graph_of_structure(end.structure)) for end in trace.ends]
    return any(
        same_up_to_symmetry(before, wanted, start, changes_between_graphs(start, end))
        for start, end in (ends, ends[::-1])
    )
