"""A user's table of reactions, row by row as schemes."""

import hashlib
import re
import unicodedata
from pathlib import Path

from rdkit import Chem, rdBase

from rxneval.errors import InputError
from rxneval.qa.generated.drawing.fonts import can_print
from rxneval.qa.generated.molecules import Species, notation
from rxneval.qa.generated.panels.schemes import ReactionScheme
from rxneval.qa.generated.setup import SOLVENT, TEMPERATURE, TIME
from rxneval.support.progress import notify
from rxneval.support.tables import Column, read_table

MAX_HEAVY_ATOMS, MAX_MOLECULES, MAX_CELL_CHARACTERS = 70, 4, 120
ROLES = "catalyst", "ligand", "base", "oxidant", "reductant", SOLVENT
_MAX_SMILES_CHARACTERS = 10_000
_COLUMNS = {
    "reaction": Column(
        ("reaction", "reaction smiles"),
        stand_ins=("rxn smiles", "rxnsmiles", "mapped rxn", "rxn", "smiles", "reactions", "反应"),
    ),
    **{role: Column((role,), stand_ins=(f"{role}s", f"{role} name")) for role in ROLES},
    "reagents": Column(("reagents",), stand_ins=("reagent", "additive", "additives", "试剂")),
    "conditions": Column(("conditions",), stand_ins=("condition", "reaction conditions", "条件")),
    TEMPERATURE: Column(
        (TEMPERATURE, "temp"), stand_ins=("temperature c", "temp c", "temperature k", "温度")
    ),
    TIME: Column((TIME,), stand_ins=("time h", "time min", "reaction time", "duration", "时间")),
    "yield": Column(
        ("yield",), stand_ins=("isolated yield", "yield percent", "yield pct", "收率", "产率")
    ),
}
_UNITS = {
    TEMPERATURE: {"c": "°C", "celsius": "°C", "degc": "°C", "k": "K"},
    TIME: {"h": "h", "hr": "h", "hours": "h", "min": "min", "minutes": "min", "s": "s", "d": "d"},
}
_NUMBER = re.compile(r"[-−]?\d+(?:[.,]\d+)?")
_MISSING = "", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none"
_ODD_ATOM = Chem.MolFromSmarts("[#0]")


class SkippedRowError(InputError):
    """The message is the reason, worded so that rows can be counted by it."""


class ReactionTable:
    """`rows` holds each row's cells by its line. A row is parsed only when it is asked for."""

    def __init__(self, path: Path) -> None:
        table = read_table(path, _COLUMNS, "reaction")
        self.path, self.ignored, self._headings = path, table.ignored, table.headings
        self.rows = {
            line: {key: _tidy(cell) for key, cell in cells.items()} for line, cells in table.rows
        }
        self.sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
        bare = [
            _number(c) for row in self.rows.values() if _NUMBER.fullmatch(c := row.get("yield", ""))
        ]
        # A spreadsheet keeps a cell that shows 85% as 0.85.
        self._bare_yield_scale = 100 if bare and max(bare) <= 1 else 1
        if self._bare_yield_scale > 1:
            notify(f"{path}: no yield is above 1, so they are read as fractions: 0.85 is 85%.")

    def scheme(self, line: int) -> ReactionScheme:
        cells = dict(self.rows[line])
        if cells.pop("stray"):
            raise SkippedRowError("it has more cells than the table has headings")
        reactants, agents, products = _sides(cells.pop("reaction"))
        if any(len(cell) > MAX_CELL_CHARACTERS for cell in cells.values()):
            raise SkippedRowError(f"a cell has over {MAX_CELL_CHARACTERS} characters")
        if not all(map(can_print, cells.values())):
            raise SkippedRowError("a cell has characters that the figures' fonts lack")
        printed, percent = self._yield(cells.pop("yield", ""))
        conditions = {
            role: self._with_unit(role, cells[role]) for role in _COLUMNS if cells.get(role)
        }
        return ReactionScheme(reactants, products, agents, conditions, {}, printed, percent)

    def _yield(self, cell: str) -> tuple[str, float | None]:
        """A yield such as ">95%" or "quant." is printed, and never asked about."""
        if not _NUMBER.fullmatch(number := cell.removesuffix("%").strip()):
            return cell, None
        percent = round(_number(number) * (self._bare_yield_scale if number == cell else 1), 1)
        if not 0 <= percent <= 100:
            raise SkippedRowError("its yield is not from 0 to 100%")
        return f"{percent:g}%", percent

    def _with_unit(self, role: str, cell: str) -> str:
        """A bare number takes its unit from the heading. No unit is ever guessed."""
        if role not in _UNITS or not _NUMBER.fullmatch(cell):
            return cell
        words = re.findall("[a-z]+", unicodedata.normalize("NFKC", self._headings[role]).lower())
        unit = next((_UNITS[role][word] for word in words if word in _UNITS[role]), None)
        number = f"{_number(cell):g}".replace("-", "−")
        return f"{number} {unit}" if unit else f"{role} {number}"


