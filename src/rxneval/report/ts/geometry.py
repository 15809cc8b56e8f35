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
from rxneval.chem.structure import HARTREE_KCAL_MOL, Array, Structure, superposed
from rxneval.errors import InputError
from rxneval.qc.verdict import Frame
from rxneval.support.files import read_text

# How much more a reacting atom counts when choosing the side to look from.
_CENTRE_WEIGHT = 8


@dataclass(frozen=True)
class Geometries:
    guess: Structure
    optimized: Structure | None
    path: Sequence[tuple[Frame, float]]  # with each frame's ångströms from the saddle
    ends: Sequence[Frame]


def read_geometries(folder: Path) -> Geometries:
    """Read the guess, and what `qc.export.write_structures` left beside it."""

    def frames(name: str, *keys: str) -> list[tuple[Structure, list[float]]]:
        file = folder / name
        parsed = parse_frames(read_text(file, MAX_XYZ_BYTES), name) if file.is_file() else []
        return [(structure, _values(comment, keys, name)) for structure, comment in parsed]

    if not (guesses := frames("guess.xyz")):
        raise InputError("guess.xyz is not in the run folder.")
    optimized = frames("ts.xyz", "energy_hartree") or frames("unconverged.xyz")
    path = frames("irc.xyz", "energy_hartree", "path_angstrom")
    ends = [end for number in (1, 2) for end in frames(f"endpoint_{number}.xyz", "energy_hartree")]
    if len({structure.numbers for structure, _ in (*guesses, *optimized, *path, *ends)}) > 1:
        raise InputError("the files of this guess hold different atoms.")
    return Geometries(
        guesses[-1][0],
        optimized[-1][0] if optimized else None,
        [(Frame(structure, energy), arc) for structure, (energy, arc) in path],
        [Frame(structure, energy) for structure, (energy,) in ends if len(ends) == 2],
    )


def scene(geometries: Geometries, reacting: Sequence[int]) -> dict[str, Any]:
    """Return the frames in one orientation, which faces the `reacting` atoms (from 0)."""
    shown = geometries.optimized or geometries.guess
    anchor = _facing(shown.coordinates_angstrom, reacting)
    numbers = list(shown.numbers)

    def placed(structure: Structure) -> list[int]:
        """Return aligned coordinates in whole milliångströms, which compress best."""
        moved = superposed(structure.coordinates_angstrom, anchor)
        return (1000 * moved).round().astype(int).ravel().tolist()

    path = []
    if geometries.path:
        top_hartree = min(geometries.path, key=lambda point: abs(point[1]))[0].energy_hartree
        ends = [(end, None) for end in geometries.ends]  # a relaxed end has no place on the path
        path = [
            {
                "milliangstrom": placed(frame.structure),
                "path_angstrom": arc,
                "kcal_mol": round((frame.energy_hartree - top_hartree) * HARTREE_KCAL_MOL, 2),
            }
            for frame, arc in (*ends[:1], *geometries.path, *ends[1:])
        ]
    return {
        "symbols": [SYMBOLS[number] for number in numbers],
        "radii_angstrom": COVALENT_RADII_ANGSTROM[numbers].tolist(),
        "bond_rule": [BOND_FACTOR, BOND_MARGIN_ANGSTROM],
        "guess": placed(geometries.guess),
        "optimized": placed(shown) if geometries.optimized else None,
        "path": path,
    }


def _values(comment: str, keys: Sequence[str], name: str) -> list[float]:
    values = {key: float(text) for key, text in re.findall(r"(\w+)=(-?\d{1,9}\.\d+)", comment)}
    if missing := [key for key in keys if key not in values]:
        raise InputError(f"{name}: a comment line has no {missing[0]}.")
    return [values[key] for key in keys]


def _facing(coordinates: Array, reacting: Sequence[int]) -> Array:
    """Turn the coordinates so that they spread least along z. A mirror image is never made."""
    weights = np.ones(len(coordinates))
    weights[list(reacting)] = _CENTRE_WEIGHT
    spread = np.cov(coordinates.T, aweights=weights, bias=True)
    axes = np.linalg.eigh(spread)[1][:, ::-1]
    axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
    return (coordinates - coordinates.mean(axis=0)) @ axes
