"""Loops compiled by Numba, and the cache that keeps them.

A `kernel` takes floats, ints, the array types below, and named tuples of these. It allocates
nothing, checks no index, and returns a float or nothing.

Numba's cache alone would miss an edit to a helper in another file, compile in every worker at once,
and crash on a damaged file. So one child process compiles all kernels into a folder that is named
after this package's source, and the folder is used only if its checksum matches.
"""

import hashlib
import importlib
import os
import shutil
import stat
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypeAlias, TypeVar, get_args, get_origin

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rxneval.errors import UnfinishedError

# Arrays are contiguous, and annotated with their type and number of dimensions.
Vector: TypeAlias = Annotated[NDArray[np.float64], "float64", 1]
Matrix: TypeAlias = Annotated[NDArray[np.float64], "float64", 2]
Tensor: TypeAlias = Annotated[NDArray[np.float64], "float64", 3]
Tensor4: TypeAlias = Annotated[NDArray[np.float64], "float64", 4]
Vector32: TypeAlias = Annotated[NDArray[np.float32], "float32", 1]
Matrix32: TypeAlias = Annotated[NDArray[np.float32], "float32", 2]
# Unsigned, so that Numba does not check each lookup for a negative index.
Indices: TypeAlias = Annotated[NDArray[np.uint32], "uint32", 1]
IndexTable: TypeAlias = Annotated[NDArray[np.uint32], "uint32", 2]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])

_NUMBA_OPTIONS = {
    "_nrt": False,  # no reference counting, which slows every loop that takes a row of an array
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}
_PACKAGE = Path(__file__).parent
_HELPERS: list[Callable[..., Any]] = []
_KERNELS: list[Callable[..., Any]] = []
_LOADING = threading.Lock()


def indices(values: ArrayLike) -> NDArray[np.uint32]:
    """Return the values as the array type that kernels take for indices."""
    return np.array(values, np.uint32, order="C")


def helper(function: _Function) -> _Function:
    """Let kernels call this function. Called from Python, it runs uncompiled."""
    _HELPERS.append(function)
    return function


def kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Run a function as machine code, which is loaded at the first call.

    Arguments are given by position. One that does not fit its annotation is a `TypeError`.
    """
    _KERNELS.append(function)
    compiled = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            with _LOADING:
                compiled = _jit(function, _cache_folder())
        return compiled(*arguments)

    return call  # type: ignore[return-value]


def _jit(function: Callable[..., Any], folder: Path) -> Any:
    """Load a kernel from the folder, or compile it and store it there."""
    import numba

    *parameters, _ = function.__annotations__.values()
    with _caching_in(folder):
        return numba.njit(tuple(map(_numba_type, parameters)), cache=True, **_NUMBA_OPTIONS)(
            function
        )


def _numba_type(annotation: Any) -> Any:
    from numba import types

    if get_origin(annotation) is Annotated:
        _, name, dimensions = get_args(annotation)
        return types.Array(getattr(types, name), dimensions, "C")
    if hasattr(annotation, "_fields"):
        fields = [_numba_type(kind) for kind in annotation.__annotations__.values()]
        return types.BaseTuple.from_types(fields, annotation)
    return {float: types.float64, int: types.int64}[annotation]


@contextmanager
def _caching_in(folder: Path) -> Iterator[None]:
    """Change Numba's settings for our kernels only, since the caller may use Numba too."""
    from numba import config

    config.reload_config()  # otherwise Numba may reload it midway, and undo our change
    before = config.CACHE_LOCATOR_CLASSES, config.DISABLE_JIT
    config.CACHE_LOCATOR_CLASSES, config.DISABLE_JIT = f"{__name__}.CacheLocator", False
    CacheLocator.folder = folder
    try:
        yield
    finally:
        config.CACHE_LOCATOR_CLASSES, config.DISABLE_JIT = before


class CacheLocator:
    """Tells Numba where a kernel is stored. Numba's own locators refuse a read-only folder."""

    folder: Path

    def __init__(self, module: str) -> None:
        self._module = module

    @classmethod
    def from_function(cls, function: Callable[..., Any], _file: str) -> "CacheLocator":
        return cls(function.__module__)

    def ensure_cache_path(self) -> None:
        """The folder exists already."""

    def get_cache_path(self) -> str:
        return str(self.folder)

    def get_disambiguator(self) -> str:
        return self._module

    def get_source_stamp(self) -> str:
        return _SOURCE_HASH


