"""Screens one candidate: the validator, then checks that the reaction makes a fair problem.

A candidate that passes is written as a briefing and a reference.
"""

import hashlib
from typing import Annotated

import numpy as np
from pydantic import BaseModel
from rdkit import Chem

from rxneval.chem.bonds.changes import changes_between_molecules
from rxneval.chem.bonds.graph import find_isomorphism, graph_of_molecule, graph_of_structure
from rxneval.chem.bonds.lewis import lewis_structure
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.elements import METALS
from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.reaction import canonical_smiles, parse_smiles
from rxneval.chem.structure import Structure, kcal_mol
from rxneval.errors import InputError, RxnevalError
from rxneval.qc.engines import choose_engine
from rxneval.qc.protocol import protocol_named
from rxneval.qc.search.relax import relax
from rxneval.qc.surface import SurfaceError
from rxneval.qc.validate import validate_guess
from rxneval.qc.validator import Validation
from rxneval.qc.verdict import STAGES, Frame
from rxneval.ts.problems import STORED_AS_TASK, Briefing, Reference
from rxneval.ts.screen.candidates import Candidate

# The checks that can reject a candidate, in the order in which they run.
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
# Below this, an end is almost the saddle, so the given reactant would be the answer.
MIN_BARRIER_KCAL_MOL = 0.1
# A unit displacement along the mode must change the reacting bonds' lengths by this much.
_MIN_MODE_STRETCH = 0.3
_BOND_FACTORS = 1.15, 1.35
_NOISE_ANGSTROM = 0.03
_DISTURBED_TRIALS = 2


