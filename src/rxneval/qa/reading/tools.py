"""The tools. Each is made from a figure or a PDF alone, so none can reach a question or its key.

Call them from one thread at a time, as PDFium demands.
"""

import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import pypdfium2
from PIL import Image
from pydantic import BaseModel, Field, model_validator
from rdkit import Chem
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

from rxneval.errors import InputError, NotScoredError
from rxneval.models.tools import Tool
from rxneval.qa.esmiles import parse_esmiles
from rxneval.qa.generated.molecules import mirror
from rxneval.qa.sets.pages import POINTS_PER_INCH, open_pdf, page_png
from rxneval.qa.sets.pictures import on_white
from rxneval.qa.structures import draw_png, drawing_faults, identity

ZOOM_PIXELS = 1500  # the longer side; providers shrink a larger image
_MAX_ENLARGEMENT, _MAX_DPI = 4, 600
_LEAST_SIDE = 0.01
_MAX_HITS, _CONTEXT_CHARACTERS, _MAX_PAGE_CHARACTERS = 10, 150, 12_000


class Shown(NamedTuple):
    text: str
    png: bytes | None = None


_Across = Annotated[float, Field(ge=0, le=1, description="From 0, the left edge, to 1, the right.")]
_Down = Annotated[float, Field(ge=0, le=1, description="From 0, the top edge, to 1, the bottom.")]


class _Region(BaseModel):
    left: _Across
    top: _Down
    right: _Across
    bottom: _Down

    @model_validator(mode="after")
    def _has_an_area(self) -> Self:
        if min(self.right - self.left, self.bottom - self.top) < _LEAST_SIDE:
            raise ValueError(f"right and bottom must exceed left and top by {_LEAST_SIDE} or more")
        return self


class _Page(BaseModel):
    page: int = Field(description="The page's place in the file, counted from 1.")


class _PageRegion(_Region, _Page):
    pass


class _Query(BaseModel):
    query: str = Field(pattern=r"\S", max_length=200, description="The exact words to find.")


class _Smiles(BaseModel):
    smiles: str = Field(description="SMILES or E-SMILES.")


class _TwoSmiles(BaseModel):
    first: str = Field(description="SMILES or E-SMILES.")
    second: str = Field(description="SMILES or E-SMILES.")


def figure_tools(figure: bytes) -> list[Tool[Shown]]:
    about = "See a region of the figure, enlarged from its full resolution."
    return [Tool("zoom", about, _Region, partial(_zoom_figure, figure)), *_STRUCTURE_TOOLS]


def article_tools(pdf: Path) -> list[Tool[Shown]]:
    zoom = "See a region of one of the article's pages, at a high resolution."
    search = "Find words in the article's text, in any case and spacing. Pictures are not read."
    return [
        Tool("zoom", zoom, _PageRegion, partial(_zoom_page, pdf)),
        Tool("search", search, _Query, partial(_search, pdf)),
        Tool("read_page", "Get one page's image and text.", _Page, partial(_read_page, pdf)),
        *_STRUCTURE_TOOLS,
    ]


def _zoom_figure(figure: bytes, region: _Region) -> Shown:
    whole = on_white(figure)
    box = (
        region.left * whole.width,
        region.top * whole.height,
        region.right * whole.width,
        region.bottom * whole.height,
    )
    width, height = box[2] - box[0], box[3] - box[1]
    scale = min(ZOOM_PIXELS / max(width, height), _MAX_ENLARGEMENT)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    file = io.BytesIO()
    whole.resize(size, Image.Resampling.LANCZOS, box).save(file, "PNG", compress_level=3)
    return Shown(f"The region, at {scale:.1f} times the figure's resolution.", file.getvalue())


@contextmanager
def _opened(pdf: Path) -> Iterator[pypdfium2.PdfDocument]:
    """A file that cannot be read is not the model's mistake."""
    try:
        with open_pdf(pdf) as document:
            yield document
    except InputError as error:
        raise NotScoredError("bad_input", str(error)) from error


def _index(pdf: Path, page: int) -> int:
    with _opened(pdf) as document:
        count = len(document)
    if not 1 <= page <= count:
        raise InputError(f"The article has pages 1 to {count}.")
    return page - 1


def _zoom_page(pdf: Path, region: _PageRegion) -> Shown:
    index = _index(pdf, region.page)
    with _opened(pdf) as document:
        width, height = document.get_page_size(index)
        sides = (region.right - region.left) * width, (region.bottom - region.top) * height
        scale = min(ZOOM_PIXELS / max(sides), _MAX_DPI / POINTS_PER_INCH)
        if min(sides) * scale < 4:
            return Shown("The region is too thin to show.")
        left, right = region.left * width, (1 - region.right) * width
        crop = left, (1 - region.bottom) * height, right, region.top * height
        png = page_png(document, index, scale, crop=crop)
    return Shown(f"Page {region.page}, at {scale * POINTS_PER_INCH:.0f} dpi.", png)


