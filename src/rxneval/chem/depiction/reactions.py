"""2D drawings of a reaction, with its geometry's atom numbers and the changing bonds marked."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from rdkit import Chem, rdBase

from rxneval.chem.bonds.changes import BondChanges, changes_between_molecules
from rxneval.chem.bonds.graph import (
    Bond,
    BondGraph,
    bond,
    bond_orders,
    find_isomorphism,
    graph_of_molecule,
)
from rxneval.chem.depiction.atom_numbers import numbered_svg
from rxneval.chem.depiction.drawer import Pen, clearest_drawing
from rxneval.chem.depiction.legibility import STEREO_FAULT
from rxneval.chem.mapping.symmetry import isomorphism_with

# From Okabe and Ito's palette, which stays distinct under colour blindness.
CHANGE_COLOURS = {"formed": "#0072b2", "broken": "#d55e00", "order": "#f0e442"}

_OPTIONS = {"highlightBondWidthMultiplier": 20, "annotationFontScale": 0.65, "padding": 0.08}
_PEN = Pen(42, 19, _OPTIONS | {"clearBackground": False})
_MARK_OPACITY = {"formed": 0.42, "broken": 0.45, "order": 0.75}


def draw_reaction(
    smiles: str, reactant: BondGraph, changes: BondChanges, also_number: Iterable[int] = ()
) -> tuple[list[str], list[str]]:
    """Draw "reactants>>products", with any valences, as one SVG for each molecule.

    `changes`, `also_number` and the numbers shown refer to `reactant`'s atoms, counted from 1.
    Sides that do not have those bonds are drawn without marks.
    """
    left, right = map(_molecule, smiles.split(">>"))
    before, after = _Overlay(left, reactant), _Overlay(right, changes.applied_to(reactant))
    if not (before.image and after.image):
        return _draw(left, {}, ()), _draw(right, {}, ())
    old = {bond(a - 1, b - 1): order for a, b, order, _ in changes.order_changes}
    new = {bond(a - 1, b - 1): order for a, b, _, order in changes.order_changes}
    # A carboxylate's oxygens are equivalent in the graph, so make the two drawings agree.
    before.prefer(old)
    after.prefer(new | before.multiple_bonds(new))
    before.prefer(old | after.multiple_bonds(old))
    left, right = Chem.RenumberAtoms(left, before.image), Chem.RenumberAtoms(right, after.image)
    reordered = changes_between_molecules(left, right).order_changes
    marks = {bond(a - 1, b - 1): "order" for a, b, _, _ in reordered}
    marks |= dict.fromkeys(changes.broken_bonds, "broken")
    marks |= dict.fromkeys(changes.formed_bonds, "formed")
    numbered = {atom for pair in marks for atom in pair} | {atom - 1 for atom in also_number}
    return _draw(left, marks, numbered), _draw(right, marks, numbered)


class _Overlay:
    """A molecule matched to a graph. `image` has its atom for each graph atom, or is empty."""

    def __init__(self, molecule: Chem.Mol, graph: BondGraph) -> None:
        self._orders = bond_orders(molecule)
        self._graphs = graph, graph_of_molecule(molecule)
        image = find_isomorphism(*self._graphs)
        if image is None:
            # A SMILES need not show each contact to a metal.
            target, drawn = (side.without(side.metal_contacts()) for side in self._graphs)
            self._graphs = target, drawn
            image = find_isomorphism(*self._graphs)
        self.image = image or []

    def multiple_bonds(self, excluded: Mapping[Bond, float]) -> dict[Bond, float]:
        orders = {pair: self._order(self.image, pair) for pair in sorted(self._graphs[0].bonds)}
        return {
            pair: order for pair, order in orders.items() if order >= 2 and pair not in excluded
        }

    def prefer(self, wanted: Mapping[Bond, float]) -> None:
        """Switch to a symmetry-equivalent match with these bond orders. Earlier ones come first."""
        pinned: dict[int, int] = {}
        for pair, order in wanted.items():
            if self._order(self.image, pair) not in (0, order):
                self.image = self._image_with_order(pair, order, pinned) or self.image
            pinned |= {atom: self.image[atom] for atom in pair}

    def _image_with_order(
        self, pair: Bond, order: float, pinned: dict[int, int]
    ) -> list[int] | None:
        """Return a match that keeps the `pinned` atoms and gives `pair` this order, if any."""
        for candidate, candidate_order in self._orders.items():
            if candidate_order != order:
                continue
            for ends in (candidate, candidate[::-1]):
                image = isomorphism_with(*self._graphs, dict(zip(pair, ends, strict=True)) | pinned)
                if image and self._order(image, pair) == order:
                    return image
        return None

    def _order(self, image: list[int], pair: Bond) -> float:
        return self._orders.get(bond(image[pair[0]], image[pair[1]]), 0)


def _molecule(smiles: str) -> Chem.Mol:
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles, sanitize=False) or Chem.Mol()
        molecule.UpdatePropertyCache(strict=False)
        Chem.SanitizeMol(molecule, Chem.SANITIZE_ALL ^ Chem.SANITIZE_PROPERTIES, catchErrors=True)
        Chem.AssignStereochemistry(molecule, cleanIt=True, force=True)
    return Chem.AddHs(molecule)


def _draw(molecule: Chem.Mol, marks: Mapping[Bond, str], numbered: Iterable[int]) -> list[str]:
    """Of the hydrogens, only the numbered ones are drawn."""
    for atom in numbered:
        molecule.GetAtomWithIdx(atom).SetAtomMapNum(atom + 1)
    for pair, change in marks.items():
        marked = molecule.GetBondBetweenAtoms(*pair)
        if marked is not None:
            marked.SetProp("change", change)
    options = Chem.RemoveHsParameters()
    options.removeMapped = options.showWarnings = False
    options.updateExplicitCount = True
    molecule = Chem.RemoveHs(molecule, options, sanitize=False)
    parts = Chem.GetMolFrags(molecule, asMols=True, sanitizeFrags=False)
    return [_svg(part.ToBinary(Chem.PropertyPickleOptions.BondProps)) for part in parts]


@lru_cache(maxsize=2_000)  # a report draws each molecule for every run
def _svg(pickled: bytes) -> str:
    molecule = Chem.Mol(pickled)
    molecule.UpdatePropertyCache(strict=False)
    numbers = {}
    for atom in molecule.GetAtoms():
        if atom.GetAtomicNum() == 6 and (atom.GetNumRadicalElectrons() or atom.GetFormalCharge()):
            atom.SetProp("atomLabel", _carbon_label(atom.GetTotalNumHs(), atom.GetFormalCharge()))
        number = atom.GetAtomMapNum()
        if number:
            atom.SetAtomMapNum(0)
            numbers[atom.GetIdx()] = number
    colours = {
        (b.GetBeginAtomIdx(), b.GetEndAtomIdx()): _colour(b.GetProp("change"))
        for b in molecule.GetBonds()
        if b.HasProp("change")
    }
    Chem.FastFindRings(molecule)
    drawing = clearest_drawing(_with_unspecified_bonds_crossed(molecule), _PEN, colours=colours)
    if STEREO_FAULT in drawing.faults:  # better to show no stereochemistry than the wrong one
        Chem.RemoveStereochemistry(molecule)
        molecule.SetProp("molNote", "stereo not drawn")
        drawing = clearest_drawing(_with_unspecified_bonds_crossed(molecule), _PEN, colours=colours)
    return numbered_svg(drawing, numbers)


def _with_unspecified_bonds_crossed(molecule: Chem.Mol) -> Chem.Mol:
    """Any layout makes a double bond E or Z, so one that is not marked is drawn crossed."""
    crossed = Chem.Mol(molecule)
    for stereo in Chem.FindPotentialStereo(Chem.Mol(molecule)):
        is_unspecified = stereo.specified == Chem.StereoSpecified.Unspecified
        if is_unspecified and stereo.type == Chem.StereoType.Bond_Double:
            double = crossed.GetBondWithIdx(stereo.centeredOn)
            if double.GetBeginAtom().GetDegree() > 1 and double.GetEndAtom().GetDegree() > 1:
                double.SetStereo(Chem.BondStereo.STEREOANY)
                double.SetBondDir(Chem.BondDir.EITHERDOUBLE)
    return crossed


def _carbon_label(hydrogens: int, charge: int) -> str:
    """Return a label such as CH2+. RDKit's default omits the hydrogens, or shows only a dot."""
    label = "C"
    if hydrogens > 0:
        label += "H"
    if hydrogens > 1:
        label += f"<sub>{hydrogens}</sub>"
    if charge:
        magnitude = abs(charge) if abs(charge) > 1 else ""
        label += f"<sup>{magnitude}{'+' if charge > 0 else '-'}</sup>"
    return label


def _colour(change: str) -> tuple[float, ...]:
    red_green_blue = bytes.fromhex(CHANGE_COLOURS[change][1:])
    return (*(part / 255 for part in red_green_blue), _MARK_OPACITY[change])
