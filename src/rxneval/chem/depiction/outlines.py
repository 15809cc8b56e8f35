"""Reading RDKit's SVG, whose paths use only absolute moves, lines and cubic curves."""

import re
from functools import lru_cache

import numpy as np

_PATH = re.compile(r"<path (?:class='([^']*)' )?d='([^']*)' (?:style='([^']*)'|fill='(#\w{6})')")
_ONLY_NUMBERS = str.maketrans("MLCQZ,", "      ")
_COMMAND = re.compile(r"([MLCZ])([^MLCZ]*)")
_OPERATORS = {"M": "m", "L": "l", "C": "c", "Z": "h"}
_SAMPLE_FRACTIONS = np.linspace(0, 1, 13)[:, None]


class Outlines:
    """A drawn molecule's letters and bonds, in pixels."""

    def __init__(self, svg: str) -> None:
        self._paths = _PATH.findall(svg)
        self._letter_atoms: list[str] = []
        self._bond_atoms: list[list[str]] = []
        corners, ends = [], []
        for names, path, style, _ in self._paths:
            numbers = [float(word) for word in path.translate(_ONLY_NUMBERS).split()]
            if not numbers:  # a space in a label
                continue
            if not style:
                xs, ys = numbers[::2], numbers[1::2]
                self._letter_atoms.append(names)
                corners.append((min(xs), min(ys), max(xs), max(ys)))
            elif names:
                self._bond_atoms.append(names.split())
                ends.append(numbers[:4])
        self._letters = np.array(corners).reshape(-1, 4)
        begin, end = np.array(ends).reshape(-1, 4).view(complex).T
        self._bond_points = begin + _SAMPLE_FRACTIONS * (end - begin)  # by step, then by bond

    def pdf_operators(self) -> str:
        """Return the drawing as the operators of a PDF content stream."""
        lines = []
        for _, path, style, letter_colour in self._paths:
            steps = _COMMAND.findall(path.replace(",", " "))
            outline = " ".join([f"{numbers} {_OPERATORS[command]}" for command, numbers in steps])
            before, after = _paint_operators(style or f"fill:{letter_colour};stroke:none")
            lines.append(f"{before} {outline} {after}")
        return "\n".join(lines)

    def points(self) -> np.ndarray:
        """Return points, as x + iy, that cover all letters and bonds."""
        left, top, right, bottom = self._letters.T
        xs, ys = left + _SAMPLE_FRACTIONS * (right - left), top + _SAMPLE_FRACTIONS * (bottom - top)
        return np.append(xs[:, None] + 1j * ys, self._bond_points)

    def strokes(self, bond: int) -> list[np.ndarray]:
        """Return the corners, as x + iy, of each shape that a bond is drawn with."""
        paths = (path for names, path, *_ in self._paths if f"bond-{bond}" in names.split())
        return [
            np.array(path.translate(_ONLY_NUMBERS).split(), float).view(complex) for path in paths
        ]

    def label_centre(self, atom: int) -> float:
        """The x of the middle of an atom's label."""
        boxes = self._letters[[names == f"atom-{atom}" for names in self._letter_atoms]]
        return float(boxes[:, 0].min() + boxes[:, 2].max()) / 2

    def run_together(self, space: float) -> bool:
        """Say whether two unbonded labels are in one line or column, and closer than `space`."""
        x0, y0, x1, y1 = self._letters.T
        left, top, right, bottom = self._letters.T[..., None]
        gaps = np.maximum(left - x1, x0 - right), np.maximum(top - y1, y0 - bottom)
        close = (np.minimum(*gaps) < 0) & (np.maximum(*gaps) < space)
        pairs = {frozenset(self._letter_atoms[i] for i in pair) for pair in np.argwhere(close)}
        bonded = {frozenset(names[1:]) for names in self._bond_atoms}
        return any(len(pair) == 2 for pair in pairs - bonded)

    def collisions(self, margin: float) -> int:
        """Count the letters that come within the margin of another atom's letters or bonds."""
        left, top, right, bottom = (self._letters + np.array([-1, -1, 1, 1]) * margin).T[..., None]
        x, y = self._bond_points.real[:, None], self._bond_points.imag[:, None]
        on_bond = ((left < x) & (x < right) & (top < y) & (y < bottom)).any(axis=0)
        x0, y0, x1, y1 = self._letters.T
        on_letter = (left < x1) & (x0 < right) & (top < y1) & (y0 < bottom)
        atoms = self._letter_atoms
        with_bonds = sum(atoms[i] not in self._bond_atoms[j] for i, j in np.argwhere(on_bond))
        with_letters = sum(atoms[i] != atoms[j] for i, j in np.argwhere(on_letter))
        return with_bonds + with_letters


@lru_cache(maxsize=256)
def _paint_operators(style: str) -> tuple[str, str]:
    """Return the PDF operators that come before and after an outline in this SVG style."""
    values = dict(item.split(":") for item in style.split(";") if item)
    fill, stroke = values["fill"], values["stroke"]

    def rgb(colour: str) -> str:
        return " ".join(f"{channel / 255:.2g}" for channel in bytes.fromhex(colour[1:7]))

    if stroke == "none":
        return f"{rgb(fill)} rg", "f"
    pen = f"{rgb(stroke)} RG {values['stroke-width'].removesuffix('px')} w"
    return (pen, "S") if fill == "none" else (f"{pen} {rgb(fill)} rg", "B")
