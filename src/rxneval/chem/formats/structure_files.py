"""Reading a structure in whichever format it comes. Its content decides, not its name."""

import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rdkit import Chem, rdBase

from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, METALS, NUMBER_OF_SYMBOL, SYMBOLS
from rxneval.chem.formats import program_files
from rxneval.chem.formats.xyz import (
    MAX_COORDINATE_ANGSTROM,
    MAX_XYZ_BYTES,
    frame_note,
    parse_coordinate,
    parse_frames,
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
_MOST_OPEN_VALENCES = 3  # a radical and a carbene, say


@dataclass(frozen=True)
class StructureFile:
    structure: Structure
    comment: str = ""  # of an XYZ file
    note: str | None = None  # which of several geometries this is

    def structure_with_warning(self) -> Structure:
        """Return the structure, and log the note."""
        if self.note:
            logging.getLogger(__name__).warning(self.note)
        return self.structure


def read_structure(path: str | os.PathLike[str]) -> Structure:
    """Read XYZ, MOL, SDF, PDB, or a Gaussian or ORCA input or output, with its charge and spin.

    Of several geometries the last is returned, and a warning is logged.
    """
    return read_structure_file(Path(path)).structure_with_warning()


def read_structure_file(path: Path) -> StructureFile:
    limit = MAX_OUTPUT_BYTES if path.suffix.lower() in OUTPUT_SUFFIXES else MAX_XYZ_BYTES
    return parse_structure_file(read_text(path, limit, lenient=True), str(path))


def parse_structure_file(text: str, source: str) -> StructureFile:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    start = text[:200_000]
    if not _XYZ_START.match(start) or "\nM  END" in start:
        for mark, reader in _READERS:
            if re.search(mark, start, re.MULTILINE) and not start.startswith("$RXN"):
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
    records = [each for each in re.split(r"(?m)^\$\$\$\$.*\n?", text) if each.strip()]
    supplier = Chem.SDMolSupplier()
    with rdBase.BlockLogs():
        record = _with_capitalised_elements(records[-1]).rstrip()
        supplier.SetData(f"{record}\n\n$$$$\n", sanitize=False, removeHs=False)
        molecule: Chem.Mol = next(supplier, None)
    structure = _structure(molecule, source, "MOL or SDF")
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
    return re.sub(atom, lambda found: found[1] + found[2].capitalize(), record)


def parse_pdb(text: str, source: str) -> tuple[Structure, int]:
    """Return the last model, and the number of models."""
    parts = re.split(r"(?m)^END(?:MDL)? *$", text)
    models = [part for part in parts if re.search(r"(?m)^(ATOM  |HETATM)", part)]
    with rdBase.BlockLogs():
        molecule = Chem.MolFromPDBBlock(
            _with_elements(models[-1], source), sanitize=False, removeHs=False
        )
    structure = _structure(molecule, source, "PDB")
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
    readings = [_possible_elements(line, is_aligned, source) for line in atoms.values()]
    columns = [[line[at : at + 8].strip() for at in (30, 38, 46)] for line in atoms.values()]
    points = np.array([[parse_coordinate(word, source) for word in row] for row in columns])
    distances = distance_matrix(points) + np.diag(np.full(len(points), np.inf))
    radii = COVALENT_RADII_ANGSTROM[[each[0] for each in readings]]
    for (index, line), possible, row in zip(atoms.items(), readings, distances, strict=True):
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
    numbers = (NUMBER_OF_SYMBOL.get({"D": "H"}.get(each, each).capitalize()) for each in symbols)
    if possible := [number for number in dict.fromkeys(numbers) if number]:
        return possible
    raise InputError(f"{source}: the atom {line[12:16].strip()!r} names no element.")


def _structure(molecule: Chem.Mol | None, source: str, kind: str) -> Structure:
    if molecule is None or not molecule.GetNumAtoms():
        raise InputError(f"{source}: not a readable {kind} file.")
    numbers = tuple(atom.GetAtomicNum() for atom in molecule.GetAtoms())
    # Editors write no formal charges unless told to, so a sum of zero states nothing.
    charge = Chem.GetFormalCharge(molecule) or None
    return _checked(
        Structure(numbers, molecule.GetConformer().GetPositions(), charge=charge), source
    )


def _check_hydrogens(
    molecule: Chem.Mol, structure: Structure, source: str, has_valences: bool
) -> None:
    """Refuse a file that leaves out hydrogens.

    A radical or an ion has an open valence too. So unless the file's bond table is to be believed
    (`has_valences`), it takes more: no hydrogen on any carbon, or many open valences.
    """
    missing = _open_valences(molecule, structure)
    numbers = np.array(structure.numbers)
    carbon_to_hydrogen = structure.distances_angstrom()[numbers == 6][:, numbers == 1]
    has_bare_carbons = missing[numbers == 6].any() and not (carbon_to_hydrogen < 1.5).any()
    has_none = missing.any() and 1 not in numbers
    if has_bare_carbons or has_none or missing.sum() > (0 if has_valences else _MOST_OPEN_VALENCES):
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


# Each format's mark, and its reader.
_READERS = (
    (r"\* O   R   C   A \*", program_files.parse_orca_output),
    (r"Entering Gaussian System|Gaussian, Inc\.", program_files.parse_gaussian_output),
    (r"^[ \d]{6}.* V[23]000 *$|^M  END", parse_molfile),
    (r"^(ATOM  |HETATM)[ \d]{5}", parse_pdb),
    (r"(?i)^[ \t]*\*[ \t]*(xyz|int|gzmt)\w*[ \t]+[-+]?\d", program_files.parse_orca_input),
    (r"\A(\s*+[%!].*\n)*+\s*+#.*(\n.*\S.*)*+\n\s*\n", program_files.parse_gaussian_input),
)
