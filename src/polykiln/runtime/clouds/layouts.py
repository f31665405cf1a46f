"""What the clouds' passes share."""

from pathlib import Path

from polykiln.gpu.structs import Struct

SHADERS = Path(__file__).parent / "shaders"
SHADE_SIDE = 384
# Distances are kept in half floats, in units of so many metres. The farthest stands for no end at all.
_UNIT = 1000.0
DISTANCES = {"CLOUD_UNIT": _UNIT, "FARTHEST_CLOUD": 60_000 * _UNIT}
# What the last frame's picture is to this one's.
PAST_NONE, PAST_MOVED, PAST_SAME = range(3)

SIGHT = Struct(
    "CloudSight",
    last_clip_from_world="mat4x4f",
    shift="vec3f",  # added to a cloud's position, it gives where that was relative to the last frame's camera
    past="u32",
    corner="vec2u",  # of each square of four pixels, the one that is marched
)
SHADE = Struct(
    "CloudShade",
    across_from_world="mat2x4f",
    world_from_across="mat3x4f",
    camera_above_base="f32",
    thickness="f32",
)
SIGHT_SHADERS = (SIGHT, {"PAST_MOVED": PAST_MOVED, "PAST_SAME": PAST_SAME}, SHADERS / "sight.wgsl")
SHADE_SHADERS = (SHADE, {"CLOUD_SHADE_SIDE": float(SHADE_SIDE)}, SHADERS / "shade_map.wgsl")
