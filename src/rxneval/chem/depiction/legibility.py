"""What keeps a drawing from being read beyond doubt."""

from collections.abc import Iterator

import numpy as np
from rdkit import Chem
from rdkit.Chem.Draw.rdMolDraw2D import MolDraw2D

from rxneval.chem.depiction.layout import BOND_LENGTH, places
from rxneval.chem.depiction.outlines import Outlines

ORIGIN = "origin"  # the property that holds an atom's index before any was abbreviated

_LEAST_GAP = 0.4 * BOND_LENGTH  # between an atom and a bond that is not its own
_SHORTEST_BOND = 0.7 * BOND_LENGTH  # a crowded layout shrinks bonds until their labels hide them
_WIDEST_ANGLE_DEGREES = 170  # anything wider reads as a straight line
_SHORTEST_WEDGE_BONDS, _FEWEST_HASHES = 0.4, 4
_LEAST_VOLUME = 0.1  # spanned by a centre's unit bonds, once its wedges are lifted
_HEIGHTS = {Chem.BondDir.BEGINWEDGE: 1.0, Chem.BondDir.BEGINDASH: -1.0}
_HANDS = {Chem.ChiralType.CHI_TETRAHEDRAL_CCW: 1, Chem.ChiralType.CHI_TETRAHEDRAL_CW: -1}
_SIDES = {
    **dict.fromkeys((Chem.BondStereo.STEREOZ, Chem.BondStereo.STEREOCIS), 1),
    **dict.fromkeys((Chem.BondStereo.STEREOE, Chem.BondStereo.STEREOTRANS), -1),
}
_CORNER = Chem.MolFromSmarts("*~[#6D2;!$(*#*);!$(*(=*)=*)]~*")
_END = Chem.MolFromSmarts("[D1]~*")
_FROM_THE_RIGHT, _MIRRORED_FROM_DEGREES = "_displayLabelW", 110  # RDKit's name, and its rule
STEREO_FAULT = "the drawing does not show the stereochemistry"


def layout_faults(mol: Chem.Mol) -> Iterator[str]:
    """Yield the faults that no turning of the layout can mend."""
    points = places(mol)
    begin, end = np.nonzero(np.triu(Chem.GetAdjacencyMatrix(mol)))
    lengths = np.maximum(abs(points[end] - points[begin]), 1e-9)
    if (lengths < _SHORTEST_BOND).any():
        yield "a bond is too short"
    # Each atom in each bond's own frame, where the bond runs from 0 along the real axis.
    seen = (points[:, None] - points[begin]) * np.conj(points[end] - points[begin]) / lengths
    straddles = seen.imag[begin] * seen.imag[end] < -1e-6
    if (straddles & straddles.T).any():
        yield "bonds cross"
    gaps = abs(seen - seen.real.clip(0, lengths))
    gaps[begin, range(len(begin))] = gaps[end, range(len(begin))] = np.inf
    if (gaps < _LEAST_GAP).any():
        yield "an atom lies on a bond"
    for first, corner, last in mol.GetSubstructMatches(_CORNER):
        turn = (points[first] - points[corner]) * np.conj(points[last] - points[corner])
        if abs(np.angle(turn, deg=True)) > _WIDEST_ANGLE_DEGREES:
            yield "a carbon is hidden in a straight line"


def stereo_faults(drawn: Chem.Mol, meant: Chem.Mol) -> Iterator[str]:
    """Read the stereochemistry back from the geometry of the drawing, with its wedges lifted."""
    points = places(drawn)
    shown = {a.GetIntProp(ORIGIN): a.GetIdx() for a in drawn.GetAtoms() if a.HasProp(ORIGIN)}
    for atom in (atom for atom in meant.GetAtoms() if atom.GetChiralTag() in _HANDS):
        centre = shown[atom.GetIdx()]
        ends = [shown[bond.GetOtherAtomIdx(atom.GetIdx())] for bond in atom.GetBonds()]
        around = drawn.GetAtomWithIdx(centre).GetNeighbors()
        ends += [each.GetIdx() for each in around if each.GetIdx() not in ends]  # an added H
        flat = np.exp(1j * np.angle(points[ends] - points[centre]))
        angles = np.sort(np.angle(flat, deg=True))
        if np.diff(angles, append=angles[0] + 360).max() > _WIDEST_ANGLE_DEGREES:
            yield "a stereocentre's bonds lie in one half-plane"
        bonds = (drawn.GetBondBetweenAtoms(centre, end) for end in ends)
        heights = [_HEIGHTS.get(b.GetBondDir(), 0) * (b.GetBeginAtomIdx() == centre) for b in bonds]
        arms = np.c_[flat.real, flat.imag, heights]
        volume = np.linalg.det(arms[:3] - arms[3:].sum(axis=0))
        if volume * _HANDS[atom.GetChiralTag()] < _LEAST_VOLUME:
            yield STEREO_FAULT
    for bond in (bond for bond in meant.GetBonds() if bond.GetStereo() in _SIDES):
        atoms = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), *bond.GetStereoAtoms()
        begin, end, before, after = (points[shown[atom]] for atom in atoms)
        sides = np.sin(np.angle(np.array([before - begin, after - end]) / (end - begin)))
        if sides.prod() * _SIDES[bond.GetStereo()] < _LEAST_VOLUME:
            yield STEREO_FAULT


def label_faults(drawn: Chem.Mol, canvas: MolDraw2D, outlines: Outlines) -> Iterator[str]:
    font_pixels = canvas.drawOptions().fixedFontSize
    if outlines.run_together(font_pixels / 2):
        yield "two labels read as one"
    for end, inner in drawn.GetSubstructMatches(_END, uniquify=False):
        atom, place = drawn.GetAtomWithIdx(end), canvas.GetDrawCoords(end)
        outwards = place - canvas.GetDrawCoords(inner)
        slant = abs(np.angle(complex(outwards.x, outwards.y), deg=True))
        if atom.HasProp(_FROM_THE_RIGHT):
            # RDKit moves a label that has no room to the other side, and leaves its letters be.
            is_mirrored = slant > _MIRRORED_FROM_DEGREES
            overhang = (place.x - outlines.label_centre(end)) * (-1 if is_mirrored else 1)
            if overhang > font_pixels / 4:
                yield "a label is bonded by its wrong end"
        elif atom.GetSymbol() == "I" and abs(slant - 90) < 180 - _WIDEST_ANGLE_DEGREES:
            yield "an iodine looks like more of its bond"


def ink_faults(drawn: Chem.Mol, outlines: Outlines, bond_pixels: float) -> Iterator[str]:
    if outlines.collisions(bond_pixels / 8):
        yield "a label lies on a bond or on another label"
    for bond in (bond for bond in drawn.GetBonds() if bond.GetBondDir() in _HEIGHTS):
        strokes = outlines.strokes(bond.GetIdx())
        corners = np.concatenate(strokes) if strokes else np.zeros(1)
        is_sparse = bond.GetBondDir() == Chem.BondDir.BEGINDASH and len(strokes) < _FEWEST_HASHES
        if is_sparse or abs(corners - corners[:, None]).max() < _SHORTEST_WEDGE_BONDS * bond_pixels:
            yield "a wedge or a hash is too short"
