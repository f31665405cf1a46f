"""A GPU, driven through a process of its own.

wgpu aborts its process when a device is lost, and drivers crash and hang. Here any of those is a `GpuError`.
"""

import contextlib
import mmap
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.parallel import parallel_map, ranges
from polykiln.core.processes import start_worker
from polykiln.gpu.protocol import LANE_BYTES, LANES, Adapter, Dispatch, GpuError

# No request takes a tenth of this on a device that works.
_PATIENCE_SECONDS = 60.0


class Gpu:
    """Safe to call from many threads. The process, and all that it holds, ends with this object."""

    def __init__(self) -> None:
        """Returns at once, while the process starts. Call `open` next."""
        try:
            self._worker, memory = _start_worker()
        except OSError as error:
            raise GpuError(f"its process could not start: {error.strerror}") from error
        self._memory = np.frombuffer(memory, np.uint8).reshape(LANES, LANE_BYTES)
        self._replies: list[queue.SimpleQueue[Any]] = [queue.SimpleQueue() for _ in range(LANES)]
        self._free_lanes: queue.SimpleQueue[int] = queue.SimpleQueue()
        for lane in range(LANES):
            self._free_lanes.put(lane)
        self._sending = threading.Lock()
        self._failure: str | None = None
        self.close = weakref.finalize(self, self._worker.kill)
        threading.Thread(target=_pass_on_replies, args=(self._worker, self._replies), daemon=True).start()

    def open(self, *, allow_software: bool) -> Adapter | None:
        """Take the best adapter, if there is one."""
        with self._lane() as lane:
            adapter: Adapter | None = self._ask(lane, "open", allow_software)
        return adapter

    def compile(self, source: str, entry_points: Sequence[str], *, buffer_count: int) -> None:
        with self._lane() as lane:
            self._ask(lane, "compile", source, entry_points, buffer_count)

    def upload(self, count: int, row_bytes: int, rows: Callable[[slice], Array]) -> int:
        """A new buffer of `count` rows. They are asked for a few at a time, on all cores, and never held whole."""
        with self._lane() as lane:
            buffer: int = self._ask(lane, "allocate", count * row_bytes)

        def write(span: tuple[int, int]) -> None:
            piece = rows(slice(*span))
            with self._lane(piece) as lane:
                self._ask(lane, "write", buffer, span[0] * row_bytes, piece.nbytes)

        parallel_map(write, ranges(count, LANE_BYTES // row_bytes))
        return buffer

    def run(self, dispatches: Sequence[Dispatch], parameters: bytes, inputs: Array, outputs: Sequence[Array]) -> float:
        """Fill `outputs`, which the shader writes one after another. Returns the seconds that the GPU took."""
        with self._lane(inputs) as lane:
            ends = np.cumsum([output.nbytes for output in outputs]).tolist()
            seconds: float = self._ask(lane, "run", dispatches, parameters, inputs.nbytes, ends[-1])
            for output, end in zip(outputs, ends, strict=True):
                output[...] = np.ndarray(output.shape, output.dtype, self._memory[lane, end - output.nbytes :])
        return seconds

    @contextlib.contextmanager
    def _lane(self, contents: Array | None = None) -> Iterator[int]:
        lane = self._free_lanes.get()
        try:
            if contents is not None:
                np.ndarray(contents.shape, contents.dtype, self._memory[lane])[...] = contents
            yield lane
        finally:
            self._free_lanes.put(lane)

    def _ask(self, lane: int, method: str, *arguments: Any) -> Any:
        if self._failure:
            raise GpuError(self._failure)
        assert self._worker.stdin
        # If the pipe is broken, the reply will say so.
        with self._sending, contextlib.suppress(OSError, ValueError):
            self._worker.stdin.write(pickle.dumps((lane, method, arguments)))
            self._worker.stdin.flush()
        try:
            reply = self._replies[lane].get(timeout=_PATIENCE_SECONDS)
        except queue.Empty:
            reply = GpuError("it stopped answering")
        except BaseException:
            # Otherwise this lane's next request would get this one's reply.
            self._failure = "it was interrupted"
            self.close()
            raise
        if isinstance(reply, GpuError):
            self._failure = self._failure or str(reply)
            self.close()
            raise GpuError(self._failure)
        return reply


def _start_worker() -> tuple["subprocess.Popen[bytes]", mmap.mmap]:
    def start(memory_name: str, inherited: Sequence[int]) -> "subprocess.Popen[bytes]":
        return start_worker("polykiln.gpu.worker", memory_name, inherited=inherited)

    if sys.platform == "win32":
        name = f"polykiln-{uuid.uuid4().hex}"
        memory = mmap.mmap(-1, LANES * LANE_BYTES, tagname=name)
        return start(name, []), memory
    # Not `multiprocessing.shared_memory`: a container's /dev/shm is smaller than this, and overrunning it is fatal.
    with tempfile.TemporaryFile() as file:
        file.write(bytes(LANES * LANE_BYTES))  # so that a full disk is an error here, and not a signal later
        file.flush()
        return start(str(file.fileno()), [file.fileno()]), mmap.mmap(file.fileno(), 0)


def _pass_on_replies(worker: "subprocess.Popen[bytes]", replies: Sequence["queue.SimpleQueue[Any]"]) -> None:
    assert worker.stdout
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError), worker:
        try:
            while True:
                lane, reply = pickle.load(worker.stdout)
                replies[lane].put(reply)
        finally:
            for waiting in replies:
                waiting.put(GpuError("the device was lost, or its driver crashed"))
