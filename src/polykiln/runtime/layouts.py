"""What the passes share: the structs of their buffers, and the folder of their shaders."""

import math
from pathlib import Path
from typing import Literal, get_args

from polykiln.core.arrays import Array
from polykiln.gpu.structs import Struct
from polykiln.runtime.pictures import MODES

SHADERS = Path(__file__).parent / "shaders"
SAMPLES = 4
MOST_CASCADES = 4

VERTEX = Struct(
    "Vertex",
    position="vec3f",
    normal="u32",  # octahedral
    tangent="u32",  # octahedral, with the bitangent's sign in the lowest bit
    color="u32",  # the square roots of RGB, and alpha
    record="u32",  # added to the instance's number: a tessellated stream mixes records
    # If it was tessellated, the segments along its patch's edges. If not, how far a height of 1 lifts it.
    rate="f32",
    uvs="vec4f",  # two sets
)
# One piece of a mesh, as it is drawn in this frame. "World" positions on the GPU are relative to the camera.
RECORD = Struct(
    "Record",
    world_from_mesh="mat3x4f",
    **dict.fromkeys(("material", "first_index", "base_vertex", "level", "drawing"), "u32"),
    # Of what the GPU places: its herd, and in a crowd the address of its pose and its looks.
    **dict.fromkeys(("herd", "character"), "u32"),
    pinned_error="f32",  # what is allowed at any distance, or 0
)
CASCADE = Struct("Cascade", clip_from_world="mat4x4f", far="f32", texel="f32")
FRAME = Struct(
    "Frame",
    clip_from_world="mat4x4f",
    # A pixel's ray, which advances one unit in depth, is corner + x * across + y * down.
    ray_corner="vec3f",
    near="f32",
    ray_across="vec3f",
    mode="u32",
    ray_down="vec3f",
    exposure="f32",
    toward_sun="vec3f",
    cascade_count="u32",
    sun_color="vec3f",
    environment_strength="f32",
    background="vec4f",  # alpha 0 shows the environment
    size="vec2u",
    lamp_count="u32",
    decal_count="u32",
    cascades=(CASCADE, MOST_CASCADES),
)
# A cage is "tessellated", or "refined" by global tables. Its "control" points are only posed.
Drawing = Literal["plain", "tessellated", "parallax", "impostor", "refined", "control", "clustered", "ground", "cave"]
DRAWINGS: tuple[Drawing, ...] = get_args(Drawing)

_CONSTANTS = {"SAMPLES": SAMPLES} | {f"MODE_{name.upper().replace('-', '_')}": at for at, name in enumerate(MODES)}
_CONSTANTS |= {f"DRAWING_{name.upper()}": at for at, name in enumerate(DRAWINGS)}
COMMON = (VERTEX, RECORD, CASCADE, FRAME, _CONSTANTS, SHADERS / "common.wgsl")


def planes_of(clip_from_world: Array) -> list[tuple[float, ...]]:
    """Unit normals that point out of the view, each with a zero after it. The last points back."""
    x, y, _, w = (row[:3] for row in clip_from_world.tolist())
    sides = ((1, x), (-1, x), (1, y), (-1, y), (0, x))
    normals = ([sign * each - depth for each, depth in zip(row, w, strict=True)] for sign, row in sides)
    return [(a / length, b / length, c / length, 0) for a, b, c in normals for length in [math.hypot(a, b, c)]]
