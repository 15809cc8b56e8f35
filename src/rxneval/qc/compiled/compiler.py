"""A program that writes the object code of some modules' kernels: FOLDER MODULE..."""

import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import register_jitable

from rxneval.qc.compiled.loader import HELPERS, KERNELS, symbol_of, target_machine

# No reference counts and no exceptions, so that the code needs nothing of Numba's to run.
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}

_BYTE, _INT, _SIZE = ir.IntType(8), ir.IntType(32), cgutils.intp_t
_POINTER, _HEAD = _BYTE.as_pointer(), ir.ArrayType(_BYTE, object.__basicsize__)
# The starts of PyArray_Descr and PyArrayObject in NumPy's C interface.
_DTYPE = ir.LiteralStructType([_HEAD, _POINTER, _BYTE, _BYTE])
_ARRAY = ir.LiteralStructType(
    [_HEAD, _POINTER, _INT, _SIZE.as_pointer(), _POINTER, _POINTER, _DTYPE.as_pointer(), _INT]
)
_DATA, _DIMENSIONS, _SHAPE, _DESCRIPTION, _FLAGS, _TYPE_LETTER = 1, 2, 3, 6, 7, 3
_C_CONTIGUOUS = 1


def _numba_type(annotation: Any) -> Any:
    if get_origin(annotation) is Annotated:
        _, name, dimensions = get_args(annotation)
        return types.Array(getattr(types, name), dimensions, "C")
    if hasattr(annotation, "_fields"):
        fields = [_numba_type(kind) for kind in annotation.__annotations__.values()]
        return types.BaseTuple.from_types(fields, annotation)
    return {float: types.float64, int: types.int64}[annotation]


class _Reader:
    """Emits code that reads Python objects as native values. A wrong array is a TypeError."""

    def __init__(self, context: Any, builder: Any) -> None:
        self._context, self._builder = context, builder
        self._python = context.get_python_api(builder)

    def read(self, value: Any, kind: Any) -> Any:
        if isinstance(kind, types.Array):
            return self._array(value, kind)
        if isinstance(kind, types.BaseTuple):
            self._require(self._python.tuple_size(value), len(kind))
            items = [
                self.read(self._python.tuple_getitem(value, place), field)
                for place, field in enumerate(kind)
            ]
            return self._context.make_tuple(self._builder, kind, items)
        if kind == types.float64:
            return self._python.float_as_double(value)
        return self._python.long_as_longlong(value)

    def _array(self, value: Any, kind: Any) -> Any:
        builder = self._builder
        found = builder.bitcast(value, _ARRAY.as_pointer())

        def field(structure: Any, place: int) -> Any:
            return builder.load(cgutils.gep_inbounds(builder, structure, 0, place))

        self._require(field(found, _DIMENSIONS), kind.ndim)
        self._require(builder.and_(field(found, _FLAGS), _INT(_C_CONTIGUOUS)), _C_CONTIGUOUS)
        dtype = np.dtype(kind.dtype.name)
        self._require(field(field(found, _DESCRIPTION), _TYPE_LETTER), ord(dtype.char))
        lengths = field(found, _SHAPE)
        shape = [builder.load(cgutils.gep(builder, lengths, axis)) for axis in range(kind.ndim)]
        strides = [_SIZE(dtype.itemsize)]
        for length in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], length))
        array = self._context.make_array(kind)(self._context, builder)
        data = builder.bitcast(field(found, _DATA), array.data.type)
        self._context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
        )
        return array._getvalue()

    def _require(self, value: Any, expected: int) -> None:
        with cgutils.if_unlikely(
            self._builder, self._builder.icmp_signed("!=", value, value.type(expected))
        ):
            refusal = ir.FunctionType(_INT, [])
            module = self._builder.module
            self._builder.call(
                cgutils.get_or_insert_function(module, refusal, "PyErr_BadArgument"), []
            )
            self._builder.ret(_POINTER(None))


def object_code(function: Callable[..., Any]) -> bytes:
    """Return code with one symbol: a function as a C extension would define it."""
    *parameters, returned = function.__annotations__.values()
    kinds = tuple(map(_numba_type, parameters))
    signature = (types.float64 if returned else types.void)(*kinds)
    compiled = numba.njit(signature, **_OPTIONS)(function).overloads[kinds]
    context = compiled.target_context
    module = context.create_module("entry")
    entry = ir.Function(module, ir.FunctionType(_POINTER, [_POINTER] * 2), symbol_of(function))
    builder = ir.IRBuilder(entry.append_basic_block())
    reader = _Reader(context, builder)
    arguments = cgutils.unpack_tuple(builder, reader.read(entry.args[1], types.Tuple(kinds)))
    body = context.declare_function(module, compiled.fndesc)
    _, value = context.call_conv.call_function(
        builder, body, signature.return_type, kinds, arguments
    )
    python = context.get_python_api(builder)
    builder.ret(python.float_from_double(value) if returned else python.make_none())
    linked = llvm.parse_assembly(str(module))
    linked.link_in(llvm.parse_assembly(compiled.library.get_llvm_str()))
    for each in [*linked.functions, *linked.global_variables]:
        if not each.is_declaration and each.name != entry.name:
            each.linkage = "internal"
    for each in linked.functions:
        if each.is_declaration and each.name.startswith(("numba", "NRT")):
            raise TypeError(f"{function.__name__} needs {each.name} from Numba's runtime.")
    return target_machine().emit_object(linked)


def main(folder: Path, modules: list[str]) -> None:
    # Our loops are short: unrolled vector code would leave most of each to its scalar tail.
    llvm.set_option("", "-force-vector-interleave=1")
    for module in modules:
        importlib.import_module(module)
    for function in HELPERS:
        register_jitable(forceinline=True, **_OPTIONS)(function)
    for function in KERNELS:
        if not (path := folder / f"{symbol_of(function)}.o").exists():
            with path.with_suffix(".part").open("wb") as part:
                part.write(object_code(function))
                part.flush()
                os.fsync(part.fileno())
            path.with_suffix(".part").replace(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
