"""Inputs and outputs of Gaussian and ORCA. Each reader also returns the number of geometries.

ASE places the atoms of a Z-matrix. Its readers of whole files refuse many an ordinary input and
any unfinished job, and cclib 1.8 fails on recent versions of ORCA.
"""

import re
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from rxneval.chem.formats.xyz import parse_coordinate, parse_element, parse_xyz
from rxneval.chem.structure import MAX_ATOMS, Array, Structure
from rxneval.errors import InputError

_ROWS = r"((?:[ \t]*\S.*\n)+)"
# As in "r=1.2", or "r 1.2 S 10 0.1" for a scan.
_VARIABLE = re.compile(r"(?m)^[ \t]*([a-z]\w*)[ \t=,]+([-+]?[.\d][-+.\ded]*)(?:[ \t,].*)?$")
_VARIABLES_HEADING = re.compile(r"(?m)^[ \t]*(?:variables|constants):?[ \t]*$")
_NO_ATOM = re.compile(r"(x|bq|da)\d*")  # dummy atoms and probes only mark a place
_LATTICE_VECTOR_NUMBER = -2  # in a Gaussian output


def parse_gaussian_input(text: str, source: str) -> tuple[Structure, int]:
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
        raise _periodic(source)
    if not 1 <= len(rows) <= 2 * MAX_ATOMS:
        raise InputError(f"{source}: {len(rows)} atoms; there must be 1 to {MAX_ATOMS}.")
    numbers, placings = {}, []
    for index, (label, *words) in enumerate(rows):
        place = f"{source}, atom {index + 1}"
        if label.endswith("-bq"):
            raise InputError(f"{place}: it is a ghost atom. Remove it.")
        if not _NO_ATOM.fullmatch(label):
            numbers[index] = parse_element(label.split("-")[0], place)  # "C-CT" has a type
        placings.append(_placing(words, labels[:index], variables, place))
    return Structure(tuple(numbers.values()), _positions(placings, source)[list(numbers)])


def _placing(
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


def _positions(placings: list[list[float]], source: str) -> Array:
    is_cartesian = [placing[:1] == [0] for placing in placings]
    if all(is_cartesian):
        return np.array(placings)[:, 1:]
    if len(set(is_cartesian[:3])) > 1 or (any(is_cartesian) and not is_cartesian[0]):
        raise InputError(f"{source}: a Z-matrix with Cartesian rows must start with three of them.")
    from ase.io.zmatrix import parse_zmatrix

    try:
        with warnings.catch_warnings(action="ignore"):
            return parse_zmatrix([" ".join(["X", *map(str, row)]) for row in placings]).positions
    except (ValueError, RuntimeError, AssertionError) as error:
        raise InputError(f"{source}: the Z-matrix does not define a geometry.") from error


def parse_gaussian_output(text: str, source: str) -> tuple[Structure, int]:
    heads = list(re.finditer(r"(Input|Standard|Z-Matrix) orientation:", text))
    if not heads:
        raise InputError(f"{source}: the Gaussian output holds no geometry.")
    table = re.match(r"(?:.*\n){5}((?: *\d.*\n)+) *---", text[heads[-1].start() :])
    if table is None:
        raise InputError(f"{source}: the Gaussian output ends inside its last geometry.")
    rows = [line.split() for line in table[1].splitlines()]
    if any(row[1:2] == [str(_LATTICE_VECTOR_NUMBER)] for row in rows):
        raise _periodic(source)
    atoms = [" ".join(row[1:2] + row[-3:]) for row in rows if row[1:2] not in (["-1"], ["0"])]
    count = max(Counter(head[1] for head in heads).values())
    # A job's first such line is the whole system's; those of fragments and layers go on.
    states = re.findall(r"Charge = *(-?\d+) Multiplicity = *(\d+)(?: in supermolecule)? *\n", text)
    return _with_last(_of_rows(atoms, source), states), count


def _periodic(source: str) -> InputError:
    return InputError(f"{source}: the structure is periodic (it has Tv rows). Give a molecule.")


def parse_orca_input(text: str, source: str) -> tuple[Structure, int]:
    text = re.sub(r"#.*", "", text)
    heads = list(re.finditer(r"(?im)^[ \t]*\*[ \t]*xyz[ \t]+([-+]?\d+)[ \t]+(\d+)[ \t]*$", text))
    if not heads or re.search(r"(?i)\bbohrs\b", text):
        raise InputError(
            f'{source}: the ORCA input has no "* xyz" block in ångström. Give the XYZ file.'
        )
    # An atom may have a basis set of its own, with a "*" in its name and an "end" after it.
    own_basis = r"(?is)\b(?:new|add)\w{0,8}(?:gto|ecp)\b.{0,5000}?\bend\b"
    rows, *rest = re.split(r"(?i)\*|\bend\b", re.sub(own_basis, "", text[heads[-1].end() :]))
    if not rest or re.search(r"(?i)gto|ecp", rows):
        raise InputError(f'{source}: the "* xyz" block, or a basis set in it, is not closed.')
    structure = _of_rows(re.sub(r"\(\d+\)|\$", " ", rows).splitlines(), source)
    return structure.with_state(int(heads[-1][1]), int(heads[-1][2]), source), len(heads)


def parse_orca_output(text: str, source: str) -> tuple[Structure, int]:
    blocks = re.findall(rf"CARTESIAN COORDINATES \(ANGSTROEM\)\n-+\n{_ROWS}(?=[ \t]*\n)", text)
    if not blocks:
        raise InputError(f"{source}: the ORCA output holds no geometry.")
    # With xtb, ORCA prints neither, but it echoes its input.
    states = re.findall(
        r"Total Charge +Charge +\.+ +(-?\d+)\n *Multiplicity +Mult +\.+ +(\d+)", text
    ) or re.findall(r"(?im)^\| *\d+> *\* *[a-z]+ +([-+]?\d+) +(\d+)", text)
    return _with_last(_of_rows(blocks[-1].splitlines(), source), states), len(blocks)


def _with_last(structure: Structure, states: list[tuple[str, str]]) -> Structure:
    return structure.with_state(int(states[-1][0]), int(states[-1][1])) if states else structure


def _of_rows(rows: Sequence[str], source: str) -> Structure:
    """Read rows of an element, x, y and z."""
    atoms = [row for row in rows if row.strip() and not _NO_ATOM.fullmatch(row.split()[0].lower())]
    return parse_xyz("\n".join([str(len(atoms)), "no comment", *atoms]), f"{source}, coordinates")
