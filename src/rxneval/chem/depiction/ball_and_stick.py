"""A structure as a ball-and-stick picture, for notebooks."""

from itertools import product

import numpy as np

from rxneval.chem.elements import COVALENT_RADII_ANGSTROM
from rxneval.chem.structure import Array, Structure

_PIXELS_PER_ANGSTROM, _MAX_PIXELS, _MARGIN_ANGSTROM = 60, 480, 0.7
_BONDED, _PARTLY_BONDED = 1.2, 1.6  # times the sum of the covalent radii
_COLOURS = {1: "#eee", 6: "#aaa", 7: "#8fa8ff", 8: "#ff8a80", 9: "#b9f6ca", 16: "#ffe066"}
_OTHER_COLOUR = "#d7b0f0"


def ball_and_stick_svg(structure: Structure) -> str:
    """Return an SVG with numbered atoms, seen so that few overlap. Partial bonds are dashed."""
    from scipy.spatial.distance import pdist
    from scipy.spatial.transform import Rotation

    angles = list(product((0, 25, -25, 50, -50), repeat=2))
    tilts = Rotation.from_euler("xy", angles, degrees=True).as_matrix()
    points = structure.coordinates_angstrom - structure.coordinates_angstrom.mean(axis=0)
    axes = np.linalg.eigh(points.T @ points)[1][:, ::-1]
    axes[:, 2] *= -np.linalg.det(axes)  # SVG's y points down, and a mirror image would mislead
    views = (points @ axes @ tilt for tilt in tilts)

    def overlap(view: Array) -> float:
        return np.maximum(0, 0.6 - pdist(view[:, :2])).sum()

    x, y, depth = min(views, key=overlap).T
    radii = COVALENT_RADII_ANGSTROM[list(structure.numbers)]
    stretch = structure.distances_angstrom() / np.add.outer(radii, radii)
    bonded = stretch < _BONDED
    bridged = (bonded.astype(int) @ bonded) > 0  # close only because they share a neighbour
    shapes = [
        f'<path d="M{x[a]:.2f} {y[a]:.2f}L{x[b]:.2f} {y[b]:.2f}" stroke="#777" stroke-width=".07" '
        f'stroke-dasharray="{"none" if bonded[a, b] else ".1"}"/>'
        for a, b in np.argwhere(np.triu(bonded | ((stretch < _PARTLY_BONDED) & ~bridged), 1))
    ]
    for atom in np.argsort(depth):
        number = structure.numbers[atom]
        shapes.append(
            f'<g transform="translate({x[atom]:.2f} {y[atom]:.2f})">'
            f'<circle r="{0.24 if number == 1 else 0.32}" stroke="#555" stroke-width=".02" '
            f'fill="{_COLOURS.get(number, _OTHER_COLOUR)}"/>'
            f'<text transform="scale(.02)" y="4">{structure.label(atom)}</text></g>'
        )
    left, top = x.min() - _MARGIN_ANGSTROM, y.min() - _MARGIN_ANGSTROM
    width, height = np.ptp(x) + 2 * _MARGIN_ANGSTROM, np.ptp(y) + 2 * _MARGIN_ANGSTROM
    box = f"{left:.2f} {top:.2f} {width:.2f} {height:.2f}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}" text-anchor="middle" '
        f'width="{min(width * _PIXELS_PER_ANGSTROM, _MAX_PIXELS):.0f}" font-size="11" '
        f'font-family="sans-serif">{"".join(shapes)}</svg>'
    )
