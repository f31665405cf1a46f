"""The island's heights: a bay with a level terrace, a headland with stacks, and eroded hills.

Places are the scene's X and Z. The middle of the bay's waterline is the origin, and the sea lies to the west.
"""

from typing import NoReturn

import numpy as np
from scipy.ndimage import gaussian_filter

from polykiln.core.arrays import Array
from polykiln.core.terrain import Window
from polykiln.formats.png import encode_png
from polykiln.geometry.easing import smoothstep
from polykiln.synth.terrain.generate import generate

# coast.terrain.toml and scene.toml state these too.
SIDE, CELL_SIZE, CORNER = 1025, 1.5, (-400.0, -800.0)
SEA_BED, HEIGHT_STEP, TERRACE = -30.0, 0.01, 3.5

_BAY_RADIUS = 190.0
# By metres inland. The road runs along the level part, since a crowd does not follow the ground.
_SHORE = {-300: SEA_BED, -110: -8.0, -40: -2.4, 0: 0.0, 12: 1.3, 18: TERRACE, 36: TERRACE, 120: 12.0}
# Each one's X and Z, radius and height.
_STACKS = ((-188, -172, 15, 25), (-226, -150, 9, 16), (-252, -186, 6, 9), (-128, -112, 5, 5))


def coast_maps() -> dict[str, bytes]:
    """The heights, and a mask of where the forest grows."""
    z, x = np.mgrid[:SIDE, :SIDE] * CELL_SIZE + np.array(CORNER[::-1])[:, None, None]
    hills, noise = _landform(seed=2, relief=230, erosion=1), _landform(seed=5, relief=12, erosion=0)
    lumps, crags = _finer_than(noise, 24), _finer_than(noise, 5)
    land, rock = _land(x, z, hills, lumps), _headland(x, z, lumps, crags)
    heights = np.maximum(land, rock + np.minimum(land, 0) * (1 - smoothstep(0, 8, rock)))
    # Trees keep off the shore, the summits and the windy point.
    forest = smoothstep(4.8, 6.5, heights + 0.6 * lumps) * (1 - smoothstep(120, 170, heights + 14 * lumps))
    forest *= smoothstep(-25, 5, x + 8 * lumps) * smoothstep(-1.3, -0.7, lumps)
    return {
        "coast.png": encode_png(np.round((heights - SEA_BED).clip(0) / HEIGHT_STEP).astype(np.uint16)),
        "forest.png": encode_png(np.round(255 * forest).astype(np.uint8)),
    }


def _land(x: Array, z: Array, hills: Array, lumps: Array) -> Array:
    from_bay = np.hypot(x + _BAY_RADIUS, z) - _BAY_RADIUS
    is_wild = smoothstep(150, 260, np.hypot(x, z))
    from_sea = 600 * (1 - np.hypot((x - 400) / 500, z / 560)) + 9 * lumps * is_wild
    inland = np.minimum(from_bay, 10 - 30 * np.logaddexp(-from_bay / 30, -from_sea / 30))
    inland += 30 * is_wild * smoothstep(0, 20, inland)
    shore = np.interp(inland, list(_SHORE), list(_SHORE.values())) + 0.12 * lumps * (1 - smoothstep(6, 16, inland))
    land: Array = shore + smoothstep(30, 330, inland) ** 0.8 * smoothstep(36, 60, inland) * (45 + 0.8 * hills)
    return land


def _headland(x: Array, z: Array, lumps: Array, crags: Array) -> Array:
    """A ridge from the hills to the point, and the stacks beyond it. Beds of rock step their walls."""
    along = np.clip((x + 122) / 300, 0, 1)
    within = 29 + 50 * along - np.hypot(x + 122 - 300 * along, z + 182 + 75 * along) + 2.6 * lumps + 1.3 * crags
    saddle = 8 * np.exp(-(((x + 62) / 34) ** 2))
    rock = _cliff(within, 12) * (34 + 34 * along - saddle + 0.8 * lumps + 0.12 * np.minimum(within, 40))
    for east, south, radius, height in _STACKS:
        within = radius * (1 + 0.12 * crags) - np.hypot(x - east, z - south)
        rock = np.maximum(rock, _cliff(within, 0.6 * radius) * height * (1 + 0.04 * crags))
    bedded: Array = rock + 0.7 * np.sin(0.9 * rock + 0.05 * x) * smoothstep(0, 5, rock) * (1 - smoothstep(22, 28, rock))
    return bedded


def _finer_than(noise: Array, samples: float) -> Array:
    """With a deviation of 1."""
    detail: Array = noise - gaussian_filter(noise, samples)
    return detail / float(detail.std())


def _landform(*, seed: int, relief: float, erosion: float) -> Array:
    made = generate(SIDE, SIDE, (CELL_SIZE, CELL_SIZE), relief, seed, erosion, _no_raster)
    return made.heights.read(Window(0, 0, SIDE, SIDE))


def _no_raster(*_: object) -> NoReturn:
    raise AssertionError("a map of this size is made in memory")


def _cliff(within: Array, width: float) -> Array:
    """A wall over a short apron of fallen rock."""
    return 0.88 * smoothstep(0, width, within) + 0.12 * smoothstep(-0.6 * width, 0.2 * width, within)
