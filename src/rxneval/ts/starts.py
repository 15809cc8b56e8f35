"""The reactant geometry that an episode starts from."""

from rxneval.chem.conformers import scrambled
from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.reaction import fitting_multiplicity
from rxneval.chem.structure import Structure
from rxneval.errors import InputError
from rxneval.qc.engines import choose_engine
from rxneval.qc.search.relax import relax
from rxneval.qc.surface import SurfaceError
from rxneval.qc.validator import one_thread
from rxneval.ts.exam import TsExam
from rxneval.ts.problems import Briefing, Problem
from rxneval.workers.pool import URGENT, Pool, result_of


async def briefing_for(problem: Problem, exam: TsExam, seed: int, pool: Pool) -> Briefing:
    if exam.start == "aligned":
        return aligned_briefing(problem.task)
    return await result_of(
        pool.submit_with_priority(URGENT, scrambled_briefing, problem.task, seed)
    )


def aligned_briefing(task: Briefing) -> Briefing:
    """Return the task as the corpus has it, but for the XYZ comment, which might name it."""
    return _starting_from(task, task.reactant)


def scrambled_briefing(task: Briefing, seed: int) -> Briefing:
    """Return the task with a fresh reactant: like the aligned one a minimum, but in no pose."""
    reactant = task.reactant

    def settle(molecule: Structure, charge: int) -> Structure | None:
        spin = task.multiplicity if len(molecule) == len(reactant) else None
        try:
            surface = choose_engine().surface(
                molecule, charge, fitting_multiplicity(molecule.numbers, charge, spin)
            )
            with one_thread():
                return relax(surface, molecule).structure
        except (SurfaceError, InputError):
            return None

    return _starting_from(task, scrambled(reactant, task.charge, task.multiplicity, seed, settle))


def _starting_from(task: Briefing, reactant: Structure) -> Briefing:
    return task.model_copy(update={"reactant_xyz": format_xyz(reactant)})
