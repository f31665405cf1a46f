"""Numbers of any size as bytes: seven bits to each, the lowest first, with the top bit set on all but the last."""

import numpy as np

from polykiln.core.arrays import I64_1D, U8_1D, Array
from polykiln.core.kernels import inline, kernel

MOST_BYTES = 7  # so that no sum of a few of them overflows


def number_bytes(numbers: Array) -> U8_1D:
    data = np.empty(MOST_BYTES * numbers.size, np.uint8)
    return data[: _put_numbers(np.ascontiguousarray(numbers, np.int64).reshape(-1), data)]


@kernel
def _put_numbers(numbers: I64_1D, data: U8_1D) -> int:
    at = 0
    for index in range(len(numbers)):
        rest = numbers[index]
        for _ in range(MOST_BYTES - 1):
            if rest < 128:
                break
            data[at] = rest & 127 | 128
            at, rest = at + 1, rest >> 7
        data[at] = rest
        at += 1
    return at


@inline
def take_number(data: U8_1D, at: int) -> tuple[int, int]:
    """With where the next one starts, which is past the end of `data` from the first bad number on."""
    number = 0
    for place in range(MOST_BYTES):
        if at + place >= len(data):
            break
        byte = np.int64(data[at + place])
        number |= (byte & 127) << 7 * place  # type: ignore[assignment]
        if byte < 128:
            return number, at + place + 1
    return 0, len(data) + 1


@inline
def folded(signed: int) -> int:
    """0, -1, 1, -2 and so on become 0, 1, 2, 3."""
    return signed << 1 ^ signed >> 63


@inline
def unfolded(number: int) -> int:
    return number >> 1 ^ -(number & 1)
