"""A user's table of reactions, row by row as schemes."""

import hashlib
import re
import unicodedata
from functools import cache
from pathlib import Path

from rdkit import Chem, rdBase
from rdkit.Chem.MolStandardize import rdMolStandardize

from rxneval.errors import InputError
from rxneval.qa.generated.drawing.fonts import can_print
from rxneval.qa.generated.molecules import Species, notation
from rxneval.qa.generated.panels.schemes import ReactionScheme
from rxneval.qa.generated.panels.synonyms import table_words
from rxneval.qa.generated.setup import SOLVENT, TEMPERATURE, TIME
from rxneval.support.progress import notify
from rxneval.support.tables import Column, read_table

MAX_HEAVY_ATOMS = 70
MAX_MOLECULES = 4
MAX_CELL_CHARACTERS = 120
ROLES = "catalyst", "ligand", "base", "oxidant", "reductant", SOLVENT
_MAX_SMILES_CHARACTERS = 10_000
MAX_YIELD_PERCENT = 110  # a measured yield can be a little over 100%
_NAME_COLUMNS = (*ROLES, "reagents", "conditions")  # columns whose cells name something
_AMOUNT_UNIT = r"(?:(?:mol|wt) ?%|%|eq(?:uiv(?:alents)?)?\.?|[mμµuk]?(?:g|mol|[lL]|M)|ppm|vol)"
_AMOUNT_HEADING = rf"[(\[] *(?i:({_AMOUNT_UNIT})) *[)\]]"
_COLUMNS = {
    "reaction": Column(
        ("reaction", "reaction smiles"),
        stand_ins=("rxn smiles", "rxnsmiles", "mapped rxn", "rxn", "smiles", "reactions", "反应"),
    ),
    **{
        role: Column((role,), (f"{role}s", f"{role} name"), last_resort=_AMOUNT_HEADING)
        for role in ROLES
    },
    "reagents": Column(("reagents",), stand_ins=("reagent", "additive", "additives", "试剂")),
    "conditions": Column(("conditions",), stand_ins=("condition", "reaction conditions", "条件")),
    TEMPERATURE: Column(
        (TEMPERATURE, "temp"), stand_ins=("temperature c", "temp c", "temperature k", "温度")
    ),
    TIME: Column((TIME,), stand_ins=("time h", "time min", "reaction time", "duration", "时间")),
    "yield": Column(
        ("yield",),
        stand_ins=("isolated yield", "yield percent", "yield pct", "收率", "产率"),
        last_resort=r"[(\[] *[mμµuk]?(?:g|mol|[lL]) *[)\]]",
    ),
}
_UNITS = {
    TEMPERATURE: {"c": "°C", "oc": "°C", "celsius": "°C", "degc": "°C", "k": "K", "f": "°F"},
    TIME: {"h": "h", "hr": "h", "hours": "h", "min": "min", "minutes": "min", "s": "s", "d": "d"},
}
_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
# What may stand in the brackets of a heading of yields in per cent. A letter marks a footnote.
_YIELD_NOTES = re.compile(
    r"(?:percent|per cent|pct|isolated|crude|assay|fraction|q?nmr|1h|19f|gc|hplc|uplc|lc|ms|by"
    r"|mol ?%|[a-f01]|[\W_])*"
)
_NUMBER = re.compile(r"[-−]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d{1,2})?")
_NUMBERS = re.compile(
    rf"(?:[<>~≤≥]|about|ca\.?)? ?{_NUMBER.pattern}(?: ?(?:[-–→]|to) ?{_NUMBER.pattern})?"
)
_AMOUNT = re.compile(rf"{_NUMBERS.pattern} ?{_AMOUNT_UNIT}?")
_FULL_WIDTH = re.compile("[\\uff01-\\uff5e]")
_MISSING = re.compile(r"(?i:|[-–—/?]+|n[./]?a\.?|#n/a|<na>|nan|nat|null|none|tbd|unknown)")
# A spreadsheet's errors in any language, a formula with no result, and a cell taken for a date.
_ERROR = re.compile(
    r"#\D.*|Err:\d+|[-+−]?(?i:inf(?:inity)?|∞)|-(?i:nan)|=.+|(?i:true|false)|\d{4}-\d\d-\d\d.*"
)
_DUMMY_ATOM = Chem.MolFromSmarts("[#0]")


