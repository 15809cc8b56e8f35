"""A run folder on disk. Scores are computed from it, and a run resumes from it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, JsonValue

from rxneval.errors import InputError
from rxneval.models.usage import Usage
from rxneval.runs.records import RUN_FORMAT_VERSION, Evaluation, Record, RunInfo
from rxneval.runs.resume import resumed_info
from rxneval.support.files import read_text, replace_text
from rxneval.support.identity import file_name, now
from rxneval.support.journal import append_entry, read_entries, repair_last_line
from rxneval.support.output import locked, overwrite_error
from rxneval.support.parsing import parse, parse_versioned

R = TypeVar("R", bound=Record)
M = TypeVar("M", bound=BaseModel)
Settings = Mapping[str, JsonValue]

INFO_FILE, RESULTS_FILE = "run.json", "results.jsonl"
_HASH = "[0-9a-f]" * 10
_OTHER_FILES = "calls.jsonl", "readers.json", f"figures/{_HASH * 2}.*", f"structures/*{_HASH}"
_MAX_JSON_BYTES = 200_000_000


def read_info(path: Path) -> RunInfo:
    """Return the `run.json` of the folder at `path`."""
    file = path / INFO_FILE
    return parse_versioned(RunInfo, read_text(file, _MAX_JSON_BYTES), file, RUN_FORMAT_VERSION)


def stored_info(path: Path) -> RunInfo | None:
    """Return the `run.json` of the folder at `path`, or None if it has none."""
    return read_info(path) if (path / INFO_FILE).is_file() else None


def runs_inside(path: Path) -> list[Path]:
    """Return the run folders directly inside a folder."""
    return sorted(file.parent for file in path.glob(f"*/{INFO_FILE}"))


def find_run_folders(path: Path, include_nested: bool = True) -> list[Path]:
    """Return the run at `path`, or else the runs directly inside it.

    With `include_nested`, a run is followed by the runs inside its own folder. If there is no run
    at all, `path` itself is returned, so that reading it gives the usual error.
    """
    if not (path / INFO_FILE).exists():
        return runs_inside(path) or [path]
    return [path, *runs_inside(path)] if include_nested else [path]


def read_records(path: Path, record_type: type[R]) -> dict[str, R]:
    """Return the last record of each evaluation. The run may still be going."""
    return {record.id: record for record in read_entries(path / RESULTS_FILE, record_type)}


def read_consistent_records(path: Path, info: RunInfo, record_type: type[R]) -> dict[str, R]:
    """As `read_records`, but raise `InputError` for a record that contradicts itself."""
    records = read_records(path, record_type)
    for record in records.values():
        if cause := record.contradiction(info):
            raise InputError(
                f"{path / RESULTS_FILE}: the record {record.id[:100]!r} contradicts itself: "
                f"{cause}. `rxneval verify` checks the whole run."
            )
    return records


def preview_run(
    path: Path, requested: RunInfo, record_type: type[R], defaults: Settings
) -> dict[str, R]:
    """Return the records that `open_run` would find, or raise its error. Nothing is written."""
    return read_consistent_records(path, _info_to_store(path, requested, defaults), record_type)


class RunFolder(Generic[R]):
    """A locked folder that a run writes to. Get one from `open_run`."""

    def __init__(self, path: Path, info: RunInfo, record_type: type[R]) -> None:
        self.path = path
        self.info = info
        self.records = read_consistent_records(path, info, record_type)

    def append(self, record: R) -> None:
        """Store a record. If it is scored, delete the evaluation's checkpoint."""
        append_entry(self.path / RESULTS_FILE, record)
        self.records[record.id] = record
        if record.is_scored:
            self._checkpoint_file(record.id).unlink(missing_ok=True)

    def save_checkpoint(self, evaluation: Evaluation, state: BaseModel) -> None:
        """Save the state of an unfinished evaluation."""
        file = self._checkpoint_file(evaluation.id)
        file.parent.mkdir(exist_ok=True)
        replace_text(file, state.model_dump_json())

    def load_checkpoint(self, evaluation: Evaluation, state_type: type[M]) -> M | None:
        """Return the saved state of an evaluation, or None if there is none."""
        file = self._checkpoint_file(evaluation.id)
        if not file.exists():
            return None
        return parse(state_type, read_text(file, _MAX_JSON_BYTES), str(file))

    def finish(self, spending: Mapping[str, Usage]) -> None:
        """Write to `run.json` when this command ended, and what the run has spent by role."""
        spending = {**self.info.spending, **spending}
        invocations = list(self.info.invocations)
        if invocations:
            invocations[-1] = invocations[-1].model_copy(update={"finished_at": now()})
        changes = {
            "spending": spending,
            "served_models": tuple(spending.get("model", Usage()).served_models),
            "invocations": tuple(invocations),
        }
        self.info = self.info.model_copy(update=changes)
        self.save_info()

    def save_info(self) -> None:
        replace_text(self.path / INFO_FILE, self.info.model_dump_json(indent=2) + "\n")

    def _checkpoint_file(self, evaluation_id: str) -> Path:
        return self.path / "checkpoints" / f"{file_name(evaluation_id)}.json"


@contextmanager
def open_run(
    path: Path, requested: RunInfo, record_type: type[R], defaults: Settings | None = None
) -> Iterator[RunFolder[R]]:
    """Lock a folder, and start or resume its run. Raises `InputError` if it has another run."""
    with locked(path):
        folder = RunFolder(path, _info_to_store(path, requested, defaults or {}), record_type)
        folder.save_info()
        repair_last_line(path / RESULTS_FILE)
        yield folder


def is_finished(path: Path, requested: RunInfo) -> bool:
    """Return whether the folder has a score for every requested evaluation."""
    records = read_records(path, Record)
    return all(
        evaluation.id in records and records[evaluation.id].is_scored
        for evaluation in requested.evaluations
    )


def _is_another_checkpoint(path: Path, stored: RunInfo, requested: RunInfo) -> bool:
    """Return whether the request is for other weights of the same model.

    A server keeps its model's name when it loads new weights, so only --name tells them apart.
    A run with no name may be given one until it is finished.
    """
    is_model = "prompts" in stored.hashes
    if not is_model or requested.model != stored.model or requested.name in (None, stored.name):
        return False
    if stored.name is None:
        return is_finished(path, requested)
    unfinished = (*path.glob("checkpoints/*"), *path.glob("held_replies/*"))
    return bool(unfinished or read_records(path, Record))


def _info_to_store(path: Path, requested: RunInfo, defaults: Settings) -> RunInfo:
    if not (path / INFO_FILE).exists():
        if (path / RESULTS_FILE).exists() or (path / "checkpoints").exists():
            raise InputError(f"{path} has results but no {INFO_FILE}. Choose another --out.")
        clashes = [file for pattern in _OTHER_FILES for file in path.glob(pattern)]
        if clashes:
            cause = f"has a name that a run writes, but there is no {INFO_FILE}"
            raise overwrite_error(clashes[0], cause)
        return requested
    stored = read_info(path)
    if _is_another_checkpoint(path, stored, requested):
        raise InputError(
            f"{path} holds the run {stored.name or stored.model!r}, whose score must not be shown "
            f"as {requested.name!r}. Choose another --out. If it is the same model, change "
            f'"name" in {INFO_FILE}.'
        )
    try:
        return resumed_info(stored, requested, defaults)
    except InputError as error:
        raise InputError(f"{path} {error}") from error
