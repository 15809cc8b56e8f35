"""The reading tools. They get only a figure or a PDF, so they cannot reveal the answer.

PDFium is not thread-safe, so call them from one thread at a time.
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
_MAX_ENLARGEMENT = 4
_MAX_DPI = 600
_MIN_SIDE = 0.01  # as a fraction of the whole image
_MAX_HITS = 10
_CONTEXT_CHARACTERS = 150
_MAX_PAGE_CHARACTERS = 12_000


class ToolOutput(NamedTuple):
    text: str
    png: bytes | None = None


_HorizontalFraction = Annotated[
    float, Field(ge=0, le=1, description="From 0, the left edge, to 1, the right.")
]
_VerticalFraction = Annotated[
    float, Field(ge=0, le=1, description="From 0, the top edge, to 1, the bottom.")
]


class _Region(BaseModel):
    left: _HorizontalFraction
    top: _VerticalFraction
    right: _HorizontalFraction
    bottom: _VerticalFraction

    @model_validator(mode="after")
    def _has_an_area(self) -> Self:
        if min(self.right - self.left, self.bottom - self.top) < _MIN_SIDE:
            raise ValueError(f"right and bottom must exceed left and top by {_MIN_SIDE} or more")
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


def figure_tools(figure: bytes) -> list[Tool[ToolOutput]]:
    """Return SF-QA's tools for one figure, given as an image file's content."""
    description = "See a region of the figure, enlarged from its full resolution."
    return [Tool("zoom", description, _Region, partial(_zoom_figure, figure)), *_STRUCTURE_TOOLS]


def article_tools(pdf: Path) -> list[Tool[ToolOutput]]:
    """Return FD-QA's tools for one article."""
    zoom = "See a region of one of the article's pages, at a high resolution."
    search = "Find words in the article's text, in any case and spacing. Pictures are not read."
    return [
        Tool("zoom", zoom, _PageRegion, partial(_zoom_page, pdf)),
        Tool("search", search, _Query, partial(_search, pdf)),
        Tool("read_page", "Get one page's image and text.", _Page, partial(_read_page, pdf)),
        *_STRUCTURE_TOOLS,
    ]


def _zoom_figure(figure: bytes, region: _Region) -> ToolOutput:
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
    return ToolOutput(f"The region, at {scale:.1f} times the figure's resolution.", file.getvalue())


@contextmanager
def _open_article(pdf: Path) -> Iterator[pypdfium2.PdfDocument]:
    """Open a PDF. If it is unreadable the question is not scored, as the model is not at fault."""
    try:
        with open_pdf(pdf) as document:
            yield document
    except InputError as error:
        raise NotScoredError("bad_input", str(error)) from error


def _page_index(pdf: Path, page: int) -> int:
    with _open_article(pdf) as document:
        count = len(document)
    if not 1 <= page <= count:
        raise InputError(f"The article has pages 1 to {count}.")
    return page - 1


def _zoom_page(pdf: Path, region: _PageRegion) -> ToolOutput:
    index = _page_index(pdf, region.page)
    with _open_article(pdf) as document:
        width, height = document.get_page_size(index)
        sides = (region.right - region.left) * width, (region.bottom - region.top) * height
        scale = min(ZOOM_PIXELS / max(sides), _MAX_DPI / POINTS_PER_INCH)
        if min(sides) * scale < 4:
            return ToolOutput("The region is too thin to show.")
        left, right = region.left * width, (1 - region.right) * width
        crop = left, (1 - region.bottom) * height, right, region.top * height
        png = page_png(document, index, scale, crop=crop)
    return ToolOutput(f"Page {region.page}, at {scale * POINTS_PER_INCH:.0f} dpi.", png)


def _read_page(pdf: Path, arguments: _Page) -> ToolOutput:
    whole = _zoom_page(pdf, _PageRegion(page=arguments.page, left=0, top=0, right=1, bottom=1))
    with _open_article(pdf) as document:
        text = _page_text(document, arguments.page - 1)[:_MAX_PAGE_CHARACTERS]
    return ToolOutput(f"{whole.text}\n{text or 'It has no text that can be copied.'}", whole.png)


