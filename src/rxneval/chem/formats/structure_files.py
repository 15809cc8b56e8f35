"""Reading a structure from MOL, SDF and PDB files, and from Gaussian and ORCA inputs and outputs.

The content decides the format, not the file's name. XYZ files are passed on to `xyz.py`.

ASE is used only to place the atoms of a Z-matrix. Its file readers refuse many ordinary inputs and
any unfinished job, and cclib 1.8 fails on recent versions of ORCA.
"""

import logging
import os
import re
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rdkit import Chem, rdBase

from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, METALS, NUMBER_OF_SYMBOL, SYMBOLS
from rxneval.chem.formats.xyz import (
    MAX_COORDINATE_ANGSTROM,
    MAX_XYZ_BYTES,
    frame_note,
    parse_coordinate,
    parse_element,
    parse_frames,
    parse_xyz,
    stated_state,
)
from rxneval.chem.structure import MAX_ATOMS, Array, Structure, distance_matrix
from rxneval.errors import InputError
from rxneval.support.files import read_text

MAX_OUTPUT_BYTES = 200_000_000
OUTPUT_SUFFIXES = ".log", ".out"
STRUCTURE_SUFFIXES = ".xyz", ".extxyz", ".sdf", ".mol", ".pdb", ".gjf", ".com", ".inp"

_XYZ_START = re.compile(r"\s*+\d+\b.*\n(.*\n)??\s*+\w{1,6}([ \t]+[-+−.\d]\S*){3}")
_VALENCES = {6: 4, 7: 3, 8: 2, 16: 2}
_HALF_BOND_STRETCH = 1.75  # of a single bond: C···C 2.7 Å, as in an early TS
_MAX_OPEN_VALENCES = 3  # a radical and a carbene, say

_TEXT_BLOCK = r"((?:[ \t]*\S.*\n)+)"
# As in "r=1.2", or "r 1.2 S 10 0.1" for a scan.
_VARIABLE = re.compile(r"(?m)^[ \t]*([a-z]\w*)[ \t=,]+([-+]?[.\d][-+.\ded]*)(?:[ \t,].*)?$")
_VARIABLES_HEADING = re.compile(r"(?m)^[ \t]*(?:variables|constants):?[ \t]*$")
_DUMMY_ATOM = re.compile(r"(x|bq|da)\d*")  # dummy atoms and probes, which only mark a position
_LATTICE_VECTOR_NUMBER = -2  # in a Gaussian output


@dataclass(frozen=True)
class StructureFile:
    """A structure, with what else its file says."""

    structure: Structure
    comment: str = ""  # of an XYZ file
    note: str | None = None  # which of several geometries this is

    def structure_with_warning(self) -> Structure:
        """Return the structure, and log the note as a warning if there is one."""
        if self.note:
            logging.getLogger(__name__).warning(self.note)
        return self.structure


def read_structure(path: str | os.PathLike[str]) -> Structure:
    """Read a structure file. The format is detected from the content, not from the name.

    Args:
        path: An XYZ, extended XYZ, MOL, SDF or PDB file, or a Gaussian or ORCA input or output.

    Returns:
        The structure in ångström, with any charge and multiplicity that the file states. If the
        file has several geometries, the last is returned and a warning is logged.

    Raises:
        InputError: The file is missing, too large, damaged or in another format, or its structure
            is periodic, two-dimensional or lacks hydrogens.
    """
    return read_structure_file(Path(path)).structure_with_warning()


def read_structure_file(path: Path) -> StructureFile:
    limit = MAX_OUTPUT_BYTES if path.suffix.lower() in OUTPUT_SUFFIXES else MAX_XYZ_BYTES
    return parse_structure_file(read_text(path, limit, lenient=True), str(path))


