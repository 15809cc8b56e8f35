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
    """Return what the exam shows of a problem. The finder uses no geometry, so needs no new one."""
    if exam.start == "aligned" or is_for_finder:
        briefing = aligned_briefing(problem.briefing)
    else:
        briefing = scrambled_briefing(problem.briefing, seed)
    if exam.criterion == "lowest":
        return briefing.model_copy(update={"reaction": problem.reference.stereo_reaction})
    return briefing


def aligned_briefing(briefing: Briefing) -> Briefing:
    """Return the corpus's briefing without its XYZ comment, which might name the reaction."""
    return _starting_from(briefing, briefing.reactant)


def scrambled_briefing(briefing: Briefing, seed: int) -> Briefing:
    """Return the briefing with the reactant in a new, relaxed conformation and a random pose."""
    reactant = briefing.reactant

    def relax_molecule(molecule: Structure, charge: int) -> Structure | None:
        spin = briefing.multiplicity if len(molecule) == len(reactant) else None
        try:
            surface = choose_engine().surface(
                molecule, charge, fitting_multiplicity(molecule.numbers, charge, spin)
            )
            with one_thread():
                return relax(surface, molecule).structure
        except (SurfaceError, InputError):
            return None

    return _starting_from(
        briefing, scrambled(reactant, briefing.charge, briefing.multiplicity, seed, relax_molecule)
    )


def _starting_from(briefing: Briefing, reactant: Structure) -> Briefing:
    return briefing.model_copy(update={"reactant_xyz": format_xyz(reactant)})
