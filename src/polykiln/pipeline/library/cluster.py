"""Runs tasks on Dask. Its workers need polykiln and the sources, but never touch the output folder."""

import contextlib
import math
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, Generic, TypeVar, cast

from polykiln.core.errors import PolykilnError
from polykiln.core.files import user_cache_dir
from polykiln.pipeline.fingerprints import code_version
from polykiln.pipeline.library.parcels import Parcel, opened, packed
from polykiln.pipeline.library.processes import Processes, WorkerLost
from polykiln.pipeline.library.resources import USABLE_SHARE, free_memory
from polykiln.pipeline.library.scheduling import Machine
from polykiln.pipeline.library.tasks import Answer, Task
from polykiln.pipeline.observer import Observer

Result = TypeVar("Result")

_CONNECT_SECONDS = 10
# Long enough for a worker to be restarted, or for a cluster that scales itself to start one.
_SECONDS_WITHOUT_WORKERS = 120
_SECONDS_BETWEEN_LOOKS = 1.0


class ClusterCrew:
    tries = 3

    def __init__(self, address: str, observer: Observer) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise PolykilnError("--scheduler needs Dask. Install it with: pip install 'polykiln[dask]'") from None
        try:
            self._client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise PolykilnError(f"{address}: no Dask scheduler answers. Start one with: dask scheduler") from None
        self._address, self._observer = address, observer
        self._machines: list[Machine] | None = None
        self._last_look = self._last_worker = time.monotonic()
        self._submitted: set[Any] = set()  # Dask drops a task whose future nobody holds

    def machines(self) -> list[Machine]:
        if self._machines and time.monotonic() - self._last_look < _SECONDS_BETWEEN_LOOKS:
            return self._machines
        workers = self._client.scheduler_info(n_workers=-1).get("workers", {})
        if self._client.status != "running":
            raise PolykilnError(f"the scheduler at {self._address} was lost. Run the batch again.")
        if not workers and self._machines != []:
            self._observer.announce(f"Waiting for a worker. Start one with: dask worker {self._address}")
        self._last_look = time.monotonic()
        self._last_worker = self._last_look if workers else self._last_worker
        if self._last_look - self._last_worker > _SECONDS_WITHOUT_WORKERS:
            raise PolykilnError(f"the scheduler at {self._address} has no workers. Start one, and run the batch again.")
        self._machines = [
            Machine(name, USABLE_SHARE * (each["memory_limit"] or math.inf), each["nthreads"], each["nthreads"])
            for name, each in workers.items()
        ]
        return self._machines

    def submit(self, task: Task, machine: Machine) -> Future[Answer]:
        result: Future[Answer] = Future()

        def finish(remote: Any) -> None:
            try:
                result.set_result(remote.result())
            except BaseException as error:
                result.set_exception(error if isinstance(error, WorkerLost) else WorkerLost(f"failed with {error!r}"))
            self._submitted.discard(remote)

        try:
            # If the machine dies, Dask moves the task to another.
            remote = self._client.submit(
                build_asset, packed(task), workers=[machine.name], allow_other_workers=True, pure=False
            )
        except Exception as error:  # Dask's own, for a client that has lost its scheduler
            result.set_exception(WorkerLost(f"failed with {error!r}"))
        else:
            self._submitted.add(remote)
            threading.Thread(target=finish, args=(remote,), daemon=True).start()
        return result

    def room(self) -> int:
        """How many calls keep the cluster busy, once it has a worker."""
        while not (machines := self.machines()):
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        return 2 * sum(machine.cores for machine in machines)

    def call(self, function: Callable[[Any], Result], argument: object) -> "_Call[Result]":
        """For a pure function that runs kernels. Its argument is kept by the scheduler, in case a worker is lost."""
        self.room()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return _Call(self, self._client.submit(_call, code_version(), function, argument, pure=False))

    def close(self) -> None:
        self._client.close()


class _Call(Generic[Result]):
    def __init__(self, crew: ClusterCrew, remote: Any) -> None:
        self._crew, self._remote = crew, remote

    def result(self) -> Result:
        while True:
            try:
                return cast(Result, self._remote.result(_SECONDS_BETWEEN_LOOKS))
            except TimeoutError:
                self._crew.machines()  # which gives up on a cluster that has gone
            except PolykilnError:
                raise
            except Exception as error:  # Dask's own, or anything that a worker met
                raise PolykilnError(f"the cluster failed with {error!r}. Build it again.") from None


def _call(code: str, function: Callable[[Any], Result], argument: object) -> Result:
    if code != code_version():
        raise PolykilnError("a worker has another version of polykiln. Install the same one everywhere.")
    _ensure_kernels()
    return function(argument)


_processes = Processes()
_memory_freed = threading.Condition()
_peaks: list[float] = []


def build_asset(parcel: Parcel) -> Answer:
    """On a Dask worker, and in a child process, so that a crash costs the cluster nothing."""
    from distributed import get_worker

    if isinstance(task := opened(parcel), str):
        return task
    _ensure_kernels()
    with _reserving(task.peak, USABLE_SHARE * (get_worker().memory_manager.memory_limit or free_memory())):
        return _processes.run(task)


def _ensure_kernels() -> None:
    from filelock import FileLock

    from polykiln.pipeline.first_run import ensure_kernels

    with contextlib.suppress(OSError), FileLock(user_cache_dir() / "compiling.lock"):
        ensure_kernels(Observer())


@contextlib.contextmanager
def _reserving(peak: float, memory: float) -> Iterator[None]:
    """A batch knows nothing of other batches' tasks, nor of where Dask moves its own."""
    with _memory_freed:
        _memory_freed.wait_for(lambda: not _peaks or sum(_peaks) + peak <= memory)
        _peaks.append(peak)
    try:
        yield
    finally:
        with _memory_freed:
            _peaks.remove(peak)
            _memory_freed.notify_all()
