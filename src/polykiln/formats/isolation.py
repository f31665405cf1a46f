"""Runs native decoders in child processes, where a crash, a hang or a runaway allocation is only an error."""

import atexit
import contextlib
import faulthandler
import os
import pickle
import pkgutil
import queue
import signal
import subprocess
import sys
from collections import defaultdict
from typing import Any

import numpy as np

from polykiln.core.errors import PolykilnError
from polykiln.core.processes import start_worker, take_pipes

# Far more than a sound file of the same size needs.
_BASE_SECONDS, _SECONDS_PER_BYTE = 6.0, 3e-6
_BASE_MEMORY, _MEMORY_PER_BYTE = 1 << 30, 200
# A busy machine or a slow disk stretches the clock, but not the CPU time.
_CLOCK_PER_CPU_SECOND = 5
_WATCHDOG_STATUS = 1  # faulthandler's

# By our own process id, since a fork must not share its parent's workers.
_idle: "dict[int, queue.SimpleQueue[subprocess.Popen[bytes]]]" = defaultdict(queue.SimpleQueue)


def isolated(function: str, *arguments: Any, subject: str, size: int, reuse: bool = False) -> Any:
    """The result of the function named as "package.module:function", on an input of `size` bytes.

    Messages call the input `subject`. With `reuse`, the process is kept for later calls.
    """
    worker = _take_worker()
    assert worker.stdin and worker.stdout
    outcome, value = "crashed", None
    try:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump((function, arguments, size), worker.stdin, protocol=5)
            worker.stdin.flush()
            outcome, value = pickle.load(worker.stdout)
    finally:
        if reuse and outcome in ("done", "refused"):
            _idle[os.getpid()].put(worker)
        else:
            _stop(worker, grace_seconds=1 if outcome == "crashed" else 0)
    if outcome == "done":
        return value
    if outcome == "refused":
        raise PolykilnError(value)
    if outcome == "memory":
        raise PolykilnError(
            f"{subject} needs too much memory to decode, and may be damaged. Export it again, or split it."
        )
    # On Windows, a worker that we stop ourselves has the watchdog's status too.
    is_late = worker.returncode == _WATCHDOG_STATUS or (
        sys.platform != "win32" and worker.returncode == -signal.SIGPROF
    )
    if outcome == "crashed" and is_late:
        raise PolykilnError(f"{subject} takes too long to decode, and may be damaged. Export it again.")
    detail = f"failed with {value}" if outcome == "failed" else "crashed"
    raise PolykilnError(f"{subject} is damaged or too large: its decoder {detail}. Export it again.")


def allow(size: int) -> None:
    """In a worker: from now, the time and memory that an input of this many bytes may take."""
    seconds = _BASE_SECONDS + _SECONDS_PER_BYTE * size
    faulthandler.dump_traceback_later(_CLOCK_PER_CPU_SECOND * seconds, exit=True)  # it needs no GIL
    if sys.platform != "win32":
        import resource

        signal.setitimer(signal.ITIMER_PROF, seconds)
        most, ceiling = _BASE_MEMORY + _MEMORY_PER_BYTE * size, resource.getrlimit(resource.RLIMIT_DATA)[1]
        with contextlib.suppress(ValueError):  # macOS refuses
            resource.setrlimit(
                resource.RLIMIT_DATA, (most if ceiling == resource.RLIM_INFINITY else min(most, ceiling), ceiling)
            )


def _take_worker() -> "subprocess.Popen[bytes]":
    with contextlib.suppress(queue.Empty):
        while (worker := _idle[os.getpid()].get_nowait()).poll() is not None:
            _stop(worker)
        return worker
    return start_worker(__name__)


def _stop(worker: "subprocess.Popen[bytes]", grace_seconds: float = 0) -> None:
    """The grace lets a dying process leave its own status."""
    with contextlib.suppress(OSError), worker:
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                worker.wait(grace_seconds)
        finally:
            worker.kill()
    worker.wait()


@atexit.register
def _stop_idle_workers() -> None:
    while not _idle[os.getpid()].empty():
        _stop(_idle[os.getpid()].get())


def serve() -> None:
    """Answer requests until the input closes."""
    requests, replies = take_pipes()
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(ValueError):  # so that `allow` stays within a soft limit of the user's too
            resource.setrlimit(resource.RLIMIT_DATA, (resource.getrlimit(resource.RLIMIT_DATA)[0],) * 2)
    try:
        while True:
            reply = _answer(*pickle.load(requests))
            faulthandler.cancel_dump_traceback_later()
            if sys.platform != "win32":
                signal.setitimer(signal.ITIMER_PROF, 0)
            pickle.dump(reply, replies, protocol=5)
            replies.flush()
            del reply  # an idle worker must not hold on to an image
    finally:
        os._exit(0)  # ufbx crashes when its objects are freed


def _answer(function: str, arguments: tuple[Any, ...], size: int) -> tuple[str, Any]:
    try:
        call = pkgutil.resolve_name(function)
        allow(size)
        with np.errstate(all="ignore"):
            return "done", call(*arguments)
    except PolykilnError as error:
        return "refused", str(error)
    except MemoryError:
        return "memory", None
    except ImportError as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        return "refused", f"a library that reading it needs does not load ({cause}). Install that library again."
    except Exception as error:
        return "failed", type(error).__name__


if __name__ == "__main__":
    serve()
