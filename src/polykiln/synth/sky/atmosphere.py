"""A sky on the GPU, as it is seen from one height at a time."""

import math
from collections.abc import Sequence
from typing import Any

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part
from polykiln.synth.sky.adaptation import gain_at
from polykiln.synth.sky.medium import AIR, AIR_DEPTH, MEDIUM_SHADERS, SHADERS, medium_of
from polykiln.synth.sky.settings import Sky
from polykiln.synth.sky.tables import LOOKUP_SHADERS, Tables

Triple = tuple[float, float, float]

# In kilometres. Any farther, and 32-bit angles could not tell the air's top from the ground.
_LOWEST, _HIGHEST = 1e-4, 1e6
# Tables are made at fixed heights, so that the way there does not show in a picture. They lie 2.5 m apart at
# the ground and 0.5% apart far above it, over which the air changes by too little to see.
_STEP_SHARE, _STEP_KNEE = 0.005, 0.5
# An analytic sky is drawn from the camera's true height. Only the light that it sheds is stepped, which shows far less.
_ANALYTIC_STEP_SHARE = 0.04


class Atmosphere:
    def __init__(self, gpu: Gpu, sky: Sky, toward_sun: Triple, sun_color: Triple) -> None:
        self._gpu, self._sky = gpu, sky
        x, y, z = (each / math.hypot(*toward_sun) for each in toward_sun)
        self.toward_sun, self.sun_color = (x, y, z), sun_color
        self._elevation = math.degrees(math.atan2(y, math.hypot(x, z)))
        self._fields = medium_of(sky) | {"toward_sun": self.toward_sun, "sun_color": sun_color}
        self._uniform = gpu.buffer("sky", AIR.dtype.itemsize, "UNIFORM")
        self.tables = Tables(gpu, sky, self._uniform) if sky.model == "physical" else None
        model = LOOKUP_SHADERS if self.tables else (SHADERS / "analytic.wgsl",)
        self.parts: tuple[Part, ...] = (*MEDIUM_SHADERS, *model, SHADERS / "seen.wgsl")
        self.resources: dict[str, Any] = {"air": self._uniform} | (
            {"air_atlas": self.tables.view} if self.tables else {}
        )
        self.height = self.table_height = math.nan
        self.gain = 1.0

    def place_eye(self, position: Sequence[float]) -> bool:
        """In the world. Returns whether the tables must be marched again."""
        x, y, z = position
        self.height = min(max((y - self._sky.floor) / 1000, _LOWEST), _HIGHEST)
        stepped = _stepped(self.height, _STEP_SHARE if self.tables else _ANALYTIC_STEP_SHARE)
        is_stale, self.table_height = stepped != self.table_height, stepped
        if self._sky.adapts:
            self.gain = gain_at(self._elevation, _stepped(self.height, _STEP_SHARE))
        own = {"height": self.height, "table_height": stepped, "gain": self.gain}
        own_place = {"place": (x / 1000, z / 1000), "near_place": (x / 1000 % 1, z / 1000 % 1)}
        self._gpu.write(self._uniform, AIR.whole(self._fields | own | own_place))
        return is_stale


def _stepped(height: float, share: float) -> float:
    """It is on the same side of the air's top, where the rows of the view's tables change their meaning."""
    stepped = _STEP_KNEE * math.expm1((math.log1p(height / _STEP_KNEE) // share + 0.5) * share)
    return max(stepped, AIR_DEPTH + 0.01) if height > AIR_DEPTH else min(stepped, AIR_DEPTH - 0.01)
