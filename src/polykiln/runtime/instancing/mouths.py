"""Where caves change the ground's surface, and so where nothing grows. Their roofs keep their plants."""

import math

import numpy as np

from polykiln.core.arrays import U32_1D, Array
from polykiln.core.terrain import Cave, Terrain

# A box of steps, the bits of a square's side, the squares in a row, and where the squares' bits start.
MOUTH_WORDS = 7
_SQUARE_METRES, _MOST_SQUARES = 1.0, 512
# In metres: how closely the cave is meshed for this, and how far it must then lie from the ground to count.
_MESH_ERROR, _LEAST_CHANGE = 0.2, 0.5
# From so far away, one error is allowed all over the cave.
_AFAR = 1e6


def mouth_words(terrain: Terrain) -> U32_1D:
    """The number of caves, a row for each, and then a bit for each square of each."""
    rows, masks, start = [len(terrain.caves)], [], 1 + MOUTH_WORDS * len(terrain.caves)
    for cave in terrain.caves:
        top, left, height, width = cave.window
        box = np.array([[left, top], [left + width - 1, top + height - 1]]) << terrain.grid.cell_bits
        side = max(_SQUARE_METRES / max(terrain.grid.step_size), np.ptp(box, axis=0).max() / _MOST_SQUARES, 1)
        bits = min(math.ceil(math.log2(side)), 30)
        is_changed = _changed_squares(terrain, cave, box, bits)
        masks.append(np.packbits(np.pad(is_changed.ravel(), (0, -is_changed.size % 32)), bitorder="little").view("<u4"))
        rows += [*box.ravel().tolist(), bits, is_changed.shape[1], start]
        start += len(masks[-1])
    return np.concatenate([np.array(rows, np.uint32), *masks])


def _changed_squares(terrain: Terrain, cave: Cave, box: Array, bits: int) -> Array:
    """As rays from above find them, and their neighbours."""
    from scipy import ndimage

    from polykiln.geometry.rays import RayScene
    from polykiln.geometry.terrain.caves.meshes import cave_mesh
    from polykiln.geometry.terrain.surface import Surface

    grid, top = terrain.grid, cave.heights[1] + 1
    middles = (
        np.minimum(np.arange(low, high, 1 << bits) + (1 << bits) / 2, (high - 1)) for low, high in box.T.tolist()
    )
    x, z = np.meshgrid(*(along * step for along, step in zip(middles, grid.step_size, strict=True)))
    corner = np.array([x[0, 0], top, z[0, 0]])
    mesh = cave_mesh(cave, grid, (corner[0], top + _AFAR, corner[2]), _MESH_ERROR / _AFAR)
    origins = (np.column_stack([x.ravel(), np.full(x.size, top), z.ravel()]) - corner).astype(np.float32)
    rays = RayScene((mesh.positions(grid) - corner).astype(np.float32), mesh.triangles)
    depths = rays.first_hits(origins, np.array([0, -1, 0], np.float32)).distances
    changes = np.abs(top - depths - Surface(terrain).filled_height_at(x.ravel(), z.ravel())).reshape(x.shape)
    # A ray that runs along the rim may miss it.
    return np.asarray(ndimage.binary_dilation(np.isfinite(changes) & (changes > _LEAST_CHANGE), np.ones((3, 3), bool)))
