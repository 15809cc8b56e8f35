"""Drawing labels that contain non-ASCII characters.

RDKit draws a label byte by byte, so it supports only ASCII. Each other character is therefore given
an unused control code, in a copy of RDKit's font that has the character's outline at that code.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rdkit import Chem, RDConfig

from rxneval.errors import InputError

MAX_LABEL_CHARACTERS = 80
_FREE_CODES = [chr(code) for code in (*range(1, 9), *range(14, 32))]  # not the white space
_LABEL_PROPERTIES = "atomLabel", "_displayLabel", "_displayLabelW", "molNote"
_TAG = re.compile("</?su[bp]>")
# RDKit reads outside its memory unless a label starts on the line, or has an isotope before it.
_STARTS_ON_THE_LINE = re.compile("(<sup>[^<]+</sup>)?[^<]")
_FALLBACK_FONTS = (
    ("matplotlib", "mpl-data/fonts/ttf/DejaVuSans.ttf"),
    ("noto_cjk_sans_jp_regular", "NotoSansCJKjp-Regular.otf"),
)


@contextmanager
def drawable(mol: Chem.Mol) -> Iterator[tuple[Chem.Mol, str | None]]:
    """Yield the molecule with labels that RDKit can draw, and the font file they need, if any.

    Raises:
        InputError: A label is too long, is only a subscript or superscript, or has a character
            that no font has.
    """
    labels = [owner.GetProp(name) for owner, name in _label_properties(mol)]
    for label in labels:
        _check_label(label)
    non_ascii = "".join(
        sorted({character for character in "".join(labels) if not character.isascii()})
    )
    if not non_ascii:
        yield mol, None
        return
    if len(non_ascii) > len(_FREE_CODES):
        raise InputError(f"The labels have over {len(_FREE_CODES)} different non-ASCII characters.")
    encoded = Chem.Mol(mol)
    codes = str.maketrans(dict(zip(non_ascii, _FREE_CODES, strict=False)))
    for owner, name in _label_properties(encoded):
        owner.SetProp(name, owner.GetProp(name).translate(codes))
    with TemporaryDirectory() as folder:
        font_file = Path(folder, "labels.ttf")
        font_file.write_bytes(_font_with(non_ascii))
        yield encoded, str(font_file)


def _label_properties(mol: Chem.Mol) -> list[tuple[Chem.Mol | Chem.Atom, str]]:
    owners = [mol, *map(mol.GetAtomWithIdx, range(mol.GetNumAtoms()))]
    return [(owner, name) for owner in owners for name in _LABEL_PROPERTIES if owner.HasProp(name)]


def _check_label(label: str) -> None:
    text = _TAG.sub("", label)
    if len(text) > MAX_LABEL_CHARACTERS:
        raise InputError(f"A label is over the limit of {MAX_LABEL_CHARACTERS} characters.")
    if not text.isprintable() or (label and not _STARTS_ON_THE_LINE.match(label)):
        raise InputError(f"The label {text!r} cannot be drawn.")


@lru_cache(maxsize=32)
def _font_with(characters: str) -> bytes:
    from fontTools.ttLib import TTFont

    font = TTFont(Path(RDConfig.RDDataDir, "Fonts", "Telex-Regular.ttf"), lazy=False)
    font.ensureDecompiled()
    for code, character in zip(_FREE_CODES, characters, strict=False):
        name = f"added{ord(code)}"
        glyph, width = _glyph(character, font["head"].unitsPerEm)
        font["glyf"][name] = glyph
        glyph.recalcBounds(font["glyf"])
        font["hmtx"][name] = width, glyph.xMin
        for table in font["cmap"].tables:
            if table.isUnicode():
                table.cmap[ord(code)] = name
    font.setGlyphOrder(font["glyf"].glyphOrder)
    saved = io.BytesIO()
    font.save(saved)
    return saved.getvalue()


def _glyph(character: str, units_per_em: int) -> tuple[Any, int]:
    """Return a character's TrueType outline and its width, from the first font that has it."""
    from fontTools.pens.cu2quPen import Cu2QuPen
    from fontTools.pens.recordingPen import DecomposingRecordingPen
    from fontTools.pens.transformPen import TransformPen
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    for package, path in _FALLBACK_FONTS:
        names, glyphs, own_units = _fallback_font(package, path)
        if ord(character) not in names:
            continue
        source, strokes = glyphs[names[ord(character)]], DecomposingRecordingPen(glyphs)
        source.draw(strokes)
        if strokes.value:
            scale, pen = units_per_em / own_units, TTGlyphPen(None)
            strokes.replay(TransformPen(Cu2QuPen(pen, max_err=1), (scale, 0, 0, scale, 0, 0)))
            return pen.glyph(), round(source.width * scale)
    raise InputError(f"The character {character!r} (U+{ord(character):04X}) cannot be drawn.")


@cache
def _fallback_font(package: str, path: str) -> tuple[dict[int, str], Any, int]:
    from fontTools.ttLib import TTFont

    font = TTFont(io.BytesIO(files(package).joinpath(path).read_bytes()))
    return font.getBestCmap(), font.getGlyphSet(), font["head"].unitsPerEm
