import json
import re
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image
from reportlab.lib.pagesizes import A4
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import FrameBreak, PageBreak, Paragraph, Spacer, Table
from typeset_articles import Article, faults, random_article

from rxneval.authoring.figures.crops import crop_figures
from rxneval.errors import InputError

REAL = Path(__file__).parents[3] / "shared" / "qa" / "pdfs"


def check(article, tmp_path, **options):
    assert faults(article, article.save(tmp_path / "a.pdf", **options), tmp_path / "out") == []


@pytest.mark.parametrize("seed", [0, 4])
def test_randomly_chosen_page_designs(seed, tmp_path):
    check(random_article(seed), tmp_path)


def test_a_wide_scheme_with_a_short_caption_and_nothing_in_the_gutter(tmp_path):
    article = Article(columns=2)
    article.story += [article.caption("Scheme 1.", 2), article.scheme(2, 483), FrameBreak()]
    for _ in range(12):
        article.text()
    check(article, tmp_path, banner=160)


@pytest.mark.parametrize(
    ("columns", "ruling", "repeat"), [(1, "rules", 1), (1, "none", 0), (2, "grid", 1)]
)
def test_a_table_runs_on_over_pages_and_columns(columns, ruling, repeat, tmp_path):
    article = Article(columns=columns)
    article.text(20)
    caption = article.caption("Table 1.")
    article.place(caption, article.table(85, ruling, repeat=repeat), article.note(), together=False)
    caption = article.caption("Figure 1.")
    article.place(article.scheme(), caption)
    article.text(20)
    check(article, tmp_path)


def test_a_continued_caption_adds_to_its_table(tmp_path):
    article = Article()
    article.text(20)
    article.place(article.caption("Table 1."), article.table(6))
    article.story.append(PageBreak())
    article.place(article.caption_text("Table 1.", "<i>Cont.</i>"), article.table(4))
    article.text(10)
    check(article, tmp_path)


def test_a_caption_left_at_the_foot_of_the_page_before_its_scheme(tmp_path):
    article = Article()
    article.text(40)
    article.story += [Spacer(1, 9), article.caption("Scheme 1."), PageBreak()]
    article.place(article.scheme(2))
    article.text(10)
    check(article, tmp_path)


def test_figures_side_by_side_a_caption_beside_its_figure_and_a_frame(tmp_path):
    article = Article()
    article.text(8)
    pair = [[article.caption(f"Figure {n}.", 3), article.scheme(width=200)][::-1] for n in (1, 2)]
    article.place(Table([pair]))
    article.text()
    beside = [article.caption("Figure 3.", 16), article.scheme(2, 300)]
    article.place(Table([beside], [140, 330], style=[("VALIGN", (0, 0), (-1, -1), "TOP")]))
    article.text()
    boxed = [article.caption("Figure 4."), article.scheme(width=400)][::-1]
    article.place(Table([[boxed]], style=[("BOX", (0, 0), (-1, -1), 1, article.colour)]))
    article.text()
    check(article, tmp_path)


def test_a_legend_in_two_columns_under_a_wide_figure(tmp_path):
    article = Article(columns=2, caption_size=7.5)
    left = article.caption("Fig. 1 |", 150)
    right = Paragraph(article.sentence(140)[:-1].lower() + " end.", left.style)
    cells = [("VALIGN", (0, 0), (-1, -1), "TOP"), ("LEFTPADDING", (0, 0), (-1, -1), 0)]
    legend = Table([[left, right]], [250, 233], style=cells)
    article.story += [article.scheme(2, 483), legend, FrameBreak()]
    for _ in range(12):
        article.text()
    check(article, tmp_path, banner=290)
    assert crop_figures(tmp_path / "a.pdf", tmp_path / "out")[0].caption.endswith(" end.")


def test_similar_schemes_at_the_top_of_each_page_are_not_taken_for_a_header(tmp_path):
    article = Article()
    for number in (1, 2, 3):
        caption = article.caption(f"Scheme {number}.")
        article.story += [article.scheme(), caption, Spacer(1, 9)]
        article.text(8)
        article.story.append(PageBreak())
    check(article, tmp_path)


def test_sentences_in_a_table_are_not_body_text(tmp_path):
    article = Article(caption_size=10, leading=1.6)
    article.text()
    caption = article.caption("Table 1.", 2)
    rows = [[f"Run {n}", article.sentence(8), f"{n * 7}%"] for n in range(12)]
    whole = (0, 0), (-1, -1)
    style = [("FONT", *whole, article.font, 10), ("TEXTCOLOR", *whole, article.colour)]
    article.place(caption, Table(rows, [60, 360, 60], style=style))
    article.text()
    check(article, tmp_path)


