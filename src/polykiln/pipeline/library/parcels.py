"""A task on its way to a Dask worker, in a form that any system opens.

A pickled path opens only on its own kind of system, and one of Python 3.13 on no earlier Python. So paths go as text.
"""

import io
import os
import pickle
from dataclasses import replace
from pathlib import Path, PurePath
from typing import NamedTuple

from polykiln.pipeline.library.planning import named_files
from polykiln.pipeline.library.tasks import Task


class Parcel(NamedTuple):
    pickled: bytes
    system: str  # the sender's `os.name`
    rooted_sources: tuple[str, ...]  # which lead nowhere on another system
    has_rooted_cache: bool


class _Packer(pickle.Pickler):
    def persistent_id(self, value: object) -> str | None:
        return value.as_posix() if isinstance(value, PurePath) else None


class _Opener(pickle.Unpickler):
    def persistent_load(self, text: str) -> Path:
        return Path(text)


def packed(task: Task) -> Parcel:
    _Packer(file := io.BytesIO(), protocol=5).dump(task)
    rooted = tuple(str(path) for job in task.jobs for path in named_files(job) if path.anchor)
    has_rooted_cache = any(job.options.cache_dir and job.options.cache_dir.anchor for job in task.jobs)
    return Parcel(file.getvalue(), os.name, rooted, has_rooted_cache)


def opened(parcel: Parcel) -> Task | str:
    """Or why it cannot run here. On another system, this process's folder stands for the one where the batch runs."""
    task: Task = _Opener(io.BytesIO(parcel.pickled)).load()
    if parcel.system == os.name:
        return task
    if parcel.rooted_sources:
        return (
            f"a worker runs another system, where {parcel.rooted_sources[0]} leads nowhere. Name the sources by "
            "relative paths, and start that worker in its own mount of the folder that you run the batch in."
        )
    jobs = task.jobs
    if parcel.has_rooted_cache:
        jobs = tuple(replace(job, options=replace(job.options, cache_dir=None)) for job in jobs)
    return replace(task, jobs=jobs, working_folder=Path.cwd())