class SkippedRowError(InputError):
    """A row cannot be used. The message has no details, so that rows can be counted by it."""


class ReactionTable:
    """A user's table. `rows` has each row's cells by line number, and `scheme` parses one."""

    def __init__(self, path: Path) -> None:
        table = read_table(path, _COLUMNS, "reaction")
        self.path, self.ignored, self._headings = path, table.ignored, table.headings
        self.rows = {
            line: {key: _tidy(key, cell) for key, cell in cells.items()}
            for line, cells in table.rows
        }
        self.sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
        self.error_lines = self._clear_error_cells()
        for key, heading in self._headings.items():
            if self._holds_amounts(key):
                self.ignored.append(heading)
                for cells in self.rows.values():
                    del cells[key]
        self._bare_yield_scale = self._yield_scale()

    def _clear_error_cells(self) -> list[int]:
        """Empty the cells that hold an error in place of a value, and return their lines."""
        lines = []
        for line, cells in self.rows.items():
            errors = [
                key for key in cells.keys() - {"reaction", "stray"} if _ERROR.fullmatch(cells[key])
            ]
            if errors:
                cells.update(dict.fromkeys(errors, ""))
                lines.append(line)
        return lines

    def _column(self, key: str) -> list[str]:
        return [cell for cells in self.rows.values() if (cell := cells.get(key))]

    def _holds_amounts(self, key: str) -> bool:
        """Whether a column holds amounts, as "Yield (mg)" and "Catalyst (mol%)" do."""
        if key == "yield":
            notes = _BRACKETED.findall(unicodedata.normalize("NFKC", self._headings[key]).lower())
            return not all(map(_YIELD_NOTES.fullmatch, notes))
        cells = self._column(key) if key in _NAME_COLUMNS else []
        return 2 * sum(_AMOUNT.fullmatch(cell) is not None for cell in cells) > len(cells)

    def _yield_scale(self) -> int | None:
        """Return 100 if yields without a % sign are fractions, 1 if per cent, and None if unclear.

        If it is unclear, only those above 1.1 can be read.
        """
        cells = self._column("yield")
        bare = [_number(cell) for cell in cells if _NUMBER.fullmatch(cell)]
        small = [number for number in bare if 0 < 100 * number <= MAX_YIELD_PERCENT + 1e-6]
        has_signs = any(
            cell.endswith("%") and _NUMBER.fullmatch(cell[:-1].strip()) for cell in cells
        )
        if small and max(small) == max(bare) and not has_signs:
            notify(f"{self.path}: no yield is above 1.1, so they are fractions: 0.85 is 85%.")
            return 100
        is_stated = "%" in self._headings.get("yield", "")
        nonzero_count = len([number for number in bare if number])
        return 1 if is_stated or 2 * len(small) < nonzero_count else None

    def scheme(self, line: int) -> ReactionScheme:
        """Return a row as it is to be printed. Raises `SkippedRowError` if it cannot be."""
        cells = dict(self.rows[line])
        if cells.pop("stray"):
            raise SkippedRowError("it has more cells than the table has headings")
        reactants, agents, products = _parse_reaction(
            cells.pop("reaction"), bool(cells.get("yield"))
        )
        if any(len(cell) > MAX_CELL_CHARACTERS for cell in cells.values()):
            raise SkippedRowError(f"a cell has over {MAX_CELL_CHARACTERS} characters")
        printed, percent = self._yield(cells.pop("yield", ""))
        conditions = {
            role: self._with_unit(role, cells[role]) for role in _COLUMNS if cells.get(role)
        }
        if not all(map(can_print, (printed, *conditions.values()))):
            raise SkippedRowError("a cell has characters that the figures' fonts lack")
        return ReactionScheme(
            reactants, products, agents, conditions, {}, printed, percent, is_from_table=True
        )

    def _yield(self, cell: str) -> tuple[str, float | None]:
        """Return the text to print, and the per cent. That is None for a yield such as ">95%"."""
        number = cell.removesuffix("%").strip()
        if not _NUMBER.fullmatch(number):
            return cell, None
        percent = _number(number)
        if number == cell:
            if self._bare_yield_scale is None and 0 < percent <= MAX_YIELD_PERCENT / 100:
                raise SkippedRowError("its yield may be a fraction or in per cent; add a % sign")
            percent *= self._bare_yield_scale or 1
        percent = round(percent, 1)
        if not 0 <= percent <= MAX_YIELD_PERCENT:
            raise SkippedRowError(f"its yield is not from 0 to {MAX_YIELD_PERCENT}%")
        return f"{percent:g}%", percent

    def _with_unit(self, role: str, cell: str) -> str:
        """Return a cell for printing. A bare number gets the heading's unit, never a guess."""
        heading = unicodedata.normalize("NFKC", self._headings[role])
        if role in _NAME_COLUMNS:
            if _AMOUNT.fullmatch(cell):
                raise SkippedRowError(f"its {role} cell has a number and no name")
            if amount := re.search(_AMOUNT_HEADING, heading):  # as in "Pd(OAc)2 (5)"
                return re.sub(
                    r"(?<= \()[\d.]+(?=\))", lambda match: f"{match[0]} {amount[1]}", cell
                )
            return cell
        if not _NUMBERS.fullmatch(cell):
            return cell
        if re.search(r"[1-9],\d{3}\b", cell):
            raise SkippedRowError(f"the comma in its {role} may mark thousands or decimals")
        notes = [note.strip() for note in _BRACKETED.findall(heading)]
        words = re.findall("[a-z]+", " ".join([*notes, heading]).lower())
        units = (_UNITS[role][word] for word in words if word in _UNITS[role])
        unit = next(units, None) or next((note for note in notes if len(note) > 1), None)
        if _NUMBER.fullmatch(cell):
            cell = f"{_number(cell):g}".replace("-", "−")
        return f"{cell} {unit}" if unit else f"{role} {cell}"


