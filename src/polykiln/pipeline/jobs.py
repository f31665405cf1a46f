"""Turns what the user named into jobs: one model for one target, its options and where its files go."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.folder_recipes import folder_recipes, inherited_by, library_output
from polykiln.pipeline.inputs import Model, ModelFile, ModelFiles, blaming
from polykiln.pipeline.options import Options
from polykiln.pipeline.recipe import Recipe, is_recipe, read_recipe
from polykiln.pipeline.targets import settle_targets


@dataclass(frozen=True)
class Job:
    model: Model
    name: str  # of the output files, without a suffix
    folder: Path
    options: Options
    recipe: Path | None = None
    other_models: tuple[Model, ...] = ()  # in the same batch, and so not to be overwritten either
    target: str | None = None
    tags: tuple[str, ...] = ()  # the names of its target and its presets
    settings: tuple[Path, ...] = ()  # every recipe and preset that its options came from


@dataclass(frozen=True)
class BadRecipe:
    path: Path
    error: PolykilnError


def plan_source(source: Path, output: Path | None, flags: Mapping[str, Any], root: Path | None = None) -> list[Job]:
    """A job for each target, in `output/TARGET`.

    In a library whose top folder is `root`, the source inherits from its folders' recipes, which may skip it. `output`
    is then the library's, and the source's place under `root` is mirrored in each target's folder.
    """
    recipes = inherited_by(source, root) if root else []
    if next((recipe.skip for recipe in reversed(recipes) if recipe.skip is not None), False):
        return []
    own = read_recipe(source) if is_recipe(source) else Recipe((source,))
    name = source.stem if len(own.sources) > 1 else own.sources[0].stem
    output = output or (library_output(root) if root else own.output)
    with blaming(source):
        jobs = plan_model(_model_of(own.sources), name, output, flags, [*recipes, own])
        if len(own.sources) > 1 and not all(job.options.combine for job in jobs):
            raise PolykilnError("the recipe lists several sources. Add combine = true to build them as one.")
    recipe = source if is_recipe(source) else None
    settings = (*(folder_recipes(source, root) if root else ()), *filter(None, [recipe]))
    below = source.parent.relative_to(root) if root else Path()
    return [replace(job, folder=job.folder / below, recipe=recipe, settings=settings + job.settings) for job in jobs]


def plan_combined(sources: Sequence[Path], output: Path | None, flags: Mapping[str, Any]) -> list[Job]:
    for recipe in filter(is_recipe, sources):
        raise PolykilnError(f"{recipe}: a recipe cannot be combined with other sources. List them all in its source.")
    with blaming(sources[0]):
        return plan_model(_model_of(sources), sources[0].stem, output, flags)


def plan_model(
    model: Model, name: str, output: Path | None, flags: Mapping[str, Any], recipes: Sequence[Recipe] = ()
) -> list[Job]:
    jobs: list[Job] = []
    for target in settle_targets(recipes, flags):
        folder = target.output or (output and output / (target.name or ""))
        if folder is None:
            raise PolykilnError("there is no output folder. Name one with -o, or in a recipe.")
        jobs.append(Job(model, name, folder, target.options, None, (), target.name, target.tags, target.presets))
    if clashing := _clashing(jobs):
        raise PolykilnError(f"the targets {' and '.join(str(jobs[at].target) for at in clashing)} share one folder.")
    return jobs


def _model_of(sources: Sequence[Path]) -> Model:
    parts = tuple(map(ModelFile, _distinct(sources)))
    return ModelFiles(parts) if len(parts) > 1 else parts[0]


def plan_batch(sources: Sequence[Path], output: Path | None, flags: Mapping[str, Any]) -> list[Job | BadRecipe]:
    """In the order given. A recipe that cannot be read fails alone, as a model does."""
    sources, bad = _distinct(sources), {}
    if flags.get("combine") and len(sources) > 1:
        return [*plan_combined(sources, output, flags)]
    for source in filter(is_recipe, sources):
        try:
            read_recipe(source)
        except PolykilnError as error:
            bad[source] = BadRecipe(source, error)
    planned = {source: plan_source(source, output, flags) for source in sources if source not in bad}
    named = iter(_with_distinct_names([(source, job) for source, jobs in planned.items() for job in jobs]))
    return [bad.get(source) or next(named) for source in sources for _ in planned.get(source, [None])]


def _with_distinct_names(planned: Sequence[tuple[Path, Job]]) -> list[Job]:
    """Jobs that would write the same files get longer names."""
    sources, jobs = [source for source, _ in planned], [job for _, job in planned]
    stems = [job.name for job in jobs]
    namers: list[Callable[[int], str]] = [
        lambda index: sources[index].stem if jobs[index].recipe else stems[index],
        lambda index: f"{stems[index]}-{sources[index].suffix[1:]}",
        lambda index: f"{_real(sources[index]).parent.name}-{stems[index]}",
    ]
    for namer in namers:
        jobs = _renamed_where_clashing(jobs, namer)
    while _clashing(jobs):
        numbered = [f"{stem}-{index + 1}" for index, stem in enumerate(stems)]
        jobs, stems = _renamed_where_clashing(jobs, numbered.__getitem__), numbered
    models = tuple(dict.fromkeys(job.model for job in jobs)) if len(set(sources)) > 1 else ()
    return [replace(job, other_models=models) for job in jobs]


def _distinct(sources: Sequence[Path]) -> list[Path]:
    return list({_real(source): source for source in sources}.values())


def _real(path: Path) -> Path:
    """`Path.resolve` raises on a loop of links, which is for the reader or the writer to report."""
    return Path(os.path.realpath(path))


def _clashing(jobs: list[Job]) -> set[int]:
    # Windows and macOS do not tell letter cases apart.
    targets = [str(_real(job.folder) / job.name).casefold() for job in jobs]
    uses = Counter(targets)
    return {index for index, target in enumerate(targets) if uses[target] > 1}


def _renamed_where_clashing(jobs: list[Job], namer: Callable[[int], str]) -> list[Job]:
    clashing = _clashing(jobs)
    return [replace(job, name=namer(index)) if index in clashing else job for index, job in enumerate(jobs)]
