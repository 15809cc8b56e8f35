"""From run folders to a report, and from a report to JSON and files of tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rxneval.qa.records import QaRecord
from rxneval.report import published
from rxneval.report.document import AnswerBrowser, Grid, Paragraph, Section, TableBlock
from rxneval.report.exports import EXPORTS, to_csv
from rxneval.report.leaderboard import leaderboard_section
from rxneval.report.methods import about_sections
from rxneval.report.paired import comparison_section
from rxneval.report.privacy import shareable
from rxneval.report.qa.answers import answers_section
from rxneval.report.qa.gains import blind_section, tools_section
from rxneval.report.qa.scores import score_sections
from rxneval.report.runs import TASK_NAMES, Run, Runs, load_runs
from rxneval.report.samples import cost_usd, ranked
from rxneval.report.scope import describe_scope
from rxneval.report.ts import failures as ts_failures
from rxneval.report.ts import scores as ts_scores
from rxneval.report.ts.graded import graded_section
from rxneval.report.ts.reactions import reaction_sections
from rxneval.support.progress import printable
from rxneval.ts.records import TsRecord


@dataclass(frozen=True)
class Report:
    """The runs, and the sections of tables, charts and text that describe them."""

    runs: Runs
    sections: Sequence[Section]
    include_questions: bool

    @property
    def tables(self) -> dict[str, TableBlock]:
        """Every table by its name, except the wrong answers."""
        blocks = (block for section in self.sections for block in section.blocks)
        candidates = (block.table if isinstance(block, Grid) else block for block in blocks)
        return {table.name: table for table in candidates if isinstance(table, TableBlock)}

    @property
    def methods(self) -> list[str]:
        """The methods paragraphs, one for each exam."""
        blocks = (block for section in self.sections for block in section.blocks)
        return [block.text for block in blocks if isinstance(block, Paragraph) and block.to_copy]

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before quoting a score."""
        return [
            printable(f"{TASK_NAMES[run.info.task]}, {run.label}: {warning}")
            for run in self.runs.in_order
            for warning in _warnings(run)
        ]

    def as_json(self) -> dict[str, Any]:
        """Return what `rxneval report --json` prints: the runs, the tables and the methods."""
        runs = [
            run.summary.model_dump(mode="json")
            | {"name": run.label.name, "conditions": run.label.condition, "tags": run.info.tags}
            | {"cost_usd": cost_usd(run), "folder": str(run.path)}
            for run in self.runs.in_order
        ]
        tables = {name: table.records() for name, table in self.tables.items()}
        return {"runs": runs, "tables": tables, "methods": self.methods}

    def table_files(self) -> dict[str, str]:
        """Return the text of each file of `--tables`, by its name."""
        files = {
            f"{name}.{suffix}": export(table)
            for name, table in self.tables.items()
            for suffix, export in EXPORTS.items()
        }
        for block in (block for section in self.sections for block in section.blocks):
            if isinstance(block, AnswerBrowser):
                files[f"{block.table.name}.csv"] = to_csv(block.table)
        return files | {"methods.txt": "\n\n".join(self.methods) + "\n"}


def build_report(source: Runs | Sequence[Path], include_questions: bool = False) -> Report:
    """Build a report.

    Args:
        source: Loaded runs, or the folders to search for runs.
        include_questions: Whether to include questions, figures and replies of sets that are not
            known to be free to share.

    Raises:
        InputError: If a folder has no run, or a run cannot be read.
    """
    runs = source if isinstance(source, Runs) else load_runs(source)
    runs = shareable(runs, include_questions)
    runs_by_task = {
        task: [run for run in runs.in_order if run.info.task == task] for task in TASK_NAMES
    }
    by_task = {task: ranked(task_runs) for task, task_runs in runs_by_task.items() if task_runs}
    sections = [leaderboard_section(by_task)]
    for task, task_runs in by_task.items():
        parts = (
            _ts_sections(task_runs) if task == "ts" else _qa_sections(task_runs, include_questions)
        )
        scope = describe_scope(task_runs)
        sections += [section.scoped(scope) for section in parts]
    scope = describe_scope(runs.in_order)
    about = [section.scoped(scope) for section in about_sections(runs.in_order)]
    return Report(runs, sections + about, include_questions)


def _qa_sections(runs: Sequence[Run[QaRecord]], include_questions: bool) -> Iterator[Section]:
    yield from (*score_sections(runs), *blind_section(runs), *tools_section(runs))
    yield from comparison_section(runs)
    yield answers_section(runs, include_questions)
    yield published.rxnbench_section(runs)


def _ts_sections(runs: Sequence[Run[TsRecord]]) -> Iterator[Section]:
    samples = ts_scores.with_pools(runs)
    yield ts_scores.success_section(samples)
    yield from ts_scores.baselines_section(runs)
    yield from comparison_section(runs)
    if with_rounds := ts_scores.in_rounds(samples):
        yield from ts_scores.rounds_section(with_rounds)
        yield ts_failures.failure_section(with_rounds)
        yield from ts_failures.diagnosis_section(with_rounds)
    yield graded_section(samples, runs)
    yield ts_scores.mechanism_section(samples)
    yield from reaction_sections(runs)
    yield published.tsbench_section()


def _warnings(run: Run[Any]) -> Iterator[str]:
    summary = run.summary
    if summary.not_scored:
        yield (
            f"{summary.not_scored:,} of {summary.total:,} are not scored, so the rest may not be a "
            f"fair sample. Correct of all {summary.total:,}: {summary.correct / summary.total:.1%}."
        )
    if guessed := summary.spent.guessed_tokens:
        yield f"The provider did not count about {guessed:,} tokens, so the cost is an estimate."
    yield from summary.warnings
