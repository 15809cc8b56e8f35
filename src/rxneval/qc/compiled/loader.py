"""Marking functions for compilation, and calling their machine code."""

import ctypes
import hashlib
import sys
import threading
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from rxneval.qc.compiled.arrays import layout
from rxneval.qc.compiled.store import object_files

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])

HELPERS: list[Callable[..., Any]] = []
KERNELS: list[Callable[..., Any]] = []
_entries: dict[Callable[..., Any], Callable[..., Any]] = {}
_LOADING = threading.Lock()


def helper(function: _Function) -> _Function:
    """Let kernels call a function. From Python it stays as it is."""
    HELPERS.append(function)
    return function


def kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Run a function as machine code. Its arguments are given by position."""
    KERNELS.append(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if function not in _entries:
            load_kernels()
        return _entries[function](*arguments)

    return call  # type: ignore[return-value]


def load_kernels() -> None:
    """Load every kernel that has been imported, first compiling those that never were."""
    with _LOADING:
        waiting = {symbol_of(each): each for each in KERNELS if each not in _entries}
        if not waiting:
            return
        import llvmlite.binding as llvm

        linker = _linker()
        for path in object_files({name: each.__module__ for name, each in waiting.items()}):
            linker.add_object_file(llvm.ObjectFileRef.from_data(path.read_bytes()))
        linker.finalize_object()
        for name, each in waiting.items():
            _entries[each] = _builtin(name, linker.get_function_address(name))


class _MethodDefinition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("documentation", ctypes.c_char_p),
    )


def _builtin(name: str, address: int) -> Callable[..., Any]:
    """Wrap machine code as Python wraps a C extension's. A call through ctypes is far slower."""
    takes_a_tuple, pointer = 1, ctypes.c_void_p
    definition = _MethodDefinition(name.encode(), address, takes_a_tuple)
    make = ctypes.PYFUNCTYPE(ctypes.py_object, pointer, ctypes.py_object, pointer)
    # Bound to its definition, the function keeps it alive.
    return make(("PyCFunction_NewEx", ctypes.pythonapi))(ctypes.byref(definition), definition, None)


def symbol_of(function: Callable[..., Any]) -> str:
    """Return a name that changes with anything that the machine code depends on."""
    signature = [layout(kind) for kind in function.__annotations__.values()]
    described = repr((_platform(), signature, _meaning(function)))
    return f"{function.__name__.strip('_')}_{hashlib.sha256(described.encode()).hexdigest()[:20]}"


def _meaning(value: Any) -> Any:
    if value in HELPERS or value in KERNELS:
        code, scope = value.__code__, value.__globals__
        used = [_meaning(scope[name]) for name in code.co_names if name in scope]
        return code.co_code, code.co_consts, code.co_names, used
    return value if isinstance(value, int | float | tuple) else None


@cache
def target_machine() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(
        cpu=llvm.get_host_cpu_name(),
        features=llvm.get_host_cpu_features().flatten(),
        opt=3,
        reloc="static" if target.name.startswith("x86") else "default",
        codemodel="jitdefault",
        jit=True,
    )


@cache
def _platform() -> str:
    import llvmlite
    import llvmlite.binding as llvm

    processor = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    compiler = hashlib.sha256(Path(__file__).with_name("compiler.py").read_bytes()).hexdigest()
    versions = llvmlite.__version__, sys.implementation.cache_tag, object.__basicsize__
    return repr((llvm.get_process_triple(), processor, versions, compiler))


@cache
def _linker() -> Any:
    """The code lives as long as this does. It finds `exp` and the like in the running process."""
    import llvmlite.binding as llvm

    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