def test_a_title_block_text_round_a_figure_and_spectra_stay_out(tmp_path):
    article = Article()
    for text, size in (("A new coupling", 18), ("Department of Chemistry, Some University", 9)):
        article.story.append(Paragraph(text, article.style(size, alignment=1)))
    caption = article.caption("Figure 1.")
    article.place(article.scheme(), caption)
    article.text(8)
    figure = [article.caption("Figure 2.", 5), article.scheme(2, 190)][::-1]
    text = Paragraph(article.sentence(110), article.style(10, alignment=4))
    cells = [("LEFTPADDING", (0, 0), (-1, -1), 0), ("VALIGN", (0, 0), (-1, -1), "TOP")]
    article.story.append(Table([[text, figure]], [283, 200], style=cells))
    article.text(8)
    article.place(article.caption("Scheme 1."), article.scheme())
    peaks = "1H NMR (400 MHz, CDCl3) " + "7.45 (d, J = 8.0 Hz, 2H), " * 16
    article.story.append(Paragraph(peaks, article.style(9)))
    check(article, tmp_path)


def test_paragraphs_of_one_line(tmp_path):
    article = Article(bold_labels=False, caption_size=10)
    for number in (1, 2):
        caption = article.caption(f"Scheme {number}.")
        article.place(article.scheme(), caption)
        article.story.append(Paragraph("The yield was good (Table 1).", article.style(10)))
    check(article, tmp_path)


def test_mentions_are_not_captions(tmp_path):
    article = Article(bold_labels=False, caption_size=10)
    article.text()
    for opening in ("Scheme 2 shows ", "Table 3 (entry 1) lists ", "Figure 4, by contrast, has "):
        article.place(article.caption(f"Scheme {len(article.labels) + 5}."), article.scheme())
        article.text(2, opening)
    text = f"{article.sentence(12)[:-1]} as is drawn in<br/>Scheme 9. It gave the product."
    article.story.append(Paragraph(text, article.style(10)))
    article.place(article.caption("Scheme 8."), article.scheme())
    check(article, tmp_path)


def test_text_that_cannot_be_seen_is_neither_caption_nor_obstacle(tmp_path):
    def hide(canvas):
        for number, y in enumerate(range(470, 740, 30)):
            canvas.saveState()
            text = canvas.beginText(56, y)
            text.setFont("Times-Bold", 10)
            text.textLine(f"Figure {number + 2}. A caption that nobody can see on this page.")
            if number % 4 == 0:
                canvas.setFillGray(1)
            elif number % 4 == 1:
                canvas.addLiteral("3 Tr")
            elif number % 4 == 2:
                canvas.addLiteral("0 0 1 1 re W n")
            canvas.drawText(text)
            canvas.setFillGray(1)
            canvas.rect(50, y - 5, 400, 15, stroke=0, fill=number % 4 == 3)
            canvas.restoreState()

    article = Article()
    article.text(8)
    caption = article.caption("Figure 1.")
    article.place(article.scheme(3), caption)
    article.text(12)
    check(article, tmp_path, decorate=hide)


def test_line_numbers_a_stamp_and_a_watermark_stay_out(tmp_path):
    def stamp(canvas):
        canvas.saveState()
        for number in range(60):
            canvas.drawRightString(44, 772 - 12 * number, str(number + 1))
        canvas.rotate(90)
        canvas.drawString(300, -20, "Downloaded by a library on the first of May")
        canvas.rotate(-45)
        canvas.setFont("Helvetica", 60)
        canvas.setFillGray(0.6)
        canvas.drawString(350, 150, "Accepted Manuscript")
        canvas.restoreState()

    article = Article()
    for number in (1, 2):
        article.text(10)
        article.place(article.caption(f"Scheme {number}."), article.scheme(2))
    article.text()
    check(article, tmp_path, decorate=stamp)


@pytest.mark.parametrize("is_ruled", [True, False])
@pytest.mark.parametrize("table_first", [True, False])
@pytest.mark.parametrize("caption_words", [3, 30])
def test_a_table_of_numbers_beside_body_text_is_whole(
    is_ruled, table_first, caption_words, tmp_path
):
    article = Article(caption_size=8)
    article.text(20)
    caption = article.caption("Table 1.", caption_words)
    rows = [["Entry", "Solvent", "Yield"], *([n, "THF", n * 37 % 90 + 10] for n in range(1, 9))]
    whole = (0, 0), (-1, -1)
    style = [("FONT", *whole, "Helvetica", 8), ("TEXTCOLOR", *whole, article.colour)]
    style += [("LINEBELOW", (0, 0), (-1, 0), 0.5, article.colour)] * is_ruled
    table = [caption, Table(rows, [40, 200, 35], style=style)]
    text = Paragraph(article.sentence(90), article.style(10, alignment=4))
    order = 1 if table_first else -1
    top = [("VALIGN", *whole, "TOP")]
    article.story.append(Table([[table, text][::order]], [290, 193][::order], style=top))
    article.text(20)
    check(article, tmp_path)


