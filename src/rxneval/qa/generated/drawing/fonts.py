"""The typefaces, and chemists' typography. Fonts are embedded, so no system font is ever used."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import reportlab
from reportlab.pdfbase import pdfmetrics

_FOLDER = Path(reportlab.__file__).with_name("fonts")
_FILES = {
    "sans": "_a______", "sans-b": "_ab_____", "sans-i": "_ai_____", "sans-bi": "_abi____",
    "serif": "_er_____", "serif-b": "_eb_____", "serif-i": "_ei_____", "serif-bi": "_ebi____",
}  # fmt: skip
SANS_FILE = _FOLDER / f"{_FILES['sans']}.pfb"

_SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉ₙ₊"
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ᴵᵃᵇ"
# The fonts' encoding has no minus sign, and the en dash has the same shape.
_TO_BASELINE = str.maketrans(_SUBSCRIPTS + _SUPERSCRIPTS + "−", "0123456789n+0123456789+–Iab–")
_ITALIC = re.compile(r"(?<![a-z])[tinomp](?=-[A-Zc])|(?<=\()(?:[RSEZ]|R,R|S,S)(?=\))|\bN(?=-)")
_PIECE = re.compile(f"(</?[bi]>|[{_SUBSCRIPTS}]+|[{_SUPERSCRIPTS}]+)")


class Span(NamedTuple):
    text: str
    style: str  # "", "b", "i" or "bi"
    level: int  # -1 for a subscript, 1 for a superscript


@cache
def font(family: str, style: str = "") -> str:
    """Register a font on first use, and return its name."""
    name = f"{family}-{style}".rstrip("-")
    loaded = pdfmetrics.Font(name, _face(_FILES[name]), "WinAnsiEncoding")
    loaded.substitutionFonts = [_greek()]
    pdfmetrics.registerFont(loaded)
    pdfmetrics.registerFontFamily(name)  # a paragraph refuses a font that has no family
    return name


@cache
def _greek() -> pdfmetrics.Font:
    greek = pdfmetrics.Font("greek", _face("sy______"), "SymbolEncoding")
    # Readers know Symbol's encoding only for the built-in font, so name each glyph.
    glyphs = greek.encoding.vector
    greek.encoding = pdfmetrics.Encoding("greek", "WinAnsiEncoding")
    greek.encoding.vector = glyphs
    pdfmetrics.registerFont(greek)
    return greek


def _face(stem: str) -> str:
    face = pdfmetrics.EmbeddedType1Face(str(_FOLDER / f"{stem}.afm"), str(_FOLDER / f"{stem}.pfb"))
    face.name = f"Embedded-{face.name}"  # or "Symbol" would replace ReportLab's own
    pdfmetrics.registerTypeFace(face)
    return face.name


def runs(text: str) -> Iterator[Span]:
    """Split text at <b> and <i> tags, subscripts and superscripts. t-Bu and (R) get italics."""
    styles: set[str] = set()
    for piece in filter(None, _PIECE.split(_ITALIC.sub(r"<i>\g<0></i>", text))):
        if piece in ("<b>", "<i>"):
            styles.add(piece[1])
        elif piece in ("</b>", "</i>"):
            styles.discard(piece[2])
        else:
            level = 0
            if piece[0] in _SUPERSCRIPTS:
                level = 1
            elif piece[0] in _SUBSCRIPTS:
                level = -1
            yield Span(piece.translate(_TO_BASELINE), "".join(sorted(styles)), level)


def can_print(text: str) -> bool:
    """Whether the fonts have each character, and none would be taken for a tag."""
    rest = re.sub("[α-ωΔ≥≤→]", "", text.translate(_TO_BASELINE))
    return rest.isprintable() and not re.search("</?[bi]>", rest) and _has_glyphs(rest)


def _has_glyphs(text: str) -> bool:
    return text.encode("cp1252", "ignore").decode("cp1252") == text


def tagged(text: str) -> str:
    """Write subscripts and superscripts as the tags that RDKit reads. It draws only ASCII."""
    wrappers = {0: "{}", 1: "<sup>{}</sup>", -1: "<sub>{}</sub>"}
    return "".join(wrappers[run.level].format(run.text) for run in runs(text)).replace("–", "-")