def parse_structure_file(text: str, source: str) -> StructureFile:
    """Parse the text of a structure file. `source` names the text in errors."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    start = text[:200_000]
    if not _XYZ_START.match(start) or "\nM  END" in start:
        for signature, reader in _READERS:
            if re.search(signature, start, re.MULTILINE) and not start.startswith("$RXN"):
                structure, count = reader(text, source)
                return StructureFile(_checked(structure, source), note=frame_note(count, source))
        if start.strip() and not start.lstrip()[0].isdigit():
            raise InputError(
                f"{source}: not a format that can be read. Give XYZ, which starts with the number "
                "of atoms, MOL, SDF, PDB, or a Gaussian or ORCA input or output. Open Babel "
                "converts most formats."
            )
    frames = parse_frames(text, source)
    return StructureFile(*frames[-1], frame_note(len(frames), source))


def _checked(structure: Structure, source: str) -> Structure:
    if not 1 <= len(structure) <= MAX_ATOMS:
        raise InputError(f"{source}: {len(structure)} atoms; there must be 1 to {MAX_ATOMS}.")
    if 0 in structure.numbers:
        raise InputError(f"{source}: it has a dummy atom. Remove it, or name its element.")
    if not (np.abs(structure.coordinates_angstrom) <= MAX_COORDINATE_ANGSTROM).all():
        raise InputError(f"{source}: a coordinate is not a usable number.")
    return structure


def parse_molfile(text: str, source: str) -> tuple[Structure, int]:
    """Return the last record, and the number of records."""
    records = [
        text_of_record
        for text_of_record in re.split(r"(?m)^\$\$\$\$.*\n?", text)
        if text_of_record.strip()
    ]
    supplier = Chem.SDMolSupplier()
    with rdBase.BlockLogs():
        record = _with_capitalised_elements(records[-1]).rstrip()
        supplier.SetData(f"{record}\n\n$$$$\n", sanitize=False, removeHs=False)
        molecule: Chem.Mol = next(supplier, None)
    structure = _structure_of_molecule(molecule, source, "MOL or SDF")
    if not molecule.GetConformer().Is3D():
        raise InputError(f"{source}: this is a 2D drawing. Save a 3D structure.")
    fields = (
        f'{"_".join(name.split())}: "{molecule.GetProp(name)}"' for name in molecule.GetPropNames()
    )
    charge, multiplicity = stated_state(" ".join([molecule.GetProp("_Name"), *fields]), source)
    if re.search(r"(?m)^M  RAD  1 +\d+ +3 *$|^M  V30 .* RAD=3\b", records[-1]):
        multiplicity = multiplicity or 3
    # A bond table implies a hydrogen at each open valence, unless a charge or a spin explains it.
    is_explained = bool(charge) or (multiplicity or 1) > 1
    _check_hydrogens(molecule, structure, source, molecule.GetNumBonds() > 0 and not is_explained)
    return structure.with_state(charge, multiplicity, source), len(records)


def _with_capitalised_elements(record: str) -> str:
    """Some programs write "cl" or "CL"."""
    v2000, v3000 = r"(?:[- \d]{5}\.\d{4}){3} ", r"M  V30 \d+ "
    atom = rf"(?m)^({v2000}|{v3000})([A-Za-z]{{1,2}})\b"
    return re.sub(atom, lambda match: match[1] + match[2].capitalize(), record)


def parse_pdb(text: str, source: str) -> tuple[Structure, int]:
    """Return the last model, and the number of models."""
    parts = re.split(r"(?m)^END(?:MDL)? *$", text)
    models = [part for part in parts if re.search(r"(?m)^(ATOM  |HETATM)", part)]
    with rdBase.BlockLogs():
        molecule = Chem.MolFromPDBBlock(
            _with_elements(models[-1], source), sanitize=False, removeHs=False
        )
    structure = _structure_of_molecule(molecule, source, "PDB")
    if len(structure) != len(re.findall(r"(?m)^(?:ATOM  |HETATM)", models[-1])):
        raise InputError(f"{source}: the PDB file has alternate locations, or a damaged atom line.")
    if len(structure) > 1 and not structure.distances_angstrom().any():
        raise InputError(f"{source}: all its atoms are at one point. Save a 3D structure.")
    title = " ".join(re.findall(r"(?m)^(?:TITLE |COMPND)(.*)", text))
    _check_hydrogens(molecule, structure, source, has_valences=False)
    return structure.with_state(*stated_state(title, source), source), len(models)


def _with_elements(model: str, source: str) -> str:
    """Fill in the element columns, where they are empty, from the atoms' names."""
    lines = model.split("\n")
    atoms = {n: line.ljust(80) for n, line in enumerate(lines) if line[:6] in ("ATOM  ", "HETATM")}
    if len(atoms) > MAX_ATOMS:
        raise InputError(f"{source}: {len(atoms)} atoms; there must be 1 to {MAX_ATOMS}.")
    if any(re.search(r"\.\d{3}", line[70:76]) for line in atoms.values()):
        raise InputError(f"{source}: it has AutoDock's atom types for elements. Save it as PDB.")
    is_aligned = any(line[12] == " " for line in atoms.values())
    possible_elements = [_possible_elements(line, is_aligned, source) for line in atoms.values()]
    columns = [
        [line[start : start + 8].strip() for start in (30, 38, 46)] for line in atoms.values()
    ]
    points = np.array([[parse_coordinate(word, source) for word in row] for row in columns])
    distances = distance_matrix(points) + np.diag(np.full(len(points), np.inf))
    radii = COVALENT_RADII_ANGSTROM[[candidates[0] for candidates in possible_elements]]
    for (index, line), possible, row in zip(
        atoms.items(), possible_elements, distances, strict=True
    ):
        # CL1 may be a carbon or a chlorine. The length of its shortest bond tells which.
        stretches = {n: (row / (radii + COVALENT_RADII_ANGSTROM[n])).min() for n in possible}
        fitting = [n for n in possible if len(possible) == 1 or 0.76 < stretches[n] < 1.1]
        if len(fitting) != 1:
            raise InputError(
                f"{source}: the name {line[12:16].strip()!r} is ambiguous: it may be "
                f"{' or '.join(SYMBOLS[n] for n in possible)}. Put the element in columns 77–78."
            )
        lines[index] = f"{line[:76]}{SYMBOLS[fitting[0]].upper():>2}{line[78:]}"
    return "\n".join(lines)


