"""Loops compiled by Numba once for an install, and loaded ever after without importing it.

Importing Numba and reading its own cache takes longer than a small validation. So a `kernel` is
compiled in a child process to plain object code, which llvmlite alone can load.

A kernel takes floats, ints, the array types below, and named tuples of these. It allocates
nothing, checks no index, and returns a float or nothing.
"""

from rxneval.qc.compiled.arrays import IndexTable, Indices, Matrix, Tensor, Tensor4, Vector, indices
from rxneval.qc.compiled.loader import helper, kernel, load_kernels

__all__ = [
    "IndexTable",
    "Indices",
    "Matrix",
    "Tensor",
    "Tensor4",
    "Vector",
    "helper",
    "indices",
    "kernel",
    "load_kernels",
]