class Screened(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """Either a briefing with its reference, or the first check that failed."""

    lost_at: str | None = None
    message: str = ""
    briefing: Annotated[Briefing | None, STORED_AS_TASK] = None
    reference: Reference | None = None

    @property
    def state(self) -> str:
        return f"lost at {self.lost_at}" if self.lost_at else "passed"


class _RejectedError(Exception):
    """A check has rejected the candidate."""

    def __init__(self, check: str | None, message: str) -> None:
        super().__init__(message)
        self.check = check


def screen_candidate(candidate: Candidate) -> Screened:
    """Screen with the `fast` protocol first, and confirm with `paper`."""
    charge, multiplicity = candidate.charge, candidate.multiplicity
    try:
        rough_saddle, _, _ = _validate_candidate(candidate, candidate.structure, "fast")
        saddle, imaginary_cm1, irc_ends = _validate_candidate(
            candidate, rough_saddle.structure, "paper"
        )
        ends = (
            _relax_end(irc_ends[0], charge, multiplicity),
            _relax_end(irc_ends[1], charge, multiplicity),
        )
        briefing, reference = describe_reaction(saddle, imaginary_cm1, ends, charge, multiplicity)
        _check_metal_contacts(briefing, ends)
        _check_barriers(reference)
        _check_repeatable(saddle.structure, briefing, int(candidate.fingerprint, 16))
    except _RejectedError as error:
        return Screened(lost_at=error.check, message=str(error))
    except LewisError as error:
        return Screened(lost_at="lewis_structure", message=str(error))
    except InputError as error:
        return Screened(lost_at="guess_preparation", message=str(error))
    return Screened(briefing=briefing, reference=reference)


def _validate_candidate(
    candidate: Candidate, start: Structure, protocol: str
) -> tuple[Frame, float, tuple[Frame, ...]]:
    """Return the saddle, its imaginary wavenumber, and the ends with the reactant first."""
    surface = choose_engine().surface(start, candidate.charge, candidate.multiplicity)
    verdict = Validation(surface, protocol_named(protocol), None).run(start, candidate.stated)
    saddle, mode, ends = verdict.trace.optimized, verdict.trace.imaginary_mode, verdict.trace.ends
    if not verdict.passed or saddle is None or mode is None:
        raise _RejectedError(verdict.stage, verdict.message)
    (imaginary_cm1,) = verdict.imaginary_cm1
    if candidate.stated is None and ends[1].energy_hartree > ends[0].energy_hartree:
        ends = ends[::-1]
    before, after = (graph_of_structure(end.structure) for end in ends)
    if before == after:
        raise _RejectedError("no_bond_change", "The two ends of the IRC have the same bonds.")
    if -imaginary_cm1 <= MIN_IMAGINARY_CM1:
        raise _RejectedError("soft_mode", f"The imaginary mode is only {-imaginary_cm1:.0f}i cm⁻¹.")
    first, second = np.array(sorted(before.bonds ^ after.bonds)).T
    vectors = np.subtract(*saddle.structure.coordinates_angstrom[[first, second]])
    stretches = (vectors * (mode[first] - mode[second])).sum(axis=1)
    if np.linalg.norm(stretches / np.linalg.norm(vectors, axis=1)) < _MIN_MODE_STRETCH:
        raise _RejectedError(
            "spectator_mode", "The imaginary mode hardly moves the reacting bonds."
        )
    return saddle, imaginary_cm1, ends


def _relax_end(end: Frame, charge: int, multiplicity: int) -> Frame:
    """Relax an end further, since a loose complex may have run out of steps."""
    try:
        relaxed = relax(choose_engine().surface(end.structure, charge, multiplicity), end.structure)
    except SurfaceError as error:
        raise _RejectedError("endpoint_optimization", f"{error}.") from error
    graphs = [graph_of_structure(relaxed.structure, factor) for factor in _BOND_FACTORS]
    graphs.append(graph_of_structure(end.structure))
    if len({graph.without(graph.metal_contacts()) for graph in graphs}) > 1:
        raise _RejectedError("ambiguous_bonds", "An end has a bond close to the limit of a bond.")
    return relaxed


def _check_metal_contacts(briefing: Briefing, ends: tuple[Frame, Frame]) -> None:
    """A contact to a metal may lie near the limit only if no verdict depends on it."""
    matcher = ReactionMatcher(briefing.target)
    for factor in _BOND_FACTORS:
        if not matcher.joins(*(graph_of_structure(end.structure, factor) for end in ends)):
            raise _RejectedError(
                "ambiguous_bonds", "A metal's bond is close to the limit of a bond."
            )


def _check_barriers(reference: Reference) -> None:
    lower = reference.barrier_kcal_mol - max(0, reference.reaction_energy_kcal_mol)
    if lower < MIN_BARRIER_KCAL_MOL:
        raise _RejectedError("no_barrier", f"The saddle is only {lower:.2f} kcal/mol above an end.")


def _check_repeatable(saddle: Structure, briefing: Briefing, seed: int) -> None:
    noises = np.random.default_rng(seed).normal(size=(_DISTURBED_TRIALS, len(saddle), 3))
    for noise in noises:
        disturbed = saddle.moved_to(saddle.coordinates_angstrom + _NOISE_ANGSTROM * noise)
        verdict = validate_guess(disturbed, briefing.target, "fast")
        if not verdict.passed:
            raise _RejectedError("not_repeatable", f"From a disturbed geometry: {verdict.message}")


class LewisError(RxnevalError):
    """An end of the path has no Lewis structure that a chemist would write."""


def describe_reaction(
    saddle: Frame, imaginary_cm1: float, ends: tuple[Frame, Frame], charge: int, multiplicity: int
) -> tuple[Briefing, Reference]:
    """Return the briefing and its reference, numbered and oriented by the reactant alone."""
    start, finish = ends
    before = lewis_structure(start.structure, charge, multiplicity)
    after = lewis_structure(finish.structure, charge, multiplicity, like=before)
    smiles = [_checked_smiles(side, charge, multiplicity) for side in (before, after)]
    order = _unbiased_order(start.structure, smiles[0])
    changes = changes_between_molecules(
        *(Chem.RenumberAtoms(molecule, order) for molecule in (before, after))
    )
    reactant_xyz, ts_xyz, product_xyz = (
        format_xyz(structure.reordered(order))
        for structure in _in_frame_of_first(start.structure, saddle.structure, finish.structure)
    )
    briefing = Briefing(
        reaction=">>".join(smiles),
        charge=charge,
        multiplicity=multiplicity,
        reactant_xyz=reactant_xyz,
        **changes.model_dump(),
    )
    return briefing, Reference(
        ts_xyz=ts_xyz,
        product_xyz=product_xyz,
        ts_energy_hartree=round(saddle.energy_hartree, 7),
        imaginary_cm1=round(imaginary_cm1, 1),
        barrier_kcal_mol=kcal_mol(saddle.energy_hartree - start.energy_hartree),
        reaction_energy_kcal_mol=kcal_mol(finish.energy_hartree - start.energy_hartree),
    )


def _checked_smiles(molecule: Chem.Mol, charge: int, multiplicity: int) -> str:
    try:
        parsed = parse_smiles(canonical_smiles(molecule))
    except InputError as error:
        raise LewisError(str(error)) from error
    smiles = canonical_smiles(parsed)
    if find_isomorphism(graph_of_molecule(parsed), graph_of_molecule(molecule)) is None:
        raise LewisError(f"{smiles} does not have the bonds of the geometry.")
    atoms = [atom for atom in parsed.GetAtoms() if atom.GetAtomicNum() not in METALS]
    # A singlet carbene is one centre with a pair. Two spare radicals apart are a diradical,
    # which a single determinant does not describe.
    open_shells = sum(atom.GetNumRadicalElectrons() % 2 for atom in atoms)
    if open_shells > multiplicity - 1:
        raise LewisError(f"{smiles} has more radical centres than its multiplicity.")
    if Chem.GetFormalCharge(parsed) != charge or any(
        abs(atom.GetFormalCharge()) > 1 for atom in atoms
    ):
        raise LewisError(f"{smiles} has implausible formal charges.")
    return smiles


def _unbiased_order(reactant: Structure, smiles: str) -> list[int]:
    """Number the atoms as the SMILES does. Equivalent atoms are shuffled, to give no hint."""
    seed = hashlib.sha256(format_xyz(reactant).encode()).digest()
    shuffle = np.random.default_rng(list(seed)).permutation(len(reactant)).tolist()
    image = find_isomorphism(
        graph_of_molecule(parse_smiles(smiles)), graph_of_structure(reactant.reordered(shuffle))
    )
    assert image is not None  # `_checked_smiles` has compared these graphs
    return [shuffle[atom] for atom in image]


def _in_frame_of_first(*structures: Structure) -> list[Structure]:
    """Move all rigidly, so that the first lies on its own principal axes."""
    centre = structures[0].coordinates_angstrom.mean(axis=0)
    axes = np.linalg.svd(structures[0].coordinates_angstrom - centre)[2].T
    axes[:, 2] *= np.linalg.det(axes)  # a rotation, never a mirror
    return [
        structure.moved_to((structure.coordinates_angstrom - centre) @ axes)
        for structure in structures
    ]
