"""Where object code is kept, and having it compiled by one process while the others wait."""

import os
import stat
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rxneval.errors import UnfinishedError

_BESIDE_THE_SOURCE = Path(__file__).with_name("__pycache__")


def object_files(modules: dict[str, str]) -> list[Path]:
    """Return a file for each symbol, given with the module that defines its kernel."""
    for folder in _folders():
        paths = [folder / f"{symbol}.o" for symbol in modules]
        if all(path.exists() for path in paths):
            return paths
        if _is_writable(folder):
            from filelock import FileLock

            with FileLock(folder / "compiling.lock"):
                if not all(path.exists() for path in paths):
                    _compile(folder, sorted(set(modules.values())))
            if not all(path.exists() for path in paths):
                raise UnfinishedError("rxneval was changed while it ran. Start it again.")
            return paths
    raise UnfinishedError("No folder can hold the compiled engine. Set TMPDIR to a writable one.")


def _folders() -> Iterator[Path]:
    yield _BESIDE_THE_SOURCE
    from platformdirs import user_cache_path

    yield user_cache_path("rxneval") / "kernels"
    if sys.platform != "win32":
        # Code is run from here, so it must be a folder that nobody else can write to.
        folder = Path(tempfile.gettempdir()) / f"rxneval-kernels-{os.getuid()}"
        with suppress(OSError):
            folder.mkdir(mode=0o700, exist_ok=True)
            found = folder.lstat()
            if (found.st_uid, found.st_mode & 0o170077) == (os.getuid(), stat.S_IFDIR):
                yield folder


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _compile(folder: Path, modules: list[str]) -> None:
    print("Compiling the engine for this processor. This happens once.", file=sys.stderr)
    # The user's settings for Numba, such as another processor or no compilation, are not for us.
    environment = {name: text for name, text in os.environ.items() if not name.startswith("NUMBA_")}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    done = subprocess.run(
        [sys.executable, "-P", "-m", "rxneval.qc.compiled.compiler", str(folder), *modules],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise UnfinishedError(f"The engine could not be compiled: {done.stderr[-2000:]}")
