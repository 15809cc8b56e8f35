"""Importing an article into a draft: its PDF, its figures, its DOI and its title."""

import hashlib
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pypdfium2

from rxneval.authoring.content import ArticleInfo
from rxneval.authoring.draft import FIGURE_FOLDER, INFO_FILE, PDF_FILE, Article, article_folders
from rxneval.authoring.figures.crops import crop_figures
from rxneval.authoring.figures.elements import TextLine
from rxneval.authoring.figures.reading import read_page
from rxneval.errors import InputError
from rxneval.qa.sets.pages import open_pdf
from rxneval.qa.sets.questions import Source
from rxneval.support.files import replace_text

_DOI = re.compile(r"\b10\.\d{4,9}/[-\w.;()/:]*[A-Za-z0-9]", re.ASCII)
_FRONT_PAGES = 2  # the first may be a publisher's cover
_MIN_TITLE_WORDS = 4
_NOT_A_TITLE = re.compile(r"(?i)\.(docx?|pdf|tex|indd|qxd|dvi)$|^microsoft word|\d\.\.\d")


def known_articles(draft: Path) -> dict[str, Article]:
    """Return a draft's articles by their PDFs' hashes, whatever their folders are now called."""
    known = {}
    for folder in article_folders(draft):
        with suppress(InputError):  # `import_article` reports it, if that article is asked for
            article = Article.load(folder)
            known[article.info.sha256] = article
    return known


def import_article(pdf: Path, draft: Path, known: dict[str, Article]) -> Article:
    """Add an article to the draft atomically and return it. An existing folder is kept."""
    with open_pdf(pdf) as document, pdf.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        if sha256 in known:
            return known[sha256]
        source, page_count = read_source(document), len(document)
    stem = re.sub(r"\W+", "-", pdf.stem).strip("-")[:50] or "article"
    folder = draft / f"{stem}-{sha256[:8]}"
    if not folder.exists():
        with TemporaryDirectory(prefix=".new-", dir=draft) as scratch:
            new = Path(scratch, "article")
            figures = tuple(crop_figures(pdf, new / FIGURE_FOLDER))
            name = pdf.name.encode(errors="replace").decode()
            info = ArticleInfo(
                source=source, file_name=name, sha256=sha256, page_count=page_count, figures=figures
            )
            shutil.copyfile(pdf, new / PDF_FILE)
            replace_text(new / INFO_FILE, info.model_dump_json(indent=1) + "\n")
            new.rename(folder)
    known[sha256] = Article.load(folder)
    return known[sha256]


def read_source(document: pypdfium2.PdfDocument) -> Source:
    """Return an article's title and DOI, from the PDF's metadata or its first pages."""
    metadata = document.get_metadata_dict()
    texts = [document[n].get_textpage().get_text_bounded() for n in range(min(len(document), 6))]
    doi = own_doi(" ".join(metadata.values()), texts)
    title = " ".join(metadata["Title"].split())
    if len(title.split()) < _MIN_TITLE_WORDS or _NOT_A_TITLE.search(title):
        title = _printed_title(document)
    return Source(title=title, doi=doi, url=f"https://doi.org/{doi}" if doi else "")


def own_doi(metadata: str, pages: Sequence[str]) -> str:
    """Return the front pages' DOI that is on most pages. Others are cited or from a template."""
    dois_by_page = [
        dict.fromkeys(_DOI.findall(re.sub("[\u2010-\u2013\u2212\x02\ufffe]", "-", text)))
        for text in (metadata, *pages)
    ]
    counts = Counter(doi.lower() for page in dois_by_page for doi in page)
    front = [doi for page in dois_by_page[: 1 + _FRONT_PAGES] for doi in page]
    return max(front, key=lambda doi: counts[doi.lower()], default="")


def _printed_title(document: pypdfium2.PdfDocument) -> str:
    """Return the phrase in the largest type. A journal's name may be larger, but is too short."""
    phrases: list[list[TextLine]] = []
    for index in range(min(len(document), _FRONT_PAGES)):
        with closing(document[index]) as page:
            lines = [line for line in read_page(page, index).lines if line.is_upright]
        for line in sorted(lines, key=lambda line: (line.size, line.baseline)):
            last = phrases[-1][-1] if phrases else None
            is_next = last and 0 <= line.baseline - last.baseline < 2 * line.size
            if not (last and is_next and last.has_size(line.size)):
                phrases.append([])
            phrases[-1].append(line)
    titles = [
        (phrase[0].size, " ".join(line.text for line in phrase))
        for phrase in phrases
        if len(phrase) < 6
    ]
    long_enough = (title for title in titles if len(title[1].split()) >= _MIN_TITLE_WORDS)
    return max(long_enough, key=lambda title: title[0], default=(0, ""))[1]
