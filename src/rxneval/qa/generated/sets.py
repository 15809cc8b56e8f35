"""Drawing planned questions and writing them as a set."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import JsonValue

from rxneval.qa.generated import GENERATOR_VERSION, fdqa, prose, sfqa
from rxneval.qa.generated.article import InventedArticle
from rxneval.qa.generated.drawing import figures
from rxneval.qa.generated.drawing.boxes import Box
from rxneval.qa.generated.drawing.pages import JOURNAL, article_pdf
from rxneval.qa.generated.drawing.pictures import pictures
from rxneval.qa.generated.drawing.structures import IllegibleDrawingError, molecule
from rxneval.qa.generated.mechanism import LabelledMechanism
from rxneval.qa.generated.optimisation import Optimisation
from rxneval.qa.generated.panels.from_table import TableQuestions
from rxneval.qa.generated.panels.schemes import Panel
from rxneval.qa.generated.panels.table import ReactionTable
from rxneval.qa.generated.routes import Synthesis
from rxneval.qa.sets.layout import PDF_FOLDER, SetInfo, claim_set, pdf_name, write_set
from rxneval.qa.sets.questions import LANGUAGES, QaTask, Question, Source
from rxneval.support.wording import listed


def write_generated(
    task: QaTask,
    seed: int,
    count: int,
    out: Path,
    reactions: Path | None,
    question_type: str | None,
) -> TableQuestions | None:
    """Write a generated set. See `generate_set`, which checks the arguments."""
    recipe: dict[str, JsonValue] = {
        "generator_version": GENERATOR_VERSION,
        "seed": seed,
        "count": count,
    }
    if question_type:
        recipe["question_type"] = question_type
    about = "Its results are invented"
    name = f"seed{seed}"
    from_table = None
    if reactions:
        table = ReactionTable(reactions)
        from_table = TableQuestions(table, seed, artwork, question_type)
        about = "Its reactions come from a table"
        name = f"table{table.sha256[:8]}-{name}"
        recipe["reactions_sha256"] = table.sha256
    description = f"{about}, and its scores are not RxnBench's."
    info = SetInfo(kind="generated", description=description, provenance=recipe)
    pdfs = [f"{PDF_FOLDER}/{pdf_name(_identifier(name, 'article*'))}"] if task == "fdqa" else []
    with claim_set(out, "generated", [task], pdfs) as output, output.replacing() as new:
        articles: dict[str, bytes] = {}
        if task == "fdqa":
            questions = _article_questions(
                name, fdqa.plan_articles(seed, count, _is_legible_article), articles
            )
        elif from_table:
            questions = _figure_questions(name, from_table.first(count))
        else:
            planned = sfqa.plan_questions(seed, count, is_legible, question_type)
            questions = _figure_questions(name, planned)
        write_set(new, list(questions), info, articles)
    return from_table


def is_legible(content: sfqa.FigureContent) -> bool:
    """Return whether every molecule of a figure can be drawn unambiguously."""
    try:
        artwork(content)
    except IllegibleDrawingError:
        return False
    return True


def _is_legible_article(article: InventedArticle, questions: list[fdqa.ArticleQuestion]) -> bool:
    try:
        for question in questions:
            option_pictures(question)
    except IllegibleDrawingError:
        return False
    parts: list[sfqa.FigureContent] = [article.table, article.grid, article.markush]
    return all(map(is_legible, [*parts, article.mechanism, article.route]))


def artwork(content: sfqa.FigureContent) -> figures.Artwork:
    """Draw any kind of figure. Raises `IllegibleDrawingError` if a molecule would be unclear."""
    match content:
        case Optimisation():
            return figures.optimisation_table(content)
        case LabelledMechanism():
            return figures.mechanism_figure(content)
        case Synthesis():
            return figures.route_figure(content)
        case Panel():
            return figures.panel_figure(content)
    return figures.scope_figure(content)


def _identifier(set_name: str, name: str) -> str:
    """Return an identifier to use in place of a DOI. It cannot be mistaken for a real one."""
    return f"generated-v{GENERATOR_VERSION}/{set_name}-{name}"


def _figure_questions(name: str, questions: Iterable[sfqa.FigureQuestion]) -> Iterator[Question]:
    drawn: dict[sfqa.PlannedFigure, tuple[bytes, Source]] = {}
    for planned in questions:
        figure = planned.figure
        if figure not in drawn:
            art = artwork(figure.content)
            title = art.title.replace("<b>", "").replace("</b>", "")
            doi = _identifier(name, f"figure{figure.index + 1}")
            [picture] = pictures([art.framed(figure.number)])
            drawn[figure] = picture, Source(title=title, journal=JOURNAL, doi=doi)
        picture, source = drawn[figure]
        for language in LANGUAGES:
            yield Question(
                task="sfqa",
                language=language,
                text=getattr(planned.text, language),
                key=planned.key,
                question_type=planned.question_type,
                choices=tuple(getattr(option, language) for option in planned.options),
                images=(picture,),
                source=source,
                extra={"figure": figure.kind, "template": planned.template},
            )


def _article_questions(
    name: str,
    articles: Iterable[tuple[InventedArticle, list[fdqa.ArticleQuestion]]],
    pdfs: dict[str, bytes],
) -> Iterator[Question]:
    """Yield the questions, and put each article into `pdfs`."""
    for number, (article, questions) in enumerate(articles, 1):
        source = Source(
            title=prose.title(article), journal=JOURNAL, doi=_identifier(name, f"article{number}")
        )
        pdfs[source.doi] = article_pdf(article, source.doi)
        for planned in questions:
            shown = option_pictures(planned)
            images = tuple(pictures(shown, grey=True)) if shown else ()
            places = planned.draft.places
            for language in LANGUAGES:
                yield Question(
                    task="fdqa",
                    language=language,
                    text=planned.text(language),
                    key=planned.key,
                    question_type=planned.question_type,
                    images=images,
                    source=source,
                    reasoning=f"See {listed(places)}.",
                    extra={
                        "capability": planned.capability,
                        "subject": planned.subject,
                        "template": planned.template,
                    },
                )


def option_pictures(question: fdqa.ArticleQuestion) -> list[Box]:
    """Draw the options, oriented differently from the article so that pixels cannot be matched."""
    shown = (option.picture for option in question.draft.options if option.picture)
    return [
        # A mechanism's species keeps its labels, and has the same long bonds as in the article.
        molecule(species, roomy="{" in species.template and not species.groups, afresh=place)
        for place, species in enumerate(shown)
    ]
