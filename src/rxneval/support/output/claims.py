"""Deciding what a command may replace: only what it wrote, and nobody has changed since."""

import glob
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from rxneval.support.output.places import (
    Ledger,
    Place,
    Plan,
    checksum,
    in_the_way,
    locked,
    read_state,
)

# Names the files that rxneval 0.1, which kept no ledger, appears to have left in a folder.
Recogniser = Callable[[Path], Iterable[str]]


class Output:
    """One kind of output in a locked place. Get one from `claim_folder` or `claim_file`."""

    def __init__(self, place: Place, kind: str, recognise: Recogniser | None) -> None:
        self._place, self._kind, self._ledger = place, kind, Ledger()
        if (file := place.ledger_file(kind)).exists():
            self._ledger = read_state(Ledger, file)
        elif recognise:
            with suppress(OSError, ValueError, LookupError, TypeError):  # then it is not ours
                found = {name: checksum(place.folder / name) for name in recognise(place.folder)}
                files = {name: digest for name, digest in found.items() if digest}
                self._ledger = Ledger(files=files, unproven=tuple(files))

    def check(self, patterns: Iterable[str], inputs: Sequence[Path | None] = ()) -> None:
        """Refuse now what `replacing` would refuse, given glob patterns of what may be written."""
        folder = self._place.folder
        names = set(self._ledger.files)
        for pattern in patterns:
            names.update(glob.glob(pattern, root_dir=folder))  # noqa: PTH207 (keeps dead links)
            self._place.require_plain_folders(pattern)
        read = {path.resolve() for path in inputs if path}
        for name in sorted(names):
            if (folder / name).resolve() in read:
                raise in_the_way(folder / name, "is this command's input")
        for name in sorted(names):
            self._place.require_replaceable(name, self._ledger)

    @contextmanager
    def replacing(self, *, keep_others: bool = False) -> Iterator[Path]:
        """Yield an empty folder to write in. Its files then take the place of the earlier ones.

        With `keep_others`, those that are not written anew, or are written as before, stay.
        """
        place = self._place
        try:
            place.new.mkdir(parents=True)
            yield place.new
            plan = self._plan(keep_others)
            if plan.changed:
                place.commit(plan)
                self._ledger = plan.after
        finally:
            if not place.plan.exists():
                shutil.rmtree(place.stage, ignore_errors=True)

    def append(self, name: str, lines: str) -> None:
        """Add lines to a file, all or none. What it holds stays, byte for byte."""
        file, new = self._place.folder / name, self._place.stage / "longer"
        held = file.read_bytes() if file.exists() else b""
        if held and not lines:
            return
        try:
            new.parent.mkdir()
            with new.open("wb") as copy:
                copy.write(held + b"\n" * (held[-1:] not in b"\n") + lines.encode())
                copy.flush()
                os.fsync(copy.fileno())
            if held:
                shutil.copymode(file, new)
            new.replace(file)
        finally:
            shutil.rmtree(new.parent, ignore_errors=True)

    def _plan(self, keep_others: bool) -> Plan:
        place, before = self._place, self._ledger
        files, changed = dict(before.files) if keep_others else {}, []
        for path in sorted(place.new.rglob("*")):
            if not (digest := checksum(path)):
                continue
            name = path.relative_to(place.new).as_posix()
            present, is_as_before = checksum(place.folder / name), before.files.get(name) == digest
            if is_as_before and (present == digest or (present and keep_others)):
                files[name] = digest
            elif present != digest or name in before.files:  # a user's own copy stays the user's
                files[name] = digest
                changed.append(name)
        changed += sorted(before.files.keys() - files.keys())
        for name in changed:
            place.require_replaceable(name, before)
        unproven = tuple(name for name in before.unproven if name not in changed)
        after = Ledger(files=files, unproven=unproven)
        return Plan(kind=self._kind, before=before, after=after, changed=tuple(changed))


@contextmanager
def claim_folder(
    folder: Path,
    kind: str,
    patterns: Iterable[str] | None,
    *,
    inputs: Sequence[Path | None] = (),
    recognise: Recogniser | None = None,
) -> Iterator[Output]:
    """Lock a folder, before the work, and refuse what is in the way of `patterns`, if given."""
    with locked(folder) as place:
        output = Output(place, kind, recognise)
        if patterns is not None:
            output.check(patterns, inputs)
        yield output


@contextmanager
def claim_file(
    file: Path, *, to_append: bool = False, recognise: Recogniser | None = None
) -> Iterator[Output]:
    """Lock one file, and leave the rest of its folder to other commands."""
    kind = f"file-{hashlib.sha256(os.fsencode(file.name)).hexdigest()[:16]}"
    with locked(file.parent, kind, shown=file) as place:
        output = Output(place, kind, recognise)
        if not to_append:
            output.check([glob.escape(file.name)])
        yield output
