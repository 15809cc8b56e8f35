"""A guess's geometry files, superposed and thinned for the page's 3D view."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rxneval.chem.bonds.graph import BOND_FACTOR, BOND_MARGIN_ANGSTROM
from rxneval.chem.elements import COVALENT_RADII_ANGSTROM, SYMBOLS
from rxneval.chem.formats.xyz import MAX_XYZ_BYTES, parse_frames
from rxneval.chem.structure import HARTREE_KCAL_MOL, Array, Structure
from rxneval.errors import InputError
from rxneval.support.files import read_text

# How much more a reacting atom counts when choosing the side to look from.
_CENTRE_WEIGHT = 8


@dataclass(frozen=True)
class Point:
    """A frame of a stored file, with the numbers in its comment line."""

    structure: Structure
    values: dict[str, float]


@dataclass(frozen=True)
class Geometries:
    """What `qc.export.write_structures` left in a folder, and the guess."""

    guess: Structure
    optimized: Point | None
    path: list[Point]
    ends: list[Point]


def read_geometries(folder: Path) -> Geometries:
    def points(name: str, *keys: str) -> list[Point]:
        file = folder / name
        frames = parse_frames(read_text(file, MAX_XYZ_BYTES), name) if file.is_file() else []
        return [Point(structure, _values(comment, keys, name)) for structure, comment in frames]

    guesses = points("guess.xyz")
    if not guesses:
        raise InputError("guess.xyz is not in the run folder.")
    optimized = points("ts.xyz", "energy_hartree") or points("unconverged.xyz")
    path = points("irc.xyz", "energy_hartree", "path_angstrom")
    ends = [end for n in (1, 2) for end in points(f"endpoint_{n}.xyz", "energy_hartree")]
    if len({point.structure.numbers for point in (*guesses, *optimized, *path, *ends)}) > 1:
        raise InputError("the files of this guess hold different atoms.")
    return Geometries(
        guesses[-1].structure, optimized[-1] if optimized else None, path, ends * (len(ends) == 2)
    )


def scene(found: Geometries, reacting: Sequence[int]) -> dict[str, Any]:
    """Return the frames in one orientation, which faces the `reacting` atoms (from 0)."""
    shown = found.optimized.structure if found.optimized else found.guess
    anchor = _facing(shown.coordinates_angstrom, reacting)
    numbers = list(shown.numbers)

    def placed(structure: Structure) -> list[int]:
        """Whole numbers compress best."""
        moved = _superposed(structure.coordinates_angstrom, anchor)
        return (1000 * moved).round().astype(int).ravel().tolist()

    path = []
    if found.path:
        top = min(found.path, key=lambda point: abs(point.values["path_angstrom"]))
        path = [
            {
                "milliangstrom": placed(point.structure),
                "path_angstrom": point.values.get("path_angstrom"),  # None at a relaxed end
                "kcal_mol": _kcal_mol_above(point, top),
            }
            for point in (*found.ends[:1], *found.path, *found.ends[1:])
        ]
    return {
        "symbols": [SYMBOLS[number] for number in numbers],
        "radii_angstrom": COVALENT_RADII_ANGSTROM[numbers].tolist(),
        "bond_rule": [BOND_FACTOR, BOND_MARGIN_ANGSTROM],
        "guess": placed(found.guess),
        "optimized": placed(shown) if found.optimized else None,
        "path": path,
    }


def _values(comment: str, keys: Sequence[str], name: str) -> dict[str, float]:
    found = {key: float(text) for key, text in re.findall(r"(\w+)=(-?\d{1,9}\.\d+)", comment)}
    if missing := [key for key in keys if key not in found]:
        raise InputError(f"{name}: a comment line has no {missing[0]}.")
    return found


def _kcal_mol_above(point: Point, top: Point) -> float:
    gap_hartree = point.values["energy_hartree"] - top.values["energy_hartree"]
    return round(gap_hartree * HARTREE_KCAL_MOL, 2)


def _facing(coordinates: Array, reacting: Sequence[int]) -> Array:
    """Turn the coordinates so that they spread least along z. A mirror image is never made."""
    weights = np.ones(len(coordinates))
    weights[list(reacting)] = _CENTRE_WEIGHT
    spread = np.cov(coordinates.T, aweights=weights, bias=True)
    axes = np.linalg.eigh(spread)[1][:, ::-1]
    axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
    return (coordinates - coordinates.mean(axis=0)) @ axes


def _superposed(coordinates: Array, anchor: Array) -> Array:
    """Kabsch, Acta Crystallogr. A 32, 922 (1976). `anchor` is centred."""
    centred = coordinates - coordinates.mean(axis=0)
    left, _, right = np.linalg.svd(centred.T @ anchor)
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    return centred @ left @ right
