"""One build, from checking the output folder to writing the report. An unchanged build imports no stage."""

import contextlib
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from polykiln.core.files import user_cache_dir
from polykiln.core.parallel import using_threads
from polykiln.core.version import __version__
from polykiln.core.warning_kinds import kind_of, warning
from polykiln.pipeline.cache import StageCache
from polykiln.pipeline.fingerprints import code_version, key_of, stamps_of
from polykiln.pipeline.handoff.project_files import fitted_to_folder
from polykiln.pipeline.inputs import MapFile, Model, ModelFile, blaming
from polykiln.pipeline.jobs import Job
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.options import Options
from polykiln.pipeline.options.library import LibraryOptions
from polykiln.pipeline.output import check_output, holding_back, publish, spare_foreign_model
from polykiln.pipeline.stages import Memory, Stages

if TYPE_CHECKING:
    from polykiln.pipeline.graph import Graph

REPORT_VERSION = 1

Report: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Asset:
    files: dict[str, bytes]
    report: Report  # the part that follows from the source and the options alone
    stages: tuple[str, ...]
    had_device_trouble: bool  # which the next build may not have
    center: tuple[float, ...]  # of the working frame, in the output
    unwritten_glb: bytes | None  # what the page shows, where the files hold the levels in some other way


def models_of(job: Job) -> list[Model]:
    models = map(ModelFile, filter(None, [job.options.rig, *(job.options.clips or ())]))
    return [job.model, *models, *map(MapFile, filter(None, [job.options.displacement_map, job.options.wrinkles]))]


def files_of(job: Job) -> list[Path]:
    return [path for model in models_of(job) for path in model.files()]


def _blaming_target(target: str | None) -> contextlib.AbstractContextManager[None]:
    return blaming(f"target {target}") if target else contextlib.nullcontext()


def run_together(jobs: Sequence[Job], observer: Observer) -> list[Report]:
    """One source's targets, which share whatever stages they have in common. If one fails, none is written."""
    memory = Memory() if len(jobs) > 1 else None
    builds = [Build(job, observer, memory) for job in jobs]
    with holding_back() as held:
        reports = [build.run() for build in builds]
    for folder, files in held.items():
        publish(folder, files, [])
    return reports


class Build:
    def __init__(self, job: Job, observer: Observer, memory: Memory | None = None) -> None:
        self._start = time.perf_counter()
        self._job = job
        self._observer = observer
        self._memory = memory or Memory()
        options = job.options
        cache_dir = options.cache_dir or user_cache_dir() / "stages"
        self._cache = None if options.no_cache else StageCache(cache_dir, round(options.cache_size * 1e9))
        for model in models_of(job):
            model.check()
        self._stamps = stamps_of(files_of(job))
        self._inputs = [*self._stamps, *(path for model in job.other_models for path in model.files())]
        self._models = [f"{job.name}.{each}" for each in (["pkstream"] if options.as_ == "stream" else options.formats)]
        check_output(job.folder, [*self._models, f"{job.name}.report.json"], self._inputs)
        self._draws_page = options.report and options.as_ != "stream"
        for name in self._models:
            spare_foreign_model(job.folder / name, self._inputs)
        # With nothing to look up, a large source is not worth hashing.
        fingerprints = (model.fingerprint() for model in models_of(job))
        self.content_key = key_of(code_version(), *fingerprints) if self._cache or memory else ""
        self._memory.turn_to(self.content_key)
        deciding = replace(options, threads=None, no_cache=False, cache_dir=None, cache_size=0, watch=False)
        deciding = replace(deciding, report=False, **vars(LibraryOptions()))
        self._asset_key = key_of("asset", self.content_key, job.name, job.tags, deciding)

    def is_cached(self) -> bool:
        return self._cache is not None and self._cache.holds(self._asset_key)

    def run(self, *, preview: bool = False) -> Report:
        job, stages = self._job, Stages(self._memory, self._cache, self._observer)

        def graph_for(options: Options) -> "Graph":
            from polykiln.pipeline.graph import Graph

            self._ensure_kernels()
            return Graph(replace(job, options=options), stages, self.content_key, self._stamps, preview=preview)

        def compile_asset() -> Asset:
            if job.options.as_ == "stream":
                from polykiln.pipeline.stream.asset import compile_stream

                self._ensure_kernels()
                return compile_stream(job, stages, self.content_key, self._stamps, self._observer)
            from polykiln.pipeline.asset import compile_asset

            return compile_asset(graph_for, stages, job.options, job.name, preview=preview)

        with using_threads(job.options.threads), blaming(job.model.label), _blaming_target(job.target):
            if preview:
                asset = compile_asset()
            else:
                asset = stages.pull(
                    "asset", self._asset_key, compile_asset, is_worth_storing=lambda made: not made.had_device_trouble
                )
            page = None
            if self._draws_page and not preview:
                from polykiln.pipeline.pages.build import draw_page

                page = draw_page(job, asset, self._asset_key, stages, graph_for)
        stages.note_reused(asset.stages)
        files = fitted_to_folder(asset.files, job.folder, job.subfolder)
        report = self._report(asset, stages, preview=preview)
        report["files"] = {name: len(data) for name, data in files.items()}
        files |= page.files(report) if page else {}
        text = json.dumps(report, indent=2) + "\n"
        # The report comes last, so that whoever waits for it finds the rest in place.
        publish(job.folder, files | {f"{job.name}.report.json": text.encode()}, self._inputs)
        return report

    def _ensure_kernels(self) -> None:
        from polykiln.pipeline.first_run import ensure_kernels
        from polykiln.pipeline.kernel_parts import parts_to_build

        form = self._job.options.as_
        # A stream's source may be too large to read whole, just to learn early that it is damaged.
        ensure_kernels(self._observer, [] if form == "stream" else [self._job.model], parts=parts_to_build([form]))

    def _report(self, asset: Asset, stages: Stages, *, preview: bool) -> Report:
        warnings = list(asset.report["warnings"])
        if self._job.options.report and not self._draws_page:
            warnings.append(warning("ignored", "A stream has no page of pictures, but polykiln view shows it."))
        if stages.cache_fault:
            warnings.append(warning("machine", f"The cache could not be written: {stages.cache_fault.strerror}."))
        seconds = stages.seconds | {"total": time.perf_counter() - self._start}
        has_page = self._draws_page and not preview
        report = {
            "version": REPORT_VERSION,
            "polykiln": __version__,
            "source": self._job.model.label,
            "output": str(self._job.folder / self._models[0]),
            "page": str(self._job.folder / f"{self._job.name}.report.html") if has_page else None,
            "target": self._job.target,
            "preview": preview,
            **asset.report,
            "seconds": {name: round(value, 3) for name, value in seconds.items()},
            "cached": stages.reused,
            "warnings": warnings,
            "warning_kinds": list(map(kind_of, warnings)),
        }
        # The caller gets exactly what the file holds, and nothing that later builds share.
        return dict(json.loads(json.dumps(report)))