@pytest.mark.parametrize("name", ["table_dropped.pdf", "column_erased.pdf"])
def test_a_wide_table_keeps_its_yields_and_none_of_the_text_beside_it(name, data, tmp_path):
    [table] = crop_figures(data / name, tmp_path)
    assert "We then" not in table.caption
    picture = Image.open(tmp_path / table.image).convert("L")
    scale = 300 / 72
    assert picture.width / scale == pytest.approx(352, abs=5)
    # The first yield is at (348, 156) on the page, and the picture starts at (46, 55).
    assert picture.crop([round(scale * n) for n in (300, 99, 313, 111)]).getextrema()[0] < 100


def test_a_cited_label_with_no_crop_is_named(tmp_path, capsys):
    article = Article()
    article.text(8, "As Schemes 1–3, Table S1 and Supplementary Fig. 4 show (Table 2, entry 5), ")
    article.place(article.caption("Scheme 1."), article.scheme())
    article.text()
    check(article, tmp_path)
    named = re.findall(r"(\w+ \w+) \(page 1\)", capsys.readouterr().err)
    assert sorted(named) == ["Scheme 2", "Scheme 3", "Table 2"]


def test_a_page_that_is_stored_sideways_is_cropped_upright(tmp_path):
    article = Article()
    article.text()
    article.place(article.caption("Table 1."), article.table())
    article.text()
    upright = article.save(tmp_path / "a.pdf")
    document = pypdfium2.PdfDocument.new()
    page = document.new_page(*A4[::-1])
    form = pypdfium2.PdfDocument(upright).page_as_xobject(0, document).as_pageobject()
    form.transform(pypdfium2.PdfMatrix(0, 1, -1, 0, A4[1], 0))
    page.insert_obj(form)
    page.gen_content()
    document.save(tmp_path / "b.pdf")
    assert crop_figures(tmp_path / "b.pdf", tmp_path / "b") == crop_figures(upright, tmp_path / "a")
    sizes = [Image.open(tmp_path / name / "table-1.png").size for name in "ab"]
    assert sizes[1] == pytest.approx(sizes[0], abs=6)


@pytest.mark.parametrize("has_ocr", [False, True])
def test_a_scan_is_refused(has_ocr, tmp_path):
    canvas = Canvas(str(tmp_path / "scan.pdf"))
    canvas.drawImage(ImageReader(Image.effect_noise((60, 80), 40)), 0, 0, *A4)
    canvas.drawString(50, 20, "Downloaded from an archive")
    canvas.addLiteral("3 Tr")
    for y in range(100, 700, 12) if has_ocr else ():
        canvas.drawString(50, y, "Scheme 1. Words that a program has read from the picture.")
    canvas.save()
    with pytest.raises(InputError, match=r"scan\.pdf: its pages are scanned"):
        crop_figures(tmp_path / "scan.pdf", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_command_prints_json_and_refuses_an_encrypted_file(rxneval, tmp_path):
    article = Article()
    article.text()
    caption = article.caption("Fig. 1", 2)
    title = caption.getPlainText()
    article.place(article.photo(), caption)
    done = rxneval(
        "qa", "figures", article.save(tmp_path / "文 a.pdf"), "--out", tmp_path, "--json"
    )
    [figure] = json.loads(done.stdout)
    assert (figure["page"], figure["label"], figure["caption"]) == (1, "Figure 1", title)
    assert Image.open(figure["image"]).width > 1000

    article.text()
    done = rxneval(
        "qa", "figures", article.save(tmp_path / "b.pdf", encrypt="pw"), "--out", tmp_path
    )
    assert done.returncode == 2
    assert "b.pdf: is encrypted" in done.stderr


@pytest.mark.skipif(not REAL.is_dir(), reason="the sample articles are not beside the checkout")
@pytest.mark.parametrize("name", ["acs.jnatprod.9b01284.pdf", "c3py01075a.pdf"])
def test_published_articles(name, tmp_path):
    listed = json.loads((REAL / "figures.json").read_text())[name]
    found = crop_figures(REAL / name, tmp_path)
    assert [(f.page, f.label) for f in found] == [(each["page"], each["label"]) for each in listed]
