"""Lamps, decals and coats, as one uniform that follows the camera and the clock."""

import math
from collections.abc import Mapping

import numpy as np

from polykiln.core.arrays import F64_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.gpu.structs import Struct
from polykiln.runtime.coats import COAT, MOST_COATS, Coats
from polykiln.runtime.world import World

# Every pixel looks at each of them.
MOST_LAMPS, MOST_DECALS = 64, 256

_LAMP = Struct("Lamp", position="vec3f", outer_cosine="f32", color="vec3f", inner_cosine="f32", direction="vec3f")
_DECAL = Struct("Decal", decal_from_world="mat3x4f", image="i32", opacity="f32")
_PROPS = Struct("Props", lamps=(_LAMP, MOST_LAMPS), decals=(_DECAL, MOST_DECALS), coats=(COAT, MOST_COATS))
PROP_STRUCTS = _LAMP, _DECAL, COAT, _PROPS
# A spot fades over this share of its cone.
_SOFT_SHARE = 0.2


class Props:
    def __init__(self, world: World, coats: Coats, image_numbers: Mapping[Image, int]) -> None:
        if len(world.lamps) > MOST_LAMPS or len(world.decals) > MOST_DECALS:
            raise PolykilnError(f"a scene may have {MOST_LAMPS} lamps and {MOST_DECALS} decals.")
        self.rows, self._coats = _PROPS.zeros(1), coats
        self.change = bool(world.lamps or world.decals or coats.duration)
        coats.fill(self.rows["coats"][0], image_numbers)
        coats.play(self.rows["coats"][0], 0.0)
        self._lamps, self._decals = (
            self.rows["lamps"][0, : len(world.lamps)],
            self.rows["decals"][0, : len(world.decals)],
        )
        for row, lamp in zip(self._lamps, world.lamps, strict=True):
            row["color"], row["direction"] = lamp.color, np.divide(lamp.direction, math.hypot(*lamp.direction))
            half = math.radians(lamp.cone_deg) / 2
            cosines = (math.cos(half), math.cos(half * (1 - _SOFT_SHARE))) if half < math.pi else (-3, -2)
            row["outer_cosine"], row["inner_cosine"] = cosines
        self._decals["image"] = [image_numbers[decal.image] for decal in world.decals]
        self._decals["opacity"] = [decal.opacity for decal in world.decals]
        self._positions = np.array([lamp.position for lamp in world.lamps], float).reshape(-1, 3)
        self._decal_from_world = np.linalg.inv(
            np.array([each.world_from_decal for each in world.decals]).reshape(-1, 4, 4)
        )

    def seen_from(self, camera: F64_1D, seconds: float) -> Array:
        self._coats.play(self.rows["coats"][0], seconds)
        self._lamps["position"] = self._positions - camera
        matrices = self._decal_from_world[:, :3].copy()
        matrices[:, :, 3] += matrices[:, :, :3] @ camera
        self._decals["decal_from_world"] = matrices
        return self.rows
