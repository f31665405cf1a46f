"""A process that builds each task from its input, and answers with the files' contents. It writes no output."""

import contextlib
import os
import pickle
import queue
import signal
import sys
import threading
from pathlib import Path
from typing import BinaryIO

from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import using_threads
from polykiln.core.processes import take_pipes
from polykiln.pipeline.build import Build
from polykiln.pipeline.fingerprints import code_version
from polykiln.pipeline.jobs import Job
from polykiln.pipeline.library.freshness import input_states
from polykiln.pipeline.library.tasks import Answer, Built, Task
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.output import holding_back
from polykiln.pipeline.stages import Memory


def serve() -> None:
    requests, replies = take_pipes()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the batch to handle
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # when memory runs out, lose an asset rather than the batch
            Path("/proc/self/oom_score_adj").write_text("1000")
    tasks: queue.SimpleQueue[Task] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, tasks), daemon=True).start()
    try:
        while True:
            pickle.dump(_answer(tasks.get()), replies, protocol=5)
            replies.flush()
    finally:
        os._exit(1)


def _listen(requests: BinaryIO, tasks: "queue.SimpleQueue[Task]") -> None:
    """The input closes however the batch ends, and this process then ends too, even in the middle of a build."""
    try:
        while True:
            tasks.put(pickle.load(requests))
    finally:
        os._exit(1)


def _answer(task: Task) -> Answer:
    if task.code != code_version():
        return f"{task.source}: the worker has another version of polykiln. Install the same one everywhere."
    # Another machine may lack the folder, and then only absolute paths lead anywhere.
    os.chdir(task.working_folder if task.working_folder.is_dir() else task.working_folder.anchor)
    memory = Memory() if len(task.jobs) > 1 else None
    return [_built(task, job, memory) for job in task.jobs]


def _built(task: Task, job: Job, memory: Memory | None) -> Built | str:
    try:
        # Before the build, so that a save during it makes the asset stale.
        states = input_states(job, task.source)
        with using_threads(task.threads), holding_back() as held:
            report = Build(job, Observer(), memory).run()
        return Built(report, held[job.folder], states)
    except PolykilnError as error:
        return str(error)
    except Exception as error:
        return f"{task.source}: polykiln failed with {type(error).__name__}: {error}. Please report this."


if __name__ == "__main__":
    serve()