def _possible_elements(line: str, is_aligned: bool, source: str) -> list[int]:
    """In a file that `is_aligned` by the standard, a symbol of two letters starts in column 13."""
    stated, name = line[76:78].strip(), line[12:16].strip().lstrip("0123456789")
    symbols = [stated] if stated.isalpha() else [name[:1], name[:2]]
    has_two_letters = is_aligned and line[12].isalpha() and len(name) < 4 and name[0] != "H"
    if not stated.isalpha() and (has_two_letters or re.match("[A-Z][a-z]", name)):
        symbols = [name[:2]]
    numbers = (
        NUMBER_OF_SYMBOL.get({"D": "H"}.get(symbol, symbol).capitalize()) for symbol in symbols
    )
    possible = [number for number in dict.fromkeys(numbers) if number]
    if possible:
        return possible
    raise InputError(f"{source}: the atom {line[12:16].strip()!r} names no element.")


def _structure_of_molecule(molecule: Chem.Mol | None, source: str, kind: str) -> Structure:
    if molecule is None or not molecule.GetNumAtoms():
        raise InputError(f"{source}: not a readable {kind} file.")
    numbers = tuple(atom.GetAtomicNum() for atom in molecule.GetAtoms())
    # Editors write no formal charges unless told to, so a sum of zero does not mean neutral.
    charge = Chem.GetFormalCharge(molecule) or None
    return _checked(
        Structure(numbers, molecule.GetConformer().GetPositions(), charge=charge), source
    )


