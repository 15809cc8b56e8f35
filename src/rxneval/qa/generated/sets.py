"""Drawing planned questions and writing them as a set."""

from collections.abc import Iterator
from pathlib import Path

from rxneval.qa.generated import GENERATOR_VERSION, fdqa, prose, sfqa
from rxneval.qa.generated.drawing import figures
from rxneval.qa.generated.drawing.boxes import Box
from rxneval.qa.generated.drawing.pages import JOURNAL, article_pdf
from rxneval.qa.generated.drawing.pictures import pictures
from rxneval.qa.generated.drawing.structures import molecule
from rxneval.qa.generated.mechanism import LabelledMechanism
from rxneval.qa.generated.molecules import Species
from rxneval.qa.generated.optimisation import Optimisation
from rxneval.qa.generated.routes import Synthesis
from rxneval.qa.sets.layout import PDF_FOLDER, SetInfo, claim_set, pdf_name, write_set
from rxneval.qa.sets.questions import LANGUAGES, QaTask, Question, Source
from rxneval.support.wording import listed


def write_generated(task: QaTask, seed: int, count: int, out: Path) -> None:
    info = SetInfo(
        kind="generated",
        description="Its results are invented, and its scores are not RxnBench's.",
        provenance={"generator_version": GENERATOR_VERSION, "seed": seed, "count": count},
    )
    articles: dict[str, bytes] = {}
    questions = (
        _about_figures(seed, count) if task == "sfqa" else _about_articles(seed, count, articles)
    )
    pdfs = [f"{PDF_FOLDER}/{pdf_name(_identifier(seed, 'article*'))}"] if task == "fdqa" else []
    with claim_set(out, "generated", [task], pdfs) as output, output.replacing() as new:
        write_set(new, list(questions), info, articles)


def artwork(content: sfqa.Depicted) -> figures.Artwork:
    match content:
        case Optimisation():
            return figures.optimisation_table(content)
        case LabelledMechanism():
            return figures.mechanism_figure(content)
        case Synthesis():
            return figures.route_figure(content)
    return figures.scope_figure(content)


def _identifier(seed: int, name: str) -> str:
    """It stands where a real article's DOI would, and cannot be mistaken for one."""
    return f"generated-v{GENERATOR_VERSION}/seed{seed}-{name}"


def _about_figures(seed: int, count: int) -> Iterator[Question]:
    drawn: dict[sfqa.PlannedFigure, tuple[bytes, Source]] = {}
    for planned in sfqa.plan_questions(seed, count):
        figure = planned.figure
        if figure not in drawn:
            art = artwork(figure.content)
            title = art.title.replace("<b>", "").replace("</b>", "")
            doi = _identifier(seed, f"figure{figure.index + 1}")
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


def _about_articles(seed: int, count: int, pdfs: dict[str, bytes]) -> Iterator[Question]:
    """Yield the questions, and put each article into `pdfs`."""
    for number, (article, questions) in enumerate(fdqa.plan_articles(seed, count), 1):
        source = Source(
            title=prose.title(article), journal=JOURNAL, doi=_identifier(seed, f"article{number}")
        )
        pdfs[source.doi] = article_pdf(article, source.doi)
        for planned in questions:
            shown = [_picture(option.picture) for option in planned.draft.options if option.picture]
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
                    extra={"capability": planned.capability, "template": planned.template},
                )


def _picture(species: Species) -> Box:
    """A mechanism's species, which keeps its labels, is drawn as it is in the article."""
    return molecule(species, roomy="{" in species.template and not species.groups)
