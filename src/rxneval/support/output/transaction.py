"""Locking an output folder, and changing its files all together or not at all.

New files are first written to a staging folder. The change is committed by saving a plan there.
Until then no other file is touched. After that, whichever process next takes the lock carries out
the plan, so a change survives a crash.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from filelock import FileLock, Timeout
from pydantic import AfterValidator, BaseModel, ValidationError, model_validator

from rxneval.errors import InputError
from rxneval.support.files import replace_text

STATE_FOLDER = ".rxneval"
M = TypeVar("M", bound=BaseModel)


def _check_relative(name: str) -> str:
    if Path(name).anchor or ".." in Path(name).parts:
        raise ValueError("leads out of the folder")
    return name


RelativePath = Annotated[str, AfterValidator(_check_relative)]


class Manifest(BaseModel, frozen=True):
    """The files that one kind of output has written in a folder, with their SHA-256."""

    format_version: Literal[1] = 1
    files: dict[RelativePath, str] = {}

    @model_validator(mode="before")
    @classmethod
    def _drop_unproven(cls, stored: Any) -> Any:
        """Leave out the files that version 0.2.0 adopted from 0.1: they may have been edited."""
        if not isinstance(stored, dict) or not stored.get("unproven"):
            return stored
        files = stored.get("files", {})
        proven = {name: files[name] for name in files if name not in stored["unproven"]}
        return {**stored, "files": proven}


class Plan(BaseModel, frozen=True):
    """A committed change: the manifests before and after it, and the files that differ."""

    kind: RelativePath
    before: Manifest
    after: Manifest
    changed: tuple[RelativePath, ...]


class OutputFolder:
    """An output folder, with the lock and the staging folder that are named after `scope`."""

    def __init__(self, folder: Path, scope: str = "folder") -> None:
        self.folder = folder
        self.lock_file = folder / STATE_FOLDER / f"{scope}.lock"
        self.staging = folder / STATE_FOLDER / f"{scope}.new"
        self.staged_files, self.plan_file = self.staging / "files", self.staging / "plan.json"

    def manifest_file(self, kind: str) -> Path:
        return self.folder / STATE_FOLDER / f"{kind}.json"

    def require_plain_folders(self, name: str) -> None:
        """Raise InputError unless each folder on the path `name` is writable and not a link."""
        for parent in (self.folder / part for part in Path(name).parents[:-1]):
            if parent.is_symlink() or parent.is_file():
                raise overwrite_error(parent, "is a file or a link, not a folder")
            if parent.exists() and not os.access(parent, os.W_OK):
                raise InputError(f"{parent} cannot be written to.")

    def require_replaceable(self, name: str, manifest: Manifest) -> None:
        """Raise InputError if the file exists and is not exactly as the manifest records it."""
        self.require_plain_folders(name)
        path = self.folder / name
        if os.path.lexists(path):
            if name not in manifest.files:
                raise overwrite_error(path, "is not recorded as this command's output")
            if checksum(path) != manifest.files[name]:
                raise overwrite_error(path, "was changed after rxneval wrote it")

    def commit(self, plan: Plan) -> None:
        """Save the plan, and carry it out."""
        # Everything that needs disk space is done before the plan is saved.
        for name in plan.changed:
            if name in plan.after.files:
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                with (self.staged_files / name).open("ab") as file:
                    os.fsync(file.fileno())
        replace_text(self.staging / "ledger.json", plan.after.model_dump_json(indent=1) + "\n")
        replace_text(self.plan_file, plan.model_dump_json())
        self.finish()

    def finish(self) -> None:
        """Carry out what is left of a saved plan, and delete the staging folder."""
        if self.plan_file.exists():
            self._apply(read_state(Plan, self.plan_file))
            self.plan_file.unlink()
        if self.staging.exists():
            shutil.rmtree(self.staging)

    def _apply(self, plan: Plan) -> None:
        incoming = [name for name in plan.changed if (self.staged_files / name).exists()]
        obsolete = [name for name in plan.changed if name not in plan.after.files]
        for name in obsolete + incoming:
            self.require_replaceable(name, plan.before)
        # Old files are removed first, so that no program ever sees old and new files together.
        # The first incoming file replaces its old version atomically.
        for name in obsolete + incoming[1:]:
            (self.folder / name).unlink(missing_ok=True)
        for name in incoming:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.staged_files / name).replace(self.folder / name)
        staged_manifest = self.staging / "ledger.json"
        if staged_manifest.exists():
            staged_manifest.replace(self.manifest_file(plan.kind))


@contextmanager
def locked(
    folder: Path, scope: str = "folder", shown: Path | None = None
) -> Iterator[OutputFolder]:
    """Create a folder if necessary, and lock it against other rxneval commands.

    Raises:
        InputError: The folder is not writable, or is already locked. The second message names
            `shown` if that is given.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder.")
    output_folder = OutputFolder(folder, scope)
    with ExitStack() as stack:
        try:
            output_folder.lock_file.parent.mkdir(parents=True, exist_ok=True)
            if not os.access(folder, os.W_OK):
                raise InputError(f"{folder} cannot be written to.")
            stack.enter_context(FileLock(output_folder.lock_file).acquire(blocking=False))
        except Timeout as error:
            raise InputError(f"{shown or folder} is in use by another rxneval command.") from error
        except OSError as error:
            raise InputError(f"{folder} cannot be written to: {error.strerror}.") from error
        output_folder.finish()
        yield output_folder


def finish_interrupted(folder: Path) -> None:
    """Before reading a folder, finish the change that a killed command had begun in it."""
    if OutputFolder(folder).plan_file.exists():
        with locked(folder):
            pass


def checksum(path: Path) -> str | None:
    """Return the SHA-256 of a regular file, or None for anything else."""
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def overwrite_error(path: Path, reason: str) -> InputError:
    return InputError(
        f"Refusing to overwrite {path}: it {reason}. Move it, or write somewhere else."
    )


def read_state(model: type[M], file: Path) -> M:
    """Return a stored manifest or plan. Raises InputError if it cannot be understood."""
    try:
        return model.model_validate_json(file.read_bytes())
    except ValidationError as error:
        raise overwrite_error(file, "is damaged, or from a newer rxneval") from error
