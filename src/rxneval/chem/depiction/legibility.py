"""Checks for faults that make a drawing ambiguous or hard to read."""

from collections.abc import Iterator

import numpy as np
from rdkit import Chem
from rdkit.Chem.Draw.rdMolDraw2D import MolDraw2D

from rxneval.chem.depiction.layout import BOND_LENGTH, places
from rxneval.chem.depiction.outlines import Outlines

ORIGIN = "origin"  # the property that holds an atom's index before any was abbreviated

_MIN_GAP = 0.4 * BOND_LENGTH  # between an atom and a bond that is not its own
_SHORTEST_BOND = 0.7 * BOND_LENGTH  # a crowded layout shrinks bonds until their labels hide them
_WIDEST_ANGLE_DEGREES = 170  # anything wider reads as a straight line
_SHORTEST_WEDGE_BONDS, _MIN_HASHES = 0.4, 4
_MIN_VOLUME = 0.1  # spanned by a centre's unit bonds, once its wedges are lifted
_WEDGE_HEIGHTS = {Chem.BondDir.BEGINWEDGE: 1.0, Chem.BondDir.BEGINDASH: -1.0}
_CHIRALITY_SIGNS = {Chem.ChiralType.CHI_TETRAHEDRAL_CCW: 1, Chem.ChiralType.CHI_TETRAHEDRAL_CW: -1}
_CIS_TRANS_SIGNS = {
    **dict.fromkeys((Chem.BondStereo.STEREOZ, Chem.BondStereo.STEREOCIS), 1),
    **dict.fromkeys((Chem.BondStereo.STEREOE, Chem.BondStereo.STEREOTRANS), -1),
}
_CORNER = Chem.MolFromSmarts("*~[#6D2;!$(*#*);!$(*(=*)=*)]~*")
_END = Chem.MolFromSmarts("[D1]~*")
_MIRRORED_LABEL, _MIRRORED_FROM_DEGREES = "_displayLabelW", 110  # RDKit's name, and its rule
STEREO_FAULT = "the drawing does not show the stereochemistry"


def layout_faults(mol: Chem.Mol) -> Iterator[str]:
    """Yield the faults of a layout that no rotation can remove."""
    points = places(mol)
    begin, end = np.nonzero(np.triu(Chem.GetAdjacencyMatrix(mol)))
    lengths = np.maximum(abs(points[end] - points[begin]), 1e-9)
    if (lengths < _SHORTEST_BOND).any():
        yield "a bond is too short"
    # Each atom in each bond's own frame, where the bond runs from 0 along the real axis.
    in_bond_frame = (
        (points[:, None] - points[begin]) * np.conj(points[end] - points[begin]) / lengths
    )
    straddles = in_bond_frame.imag[begin] * in_bond_frame.imag[end] < -1e-6
    if (straddles & straddles.T).any():
        yield "bonds cross"
    gaps = abs(in_bond_frame - in_bond_frame.real.clip(0, lengths))
    gaps[begin, range(len(begin))] = gaps[end, range(len(begin))] = np.inf
    if (gaps < _MIN_GAP).any():
        yield "an atom lies on a bond"
    for first, corner, last in mol.GetSubstructMatches(_CORNER):
        angle = (points[first] - points[corner]) * np.conj(points[last] - points[corner])
        if abs(np.angle(angle, deg=True)) > _WIDEST_ANGLE_DEGREES:
            yield "a carbon is hidden in a straight line"


