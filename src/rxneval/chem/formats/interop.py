"""Structures to and from ASE and RDKit. All three use ångström, and keep the atoms' order."""

from typing import TYPE_CHECKING

import numpy as np
from rdkit import Chem

from rxneval.chem.bonds.lewis import lewis_structure
from rxneval.chem.reaction import state_of
from rxneval.chem.structure import Structure, with_conformer
from rxneval.errors import InputError

if TYPE_CHECKING:
    from ase import Atoms


def to_ase(
    structure: Structure, charge: int | None = None, multiplicity: int | None = None
) -> "Atoms":
    """Convert a structure to `ase.Atoms`.

    Args:
        structure: The geometry.
        charge: The total charge. The default is the structure's, or 0.
        multiplicity: 2S + 1. The default is the structure's, or the lowest possible.

    Returns:
        Atoms in ångström, with the charge and spin in both forms that calculators read. The initial
        charges and magnetic moments sum to the charge and the number of unpaired electrons.
        `info["charge"]` and `info["spin"]` are the charge and the multiplicity.

    Raises:
        InputError: The charge or multiplicity is impossible, or conflicts with the structure's.
    """
    from ase import Atoms

    charge, multiplicity = state_of(structure, charge, multiplicity)
    # All on one atom, so that the sums are whole numbers: some calculators truncate them.
    heaviest = np.arange(len(structure)) == np.argmax(structure.numbers)
    return Atoms(
        numbers=structure.numbers,
        positions=structure.coordinates_angstrom,
        charges=charge * heaviest,
        magmoms=(multiplicity - 1) * heaviest,
        info={"charge": charge, "spin": multiplicity},
    )


def from_ase(atoms: "Atoms") -> Structure:
    """Convert `ase.Atoms` to a structure.

    Args:
        atoms: An isolated molecule or complex, in ångström.

    Returns:
        The structure, with any charge and multiplicity that `atoms.info`, the initial charges or
        the initial magnetic moments give.

    Raises:
        InputError: The atoms are periodic or empty, or include a dummy atom.
    """
    if atoms.pbc.any():
        raise InputError("The atoms are periodic. For a molecule in a box, set pbc to False.")
    charge = atoms.info.get("charge", round(atoms.get_initial_charges().sum()) or None)
    unpaired = round(abs(atoms.get_initial_magnetic_moments().sum()))
    multiplicity = atoms.info.get("multiplicity") or atoms.info.get("spin") or unpaired + 1
    is_stated = unpaired or {"multiplicity", "spin"} & atoms.info.keys()
    structure = _checked(Structure(tuple(atoms.numbers), atoms.positions))
    return structure.with_state(
        None if charge is None else int(charge), int(multiplicity) if is_stated else None
    )


def to_rdkit(
    structure: Structure, charge: int | None = None, multiplicity: int | None = None
) -> Chem.Mol:
    """Convert a structure to an RDKit molecule.

    Args:
        structure: The geometry.
        charge: The total charge. The default is the structure's, or 0.
        multiplicity: 2S + 1. The default is the structure's, or the lowest possible.

    Returns:
        A molecule with one conformer in ångström, and the Lewis structure and stereochemistry that
        best fit the geometry.

    Raises:
        InputError: The charge or multiplicity is impossible, or conflicts with the structure's.
    """
    lewis = lewis_structure(structure, *state_of(structure, charge, multiplicity))
    molecule = with_conformer(lewis, structure.coordinates_angstrom)
    Chem.SanitizeMol(molecule, Chem.SANITIZE_SETCONJUGATION | Chem.SANITIZE_SETHYBRIDIZATION)
    Chem.AssignStereochemistryFrom3D(molecule)
    return molecule


def from_rdkit(molecule: Chem.Mol, conformer_id: int = -1) -> Structure:
    """Convert one conformer of an RDKit molecule to a structure.

    Args:
        molecule: A molecule with explicit hydrogens and a 3D conformer, in ångström.
        conformer_id: The conformer's id. The default takes the first.

    Returns:
        The structure, with the molecule's formal charge if that is not zero.

    Raises:
        InputError: The molecule has implicit hydrogens, a dummy atom, or no such 3D conformer.
    """
    if any(atom.GetTotalNumHs() for atom in molecule.GetAtoms()):
        raise InputError("The molecule has hydrogens with no coordinates. Use Chem.AddHs first.")
    matching = (
        candidate
        for candidate in molecule.GetConformers()
        if conformer_id in (-1, candidate.GetId())
    )
    conformer = next(matching, None)
    if conformer is None or not conformer.Is3D():
        raise InputError("The molecule has no such 3D conformer. Use AllChem.EmbedMolecule first.")
    numbers = tuple(atom.GetAtomicNum() for atom in molecule.GetAtoms())
    charge = Chem.GetFormalCharge(molecule) or None
    return _checked(Structure(numbers, conformer.GetPositions(), charge=charge))


def _checked(structure: Structure) -> Structure:
    if not structure.numbers or 0 in structure.numbers:
        raise InputError("A structure needs at least one atom, and may have no dummy atoms.")
    return structure
