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


def briefing_for(
    problem: Problem, exam: TsExam, seed: int, is_for_finder: bool = False
) -> Briefing:
    """Return what the exam shows of a problem. The finder reads no geometry, so needs no start."""
    task, marked = problem.briefing, problem.reference.stereo_reaction
    is_aligned = exam.start == "aligned" or is_for_finder
    task = aligned_briefing(task) if is_aligned else scrambled_briefing(task, seed)
    return task.model_copy(update={"reaction": marked}) if exam.criterion == "lowest" else task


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
