"""Reads a NAME.noise.toml, or a preset."""

from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.synth.job import name_of, read_recipe
from polykiln.pipeline.synth.noise.presets import recipe_path
from polykiln.pipeline.synth.noise.table import FINEST_CELLS, OWN_COLORS, LayerTable, NoiseRecipe
from polykiln.pipeline.values import did_you_mean
from polykiln.synth.texture.layers import Layer, NoiseTexture, Paint, Warp
from polykiln.synth.texture.lowering import lowered

_CELLS, _WARP_OCTAVES = (4, 4), 4
_RELIEF_SHARE = 0.01  # of the size


def read_noise(name_or_path: str | Path, *, seed: int | None = None) -> NoiseTexture:
    """`seed` overrides the recipe's. Its images are not read yet, and its `files` list them."""
    try:
        path = recipe_path(name_or_path)
    except ValueError as error:
        raise PolykilnError(f"a noise {error}") from None
    recipe = read_recipe(path, NoiseRecipe)
    with blaming(path):
        layers: list[Layer] = []
        for number, table in enumerate(recipe.layers, 1):
            try:
                layers.append(_checked(_layer(table), [layer.name for layer in layers if layer.name]))
            except ValueError as error:
                raise PolykilnError(f"in [[layers]] number {number}, {error}") from None
        texture = NoiseTexture(
            name=name_of(path, "noise"),
            layers=tuple(layers),
            seed=recipe.seed if seed is None else seed,
            size=recipe.size,
            relief=recipe.size * _RELIEF_SHARE if recipe.relief is None else recipe.relief,
            resolution=recipe.resolution,
            recipe=path,
        )
        lowered(texture)  # which refuses too many names
    return texture


def _layer(table: LayerTable) -> Layer:
    blends = table.blend or {}
    is_plain_image = table.image and not (table.name or table.color or table.height or table.roughness)
    color = OWN_COLORS if is_plain_image else table.color
    ramps: dict[str, Any] = {"color": color, "height": table.height, "roughness": table.roughness}
    paints = {
        channel: Paint(None if ramp == OWN_COLORS else ramp, blends.get(channel, "mix"))
        for channel, ramp in ramps.items()
        if ramp
    }
    return Layer(
        pattern=table.pattern,
        image=table.image,
        source=table.source,
        cells=table.cells or (_CELLS if table.pattern else (1, 1)),
        octaves=table.octaves or 1,
        gain=Layer.gain if table.gain is None else table.gain,
        jitter=Layer.jitter if table.jitter is None else table.jitter,
        seed=table.seed or 0,
        warp=table.warp and Warp(table.warp, table.warp_cells or _CELLS, table.warp_octaves or _WARP_OCTAVES),
        levels=table.levels,
        mask=table.mask,
        inverts_mask=bool(table.invert_mask),
        opacity=table.opacity,
        name=table.name,
        name_blend=blends.get("name", "mix"),
        color=paints.get("color"),
        height=paints.get("height"),
        roughness=paints.get("roughness"),
    )


def _checked(layer: Layer, names: list[str]) -> Layer:
    for role, name in ("source", layer.source), ("mask", layer.mask):
        if name and name not in names:
            hint = did_you_mean(name, names) or f" Give an earlier layer name = {name!r}."
            raise ValueError(f"the {role} {name!r} is the name of no earlier layer.{hint}")
    noises: list[Layer | Warp] = [layer, layer.warp or layer]
    for noise in noises:
        if (finest := max(map(abs, noise.cells)) << noise.octaves - 1) > FINEST_CELLS:
            raise ValueError(f"the last octave has {finest:,} cells, past the limit of {FINEST_CELLS:,}. Use fewer.")
    return layer
