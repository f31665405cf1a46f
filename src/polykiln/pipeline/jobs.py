"""Turns what the user named into jobs: one model, its options and where its files go."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.inputs import Model, ModelFile, ModelFiles
from polykiln.pipeline.option_parsing import override
from polykiln.pipeline.options import Options
from polykiln.pipeline.recipe import is_recipe, read_recipe


@dataclass(frozen=True)
class Job:
    model: Model
    name: str  # of the output files, without a suffix
    folder: Path
    options: Options
    recipe: Path | None = None
    other_models: tuple[Model, ...] = ()  # in the same batch, and so not to be overwritten either


@dataclass(frozen=True)
class BadRecipe:
    path: Path
    error: PolykilnError


def plan_job(source: Path, output: Path | None, flags: Mapping[str, Any]) -> Job:
    if not is_recipe(source):
        return plan_combined([source], output, flags)
    recipe = read_recipe(source)
    options = override(recipe.options, flags)
    if len(recipe.sources) > 1 and not options.combine:
        raise PolykilnError(f"{source}: the recipe lists several sources. Add combine = true to build them as one.")
    name = source.stem if len(recipe.sources) > 1 else recipe.sources[0].stem
    return Job(_model_of(recipe.sources), name, _folder_for(source, output or recipe.output), options, source)


def plan_combined(sources: Sequence[Path], output: Path | None, flags: Mapping[str, Any]) -> Job:
    for recipe in filter(is_recipe, sources):
        raise PolykilnError(f"{recipe}: a recipe cannot be combined with other sources. List them all in its source.")
    return Job(_model_of(sources), sources[0].stem, _folder_for(sources[0], output), Options(**flags))


def _model_of(sources: Sequence[Path]) -> Model:
    parts = tuple(map(ModelFile, _distinct(sources)))
    return ModelFiles(parts) if len(parts) > 1 else parts[0]


def _folder_for(source: Path, output: Path | None) -> Path:
    if output is None:
        raise PolykilnError(f"{source}: there is no output folder. Name one with -o, or in a recipe.")
    return output


def plan_batch(sources: Sequence[Path], output: Path | None, flags: Mapping[str, Any]) -> list[Job | BadRecipe]:
    """In the order given. A recipe that cannot be read fails alone, as a model does."""
    sources, bad = _distinct(sources), {}
    if flags.get("combine") and len(sources) > 1:
        return [plan_combined(sources, output, flags)]
    for source in filter(is_recipe, sources):
        try:
            read_recipe(source)
        except PolykilnError as error:
            bad[source] = BadRecipe(source, error)
    jobs = iter(plan_jobs([source for source in sources if source not in bad], output, flags))
    return [bad.get(source) or next(jobs) for source in sources]


def plan_jobs(sources: Sequence[Path], output: Path | None, flags: Mapping[str, Any]) -> list[Job]:
    """Jobs that would write the same files get longer names."""
    sources = _distinct(sources)
    jobs = [plan_job(source, output, flags) for source in sources]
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
    models = tuple(job.model for job in jobs) if len(jobs) > 1 else ()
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