def _check_hydrogens(
    molecule: Chem.Mol, structure: Structure, source: str, has_valences: bool
) -> None:
    """Refuse a file that leaves out hydrogens.

    A radical or an ion has an open valence too. So unless the file's bond table is reliable
    (`has_valences`), more evidence is needed: no hydrogen on any carbon, or many open valences.
    """
    missing = _open_valences(molecule, structure)
    numbers = np.array(structure.numbers)
    carbon_to_hydrogen = structure.distances_angstrom()[numbers == 6][:, numbers == 1]
    has_bare_carbons = missing[numbers == 6].any() and not (carbon_to_hydrogen < 1.5).any()
    has_none = missing.any() and 1 not in numbers
    if has_bare_carbons or has_none or missing.sum() > (0 if has_valences else _MAX_OPEN_VALENCES):
        first = int(np.flatnonzero(missing)[0])
        raise InputError(
            f"{source}: hydrogens are missing, as on {SYMBOLS[numbers[first]]}{first + 1}. Add "
            "them. If none is missing, mark the radical or the charge, or save the file as XYZ."
        )


def _open_valences(molecule: Chem.Mol, structure: Structure) -> Array:
    """Count the hydrogens that each atom lacks, both by its listed bonds and by its geometry."""
    molecule.UpdatePropertyCache(strict=False)
    radii = COVALENT_RADII_ANGSTROM[list(structure.numbers)]
    single_angstrom = np.add.outer(radii, radii)
    distances = structure.distances_angstrom() + np.diag(np.full(len(radii), np.inf))
    # Pauling, J. Am. Chem. Soc. 69, 542 (1947): each 0.3 Å changes the bond order e-fold.
    orders = np.exp((single_angstrom - distances) / 0.3)
    bonded = distances < 1.2 * single_angstrom
    are_close = bonded | (bonded.astype(int) @ bonded > 0)  # or bonded to one atom
    is_reacting = ((distances < _HALF_BOND_STRETCH * single_angstrom) & ~are_close).any(axis=1)
    is_on_metal = bonded[:, np.isin(structure.numbers, list(METALS))].any(axis=1)
    missing = np.zeros(len(radii))
    for atom in molecule.GetAtoms():
        index, valence = atom.GetIdx(), _VALENCES.get(atom.GetAtomicNum(), 0)
        partners = [structure.numbers[other] for other in np.flatnonzero(bonded[index])]
        is_like_carbon_monoxide = partners in ([7], [8]) and orders[index].max() > 2.4
        if not is_like_carbon_monoxide:
            by_geometry = round(valence - orders[index, bonded[index]].sum() - 0.1)
            explained = int(is_reacting[index]) + 2 * int(is_on_metal[index])
            missing[index] = max(0, min(atom.GetTotalNumHs(), by_geometry - explained))
    return missing


def parse_gaussian_input(text: str, source: str) -> tuple[Structure, int]:
    """Return the first job's geometry, which may be a Z-matrix, and the count 1."""
    job = re.sub(r"(?m)^[ \t]*!.*\n|!.*", "", text.lower()).split("--link1--")[0]
    sections = re.split(r"\n[ \t]*\n", job.strip())
    if re.search(r"\bunits?\b|\bqst[23]\b|\boniom\b", sections[0].partition("#")[2]):
        raise InputError(
            f"{source}: a Gaussian input with Units, QST2, QST3 or ONIOM cannot be read. "
            "Save the geometry as XYZ."
        )
    state = re.match(r"\s*([-+]?\d+)[ \t,]+(\d+).*\n", "".join(sections[2:3]))
    if state is None:
        raise InputError(f"{source}: the Gaussian input has no charge, multiplicity and atoms.")
    atoms, *definitions = _VARIABLES_HEADING.split(sections[2][state.end() :])
    variables: dict[str, str] = {}
    for name, value in _VARIABLE.findall("\n".join([*definitions, *sections[3:5]])):
        variables.setdefault(name, value)
    lines = re.sub(r"\([^)\n]*\)", "", atoms).replace(",", " ").splitlines()
    structure = _gaussian_atoms([line.split() for line in lines if line.strip()], variables, source)
    return structure.with_state(int(state[1]), int(state[2]), source), 1