def stereo_faults(drawn: Chem.Mol, intended: Chem.Mol) -> Iterator[str]:
    """Read the stereochemistry back from the drawing, and yield a fault where it is wrong."""
    points = places(drawn)
    drawn_index = {a.GetIntProp(ORIGIN): a.GetIdx() for a in drawn.GetAtoms() if a.HasProp(ORIGIN)}
    for atom in intended.GetAtoms():
        if atom.GetChiralTag() not in _CHIRALITY_SIGNS:
            continue
        centre = drawn_index[atom.GetIdx()]
        ends = [drawn_index[bond.GetOtherAtomIdx(atom.GetIdx())] for bond in atom.GetBonds()]
        neighbours = drawn.GetAtomWithIdx(centre).GetNeighbors()
        ends += [
            neighbour.GetIdx() for neighbour in neighbours if neighbour.GetIdx() not in ends
        ]  # an added H
        flat = np.exp(1j * np.angle(points[ends] - points[centre]))
        angles = np.sort(np.angle(flat, deg=True))
        if np.diff(angles, append=angles[0] + 360).max() > _WIDEST_ANGLE_DEGREES:
            yield "a stereocentre's bonds lie in one half-plane"
        bonds = (drawn.GetBondBetweenAtoms(centre, end) for end in ends)
        heights = [
            _WEDGE_HEIGHTS.get(b.GetBondDir(), 0) if b.GetBeginAtomIdx() == centre else 0
            for b in bonds
        ]
        vectors = np.c_[flat.real, flat.imag, heights]
        volume = np.linalg.det(vectors[:3] - vectors[3:].sum(axis=0))
        if volume * _CHIRALITY_SIGNS[atom.GetChiralTag()] < _MIN_VOLUME:
            yield STEREO_FAULT
    for bond in intended.GetBonds():
        if bond.GetStereo() not in _CIS_TRANS_SIGNS:
            continue
        atoms = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), *bond.GetStereoAtoms()
        begin, end, before, after = (points[drawn_index[atom]] for atom in atoms)
        sides = np.sin(np.angle(np.array([before - begin, after - end]) / (end - begin)))
        if sides.prod() * _CIS_TRANS_SIGNS[bond.GetStereo()] < _MIN_VOLUME:
            yield STEREO_FAULT


def label_faults(drawn: Chem.Mol, canvas: MolDraw2D, outlines: Outlines) -> Iterator[str]:
    """Yield the faults of labels that could be misread."""
    font_pixels = canvas.drawOptions().fixedFontSize
    if outlines.run_together(font_pixels / 2):
        yield "two labels read as one"
    for end, inner in drawn.GetSubstructMatches(_END, uniquify=False):
        atom, position = drawn.GetAtomWithIdx(end), canvas.GetDrawCoords(end)
        outwards = position - canvas.GetDrawCoords(inner)
        slant = abs(np.angle(complex(outwards.x, outwards.y), deg=True))
        if atom.HasProp(_MIRRORED_LABEL):
            # RDKit moves a label that has no room to the other side, without reversing its letters.
            is_mirrored = slant > _MIRRORED_FROM_DEGREES
            overhang = (position.x - outlines.label_centre(end)) * (-1 if is_mirrored else 1)
            if overhang > font_pixels / 4:
                yield "a label is bonded by its wrong end"
        elif atom.GetSymbol() == "I" and abs(slant - 90) < 180 - _WIDEST_ANGLE_DEGREES:
            yield "an iodine looks like more of its bond"


def ink_faults(drawn: Chem.Mol, outlines: Outlines, bond_pixels: float) -> Iterator[str]:
    """Yield the faults of overlapping labels, and of wedges that are too short to see."""
    if outlines.collisions(bond_pixels / 8):
        yield "a label lies on a bond or on another label"
    for bond in drawn.GetBonds():
        if bond.GetBondDir() not in _WEDGE_HEIGHTS:
            continue
        strokes = outlines.strokes(bond.GetIdx())
        corners = np.concatenate(strokes) if strokes else np.zeros(1)
        is_sparse = bond.GetBondDir() == Chem.BondDir.BEGINDASH and len(strokes) < _MIN_HASHES
        if is_sparse or abs(corners - corners[:, None]).max() < _SHORTEST_WEDGE_BONDS * bond_pixels:
            yield "a wedge or a hash is too short"
