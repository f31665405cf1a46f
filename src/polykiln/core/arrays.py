"""Array types that state their element and rank, so that a kernel's annotations are its signature."""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray


class Layout(NamedTuple):
    """A C-contiguous array of this element type and number of dimensions."""

    dtype: type[np.generic]
    ndim: int


Array: TypeAlias = NDArray[Any]

F32_1D: TypeAlias = Annotated[Array, Layout(np.float32, 1)]
F32_2D: TypeAlias = Annotated[Array, Layout(np.float32, 2)]
F32_3D: TypeAlias = Annotated[Array, Layout(np.float32, 3)]
F64_1D: TypeAlias = Annotated[Array, Layout(np.float64, 1)]
F64_2D: TypeAlias = Annotated[Array, Layout(np.float64, 2)]
F64_3D: TypeAlias = Annotated[Array, Layout(np.float64, 3)]
I16_2D: TypeAlias = Annotated[Array, Layout(np.int16, 2)]
I32_1D: TypeAlias = Annotated[Array, Layout(np.int32, 1)]
I32_2D: TypeAlias = Annotated[Array, Layout(np.int32, 2)]
I64_1D: TypeAlias = Annotated[Array, Layout(np.int64, 1)]
I64_2D: TypeAlias = Annotated[Array, Layout(np.int64, 2)]
U8_1D: TypeAlias = Annotated[Array, Layout(np.uint8, 1)]
U8_2D: TypeAlias = Annotated[Array, Layout(np.uint8, 2)]
U8_3D: TypeAlias = Annotated[Array, Layout(np.uint8, 3)]
U16_1D: TypeAlias = Annotated[Array, Layout(np.uint16, 1)]
U16_2D: TypeAlias = Annotated[Array, Layout(np.uint16, 2)]
U16_3D: TypeAlias = Annotated[Array, Layout(np.uint16, 3)]
U32_1D: TypeAlias = Annotated[Array, Layout(np.uint32, 1)]
U32_2D: TypeAlias = Annotated[Array, Layout(np.uint32, 2)]
BOOL_1D: TypeAlias = Annotated[Array, Layout(np.bool_, 1)]
BOOL_2D: TypeAlias = Annotated[Array, Layout(np.bool_, 2)]


def aligned_words(count: int) -> I32_1D:
    """Zeros that start a cache line."""
    spare = np.zeros(count + 16, np.int32)
    return spare[-spare.ctypes.data % 64 // 4 :][:count]
