"""The reactant geometry that an episode starts from."""

from rxneval.chem.conformers import scrambled
from rxneval.chem.reaction import fitting_multiplicity
from rxneval.chem.structure import Structure
from rxneval.chem.xyz import format_xyz, parse_xyz
from rxneval.errors import InputError
from rxneval.qc.relax import relax
from rxneval.qc.surface import SurfaceError
from rxneval.qc.validator import one_thread
from rxneval.qc.xtb import XtbSurface
from rxneval.ts.corpus import Task


def aligned_task(task: Task) -> Task:
    """Return the task as the corpus has it, but for the XYZ comment, which might name it."""
    return _starting_from(task, parse_xyz(task.reactant_xyz))


def scrambled_task(task: Task, seed: int) -> Task:
    """Return the task with a fresh reactant: like the aligned one a minimum, but in no pose."""
    reactant = parse_xyz(task.reactant_xyz)

    def settle(molecule: Structure, charge: int) -> Structure | None:
        spin = task.multiplicity if len(molecule) == len(reactant) else None
        try:
            surface = XtbSurface(
                molecule, charge, fitting_multiplicity(molecule.numbers, charge, spin)
            )
            with one_thread():
                return relax(surface, molecule).structure
        except (SurfaceError, InputError):
            return None

    return _starting_from(task, scrambled(reactant, task.charge, task.multiplicity, seed, settle))


def _starting_from(task: Task, reactant: Structure) -> Task:
    return task.model_copy(update={"reactant_xyz": format_xyz(reactant)})