def _gaussian_atoms(rows: list[list[str]], variables: Mapping[str, str], source: str) -> Structure:
    labels = [row[0] for row in rows]
    if "tv" in labels:
        raise _periodic_error(source)
    if not 1 <= len(rows) <= 2 * MAX_ATOMS:
        raise InputError(f"{source}: {len(rows)} atoms; there must be 1 to {MAX_ATOMS}.")
    numbers, position_rows = {}, []
    for index, (label, *words) in enumerate(rows):
        place = f"{source}, atom {index + 1}"
        if label.endswith("-bq"):
            raise InputError(f"{place}: it is a ghost atom. Remove it.")
        if not _DUMMY_ATOM.fullmatch(label):
            numbers[index] = parse_element(label.split("-")[0], place)  # "C-CT" has an atom type
        position_rows.append(_position_row(words, labels[:index], variables, place))
    return Structure(tuple(numbers.values()), _positions(position_rows, source)[list(numbers)])


def _position_row(
    words: list[str], earlier: Sequence[str], variables: Mapping[str, str], place: str
) -> list[float]:
    """Return 0, x, y and z, or else a Z-matrix row's atom numbers and values in turn."""

    def value(word: str) -> float:
        name = word.lstrip("+-")
        if name in variables:
            return parse_coordinate(variables[name], place) * (-1 if word[0] == "-" else 1)
        if name[:1].isalpha():
            raise InputError(f"{place}: the variable {name[:20]!r} has no value.")
        return parse_coordinate(word, place)

    def atom(word: str) -> int:
        if word.isdecimal() and 1 <= int(word[:9]) <= len(earlier):
            return int(word)
        if word.isdecimal() or earlier.count(word) != 1:
            raise InputError(f"{place}: {word[:20]!r} does not name one earlier atom.")
        return earlier.index(word) + 1

    if len(words) == 3 or (len(words) == 4 and words[0] in ("0", "-1")):  # after a freeze flag
        return [0, *map(value, words[-3:])]
    if words[6:] == ["0"]:  # says that the last value is a dihedral, as it is by default
        words = words[:6]
    if len(words) != 2 * min(len(earlier), 3):
        raise InputError(
            f"{place}: expected x, y and z, or a Z-matrix row with a distance, an angle and a "
            "dihedral. Save the geometry as XYZ."
        )
    return [value(word) if index % 2 else atom(word) for index, word in enumerate(words)]


def _positions(position_rows: list[list[float]], source: str) -> Array:
    is_cartesian = [position_row[:1] == [0] for position_row in position_rows]
    if all(is_cartesian):
        return np.array(position_rows)[:, 1:]
    if len(set(is_cartesian[:3])) > 1 or (any(is_cartesian) and not is_cartesian[0]):
        raise InputError(f"{source}: a Z-matrix with Cartesian rows must start with three of them.")
    from ase.io.zmatrix import parse_zmatrix

    try:
        with warnings.catch_warnings(action="ignore"):
            return parse_zmatrix(
                [" ".join(["X", *map(str, row)]) for row in position_rows]
            ).positions
    except (ValueError, RuntimeError, AssertionError) as error:
        raise InputError(f"{source}: the Z-matrix does not define a geometry.") from error


def parse_gaussian_output(text: str, source: str) -> tuple[Structure, int]:
    """Return the last geometry, and the number of geometries."""
    headers = list(re.finditer(r"(Input|Standard|Z-Matrix) orientation:", text))
    if not headers:
        raise InputError(f"{source}: the Gaussian output holds no geometry.")
    table = re.match(r"(?:.*\n){5}((?: *\d.*\n)+) *---", text[headers[-1].start() :])
    if table is None:
        raise InputError(f"{source}: the Gaussian output ends inside its last geometry.")
    rows = [line.split() for line in table[1].splitlines()]
    if any(row[1:2] == [str(_LATTICE_VECTOR_NUMBER)] for row in rows):
        raise _periodic_error(source)
    atoms = [" ".join(row[1:2] + row[-3:]) for row in rows if row[1:2] not in (["-1"], ["0"])]
    count = max(Counter(header[1] for header in headers).values())
    # A job's first such line is the whole system's; those of fragments and layers are longer.
    states = re.findall(r"Charge = *(-?\d+) Multiplicity = *(\d+)(?: in supermolecule)? *\n", text)
    return _with_last_state(_structure_from_rows(atoms, source), states), count


