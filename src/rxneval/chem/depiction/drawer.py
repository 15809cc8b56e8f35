"""Trying layouts and poses of a molecule until one is clear."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from random import Random
from typing import Any

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem.Draw import rdMolDraw2D
from rdkit.Chem.rdMolTransforms import SetBondLength

from rxneval.chem.depiction.layout import BOND_LENGTH, abbreviated, layouts, ranked_poses
from rxneval.chem.depiction.legibility import (
    ORIGIN,
    STEREO_FAULT,
    ink_faults,
    label_faults,
    layout_faults,
    stereo_faults,
)
from rxneval.chem.depiction.lettering import drawable
from rxneval.chem.depiction.outlines import Outlines

CHARGE = "charge"  # the property of an atom whose charge is left to the caller to draw
_POSES_TRIED = 6
_HYDROGEN_BONDS = 0.9

BondColours = Mapping[tuple[int, int], tuple[float, ...]]


@dataclass(frozen=True)
class Pen:
    """`options` are RDKit's drawing options, by name."""

    bond_pixels: float
    font_pixels: int
    options: Mapping[str, Any] = field(default_factory=dict)
    leaves_charges: bool = False  # single ones, which are then the atoms' `CHARGE`

    def draw(self, mol: Chem.Mol, colours: BondColours | None = None, png: bool = False) -> Any:
        """Return a finished canvas, of a molecule that is laid out and wedged."""
        canvas = (rdMolDraw2D.MolDraw2DCairo if png else rdMolDraw2D.MolDraw2DSVG)(-1, -1)
        options = canvas.drawOptions()
        options.useBWAtomPalette()
        options.scalingFactor = self.bond_pixels / BOND_LENGTH
        options.fixedFontSize = self.font_pixels
        options.bondLineWidth = self.font_pixels * 0.65 / 9  # as in the ACS's style
        options.multipleBondOffset, options.additionalAtomLabelPadding = 0.17, 0.08
        options.singleColourWedgeBonds, options.prepareMolsBeforeDrawing = not colours, False
        for name, value in self.options.items():
            setattr(options, name, value)
        marked = {mol.GetBondBetweenAtoms(*ends).GetIdx(): c for ends, c in (colours or {}).items()}
        with drawable(mol) as (lettered, font_file), rdBase.BlockLogs():
            if font_file:
                options.fontFile = font_file
            canvas.DrawMolecule(lettered, [], list(marked), {}, marked)
            canvas.FinishDrawing()
        return canvas


@dataclass(frozen=True)
class Drawing:
    faults: tuple[str, ...]
    mol: Chem.Mol
    canvas: rdMolDraw2D.MolDraw2DSVG
    outlines: Outlines


def clearest_drawing(
    mol: Chem.Mol,
    pen: Pen,
    *,
    abbreviate: bool = False,
    colours: BondColours | None = None,
    afresh: int | None = None,
) -> Drawing:
    """Return the most conventional drawing that has no fault, or else the one with the fewest.

    One that reads back with the right stereochemistry comes before any that does not.
    Unabbreviated, it keeps the atoms' indexes. `afresh` seeds a pose far from the conventional one.
    """
    meant, tried = Chem.Mol(mol), []
    for atom in meant.GetAtoms():
        atom.SetIntProp(ORIGIN, atom.GetIdx())
    for laid in (each for form in _forms(meant, pen, abbreviate) for each in layouts(form)):
        lasting = tuple(layout_faults(laid))
        for pose in islice(_poses(laid, afresh), 1 if lasting else _POSES_TRIED):
            drawn = _wedged(laid, pose)
            canvas = pen.draw(drawn, colours)
            outlines = Outlines(canvas.GetDrawingText())
            faults = [*lasting, *stereo_faults(drawn, meant)]
            faults += ink_faults(drawn, outlines, pen.bond_pixels)
            faults += label_faults(drawn, canvas, outlines)
            if drawn.GetNumAtoms() > laid.GetNumAtoms():  # a ring fusion was given its hydrogen
                faults += layout_faults(drawn)
            tried.append(Drawing(tuple(dict.fromkeys(faults)), drawn, canvas, outlines))
            if not faults:
                return tried[-1]
    return min(tried, key=lambda each: (STEREO_FAULT in each.faults, len(each.faults)))


def _forms(mol: Chem.Mol, pen: Pen, abbreviate: bool) -> Iterator[Chem.Mol]:
    for form in [abbreviated(mol)] * abbreviate + [Chem.Mol(mol)]:
        with rdBase.BlockLogs():
            Chem.KekulizeIfPossible(form, clearAromaticFlags=True)
        for atom in form.GetAtoms() if pen.leaves_charges else ():
            if abs(atom.GetFormalCharge()) == 1:
                atom.SetIntProp(CHARGE, atom.GetFormalCharge())
                atom.SetFormalCharge(0)
        yield form


def _wedged(mol: Chem.Mol, pose: np.ndarray) -> Chem.Mol:
    """RDKit gives a ring fusion its hydrogen, on a bond that is too short to show a hash."""
    mol.GetConformer().SetPositions(np.c_[pose.real, pose.imag, 0 * pose.real])
    drawn = rdMolDraw2D.PrepareMolForDrawing(mol, kekulize=False)
    for added in range(mol.GetNumAtoms(), drawn.GetNumAtoms()):
        [centre] = drawn.GetAtomWithIdx(added).GetNeighbors()
        SetBondLength(drawn.GetConformer(), centre.GetIdx(), added, _HYDROGEN_BONDS * BOND_LENGTH)
    return drawn


def _poses(mol: Chem.Mol, afresh: int | None) -> list[np.ndarray]:
    poses = list(ranked_poses(mol))
    if afresh is None:
        return poses
    turned = [pose for pose in poses if np.vdot(pose, poses[0]).real < 0]  # by over a right angle
    level = turned[:_POSES_TRIED] or poses
    return Random(afresh).sample(level, len(level))
