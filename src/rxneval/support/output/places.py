"""Keeping other commands out of a place, and changing its files all together or not at all.

New files are made in a stage. Saving the plan there is the moment of change: until then nothing
else is touched, and after it whoever next takes the lock carries the plan out.
"""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from filelock import FileLock, Timeout
from pydantic import AfterValidator, BaseModel, ValidationError

from rxneval.errors import InputError
from rxneval.support.files import replace_text

STATE_FOLDER, BACKUP_FOLDER = ".rxneval", "rxneval-backup"
M = TypeVar("M", bound=BaseModel)


def _inside(name: str) -> str:
    if Path(name).anchor or ".." in Path(name).parts:
        raise ValueError("leads out of the folder")
    return name


Name = Annotated[str, AfterValidator(_inside)]


class Ledger(BaseModel, frozen=True):
    """The files that one kind of output has in a folder, with their SHA-256."""

    format_version: Literal[1] = 1
    files: dict[Name, str] = {}
    unproven: tuple[Name, ...] = ()  # first seen long after they were written


class Plan(BaseModel, frozen=True):
    kind: Name
    before: Ledger
    after: Ledger
    changed: tuple[Name, ...]


class Place:
    """A folder, under the lock that is named `scope`."""

    def __init__(self, folder: Path, scope: str = "folder") -> None:
        self.folder = folder
        self.lock = folder / STATE_FOLDER / f"{scope}.lock"
        self.stage = folder / STATE_FOLDER / f"{scope}.new"
        self.new, self.plan = self.stage / "files", self.stage / "plan.json"

    def ledger_file(self, kind: str) -> Path:
        return self.folder / STATE_FOLDER / f"{kind}.json"

    def require_plain_folders(self, name: str) -> None:
        for parent in (self.folder / each for each in Path(name).parents[:-1]):
            if parent.is_symlink() or parent.is_file():
                raise in_the_way(parent, "is not a plain folder")
            if parent.exists() and not os.access(parent, os.W_OK):
                raise InputError(f"{parent} cannot be written to.")

    def require_replaceable(self, name: str, ledger: Ledger) -> None:
        """Refuse unless the name is free, or holds just what the ledger says."""
        self.require_plain_folders(name)
        if os.path.lexists(path := self.folder / name):
            if name not in ledger.files:
                raise in_the_way(path, "is not known as this command's own output")
            if checksum(path) != ledger.files[name]:
                raise in_the_way(path, "was changed after rxneval wrote it")

    def commit(self, plan: Plan) -> None:
        # All that needs room on the disk comes before the plan is saved.
        for name in (name for name in plan.changed if name in plan.after.files):
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (self.new / name).open("ab") as file:
                os.fsync(file.fileno())
        replace_text(self.stage / "ledger.json", plan.after.model_dump_json(indent=1) + "\n")
        replace_text(self.plan, plan.model_dump_json())
        self.finish()

    def finish(self) -> None:
        """Carry out what is left of a saved plan, and clear the stage."""
        if self.plan.exists():
            self._carry_out(read_state(Plan, self.plan))
            self.plan.unlink()
        if self.stage.exists():
            shutil.rmtree(self.stage)

    def _carry_out(self, plan: Plan) -> None:
        coming = [name for name in plan.changed if (self.new / name).exists()]
        going = [name for name in plan.changed if name not in plan.after.files]
        for name in going + coming:
            self.require_replaceable(name, plan.before)
        if unproven := set(plan.before.unproven).intersection(going + coming):
            self._back_up(sorted(unproven))
        # The old go before the new come, so that not even another program can find a mixture.
        for name in going + coming[1:]:
            (self.folder / name).unlink(missing_ok=True)
        for name in coming:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.new / name).replace(self.folder / name)
        if (ledger := self.stage / "ledger.json").exists():
            ledger.replace(self.ledger_file(plan.kind))

    def _back_up(self, names: list[str]) -> None:
        for name in (name for name in names if (self.folder / name).exists()):
            copy = self.folder / BACKUP_FOLDER / name
            while os.path.lexists(copy):
                copy = copy.with_name(f"{copy.name}~")
            copy.parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).rename(copy)
        print(f"Earlier output was moved to {self.folder / BACKUP_FOLDER}.", file=sys.stderr)


@contextmanager
def locked(folder: Path, scope: str = "folder", shown: Path | None = None) -> Iterator[Place]:
    """Make a folder if need be, prove that it can be written to, and keep other commands out."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder.")
    place = Place(folder, scope)
    with ExitStack() as stack:
        try:
            place.lock.parent.mkdir(parents=True, exist_ok=True)
            if not os.access(folder, os.W_OK):
                raise InputError(f"{folder} cannot be written to.")
            stack.enter_context(FileLock(place.lock).acquire(blocking=False))
        except Timeout as error:
            raise InputError(f"{shown or folder} is in use by another rxneval command.") from error
        except OSError as error:
            raise InputError(f"{folder} cannot be written to: {error.strerror}.") from error
        place.finish()
        yield place


def finish_interrupted(folder: Path) -> None:
    """Before reading a folder, finish the change that a killed command had begun in it."""
    if Place(folder).plan.exists():
        with locked(folder):
            pass


def checksum(path: Path) -> str | None:
    """Return the SHA-256 of a plain file."""
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def in_the_way(path: Path, reason: str) -> InputError:
    return InputError(f"{path} is in the way: it {reason}. Move it, or write somewhere else.")


def read_state(model: type[M], file: Path) -> M:
    try:
        return model.model_validate_json(file.read_bytes())
    except ValidationError as error:
        raise in_the_way(file, "is damaged, or from a newer rxneval") from error
