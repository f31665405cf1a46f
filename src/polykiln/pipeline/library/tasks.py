"""What workers are asked, and what they answer."""

from dataclasses import dataclass, replace
from pathlib import Path

from polykiln.pipeline.build import Report
from polykiln.pipeline.fingerprints import code_version
from polykiln.pipeline.jobs import Job
from polykiln.pipeline.library.ledger import State
from polykiln.pipeline.library.planning import Item
from polykiln.pipeline.library.resources import estimated_peak


@dataclass(frozen=True)
class Task:
    """One source's targets."""

    source: Path
    jobs: tuple[Job, ...]
    working_folder: Path
    code: str
    peak: float  # estimated, in bytes
    threads: int | None = None


@dataclass(frozen=True)
class Built:
    report: Report
    files: dict[str, bytes]
    inputs: dict[str, State]


# For each of a task's jobs, what was built or the error; or else one error for them all.
Answer = list[Built | str] | str


def task_of(items: list[Item], *, device: str, may_cache: bool) -> Task:
    def as_run(job: Job) -> Job:
        options = job.options
        no_cache = options.no_cache or not (may_cache or options.cache_dir)
        chosen = device if options.device == "auto" else options.device
        return replace(job, options=replace(options, no_cache=no_cache, device=chosen, scheduler=None))

    jobs = tuple(as_run(item.job) for item in items)
    return Task(items[0].source, jobs, Path.cwd(), code_version(), estimated_peak(jobs))
