"""Reading and writing XYZ and extended XYZ, including the charge and spin in the comment line."""

import logging
import os
import re
from pathlib import Path

import numpy as np

from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, NUMBER_OF_SYMBOL, SYMBOLS
from rxneval.chem.structure import BOHR_ANGSTROM, MAX_ATOMS, Structure
from rxneval.errors import InputError
from rxneval.support.files import read_text, whole_number

MAX_XYZ_BYTES = 20_000_000
MAX_COORDINATE_ANGSTROM = 1e5

_COUNT = re.compile(r"[0-9]{1,9}")
# A symbol may carry the atom's label, as in "C12".
_ELEMENT = re.compile(r"([A-Za-z]{1,2})[0-9]*|([0-9]{1,3})")
_NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eEdD][-+]?[0-9]+)?")

Atom = tuple[int, list[float]]
Rows = list[tuple[int, str]]  # each with its line number
# A comma ends a value, unless it is a decimal comma.
_FIELD = re.compile(r"""(?<!\w)(\w+)\s*([=:])\s*(?:"([^"]*)"|'([^']*)'|((?:[^\s,;]|,(?=\d))+))""")
_QUANTITY_OF = {
    **dict.fromkeys(("charge", "chrg", "chg", "total_charge", "net_charge"), "charge"),
    **dict.fromkeys(("multiplicity", "mult", "multi", "spin_multiplicity"), "multiplicity"),
    "spin": "spin",
    "uhf": "unpaired",
}
_KEY_AND_NUMBER = re.compile(
    rf"(?i)\b({'|'.join(_QUANTITY_OF)}) +([-+]?\d[-+]?)(?=[,;.)\]]?(?:\s|$))"
)
# As in Gaussian and Psi4. Words may follow only a sign or a zero: "1,2 shift" is not a state.
_CHARGE_AND_MULTIPLICITY = re.compile(
    r"([-+]?\d)[ \t,]+([1-9])|([-+]\d|0)[ \t,]+([1-9])[ \t]+[^-+\d\s].*"
)


def read_xyz(path: str | os.PathLike[str]) -> Structure:
    """Read an XYZ or extended XYZ file.

    Args:
        path: The file, with coordinates in ångström.

    Returns:
        The structure, with any charge and multiplicity that the comment line states. If the file
        has several frames, the last is returned and a warning is logged.

    Raises:
        InputError: The file is missing, too large, invalid or periodic, or seems to be in bohr.
    """
    return parse_xyz(read_text(Path(path), MAX_XYZ_BYTES, lenient=True), source=str(path))


def parse_xyz(text: str, source: str = "XYZ") -> Structure:
    """Parse XYZ or extended XYZ text.

    Args:
        text: The text, with coordinates in ångström.
        source: A name for the text, which is used in messages.

    Returns:
        The structure, with any charge and multiplicity that the comment line states. If the text
        has several frames, the last is returned and a warning is logged.

    Raises:
        InputError: The text is too large, invalid or periodic, or seems to be in bohr.
    """
    frames = parse_frames(text, source)
    note = frame_note(len(frames), source)
    if note:
        logging.getLogger(__name__).warning(note)
    return frames[-1][0]


def frame_note(count: int, source: str) -> str | None:
    """Return the warning for a file with several frames, or None if it has one."""
    return f"{source}: using the last frame, {count} of {count}." if count > 1 else None


def parse_frames(text: str, source: str = "XYZ") -> list[tuple[Structure, str]]:
    """Return every frame with its comment line. `source` names the text in errors."""
    if len(text) > MAX_XYZ_BYTES:
        raise InputError(f"{source}: larger than the limit of {MAX_XYZ_BYTES / 1e6:g} MB.")
    lines = re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))
    rows = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    if not rows:
        raise InputError(f"{source}: the file is empty.")
    frames = []
    start = 0
    while start < len(rows):
        structure, comment, start = _parse_frame(rows, start, source)
        frames.append((structure, comment))
    # Some programs state the charge and the spin in the first frame only.
    (first, _), (last, comment) = frames[0], frames[-1]
    if last.state == (None, None) and first.numbers == last.numbers:
        frames[-1] = last.with_state(*first.state), comment
    if _looks_like_bohr(frames[-1][0]):
        raise InputError(
            f"{source}: the coordinates look like bohr: no two atoms are bonded, but they would be "
            f"after multiplying by {BOHR_ANGSTROM:.6f}. XYZ files must be in ångström."
        )
    return frames


