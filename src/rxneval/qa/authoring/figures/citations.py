"""The figures that an article's text refers to, so that one with no crop can be named."""

import re
from collections.abc import Iterator, Sequence

from rxneval.qa.authoring.figures.captions import KIND_PATTERN, kind_of
from rxneval.qa.authoring.figures.elements import Sheet
from rxneval.qa.authoring.figures.typography import blocks_of

_NUMBER = r"(?:\d{1,2}(?:\.\d{1,2})?(?!\d)|[IVX]{1,4}\b)"
_CITATION = re.compile(
    rf"(?<![A-Za-z])(?P<series>(?i:supplementary|supporting|extended data|SI) )?{KIND_PATTERN}"
    rf"(?P<plural>s\.?)? ?(?P<numbers>{_NUMBER}"
    rf"(?(plural)(?:[a-z]?(?:, and |, ?| and | & | ?[–-] ?){_NUMBER})*))"
)
_LOOSEST_LEADING_EM = 2


def cited_labels(sheets: Sequence[Sheet]) -> dict[str, int]:
    """Return each label with the first page that has it. Those of a supplement are left out."""
    pages: dict[str, int] = {}
    for sheet in sheets:
        lines = [line for line in sheet.lines if line.role != "furniture"]
        for block in blocks_of(lines, _LOOSEST_LEADING_EM):
            for match in _CITATION.finditer(" ".join(line.text for line in block)):
                for number in () if match["series"] else _numbers(match["numbers"]):
                    pages.setdefault(f"{kind_of(match)} {number}", sheet.index + 1)
    return pages


def _numbers(text: str) -> Iterator[str]:
    yield from re.findall(_NUMBER, text)
    for first, last in re.findall(r"(?<![.\d])(\d+) ?[–-] ?(\d+)", text):
        yield from map(str, range(int(first), int(last)))
