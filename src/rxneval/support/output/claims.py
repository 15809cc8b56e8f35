"""Deciding what a command may replace: only files that it wrote and that are unchanged."""

import glob
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rxneval.support.output.transaction import (
    Manifest,
    OutputFolder,
    Plan,
    checksum,
    locked,
    overwrite_error,
    read_state,
)


class Output:
    """One kind of output in a locked folder. Get one from `claim_folder` or `claim_file`."""

    def __init__(self, target: OutputFolder, kind: str) -> None:
        self._target = target
        self._kind = kind
        file = target.manifest_file(kind)
        self._manifest = read_state(Manifest, file) if file.exists() else Manifest()

    def check(self, patterns: Iterable[str], inputs: Sequence[Path | None] = ()) -> None:
        """Raise now the InputError that `replacing` would raise after the work is done.

        Args:
            patterns: Glob patterns of the files that may be written.
            inputs: Files that the command reads, and so must never replace.
        """
        folder = self._target.folder
        names = set(self._manifest.files)
        for pattern in patterns:
            names.update(glob.glob(pattern, root_dir=folder))  # noqa: PTH207 (keeps broken links)
            self._target.require_plain_folders(pattern)
        input_files = {path.resolve() for path in inputs if path}
        for name in sorted(names):
            if (folder / name).resolve() in input_files:
                raise overwrite_error(folder / name, "is this command's input")
        for name in sorted(names):
            self._target.require_replaceable(name, self._manifest)

    @contextmanager
    def replacing(self, *, keep_others: bool = False) -> Iterator[Path]:
        """Yield an empty folder to write in. On exit, its files replace the earlier output.

        With `keep_others`, an earlier file stays if it is not written again, or if it is written
        with the same content as last time (even if the user has edited it since).
        """
        target = self._target
        try:
            target.staged_files.mkdir(parents=True)
            yield target.staged_files
            plan = self._plan(keep_others)
            if plan.changed:
                target.commit(plan)
                self._manifest = plan.after
        finally:
            if not target.plan_file.exists():
                shutil.rmtree(target.staging, ignore_errors=True)

    def append(self, name: str, lines: str) -> None:
        """Append lines to a file atomically. Its existing content stays, byte for byte."""
        file, temporary = self._target.folder / name, self._target.staging / "longer"
        content = file.read_bytes() if file.exists() else b""
        if content and not lines:
            return
        try:
            temporary.parent.mkdir()
            with temporary.open("wb") as copy:
                copy.write(content)
                if content and not content.endswith(b"\n"):
                    copy.write(b"\n")
                copy.write(lines.encode())
                copy.flush()
                os.fsync(copy.fileno())
            if content:
                shutil.copymode(file, temporary)
            temporary.replace(file)
        finally:
            shutil.rmtree(temporary.parent, ignore_errors=True)

    def _plan(self, keep_others: bool) -> Plan:
        target, before = self._target, self._manifest
        files = dict(before.files) if keep_others else {}
        changed = []
        for path in sorted(target.staged_files.rglob("*")):
            new_digest = checksum(path)
            if new_digest is None:
                continue
            name = path.relative_to(target.staged_files).as_posix()
            digest_on_disk = checksum(target.folder / name)
            if digest_on_disk == new_digest and name not in before.files:
                continue  # the user's own identical copy stays the user's
            files[name] = new_digest
            is_same_output = before.files.get(name) == new_digest
            can_stay = digest_on_disk == new_digest or (digest_on_disk is not None and keep_others)
            if not (is_same_output and can_stay):
                changed.append(name)
        changed += sorted(before.files.keys() - files.keys())
        for name in changed:
            target.require_replaceable(name, before)
        after = Manifest(files=files)
        return Plan(kind=self._kind, before=before, after=after, changed=tuple(changed))


@contextmanager
def claim_folder(
    folder: Path,
    kind: str,
    patterns: Iterable[str] | None,
    *,
    inputs: Sequence[Path | None] = (),
) -> Iterator[Output]:
    """Lock a folder before the work begins, and check that its output can be written.

    Args:
        folder: The output folder, which is created if necessary.
        kind: The name of this kind of output. Each kind has its own manifest.
        patterns: Glob patterns of the files that may be written. None skips the check.
        inputs: Files that the command reads, and so must never replace.

    Raises:
        InputError: The folder is locked or not writable, or a user's file would be replaced.
    """
    with locked(folder) as target:
        output = Output(target, kind)
        if patterns is not None:
            output.check(patterns, inputs)
        yield output


@contextmanager
def claim_file(file: Path, *, to_append: bool = False) -> Iterator[Output]:
    """Lock one file, and leave the rest of its folder to other commands."""
    kind = f"file-{hashlib.sha256(os.fsencode(file.name)).hexdigest()[:16]}"
    with locked(file.parent, kind, shown=file) as target:
        output = Output(target, kind)
        if not to_append:
            output.check([glob.escape(file.name)])
        yield output