def _tidy(cell: str) -> str:
    return "" if cell.lower() in _MISSING else " ".join(cell.replace("℃", "°C").split())


def _number(text: str) -> float:
    return float(text.replace(",", ".").replace("−", "-"))


def _sides(cell: str) -> list[tuple[Species, ...]]:
    smiles, _, extension = cell.partition("|")
    if re.search(r"(?:^|,)(?:[&o]\d+:|r\b|\^|\$|Sg:)", extension):
        raise SkippedRowError("its CXSMILES says more than a plain drawing would")
    sides = re.sub(r" ?([.>]) ?", r"\1", smiles.strip()).split(">")
    if len(sides) != 3 or not (sides[0] and sides[2]) or len(cell) > _MAX_SMILES_CHARACTERS:
        raise SkippedRowError("it is not reaction SMILES, reactants>>products")
    reactants, agents, products = map(_molecules, sides)
    products.sort(key=lambda mol: -mol.GetNumHeavyAtoms())
    _drop_partial_map(reactants, products)
    found = [tuple(Species(Chem.MolToSmiles(m)) for m in s) for s in (reactants, agents, products)]
    if notation(found[2][0]) in map(notation, found[0]):
        raise SkippedRowError("its product is one of its reactants")
    return found


def _molecules(side: str) -> list[Chem.Mol]:
    with rdBase.BlockLogs():
        # RDKit would take whatever follows a space as the molecule's name.
        whole = Chem.MolFromSmiles(side) if re.fullmatch("[!-~]*", side) else None
    if whole is None or whole.HasSubstructMatch(_ODD_ATOM):
        raise SkippedRowError("a molecule is not valid SMILES")
    mols = list(Chem.GetMolFrags(whole, asMols=True))
    if len(mols) > MAX_MOLECULES:
        raise SkippedRowError(f"a side has over {MAX_MOLECULES} molecules")
    for mol in mols:
        if mol.GetNumHeavyAtoms() > MAX_HEAVY_ATOMS:
            raise SkippedRowError(f"a molecule has over {MAX_HEAVY_ATOMS} heavy atoms")
        if mol.GetNumAtoms() > 1 and any(a.GetNumRadicalElectrons() for a in mol.GetAtoms()):
            raise SkippedRowError("a molecule is a radical")
        if _has_open_double_bond(mol):
            raise SkippedRowError("a double bond has no stated geometry, and a drawing shows one")
    return mols


def _has_open_double_bond(mol: Chem.Mol) -> bool:
    """An NH imine, as in an amidine, is drawn with no geometry and needs none."""
    bare = Chem.Mol(mol)
    for atom in bare.GetAtoms():
        atom.SetAtomMapNum(0)
    bonds = (
        bare.GetBondWithIdx(each.centeredOn)
        for each in Chem.FindPotentialStereo(bare)
        if each.type == Chem.StereoType.Bond_Double
        and each.specified != Chem.StereoSpecified.Specified
    )
    return any(min(b.GetBeginAtom().GetDegree(), b.GetEndAtom().GetDegree()) > 1 for b in bonds)


def _drop_partial_map(reactants: list[Chem.Mol], products: list[Chem.Mol]) -> None:
    """An atom map is of use only if it says where each atom of the main product came from."""
    before = [(a.GetAtomMapNum(), a.GetAtomicNum()) for m in reactants for a in m.GetAtoms()]
    after = [(atom.GetAtomMapNum(), atom.GetAtomicNum()) for atom in products[0].GetAtoms()]
    if not all(pair[0] and before.count(pair) == after.count(pair) == 1 for pair in after):
        for atom in (atom for mol in (*reactants, *products) for atom in mol.GetAtoms()):
            atom.SetAtomMapNum(0)