def _page_text(document: pypdfium2.PdfDocument, index: int) -> str:
    return _normalise_text(document[index].get_textpage().get_text_bounded())


def _normalise_text(text: str) -> str:
    """Undo ligatures, subscripts, kinds of dash, and the hyphens that end lines."""
    text = re.sub("[\x02\xad\ufffe]", "", unicodedata.normalize("NFKC", text))
    words = re.sub("[‐-―−]", "-", text).split()
    return "".join(filter(str.isprintable, " ".join(words)))


def _search(pdf: Path, arguments: _Query) -> ToolOutput:
    with _open_article(pdf) as document:
        pages = [_page_text(document, index) for index in range(len(document))]
    if not any(pages):
        return ToolOutput("The article has no text to search. Its pages are pictures.")
    hits = [
        (number, hit)
        for number, text in enumerate(pages, 1)
        for hit in _hits(text, arguments.query)
    ]
    lines = [f"Page {number}: …{hit}…" for number, hit in hits[:_MAX_HITS]]
    if other_pages := dict.fromkeys(str(number) for number, _ in hits[_MAX_HITS:]):
        lines.append(f"{len(hits) - _MAX_HITS} more, on pages {', '.join(other_pages)}.")
    return ToolOutput("\n".join(lines) or "Not found.")


def _hits(text: str, query: str) -> Iterator[str]:
    """Yield each occurrence with the text around it, in time linear in the text's length.

    A PDF splits formulas at their subscripts, and drops or keeps a hyphen at a line's end. So
    spaces and hyphens are ignored.
    """
    query = _normalise_text(query).replace(" ", "")
    ignored = " -" if query.strip("-") else " "
    needle = "".join(character.lower()[0] for character in query if character not in ignored)
    positions = [position for position, character in enumerate(text) if character not in ignored]
    haystack = "".join(text[position].lower()[0] for position in positions)
    start = haystack.find(needle) if needle else -1
    while start >= 0:
        first, last = positions[start], positions[start + len(needle) - 1]
        yield text[max(first - _CONTEXT_CHARACTERS, 0) : last + 1 + _CONTEXT_CHARACTERS]
        start = haystack.find(needle, start + len(needle))


def _molecule(smiles: str) -> Chem.Mol:
    if fault := identity(smiles)[1]:
        raise InputError(fault)
    return parse_esmiles(smiles).mol


def _draw(arguments: _Smiles) -> ToolOutput:
    formula = CalcMolFormula(_molecule(arguments.smiles))
    try:
        warnings = "".join(f" Take care: {fault}." for fault in drawing_faults(arguments.smiles))
        return ToolOutput(f"{formula}.{warnings}", draw_png(arguments.smiles))
    except (ValueError, RuntimeError):  # RDKit's own
        return ToolOutput(f"{formula}. It cannot be drawn.")


def _compare(arguments: _TwoSmiles) -> ToolOutput:
    mols = _molecule(arguments.first), _molecule(arguments.second)
    formulas = [CalcMolFormula(mol) for mol in mols]
    flat = [
        identity(re.sub(r"@+|[/\\]", "", each))[0] for each in (arguments.first, arguments.second)
    ]
    if identity(arguments.first) == identity(arguments.second):
        return ToolOutput("They are the same molecule.")
    if flat[0] and flat[0] == flat[1]:
        is_mirrored = identity(mirror(arguments.first)) == identity(arguments.second)
        return ToolOutput(
            "They are enantiomers."
            if is_mirrored
            else "They differ only in stereochemistry, and are not enantiomers."
        )
    if formulas[0] == formulas[1]:
        return ToolOutput(f"They are different molecules, both {formulas[0]}.")
    return ToolOutput(f"They are different molecules: {formulas[0]} and {formulas[1]}.")


_STRUCTURE_TOOLS = [
    Tool("draw_smiles", "See a drawing of a structure, with its stereochemistry.", _Smiles, _draw),
    Tool(
        "compare_smiles",
        "Learn whether two structures are the same, or how they differ.",
        _TwoSmiles,
        _compare,
    ),
]
