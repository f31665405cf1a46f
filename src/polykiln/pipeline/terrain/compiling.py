"""The stages of a terrain, in their order."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from polykiln.compiler.terrain.on_demand import terrain_on_demand
from polykiln.compiler.terrain.rounding import height_step, rounded
from polykiln.compiler.terrain.tiles import build_tiles
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import Raster, Terrain
from polykiln.formats.terrain import TerrainWriter
from polykiln.geometry.terrain.surface import Surface
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.stages import Stages
from polykiln.pipeline.terrain.destination import WORLD
from polykiln.pipeline.terrain.exports import export_terrain
from polykiln.pipeline.terrain.ground import Ground, load_ground
from polykiln.pipeline.terrain.layers import Layers
from polykiln.pipeline.terrain.plant_tables import grown, planned_plantings
from polykiln.pipeline.terrain.recipe import files_of
from polykiln.pipeline.terrain.tables import TerrainRecipe

Files = Mapping[str, bytes | Path]
# Far beyond any planet's relief, yet no sum or square of such heights overflows.
_HIGHEST = 1e7


def compile_terrain(
    recipe: TerrainRecipe, label: object, scratch: Path, stages: Stages, observer: Observer
) -> tuple[list[Files], dict[str, Any]]:
    """The files, which lie in `scratch`, and what the report says of them."""
    with _naming(label, recipe):
        ground = load_ground(recipe, scratch, stages, observer)
        elevation, grid, masks = ground.elevation, ground.elevation.grid, list(ground.masks.values())
        step = height_step(grid, elevation.heights)
        heights, warnings = rounded(ground.heights, step), list(elevation.warnings)
        with stages.running("survey"):
            bare = terrain_on_demand(grid, heights, ground.holes, masks, ground.mask_names)
        if not max(map(abs, bare.heights)) <= _HIGHEST:
            low, high = bare.heights
            raise PolykilnError(f"its heights run from {low:g} to {high:g} m. Check --height-scale and --nodata.")
        terrain, contents = _furnished(bare, recipe, ground, stages, warnings)
        planned = [] if recipe.no_plants else planned_plantings(recipe, ground, bare.heights, warnings)
        terrain = replace(terrain, plantings=tuple(each.planting for each in planned))
        files: list[Files] = []
        exports: dict[str, Any] = {}
        if outputs := [name for name in recipe.outputs if name != "world"]:
            with stages.running("export"):
                exported = export_terrain(
                    terrain,
                    ground.heights,
                    ground.holes,
                    masks,
                    elevation.place,
                    outputs=outputs,
                    max_error=recipe.max_error,
                    scratch=scratch,
                    observer=observer,
                )
            files, exports, warnings = [exported.files], exported.report, [*warnings, *exported.warnings]
        if "world" in recipe.outputs:
            with stages.running("plants"):
                terrain = replace(terrain, plantings=grown(planned, observer))
            world = _write_world(terrain, heights, ground, recipe.bake, scratch, stages, observer)
            files, exports = [{WORLD: scratch / WORLD}, *files], {"world": world | {"max_error": step / 2}} | exports
    place = elevation.place
    return files, {
        "grid": {"rows": grid.rows, "columns": grid.columns, "cell_size": grid.cell_size, "size": grid.size},
        "heights": bare.heights,
        "place": place and {"longitude_deg": place.longitude_deg, "latitude_deg": place.latitude_deg},
        "assumptions": elevation.assumptions,
        "voids": ground.voids,
        "masks": terrain.mask_names,
        **contents,
        "plants": [planting.name for planting in terrain.plantings],
        "outputs": exports,
        "warnings": warnings,
    }


@contextlib.contextmanager
def _naming(label: object, recipe: TerrainRecipe) -> Iterator[None]:
    """An error that names none of the recipe's files is the recipe's own."""
    try:
        yield
    except PolykilnError as error:
        if str(error).startswith(tuple(f"{path}: " for path in files_of(recipe))):
            raise
        raise PolykilnError(f"{label}: {error}") from None
    except MemoryError:
        raise PolykilnError(f"{label}: memory ran out. Close other programs, or raise --max-error.") from None


def _furnished(
    bare: Terrain, recipe: TerrainRecipe, ground: Ground, stages: Stages, warnings: list[str]
) -> tuple[Terrain, dict[str, Any]]:
    """With its layers, roads and caves. Each imports its stage only if the recipe needs it."""
    terrain, roads = bare, None
    with stages.running("layers"):
        layers = Layers(recipe, ground, bare.heights)
    if recipe.roads:
        from polykiln.pipeline.terrain.road_tables import describe_roads, roads_of

        with stages.running("roads"):
            terrain = replace(
                bare, roads=roads_of(recipe.roads, Surface(bare), ground.elevation.place, layers, warnings)
            )
        roads = describe_roads(terrain.roads)
    if recipe.caves:
        from polykiln.compiler.terrain.caves.carving import carve_caves
        from polykiln.pipeline.terrain.cave_tables import hollows_of

        with stages.running("caves"):
            hollows, walls = hollows_of(recipe.caves), layers.number_of("rock")
            caves = carve_caves(Surface(terrain), bare.grid, hollows, walls, warnings.append)
        terrain = replace(terrain, caves=caves)
    return replace(terrain, layers=tuple(layers.all)), {
        "layers": [layer.name for layer in layers.all],
        "roads": roads,
        "caves": len(terrain.caves),
    }


def _write_world(
    terrain: Terrain,
    heights: Raster,
    ground: Ground,
    bake: int | None,
    scratch: Path,
    stages: Stages,
    observer: Observer,
) -> dict[str, Any]:
    grid = terrain.grid
    with (scratch / WORLD).open("w+b") as file:
        writer = TerrainWriter(file, grid)
        with stages.running("pyramid") as progress:
            for tile in build_tiles(grid, heights, ground.holes, list(ground.masks.values()), writer.pack, progress):
                writer.add(tile)
        written = writer.bare(terrain.mask_names)
        terrain = replace(terrain, read_tile=written.read_tile, tile_heights=written.tile_heights)
        if bake:
            from polykiln.pipeline.terrain.baking import bake_pages

            with stages.running("bake"):
                terrain = replace(terrain, baked=bake_pages(terrain, bake, scratch, observer))
        with stages.running("write"):
            writer.finish(terrain)
    tiles = sum(len(level) * len(level[0]) for level in terrain.tile_heights)
    return {"levels": grid.top_level + 1, "tiles": tiles, "baked_side": bake}
