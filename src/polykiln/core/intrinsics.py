"""Machine operations for kernels that Python has no word for."""

from typing import Any

from polykiln.core.kernels import intrinsic


@intrinsic
def call_native(typing_context: Any, address: Any, first: Any, second: Any, third: Any) -> Any:
    """Call the C function `void f(void*, void*, void*)` at `address`. All four are 64-bit integers."""
    from llvmlite import ir
    from numba import types

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        function = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * 3)
        builder.call(builder.inttoptr(values[0], function.as_pointer()), values[1:])

    return types.void(types.int64, types.int64, types.int64, types.int64), emit


@intrinsic
def float_bits(typing_context: Any, value: Any) -> Any:
    """The bits of a float32, as an int32. For values that are not negative, they sort as the floats do."""
    from llvmlite import ir
    from numba import types

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], ir.IntType(32))

    return types.int32(types.float32), emit
