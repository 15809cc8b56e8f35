"""Replacing a hydrogen by a group.

The group's first atom takes the hydrogen's number, and its other atoms come last, so a geometry
and a molecule with the same atom order still have the same order afterwards.
"""

from functools import cache

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers
from scipy.spatial.transform import Rotation

from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, VDW_RADII_ANGSTROM
from rxneval.chem.reaction import parse_smiles
from rxneval.chem.structure import Structure

_ROTATIONS_TRIED = 24


def substituted_molecule(molecule: Chem.Mol, hydrogen: int, group_smiles: str) -> Chem.Mol:
    """Replace a hydrogen by a group, whose SMILES starts at the bonding atom: "OC" is methoxy."""
    group = _on_methyl(group_smiles)
    atoms = _group_atoms(group)
    result = Chem.RWMol(molecule)
    result.ReplaceAtom(hydrogen, group.GetAtomWithIdx(atoms[0]))
    new_index = {atoms[0]: hydrogen}
    new_index |= {atom: result.AddAtom(group.GetAtomWithIdx(atom)) for atom in atoms[1:]}
    for bond in group.GetBonds():
        ends = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()
        if all(end in new_index for end in ends):
            result.AddBond(new_index[ends[0]], new_index[ends[1]], bond.GetBondType())
    result.UpdatePropertyCache(strict=False)
    return result.GetMol()


def substituted_structure(
    structure: Structure, carrier: int, hydrogen: int, group_smiles: str
) -> Structure:
    """Put the group along the bond from `carrier` to `hydrogen`, rotated to clash least."""
    group = _on_methyl(group_smiles)
    atoms = _group_atoms(group)
    numbers = [group.GetAtomWithIdx(atom).GetAtomicNum() for atom in atoms]
    drawn = group.GetConformer().GetPositions()
    points = structure.coordinates_angstrom.copy()
    axis = points[hydrogen] - points[carrier]
    axis /= np.linalg.norm(axis)
    aligned = Rotation.align_vectors(axis, drawn[1] - drawn[0])[0].apply(drawn[atoms] - drawn[1])
    length = COVALENT_RADII_ANGSTROM[[structure.numbers[carrier], numbers[0]]].sum()
    poses = [
        points[carrier] + length * axis + Rotation.from_rotvec(angle * axis).apply(aligned)
        for angle in np.linspace(0, 2 * np.pi, _ROTATIONS_TRIED, endpoint=False)
    ]
    others = [atom for atom in range(len(structure)) if atom not in (carrier, hydrogen)]
    reach = np.add.outer(VDW_RADII_ANGSTROM[numbers], VDW_RADII_ANGSTROM[list(structure.numbers)])
    crowding = [
        ((reach[:, others] / np.linalg.norm(pose[:, None] - points[others], axis=2)) ** 6).sum()
        for pose in poses
    ]
    best = poses[int(np.argmin(crowding))]
    points[hydrogen] = best[0]
    elements = [*structure.numbers, *numbers[1:]]
    elements[hydrogen] = numbers[0]
    return Structure(tuple(elements), np.vstack([points, best[1:]]))


def group_size(group_smiles: str) -> int:
    """Return the number of atoms in a group, hydrogens included."""
    return len(_group_atoms(_on_methyl(group_smiles)))


@cache
def _on_methyl(group_smiles: str) -> Chem.Mol:
    """Return the group bonded to a methyl carbon, which is atom 0, with a 3D geometry."""
    molecule = parse_smiles(f"C{group_smiles}")
    rdDistGeom.EmbedMolecule(molecule, randomSeed=1)
    rdForceFieldHelpers.MMFFOptimizeMolecule(molecule)
    return molecule


def _group_atoms(on_methyl: Chem.Mol) -> list[int]:
    methyl = {0, *(atom.GetIdx() for atom in on_methyl.GetAtomWithIdx(0).GetNeighbors())} - {1}
    return [atom for atom in range(on_methyl.GetNumAtoms()) if atom not in methyl]
