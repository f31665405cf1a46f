"""What `process.py` and its worker agree on.

Each of a few lanes carries one request at a time. Requests and replies are pickled down a pipe, and their arrays
lie in the lane's part of a block of shared memory.
"""

from typing import NamedTuple

# Enough for some threads to copy while another's dispatch runs.
LANES = 4
LANE_BYTES = 16 << 20
# A dispatch is laid out in rows, as one row may not be long enough: an invocation's number is `y * 65536 + x`.
WORKGROUP_SIZE, INVOCATIONS_PER_ROW = 64, 65_536
PARAMETER_BYTES = 16
# As much as every adapter can bind.
SCRATCH_BYTES = 128 << 20


class GpuError(Exception):
    """There is no GPU, or it cannot go on. The message is a clause that says why."""


class Adapter(NamedTuple):
    name: str
    most_buffer_bytes: int


class Dispatch(NamedTuple):
    """The shader finds its lane in group 0: parameters, inputs, outputs, and scratch space."""

    entry_point: str
    invocations: int
    buffers: tuple[int, ...]  # group 1, read-only