def format_xyz(structure: Structure, comment: str = "") -> str:
    """Write a structure as XYZ text.

    Args:
        structure: The geometry.
        comment: Text for the comment line. The structure's charge and multiplicity are appended
            to it, if it has them.

    Returns:
        The text, with coordinates in ångström to six decimals.
    """
    fields = zip(("charge", "multiplicity"), structure.state, strict=True)
    comment += "".join(f" {name}={value}" for name, value in fields if value is not None)
    # Adding zero turns -0.0 into 0.0.
    coordinates = structure.coordinates_angstrom.round(6) + 0.0
    atoms = (
        f"{SYMBOLS[number]:<2} {x:11.6f} {y:11.6f} {z:11.6f}"
        for number, (x, y, z) in zip(structure.numbers, coordinates.tolist(), strict=True)
    )
    return "\n".join([str(len(structure)), " ".join(comment.split()), *atoms]) + "\n"


def _parse_frame(
    rows: list[tuple[int, str]], start: int, source: str
) -> tuple[Structure, str, int]:
    """Parse the frame whose count is `rows[start]`, and say where the next one starts."""
    count_line, header = rows[start]
    count = _parse_count(header, f"{source}, line {count_line}")
    # The row after the count is the comment, whatever it holds, so it never ends the frame.
    end = min(start + 2, len(rows))
    while end < len(rows) and not _COUNT.fullmatch(rows[end][1]):
        end += 1
    body = rows[start + 1 : end]
    comment = ""
    in_comment_place = bool(body) and body[0][0] == count_line + 1
    if body and (not _is_atom(body[0][1]) or (in_comment_place and len(body) == count + 1)):
        comment = body.pop(0)[1]
    place = f"{source}, line {count_line + 1}"
    charge, multiplicity = stated_state(comment, place)
    _refuse_periodic(comment, place)
    properties = comment_fields(comment).get("properties")
    if properties and ":pos:" in comment:
        body, (column_charge, column_multiplicity) = _extended_xyz_rows(body, properties, source)
        if charge is None:
            charge = column_charge
        multiplicity = multiplicity or column_multiplicity
    atoms = [_parse_atom(line, f"{source}, line {number}") for number, line in body[:MAX_ATOMS]]
    if len(body) != count:
        raise InputError(
            f"{source}, line {count_line}: {count} atoms are promised, but {len(body)} follow."
        )
    numbers, coordinates = zip(*atoms, strict=True)
    _refuse_column_before_x([line for _, line in body], numbers, f"{source}, line {body[0][0]}")
    return Structure(numbers, np.array(coordinates)).with_state(charge, multiplicity), comment, end


def _refuse_periodic(comment: str, place: str) -> None:
    """In extended XYZ, a lattice is periodic unless `pbc` says that it is not."""
    fields = comment_fields(comment)
    if "lattice" in fields and "t" in fields.get("pbc", "t").lower():
        raise InputError(
            f'{place}: the structure is periodic. For a molecule in a box, write pbc="F F F".'
        )


def _refuse_column_before_x(lines: list[str], numbers: tuple[int, ...], place: str) -> None:
    """Refuse columns that would be read as the element or as x."""
    rows = [line.replace("−", "-").split(maxsplit=5) for line in lines]
    if not all(len(row) > 4 and _NUMBER.fullmatch(row[4]) for row in rows):
        return
    second = [parse_coordinate(row[1], place) for row in rows]
    serials = list(range(1, len(rows) + 1))
    if second == list(numbers):
        problem = "the second column looks like a nuclear charge, not x"
    elif all(row[1] in ("0", "-1") for row in rows):
        problem = "the second column looks like a freeze flag, not x"
    elif [row[0] for row in rows] == list(map(str, serials)) and rows[0][1].isdigit():
        problem = "the first column numbers the rows, as in a Gaussian output"
    elif all(row[1].isdigit() for row in rows) and any("." in row[4] for row in rows):
        problem = "the second column looks like a number or a type of the atom, not x"
    else:
        return
    raise InputError(f"{place}: {problem}. Keep only the element, x, y and z.")


def _parse_count(header: str, place: str) -> int:
    word = header.split()[0]
    if not _COUNT.fullmatch(word) or _is_atom(header):
        raise InputError(f"{place}: expected the number of atoms, found {header[:60]!r}.")
    if not 1 <= int(word) <= MAX_ATOMS:
        raise InputError(f"{place}: {word} atoms; a structure must have 1 to {MAX_ATOMS}.")
    return int(word)


def _is_atom(line: str) -> bool:
    try:
        _parse_atom(line, "")
    except InputError:
        return False
    return True


def _parse_atom(line: str, place: str) -> Atom:
    words = line.replace("−", "-").split(maxsplit=4)[:4]
    if len(words) < 4:
        raise InputError(f"{place}: expected an element and three coordinates: {line[:60]!r}.")
    return parse_element(words[0], place), [parse_coordinate(word, place) for word in words[1:]]


def parse_element(word: str, place: str) -> int:
    """Return the atomic number for a symbol, a label such as "C12", or a number."""
    number = 0
    match = _ELEMENT.fullmatch(word)
    if match:
        number = int(match[2]) if match[2] else NUMBER_OF_SYMBOL.get(match[1].capitalize(), 0)
    if not 0 < number < len(SYMBOLS):
        raise InputError(f"{place}: {word[:20]!r} is not an element.")
    return number


