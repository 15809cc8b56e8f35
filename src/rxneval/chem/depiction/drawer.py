"""Drawing a molecule: layouts and orientations ("poses") are tried until one is legible."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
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
_HYDROGEN_BOND_FRACTION = 0.9

BondColours = Mapping[tuple[int, int], tuple[float, ...]]


@dataclass(frozen=True)
class Pen:
    """A drawing style. `options` are RDKit's drawing options, by name."""

    bond_pixels: float
    font_pixels: int
    options: Mapping[str, Any] = field(default_factory=dict)
    # If set, charges of ±1 are not drawn, but stored in each atom's `CHARGE` property.
    leaves_charges: bool = False

    def draw(self, mol: Chem.Mol, colours: BondColours | None = None, png: bool = False) -> Any:
        """Draw a molecule that already has 2D coordinates and wedges, and return the canvas."""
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
        with drawable(mol) as (labelled, font_file), rdBase.BlockLogs():
            if font_file:
                options.fontFile = font_file
            canvas.DrawMolecule(labelled, [], list(marked), {}, marked)
            canvas.FinishDrawing()
        return canvas


@dataclass(frozen=True)
class Drawing:
    """A drawn molecule. `faults` lists what makes it hard to read."""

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

    A drawing with the right stereochemistry is always preferred to one without.

    Args:
        mol: The molecule. Its atom indices are kept, unless it is abbreviated.
        pen: The style.
        abbreviate: First try labels such as OMe for common groups.
        colours: Highlight colours for bonds.
        afresh: If given, the seed of a random orientation that is far from the conventional one.
    """
    intended, drawings = Chem.Mol(mol), []
    for atom in intended.GetAtoms():
        atom.SetIntProp(ORIGIN, atom.GetIdx())
    for layout in chain.from_iterable(map(layouts, _forms(intended, pen, abbreviate))):
        faults_of_layout = tuple(layout_faults(layout))
        for pose in islice(_poses(layout, afresh), 1 if faults_of_layout else _POSES_TRIED):
            drawn = _wedged(layout, pose)
            canvas = pen.draw(drawn, colours)
            outlines = Outlines(canvas.GetDrawingText())
            faults = [*faults_of_layout, *stereo_faults(drawn, intended)]
            faults += ink_faults(drawn, outlines, pen.bond_pixels)
            faults += label_faults(drawn, canvas, outlines)
            if drawn.GetNumAtoms() > layout.GetNumAtoms():  # a ring fusion was given its hydrogen
                faults += layout_faults(drawn)
            drawings.append(Drawing(tuple(dict.fromkeys(faults)), drawn, canvas, outlines))
            if not faults:
                return drawings[-1]
    return min(drawings, key=lambda drawing: (STEREO_FAULT in drawing.faults, len(drawing.faults)))


def _forms(mol: Chem.Mol, pen: Pen, abbreviate: bool) -> Iterator[Chem.Mol]:
    """Yield the versions of the molecule to try: abbreviated if that is allowed, then in full."""
    forms = [abbreviated(mol), Chem.Mol(mol)] if abbreviate else [Chem.Mol(mol)]
    for form in forms:
        with rdBase.BlockLogs():
            Chem.KekulizeIfPossible(form, clearAromaticFlags=True)
        if pen.leaves_charges:
            for atom in form.GetAtoms():
                if abs(atom.GetFormalCharge()) == 1:
                    atom.SetIntProp(CHARGE, atom.GetFormalCharge())
                    atom.SetFormalCharge(0)
        yield form


def _wedged(mol: Chem.Mol, pose: np.ndarray) -> Chem.Mol:
    """Apply a pose and add wedges. RDKit's bonds to added hydrogens are too short for a hash."""
    mol.GetConformer().SetPositions(np.c_[pose.real, pose.imag, 0 * pose.real])
    drawn = rdMolDraw2D.PrepareMolForDrawing(mol, kekulize=False)
    for added in range(mol.GetNumAtoms(), drawn.GetNumAtoms()):
        [centre] = drawn.GetAtomWithIdx(added).GetNeighbors()
        SetBondLength(
            drawn.GetConformer(), centre.GetIdx(), added, _HYDROGEN_BOND_FRACTION * BOND_LENGTH
        )
    return drawn


def _poses(mol: Chem.Mol, seed: int | None) -> list[np.ndarray]:
    poses = list(ranked_poses(mol))
    if seed is None:
        return poses
    rotated = [pose for pose in poses if np.vdot(pose, poses[0]).real < 0]  # by over a right angle
    candidates = rotated[:_POSES_TRIED] or poses
    return Random(seed).sample(candidates, len(candidates))
