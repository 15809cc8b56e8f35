"""A table of reactions, as a spreadsheet saves it."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

from rxneval.chem.formats.xyz import multiplicity_of
from rxneval.chem.reaction import MAX_REACTION_CHARACTERS, Reaction, parse_reaction
from rxneval.errors import InputError
from rxneval.support.files import read_text, whole_number
from rxneval.support.tables import (
    MAX_TABLE_BYTES,
    OTHER_SPREADSHEETS,
    WORKBOOK_SUFFIXES,
    Column,
    Table,
    read_table,
)

_LIST_SUFFIXES = ".smi", ".rsmi", ".smiles", ".cxsmiles"
TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".tab",
    ".txt",
    *_LIST_SUFFIXES,
    *WORKBOOK_SUFFIXES,
    *OTHER_SPREADSHEETS,
)
_COLUMNS = {
    "name": Column(
        ("name", "名称"), stand_ins=("reaction name", "reaction id", "id", "entry", "label")
    ),
    "reaction": Column(
        ("reaction", "smiles", "reaction smiles"),
        stand_ins=("rxn smiles", "rxnsmiles", "rxn", "reactions", "反应"),
    ),
    "charge": Column(
        ("charge", "电荷"),
        stand_ins=("total charge", "net charge", "overall charge", "charges", "chrg", "chg"),
        hints=("charge", "q", "ladung"),
    ),
    "multiplicity": Column(
        ("multiplicity", "mult", "多重度"),
        stand_ins=("spin multiplicity", "spin mult", "自旋多重度"),
        hints=("multiplicity", "mult", "spin", "uhf", "unpaired", "2s"),
    ),
    "solvent": Column(
        ("solvent", "溶剂"),
        stand_ins=("alpb solvent", "implicit solvent", "solvent name", "solvents", "solv", "alpb"),
        hints=("solvent", "solvation", "medium"),
    ),
}
# SMILES with no spaces, any CXSMILES field, and then a name.
_LISTED = re.compile(r"([^\s>]++>\S*>[^\s>]\S*+(?:\s+\|[^|]*\|)?)\s+([^\s+.|].*)")


@dataclass(frozen=True)
class ReactionRow:
    line: int
    name: str
    reaction: str
    charge: str = ""
    multiplicity: str = ""
    solvent: str = ""
    stray: str = ""  # what stands to the right of the last heading

    def parsed(self, charge: int | None, multiplicity: int | None) -> Reaction:
        """The arguments stand in for empty cells."""
        if self.stray:
            raise InputError("The row has more cells than the header. Quote a cell with a comma.")
        return parse_reaction(
            self.reaction,
            whole_number(self.charge, "charge") if self.charge else charge,
            multiplicity_of(self.multiplicity) if self.multiplicity else multiplicity,
        )


def read_reaction_table(path: Path) -> list[ReactionRow]:
    """Return the rows with their cells as text, so that a bad cell fails only its own row."""
    is_list = path.suffix.lower() in _LIST_SUFFIXES
    table = _read_list(path) if is_list else read_table(path, _COLUMNS, required="reaction")
    if table.ignored:
        names = ", ".join(repr(heading[:80]) for heading in table.ignored)
        logging.getLogger(__name__).warning(f"{path}: ignoring the columns {names}.")
    rows: dict[str, ReactionRow] = {}
    for number, fields in table.rows:
        row = ReactionRow(number, **fields | {"name": fields.get("name") or fields["reaction"]})
        if "\ufffd" in row.name:
            raise InputError(f'{path}, line {number}: not UTF-8 text. Save it as "CSV UTF-8".')
        if (first := rows.setdefault(row.name, row)) is not row:
            raise InputError(
                f"{path}, line {number}: the name {row.name[:80]!r} is also on line {first.line}."
            )
    if not rows:
        raise InputError(f"{path}: the table holds no reactions.")
    return list(rows.values())


def _read_list(path: Path) -> Table:
    rows = []
    for number, line in enumerate(read_text(path, MAX_TABLE_BYTES).split("\n"), 1):
        if (line := line.strip()) and not line.startswith("#"):
            named = _LISTED.fullmatch(line[:MAX_REACTION_CHARACTERS])
            reaction, name = named.groups() if named else (line, "")
            rows.append((number, {"reaction": reaction, "name": name}))
    return Table(rows, ignored=[], headings={})