def parse_coordinate(word: str, place: str) -> float:
    """Return a number, which may have a Fortran exponent. `place` names its line in errors."""
    if not _NUMBER.fullmatch(word):
        hint = " Use a decimal point, and spaces between columns." if "," in word else ""
        raise InputError(f"{place}: {word[:20]!r} is not a coordinate.{hint}")
    value = float(word.lower().replace("d", "e"))
    if abs(value) > MAX_COORDINATE_ANGSTROM:
        raise InputError(f"{place}: {word[:20]} is beyond {MAX_COORDINATE_ANGSTROM:g} Å.")
    return value


def _looks_like_bohr(structure: Structure) -> bool:
    # Two atoms at any distance are a reasonable guess for a dissociation.
    if len(structure) < 3:
        return False
    radii = COVALENT_RADII_ANGSTROM[list(structure.numbers)]
    stretch = structure.distances_angstrom() / np.add.outer(radii, radii)
    np.fill_diagonal(stretch, np.inf)
    nearest = stretch.min(axis=1)
    return bool(nearest.min() > 1.4 and np.median(nearest) * BOHR_ANGSTROM < 1.25)


def _extended_xyz_rows(
    rows: Rows, properties: str, source: str
) -> tuple[Rows, tuple[int | None, int | None]]:
    """Return rows of element, x, y and z, and any charge and multiplicity that columns give."""
    starts, width = {}, 0
    for name, count in re.findall(r"([^:]+):[SRIL]:(\d{1,3})", properties):
        starts[name.lower()], width = width, width + int(count)
    element, x = starts.get("species", starts.get("z")), starts.get("pos")
    if element is None or x is None:
        raise InputError(f"{source}: the extended XYZ's Properties must name species and pos.")
    table = [(number, line.split()) for number, line in rows]
    for number, cells in table:
        if len(cells) != width:
            raise InputError(
                f"{source}, line {number}: Properties names {width} columns, not {len(cells)}."
            )

    def total(name: str) -> int | None:
        """ASE writes zeros where nothing was set, so a sum of zero gives None."""
        try:
            value = sum(float(cells[starts[name]]) for _, cells in table)
            return (round(value) or None) if abs(value - round(value)) < 0.05 else None
        except (KeyError, ValueError, OverflowError):
            return None

    charge = total("initial_charges") or total("charges") or total("charge")
    unpaired = total("initial_magmoms") or total("magmoms")
    plain = [(number, " ".join([cells[element], *cells[x : x + 3]])) for number, cells in table]
    return plain, (charge, abs(unpaired) + 1 if unpaired else None)


def comment_fields(comment: str) -> dict[str, str]:
    """Return the `key=value` and `key: value` pairs, with their keys in lower case."""
    return {key.lower(): "".join(value) for key, _, *value in _FIELD.findall(comment)}


def stated_state(comment: str, place: str) -> tuple[int | None, int | None]:
    """Return the charge and the multiplicity, each None unless the comment states it."""
    comment = comment.replace("−", "-").strip()
    pairs = _KEY_AND_NUMBER.findall(re.sub(r'"[^"]*"', "", comment))
    pair = _CHARGE_AND_MULTIPLICITY.fullmatch(comment)
    if pair:
        pairs += [("charge", pair[1] or pair[3]), ("multiplicity", pair[2] or pair[4])]
    for key, sign, *parts in _FIELD.findall(comment):
        value = "".join(parts).strip("()[]").removesuffix(".")
        if key.lower() in _QUANTITY_OF and (sign == "=" or re.search(r"\d|let$", value)):
            pairs.append((key, value))
    stated: dict[str, int] = {}
    for key, value in pairs:
        name, number = _parse_quantity(key, value, place)
        if stated.setdefault(name, number) != number:
            raise InputError(f"{place}: the {name} is stated as both {stated[name]} and {number}.")
    return stated.get("charge"), stated.get("multiplicity")


def _parse_quantity(key: str, value: str, place: str) -> tuple[str, int]:
    name = _QUANTITY_OF[key.lower()]
    try:
        number = whole_number(value, key) if name == "charge" else multiplicity_of(value, key)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    # "spin" is the multiplicity, as in ASE's calculators, but no multiplicity is zero.
    if name == "unpaired" or (name == "spin" and number == 0):
        number += 1
    return "charge" if name == "charge" else "multiplicity", number


def multiplicity_of(text: str, name: str = "multiplicity") -> int:
    """Read "3" or "triplet"."""
    words = "singlet", "doublet", "triplet", "quartet", "quintet", "sextet"
    return words.index(text.lower()) + 1 if text.lower() in words else whole_number(text, name)
