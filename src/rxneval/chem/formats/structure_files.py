"""Reading a structure in whichever format it comes. Its content decides, not its name."""

import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rxneval.chem.formats import molfiles, program_files
from rxneval.chem.formats.xyz import (
    MAX_COORDINATE_ANGSTROM,
    MAX_XYZ_BYTES,
    frame_note,
    parse_frames,
)
from rxneval.chem.structure import MAX_ATOMS, Structure
from rxneval.errors import InputError
from rxneval.support.files import read_text

MAX_OUTPUT_BYTES = 200_000_000
OUTPUT_SUFFIXES = ".log", ".out"
STRUCTURE_SUFFIXES = ".xyz", ".extxyz", ".sdf", ".mol", ".pdb", ".gjf", ".com", ".inp"

_READERS = (
    (r"\* O   R   C   A \*", program_files.parse_orca_output),
    (r"Entering Gaussian System|Gaussian, Inc\.", program_files.parse_gaussian_output),
    (r"^[ \d]{6}.* V[23]000 *$|^M  END", molfiles.parse_molfile),
    (r"^(ATOM  |HETATM)[ \d]{5}", molfiles.parse_pdb),
    (r"(?i)^[ \t]*\*[ \t]*(xyz|int|gzmt)\w*[ \t]+[-+]?\d", program_files.parse_orca_input),
    (r"\A(\s*+[%!].*\n)*+\s*+#.*(\n.*\S.*)*+\n\s*\n", program_files.parse_gaussian_input),
)
_XYZ_START = re.compile(r"\s*+\d+\b.*\n(.*\n)??\s*+\w{1,6}([ \t]+[-+−.\d]\S*){3}")
_OTHER_SUFFIXES = {
    "Tripos MOL2": ".mol2",
    "CIF": ".cif .mmcif",
    "Chemical Markup Language": ".cml",
    "ChemDraw": ".cdx .cdxml .c3xml",
    "Marvin": ".mrv",
    "Gaussian checkpoint": ".chk .fchk .fch",
    "cube": ".cube .cub",
    "Molden": ".molden",
    "ORCA wavefunction": ".gbw",
    "ORCA Hessian": ".hess",
    "Turbomole": ".tmol .coord coord",
    "VASP": ".vasp poscar contcar",
    "GROMACS": ".gro",
    "Maestro": ".mae .maegz",
    "MOPAC": ".mop .arc",
    "ASE trajectory": ".traj",
    "AutoDock PDBQT": ".pdbqt",
    "MDL reaction": ".rxn .rdf",
    "SMILES": ".smi .smiles",
    "Z-matrix": ".zmat .gzmat",
    "compressed": ".gz .zip .bz2 .xz",
}
_OTHER_CONTENTS = {
    "Tripos MOL2": "@<TRIPOS>",
    "CIF": "_atom_site",
    "Turbomole": "$coord",
    "Molden": "[Molden Format]",
    "MDL reaction": "$RXN",
    "Q-Chem": "$molecule",
    "GAMESS": "GAMESS",
    "NWChem": "NWChem",
    "Psi4": "Psi4",
    "xtb output": "x T B",
}


@dataclass(frozen=True)
class StructureFile:
    structure: Structure
    comment: str = ""  # of an XYZ file
    note: str | None = None  # which of several geometries this is

    def noted(self) -> Structure:
        """Return the structure, and log the note."""
        if self.note:
            logging.getLogger(__name__).warning(self.note)
        return self.structure


def read_structure(path: str | os.PathLike[str]) -> Structure:
    """Read XYZ, MOL, SDF, PDB, or a Gaussian or ORCA input or output, with its charge and spin.

    Of several geometries the last is returned, and a warning is logged.
    """
    return read_structure_file(Path(path)).noted()


def read_structure_file(path: Path) -> StructureFile:
    ending = (path.suffix or path.name).lower()
    for name, endings in _OTHER_SUFFIXES.items():
        if ending in endings.split():
            raise _unsupported(name, str(path))
    limit = MAX_OUTPUT_BYTES if ending in OUTPUT_SUFFIXES else MAX_XYZ_BYTES
    return parse_structure_file(read_text(path, limit, lenient=True), str(path))


def parse_structure_file(text: str, source: str) -> StructureFile:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    start = text[:200_000]
    if not _XYZ_START.match(start) or "\nM  END" in start:
        for mark, reader in _READERS:
            if re.search(mark, start, re.MULTILINE) and not start.startswith("$RXN"):
                structure, count = reader(text, source)
                return StructureFile(_checked(structure, source), note=frame_note(count, source))
        for name, mark in _OTHER_CONTENTS.items():
            if mark in start and not start.lstrip()[:1].isdigit():
                raise _unsupported(name, source)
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


def _unsupported(name: str, source: str) -> InputError:
    return InputError(
        f"{source}: {name} files cannot be read. Give XYZ, MOL, SDF or PDB, or a Gaussian or ORCA "
        "input or output. Open Babel converts most formats."
    )
