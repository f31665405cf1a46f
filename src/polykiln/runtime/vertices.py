"""A primitive's attributes, packed as rows of the vertex pool."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.mesh import INFINITELY_SHARP
from polykiln.formats.gltf.displacement import DIRECTION
from polykiln.formats.gltf.write_meshes import Primitive
from polykiln.runtime.layouts import VERTEX

# Of a cage's patches: where a vertex is in its face, with that face's number; the point that it shares with other
# faces; the control point that it moves with; and the sharpness of its face's semi-sharp edges and corners.
PLACE, POINT, CARRIER, SHARPNESS = "_PLACE", "_POINT", "_CARRIER", "_SHARPNESS"
_WHITE = 0xFFFFFFFF


def vertex_rows(primitive: Primitive) -> Array:
    attributes = primitive.attributes
    rows = VERTEX.zeros(len(attributes["POSITION"]))
    rows["position"] = attributes.get(PLACE, attributes["POSITION"])
    if SHARPNESS in attributes:
        shares = np.rint(attributes[SHARPNESS] * (255 / INFINITELY_SHARP)).astype(np.uint8, order="C")
        rows["normal"], rows["tangent"] = shares.view(np.uint32).T
    if "NORMAL" in attributes:
        rows["normal"] = pack_directions(attributes["NORMAL"])
    if (tangents := attributes.get("TANGENT")) is not None:
        rows["tangent"] = pack_directions(tangents[:, :3]) & ~np.uint32(1) | (tangents[:, 3] < 0)
    rows["color"] = _WHITE
    rows["rate"] = np.vecdot(attributes[DIRECTION], attributes["NORMAL"]) if DIRECTION in attributes else 1
    if (colors := attributes.get("COLOR_0")) is not None:
        rows["color"] = pack_colors(colors)
    for number in range(2):
        rows["uvs"][:, 2 * number : 2 * number + 2] = attributes.get(f"TEXCOORD_{number}", 0)
    return rows


def pack_colors(colors: Array) -> Array:
    stored = np.ones((len(colors), 4), np.float32)
    stored[:, : colors.shape[1]] = colors
    stored[:, :3] **= 0.5
    return np.rint(stored * 255).astype(np.uint8).view(np.uint32)[:, 0]


def pack_directions(directions: Array) -> Array:
    """As `pack_direction` in shaders/common.wgsl."""
    x, y, z = directions.T / np.maximum(np.abs(directions.T).sum(axis=0), np.float32(1e-30))
    folded = [np.where(z < 0, np.copysign(1 - np.abs(other), own), own) for own, other in ((x, y), (y, x))]
    packed: Array = np.rint(np.stack(folded, axis=1) * 32767).astype(np.int16).view(np.uint32)[:, 0]
    return packed
