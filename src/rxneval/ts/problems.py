"""Screened reactions, and the JSON Lines files that hold them."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field, ValidationError

from rxneval.chem.bonds.changes import BondChanges
from rxneval.chem.bonds.graph import BondGraph, graph_of_structure
from rxneval.chem.bonds.matching import ReactionMatcher
from rxneval.chem.formats.xyz import parse_xyz
from rxneval.chem.reaction import Reaction, parse_reaction
from rxneval.chem.structure import Structure
from rxneval.errors import InputError
from rxneval.support.files import read_text
from rxneval.support.identity import digest, interleaved

CORPUS_FORMAT_VERSION = 1
MAX_CORPUS_BYTES = 200_000_000
SETS_FOLDER = Path(__file__).parent / "sets"

Subset = Literal["simple", "intermediate", "complex"]
SUBSETS: tuple[Subset, ...] = get_args(Subset)


class Briefing(BaseModel, frozen=True):
    """All that a player may see of a problem."""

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
    def reactant(self) -> Structure:
        return parse_xyz(self.reactant_xyz, "reactant_xyz")

    @property
    def graphs(self) -> tuple[BondGraph, BondGraph]:
        """The reactant's bonds, and what the listed changes make of them."""
        before = graph_of_structure(self.reactant)
        return before, self.changes.applied_to(before)

    @property
    def changes(self) -> BondChanges:
        return BondChanges(formed=self.formed, broken=self.broken, order_changes=self.order_changes)


# Stored files call a briefing `task`. A model with this field must set `validate_by_name` and
# `serialize_by_alias`.
STORED_AS_TASK = Field(validation_alias="task", serialization_alias="task")


class Reference(BaseModel, frozen=True, allow_inf_nan=False):
    """What the screen found, in the atom order of the task. Never shown to a model."""

    ts_xyz: str
    product_xyz: str
    ts_energy_hartree: float
    imaginary_cm1: float
    barrier_kcal_mol: float  # both from the reactant end of this TS's own IRC
    reaction_energy_kcal_mol: float
    # With stereo marks. If it is there, the TS is the lowest that a search found between those.
    stereo_reaction: str | None = None


class PassRates(BaseModel, frozen=True):
    """The share of each built-in's first guesses that pass, from a scrambled start."""

    random: float
    baseline: float


class Problem(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """A reaction with its key: one line of a corpus file."""

    format_version: int = CORPUS_FORMAT_VERSION
    id: str = Field(min_length=1)
    subset: Subset
    label: str
    source: str
    citation: str = ""
    briefing: Annotated[Briefing, STORED_AS_TASK]
    reference: Reference
    pass_rates: PassRates | None = None  # in `train`

    @property
    def atoms(self) -> int:
        return int(self.briefing.reactant_xyz.split(maxsplit=1)[0])


def builtin_sets() -> list[str]:
    return sorted(path.stem for path in SETS_FOLDER.glob("*.jsonl"))


def load_set(name_or_path: str | Path) -> list[Problem]:
    """Return a built-in set or a corpus file, in the fixed order that `--limit` cuts."""
    if name_or_path in builtin_sets():
        built_in = read_corpus(SETS_FOLDER / f"{name_or_path}.jsonl")
        # A first run takes the start of `demo`, which is written with the simple reactions first.
        return built_in if name_or_path == "demo" else stratified(built_in)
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


def set_hash(problems: Iterable[Problem]) -> str:
    """Return a hash of what records depend on. A corrected citation must not stop a resume."""

    def identity(problem: Problem) -> str:
        briefing, key = problem.briefing.model_dump_json(exclude_defaults=True), problem.reference
        marks = key.stereo_reaction or ""
        return f"{problem.id} {problem.subset} {briefing} {key.ts_energy_hartree!r}{marks}"

    return digest(*sorted(map(identity, problems)))


def chosen_problems(problems: Sequence[Problem], subset: Subset | None) -> list[Problem]:
    if not (chosen := [each for each in problems if subset in (None, each.subset)]):
        present = ", ".join(sorted({each.subset for each in problems}))
        raise InputError(f"The set has no {subset} reactions. Its subsets are: {present}.")
    return chosen


def read_corpus(path: Path) -> list[Problem]:
    entries: dict[str, Problem] = {}
    for number, line in enumerate(read_text(path, MAX_CORPUS_BYTES).split("\n"), 1):
        if line.strip():
            entry = _parse_entry(line, f"{path}, line {number}")
            if entries.setdefault(entry.id, entry) is not entry:
                raise InputError(f"{path}, line {number}: the id {entry.id!r} is used twice.")
    return list(entries.values())


def corpus_lines(entries: Iterable[Problem]) -> str:
    return "".join(entry.model_dump_json(exclude_none=True) + "\n" for entry in entries)


def check_consistency(entry: Problem) -> None:
    """Refuse an entry whose geometry and bond changes do not describe its reaction."""
    task = entry.briefing
    pairs = [*task.formed, *task.broken, *(change[:2] for change in task.order_changes)]
    if not {atom for pair in pairs for atom in pair} <= {*range(1, len(task.reactant) + 1)}:
        raise InputError("a bond change names an atom that reactant_xyz does not have.")
    matcher, (before, after) = ReactionMatcher(task.target), task.graphs
    if not matcher.is_reactant(before):
        raise InputError("reactant_xyz does not have the bonds of the reactant SMILES.")
    if not matcher.joins(before, after):
        raise InputError("the formed and broken bonds do not lead to the product SMILES.")


def stratified(entries: Sequence[Problem]) -> list[Problem]:
    """Order entries so that every prefix holds each subset, and each label in it, in proportion."""

    def by_label(subset: Subset) -> list[Problem]:
        members = sorted((e for e in entries if e.subset == subset), key=lambda e: e.label)
        labels = groupby(members, key=lambda entry: entry.label)
        return interleaved((sorted(group, key=_shuffle_key) for _, group in labels), _shuffle_key)

    return interleaved(map(by_label, SUBSETS), _shuffle_key)


def _shuffle_key(entry: Problem) -> bytes:
    return hashlib.sha256(entry.id.encode()).digest()


def _parse_entry(line: str, place: str) -> Problem:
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
        return Problem.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"])) or "the line"
        raise InputError(f"{place}: {field}: {fault['msg']}.") from error
