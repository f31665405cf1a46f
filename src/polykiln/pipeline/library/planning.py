"""From the files and folders that the user named to the jobs of a batch."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.build import models_of
from polykiln.pipeline.folder_recipes import library_output
from polykiln.pipeline.inputs import ModelFile, ModelFiles
from polykiln.pipeline.jobs import Job, plan_combined, plan_source
from polykiln.pipeline.library.discovery import files_named_in, real, sources_among, walk
from polykiln.pipeline.options.library import LibraryOptions
from polykiln.pipeline.presets import load_presets
from polykiln.pipeline.recipe import is_recipe


@dataclass(eq=False)
class Item:
    """One source for one target."""

    source: Path  # the model or the recipe, as the user would spell it
    place: Path  # the same, from the file system's root
    job: Job  # whose name may be lengthened
    stem: str  # the name that it would have alone
    home: Path  # the output folder that holds its record
    folder: Path  # the job's, from the file system's root


@dataclass(frozen=True)
class Unplanned:
    """A faulty recipe, or a folder that cannot be listed."""

    source: Path
    place: Path
    error: str


@dataclass
class Plan:
    planned: list[Item | Unplanned] = field(default_factory=list)  # in the order of the results
    roots: list[Path] = field(default_factory=list)
    homes: list[Path] = field(default_factory=list)
    used: set[Path] = field(default_factory=set)  # by a recipe, or as a rig or clips
    only_targets: tuple[str, ...] = ()

    @property
    def items(self) -> list[Item]:
        return [each for each in self.planned if isinstance(each, Item)]

    @functools.cached_property
    def places(self) -> set[Path]:
        return {each.place for each in self.planned}


def named_files(job: Job) -> list[Path]:
    """The models, the rig and the clips, without the files that those name in turn."""
    parts = [part for model in models_of(job) for part in (model.parts if isinstance(model, ModelFiles) else [model])]
    return [part.path for part in parts if isinstance(part, ModelFile)]


def plan_library(sources: Sequence[Path], output: Path | None, flags: Mapping[str, Any]) -> Plan:
    load_presets(flags.get("preset", ()))  # a typo there is no fault of any asset
    planner = _Planner(output, flags)
    if flags.get("combine"):
        for folder in filter(os.path.isdir, sources):
            raise PolykilnError(f"{folder}: --combine takes files. Name them, or list them in a recipe.")
    for source in sources[:1] if flags.get("combine") else sources:
        if os.path.isdir(source):  # noqa: PTH112 (the method raises where it may not look)
            planner.add_folder(source)
        else:
            planner.add_file(source, combined=sources if flags.get("combine") else ())
    return planner.finish()


class _Planner:
    def __init__(self, output: Path | None, flags: Mapping[str, Any]) -> None:
        self._output, self._flags = output, flags
        self._plan = Plan(homes=[real(output)] if output else [], only_targets=flags.get("target", ()))
        self._real = functools.cache(real)
        self._named: set[Path] = set()

    def add_file(self, source: Path, combined: Sequence[Path]) -> None:
        if self._output is None and not is_recipe(source):
            raise PolykilnError(f"{source}: there is no output folder. Name one with -o, or in a recipe.")
        place = self._real(source.parent) / source.name
        if real(source) not in self._named:
            self._named |= {place, real(source)}
            self._plan.planned += self._planned(source, place, None, self._output, combined)

    def add_folder(self, root: Path) -> None:
        output, top = self._output or library_output(root), real(root)
        outputs = [output] if output else []
        self._refuse_building_into(root, list(map(real, outputs)))
        planned: list[Item | Unplanned] = []
        is_empty = True
        for folder, names in walk(root, outputs):
            place = top / folder.relative_to(root)
            if isinstance(names, OSError):
                planned.append(Unplanned(folder, place, f"{folder}: it cannot be listed: {names.strerror}."))
            for source in () if isinstance(names, OSError) else sources_among(folder, names):
                is_empty = False
                planned += self._planned(source, place / source.name, root, output)
        if is_empty and not planned:  # perhaps a drive that is not mounted, which must not have its outputs pruned
            raise PolykilnError(f"{root}: the folder holds no models or recipes to build. Check the path.")
        if not output and planned and all(isinstance(each, Unplanned) for each in planned):
            raise PolykilnError(next(each.error for each in planned if isinstance(each, Unplanned)))
        homes = list(dict.fromkeys([*map(real, outputs), *(each.home for each in planned if isinstance(each, Item))]))
        self._refuse_building_into(root, homes)
        inner = [home for home in homes if home.is_relative_to(top)]
        planned = [each for each in planned if not any(map(each.place.is_relative_to, inner))]
        self._plan.planned += sorted(planned, key=lambda each: each.source.parts)
        self._plan.roots.append(top)
        self._plan.homes += homes

    def _refuse_building_into(self, root: Path, homes: list[Path]) -> None:
        if real(root) in homes:
            raise PolykilnError(f"{root}: a library cannot be its own output folder. Name another, such as {root}/out.")

    def _planned(
        self, source: Path, place: Path, root: Path | None, output: Path | None, combined: Sequence[Path] = ()
    ) -> Sequence[Item | Unplanned]:
        try:
            if len(combined) > 1:
                jobs = plan_combined(combined, output, self._flags)
            else:
                jobs = plan_source(source, output, self._flags, root)
        except PolykilnError as error:
            self._plan.used.update(map(real, files_named_in(source)) if is_recipe(source) else ())
            is_named = str(error).startswith(f"{source}: ")
            return [Unplanned(source, place, str(error) if is_named else f"{source}: {error}")]
        items = []
        depth = len(source.parent.relative_to(root).parts) if root else 0
        for job in jobs:
            self._plan.used.update(map(self._real, named_files(job)[0 if job.recipe else 1 :]))
            # A target may have an output folder of its own.
            base = (job.folder, *job.folder.parents)[depth]
            base = output if output and base == output / (job.target or "") else base
            home = self._real(base)
            items.append(Item(source, place, job, job.name, home, home / job.folder.relative_to(base)))
        return items

    def finish(self) -> Plan:
        plan = self._plan
        distinct = {(each.place, getattr(each, "folder", None)): each for each in plan.planned}.values()
        plan.planned = [
            each for each in distinct if each.place in self._named or not plan.used or real(each.place) not in plan.used
        ]
        plan.homes = list(dict.fromkeys([*plan.homes, *(item.home for item in plan.items)]))
        return plan


def batch_options(plan: Plan, flags: Mapping[str, Any]) -> LibraryOptions:
    """Those that hold for the whole batch, on which its recipes must agree."""
    settled = {}
    for name in ("jobs", "dry_run", "prune", "scheduler"):
        given = {getattr(item.job.options, name) for item in plan.items} or {flags.get(name)}
        if len(given) > 1:
            raise PolykilnError(f"the recipes differ in {name}, which holds for a whole batch. Give it as a flag.")
        settled[name] = given.pop()
    return LibraryOptions(**settled)