def _read_page(pdf: Path, asked: _Page) -> Shown:
    whole = _zoom_page(pdf, _PageRegion(page=asked.page, left=0, top=0, right=1, bottom=1))
    with _opened(pdf) as document:
        text = _text(document, asked.page - 1)[:_MAX_PAGE_CHARACTERS]
    return Shown(f"{whole.text}\n{text or 'It has no text that can be copied.'}", whole.png)


def _text(document: pypdfium2.PdfDocument, index: int) -> str:
    return _plain(document[index].get_textpage().get_text_bounded())


def _plain(text: str) -> str:
    """Undo ligatures, subscripts, kinds of dash, and the hyphens that end lines."""
    text = re.sub("[\x02\xad\ufffe]", "", unicodedata.normalize("NFKC", text))
    words = re.sub("[‐-―−]", "-", text).split()
    return "".join(filter(str.isprintable, " ".join(words)))


def _search(pdf: Path, asked: _Query) -> Shown:
    with _opened(pdf) as document:
        pages = [_text(document, index) for index in range(len(document))]
    if not any(pages):
        return Shown("The article has no text to search. Its pages are pictures.")
    found = [(n, hit) for n, text in enumerate(pages, 1) for hit in _hits(text, asked.query)]
    lines = [f"Page {number}: …{hit}…" for number, hit in found[:_MAX_HITS]]
    if rest := dict.fromkeys(str(number) for number, _ in found[_MAX_HITS:]):
        lines.append(f"{len(found) - _MAX_HITS} more, on pages {', '.join(rest)}.")
    return Shown("\n".join(lines) or "Not found.")


def _hits(text: str, query: str) -> Iterator[str]:
    """Yield each occurrence with the text around it, in time linear in the text's length.

    A PDF splits formulas at their subscripts, and drops or keeps a hyphen at a line's end. So
    spaces and hyphens are ignored.
    """
    query = _plain(query).replace(" ", "")
    ignored = " -" if query.strip("-") else " "
    wanted = "".join(each.lower()[0] for each in query if each not in ignored)
    places = [place for place, each in enumerate(text) if each not in ignored]
    letters = "".join(text[place].lower()[0] for place in places)
    start = letters.find(wanted) if wanted else -1
    while start >= 0:
        first, last = places[start], places[start + len(wanted) - 1]
        yield text[max(first - _CONTEXT_CHARACTERS, 0) : last + 1 + _CONTEXT_CHARACTERS]
        start = letters.find(wanted, start + len(wanted))


def _molecule(smiles: str) -> Chem.Mol:
    if fault := identity(smiles)[1]:
        raise InputError(fault)
    return parse_esmiles(smiles).mol


def _draw(asked: _Smiles) -> Shown:
    formula = CalcMolFormula(_molecule(asked.smiles))
    try:
        doubts = "".join(f" Take care: {fault}." for fault in drawing_faults(asked.smiles))
        return Shown(f"{formula}.{doubts}", draw_png(asked.smiles))
    except (ValueError, RuntimeError):  # RDKit's own
        return Shown(f"{formula}. It cannot be drawn.")


def _compare(asked: _TwoSmiles) -> Shown:
    mols = _molecule(asked.first), _molecule(asked.second)
    formulas = [CalcMolFormula(mol) for mol in mols]
    flat = [identity(re.sub(r"@+|[/\\]", "", each))[0] for each in (asked.first, asked.second)]
    if identity(asked.first) == identity(asked.second):
        return Shown("They are the same molecule.")
    if flat[0] and flat[0] == flat[1]:
        is_mirrored = identity(mirror(asked.first)) == identity(asked.second)
        return Shown(
            "They are enantiomers."
            if is_mirrored
            else "They differ only in stereochemistry, and are not enantiomers."
        )
    if formulas[0] == formulas[1]:
        return Shown(f"They are different molecules, both {formulas[0]}.")
    return Shown(f"They are different molecules: {formulas[0]} and {formulas[1]}.")


_STRUCTURE_TOOLS = [
    Tool("draw_smiles", "See a drawing of a structure, with its stereochemistry.", _Smiles, _draw),
    Tool(
        "compare_smiles",
        "Learn whether two structures are the same, or how they differ.",
        _TwoSmiles,
        _compare,
    ),
]
