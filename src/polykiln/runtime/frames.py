"""The uniform that says how a frame sees the world. It is made in plain numbers, which NumPy is slow with."""

import math
from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import F64_2D, Array
from polykiln.runtime.cascades import fit_cascades
from polykiln.runtime.layouts import FRAME, MOST_CASCADES
from polykiln.runtime.pictures import MODES
from polykiln.runtime.world import View, World, axes_toward

_STUDIO_BACKGROUND = 0.035, 0.038, 0.045
_NO_CASCADE = (((0.0,) * 4,) * 4, 0.0, 0.0)


class Frames:
    def __init__(self, world: World, near: float) -> None:
        self._world, self._near = world, near
        self._sun_axes = axes_toward(np.array(world.sun.toward))
        self.toward_sun = self._sun_axes[:, 2]
        background = world.background or (_STUDIO_BACKGROUND if world.environment is None and not world.sky else None)
        self._lasting = {
            "near": near,
            "exposure": world.exposure,
            "toward_sun": self.toward_sun.tolist(),
            "sun_color": world.sun.color,
            "environment_strength": world.environment_strength,
            "background": (*background, 1) if background else (0, 0, 0, 0),
            "lamp_count": len(world.lamps),
            "decal_count": len(world.decals),
        }

    def row(
        self, view: View, size: tuple[int, int], shadowed: F64_2D, mode: str, ends: Sequence[float] | None = None
    ) -> Array:
        """`shadowed` are points round all that casts or takes a shadow, relative to the camera."""
        (width, height), sun, axes = size, self._world.sun, view.world_from_view.tolist()
        slope = math.tan(math.radians(view.field_of_view_deg) / 2)
        pixel = 2 * slope / height
        is_shadowed = sun.needs_shadow_maps and mode == "shaded"
        cascades = fit_cascades(view, width / height, self._sun_axes, shadowed, ends) if is_shadowed else []
        values = self._lasting | {
            "clip_from_world": [
                [*(right / slope * height / width for right, _, _ in axes), 0],
                [*(up / slope for _, up, _ in axes), 0],
                [0, 0, 0, self._near],
                [*(-back for _, _, back in axes), 0],
            ],
            "ray_corner": [-back + (up * height - right * width) * pixel / 2 for right, up, back in axes],
            "ray_across": [right * pixel for right, _, _ in axes],
            "ray_down": [-up * pixel for _, up, _ in axes],
            "mode": MODES.index(mode),
            "size": size,
            "cascade_count": len(cascades),
            "cascades": cascades + [_NO_CASCADE] * (MOST_CASCADES - len(cascades)),
        }
        return FRAME.whole(values)
