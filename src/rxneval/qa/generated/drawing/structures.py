"""Molecules as vector art: RDKit draws them, and its outlines become PDF operators."""

import re
from functools import lru_cache

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdqueries
from reportlab.pdfgen.canvas import Canvas

from rxneval.chem.depiction.drawer import CHARGE, Drawing, Pen, clearest_drawing
from rxneval.chem.depiction.layout import RANK
from rxneval.errors import InputError
from rxneval.qa.generated.drawing.boxes import Box, Colour, ink, overlay, text
from rxneval.qa.generated.drawing.fonts import SANS_FILE, tagged
from rxneval.qa.generated.molecules import LABEL, Species, build, template_size

_BOND_POINTS = {False: 14.4, True: 19.0}  # by `roomy`; 14.4 is the ACS style
_LABEL_POINTS = 9
# RDKit spaces the lines of a hashed wedge in pixels, and at a finer scale they would merge.
_PIXELS_PER_POINT = 2
_OPTIONS = {"fontFile": str(SANS_FILE), "padding": 0.02}
_OPTIONS |= dict.fromkeys(("continuousHighlight", "circleAtoms", "includeRadicals"), False)
_CHARGE_RADIUS = 2.7
_MIN_LETTER_CLEARANCE = 4.5
_REVERSED_LABELS = {
    "B(OH)₂": "(HO)₂B", "SnBu₃": "Bu₃Sn", "ZnBr": "BrZn", "Bpin": "pinB", "OAc": "AcO",
    "P(O)(OEt)₂": "(EtO)₂(O)P", "PdL₂Br": "BrL₂Pd", "PdCl": "ClPd", "PPh₃": "Ph₃P",
    "NR'₃": "R'₃N", "NR'₂": "R'₂N", "MClₙ": "ClₙM", "CH₂": "H₂C", "OsO₄": "O₄Os",
    "OEt": "EtO",
}  # fmt: skip
_DATIVE = Chem.MolFromSmarts("*->*")
_IODINE = 53

LetteredBond = tuple[tuple[int, int], str, Colour]


class IllegibleDrawingError(InputError):
    """No layout shows the molecule unambiguously. The message says what is unclear."""


@lru_cache(maxsize=1024)
def molecule(
    species: Species,
    *,
    roomy: bool = False,
    lettered: tuple[LetteredBond, ...] = (),
    afresh: int | None = None,
) -> Box:
    """Draw a molecule. A roomy one has longer bonds and no abbreviations, and may be lettered."""
    if formula := re.fullmatch("{([^{}]+)}", species.template):
        return text(formula[1], _LABEL_POINTS)
    return _vector_art(legible_drawing(species, roomy, lettered, afresh), lettered)


def legible_drawing(
    species: Species,
    roomy: bool = False,
    lettered: tuple[LetteredBond, ...] = (),
    afresh: int | None = None,
) -> Drawing:
    """Return a legible drawing, with longer bonds if need be, or raise `IllegibleDrawingError`."""
    mol, colours = _labelled(species), {atoms: colour for atoms, _, colour in lettered}
    for has_long_bonds in dict.fromkeys((roomy, True)):
        pixels = _BOND_POINTS[has_long_bonds] * _PIXELS_PER_POINT
        pen = Pen(pixels, _LABEL_POINTS * _PIXELS_PER_POINT, _OPTIONS, leaves_charges=True)
        drawing = clearest_drawing(mol, pen, abbreviate=not roomy, colours=colours, afresh=afresh)
        if not drawing.faults:
            return drawing
    raise IllegibleDrawingError(drawing.faults[0])


