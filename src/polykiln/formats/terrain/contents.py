"""What lies on the ground, as the table's JSON: layers, roads, plantings and caves."""

from dataclasses import asdict
from typing import Any

import numpy as np

from polykiln.core.parallel import parallel_map
from polykiln.core.terrain import (
    MOST_CAVES,
    MOST_LAYERS,
    Cave,
    Grid,
    GroundLayer,
    Planting,
    Road,
    Rule,
    Span,
    Terrain,
    Window,
)
from polykiln.formats.stream.looks import Json, numbers, of_type
from polykiln.formats.terrain.pieces import Appender, Taker, number, whole

_IMAGES = ("color", "height", "normal")
_SHORTEST = 1e-6
_MOST_SEED = 1 << 64


def add_contents(file: Appender, terrain: Terrain) -> Json:
    images = list(dict.fromkeys(image for layer in terrain.layers for key in _IMAGES if (image := getattr(layer, key))))
    models = list(dict.fromkeys(planting.model for planting in terrain.plantings))
    return {
        "images": file.add_images(images),
        "layers": [
            vars(layer)
            | {key: (image := getattr(layer, key)) and images.index(image) for key in _IMAGES}
            | {"rule": layer.rule and asdict(layer.rule)}
            for layer in terrain.layers
        ],
        "road_points": file.add_array(
            np.concatenate([np.empty((0, 4)), *(np.column_stack([road.points, road.banks]) for road in terrain.roads)])
        ),
        "roads": [
            {"count": len(road.points), "width": road.width, "layer": road.layer, "has_lines": road.has_lines}
            for road in terrain.roads
        ],
        "models": file.add_arrays(np.frombuffer(model, np.uint8) for model in models),
        "plantings": [
            vars(planting) | {"model": models.index(planting.model), "rule": asdict(planting.rule)}
            for planting in terrain.plantings
        ],
        "caves": [
            {
                "window": cave.window,
                "rim_bits": cave.rim_bits,
                "rim_heights": file.add_array(cave.rim_heights.astype(np.float32)),
                "heights": cave.heights,
                "layer": cave.layer,
                "arrays": dict(zip(cave.arrays, file.add_arrays(cave.arrays.values()), strict=True)),
            }
            for cave in terrain.caves
        ],
    }


def take_contents(file: Taker, table: Json, grid: Grid, mask_count: int) -> dict[str, Any]:
    """Fields of a `Terrain`."""
    layer_count = whole(len(table["layers"]), 0, MOST_LAYERS)
    whole(len(table["images"]), 0, len(_IMAGES) * layer_count)
    whole(len(table["caves"]), 0, MOST_CAVES)
    whole(len(table["models"]), 0, len(table["plantings"]))
    images = dict(enumerate(parallel_map(file.image, table["images"])))
    models = dict(enumerate(parallel_map(lambda each: file.array(each, "|u1").tobytes(), table["models"])))
    last_layer = max(layer_count - 1, 0)
    return {
        "layers": tuple(_layer(each, images, mask_count) for each in table["layers"]),
        "roads": _roads(file, table, last_layer),
        "plantings": tuple(_planting(each, models, mask_count) for each in table["plantings"]),
        "caves": tuple(_cave(file, each, grid, last_layer) for each in table["caves"]),
    }


def _span(ends: Any) -> Span:
    low, high = numbers(ends, 2)
    return low, number(high, low, np.inf)


def _rule(described: Json, mask_count: int) -> Rule:
    return Rule(
        heights=numbers(described["heights"], 2),
        slopes_deg=numbers(described["slopes_deg"], 2),
        height_blend=number(described["height_blend"], 0),
        slope_blend_deg=number(described["slope_blend_deg"], 0),
        mask=None if described["mask"] is None else whole(described["mask"], 0, mask_count - 1),
        inverts_mask=of_type(described["inverts_mask"], bool),
        cover=number(described["cover"], 0, 1),
        patch_size=number(described["patch_size"], _SHORTEST),
        seed=whole(described["seed"], -_MOST_SEED, _MOST_SEED),
    )


def _layer(described: Json, images: dict[int, Any], mask_count: int) -> GroundLayer:
    return GroundLayer(
        name=of_type(described["name"], str),
        color=images[described["color"]],
        height=None if described["height"] is None else images[described["height"]],
        normal=None if described["normal"] is None else images[described["normal"]],
        roughness=number(described["roughness"], 0, 1),
        size=number(described["size"], _SHORTEST),
        relief=number(described["relief"], 0),
        softness=number(described["softness"], 0),
        rule=None if described["rule"] is None else _rule(described["rule"], mask_count),
        arrangement=_arrangement(described.get("arrangement", 0)),
    )


def _arrangement(value: Any) -> int:
    """Its low two bits give the atlas's columns."""
    whole(whole(value, 0, 2**32 - 1) & 3, int(value > 0), 3)
    return int(value)


def _roads(file: Taker, table: Json, last_layer: int) -> tuple[Road, ...]:
    counts = [whole(road["count"], 2, 1 << 31) for road in table["roads"]]
    points = file.finite(table["road_points"], "<f8", sum(counts), 4)
    number(float(np.abs(points).max(initial=0)))
    number(float(points[:, 3].min(initial=0)), 0)
    return tuple(
        Road(
            np.ascontiguousarray(own[:, :3]),
            own[:, 3].astype(np.float32),
            number(road["width"], _SHORTEST),
            whole(road["layer"], 0, last_layer),
            of_type(road["has_lines"], bool),
        )
        for road, own in zip(table["roads"], np.split(points, np.cumsum(counts, dtype=np.int64))[:-1], strict=True)
    )


def _planting(described: Json, models: dict[int, bytes], mask_count: int) -> Planting:
    return Planting(
        name=of_type(described["name"], str),
        model=models[described["model"]],
        rule=_rule(described["rule"], mask_count),
        spacing=number(described["spacing"], _SHORTEST),
        distance=number(described["distance"], _SHORTEST),
        scales=_span(described["scales"]),
        clearance=number(described["clearance"]),
        canopy=None if described["canopy"] is None else numbers(described["canopy"], 3),
        seed=whole(described["seed"], -_MOST_SEED, _MOST_SEED),
    )


def _cave(file: Taker, described: Json, grid: Grid, last_layer: int) -> Cave:
    row, column, rows, columns = described["window"]
    row, column = whole(row, 0, grid.rows - 2), whole(column, 0, grid.columns - 2)
    window = Window(row, column, whole(rows, 2, grid.rows - row), whole(columns, 2, grid.columns - column))
    rim_bits = whole(described["rim_bits"], 0, 30)
    rim_count = 2 * (window.rows + window.columns - 2) << grid.cell_bits >> rim_bits
    return Cave(
        window,
        rim_bits,
        file.finite(described["rim_heights"], "<f4", rim_count),
        _span(described["heights"]),
        whole(described["layer"], 0, last_layer),
        {name: file.array(each) for name, each in of_type(described["arrays"], dict).items()},
    )
