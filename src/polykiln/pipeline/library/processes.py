"""The processes that run a batch's tasks on this machine."""

import contextlib
import pickle
import signal
import subprocess
import threading

from polykiln.core.processes import start_worker
from polykiln.pipeline.library.tasks import Answer, Task

# An idle process keeps much of its peak. Past this, starting another costs little beside the build.
_RETIRE_PAST_BYTES = 1e9


class WorkerLost(Exception):
    """The process died, which the asset may or may not be to blame for. The message says how."""


class Processes:
    """Workers that are kept from task to task. They are new interpreters, so the caller's script is never imported."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[subprocess.Popen[bytes]] = []
        self._busy: set[subprocess.Popen[bytes]] = set()
        self._is_closed = False

    def run(self, task: Task) -> Answer:
        """Any thread may call it."""
        worker = self._take(task)
        assert worker.stdin and worker.stdout
        try:
            pickle.dump(task, worker.stdin, protocol=5)
            worker.stdin.flush()
            answer: Answer = pickle.load(worker.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            with contextlib.suppress(subprocess.TimeoutExpired):
                worker.wait(1)  # so that it leaves its own status
            self._release(worker, keep=False)
            raise WorkerLost(_cause(worker.returncode)) from None
        self._release(worker, keep=task.peak < _RETIRE_PAST_BYTES)
        return answer

    def _take(self, task: Task) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._is_closed:
                raise WorkerLost("was stopped")
            # A large task may have been given the memory that the idle ones hold.
            while self._idle and (self._idle[-1].poll() is not None or task.peak >= _RETIRE_PAST_BYTES):
                _stop(self._idle.pop())
            try:
                worker = self._idle.pop() if self._idle else start_worker(f"{__package__}.worker")
            except OSError as error:
                raise WorkerLost(f"could not start: {error.strerror}") from None
            self._busy.add(worker)
            return worker

    def _release(self, worker: "subprocess.Popen[bytes]", *, keep: bool) -> None:
        with self._lock:
            self._busy.remove(worker)
            if keep and not self._is_closed:
                self._idle.append(worker)
            else:
                _stop(worker)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for worker in self._busy:
                worker.kill()
            while self._idle:
                _stop(self._idle.pop())


def _stop(worker: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(OSError), worker:
        worker.kill()
    worker.wait()


def _cause(status: int) -> str:
    name = {-each.value: each.name for each in signal.Signals}.get(status)
    if name == "SIGKILL":
        return "was killed, most likely because memory ran out"
    return f"crashed with {name or f'status {status}'}"
