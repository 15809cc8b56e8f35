"""The columns of extended XYZ, which its `Properties` key lists in any order."""

import re

from rxneval.errors import InputError

Rows = list[tuple[int, str]]  # each with its line number


def plain_rows(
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
        """ASE writes zeros where nothing was set, so a sum of zero states nothing."""
        try:
            value = sum(float(cells[starts[name]]) for _, cells in table)
            return (round(value) or None) if abs(value - round(value)) < 0.05 else None
        except (KeyError, ValueError, OverflowError):
            return None

    charge = total("initial_charges") or total("charges") or total("charge")
    unpaired = total("initial_magmoms") or total("magmoms")
    plain = [(number, " ".join([cells[element], *cells[x : x + 3]])) for number, cells in table]
    return plain, (charge, unpaired and abs(unpaired) + 1)
