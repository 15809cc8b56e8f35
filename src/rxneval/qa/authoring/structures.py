"""Structures in a draft: finding them in text, drawing them, and making wrong ones."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from random import Random

from rdkit import Chem

from rxneval.chem.depiction.drawer import Pen, clearest_drawing
from rxneval.errors import InputError
from rxneval.qa.authoring.content import Option
from rxneval.qa.distractors import USUAL_KINDS, Distractor, near_misses, structure_square
from rxneval.qa.esmiles import SEPARATOR, is_marked, parse_esmiles, structure_key, write_esmiles

MAX_ATOMS = 200
_SMILES_TOKENS = re.compile(r"(?:\[[^\[\]\s]+\]|Cl|Br|[BCNOPSFIbcnops*]|[-=#/\\().%\d])+")
_UNLIKE_A_FORMULA = re.compile(r"[cn]\d?[cn(]|C\(=?[A-Z]|C[=#/]C|CCC|@")
# A condensed formula: elements with counts, as in SOCl2 or CF3C(O)OC(O)CF3. It has no aromatic
# atom, no bracket, no multiple bond in a branch, and no carbon that opens a ring 1.
_FORMULA = re.compile(r"(?:(?:Cl|Br|Sc|Sn|Co|Cs|Os|In|[BCNOPSFI)])(?:[2-9]|1\d)?|[(.=-])+")
_COUNT = re.compile(r"(?:Cl|Br|[FI)])\d")  # no halogen closes a ring
_SCREEN_PEN, _EXAM_PEN = Pen(26, 14), Pen(42, 24, {"padding": 0.08})


@lru_cache(maxsize=20_000)
def identity(structure: str) -> tuple[str | None, str | None]:
    """Return a structure's key, or else what is wrong with it."""
    try:
        if parse_esmiles(structure).mol.GetNumAtoms() > MAX_ATOMS:
            return None, f"The structure has over the limit of {MAX_ATOMS} atoms."
        return structure_key(structure), None
    except InputError as error:
        return None, str(error)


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
        and _SMILES_TOKENS.fullmatch(word)
        and _UNLIKE_A_FORMULA.search(re.sub(r"\[[^\]@]*\]", "X", word))
        and not re.match(r"[-\d(]", word)
        and not is_formula(word)
    )


def draw_svg(structure: str) -> str:
    return _SCREEN_PEN.draw(_laid_out(structure)[0]).GetDrawingText()


def draw_png(structure: str) -> bytes:
    """All options get one scale and one style, so that no picture stands out."""
    return _EXAM_PEN.draw(_laid_out(structure)[0], png=True).GetDrawingText()


def drawing_faults(structure: str) -> tuple[str, ...]:
    return _laid_out(structure)[1]


@lru_cache(maxsize=2_000)
def _laid_out(structure: str) -> tuple[Chem.Mol, tuple[str, ...]]:
    if fault := identity(structure)[1]:
        raise InputError(fault)
    parsed = parse_esmiles(write_esmiles(parse_esmiles(structure)))
    mol = Chem.RWMol(parsed.mol)
    on_rings = {}
    for atom in filter(is_marked, list(mol.GetAtoms())):
        marks = parsed.marks(atom)
        atom.SetIsotope(marks.isotope)
        for tag, label in marks.records:
            if tag == "r":
                on_rings[atom.GetIdx(), label] = _shown(label)
            else:
                atom.SetProp("atomLabel", _shown(label))
    if parsed.polymer:
        mol.SetProp("molNote", parsed.polymer.strip("|"))
    drawing = clearest_drawing(mol, _EXAM_PEN)
    mol = Chem.RWMol(drawing.mol)
    for ring in parsed.mol.GetRingInfo().AtomRings():
        labels = [
            x for (a, x) in on_rings if a == ring[0] and all((b, x) in on_rings for b in ring)
        ]
        if labels:
            shown = ", ".join(on_rings[ring[0], label] for label in labels)
            _attach_anywhere(mol, ring, shown)
    mol.UpdatePropertyCache(strict=False)
    return mol, drawing.faults


def _shown(label: str) -> str:
    name, _, count = label.replace("<dum>", "*").partition("?")
    name = re.sub(
        r"\[(\w+)\]", r"<sup>\1</sup>", re.sub(r"(?<=[A-Za-z])(\d+)", r"<sub>\1</sub>", name)
    )
    return f"({name})<sub>{count}</sub>" if count else name


def _attach_anywhere(mol: Chem.RWMol, ring: Sequence[int], label: str) -> None:
    """Add the bond that crosses a ring's freest edge."""
    places = mol.GetConformer().GetPositions()
    edges = zip(ring, [*ring[1:], ring[0]], strict=True)
    free = min(edges, key=lambda edge: sum(mol.GetAtomWithIdx(a).GetDegree() for a in edge))
    centre = places[list(ring)].mean(axis=0)
    outwards = places[list(free)].mean(axis=0) - centre
    ends = [mol.AddAtom(Chem.Atom(0)) for _ in range(2)]
    mol.AddBond(*ends, Chem.BondType.SINGLE)
    for index, shown, reach in zip(ends, ("", label), (0.3, 2.1), strict=True):
        mol.GetAtomWithIdx(index).SetProp("atomLabel", shown)
        mol.GetConformer().SetAtomPosition(index, centre + reach * outwards)


def wrong_structures(
    structure: str, count: int, rng: Random, avoid: Collection[str] = ()
) -> tuple[str, list[Option]]:
    """Return a structure in the style of its near misses, and up to `count` of those."""
    if fault := identity(structure)[1]:
        raise InputError(fault)
    avoid = [each for each in avoid if identity(each)[0]]
    misses: list[Distractor]
    if count == 3 and (square := structure_square(structure, rng, avoid=avoid)):
        misses = square[1:]
    else:
        taken = {identity(each)[0] for each in avoid}
        misses = [m for m in near_misses(structure) if identity(m.structure)[0] not in taken]
        kinds = [miss.kinds for miss in misses]
        misses.sort(key=lambda miss: rng.expovariate(1 / kinds.count(miss.kinds)))
        misses.sort(key=lambda miss: miss.kinds[0] not in USUAL_KINDS)
    return write_esmiles(parse_esmiles(structure)), [*map(made_by_code, misses[:count])]


def made_by_code(miss: Distractor) -> Option:
    changes = " + ".join(miss.kinds).replace("_", " ")
    return Option(structure=miss.structure, origin=f"Made by code: {changes}")