def _hash_files(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()


# Taken at import, so that it describes the code that runs, even after an upgrade on disk.
_SOURCE_HASH = _hash_files(list(_PACKAGE.rglob("*.py")))


@cache
def _cache_folder() -> Path:
    """Return a folder with all kernels, compiling them if there is none."""
    name = _cache_name()
    for parent in _cache_parents():
        if _is_complete(parent / name):
            return parent / name
    from filelock import FileLock

    problems = []
    for parent in _cache_parents():
        try:
            parent.mkdir(parents=True, exist_ok=True)
            with FileLock(parent / f"{name}.lock"):
                if not _is_complete(parent / name):
                    _compile_into(parent / name)
        except OSError as error:
            problems.append(f"{parent}: {error.strerror or error}")
        else:
            return parent / name
    raise UnfinishedError(
        f"The compiled engine could not be stored ({'; '.join(problems)}). "
        "Set TMPDIR to a writable folder with free space."
    )


def _cache_name() -> str:
    """Return a name that changes with anything that the machine code depends on."""
    import llvmlite.binding as llvm
    import numba

    processor = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    cpu_options = numba.config.CPU_NAME, numba.config.CPU_FEATURES, numba.config.ENABLE_AVX
    versions = numba.__version__, sys.implementation.cache_tag, llvm.get_process_triple()
    description = repr((_SOURCE_HASH, processor, cpu_options, versions))
    return f"kernels-{hashlib.sha256(description.encode()).hexdigest()[:16]}"


def _cache_parents() -> Iterator[Path]:
    """Yield the folders where the kernels may be stored, in order of preference."""
    yield _PACKAGE / "__pycache__"
    from platformdirs import user_cache_path

    yield user_cache_path("rxneval")
    if sys.platform != "win32":
        # Code is run from here, so it must be a folder that nobody else can write to.
        folder = Path(tempfile.gettempdir()) / f"rxneval-kernels-{os.getuid()}"
        with suppress(OSError):
            folder.mkdir(mode=0o700, exist_ok=True)
            status = folder.lstat()
            is_private = status.st_uid == os.getuid() and not status.st_mode & 0o077
            if stat.S_ISDIR(status.st_mode) and is_private:
                yield folder


def _checksum(folder: Path) -> bytes:
    return _hash_files(list(folder.glob("*.nb[ic]"))).encode()


def _is_complete(folder: Path) -> bool:
    try:
        return (folder / "checksum").read_bytes() == _checksum(folder)
    except OSError:
        return False


def _compile_into(folder: Path) -> None:
    """Replace the folder with newly compiled kernels. Raises `OSError` if it cannot be written."""
    for damaged_or_unfinished in folder, *folder.parent.glob(f"{folder.name}.part*"):
        shutil.rmtree(damaged_or_unfinished, ignore_errors=True)
    partial = folder.with_name(f"{folder.name}.part{os.getpid()}")
    partial.mkdir()
    print("Compiling the engine for this processor. This happens once.", file=sys.stderr)
    # In a child, so that the compiler's memory and LLVM's options do not stay in this process.
    program = f"import sys, {__name__} as module; module.compile_all(*sys.argv[1:])"
    try:
        process = subprocess.run(
            [sys.executable, "-P", "-c", program, str(partial), _SOURCE_HASH],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_DISABLE_JIT": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if process.stdout.startswith("errno "):
            number = int(process.stdout.split()[1])
            raise OSError(number, os.strerror(number))
        if process.returncode:
            raise UnfinishedError(f"The engine could not be compiled: {process.stderr[-2000:]}")
        (partial / "checksum").write_bytes(_checksum(partial))
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def compile_all(folder: str, source_hash: str) -> None:
    """Compile every kernel of this package into `folder`. This runs in the child process."""
    import llvmlite.binding as llvm
    from numba.extending import register_jitable

    if source_hash != _SOURCE_HASH:
        sys.exit("rxneval was changed while it ran. Start it again.")
    # Our loops are short: unrolled vector code would leave most of each to its scalar tail.
    llvm.set_option("", "-force-vector-interleave=1")
    for file in sorted(_PACKAGE.rglob("*.py")):
        if b"@kernel" in file.read_bytes():  # the others may import a library that is optional
            parts = file.relative_to(_PACKAGE).with_suffix("").parts
            importlib.import_module(".".join([str(__package__), *parts]))
    for function in _HELPERS:
        register_jitable(forceinline=True, no_cpython_wrapper=True, **_NUMBA_OPTIONS)(function)
    try:
        for function in _KERNELS:
            _jit(function, Path(folder))
    except OSError as error:
        print("errno", error.errno)  # for the parent, which then tries its next folder
