"""Naming a geometry's stereoisomer, and comparing it with the stereo marks of a SMILES."""

import re

import numpy as np
from rdkit import Chem, rdBase

from rxneval.chem.bonds.alignment import closest_image
from rxneval.chem.bonds.graph import BondGraph, graph_of_molecule
from rxneval.chem.elements import METALS
from rxneval.chem.reaction import parse_smiles, without_labels
from rxneval.chem.structure import Array, Structure

_PYRAMIDAL = 15, 16, 33, 34  # with three bonds
_TETRAHEDRAL = Chem.ChiralType.CHI_TETRAHEDRAL_CW, Chem.ChiralType.CHI_TETRAHEDRAL_CCW


def fits_stereochemistry(drawn: Chem.Mol, structure: Structure, graph: BondGraph) -> bool:
    """Say whether a geometry with the bonds of `graph` is a stereoisomer that `drawn` allows.

    Those bonds may be only half made, as in a TS. What `drawn` leaves unmarked is free.
    """
    drawn = Chem.Mol(drawn)
    for atom in filter(_is_oxoacid_centre, drawn.GetAtoms()):
        atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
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


def stereo_smiles(molecule: Chem.Mol, points: Array) -> str:
    """Return canonical SMILES with the stereochemistry of points in the molecule's atom order.

    What turns over at room temperature is left unmarked, and so is all that touches a metal.
    """
    found = without_labels(molecule)
    Chem.RemoveStereochemistry(found)
    for atom in filter(_holds_its_shape, found.GetAtoms()):
        if atom.GetDegree() == 4 or atom.GetAtomicNum() in _PYRAMIDAL:
            _mark_centre(atom, points)
    for link in found.GetBonds():
        if all(map(_holds_its_shape, (link.GetBeginAtom(), link.GetEndAtom()))):
            _mark_double_bond(link, points)
    with rdBase.BlockLogs():
        found = Chem.RemoveHs(found, sanitize=False)
        Chem.SetDoubleBondNeighborDirections(found)
        smiles = Chem.MolToSmiles(found)
        # Reading it again drops the marks that say nothing.
        return Chem.MolToSmiles(read) if (read := Chem.MolFromSmiles(smiles)) else smiles


def stereoisomer(drawn: Chem.Mol, structure: Structure, graph: BondGraph) -> str:
    """Name the stereoisomer of `drawn` that a geometry with the bonds of `graph` is."""
    image = closest_image(graph_of_molecule(drawn), graph)
    return stereo_smiles(drawn, structure.coordinates_angstrom[image])


def up_to_mirror_image(smiles: str) -> str:
    """Return one text for a molecule or a reaction and for its mirror image."""
    mirrored = re.sub("@@?", lambda mark: "@" * (3 - len(mark[0])), smiles)
    return min(">>".join(map(plain_smiles, each.split(">>"))) for each in (smiles, mirrored))


def plain_smiles(smiles: str) -> str:
    """Return canonical SMILES with its stereo marks, but no atom maps or isotopes."""
    with rdBase.BlockLogs():
        plain = Chem.RemoveHs(without_labels(parse_smiles(smiles)))
        return Chem.MolToSmiles(Chem.MolFromSmiles(Chem.MolToSmiles(plain)) or plain)


def _holds_its_shape(atom: Chem.Atom) -> bool:
    around = [other.GetAtomicNum() for other in atom.GetNeighbors()]
    is_imine_nh = len(around) == 2 and 1 in around
    is_free = METALS.isdisjoint([atom.GetAtomicNum(), *around])
    turns_over = is_imine_nh or _is_oxoacid_centre(atom) or atom.GetNumRadicalElectrons()
    return is_free and not turns_over


def _is_oxoacid_centre(atom: Chem.Atom) -> bool:
    """In a phosphate, say, =O and O⁻ differ only as drawn, and OH only by a mobile proton."""
    if atom.GetAtomicNum() not in _PYRAMIDAL:
        return False
    ends = [
        (other.GetAtomicNum(), other.GetIsotope())
        for other in atom.GetNeighbors()
        if other.GetAtomicNum() in (8, 16)
        and sum(each.GetAtomicNum() > 1 for each in other.GetNeighbors()) == 1
    ]
    return len(set(ends)) < len(ends)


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
