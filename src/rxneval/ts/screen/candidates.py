"""Reference structures waiting to be screened, and the files they come from."""

import hashlib
import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rxneval.chem.bonds.lewis import smiles_of_structure
from rxneval.chem.elements import formula
from rxneval.chem.formats.structure_files import (
    OUTPUT_SUFFIXES,
    STRUCTURE_SUFFIXES,
    read_structure,
    read_structure_file,
)
from rxneval.chem.formats.xyz import comment_fields, format_xyz, parse_xyz
from rxneval.chem.reaction import Reaction, parse_reaction, reaction_for, state_of
from rxneval.chem.structure import Structure
from rxneval.errors import InputError
from rxneval.ts.problems import SUBSETS, Subset, read_corpus

_TS_NAME = re.compile(r"(.*?)([-_. ]?)(?:TS|(?<![A-Za-z])ts)")
_SUFFIXES = ".xyz", *OUTPUT_SUFFIXES, *STRUCTURE_SUFFIXES
_MAX_HEAVY_ATOMS: dict[Subset, int] = {"simple": 5, "intermediate": 12}


@dataclass(frozen=True)
class Candidate:
    """A transition state that may become a corpus entry."""

    id: str
    structure: Structure
    charge: int
    multiplicity: int
    subset: Subset
    label: str = ""
    source: str = ""
    citation: str = ""
    stated: Reaction | None = None  # the two sides, if the source gives them

    @property
    def fingerprint(self) -> str:
        """A hash of everything on which the screen's result depends."""
        stated = self.stated.canonical_smiles if self.stated else ""
        text = format_xyz(self.structure, f"{self.charge} {self.multiplicity} {stated}")
        return hashlib.sha256(text.encode()).hexdigest()[:24]


def find_candidates(
    paths: Iterable[Path], charge: int | None = None, multiplicity: int | None = None
) -> list[Candidate]:
    """Read files and folders of them. A file that states a charge or spin must agree with these."""
    files = {file.resolve(): file for path in paths for file in _ts_files(path)}
    candidates: dict[str, Candidate] = {}
    for file in files.values():
        if file.suffix.lower() == ".jsonl":
            in_file = _candidates_of_corpus(file)
        else:
            in_file = [read_candidate(file, charge, multiplicity)]
        for candidate in in_file:
            if candidate.id in candidates:
                raise InputError(
                    f"Two files are named {candidate.id}, and the name is the reaction's id."
                )
            candidates[candidate.id] = candidate
    return list(candidates.values())


def _candidates_of_corpus(path: Path) -> list[Candidate]:
    return [
        Candidate(
            **problem.model_dump(include={"id", "subset", "label", "source", "citation"}),
            structure=parse_xyz(problem.reference.ts_xyz),
            charge=problem.briefing.charge,
            multiplicity=problem.briefing.multiplicity,
            stated=problem.briefing.target,
        )
        for problem in read_corpus(path)
    ]


def read_candidate(
    path: Path, charge: int | None = None, multiplicity: int | None = None
) -> Candidate:
    """Read a TS, with the fields of its comment line and any reactants and products beside it."""
    file = read_structure_file(path)
    structure, fields = file.structure_with_warning(), comment_fields(file.comment)
    smiles, has_charges = fields.get("reaction"), True
    if not smiles:
        smiles, has_charges = _reaction_from_side_files(path)
    try:
        stated = None
        if smiles and has_charges:
            stated = reaction_for(smiles, structure, charge=charge, multiplicity=multiplicity)
        elif smiles:
            stated = parse_reaction(smiles, *structure.with_state(charge, multiplicity).state)
        if stated and sorted(stated.reactant_graph.numbers) != sorted(structure.numbers):
            raise InputError(
                f"the atoms do not match the reaction: the TS is {formula(structure.numbers)}, "
                f"and the reaction is {formula(stated.reactant_graph.numbers)}."
            )
        charge, multiplicity = state_of(
            structure, stated.charge if stated else charge, multiplicity
        )
        return Candidate(
            id=path.stem,
            structure=Structure(structure.numbers, structure.coordinates_angstrom),
            charge=charge,
            multiplicity=multiplicity,
            subset=_subset(structure, fields.get("subset")),
            label=fields.get("label", ""),
            source=fields.get("source", path.name),
            citation=fields.get("citation", ""),
            stated=stated,
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _ts_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = _structure_files(path)
    if not files:
        raise InputError(f"{path}: the folder holds no .xyz files, and no other structures.")
    stems = {file.stem for file in files}
    skipped = [file.name for file in _visible(path, _SUFFIXES) if file.stem not in stems]
    if skipped:
        logging.getLogger(__name__).warning(
            f"{path}: only the {files[0].suffix} files are read. Name these to screen them too: "
            f"{', '.join(skipped)}."
        )
    sides = {side for file in files for letter in "RP" for side in _side_files(file, letter, files)}
    return [file for file in files if file not in sides]


def _structure_files(folder: Path) -> list[Path]:
    """Return the files of one format: a job's folder holds the same structure in several."""
    for suffix in _SUFFIXES:
        files = _visible(folder, [suffix])
        if files:
            return files
    return []


def _visible(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    return sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() in suffixes)


def _side_files(ts_path: Path, letter: str, files: list[Path]) -> list[Path]:
    """For `7TS.xyz` and "R", return `7R.xyz`, or `7R1.xyz`, `7R2.xyz` and so on."""
    name = _TS_NAME.fullmatch(ts_path.stem)
    if not name:
        return []
    pattern = re.compile(re.escape(name[1] + name[2]) + letter + "[0-9]?", re.IGNORECASE)
    return [file for file in files if pattern.fullmatch(file.stem)]


def _reaction_from_side_files(ts_path: Path) -> tuple[str, bool]:
    """Return the reaction SMILES, and whether each of its files states a charge."""
    files = _visible(ts_path.parent, [ts_path.suffix.lower()])
    sides = [
        {file: read_structure(file) for file in _side_files(ts_path, letter, files)}
        for letter in "RP"
    ]
    if not all(sides):
        return "", False
    before, after = (
        formula(number for molecule in side.values() for number in molecule.numbers)
        for side in sides
    )
    if before != after:
        logging.getLogger(__name__).warning(
            f"{ts_path}: the reactant files add up to {before} and the product files to {after}, "
            "so they are not used. The reaction is read from the IRC, and runs downhill."
        )
        return "", False
    smiles = (
        ".".join(_smiles(file, molecule) for file, molecule in side.items()) for side in sides
    )
    has_charges = all(molecule.charge is not None for side in sides for molecule in side.values())
    return ">>".join(smiles), has_charges


def _smiles(path: Path, structure: Structure) -> str:
    try:
        return smiles_of_structure(structure, *state_of(structure))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _subset(structure: Structure, stated: str | None) -> Subset:
    if stated is None:
        heavy = sum(number > 1 for number in structure.numbers)
        return next((name for name, most in _MAX_HEAVY_ATOMS.items() if heavy <= most), "complex")
    for name in SUBSETS:
        if name == stated.lower():
            return name
    raise InputError(f"the subset is {stated!r}. Choose from: {', '.join(SUBSETS)}.")
