"""Articles in many layouts. Each figure is printed in its own colour, and all else in black."""

import colorsys
import random
import re

import numpy as np
import pypdfium2
from PIL import Image as Picture
from PIL import ImageDraw
from reportlab.graphics.shapes import Drawing, Line, Polygon, String
from reportlab.lib.colors import Color
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import (
    BaseDocTemplate,
    Flowable,
    Frame,
    KeepTogether,
    PageTemplate,
    Paragraph,
    Spacer,
    Table,
)

from rxneval.authoring.figures.crops import DPI, crop_figures

HUES = BLACK = 10
WORDS = re.findall(
    r"\w+",
    "the reaction of aryl halides with boronic acids gave products in good yield under mild "
    "conditions and both electron rich or poor substrates were tolerated by this catalyst",
)


def ink(number):
    return Color(*colorsys.hsv_to_rgb(number / HUES, 1, 0.7))


class Photo(Flowable):
    def __init__(self, width, height, colour):
        self.width, self.height, self.hAlign = width, height, "CENTER"
        self.picture = Picture.new("RGB", (300, 150), "white")
        pen, rgb = ImageDraw.Draw(self.picture), colour.bitmap_rgb()
        for x in range(20, 280, 90):
            pen.ellipse((x, 20, x + 70, 130), outline=rgb, width=3)

    def draw(self):
        self.canv.drawInlineImage(self.picture, 0, 0, self.width, self.height)


class Article:
    def __init__(self, *, columns=1, font="Times", size=10, leading=1.2, justified=True,
                 caption_size=8.5, bold_labels=True, margin=56, gutter=18, seed=0):  # fmt: skip
        self.columns, self.margin, self.gutter = columns, margin, gutter
        self.font = {"Times": "Times-Roman"}.get(font, font)
        self.size, self.leading, self.caption_size = size, leading, caption_size
        self.justified, self.bold_labels = justified, bold_labels
        self.width = (A4[0] - 2 * margin - gutter * (columns - 1)) / columns
        self.rng, self.story, self.labels = random.Random(seed), [], []

    def style(self, size, **more):
        more.setdefault("leading", size * self.leading)
        return ParagraphStyle("", fontName=self.font, fontSize=size, **more)

    def sentence(self, words):
        return " ".join(self.rng.choices(WORDS, k=words)).capitalize() + "."

    def text(self, sentences=5, opening=""):
        text = opening + " ".join(self.sentence(self.rng.randint(9, 22)) for _ in range(sentences))
        style = self.style(
            self.size, alignment=4 * self.justified, firstLineIndent=12 * (not opening)
        )
        self.story.append(Paragraph(text, style))

    def heading(self, text):
        style = self.style(self.size + 1, spaceBefore=12, spaceAfter=4, keepWithNext=True)
        self.story.append(Paragraph(f"<b>{text}</b>", style))

    @property
    def colour(self):
        return ink(len(self.labels) - 1)

    def caption(self, printed, words=7):
        """Start a figure. What is drawn next takes its colour."""
        self.labels.append(printed.rstrip(".:| ").replace("Fig.", "Figure").title())
        return self.caption_text(printed, self.sentence(words))

    def caption_text(self, printed, title):
        label = f"<b>{printed}</b>" if self.bold_labels else printed
        style = self.style(self.caption_size, textColor=self.colour, spaceBefore=4, spaceAfter=4)
        return Paragraph(f"{label} {title}", style)

    def note(self):
        text = f"<super>a</super>Conditions: {self.sentence(22)} <super>b</super>Isolated yield."
        size = min(self.caption_size, self.size - 1.5)
        return Paragraph(text, self.style(size, textColor=self.colour, spaceBefore=4))

    def scheme(self, rows=1, width=None):
        width, colour = width or self.width, self.colour
        drawing = Drawing(width, 62 * rows, hAlign="CENTER")
        type_ = {"fontName": "Helvetica", "fontSize": 7, "fillColor": colour}
        for y in range(0, 62 * rows, 62):
            for x in (width * 0.12, width * 0.88):
                ring = [x, y + 18, x + 14, y + 26, x + 14, y + 42, x, y + 50]
                ring += [x - 14, y + 42, x - 14, y + 26]
                drawing.add(Polygon(ring, strokeColor=colour, fillColor=None))
                drawing.add(String(x, y + 53, "OMe", **type_))
                drawing.add(String(x - 12, y + 5, f"{self.rng.randint(1, 9)}a, 85%", **type_))
            drawing.add(Line(width * 0.22, y + 34, width * 0.44, y + 34, strokeColor=colour))
            drawing.add(String(width * 0.22, y + 38, "base and heat", **type_))
        return drawing

    def photo(self):
        return Photo(self.width * 0.8, 80, self.colour)

    def table(self, rows=5, ruling="rules", size=None, width=None, repeat=1):
        solvents = "THF", "toluene", "dry dioxane", "water"
        cells = [["Entry", "Solvent", "Time (h)", "Yield (%)"]]
        cells += [
            [n + 1, self.rng.choice(solvents), self.rng.randint(1, 48), self.rng.randint(5, 99)]
            for n in range(rows)
        ]
        whole, colour = ((0, 0), (-1, -1)), self.colour
        rules = {
            "rules": [("LINEABOVE", (0, 0), (-1, 1)), ("LINEBELOW", (0, -1), (-1, -1))],
            "grid": [("GRID", *whole)],
            "none": [],
        }[ruling]
        style = [("FONT", *whole, self.font, size or self.caption_size)]
        style += [("TEXTCOLOR", *whole, colour), *((*rule, 0.6, colour) for rule in rules)]
        return Table(cells, [(width or self.width) / 4] * 4, style=style, repeatRows=repeat)

    def place(self, *flowables, together=True):
        parts = [KeepTogether(list(flowables))] if together else flowables
        self.story += [Spacer(1, 9), *parts, Spacer(1, 9)]

    def save(self, path, decorate=None, banner=0, **document):
        """`banner` is the height of a frame across the top of the first page."""

        def furnish(canvas, _):
            width, height = A4
            canvas.setFont(self.font, 9)
            canvas.drawString(self.margin, height - 40, "Journal of Typeset Chemistry")
            canvas.drawRightString(width - self.margin, height - 40, "Article")
            canvas.line(self.margin, height - 45, width - self.margin, height - 45)
            canvas.drawCentredString(width / 2, 36, str(canvas.getPageNumber()))
            if decorate:
                decorate(canvas)

        def frames(top):
            lefts = (self.margin + n * (self.width + self.gutter) for n in range(self.columns))
            return [Frame(x, 60, self.width, A4[1] - 120 - top, 0, 0, 0, 0) for x in lefts]

        wide = Frame(self.margin, A4[1] - 60 - banner, A4[0] - 2 * self.margin, banner, 0, 0, 0, 0)
        first = [wide] * bool(banner) + frames(banner)
        pages = [
            PageTemplate("first", first, furnish, autoNextPageTemplate="later"),
            PageTemplate("later", frames(0), furnish),
        ]
        BaseDocTemplate(str(path), pageTemplates=pages, **document).build(self.story)
        return path


