"""`rxneval ts edit` and `rxneval ts measure`."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rxneval.cli.options import JsonFlag
from rxneval.errors import InputError

if TYPE_CHECKING:
    from rxneval.chem.structure import Structure

app = typer.Typer()

XyzArgument = Annotated[
    Path, typer.Argument(metavar="IN.xyz", help="A structure file, or - for standard input.")
]
# Without this, a negative number such as -60 is refused as an unknown option.
_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}


@app.command(context_settings=_NEGATIVE_NUMBERS)
def edit(
    xyz: XyzArgument,
    kind: Annotated[Literal["bond", "angle", "dihedral"], typer.Argument(help="What to set.")],
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="ATOMS VALUE",
            help="2, 3 or 4 atom numbers, counted from 1, then the new value in Å or degrees.",
        ),
    ],
    move: Annotated[
        Literal["fragment", "atom", "flap"],
        typer.Option(
            help="What moves with the last atom: its bonded group (fragment), nothing (atom), or "
            "its side of a ring (flap)."
        ),
    ] = "fragment",
    bonds_from: Annotated[
        Path | None,
        typer.Option(
            metavar="START.xyz",
            help="In a series of edits, take the bonds from this starting structure.",
        ),
    ] = None,
) -> None:
    """Set one distance, angle or dihedral, and print the new XYZ."""
    from rxneval.chem.editing.contacts import (
        describe_contacts,
        describe_distorted_angles,
        describe_moved_bonds,
        distorted_angles,
        moved_bonds,
        short_contacts,
    )
    from rxneval.chem.editing.editor import Edit, apply_edit, with_bonds_of
    from rxneval.chem.editing.measure import KIND_OF_COUNT
    from rxneval.chem.formats.xyz import format_xyz

    _refuse_options(words)
    if KIND_OF_COUNT.get(len(words) - 1) != kind:
        raise InputError(
            "Give 2 atoms for a bond, 3 for an angle or 4 for a dihedral, and then the new value, "
            f"as in 'bond 1 4 2.1'. Found {len(words)} numbers after '{kind}'."
        )
    change = Edit(kind=kind, atoms=_atoms(words[:-1]), value=_value(words[-1]), move=move)
    before = _read(xyz)
    if bonds_from is not None:
        before = with_bonds_of(before, _read(bonds_from))
    after = apply_edit(before, change)
    print(format_xyz(after, change.describe()), end="")
    intended = [change.atoms] if kind == "bond" else []
    contacts = short_contacts(after, before, intended)
    if contacts:
        print(describe_contacts(contacts), file=sys.stderr)
    moved = moved_bonds(after, before, intended)
    if moved:
        print(describe_moved_bonds(moved), file=sys.stderr)
    edited_atoms = change.atoms, change.atoms[::-1]
    bent = [a for a in distorted_angles(after, before, intended) if a.atoms not in edited_atoms]
    if bent:
        print(describe_distorted_angles(bent), file=sys.stderr)


@app.command(context_settings=_NEGATIVE_NUMBERS)
def measure(
    xyz: XyzArgument,
    words: Annotated[
        list[str],
        typer.Argument(metavar="ATOMS", help="2, 3 or 4 atom numbers, counted from 1."),
    ],
    against: Annotated[
        Path | None,
        typer.Option(metavar="REACTANT.xyz", help="Also give the change from this structure."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure a distance, an angle or a dihedral."""
    from rxneval.chem.editing.measure import measure as measure_atoms

    _refuse_options(words)
    measurement = measure_atoms(_read(xyz), _atoms(words), _read(against) if against else None)
    print(measurement.model_dump_json() if as_json else measurement.describe())


def _read(path: Path) -> "Structure":
    from rxneval.chem.formats.structure_files import parse_structure_file, read_structure
    from rxneval.chem.formats.xyz import MAX_XYZ_BYTES

    if path != Path("-"):
        return read_structure(path)
    content = sys.stdin.buffer.read(MAX_XYZ_BYTES + 1)
    file = parse_structure_file(content.decode(errors="replace"), "standard input")
    return file.structure_with_warning()


def _refuse_options(words: list[str]) -> None:
    for word in words:
        if word.startswith("--"):
            raise InputError(f"There is no option {word[:40]}. See --help.")


def _atoms(words: list[str]) -> tuple[int, ...]:
    for word in words:
        if not word.isdecimal() or len(word) > 9:
            raise InputError(f"{word[:20]!r} is not an atom number. Atoms are numbered from 1.")
    return tuple(map(int, words))


def _value(word: str) -> float:
    try:
        value = float(word.replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"The value must be a number such as 2.1 or -60, not {word[:20]!r}.")
    return value
