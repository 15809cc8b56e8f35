"""Adding atom numbers to a drawing, so that they cannot be read as part of a formula.

RDKit puts its own notes where a subscript, a charge or an isotope would be. So each number is
placed here instead: grey, on a pale disc, and with a gap around it.
"""

import re
from collections.abc import Mapping

import numpy as np

from rxneval.chem.depiction.drawer import Drawing

_FONT_PIXELS = 10.5
_DISC_RADIUS_PIXELS = 7.5
_GAP_PIXELS = 3.5  # between a disc and any letter, bond or other disc
_MARGIN_PIXELS = 6  # around the picture; it also covers the width of a bond's highlight
_TEXT_COLOUR, _DISC_COLOUR = "#5f6368", "#e8eaed"

# The places that are tried around an atom, as x + iy in pixels. Below it comes first.
_DIRECTIONS = 1j * np.exp(1j * np.radians(np.arange(0, 360, 15)))
_OFFSETS = np.outer(np.arange(12, 32, 2), _DIRECTIONS).ravel()
_SIZE = re.compile(r"width='[^']*' height='[^']*' viewBox='[^']*'")


def numbered_svg(drawing: Drawing, numbers: Mapping[int, int]) -> str:
    """Return the drawing as an SVG that is sized to its content, with numbers by atom index."""
    positions = map(drawing.canvas.GetDrawCoords, range(drawing.mol.GetNumAtoms()))
    atoms = np.array([complex(position.x, position.y) for position in positions])
    ink = np.append(drawing.outlines.points(), atoms)
    elements = []
    for index, number in numbers.items():
        centre = _best_place(atoms[index], np.delete(atoms, index), ink)
        ink = np.append(ink, centre + _DISC_RADIUS_PIXELS * _DIRECTIONS)
        elements.append(_number_element(number, centre))
    left, top = ink.real.min() - _MARGIN_PIXELS, ink.imag.min() - _MARGIN_PIXELS
    width, height = np.ptp(ink.real) + 2 * _MARGIN_PIXELS, np.ptp(ink.imag) + 2 * _MARGIN_PIXELS
    size = (
        f"width='{width:.0f}px' height='{height:.0f}px' "
        f"viewBox='{left:.0f} {top:.0f} {width:.0f} {height:.0f}'"
    )
    svg = _SIZE.sub(size, drawing.canvas.GetDrawingText(), count=1)
    return svg.replace("</svg>", "".join(elements) + "</svg>")


def _best_place(atom: complex, other_atoms: np.ndarray, ink: np.ndarray) -> complex:
    """Return the centre of a disc that is near its atom, clear of ink, and far from other atoms."""
    places, distances = atom + _OFFSETS, abs(_OFFSETS)
    nearby_ink = ink[abs(ink - atom) < distances.max() + _DISC_RADIUS_PIXELS + _GAP_PIXELS]
    gaps = abs(places[:, None] - nearby_ink).min(axis=1) - _DISC_RADIUS_PIXELS
    to_other_atom = abs(places[:, None] - other_atoms).min(axis=1, initial=np.inf)
    crowding = np.maximum(_GAP_PIXELS - gaps, 0)
    ambiguity = np.maximum(1.5 * distances - to_other_atom, 0)
    # Of equally near places, the one with the most room wins.
    costs = distances + 10 * crowding + ambiguity - 0.5 * np.minimum(gaps, 2 * _GAP_PIXELS)
    return complex(places[np.argmin(costs.round(1))])


def _number_element(number: int, centre: complex) -> str:
    font_pixels = _FONT_PIXELS if number < 100 else 0.75 * _FONT_PIXELS
    baseline = centre.imag + 0.36 * font_pixels  # half the height of a digit
    return (
        f"<circle cx='{centre.real:.1f}' cy='{centre.imag:.1f}' r='{_DISC_RADIUS_PIXELS}' "
        f"fill='{_DISC_COLOUR}'/><text x='{centre.real:.1f}' y='{baseline:.1f}' "
        f"font-family='sans-serif' font-size='{font_pixels:g}' text-anchor='middle' "
        f"fill='{_TEXT_COLOUR}'>{number}</text>\n"
    )
