"""Matching the PDFs that a user fetched to the articles that the questions are about."""

import filecmp
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from rxneval.errors import InputError, NotScoredError
from rxneval.qa.sets.layout import pdf_name
from rxneval.qa.sets.pages import first_page_text, open_pdf
from rxneval.qa.sets.questions import Source

_MIN_SUFFIX_CHARACTERS = 8  # a shorter end of a DOI could be any file's name
# Supporting information prints its article's DOI too. An article's own first page points to it
# in a footnote or under a mark, and never has it for a heading.
_SUPPLEMENT = (
    r"(?:(?:electronic|online) )?(?:support(?:ing|ive)|supplement(?:ary|al)) (?:online )?"
    r"(?:info(?:rmation)?|materials?|data|methods|files?|figures|appendix)(?: \(e?si\))?|"
    r"peer review file|reporting summary|支持信息|支撑材料|补充材料|补充信息"
)
_OPENS_AS_SUPPLEMENT = re.compile(
    rf"\A(?:.*\n){{0,3}}(?:\W*s?\W*\d+\W+)?(?:{_SUPPLEMENT})|\A\W*s\W?1\W*$", re.MULTILINE
)
_SUPPLEMENT_HEADING = re.compile(
    rf"^[-–— (\[]*(?:{_SUPPLEMENT})(?: for| to)?[-–— :)\]]*$", re.MULTILINE
)
_ARTICLE_PARTS = re.compile(r"\babstract\b|\breceived\b|摘 ?要")
# As ACS, Wiley, Elsevier, Springer and others name their files.
_SUPPLEMENT_NAME = re.compile(r"(?:^|_)(?:e?si|esm|sup|supp|suppl\w*|supporting|mmc\d+)(?:_|$)")


class Library:
    """Finds the PDF of each article in a folder.

    A file is matched by its name, which may be the whole DOI or the part after the slash. If no
    name matches, the DOI that is printed on the first page is used.
    """

    def __init__(self, folder: Path | None, dois: Collection[str]) -> None:
        paths = folder.rglob("*") if folder else ()
        files = sorted(
            path for path in paths if path.suffix.lower() == ".pdf" and path.name[0] != "."
        )
        self._files: dict[str, list[Path]] = defaultdict(list)
        self._dois = {_normalise_doi(doi) for doi in dois}
        self._unmatched = self._match_names(files)
        self._checked: set[Path] = set()
        self._supplements: dict[str, Path] = {}
        self._matched_by_first_page: set[Path] = set()
        self.matched_by_print: dict[str, Path] = {}  # of the articles asked for so far

    def pdf_of(self, source: Source) -> Path:
        """Return the article's file, or raise `NotScoredError` to say why there is none."""
        doi = _normalise_doi(source.doi)
        if not self._files[doi]:
            self._match_first_pages()
        if not self._files[doi]:
            link = source.url or f"https://doi.org/{doi}"
            message = f"Missing {pdf_name(source.doi)}: {link}"
            if supplement := self._supplements.get(doi):
                message += f" ({supplement} prints its DOI, but looks like supporting information)"
            raise NotScoredError("missing_input", message)
        first, *others = self._files[doi]
        if first not in self._checked:
            if different_files := [
                each for each in others if not filecmp.cmp(first, each, shallow=False)
            ]:
                raise NotScoredError(
                    "bad_input",
                    f"{first} and {different_files[0]} both match {source.doi}. "
                    f"Name the article itself {pdf_name(source.doi)}.",
                )
            try:
                with open_pdf(first):
                    self._checked.add(first)
            except InputError as error:
                raise NotScoredError("bad_input", str(error)) from error
        if first in self._matched_by_first_page:
            self.matched_by_print[source.doi] = first
        return first

    def _match_names(self, files: Iterable[Path]) -> list[Path]:
        """Match files by their names, and return those that are left over."""
        by_name: dict[str, list[Path]] = defaultdict(list)
        for file in files:
            by_name[_as_file_stem(unquote(file.stem))].append(file)
        for doi in sorted(self._dois):
            self._files[doi] = by_name.pop(_as_file_stem(doi), [])
        suffixes = {doi: _as_file_stem(doi.partition("/")[2]) for doi in self._dois}
        for doi, suffix in suffixes.items():
            is_distinctive = len(suffix) >= _MIN_SUFFIX_CHARACTERS
            if not self._files[doi] and is_distinctive and [*suffixes.values()].count(suffix) == 1:
                self._files[doi] = by_name.pop(suffix, [])
        return [file for same in by_name.values() for file in same]

    def _match_first_pages(self) -> None:
        """Match the remaining files by the DOI on page 1, if it has only one of the set's."""
        dois_without_file = {doi for doi in self._dois if not self._files[doi]}
        while self._unmatched:
            file = self._unmatched.pop(0)
            with suppress(InputError):  # other files may lie in the folder
                text = re.sub("[\u2010-\u2015\u2212\x02\ufffe]", "-", first_page_text(file).lower())
                printed = [doi for doi in self._dois if _is_printed(doi, text)]
                if len(printed) != 1 or printed[0] not in dois_without_file:
                    continue
                if _is_supplement(file, text):
                    self._supplements[printed[0]] = file
                else:
                    self._files[printed[0]].append(file)
                    self._matched_by_first_page.add(file)


def _normalise_doi(doi: str) -> str:
    return re.sub(r"^(https?://(dx\.)?doi\.org/|doi: ?)", "", doi.strip().lower())


def _as_file_stem(text: str) -> str:
    return re.sub(r"[\W_]+", "_", _normalise_doi(text)).strip("_")


def _is_supplement(file: Path, first_page: str) -> bool:
    text = "\n".join(" ".join(line.split()) for line in first_page.splitlines() if line.strip())
    is_headed = _SUPPLEMENT_HEADING.search(text) and not _ARTICLE_PARTS.search(text)
    is_named = _SUPPLEMENT_NAME.search(_as_file_stem(file.stem))
    return bool(_OPENS_AS_SUPPLEMENT.search(text) or is_headed or is_named)


def _is_printed(doi: str, text: str) -> bool:
    """Return whether the text has this DOI, perhaps over two lines, and not just a longer one."""
    pattern = r"\s*".join(map(re.escape, doi))
    return re.search(rf"(?<!\d){pattern}(?![a-z0-9]|[-./_][a-z0-9])", text) is not None