def _tidy(key: str, cell: str) -> str:
    cell = _FULL_WIDTH.sub(lambda match: unicodedata.normalize("NFKC", match[0]), cell)
    is_sodium = cell == "Na" and key in _NAME_COLUMNS
    if _MISSING.fullmatch(cell) and not is_sodium:
        return ""
    return " ".join(cell.replace("℃", "°C").split())


def _number(text: str) -> float:
    return float(text.replace(",", ".").replace("−", "-"))


def _parse_reaction(cell: str, has_yield: bool) -> list[tuple[Species, ...]]:
    smiles, _, extension = cell.partition("|")
    if re.search(r"(?:^|,)(?:[&o]\d+:|r\b|\^|\$|Sg:)", extension):
        raise SkippedRowError("its CXSMILES says more than a plain drawing would")
    sides = re.sub(r" ?([.>]) ?", r"\1", smiles.strip()).split(">")
    if len(sides) != 3 or not (sides[0] and sides[2]) or len(cell) > _MAX_SMILES_CHARACTERS:
        raise SkippedRowError("it is not reaction SMILES, reactants>>products")
    reactants, agents, products = map(_molecules, sides)
    products = _main_product_first(products, [*reactants, *agents], has_yield)
    _drop_partial_map(reactants, products)
    species = [
        tuple(Species(Chem.MolToSmiles(mol)) for mol in side)
        for side in (reactants, agents, products)
    ]
    if notation(species[2][0]) in map(notation, species[0]):
        raise SkippedRowError("its product is one of its reactants")
    return species


