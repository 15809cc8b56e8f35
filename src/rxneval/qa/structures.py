"""Finding, checking and drawing a SMILES or E-SMILES that a person or a model has typed."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from rdkit import Chem

from rxneval.chem.depiction.drawer import Pen, clearest_drawing
from rxneval.errors import InputError
from rxneval.qa.esmiles import SEPARATOR, is_marked, parse_esmiles, structure_key, write_esmiles

MAX_ATOMS = 200
_SCREEN_PEN = Pen(26, 14)
_EXAM_PEN = Pen(42, 24, {"padding": 0.08})
SMILES_TOKENS = re.compile(r"(?:\[[^\[\]\s]+\]|Cl|Br|[BCNOPSFIbcnops*]|[-=#/\\().%\d])+")
_UNLIKE_A_FORMULA = re.compile(r"[cn]\d?[cn(]|C\(=?[A-Z]|C[=#/]C|CCC|@")
# A condensed formula: elements with counts, as in SOCl2 or CF3C(O)OC(O)CF3. It has no aromatic
# atom, no bracket, no multiple bond in a branch, and no carbon that opens a ring 1.
_FORMULA = re.compile(r"(?:(?:Cl|Br|Sc|Sn|Co|Cs|Os|In|[BCNOPSFI)])(?:[2-9]|1\d)?|[(.=-])+")
_COUNT = re.compile(r"(?:Cl|Br|[FI)])\d")  # no halogen closes a ring


@lru_cache(maxsize=20_000)
def identity(structure: str) -> tuple[str | None, str | None]:
    """Return (canonical key, None) for a valid structure, or else (None, error message)."""
    try:
        if parse_esmiles(structure).mol.GetNumAtoms() > MAX_ATOMS:
            return None, f"The structure has over the limit of {MAX_ATOMS} atoms."
        return structure_key(structure), None
    except InputError as error:
        return None, str(error)
    except (ValueError, RuntimeError) as error:  # RDKit's own
        return None, f"{structure!r} is not a valid molecule: {error}"


def structures_in(text: str) -> list[str]:
    """Return the words that can be nothing but SMILES or E-SMILES, valid or not."""
    words = (word.strip("`\"'.,;:?") for word in re.findall(r"[!-~]+", text))
    return [word for word in words if SEPARATOR in word or _is_smiles(word)]


def is_formula(word: str) -> bool:
    """Whether a word is a condensed formula. One without counts may be SMILES as well."""
    has_count = re.search(r"\d", word) and (_COUNT.search(word) or not identity(word)[0])
    return bool(has_count and _FORMULA.fullmatch(word))


def _is_smiles(word: str) -> bool:
    return bool(
        len(word) > 5
        and SMILES_TOKENS.fullmatch(word)
        and _UNLIKE_A_FORMULA.search(re.sub(r"\[[^\]@]*\]", "X", word))
        and not re.match(r"[-\d(]", word)
        and not is_formula(word)
    )


def draw_svg(structure: str) -> str:
    """Draw a structure for the screen. Raises `InputError` if it is invalid or cannot be drawn."""
    return _SCREEN_PEN.draw(_checked_layout(structure)[0]).GetDrawingText()


def draw_png(structure: str) -> bytes:
    """Draw a structure as an option. All get one scale and style, so that none stands out.

    Raises:
        InputError: If the structure is invalid or cannot be drawn.
    """
    return _EXAM_PEN.draw(_checked_layout(structure)[0], png=True).GetDrawingText()


def drawing_faults(structure: str) -> tuple[str, ...]:
    """Return what is unclear in the drawing. Raises `InputError` if there can be no drawing."""
    return _checked_layout(structure)[1]


@lru_cache(maxsize=2_000)
def _checked_layout(structure: str) -> tuple[Chem.Mol, tuple[str, ...]]:
    if fault := identity(structure)[1]:
        raise InputError(fault)
    try:
        mol, faults = _lay_out(structure)
        _EXAM_PEN.draw(mol)  # the labels on rings are added last, and may be refused too
    except (ValueError, RuntimeError) as error:  # RDKit's own, and refused labels
        raise InputError(str(error)) from error
    return mol, faults


def _lay_out(structure: str) -> tuple[Chem.Mol, tuple[str, ...]]:
    parsed = parse_esmiles(write_esmiles(parse_esmiles(structure)))
    mol = Chem.RWMol(parsed.mol)
    on_rings = {}
    for atom in filter(is_marked, list(mol.GetAtoms())):
        marks = parsed.marks(atom)
        atom.SetIsotope(marks.isotope)
        for tag, label in marks.records:
            if tag == "r":
                on_rings[atom.GetIdx(), label] = _label_markup(label)
            else:
                atom.SetProp("atomLabel", _label_markup(label))
    if parsed.polymer:
        mol.SetProp("molNote", _escape_label(parsed.polymer.strip("|")))
    drawing = clearest_drawing(mol, _EXAM_PEN)
    mol = Chem.RWMol(drawing.mol)
    for ring in parsed.mol.GetRingInfo().AtomRings():
        labels = [
            label
            for (index, label) in on_rings
            if index == ring[0] and all((member, label) in on_rings for member in ring)
        ]
        if labels:
            shown = ", ".join(on_rings[ring[0], label] for label in labels)
            _add_variable_attachment(mol, ring, shown)
    mol.UpdatePropertyCache(strict=False)
    return mol, drawing.faults


def _label_markup(label: str) -> str:
    """Mark up a label: R[1] has a superscript, CF3 a subscript, and CH2?n a count."""
    name, _, count = _escape_label(label.replace("<dum>", "*")).partition("?")
    name = re.sub(r"(?<=[A-Za-z])([0-9]+)", r"<sub>\1</sub>", name)
    # Brackets at the start, as in [Pd], are part of the name.
    name = re.sub(r"(?<=.)\[(\w+)\]", r"<sup>\1</sup>", name)
    return f"({name})<sub>{count}</sub>" if count else name or "?"


def _escape_label(typed: str) -> str:
    """RDKit would read angle brackets as tags, and ends its text at a null character."""
    if not typed.isprintable():
        raise InputError(f"The label {typed!r} has a character that cannot be drawn.")
    return unicodedata.normalize("NFC", typed).replace("<", "‹").replace(">", "›")


def _add_variable_attachment(mol: Chem.RWMol, ring: Sequence[int], label: str) -> None:
    """Draw a substituent at any ring position: a bond across the least substituted edge."""
    positions = mol.GetConformer().GetPositions()
    edges = zip(ring, [*ring[1:], ring[0]], strict=True)
    free_edge = min(edges, key=lambda edge: sum(mol.GetAtomWithIdx(a).GetDegree() for a in edge))
    centre = positions[list(ring)].mean(axis=0)
    outwards = positions[list(free_edge)].mean(axis=0) - centre
    ends = [mol.AddAtom(Chem.Atom(0)) for _ in range(2)]
    mol.AddBond(*ends, Chem.BondType.SINGLE)
    for index, text, distance in zip(ends, ("", label), (0.3, 2.1), strict=True):
        mol.GetAtomWithIdx(index).SetProp("atomLabel", text)
        mol.GetConformer().SetAtomPosition(index, centre + distance * outwards)
