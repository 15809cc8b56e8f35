"""Screened reactions, and the JSON Lines files that store them."""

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
    """Everything that a player may see of a problem.

    `formed`, `broken` and `order_changes` number the atoms from 1, as an `Edit` does. Indices count
    from 0: those of `reactant`'s arrays, of `graphs`, and of `changes.formed_bonds` and
    `changes.broken_bonds`.

    Attributes:
        formed: The pairs of atoms that are bonded only in the product.
        broken: The pairs of atoms that are bonded only in the reactant.
        order_changes: For each bond that remains but changes its order: its two atoms, the order
            before and the order after. An aromatic bond has order 1.5.
    """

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
        """The bond graphs of the reactant and, after the listed changes, of the product."""
        before = graph_of_structure(self.reactant)
        return before, self.changes.applied_to(before)

    @property
    def changes(self) -> BondChanges:
        return BondChanges(formed=self.formed, broken=self.broken, order_changes=self.order_changes)


# Stored files call a briefing `task`. A model with this field must set `validate_by_name` and
# `serialize_by_alias`.
STORED_AS_TASK = Field(validation_alias="task", serialization_alias="task")


class Reference(BaseModel, frozen=True, allow_inf_nan=False):
    """The reference transition state, in the atom order of the briefing. Never shown to a model."""

    ts_xyz: str
    product_xyz: str
    ts_energy_hartree: float
    imaginary_cm1: float
    barrier_kcal_mol: float  # both from the reactant end of this TS's own IRC
    reaction_energy_kcal_mol: float
    # The SMILES with stereo marks. If set, the TS is the lowest found between these stereoisomers.
    stereo_reaction: str | None = None


class PassRates(BaseModel, frozen=True):
    """The share of each built-in's first guesses that pass, from a scrambled start."""

    random: float
    baseline: float


class Problem(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """A reaction with its reference transition state: one line of a corpus file."""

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
    """Return a built-in set or a corpus file, in the fixed order to which `--limit` applies."""
    if name_or_path in builtin_sets():
        built_in = read_corpus(SETS_FOLDER / f"{name_or_path}.jsonl")
        # `demo` keeps the order of its file, so that a first run gets the simple reactions.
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
        briefing = problem.briefing.model_dump_json(exclude_defaults=True)
        energy_hartree = problem.reference.ts_energy_hartree
        stereo_reaction = problem.reference.stereo_reaction or ""
        return f"{problem.id} {problem.subset} {briefing} {energy_hartree!r}{stereo_reaction}"

    return digest(*sorted(map(identity, problems)))


def chosen_problems(problems: Sequence[Problem], subset: Subset | None) -> list[Problem]:
    """Return the problems of a subset, or all for None. Raises `InputError` if there are none."""
    chosen = [problem for problem in problems if subset in (None, problem.subset)]
    if not chosen:
        present = ", ".join(sorted({problem.subset for problem in problems}))
        raise InputError(f"The set has no {subset} reactions. Its subsets are: {present}.")
    return chosen


def read_corpus(path: Path) -> list[Problem]:
    """Return a corpus in the order of its file. Raises `InputError` for a bad line."""
    entries: dict[str, Problem] = {}
    for number, line in enumerate(read_text(path, MAX_CORPUS_BYTES).split("\n"), 1):
        if line.strip():
            entry = _parse_entry(line, f"{path}, line {number}")
            if entry.id in entries:
                raise InputError(f"{path}, line {number}: the id {entry.id!r} is used twice.")
            entries[entry.id] = entry
    return list(entries.values())


def corpus_lines(entries: Iterable[Problem]) -> str:
    return "".join(entry.model_dump_json(exclude_none=True) + "\n" for entry in entries)


def check_consistency(entry: Problem) -> None:
    """Refuse an entry whose geometry and bond changes do not describe its reaction."""
    briefing = entry.briefing
    pairs = [*briefing.formed, *briefing.broken, *(change[:2] for change in briefing.order_changes)]
    if not {atom for pair in pairs for atom in pair} <= {*range(1, len(briefing.reactant) + 1)}:
        raise InputError("a bond change names an atom that reactant_xyz does not have.")
    matcher = ReactionMatcher(briefing.target)
    before, after = briefing.graphs
    if not matcher.is_reactant(before):
        raise InputError("reactant_xyz does not have the bonds of the reactant SMILES.")
    if not matcher.joins(before, after):
        raise InputError("the formed and broken bonds do not lead to the product SMILES.")


def stratified(entries: Sequence[Problem]) -> list[Problem]:
    """Order entries so that any first N have the subsets, and their labels, in proportion."""

    def by_label(subset: Subset) -> list[Problem]:
        members = sorted(
            (problem for problem in entries if problem.subset == subset),
            key=lambda problem: problem.label,
        )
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
        first_error = error.errors()[0]
        field = ".".join(map(str, first_error["loc"])) or "the line"
        raise InputError(f"{place}: {field}: {first_error['msg']}.") from error
