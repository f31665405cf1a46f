"""Lets rays pass through chosen sides of chosen faces, by a function that Embree calls at each hit.

Tracing on from beyond a rejected hit would also skip whatever coincides with it, such as a sheet's other side.
"""

from typing import Any

import numpy as np

from polykiln.core.arrays import U8_1D, aligned_words
from polykiln.core.kernels import intrinsic, kernel

STOPS_AT_FRONT, STOPS_AT_BACK = 1, 2

_INVOKE_FILTER, _ALL_FEATURES = 2, -1
# Embree's context is its instance stacks. The address of the faces' flags follows them, at this 64-bit word.
_STOPS_IN_CONTEXT = 8
# 64-bit words of RTCFilterFunctionNArguments, and rows of RTCRayN and RTCHitN.
_VALID, _CONTEXT, _RAYS, _HITS, _LANES = 0, 2, 3, 4, 5
_DIRECTION, _NORMAL, _FACE = 4, 0, 5


class FaceFilter:
    """Embree's `arguments` for a query, and all that they point to. Threads may share one."""

    def __init__(self, stops: U8_1D) -> None:
        self.stops = np.ascontiguousarray(stops, np.uint8)
        self._context = np.full(_STOPS_IN_CONTEXT + 1, -1, np.int64)
        self._context[_STOPS_IN_CONTEXT] = self.stops.ctypes.data
        self.arguments = aligned_words(8)
        self.arguments[:2] = _INVOKE_FILTER, _ALL_FEATURES
        self.arguments.view(np.int64)[1:3] = self._context.ctypes.data, _filter_address()


@kernel
def _filter_address() -> int:
    address: int = _define_filter()
    return address


@intrinsic
def _define_filter(typing_context: Any) -> Any:
    """Written as IR, since a kernel does not have C's calling convention."""
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils

    byte, word, address, real = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.FloatType()

    def emit(context: Any, caller: Any, signature: Any, values: Any) -> Any:
        function = ir.Function(caller.module, ir.FunctionType(ir.VoidType(), [address]), "polykiln_face_filter")
        function.linkage = "internal"
        code = ir.IRBuilder(function.append_basic_block())

        def item(array: Any, kind: Any, index: Any) -> Any:
            return code.gep(code.inttoptr(array, kind.as_pointer()), [index])

        valid, query, rays, hits = (
            code.load(item(function.args[0], address, word(field))) for field in (_VALID, _CONTEXT, _RAYS, _HITS)
        )
        lanes = code.load(item(function.args[0], word, word(2 * _LANES)))
        stops = code.load(item(query, address, word(_STOPS_IN_CONTEXT)))
        with cgutils.for_range(code, lanes, intp=word) as loop:

            def read(rows: Any, kind: Any, row: int) -> Any:
                return code.load(item(rows, kind, code.add(code.mul(lanes, word(row)), loop.index)))

            with code.if_then(code.icmp_signed("!=", read(valid, word, 0), word(0))):
                x, y, z = (code.fmul(read(rays, real, _DIRECTION + k), read(hits, real, _NORMAL + k)) for k in range(3))
                is_at_front = code.fcmp_ordered("<", code.fadd(code.fadd(x, y), z), real(0))
                side = code.select(is_at_front, byte(STOPS_AT_FRONT), byte(STOPS_AT_BACK))
                stopping = code.and_(code.load(item(stops, byte, read(hits, word, _FACE))), side)
                code.store(code.sext(code.icmp_signed("!=", stopping, byte(0)), word), item(valid, word, loop.index))
        code.ret_void()
        return caller.ptrtoint(function, address)

    return types.int64(), emit
