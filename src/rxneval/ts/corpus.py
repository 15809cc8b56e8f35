"""Screened reactions, and the JSON Lines files that hold them."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, Field, ValidationError

from rxneval.chem.changes import BondChanges
from rxneval.chem.graph import BondGraph, graph_of_structure
from rxneval.chem.matching import ReactionMatcher
from rxneval.chem.reaction import Reaction, parse_reaction
from rxneval.chem.xyz import parse_xyz
from rxneval.errors import InputError
from rxneval.files import read_text, replace_text

CORPUS_FORMAT_VERSION = 1
MAX_CORPUS_BYTES = 200_000_000
SETS_FOLDER = Path(__file__).parent / "sets"

Subset = Literal["simple", "intermediate", "complex"]
SUBSETS: tuple[Subset, ...] = get_args(Subset)


class Task(BaseModel, frozen=True):
    """Everything that a model is given about a reaction, and nothing else."""

    reaction: str  # unmapped canonical SMILES
    charge: int
    multiplicity: int
    reactant_xyz: str
    formed: tuple[tuple[int, int], ...]
    broken: tuple[tuple[int, int], ...]
    order_changes: tuple[tuple[int, int, int | float, int | float], ...]

    @property
    def target(self) -> Reaction:
        return parse_reaction(self.reaction, self.charge, self.multiplicity)

    @property
    def changes(self) -> BondChanges:
        return BondChanges(formed=self.formed, broken=self.broken, order_changes=self.order_changes)


class Reference(BaseModel, frozen=True, allow_inf_nan=False):
    """What the screen found, in the atom order of the task. Never shown to a model."""

    ts_xyz: str
    product_xyz: str
    ts_energy_hartree: float
    imaginary_cm1: float
    barrier_kcal_mol: float  # from the task's reactant geometry
    reaction_energy_kcal_mol: float


class CorpusEntry(BaseModel, frozen=True):
    """One line of a corpus file."""

    format_version: int = CORPUS_FORMAT_VERSION
    id: str = Field(min_length=1)
    subset: Subset
    label: str
    source: str
    citation: str = ""
    task: Task
    reference: Reference

    @property
    def atoms(self) -> int:
        return int(self.task.reactant_xyz.split(maxsplit=1)[0])


def builtin_sets() -> list[str]:
    return sorted(path.stem for path in SETS_FOLDER.glob("*.jsonl"))


def load_set(name_or_path: str | Path) -> list[CorpusEntry]:
    """Return a built-in set or a corpus file, in the fixed order that `--limit` cuts."""
    if name_or_path in builtin_sets():
        return stratified(read_corpus(SETS_FOLDER / f"{name_or_path}.jsonl"))
    if not Path(name_or_path).exists():
        raise InputError(
            f"{str(name_or_path)!r} is neither a file nor a built-in set "
            f"({', '.join(builtin_sets())})."
        )
    entries = read_corpus(Path(name_or_path))
    if not entries:
        raise InputError(f"{name_or_path}: the corpus holds no reactions.")
    for entry in entries:
        try:
            check_consistency(entry)
        except InputError as error:
            raise InputError(f"{name_or_path}, reaction {entry.id!r}: {error}") from error
    return stratified(entries)


def read_corpus(path: Path) -> list[CorpusEntry]:
    entries: dict[str, CorpusEntry] = {}
    for number, line in enumerate(read_text(path, MAX_CORPUS_BYTES).split("\n"), 1):
        if line.strip():
            entry = _parse_entry(line, f"{path}, line {number}")
            if entries.setdefault(entry.id, entry) is not entry:
                raise InputError(f"{path}, line {number}: the id {entry.id!r} is used twice.")
    return list(entries.values())


def write_corpus(path: Path, entries: Iterable[CorpusEntry]) -> None:
    replace_text(path, corpus_lines(entries))


def corpus_lines(entries: Iterable[CorpusEntry]) -> str:
    return "".join(entry.model_dump_json() + "\n" for entry in entries)


def check_consistency(entry: CorpusEntry) -> None:
    """Refuse an entry whose geometry and bond changes do not describe its reaction."""
    task = entry.task
    reactant = graph_of_structure(parse_xyz(task.reactant_xyz, "reactant_xyz"))
    pairs = [*task.formed, *task.broken, *(change[:2] for change in task.order_changes)]
    if any(not 1 <= atom <= len(reactant.numbers) for pair in pairs for atom in pair):
        raise InputError("a bond change names an atom that reactant_xyz does not have.")
    bonds = (reactant.bonds - task.changes.broken_bonds) | task.changes.formed_bonds
    matcher = ReactionMatcher(task.target)
    if not matcher.is_reactant(reactant):
        raise InputError("reactant_xyz does not have the bonds of the reactant SMILES.")
    if not matcher.joins(reactant, BondGraph(reactant.numbers, bonds)):
        raise InputError("the formed and broken bonds do not lead to the product SMILES.")


def stratified(entries: Sequence[CorpusEntry]) -> list[CorpusEntry]:
    """Order entries so that every prefix holds each subset, and each label in it, in proportion."""

    def by_label(subset: Subset) -> list[CorpusEntry]:
        members = sorted((e for e in entries if e.subset == subset), key=lambda e: e.label)
        labels = groupby(members, key=lambda entry: entry.label)
        return _interleaved([sorted(group, key=_shuffle_key) for _, group in labels])

    return _interleaved([by_label(subset) for subset in SUBSETS])


def _interleaved(groups: list[list[CorpusEntry]]) -> list[CorpusEntry]:
    places = {
        entry.id: (rank + 0.5) / len(group) for group in groups for rank, entry in enumerate(group)
    }
    members = [entry for group in groups for entry in group]
    return sorted(members, key=lambda entry: (places[entry.id], _shuffle_key(entry)))


def _shuffle_key(entry: CorpusEntry) -> bytes:
    return hashlib.sha256(entry.id.encode()).digest()


def _parse_entry(line: str, place: str) -> CorpusEntry:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not one JSON object on one line ({error}).") from error
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > CORPUS_FORMAT_VERSION:
        raise InputError(
            f"{place}: corpus format {version} is newer than this rxneval reads "
            f"({CORPUS_FORMAT_VERSION}). Upgrade rxneval."
        )
    try:
        return CorpusEntry.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"])) or "the line"
        raise InputError(f"{place}: {field}: {fault['msg']}.") from error