def _main_product_first(
    products: list[Chem.Mol], starting_materials: list[Chem.Mol], has_yield: bool
) -> list[Chem.Mol]:
    """Sort the main product first. Size alone would choose a by-product such as Ph₃PO."""
    if len(products) == 1:
        return products
    unchanged = {_unmapped(mol) for mol in starting_materials}
    organic = [
        mol
        for mol in products
        if any(atom.GetSymbol() == "C" for atom in mol.GetAtoms())
        and _unmapped(mol) not in unchanged
    ]
    uncharger = rdMolStandardize.Uncharger()
    with rdBase.BlockLogs():
        candidates = [
            mol for mol in organic if _unmapped(uncharger.uncharge(mol)) not in _by_products()
        ]
    candidates = candidates or organic
    if len(candidates) != 1 and has_yield:
        raise SkippedRowError("its yield may be that of more than one product; keep only that one")
    return sorted(products, key=lambda mol: (mol not in candidates, -mol.GetNumHeavyAtoms()))


def _unmapped(mol: Chem.Mol) -> str:
    return notation(Species(Chem.MolToSmiles(mol)))


@cache
def _by_products() -> set[str]:
    return {notation(Species(smiles)) for smiles in table_words().by_products}


def _molecules(side: str) -> list[Chem.Mol]:
    with rdBase.BlockLogs():
        # RDKit would take whatever follows a space as the molecule's name.
        whole = Chem.MolFromSmiles(side) if re.fullmatch("[!-~]*", side) else None
    if whole is None or whole.HasSubstructMatch(_DUMMY_ATOM):
        raise SkippedRowError("a molecule is not valid SMILES")
    mols = list(Chem.GetMolFrags(whole, asMols=True))
    if len(mols) > MAX_MOLECULES:
        raise SkippedRowError(f"a side has over {MAX_MOLECULES} molecules")
    for mol in mols:
        if mol.GetNumHeavyAtoms() > MAX_HEAVY_ATOMS:
            raise SkippedRowError(f"a molecule has over {MAX_HEAVY_ATOMS} heavy atoms")
        if mol.GetNumAtoms() > 1 and any(a.GetNumRadicalElectrons() for a in mol.GetAtoms()):
            raise SkippedRowError("a molecule is a radical")
        if _has_unspecified_double_bond(mol):
            raise SkippedRowError("a double bond has no stated geometry, and a drawing shows one")
    return mols


def _has_unspecified_double_bond(mol: Chem.Mol) -> bool:
    """Return whether a double bond lacks its E or Z. An NH imine, as in an amidine, needs none."""
    bare = Chem.Mol(mol)
    for atom in bare.GetAtoms():
        atom.SetAtomMapNum(0)
    bonds = (
        bare.GetBondWithIdx(element.centeredOn)
        for element in Chem.FindPotentialStereo(bare)
        if element.type == Chem.StereoType.Bond_Double
        and element.specified != Chem.StereoSpecified.Specified
    )
    return any(
        min(bond.GetBeginAtom().GetDegree(), bond.GetEndAtom().GetDegree()) > 1 for bond in bonds
    )


def _drop_partial_map(reactants: list[Chem.Mol], products: list[Chem.Mol]) -> None:
    """Remove the atom map, unless it says where every atom of the main product came from."""
    before = [(a.GetAtomMapNum(), a.GetAtomicNum()) for m in reactants for a in m.GetAtoms()]
    after = [(atom.GetAtomMapNum(), atom.GetAtomicNum()) for atom in products[0].GetAtoms()]
    if not all(pair[0] and before.count(pair) == after.count(pair) == 1 for pair in after):
        for mol in (*reactants, *products):
            for atom in mol.GetAtoms():
                atom.SetAtomMapNum(0)
