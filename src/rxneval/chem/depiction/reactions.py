"""2D pictures of a reaction, numbered like its geometry and with the changing bonds marked."""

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
    # A graph cannot tell a carboxylate's oxygens apart, so each side follows the other's drawing.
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
    """A molecule laid over a graph. `image` has its atom for each of the graph's, or is empty."""

    def __init__(self, molecule: Chem.Mol, graph: BondGraph) -> None:
        self._orders = bond_orders(molecule)
        self._graphs = graph, graph_of_molecule(molecule)
        if (image := find_isomorphism(*self._graphs)) is None:
            # A SMILES need not show each contact to a metal.
            ours, theirs = (each.without(each.metal_contacts()) for each in self._graphs)
            self._graphs = ours, theirs
            image = find_isomorphism(*self._graphs)
        self.image = image or []

    def multiple_bonds(self, known: Mapping[Bond, float]) -> dict[Bond, float]:
        orders = {pair: self._order(self.image, pair) for pair in sorted(self._graphs[0].bonds)}
        return {pair: order for pair, order in orders.items() if order >= 2 and pair not in known}

    def prefer(self, wanted: Mapping[Bond, float]) -> None:
        """Turn to a symmetric overlay that has as many of these bond orders as fit, in order."""
        pinned: dict[int, int] = {}
        for pair, order in wanted.items():
            if self._order(self.image, pair) not in (0, order):
                bonds = (each for each, own in self._orders.items() if own == order)
                places = (ends for each in bonds for ends in (each, each[::-1]))
                pins = (dict(zip(pair, ends, strict=True)) | pinned for ends in places)
                images = filter(None, (isomorphism_with(*self._graphs, each) for each in pins))
                fitting = (image for image in images if self._order(image, pair) == order)
                self.image = next(fitting, self.image)
            pinned |= {atom: self.image[atom] for atom in pair}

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
        if (marked := molecule.GetBondBetweenAtoms(*pair)) is not None:
            marked.SetProp("change", change)
    options = Chem.RemoveHsParameters()
    options.removeMapped = options.showWarnings = False
    options.updateExplicitCount = True
    molecule = Chem.RemoveHs(molecule, options, sanitize=False)
    parts = Chem.GetMolFrags(molecule, asMols=True, sanitizeFrags=False)
    return [_svg(each.ToBinary(Chem.PropertyPickleOptions.BondProps)) for each in parts]


@lru_cache(maxsize=2_000)  # a report draws each molecule for every run
def _svg(pickled: bytes) -> str:
    molecule = Chem.Mol(pickled)
    molecule.UpdatePropertyCache(strict=False)
    for atom in molecule.GetAtoms():
        if atom.GetAtomicNum() == 6 and (atom.GetNumRadicalElectrons() or atom.GetFormalCharge()):
            atom.SetProp("atomLabel", _carbon_label(atom.GetTotalNumHs(), atom.GetFormalCharge()))
        if number := atom.GetAtomMapNum():
            atom.SetAtomMapNum(0)
            atom.SetProp("atomNote", str(number))
    colours = {
        (b.GetBeginAtomIdx(), b.GetEndAtomIdx()): _colour(b.GetProp("change"))
        for b in molecule.GetBonds()
        if b.HasProp("change")
    }
    Chem.FastFindRings(molecule)
    drawing = clearest_drawing(_with_open_bonds_crossed(molecule), _PEN, colours=colours)
    if STEREO_FAULT in drawing.faults:  # no isomer is better than the wrong one
        Chem.RemoveStereochemistry(molecule)
        molecule.SetProp("molNote", "stereo not drawn")
        drawing = clearest_drawing(_with_open_bonds_crossed(molecule), _PEN, colours=colours)
    return drawing.canvas.GetDrawingText()


def _with_open_bonds_crossed(molecule: Chem.Mol) -> Chem.Mol:
    """Any layout makes a double bond E or Z, so one that is not marked is drawn crossed."""
    crossed = Chem.Mol(molecule)
    for found in Chem.FindPotentialStereo(Chem.Mol(molecule)):
        is_open = found.specified == Chem.StereoSpecified.Unspecified
        if is_open and found.type == Chem.StereoType.Bond_Double:
            double = crossed.GetBondWithIdx(found.centeredOn)
            if double.GetBeginAtom().GetDegree() > 1 and double.GetEndAtom().GetDegree() > 1:
                double.SetStereo(Chem.BondStereo.STEREOANY)
                double.SetBondDir(Chem.BondDir.EITHERDOUBLE)
    return crossed


def _carbon_label(hydrogens: int, charge: int) -> str:
    """RDKit would leave out an ion's hydrogens, and a bare corner's dot is easily missed."""
    count = f"<sub>{hydrogens}</sub>" * (hydrogens > 1)
    sign = f"<sup>{abs(charge) if abs(charge) > 1 else ''}{'+' if charge > 0 else '-'}</sup>"
    return f"C{'H' * (hydrogens > 0)}{count}{sign * bool(charge)}"


def _colour(change: str) -> tuple[float, ...]:
    red_green_blue = bytes.fromhex(CHANGE_COLOURS[change][1:])
    return (*(part / 255 for part in red_green_blue), _MARK_OPACITY[change])
