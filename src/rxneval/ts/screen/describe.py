"""Writing down a reaction path as a task that gives nothing else away."""

import hashlib

import numpy as np
from rdkit import Chem

from rxneval.chem.bonds.changes import changes_between_molecules
from rxneval.chem.bonds.graph import find_isomorphism, graph_of_molecule, graph_of_structure
from rxneval.chem.bonds.lewis import lewis_structure
from rxneval.chem.elements import METALS
from rxneval.chem.formats.xyz import format_xyz
from rxneval.chem.reaction import canonical_smiles, parse_smiles
from rxneval.chem.structure import Structure, kcal_mol
from rxneval.errors import InputError, RxnevalError
from rxneval.qc.verdict import Frame
from rxneval.ts.problems import Briefing, Reference


class LewisError(RxnevalError):
    """An end of the path has no Lewis structure that a chemist would write."""


def describe_reaction(
    saddle: Frame, imaginary_cm1: float, ends: tuple[Frame, Frame], charge: int, multiplicity: int
) -> tuple[Briefing, Reference]:
    """Return the task and its reference, numbered and oriented by the reactant alone."""
    start, finish = ends
    before = lewis_structure(start.structure, charge, multiplicity)
    after = lewis_structure(finish.structure, charge, multiplicity, like=before)
    smiles = [_sensible_smiles(side, charge, multiplicity) for side in (before, after)]
    order = _neutral_order(start.structure, smiles[0])
    changes = changes_between_molecules(*(Chem.RenumberAtoms(m, order) for m in (before, after)))
    reactant_xyz, ts_xyz, product_xyz = (
        format_xyz(structure.reordered(order))
        for structure in _in_frame_of_first(start.structure, saddle.structure, finish.structure)
    )
    task = Briefing(
        reaction=">>".join(smiles),
        charge=charge,
        multiplicity=multiplicity,
        reactant_xyz=reactant_xyz,
        **changes.model_dump(),
    )
    return task, Reference(
        ts_xyz=ts_xyz,
        product_xyz=product_xyz,
        ts_energy_hartree=round(saddle.energy_hartree, 7),
        imaginary_cm1=round(imaginary_cm1, 1),
        barrier_kcal_mol=kcal_mol(saddle.energy_hartree - start.energy_hartree),
        reaction_energy_kcal_mol=kcal_mol(finish.energy_hartree - start.energy_hartree),
    )


def _sensible_smiles(molecule: Chem.Mol, charge: int, multiplicity: int) -> str:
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
    if Chem.GetFormalCharge(parsed) != charge or any(abs(a.GetFormalCharge()) > 1 for a in atoms):
        raise LewisError(f"{smiles} has implausible formal charges.")
    return smiles


def _neutral_order(reactant: Structure, smiles: str) -> list[int]:
    """Number the atoms as the SMILES does. Which of equivalent atoms reacts is left to chance."""
    seed = hashlib.sha256(format_xyz(reactant).encode()).digest()
    shuffle = np.random.default_rng(list(seed)).permutation(len(reactant)).tolist()
    image = find_isomorphism(
        graph_of_molecule(parse_smiles(smiles)), graph_of_structure(reactant.reordered(shuffle))
    )
    assert image is not None  # `_sensible_smiles` has compared these graphs
    return [shuffle[atom] for atom in image]


def _in_frame_of_first(*structures: Structure) -> list[Structure]:
    """Move all rigidly, so that the first lies on its own principal axes."""
    centre = structures[0].coordinates_angstrom.mean(axis=0)
    axes = np.linalg.svd(structures[0].coordinates_angstrom - centre)[2].T
    axes[:, 2] *= np.linalg.det(axes)  # a rotation, never a mirror
    return [each.moved_to((each.coordinates_angstrom - centre) @ axes) for each in structures]
