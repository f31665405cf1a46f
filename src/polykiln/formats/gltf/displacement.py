"""POLYKILN_displacement, in both directions. docs/displacement.md describes it."""

from collections.abc import Callable, Sequence

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Displacement, Texture
from polykiln.core.mesh import Shell
from polykiln.core.patches import ERROR_SEGMENTS, PATTERN_POINTS, PATTERN_SEGMENTS, WHOLE, Patches, lattice
from polykiln.formats.checks import check_indices, damaged
from polykiln.formats.gltf.accessors import count_of, float_rows, stored_rows
from polykiln.formats.gltf.builder import Builder
from polykiln.formats.gltf.document import Document, extension, number, whole
from polykiln.formats.gltf.vocabulary import Json

EXTENSION = "POLYKILN_displacement"
VERSION = 1
DIRECTION, BOUNDS = "_DISPLACEMENT_DIRECTION", "_DISPLACEMENT_BOUNDS"
MAX_LAYERS = 8
_KINDS = ("height", "vector")


def write_layers(
    builder: Builder, material: Json, layers: Sequence[Displacement], refer: Callable[[Texture], Json | None]
) -> None:
    described = [
        {
            "type": _KINDS[each.is_vector],
            "texture": refer(each.texture),
            "scale": float(each.scale),
            "bias": float(each.bias),
        }
        | ({"tension": each.tension} if each.tension else {})
        for each in layers
    ]
    if described:
        builder.extend(material, EXTENSION, {"version": VERSION, "layers": described})


def read_layers(material: Json, read_texture: Callable[[Json | None], Texture | None]) -> tuple[Displacement, ...]:
    described = _content(material).get("layers", [])
    if len(described) > MAX_LAYERS:
        raise damaged(f"a material has {len(described):,} layers of displacement, and the limit is {MAX_LAYERS}")
    layers = []
    for layer in described:
        if layer.get("type", "height") not in _KINDS:
            raise damaged("a layer of displacement is neither a height nor a vector")
        if layer.get("tension") not in (None, "compression", "stretch"):
            raise damaged("a layer of displacement has a tension that is neither compression nor stretch")
        if texture := read_texture(layer["texture"]):
            scale, bias = number(layer, "scale", 1), number(layer, "bias", 0)
            layers.append(Displacement(texture, scale, bias, layer.get("type") == "vector", layer.get("tension")))
    return tuple(layers)


def write_patches(builder: Builder, primitive: Json, patches: Patches | None) -> None:
    if patches is None:
        return
    content = {"version": VERSION, "errors": builder.add_accessor(patches.errors.reshape(-1))}
    if len(patches.patterns):
        content["patternIds"] = builder.add_accessor((patches.pattern_ids + 1).astype(np.float32))
        content["patterns"] = builder.add_accessor(patches.patterns[:, :, 1:].reshape(-1, 2))
    builder.extend(primitive, EXTENSION, content)


def read_patches(document: Document, primitive: Json, triangles: int) -> Patches | None:
    if "errors" not in (content := _content(primitive)):
        return None
    errors = float_rows(document, content["errors"], 1, triangles * len(ERROR_SEGMENTS))
    if not (np.isfinite(errors) & (errors >= 0)).all():
        raise damaged("an error figure of its displacement is negative or not a number")
    errors = errors.reshape(triangles, len(ERROR_SEGMENTS))
    if "patterns" not in content:
        return Patches(errors, np.full(triangles, -1, np.int32), np.zeros((0, PATTERN_POINTS, 3), np.uint16))
    patterns = _read_patterns(document, content["patterns"])
    ids = float_rows(document, content["patternIds"], 1, triangles)[:, 0]
    check_indices(ids, len(patterns) + 1, "pattern")
    return Patches(errors, ids.astype(np.int32) - 1, patterns)


def shell_of(directions: Array | None, bounds: Array | None) -> Shell | None:
    """Rows that a primitive lacks are NaN."""
    if directions is None:
        return None
    if not np.isfinite(directions).all():
        raise damaged("a direction of displacement is missing or not a number")
    if bounds is not None and not (np.isfinite(bounds).all() and (bounds[:, 0] <= bounds[:, 1]).all()):
        raise damaged("a vertex's bounds of displacement are missing, reversed or not numbers")
    return Shell(directions, bounds)


def _read_patterns(document: Document, accessor: object) -> Array:
    stored = stored_rows(document, accessor)
    if stored.dtype != np.uint16 or stored.shape[1] != 2 or count_of(document, accessor) % PATTERN_POINTS:
        raise damaged(f"a pattern of tessellation is not {PATTERN_POINTS} pairs of 16-bit weights")
    weights = np.column_stack([WHOLE - stored.sum(axis=1, dtype=np.int32), stored]).reshape(-1, PATTERN_POINTS, 3)
    if (weights < 0).any() or weights[:, lattice(PATTERN_SEGMENTS) == 0].any():
        raise damaged("a pattern of tessellation moves a point out of its triangle, or off its edge")
    return weights.astype(np.uint16)


def _content(item: Json) -> Json:
    content = extension(item, EXTENSION) or {}
    if content and (version := whole(content["version"])) != VERSION:
        raise PolykilnError(
            f"its displacement is of version {version}, and this release reads {VERSION}. Upgrade polykiln."
        )
    return content
