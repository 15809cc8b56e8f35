"""Comparing a geometry with the stereo marks of a SMILES."""

import numpy as np
from rdkit import Chem, rdBase

from rxneval.chem.bonds.alignment import closest_image
from rxneval.chem.bonds.graph import BondGraph, graph_of_molecule
from rxneval.chem.structure import Array, Structure, with_conformer

_TETRAHEDRAL = Chem.ChiralType.CHI_TETRAHEDRAL_CW, Chem.ChiralType.CHI_TETRAHEDRAL_CCW


def fits_stereochemistry(drawn: Chem.Mol, structure: Structure, graph: BondGraph) -> bool:
    """Say whether a geometry with the bonds of `graph` is a stereoisomer that `drawn` allows.

    Those bonds may be only half made, as in a TS. What `drawn` leaves unmarked is free.
    """
    if not has_stereo_marks(drawn):
        return True
    points = structure.coordinates_angstrom[closest_image(graph_of_molecule(drawn), graph)]
    # Symmetry may put a mark on another atom than the image does, so every centre is read.
    found = Chem.Mol(drawn)
    for atom in found.GetAtoms():
        _mark_centre(atom, points)
    for link in found.GetBonds():
        _mark_double_bond(link, points)
    with rdBase.BlockLogs():
        return Chem.RemoveHs(found).HasSubstructMatch(Chem.RemoveHs(drawn), useChirality=True)


def has_stereo_marks(molecule: Chem.Mol) -> bool:
    return any(atom.GetChiralTag() in _TETRAHEDRAL for atom in molecule.GetAtoms()) or any(
        link.GetStereo() > Chem.BondStereo.STEREOANY for link in molecule.GetBonds()
    )


def stereo_smiles(molecule: Chem.Mol, structure: Structure) -> str:
    """Return SMILES with the stereochemistry of a geometry that has the molecule's atom order."""
    marked = with_conformer(molecule, structure.coordinates_angstrom)
    Chem.AssignStereochemistryFrom3D(marked)
    with rdBase.BlockLogs():
        return Chem.MolToSmiles(Chem.RemoveHs(marked, sanitize=False))


def _mark_centre(atom: Chem.Atom, points: Array) -> None:
    corners = [link.GetOtherAtomIdx(atom.GetIdx()) for link in atom.GetBonds()]
    if len(corners) in (3, 4):
        first, *others = points[[*corners, atom.GetIdx()][:4]]
        # The neighbours' own tetrahedron keeps its sign when the centre is flat, as in SN2.
        atom.SetChiralTag(_TETRAHEDRAL[bool(np.linalg.det(np.array(others) - first) < 0)])


def _mark_double_bond(link: Chem.Bond, points: Array) -> None:
    begin, end = link.GetBeginAtomIdx(), link.GetEndAtomIdx()
    if link.GetBondType() != Chem.BondType.DOUBLE:
        return
    arms = [
        sorted(
            (other for other in atom.GetNeighbors() if other.GetIdx() not in (begin, end)),
            key=lambda other: -other.GetAtomicNum(),
        )
        for atom in (link.GetBeginAtom(), link.GetEndAtom())
    ]
    if all(arms):
        first, last = arms[0][0].GetIdx(), arms[1][0].GetIdx()
        axis = points[end] - points[begin]
        sideways = np.cross(axis, points[[first, last]] - points[[begin, end]])
        link.SetStereoAtoms(first, last)
        is_cis = sideways[0] @ sideways[1] > 0
        link.SetStereo(Chem.BondStereo.STEREOCIS if is_cis else Chem.BondStereo.STEREOTRANS)