def _labelled(species: Species) -> Chem.Mol:
    """Set the labels, and make dative bonds plain lines."""
    mol = build(species)
    if "{" in species.template:
        for index in range(template_size(species)):
            mol.GetAtomWithIdx(index).SetIntProp(RANK, index)
    for atom in mol.GetAtomsMatchingQuery(rdqueries.HasPropQueryAtom(LABEL)):
        label = atom.GetProp(LABEL).rstrip("⁺⁻")
        if label != atom.GetProp(LABEL):
            atom.SetIntProp(CHARGE, 1 if atom.GetProp(LABEL).endswith("⁺") else -1)
        if atom.GetDegree() == 1:  # the wedge goes to the lightest neighbour, which should be OH
            atom.SetAtomicNum(_IODINE)
            atom.SetNoImplicit(True)
        atom.SetProp("_displayLabel", tagged(label))
        atom.SetProp("_displayLabelW", tagged(_REVERSED_LABELS.get(label, label)))
    if mol.GetNumAtoms() == 2:  # without its "CH3", methyl iodide would be a line with an I
        for atom in mol.GetAtoms():
            if atom.GetSymbol() == "C":
                count = atom.GetTotalNumHs()
                hydrogens = {0: "", 1: "H"}.get(count, f"H<sub>{count}</sub>")
                atom.SetProp("_displayLabel", f"C{hydrogens}")
                atom.SetProp("_displayLabelW", f"{hydrogens}C")
    for atoms in mol.GetSubstructMatches(_DATIVE):
        mol.GetBondBetweenAtoms(*atoms).SetBondType(Chem.BondType.SINGLE)
    return mol


def _vector_art(drawing: Drawing, lettered: tuple[LetteredBond, ...]) -> Box:
    mol, drawer, outlines = drawing.mol, drawing.canvas, drawing.outlines
    scale = 1 / _PIXELS_PER_POINT
    operators = f"{scale} 0 0 {-scale} 0 0 cm 1 J 1 j\n{outlines.pdf_operators()}"
    size = drawer.Width() * scale, drawer.Height() * scale
    art = ink(*size, lambda canvas: canvas.addLiteral(operators), "")

    def position(index: int) -> complex:
        point = drawer.GetDrawCoords(index)
        return complex(point.x, point.y) * scale

    notes = []  # each with its possible positions, the preferred one first
    for atom in mol.GetAtomsMatchingQuery(rdqueries.HasPropQueryAtom(CHARGE)):
        around = np.outer([7.5, 9, 10.5], np.exp(1j * np.radians(np.arange(-90, 270, 15))))
        notes.append((_charge(atom.GetIntProp(CHARGE)), position(atom.GetIdx()) + around.ravel()))
    for atoms, letter, colour in lettered:
        begin, end = map(position, atoms)
        beside = np.array(
            [complex(s, n) for n in (7.5, -7.5, 9.5, -9.5) for s in (0, 2, -2, 4, -4)]
        )
        spots = (begin + end) / 2 + beside * (end - begin) / abs(end - begin)
        notes.append((text(f"<b><i>{letter}</i></b>", 8.5, colour), spots))
    return _annotated(art, outlines.points() * scale, notes) if notes else art


def _charge(sign: int) -> Box:
    """Return a circled + or −. RDKit's own minus is tiny, and is lost on a left-facing label."""
    radius, arm = _CHARGE_RADIUS, 0.62 * _CHARGE_RADIUS

    def paint(canvas: Canvas) -> None:
        canvas.translate(radius, -radius)
        canvas.setLineWidth(0.5)
        canvas.circle(0, 0, radius)
        canvas.line(-arm, 0, arm, 0)
        if sign > 0:
            canvas.line(0, -arm, 0, arm)

    return ink(2 * radius, 2 * radius, paint, None)


def _annotated(art: Box, drawn_points: np.ndarray, notes: list[tuple[Box, np.ndarray]]) -> Box:
    """Put each note at the first of its places that is clear, or else at the clearest."""
    placed = [(art, 0.0, 0.0)]
    for box, positions in notes:
        clearance = np.abs(positions[:, None] - drawn_points).min(axis=1)
        enough = _CHARGE_RADIUS + 1.3 if box.marks[0].text is None else 7.0
        if box.marks[0].text and clearance.max() < _MIN_LETTER_CLEARANCE:
            raise IllegibleDrawingError("a label lies on a bond or on another label")
        position = positions[np.minimum(clearance, enough).round(1).argmax()]
        placed.append((box, position.real - box.width / 2, position.imag - box.height / 2))
        drawn_points = np.append(drawn_points, position + np.array([3, -3, 3j, -3j]))
    return overlay(placed, art.axis)
