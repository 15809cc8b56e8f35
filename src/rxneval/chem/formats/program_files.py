"""Inputs and outputs of Gaussian and ORCA. Each reader also returns the number of geometries.

ASE reads Gaussian's. ORCA's hold plain XYZ rows, which go to the XYZ reader: ASE refuses an
unfinished job and the usual "* xyz", and cclib 1.8 fails on recent versions of ORCA.
"""

import io
import re
import warnings
from collections import Counter

from rxneval.chem.formats.xyz import parse_xyz
from rxneval.chem.structure import Structure
from rxneval.errors import InputError

_ROWS = r"((?:[ \t]*\S.*\n)+)"


def parse_gaussian_input(text: str, source: str) -> tuple[Structure, int]:
    job = re.split(r"(?i)--link1--", re.sub(r"(?m)^[ \t]*!.*\n|!.*", "", text))[0]
    sections = re.split(r"\n[ \t]*\n", job.strip())
    if re.search(r"(?i)\bunits?\b|\bqst[23]\b|\boniom\b", sections[0]):
        raise InputError(
            f"{source}: a Gaussian input with Units, QST2, QST3 or ONIOM cannot be read. "
            "Save the geometry as XYZ."
        )
    state = re.match(r"\s*([-+]?\d+)[ \t,]+(\d+).*\n", "".join(sections[2:3]))
    if state is None:
        raise InputError(f"{source}: the Gaussian input has no charge, multiplicity and atoms.")
    # ASE gets only the geometry, since it refuses many a route and trailing section.
    atoms = re.sub(r"\([^)]*\)", "", sections[2][state.end() :])
    atoms = re.sub(r"(?m)^(\s*\S+)[ \t]+(?:0|-1)((?:[ \t]+\S*\.\S*){3})[ \t]*$", r"\1\2", atoms)
    if variables := [s for s in sections[3:5] if re.fullmatch(r"(\s*\w+[ =]+[-+.\d]+)+\s*", s)]:
        atoms += "\nVariables:\n" + "\n".join(variables)
    structure = _with_ase(f"#P\n\ntitle\n\n0 1\n{atoms}\n\n", "in", source)
    return structure.stating(int(state[1]), int(state[2]), source), 1


def parse_gaussian_output(text: str, source: str) -> tuple[Structure, int]:
    # ASE would stop after the first job of several, so it gets only the last geometry.
    heads = list(re.finditer(r"(Input|Standard|Z-Matrix) orientation:", text))
    if not heads:
        raise InputError(f"{source}: the Gaussian output holds no geometry.")
    table = re.match(r"(.*\n){5}( *\d.*\n)+ *---", text[heads[-1].start() :])
    if table is None:
        raise InputError(f"{source}: the Gaussian output ends inside its last geometry.")
    structure = _with_ase(table[0], "out", source)
    count = max(Counter(head[1] for head in heads).values())
    # A job's first such line is the whole system's; those of fragments and layers go on.
    states = re.findall(r"Charge = *(-?\d+) Multiplicity = *(\d+)(?: in supermolecule)? *\n", text)
    return _with_last(structure, states), count


def _with_ase(text: str, kind: str, source: str) -> Structure:
    from ase.io import read

    try:
        with warnings.catch_warnings(action="ignore"):
            atoms = read(io.StringIO(text), index=-1, format=f"gaussian-{kind}")
        return Structure(tuple(atoms.numbers), atoms.positions)  # type: ignore[union-attr]
    except Exception as error:  # ASE's parsers raise whatever they run into
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{source}: no geometry can be read from this Gaussian {kind}put ({cause}). "
            "Save it as XYZ."
        ) from error


def parse_orca_input(text: str, source: str) -> tuple[Structure, int]:
    text = re.sub(r"#.*", "", text)
    blocks = re.findall(r"(?im)^[ \t]*\*[ \t]*xyz[ \t]+([-+]?\d+)[ \t]+(\d+)\s*\n([^*]+)\*", text)
    if not blocks or re.search(r"(?i)\bbohrs\b", text):
        raise InputError(
            f'{source}: the ORCA input has no "* xyz" block in ångström. Give the XYZ file.'
        )
    charge, multiplicity, rows = blocks[-1]
    structure = _of_rows(re.sub(r"\(\d+\)|\$", " ", rows), source)
    return structure.stating(int(charge), int(multiplicity), source), len(blocks)


def parse_orca_output(text: str, source: str) -> tuple[Structure, int]:
    blocks = re.findall(rf"CARTESIAN COORDINATES \(ANGSTROEM\)\n-+\n{_ROWS}(?=[ \t]*\n)", text)
    if not blocks:
        raise InputError(f"{source}: the ORCA output holds no geometry.")
    # With xtb, ORCA prints neither, but it echoes its input.
    states = re.findall(
        r"Total Charge +Charge +\.+ +(-?\d+)\n *Multiplicity +Mult +\.+ +(\d+)", text
    ) or re.findall(r"(?im)^\| *\d+> *\* *[a-z]+ +([-+]?\d+) +(\d+)", text)
    structure = _of_rows(blocks[-1], source)
    return _with_last(structure, states), len(blocks)


def _with_last(structure: Structure, states: list[tuple[str, str]]) -> Structure:
    return structure.stating(int(states[-1][0]), int(states[-1][1])) if states else structure


def _of_rows(rows: str, source: str) -> Structure:
    lines = [line for line in rows.split("\n") if line.strip()]
    return parse_xyz("\n".join([str(len(lines)), "", *lines]), f"{source}, ORCA coordinates")
