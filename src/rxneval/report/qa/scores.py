"""RxnBench: accuracy by language, by question type and by the runs' tags."""

from collections.abc import Sequence

from rxneval.qa.records import QaRecord
from rxneval.qa.sets.questions import FDQA_TYPES, LANGUAGE_NAMES, SFQA_TYPES
from rxneval.report.charts import dot_figure
from rxneval.report.document import Block, Cell, ChartBlock, Percent, Section, TableBlock
from rxneval.report.runs import TASK_NAMES, Run
from rxneval.report.samples import (
    COUNT_AND_COST_COLUMNS,
    Sample,
    exam_key,
    grouped,
    in_percent,
    pooled,
    samples_of,
)
from rxneval.report.scope import describe_scope
from rxneval.runs.scores import shares
from rxneval.support.progress import printable

_AXIS = "Accuracy (%)"
_NOTE = "Accuracy in % of those scored, with 95% intervals."
_WRITTEN_KINDS = {
    None: "Correct",
    "wrong_stereochemistry": "Wrong stereochemistry",
    "wrong_answer": "Wrong constitution",
    "invalid_structure": "Does not parse",
}
_NO_STRUCTURE = "No structure"

Answers = Sample[QaRecord]


def score_sections(runs: Sequence[Run[QaRecord]]) -> list[Section]:
    """Return the accuracy sections. Runs keep their order, but equal tags are grouped."""
    task = runs[0].info.task
    groups = grouped(runs, lambda info: frozenset(info.tags))
    samples = samples_of([run for group in groups for run in group])
    languages = sorted({item.groups["language"] for run in runs for item in run.info.items})
    sections = {
        "Accuracy": _by_language(samples, languages, f"{task}-languages", "Run"),
        "Question types": _by_type(samples, languages, f"{task}-types", "Run"),
    }
    if written := [sample for sample in samples if sample.runs[0].info.settings.get("written")]:
        sections["Written structures"] = [_written_table(written, f"{task}-written")]
    tagged = _by_tag(runs)
    if sum(len(sample.runs) for sample in tagged) > 1:
        sections["Tags"] = [
            *_by_type(tagged, languages, f"{task}-tags-types", "Tag"),
            _by_language(tagged, languages, f"{task}-tags", "Tag")[0],
        ]
    return [Section(TASK_NAMES[task], title, blocks) for title, blocks in sections.items()]


def language_scores(sample: Answers, languages: Sequence[str]) -> dict[str, Percent]:
    """Return the accuracy in each language, and overall."""
    scores = {
        LANGUAGE_NAMES[language]: sample.where(language=language).success()
        for language in languages
    }
    return scores | {"Overall": sample.success()}


def question_types(samples: Sequence[Answers]) -> list[str]:
    """Return the types that occur, in the paper's order, and then any others."""
    present = dict.fromkeys(
        evaluation.item.groups["question_type"]
        for sample in samples
        for evaluation, _ in sample.trials
    )
    return [kind for kind in dict.fromkeys([*SFQA_TYPES, *FDQA_TYPES, *present]) if kind in present]


def tags_of(sample: Answers) -> str:
    return ", ".join(sorted(sample.runs[0].info.tags))


def _leading_columns(
    samples: Sequence[Answers], subject: str
) -> tuple[list[str], list[list[Cell]]]:
    """Return the first columns of a table, and each row's cells under them."""
    if subject == "Run" and any(map(tags_of, samples)):
        return [subject, "Tags"], [[sample.label, tags_of(sample)] for sample in samples]
    return [subject], [[sample.label] for sample in samples]


def _by_language(
    samples: Sequence[Answers], languages: Sequence[str], name: str, subject: str
) -> list[Block]:
    scores = [language_scores(sample, languages) for sample in samples]
    columns, rows = _leading_columns(samples, subject)
    for row, row_scores, sample in zip(rows, scores, samples, strict=True):
        row += [*row_scores.values(), *sample.counts_and_cost]
    title = f"Accuracy by {subject.lower()} and language"
    note = f"{_NOTE} Overall is the mean of the languages when every question is scored."
    series = {
        key: [row_scores[key] for row_scores in scores] for key in scores[0] if key != "Overall"
    }
    figure = dot_figure([sample.label for sample in samples], series, _AXIS)
    table = TableBlock(name, title, [*columns, *scores[0], *COUNT_AND_COST_COLUMNS], rows, note)
    return [table, ChartBlock(name, title, {"All": figure})]


def _by_type(
    samples: Sequence[Answers], languages: Sequence[str], name: str, subject: str
) -> list[Block]:
    kinds = question_types(samples)
    names = [printable(kind) or "No type" for kind in kinds]
    title = f"Accuracy by {subject.lower()} and question type"
    figures = {}
    tables: list[Block] = []
    for language in languages:
        parts = [sample.where(language=language) for sample in samples]
        parts = [part for part in parts if part.trials]
        if not parts:
            continue
        scores = [[part.where(question_type=kind).success() for kind in kinds] for part in parts]
        panels = dict(zip(names, zip(*scores, strict=True), strict=False))
        scope = describe_scope((run for part in parts for run in part.runs), language)
        figure = dot_figure([part.label for part in parts], panels, _AXIS)
        figures[LANGUAGE_NAMES[language]] = figure | {"scope": scope}
        columns, rows = _leading_columns(parts, subject)
        for row, row_scores, part in zip(rows, scores, parts, strict=True):
            row += [*row_scores, part.not_scored]
        full_title = f"{title}, in {LANGUAGE_NAMES[language]}"
        columns += [*names, "Not scored"]
        tables.append(
            TableBlock(f"{name}-{language}", full_title, columns, rows, _NOTE, scope=scope)
        )
    return [ChartBlock(name, title, figures), *tables]


def _written_table(samples: Sequence[Answers], name: str) -> TableBlock:
    def kind_of(record: QaRecord) -> list[str]:
        return [_WRITTEN_KINDS.get(record.reason, _NO_STRUCTURE)]

    kinds = [*_WRITTEN_KINDS.values(), _NO_STRUCTURE]
    rows: list[list[Cell]] = []
    for sample in samples:
        parts, data = shares(sample.trials, kind_of, kinds), sample.runs[0].info.data
        left_out = sum(data.left_out.values()) if data else 0
        rows.append([sample.label, *map(in_percent, parts.values()), len(sample.scored), left_out])
    note = (
        "In % of those scored, with 95% intervals. Wrong stereochemistry means that the "
        "constitution is right. Left out counts the set's questions, in one language, that cannot "
        "be asked without options."
    )
    columns = ["Run", *kinds, "Scored", "Left out"]
    scope = describe_scope(sample.runs[0] for sample in samples)
    return TableBlock(name, "Written structures by outcome", columns, rows, note, scope=scope)


def _by_tag(runs: Sequence[Run[QaRecord]]) -> list[Answers]:
    """Pool the models that carry each tag, exam by exam."""
    models = [run for run in runs if not run.is_built_in]
    samples = []
    for tag in dict.fromkeys(tag for run in models for tag in run.info.tags):
        for group in grouped([run for run in models if tag in run.info.tags], exam_key):
            noun = "runs" if len(group) > 1 else "run"
            samples.append(pooled(group, f"{printable(tag)} ({len(group)} {noun})"))
    return samples
