"""Finding a geometry's stereoisomer, and comparing it with the stereo marks of a SMILES."""

import re

import numpy as np
from rdkit import Chem, rdBase

from rxneval.chem.bonds.alignment import closest_image
from rxneval.chem.bonds.graph import BondGraph, graph_of_molecule
from rxneval.chem.elements import METALS
from rxneval.chem.reaction import parse_smiles, without_labels
from rxneval.chem.structure import Array, Structure

_PYRAMIDAL = 15, 16, 33, 34  # P, S, As and Se, which are stereocentres with three bonds
_TETRAHEDRAL = Chem.ChiralType.CHI_TETRAHEDRAL_CW, Chem.ChiralType.CHI_TETRAHEDRAL_CCW


def fits_stereochemistry(drawn: Chem.Mol, structure: Structure, graph: BondGraph) -> bool:
    """Say whether a geometry with the bonds of `graph` is a stereoisomer that `drawn` allows.

    Those bonds may be partial, as in a TS. Centres that `drawn` leaves unmarked can be either way.
    """
    drawn = Chem.Mol(drawn)
    for atom in filter(_is_oxoacid_centre, drawn.GetAtoms()):
        atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
    if not has_stereo_marks(drawn):
        return True
    points = structure.coordinates_angstrom[closest_image(graph_of_molecule(drawn), graph)]
    # In a symmetric molecule a mark may belong to an equivalent atom, so every centre is read.
    actual = Chem.Mol(drawn)
    for atom in actual.GetAtoms():
        _mark_centre(atom, points)
    for bond in actual.GetBonds():
        _mark_double_bond(bond, points)
    with rdBase.BlockLogs():
        return Chem.RemoveHs(actual).HasSubstructMatch(Chem.RemoveHs(drawn), useChirality=True)


def has_stereo_marks(molecule: Chem.Mol) -> bool:
    return any(atom.GetChiralTag() in _TETRAHEDRAL for atom in molecule.GetAtoms()) or any(
        bond.GetStereo() > Chem.BondStereo.STEREOANY for bond in molecule.GetBonds()
    )


def stereo_smiles(molecule: Chem.Mol, points: Array) -> str:
    """Return canonical SMILES with the stereochemistry of points in the molecule's atom order.

    Centres that invert at room temperature are left unmarked, and so are atoms bound to a metal.
    """
    actual = without_labels(molecule)
    Chem.RemoveStereochemistry(actual)
    for atom in filter(_has_stable_configuration, actual.GetAtoms()):
        if atom.GetDegree() == 4 or atom.GetAtomicNum() in _PYRAMIDAL:
            _mark_centre(atom, points)
    for bond in actual.GetBonds():
        if all(map(_has_stable_configuration, (bond.GetBeginAtom(), bond.GetEndAtom()))):
            _mark_double_bond(bond, points)
    with rdBase.BlockLogs():
        actual = Chem.RemoveHs(actual, sanitize=False)
        Chem.SetDoubleBondNeighborDirections(actual)
        smiles = Chem.MolToSmiles(actual)
        # Parsing it again removes the marks on atoms that are not stereocentres.
        parsed = Chem.MolFromSmiles(smiles)
        return Chem.MolToSmiles(parsed) if parsed else smiles


def stereoisomer(drawn: Chem.Mol, structure: Structure, graph: BondGraph) -> str:
    """Return the SMILES of `drawn` with the stereochemistry of a geometry with `graph`'s bonds."""
    image = closest_image(graph_of_molecule(drawn), graph)
    return stereo_smiles(drawn, structure.coordinates_angstrom[image])


def up_to_mirror_image(smiles: str) -> str:
    """Return a SMILES that is the same for a molecule or reaction and for its mirror image."""
    mirrored = re.sub("@@?", lambda mark: "@@" if mark[0] == "@" else "@", smiles)
    return min(">>".join(map(plain_smiles, text.split(">>"))) for text in (smiles, mirrored))


def plain_smiles(smiles: str) -> str:
    """Return canonical SMILES with its stereo marks, but no atom maps or isotopes."""
    with rdBase.BlockLogs():
        plain = Chem.RemoveHs(without_labels(parse_smiles(smiles)))
        return Chem.MolToSmiles(Chem.MolFromSmiles(Chem.MolToSmiles(plain)) or plain)


def _has_stable_configuration(atom: Chem.Atom) -> bool:
    neighbours = [other.GetAtomicNum() for other in atom.GetNeighbors()]
    is_imine_nh = len(neighbours) == 2 and 1 in neighbours
    is_metal_free = METALS.isdisjoint([atom.GetAtomicNum(), *neighbours])
    inverts = is_imine_nh or _is_oxoacid_centre(atom) or atom.GetNumRadicalElectrons()
    return is_metal_free and not inverts


def _is_oxoacid_centre(atom: Chem.Atom) -> bool:
    """Say whether two of the atom's O or S atoms differ only by a charge or a proton."""
    if atom.GetAtomicNum() not in _PYRAMIDAL:
        return False
    ends = [
        (other.GetAtomicNum(), other.GetIsotope())
        for other in atom.GetNeighbors()
        if other.GetAtomicNum() in (8, 16)
        and sum(neighbour.GetAtomicNum() > 1 for neighbour in other.GetNeighbors()) == 1
    ]
    return len(set(ends)) < len(ends)


def _mark_centre(atom: Chem.Atom, points: Array) -> None:
    corners = [bond.GetOtherAtomIdx(atom.GetIdx()) for bond in atom.GetBonds()]
    if len(corners) in (3, 4):
        first, *others = points[[*corners, atom.GetIdx()][:4]]
        # The neighbours' own tetrahedron keeps its sign when the centre is flat, as in SN2.
        clockwise, anticlockwise = _TETRAHEDRAL
        volume = np.linalg.det(np.array(others) - first)
        atom.SetChiralTag(anticlockwise if volume < 0 else clockwise)


def _mark_double_bond(bond: Chem.Bond, points: Array) -> None:
    begin, end = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()
    if bond.GetBondType() != Chem.BondType.DOUBLE:
        return
    substituents = [
        sorted(
            (other for other in atom.GetNeighbors() if other.GetIdx() not in (begin, end)),
            key=lambda other: -other.GetAtomicNum(),
        )
        for atom in (bond.GetBeginAtom(), bond.GetEndAtom())
    ]
    if all(substituents):
        first, last = substituents[0][0].GetIdx(), substituents[1][0].GetIdx()
        axis = points[end] - points[begin]
        sideways = np.cross(axis, points[[first, last]] - points[[begin, end]])
        bond.SetStereoAtoms(first, last)
        is_cis = sideways[0] @ sideways[1] > 0
        bond.SetStereo(Chem.BondStereo.STEREOCIS if is_cis else Chem.BondStereo.STEREOTRANS)
