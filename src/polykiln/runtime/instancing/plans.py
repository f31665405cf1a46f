"""What the kinds of arrangement share: the plan that the GPU follows, and how tables hold points."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, F64_3D, Array
from polykiln.gpu.structs import Struct
from polykiln.runtime.instancing.chance import random_share

# Each takes a thread's time in every frame.
MOST_CANDIDATES = 16_000_000
KINDS = {"PLAN_LISTED": 0, "PLAN_SCATTERED": 1, "PLAN_WALKING": 2}
# What each of a copy's random numbers decides. A crowd's decals take those after the last.
DRAWS = {"DRAW_SCALE": 0, "DRAW_TURN": 1, "DRAW_JITTER": 2, "DRAW_DENSITY": 3, "DRAW_ALONG": 4, "DRAW_ACROSS": 5}
LOOK_DRAWS = {"DRAW_CLIP": 16, "DRAW_PHASE": 17, "DRAW_TINT": 18, "DRAW_SKIN": 19}

PLAN = Struct(
    "Plan",
    upright_from_model="mat3x4f",
    # The camera, in whole metres and what is left over. For a grid: its cell, and where it is from that cell's corner.
    camera_whole="vec3i",
    kind="u32",
    camera_rest="vec3f",
    candidate_count="u32",
    **dict.fromkeys(("first_word", "seed", "whole_seconds"), "u32"),
    rest_seconds="f32",
    scales="vec2f",
    cells="vec2u",
    cell_size="vec2f",
    map_size="vec2u",  # zero without a map
    texels_per_cell="vec2f",
    jitter="u32",  # in 65,536ths of a cell
    turn="f32",
    lane_count="u32",
)
# Of a planting. The first fields are its bed's.
SOWING = Struct(
    "Sowing",
    pitch="vec2i",  # of the cells, in steps
    window="vec2i",  # of candidates, in cells
    last_corner="vec2i",  # the last cell at which the window may start
    **dict.fromkeys(("seed", "level", "bed_size", "is_cover"), "u32"),
    **dict.fromkeys(("farthest", "full_share", "largest"), "f32"),
    scales="vec2f",
    **dict.fromkeys(("rule", "variants"), "u32"),  # its words' address, and how many in a row have that rule
    **dict.fromkeys(("distance", "clearance"), "f32"),
    origin="vec3f",  # of the model's points
)


class Placed(NamedTuple):
    """The copies that exist."""

    numbers: Array
    world_from_models: F64_3D
    seeds: Array
    paces: F64_1D


def point_words(points: Array) -> Array:
    """Six words each: whole metres, then the rest. The GPU takes the camera from both, and so loses no digits."""
    whole = np.rint(points)
    rest = (points - whole).astype(np.float32)
    return np.concatenate([whole.astype(np.int64).astype(np.uint32), rest.view(np.uint32)], axis=-1)


def aim(plan: Array, camera: F64_1D) -> None:
    place = camera.tolist()
    whole = [round(each) for each in place]
    plan["camera_whole"] = [(each + 2**31) % 2**32 - 2**31 for each in whole]
    plan["camera_rest"] = [each - part for each, part in zip(place, whole, strict=True)]


def largest_stretch(matrices: Array) -> float:
    """No length grows more. It is exact for a scaling that is then turned."""
    linear = matrices[..., :3, :3]
    return float(np.sqrt(np.abs(np.swapaxes(linear, -1, -2) @ linear).sum(axis=-1).max(initial=0.0)))


def boxes_by(matrices: Array, box: Array) -> tuple[Array, Array]:
    """The lowest corners and the highest."""
    low, high = np.asarray(box, np.float64)
    middles = matrices[..., :3, :3] @ ((low + high) / 2) + matrices[..., :3, 3]
    halves = np.abs(matrices[..., :3, :3]) @ ((high - low) / 2)
    return middles - halves, middles + halves


class Upright(NamedTuple):
    """A model that is scaled, turned about Y and stood somewhere."""

    upright_from_model: F64_2D
    scales: tuple[float, float]

    @property
    def largest_scale(self) -> float:
        return largest_stretch(self.upright_from_model) * max(self.scales)

    def reach(self, model_box: Array) -> F64_2D:
        """A box round the place where it stands, whichever way it faces."""
        low, high = boxes_by(self.upright_from_model, model_box)
        radius = np.hypot(*np.maximum(-low, high)[::2]) * max(self.scales)
        heights = np.outer(self.scales, [low[1], high[1]])
        return np.array([[-radius, heights.min(), -radius], [radius, heights.max(), radius]])

    def stood(self, seeds: Array, positions: F64_2D, headings: F64_1D) -> F64_3D:
        """A heading is the angle from +Z towards +X."""
        scales = self.scales[0] + (self.scales[1] - self.scales[0]) * random_share(seeds, DRAWS["DRAW_SCALE"])
        matrices = np.zeros((len(seeds), 4, 4))
        matrices[:, 0, 0] = matrices[:, 2, 2] = scales * np.cos(headings)
        matrices[:, 0, 2] = scales * np.sin(headings)
        matrices[:, 2, 0] = -matrices[:, 0, 2]
        matrices[:, 1, 1], matrices[:, :3, 3], matrices[:, 3, 3] = scales, positions, 1.0
        return (matrices.reshape(-1, 4) @ self.upright_from_model).reshape(-1, 4, 4)
