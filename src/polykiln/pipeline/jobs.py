"""Turns what the user named into jobs: one model for one target, its options and where its files go."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.folder_recipes import folder_recipes, inherited_by, library_output
from polykiln.pipeline.inputs import Model, ModelFile, ModelFiles, blaming
from polykiln.pipeline.model_names import model_name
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
    subfolder: Path = Path()  # its source's place in a library
    is_in_library: bool = False  # so that its options may be meant for many models


def plan_source(source: Path, output: Path | None, flags: Mapping[str, Any], root: Path | None = None) -> list[Job]:
    """A job for each target, in `output/TARGET`.

    In a library whose top folder is `root`, the source inherits from its folders' recipes, which may skip it. `output`
    is then the library's, and the source's place under `root` is mirrored in each target's folder.
    """
    recipes = inherited_by(source, root) if root else []
    if next((recipe.skip for recipe in reversed(recipes) if recipe.skip is not None), False):
        return []
    own = read_recipe(source) if is_recipe(source) else Recipe((source,))
    name = source.stem if len(own.sources) > 1 else model_name(own.sources[0])
    output = output or (library_output(root) if root else own.output)
    with blaming(source):
        jobs = plan_model(_model_of(own.sources), name, output, flags, [*recipes, own])
        if len(own.sources) > 1 and not all(job.options.combine for job in jobs):
            raise PolykilnError("the recipe lists several sources. Add combine = true to build them as one.")
    recipe = source if is_recipe(source) else None
    settings = (*(folder_recipes(source, root) if root else ()), *filter(None, [recipe]))
    below = source.parent.relative_to(root) if root else Path()
    jobs = [replace(job, subfolder=below, is_in_library=root is not None, recipe=recipe) for job in jobs]
    return [replace(job, folder=job.folder / below, settings=settings + job.settings) for job in jobs]


def plan_combined(sources: Sequence[Path], output: Path | None, flags: Mapping[str, Any]) -> list[Job]:
    for recipe in filter(is_recipe, sources):
        raise PolykilnError(f"{recipe}: a recipe cannot be combined with other sources. List them all in its source.")
    with blaming(sources[0]):
        return plan_model(_model_of(sources), model_name(sources[0]), output, flags)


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
