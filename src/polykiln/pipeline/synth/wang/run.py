"""`polykiln synth wang`."""

from pathlib import Path

import numpy as np
import PIL.Image

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import parallel_map
from polykiln.formats.png import encode_png
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.synth.job import Baked, Job, name_of, read_recipe
from polykiln.pipeline.synth.noise.presets import NOISE_SUFFIX
from polykiln.pipeline.synth.wang.sources import read_source
from polykiln.pipeline.synth.wang.stored import encode_tile_set, is_tile_set
from polykiln.pipeline.synth.wang.table import WangRecipe
from polykiln.synth.wang.checks import Measured, measured
from polykiln.synth.wang.cutting import TileSet, cut_tiles
from polykiln.synth.wang.lookup import field_of
from polykiln.synth.wang.plan import Plan, plan_for

_PREVIEW_TILE, _PREVIEW_ROWS, _PREVIEW_COLUMNS = 128, 9, 16


def bake(job: Job) -> Baked:
    if not job.source:
        raise PolykilnError(
            "synth wang needs something to cut: name a photo, a folder of PBR maps or a recipe, "
            "as in polykiln synth wang gravel.jpg -o out."
        )
    path = Path(job.source)
    name, recipe = _recipe_of(path)
    seed = recipe.seed if job.seed is None else job.seed
    with job.observer.task("read"):
        source = read_source(recipe.source, recipe.maps)
    with job.observer.task("cut") as progress, blaming(path):
        plan = plan_for(source.maps, tiles=recipe.tiles, tile_size=recipe.tile_size, tiles_across=recipe.tiles_across)
        cut = cut_tiles(source.maps, plan, seed, progress)
    with job.observer.task("write"):
        checks = dict(zip(cut.atlases, parallel_map(lambda role: measured(cut, role), cut.atlases), strict=True))
        scale = {"tiles_across": round(plan.tiles_across, 4), "aspect": round(plan.aspect, 4)}
        files = encode_tile_set(name, cut.atlases, cut.arrangement, **scale)
        files[f"{name}_preview.png"] = encode_png(_preview(cut, plan))
    figures = {
        "tiles": plan.columns**2,
        "tile_size": plan.tile_size,
        **scale,
        "source_wraps": dict(zip(("down", "across"), plan.wraps, strict=True)),
        "is_pattern": plan.is_regular,
        "maps": {
            role: {"from": str(source.origins[role])} | {key: round(each, 4) for key, each in own._asdict().items()}
            for role, own in checks.items()
        },
    }
    return Baked(name, seed, files, figures, _findings(plan, checks), [path, *source.files], source.warnings)


def _recipe_of(path: Path) -> tuple[str, WangRecipe]:
    if path.is_dir():
        return path.resolve().name or "wang", WangRecipe(source=path)
    if is_tile_set(path):
        raise PolykilnError(f"{path}: it is a tile set already. Name what it was cut from.")
    if path.name.lower().endswith(NOISE_SUFFIX):
        return name_of(path, "noise"), WangRecipe(source=path)
    if path.suffix.lower() == ".toml":
        return name_of(path, "wang"), read_recipe(path, WangRecipe)
    return path.stem, WangRecipe(source=path)


def _preview(cut: TileSet, plan: Plan) -> Array:
    color = cut.atlases["color"]
    image = PIL.Image.fromarray(color if color.dtype == np.uint8 else (color >> 8).astype(np.uint8))
    small = np.asarray(image.reduce(max(plan.tile_size // _PREVIEW_TILE, 1)))
    return field_of(small, cut.arrangement, _PREVIEW_ROWS, _PREVIEW_COLUMNS)


def _findings(plan: Plan, checks: dict[str, Measured]) -> list[str]:
    joins, cuts, _ = np.max(list(checks.values()), axis=0)
    findings = [
        f"Cut {plan.columns**2} tiles of {plan.tile_size} texels from {', '.join(checks)}. "
        f"The source is {plan.tiles_across:.3g} tiles wide.",
        f"In the worst map, steps across joins are {joins:.2f} times those beside them, "
        f"and steps at cuts {cuts:.2f} times the source's.",
        "The source is a regular pattern, which the tiles keep in step."
        if plan.is_regular
        else f"A field's colour correlates by {checks['color'].correlation:.3f} with itself whole tiles away. "
        "A plain repeat does by 1.",
    ]
    if (kept := plan.tile_size / max(plan.spans)) < 0.75:
        findings.append(f"Tiles have {kept:.0%} of the source's resolution. For more, raise tile_size in a recipe.")
    return findings
