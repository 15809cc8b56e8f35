"""The report as one HTML file, small enough to send by email."""

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from rxneval.errors import InputError
from rxneval.report.build import Report
from rxneval.report.exports import EXPORTS
from rxneval.report.html.templates import pack, render
from rxneval.report.qa.answers import (
    Mistake,
    answer_view,
    figure_key,
    figure_url,
    structure_drawings,
    wrong_answers,
)
from rxneval.report.runs import TASK_NAMES, Run
from rxneval.report.ts.episodes import episode_view, other_views, recorded_episodes, scheme_view
from rxneval.report.ts.reactions import episode_key, scheme_key
from rxneval.support.files import replace_text
from rxneval.ts.records import TsRecord

# Mail adds a third to an attachment, and most servers stop at 25 MB.
MAX_PAGE_BYTES = 18_000_000
_ANSWERS_PER_BUNDLE = 20
_ELEMENT_BYTES = 50  # the tags round one stored value

# Stored values that are kept or dropped together, and the number of views in them.
Bundle = tuple[int, dict[str, str]]


@dataclass
class ViewGroup:
    """The detail views of one task: how many there are, and how many fit in the page."""

    total: int
    bundles: Iterable[Bundle]
    kept: int = 0
    is_full: bool = False
    stored: dict[str, str] = field(default_factory=dict)

    def fill(self, room_bytes: int) -> int:
        """Keep bundles in order while they fit, and return the bytes used."""
        used = 0
        for views, values in self.bundles:
            size = sum(len(key) + len(text) + _ELEMENT_BYTES for key, text in values.items())
            if used + size > room_bytes:
                self.is_full = True
                break
            used += size
            self.kept += views
            self.stored |= values
        return used


def write_page(report: Report, file: Path, max_bytes: int = MAX_PAGE_BYTES) -> list[str]:
    """Write the page, and return a notice for each kind of view that it had to cut short."""
    groups = _view_groups(report)
    stored = {
        f"table-{name}": pack({suffix: export(table) for suffix, export in EXPORTS.items()})
        for name, table in report.tables.items()
    }

    def page(notices: dict[str, str]) -> str:
        facts = {"report": report, "notices": notices, "today": date.today(), "pack": pack}
        return render("report.html", stored=stored, **facts)

    room = max_bytes - len(page({}).encode()) - 1000 * len(groups)  # the notices need some too
    # The smaller groups go first, and leave the room that they do not use to the others.
    for place, group in enumerate(sorted(groups.values(), key=lambda group: group.total)):
        room -= group.fill(room // (len(groups) - place))
        stored |= group.stored
    # Any room that is left goes to the 3D views of the guesses other than the deciding ones.
    others = ViewGroup(0, _other_guess_bundles(report, stored))
    others.fill(room)
    stored |= others.stored
    notices = {
        task: _notice(task, group) for task, group in groups.items() if group.kept < group.total
    }
    if others.is_full and "ts" not in notices:
        notices["ts"] = (
            "To stay small enough for email, the page shows the deciding guesses in 3D, and only "
            f"{others.kept:,} of the others. Report fewer runs to see more."
        )
    replace_text(file, page(notices))
    return list(notices.values())


def _notice(task: str, group: ViewGroup) -> str:
    what = "episode views" if task == "ts" else f"wrong {TASK_NAMES[task]} answers"
    return (
        f"To stay small enough for email, the page keeps {group.kept:,} of {group.total:,} {what}, "
        "taken evenly from the runs. The scores count all of them. Report fewer runs to see more."
    )


def _view_groups(report: Report) -> dict[str, ViewGroup]:
    groups = {}
    if runs := report.runs.ts:
        groups["ts"] = ViewGroup(len(recorded_episodes(runs)), _episode_bundles(report))
    for task in dict.fromkeys(run.info.task for run in report.runs.qa):
        mistakes = wrong_answers([run for run in report.runs.qa if run.info.task == task])
        bundles = _answer_bundles(task, mistakes, report.include_questions)
        groups[task] = ViewGroup(len(mistakes), bundles)
    return groups


def _episode_bundles(report: Report) -> Iterator[Bundle]:
    """Yield each episode's view. A reaction's scheme is stored with its first episode."""
    drawn = set()
    for run, evaluation in recorded_episodes(report.runs.ts):
        record = run.records[evaluation.id]
        key = episode_key(run, evaluation)
        values = {}
        with _naming_the_record(run, record):
            if record.briefing and scheme_key(record.briefing) not in drawn:
                scheme = scheme_key(record.briefing)
                drawn.add(scheme)
                values[scheme] = pack(scheme_view(record.briefing))
            values[key] = pack(episode_view(run, record, key))
        yield 1, values


def _other_guess_bundles(report: Report, kept_episodes: Container[str]) -> Iterator[Bundle]:
    for run, evaluation in recorded_episodes(report.runs.ts):
        record, key = run.records[evaluation.id], episode_key(run, evaluation)
        if key in kept_episodes:
            with _naming_the_record(run, record):
                values = {name: pack(view) for name, view in other_views(run, record, key)}
            yield len(values), values


@contextmanager
def _naming_the_record(run: Run[TsRecord], record: TsRecord) -> Iterator[None]:
    try:
        yield
    except (InputError, IndexError) as error:
        cause = error if isinstance(error, InputError) else "it names an atom that it lacks."
        raise InputError(f"{run.path}, record {record.id!r}: {cause}") from error


def _answer_bundles(
    task: str, mistakes: Sequence[Mistake], include_questions: bool
) -> Iterator[Bundle]:
    seen = set()
    for start in range(0, len(mistakes), _ANSWERS_PER_BUNDLE):
        views, values = [], {}
        for run, record in mistakes[start : start + _ANSWERS_PER_BUNDLE]:
            view = answer_view(run, record, include_questions)
            views.append(view | {"drawings": structure_drawings(record)})
            zooms = filter(None, (call.image for call in record.tool_calls))
            for name in (*record.images, *zooms):
                if name not in seen and (url := figure_url(run, name)):
                    seen.add(name)
                    values[figure_key(name)] = url
        yield len(views), values | {f"answers-{task}-{start}": pack(views)}