def _periodic_error(source: str) -> InputError:
    return InputError(f"{source}: the structure is periodic (it has Tv rows). Give a molecule.")


def parse_orca_input(text: str, source: str) -> tuple[Structure, int]:
    """Return the last "* xyz" block, and the number of such blocks."""
    text = re.sub(r"#.*", "", text)
    headers = list(re.finditer(r"(?im)^[ \t]*\*[ \t]*xyz[ \t]+([-+]?\d+)[ \t]+(\d+)[ \t]*$", text))
    if not headers or re.search(r"(?i)\bbohrs\b", text):
        raise InputError(
            f'{source}: the ORCA input has no "* xyz" block in ångström. Give the XYZ file.'
        )
    # An atom may have a basis set of its own, with a "*" in its name and an "end" after it.
    own_basis = r"(?is)\b(?:new|add)\w{0,8}(?:gto|ecp)\b.{0,5000}?\bend\b"
    rows, *rest = re.split(r"(?i)\*|\bend\b", re.sub(own_basis, "", text[headers[-1].end() :]))
    if not rest or re.search(r"(?i)gto|ecp", rows):
        raise InputError(f'{source}: the "* xyz" block, or a basis set in it, is not closed.')
    structure = _structure_from_rows(re.sub(r"\(\d+\)|\$", " ", rows).splitlines(), source)
    return structure.with_state(int(headers[-1][1]), int(headers[-1][2]), source), len(headers)


def parse_orca_output(text: str, source: str) -> tuple[Structure, int]:
    """Return the last geometry, and the number of geometries."""
    blocks = re.findall(
        rf"CARTESIAN COORDINATES \(ANGSTROEM\)\n-+\n{_TEXT_BLOCK}(?=[ \t]*\n)", text
    )
    if not blocks:
        raise InputError(f"{source}: the ORCA output holds no geometry.")
    # With xtb, ORCA prints no charge or multiplicity, but it echoes its input.
    states = re.findall(
        r"Total Charge +Charge +\.+ +(-?\d+)\n *Multiplicity +Mult +\.+ +(\d+)", text
    ) or re.findall(r"(?im)^\| *\d+> *\* *[a-z]+ +([-+]?\d+) +(\d+)", text)
    return _with_last_state(_structure_from_rows(blocks[-1].splitlines(), source), states), len(
        blocks
    )


def _with_last_state(structure: Structure, states: list[tuple[str, str]]) -> Structure:
    return structure.with_state(int(states[-1][0]), int(states[-1][1])) if states else structure


def _structure_from_rows(rows: Sequence[str], source: str) -> Structure:
    """Read rows of an element, x, y and z."""
    atoms = [
        row for row in rows if row.strip() and not _DUMMY_ATOM.fullmatch(row.split()[0].lower())
    ]
    return parse_xyz("\n".join([str(len(atoms)), "no comment", *atoms]), f"{source}, coordinates")


# Each format's signature, and its reader, which also returns the number of geometries.
_READERS = (
    (r"\* O   R   C   A \*", parse_orca_output),
    (r"Entering Gaussian System|Gaussian, Inc\.", parse_gaussian_output),
    (r"^[ \d]{6}.* V[23]000 *$|^M  END", parse_molfile),
    (r"^(ATOM  |HETATM)[ \d]{5}", parse_pdb),
    (r"(?i)^[ \t]*\*[ \t]*(xyz|int|gzmt)\w*[ \t]+[-+]?\d", parse_orca_input),
    (r"\A(\s*+[%!].*\n)*+\s*+#.*(\n.*\S.*)*+\n\s*\n", parse_gaussian_input),
)
