"""Reading the run folders of a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from rxneval.errors import InputError
from rxneval.qa import summary as qa_summary
from rxneval.qa.exam import QaExam
from rxneval.qa.records import QaRecord
from rxneval.qa.sets.questions import LANGUAGES
from rxneval.report.document import Label
from rxneval.report.labels import BUILT_IN_MODELS, label_runs, link_names
from rxneval.runs.folder import INFO_FILE, find_run_folders, read_consistent_records, read_info
from rxneval.runs.records import Record, RunInfo
from rxneval.runs.scores import Trials, trials_of
from rxneval.runs.summary import Summary
from rxneval.support.parsing import parse
from rxneval.ts.problems import SUBSETS
from rxneval.ts.records import TsRecord
from rxneval.ts.summary import summarise

R = TypeVar("R", bound=Record)

TASK_NAMES = {"ts": "TSBench", "sfqa": "SF-QA", "fdqa": "FD-QA"}


@dataclass(frozen=True, eq=False)
class Run(Generic[R]):
    """One loaded run folder."""

    number: int  # its place on the command line, from 0
    path: Path
    info: RunInfo
    label: Label
    link_name: str  # the same in every report
    records: dict[str, R]
    summary: Summary

    @cached_property
    def trials(self) -> Trials[R]:
        return trials_of(self.info.evaluations, self.records)

    @property
    def is_built_in(self) -> bool:
        return self.info.model in BUILT_IN_MODELS


@dataclass(frozen=True)
class Runs:
    """The runs of a report, by benchmark."""

    ts: list[Run[TsRecord]]
    qa: list[Run[QaRecord]]

    @property
    def in_order(self) -> list[Run[Any]]:
        runs: list[Run[Any]] = [*self.ts, *self.qa]
        return sorted(runs, key=lambda run: run.number)


def load_runs(folders: Sequence[Path]) -> Runs:
    """Read each run folder once, whether it is named or is inside a named folder."""
    unique: dict[Path, Path] = {}
    for folder in folders:
        for path in find_run_folders(folder):
            unique.setdefault(path.resolve(), path)
    return runs_of([_load_run(path) for path in unique.values()])


def runs_of(loaded: Sequence[tuple[Path, RunInfo, dict[str, Any], Summary]]) -> Runs:
    """Label runs that are already in memory, each given as (path, info, records, summary)."""
    runs = Runs([], [])
    paths = [path for path, _, _, _ in loaded]
    infos = [info for _, info, _, _ in loaded]
    labels, links = label_runs(infos, paths), link_names(infos, paths)
    for number, (path, info, records, summary) in enumerate(loaded):
        run: Run[Any] = Run(number, path, info, labels[number], links[number], records, summary)
        if info.task == "ts":
            runs.ts.append(run)
        else:
            runs.qa.append(run)
    return runs


def summary_of(info: RunInfo, records: dict[str, Any]) -> Summary:
    return summarise(info, records) if info.task == "ts" else qa_summary.summarise(info, records)


def _load_run(path: Path) -> tuple[Path, RunInfo, dict[str, Any], Summary]:
    info = checked_info(path)
    record_type: type[Record] = TsRecord if info.task == "ts" else QaRecord
    records = read_consistent_records(path, info, record_type)
    return path, info, records, summary_of(info, records)


def stored_file(run_path: Path, name: str) -> Path:
    """Return the file that a record names. Raises `InputError` if it is outside the folder."""
    path = (run_path / name.replace("\0", "")).resolve()
    if not path.is_relative_to(run_path.resolve()):
        raise InputError("the record points outside its run folder.")
    return path


def checked_info(path: Path) -> RunInfo:
    """Return a run's description. Raises `InputError` if it is missing or cannot be reported."""
    file = path / INFO_FILE
    if not file.is_file():
        if not path.is_dir():
            raise InputError(f"{path} is not a folder. Name the --out folder of a run.")
        raise InputError(f"{path} is not a run folder: it has no {INFO_FILE}.")
    info = read_info(path)
    if info.task not in TASK_NAMES:
        raise InputError(f"{file}: this rxneval does not know the task {info.task!r}.")
    if not info.evaluations:
        raise InputError(f"{file}: the run has no items.")
    if info.task != "ts":
        parse(QaExam, info.settings, file)
    for item in info.items:
        if info.task == "ts" and item.groups.get("subset") not in SUBSETS:
            raise InputError(f"{file}: item {item.id!r} is in none of the subsets.")
        has_groups = item.groups.get("language") in LANGUAGES and "question_type" in item.groups
        if info.task != "ts" and not has_groups:
            raise InputError(f"{file}: item {item.id!r} has no language or no question_type.")
    return info
