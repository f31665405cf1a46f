"""One batch: plan, skip what is up to date, build the rest, and prune."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import parallel_map
from polykiln.pipeline.build import Report, models_of
from polykiln.pipeline.jobs import Job
from polykiln.pipeline.library.discovery import real
from polykiln.pipeline.library.freshness import Freshness
from polykiln.pipeline.library.ledger import LEDGER_FOLDER, locking, read_records, slot_of, write_record
from polykiln.pipeline.library.naming import Names
from polykiln.pipeline.library.outcomes import Listener, Outcome, Result
from polykiln.pipeline.library.planning import Item, Plan, Unplanned, batch_options, named_files, plan_library
from polykiln.pipeline.library.pruning import prune
from polykiln.pipeline.library.scheduling import Crew, LocalCrew, run_tasks
from polykiln.pipeline.library.shelving import NameTaken, Shelves
from polykiln.pipeline.library.tasks import Built, task_of
from polykiln.pipeline.library.verdict import judged
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.options.library import LibraryOptions
from polykiln.pipeline.output import check_output, clear_partials

# More than this would push each other, and the user's own work, out of the stage cache before any could use it.
_MOST_SOURCES_CACHED = 100


def build_batch(
    sources: Sequence[Path],
    output: Path | None,
    flags: Mapping[str, Any],
    observer: Observer,
    listener: Listener = lambda *_: None,
) -> Result:
    plan = plan_library(sources, output, flags)
    options = batch_options(plan, flags)
    with contextlib.ExitStack() as stack:
        for home in () if options.dry_run else plan.homes:
            stack.enter_context(locking(home))
        result = _Batch(plan, options, flags.get("device", "cpu"), observer, listener).run()
        if not options.dry_run and (flags.get("report") or any(each.described.get("page") for each in result.outcomes)):
            result.index = _write_index(result, output or next(iter(plan.homes), Path()), observer)
        return result


def _write_index(result: Result, folder: Path, observer: Observer) -> Path | None:
    from polykiln.pipeline.pages.batch import write_index

    listed = [each.described | {"up_to_date": each.state == "up to date"} for each in result.outcomes]
    try:
        return write_index(listed, folder)
    except PolykilnError as error:  # which must not hide what became of the assets
        observer.announce(f"Warning: the index was not written: {error}")
        return None


class _Batch:
    def __init__(
        self, plan: Plan, options: LibraryOptions, device: str, observer: Observer, listener: Listener
    ) -> None:
        self._plan, self._options, self._observer, self._listener = plan, options, observer, listener
        self._names = Names(plan, (record for home in plan.homes for record in read_records(home)))
        self._device = device
        self._freshness = Freshness()
        self._shelves = Shelves(plan, self._names, self._freshness)
        self._outcomes: dict[Item | Unplanned, Outcome] = {}
        self._done = self._total = 0

    def run(self) -> Result:
        plan, result = self._plan, Result(bool(self._options.dry_run))
        if not result.is_dry_run:
            folders = [item.folder for item in plan.items] + [each.folder for each in self._names.orphans.values()]
            clear_partials([*folders, *plan.homes, *(home / LEDGER_FOLDER for home in plan.homes)])
        reasons = zip(plan.items, parallel_map(self._why_stale, plan.items), strict=True)
        stale = {item: reason for item, reason in reasons if reason}
        unplanned = [each for each in plan.planned if isinstance(each, Unplanned)]
        self._total = len(unplanned) + len(stale)
        for each in unplanned:
            self._fail(each, each.error)
        stale = {item: reason for item, reason in stale.items() if self._can_start(item)}
        if result.is_dry_run:
            for item, reason in stale.items():
                described = {**_heading(item), "name": str(item.job.folder / item.job.name), "because": reason}
                self._tell(item, Outcome(item.source, "to build", described))
        elif writable := self._writable(list(stale)):
            with contextlib.closing(self._crew(writable)) as crew:
                while writable:
                    writable = self._build(writable, crew)
        if self._options.prune:
            result.pruned, result.not_pruned = self._prune()
        result.outcomes = [self._outcomes[each] for each in plan.planned]
        return result

    def _why_stale(self, item: Item) -> str | None:
        record = self._names.records.get(item)
        fresh = self._freshness.check(item, record)
        if isinstance(fresh, str):
            return fresh
        path = item.job.folder / f"{item.job.name}.report.json"
        try:
            report = json.loads(path.read_bytes())
        except (OSError, ValueError):
            return f"{path} cannot be read"
        if "machine" in item.job.options.fail_on and "machine" in report["warning_kinds"]:
            return "the machine had trouble last time"
        if fresh != record and not self._options.dry_run:
            self._names.records[item] = fresh
            with contextlib.suppress(PolykilnError):  # which costs only the hashing, next time
                write_record(fresh)
        self._outcomes[item] = Outcome(item.source, "up to date", _as_told_here(report, item.job))
        return None

    def _can_start(self, item: Item) -> bool:
        try:
            for model in models_of(item.job):
                model.check()
        except PolykilnError as error:
            self._fail(item, str(error))
        return item not in self._outcomes

    def _writable(self, items: list[Item]) -> list[Item]:
        faults = {}
        for folder in {item.job.folder for item in items}:
            try:
                check_output(folder, [], [])
            except PolykilnError as error:
                faults[folder] = error
        for item in items:
            if item.job.folder in faults:
                self._fail(item, f"{item.source}: {faults[item.job.folder]}")
        return [item for item in items if item.job.folder not in faults]

    def _crew(self, items: list[Item]) -> Crew:
        if self._options.scheduler:
            from polykiln.pipeline.library.cluster import ClusterCrew

            return ClusterCrew(self._options.scheduler, self._observer)
        from polykiln.pipeline.first_run import ensure_kernels
        from polykiln.pipeline.kernel_parts import parts_to_build

        ensure_kernels(self._observer, parts=parts_to_build(item.job.options.as_ for item in items))
        return LocalCrew(self._options.jobs)

    def _build(self, items: list[Item], crew: Crew) -> list[Item]:
        """Returns the newcomers that must be built again under longer names."""
        by_source = defaultdict(list)
        for item in items:
            by_source[item.source].append(item)
        groups, renamed = list(by_source.values()), []
        may_cache = len(groups) <= _MOST_SOURCES_CACHED
        tasks = parallel_map(lambda group: task_of(group, device=self._device, may_cache=may_cache), groups)
        for index, answer in run_tasks(tasks, crew, self._options.jobs):
            for at, item in enumerate(groups[index]):
                built = answer if isinstance(answer, str) else answer[at]
                if isinstance(built, str):
                    self._fail(item, built)
                elif not self._put(item, built):
                    renamed.append(item)
        self._names.name_anew(renamed)
        return renamed

    def _put(self, item: Item, built: Built) -> bool:
        try:
            self._shelves.put(item, built)
        except PolykilnError as error:
            if isinstance(error, NameTaken) and item not in self._names.records and item.job.name == item.stem:
                return False
            self._fail(item, str(error))
        else:
            self._tell(item, Outcome(item.source, "built", _as_told_here(built.report, item.job)))
        return True

    def _fail(self, each: Item | Unplanned, error: str) -> None:
        named = error if error.startswith(f"{each.source}: ") else f"{each.source}: {error}"
        self._tell(each, Outcome(each.source, "failed", {**_heading(each), "error": named}))

    def _tell(self, each: Item | Unplanned, outcome: Outcome) -> None:
        self._outcomes[each] = outcome
        self._done += 1
        self._listener(outcome, self._done, self._total)

    def _prune(self) -> tuple[list[Path], list[Path]]:
        """An asset that fails keeps whatever it had, under any name, and whatever it was to replace."""
        unbuilt = [item for item in self._plan.items if self._outcomes[item].state in ("failed", "to build")]
        failed = [item for item in unbuilt if self._outcomes[item].state == "failed"]
        slots = {slot_of(item.folder, item.job.name) for item in unbuilt}
        sources = {item.place for item in failed} | {real(path) for item in failed for path in named_files(item.job)}
        living = [record for item, record in self._names.records.items() if item.place not in sources]
        orphans = [
            each for slot, each in self._names.orphans.items() if slot not in slots and each.source not in sources
        ]
        return prune(living, orphans, self._shelves.is_in_use, dry_run=self._options.dry_run)


def _as_told_here(report: Report, job: Job) -> Report:
    """Its build may have run in another folder, or on another system. Windows' paths take either kind of slash."""
    files = {key: str(job.folder / PureWindowsPath(report[key]).name) for key in ("output", "page") if report.get(key)}
    return judged(report | {"source": job.model.label} | files, job.options)


def _heading(each: Item | Unplanned) -> Report:
    if isinstance(each, Unplanned):
        return {"source": str(each.source)}
    return {"source": each.job.model.label} | ({"target": each.job.target} if each.job.target else {})
