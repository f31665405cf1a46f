"""Decides which task runs where and when, so that no machine runs out of memory."""

import bisect
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import NamedTuple, Protocol

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.library.processes import Processes, WorkerLost
from polykiln.pipeline.library.resources import USABLE_SHARE, free_memory, usable_cores
from polykiln.pipeline.library.tasks import Answer, Task

# How soon a machine that joins gets work.
_POLL_SECONDS = 1.0


class Machine(NamedTuple):
    name: str
    memory: float
    cores: int
    slots: int


class Crew(Protocol):
    tries: int  # for a task whose worker is lost

    def machines(self) -> list[Machine]:
        """Those that are there now. Raises a `PolykilnError` when none is to be expected any more."""

    def submit(self, task: Task, machine: Machine) -> Future[Answer]: ...

    def close(self) -> None: ...


class LocalCrew:
    tries = 2

    def __init__(self, jobs: int | None) -> None:
        cores = usable_cores()
        self._machine = Machine("local", USABLE_SHARE * free_memory(), cores, jobs or cores)
        self._processes = Processes()
        self._threads = ThreadPoolExecutor(self._machine.slots)

    def machines(self) -> list[Machine]:
        return [self._machine]

    def submit(self, task: Task, machine: Machine) -> Future[Answer]:
        return self._threads.submit(self._processes.run, task)

    def close(self) -> None:
        self._processes.close()
        self._threads.shutdown()


def run_tasks(tasks: Sequence[Task], crew: Crew, most_at_once: int | None) -> Iterator[tuple[int, Answer]]:
    """Each task's index and its result or error, as they end. The largest go first, to keep the tail short."""
    peaks = [task.peak for task in tasks]
    waiting = sorted(range(len(tasks)), key=lambda index: (peaks[index], -index))
    running: dict[Future[Answer], tuple[int, str]] = {}
    losses: Counter[int] = Counter()

    def start_one(machines: list[Machine]) -> bool:
        loads: dict[str, list[float]] = {machine.name: [] for machine in machines}
        for index, name in running.values():
            loads.get(name, []).append(peaks[index])
        largest = max(machine.memory for machine in machines)
        for machine in sorted(machines, key=lambda each: (len(loads[each.name]) / each.slots, -each.memory)):
            load = loads[machine.name]
            # What fits nowhere runs alone on the largest machine, since the estimate may be too high.
            room = math.inf if not load and machine.memory == largest else machine.memory - sum(load)
            if len(load) < machine.slots and (fitting := bisect.bisect(waiting, room, key=peaks.__getitem__)):
                sharing = min(machine.slots, math.ceil((len(waiting) + len(running)) / len(machines)))
                index = waiting.pop(fitting - 1)
                share = min(1, max(1 / min(sharing, most_at_once or sharing), peaks[index] / max(machine.memory, 1)))
                task = replace(tasks[index], peak=peaks[index], threads=math.ceil(machine.cores * share))
                running[crew.submit(task, machine)] = index, machine.name
                return True
        return False

    while waiting or running:
        try:
            machines = crew.machines()
        except PolykilnError as error:
            for index in sorted([*waiting, *(index for index, _ in running.values())]):
                yield index, f"{tasks[index].source}: {error}"
            return
        while machines and len(running) < (most_at_once or math.inf) and start_one(machines):
            pass
        # With nothing running, a future that never ends makes this a pause.
        for future in wait(running or [Future()], _POLL_SECONDS, FIRST_COMPLETED).done:
            index, _ = running.pop(future)
            try:
                result = future.result()
            except WorkerLost as lost:
                losses[index] += 1
                if losses[index] < crew.tries:
                    peaks[index] = math.inf  # alone, in case the others took the memory that it needed
                    waiting.append(index)
                    continue
                result = f"{tasks[index].source}: its worker {lost}, on the last of {crew.tries} tries."
            yield index, result