def random_article(seed):
    """A journal's design, drawn by lot, and eight figures in it."""
    rng = random.Random(seed)
    size = rng.choice([9, 10, 11])
    article = Article(
        columns=rng.choice([1, 2, 2]),
        font=rng.choice(["Times", "Helvetica"]),
        size=size,
        leading=rng.choice([1.15, 1.25, 1.25, 1.8]),
        justified=rng.random() < 0.6,
        caption_size=size - rng.choice([0, 1, 1.5]),
        bold_labels=rng.random() < 0.7,
        margin=rng.choice([42, 56, 72]),
        gutter=rng.choice([14, 24]),
        seed=seed,
    )
    mark, figure = rng.choice([".", ":", "", " |"]), rng.choice(["Figure", "Fig.", "FIGURE"])
    is_above = {"Scheme": rng.random() < 0.5, figure: rng.random() < 0.2, "Table": True}
    counts = dict.fromkeys(is_above, 0)
    article.text(8)
    for kind in rng.choices(list(is_above), k=8):
        counts[kind] += 1
        caption = article.caption(f"{kind} {counts[kind]}{mark}", rng.choice([3, 8, 30]))
        if kind == "Table":
            body = [article.scheme()] * (rng.random() < 0.4)
            body += [article.table(rng.randint(3, 8), rng.choice(["rules", "grid", "none"]))]
        else:
            body = [article.scheme(rng.randint(1, 3)) if rng.random() < 0.6 else article.photo()]
        notes = [article.note()] * (rng.random() < 0.5)
        article.place(*([caption, *body] if is_above[kind] else [*body, caption]), *notes)
        if rng.random() < 0.3:
            article.heading(rng.choice(["Substrate scope", "2.1 Mechanistic studies"]))
            article.text(3)
        if rng.random() < 0.75:
            article.text(rng.randint(1, 7), rng.choice(["", f"{kind} {counts[kind]} shows that "]))
    article.text(8)
    return article


def inks(picture):
    """Return each pixel's figure number, BLACK, or -1 for paper."""
    hue, saturation, value = np.moveaxis(np.asarray(picture.convert("HSV")), 2, 0)
    coloured = np.rint(hue * np.float32(HUES / 255)) % HUES
    return np.where(saturation > 45, coloured, np.where(value < 170, BLACK, -1))


def extent(mask):
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    return np.array([np.ptp(columns), np.ptp(rows)]) if rows.size else np.zeros(2)


def faults(article, pdf, out):
    """Compare each crop with where its colour lies on the pages, in points."""
    figures = {figure.label: figure for figure in crop_figures(pdf, out)}
    found = [f"false {label}" for label in figures if label not in article.labels]
    pages = [inks(page.render().to_pil()) for page in pypdfium2.PdfDocument(pdf)]
    for number, label in enumerate(article.labels):
        if label not in figures:
            found.append(f"missed {label}")
            continue
        crop = inks(Picture.open(out / figures[label].image).reduce(3))
        covered = [n + 1 for n, page in enumerate(pages) if (page == number).any()]
        sizes = np.array([extent(pages[n - 1] == number) for n in covered])
        size = extent(crop == number) * 3 * 72 / DPI
        if ((crop != number) & (crop >= 0)).sum() > 5:
            found.append(f"foreign ink in {label}")
        is_stacked = len(covered) > 1 or size[1] > sizes[0, 1] + 4
        is_narrow = size[0] < sizes[:, 0].max() - 4 and not is_stacked
        if list(figures[label].pages) != covered or size[1] < sizes[:, 1].sum() - 4 or is_narrow:
            found.append(f"cut {label}")
    return found
