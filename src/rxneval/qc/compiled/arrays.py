"""The arrays that kernels take: contiguous, and annotated with their type and dimensions."""

from typing import Annotated, Any, TypeAlias, get_args, get_origin

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector: TypeAlias = Annotated[NDArray[np.float64], "float64", 1]
Matrix: TypeAlias = Annotated[NDArray[np.float64], "float64", 2]
Tensor: TypeAlias = Annotated[NDArray[np.float64], "float64", 3]
Tensor4: TypeAlias = Annotated[NDArray[np.float64], "float64", 4]
# Unsigned, so that no lookup has to allow for counting from the end.
Indices: TypeAlias = Annotated[NDArray[np.uint32], "uint32", 1]
IndexTable: TypeAlias = Annotated[NDArray[np.uint32], "uint32", 2]


def indices(values: ArrayLike) -> NDArray[np.uint32]:
    return np.array(values, np.uint32, order="C")


def layout(annotation: Any) -> Any:
    """Return what compiled code relies on in a type, as nested tuples."""
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[1:]
    if hasattr(annotation, "_fields"):
        return tuple((name, layout(kind)) for name, kind in annotation.__annotations__.items())
    return annotation
