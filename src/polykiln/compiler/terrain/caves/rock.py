"""A cave's field, on the lattice of its voxels: the ground, less what is cut and with what is added."""

import numpy as np

from polykiln.compiler.terrain.caves.cells import NAME_BITS
from polykiln.compiler.terrain.caves.sites import Site, box_round
from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.geometry.terrain.caves.blocks import BLOCK_VOXELS
from polykiln.geometry.terrain.surface import Surface

# A vertex's name counts half voxels, and the last block may overhang.
MOST_VOXELS_ACROSS = 1 << NAME_BITS - 3
_SURVEYED = 513


class Rock:
    """Places are in the finest voxels, from the volume's first corner. The field is negative in rock."""

    def __init__(self, site: Site, surface: Surface) -> None:
        self.site, self._surface, self._top = site, surface, 1 << site.top_level
        (left, near), (right, far) = site.footprint
        heights = surface.filled_height_at(
            np.linspace(left, right, _SURVEYED)[:, None], np.linspace(near, far, _SURVEYED)
        )
        # A peak may stand between the points of that survey.
        spare = max(np.abs(np.diff(heights, axis=axis)).max() for axis in range(2)) + site.voxel
        self._lowest, self._highest = heights.min() - spare, heights.max() + spare
        low, high = box_round(site.shapes)[:, 1]
        bottom, roof = min(self._lowest, low) - site.voxel, max(self._highest, high) + site.voxel
        sides = np.array([right - left, roof - bottom, far - near])
        if sides.max() > MOST_VOXELS_ACROSS * site.voxel:
            raise too_large(site, f"is more than {MOST_VOXELS_ACROSS:,} voxels across")
        self.extent = np.ceil(sides / (site.voxel * self._top)).astype(np.int64) * self._top
        self.origin, self.voxel = np.array([left, bottom, near]), sides / self.extent
        self.voxel[1] = site.voxel
        self.remove(np.zeros((0, 3), np.int64))
        # Values must be right within a voxel of the surface, and wherever a blend takes them in.
        self._reach = 1.5 * site.voxel + max(shape.blend for shape in site.shapes)

    def metres(self, places: Array) -> F64_2D:
        return np.asarray(self.origin + places * self.voxel)

    def ground(self, x: Array, z: Array) -> Array:
        """Along the volume's walls it runs straight between the coarsest samples.

        So whatever blocks are chosen, the ground crosses each side of a cell there just once, and the open border is
        one simple loop.
        """
        x, z = np.broadcast_arrays(np.clip(x, 0, self.extent[0]), np.clip(z, 0, self.extent[2]))
        heights = self._true_ground(x, z)
        inset = np.minimum(np.minimum(x, self.extent[0] - x), np.minimum(z, self.extent[2] - z)) / self._top
        if (is_near := inset < 1).any():
            (column, across), (row, down) = (np.divmod(each[is_near] / self._top, 1) for each in (x, z))
            corners = self._true_ground((column + [[[0]], [[1]]]) * self._top, (row + [[0], [1]]) * self._top)  # noqa: RUF005
            ends = corners[0] + across * (corners[1] - corners[0])
            straight = ends[0] + down * (ends[1] - ends[0])
            heights[is_near] = straight + inset[is_near] * (heights[is_near] - straight)
        return heights

    def values(self, x: Array, y: Array, z: Array, *, is_straightened: bool = True) -> Array:
        """Their coordinates broadcast. Unless it `is_straightened`, the ground is true along the walls too."""
        axes = [start + each * size for start, each, size in zip(self.origin, (x, y, z), self.voxel, strict=True)]
        values = axes[1] - (self.ground if is_straightened else self._true_ground)(x, z)
        low, high = np.array([[each.min(), each.max()] for each in axes]).T
        reach = self._reach
        shapes = [it for it in self.site.shapes if (low < it.box[1] + reach).all() and (high > it.box[0] - reach).all()]
        points = np.stack(np.broadcast_arrays(*axes), axis=-1).reshape(-1, 3) if shapes else None
        for shape in shapes:
            assert points is not None
            sign = 1.0 if shape.hollow.adds else -1.0
            distances = shape.distances(points, reach).reshape(values.shape)
            # Beyond its reach it changes nothing, so leaving it out above changes no bit.
            is_near = distances < reach
            values[is_near] = sign * _smooth_minimum(sign * values[is_near], distances[is_near], shape.blend)
        if self.has_removed(*(np.array([[each.min(), each.max()] for each in (x, y, z)]).T)):
            keys = _keys_of(x, y, z)
            is_removed = self._removed_keys[np.searchsorted(self._removed_keys[:-1], keys)] == keys
            values[is_removed] = np.abs(values[is_removed])
        return np.asarray(values)

    def remove(self, samples: Array) -> None:
        """Turns the voxel round each of them to air."""
        self._removed, self._removed_keys = samples, np.unique(_keys_of(*samples.T))

    def has_removed(self, low: Array, high: Array) -> bool:
        return bool(((self._removed > low - 1) & (self._removed < high + 1)).all(axis=1).any())

    def is_added(self, places: Array) -> Array:
        added = [shape.holds(self.metres(places)) for shape in self.site.shapes if shape.hollow.adds]
        return np.asarray(np.any([np.zeros(len(places), np.bool_), *added], axis=0))

    def values_at(self, places: Array) -> F64_1D:
        return self.values(places[:, 0], places[:, 1], places[:, 2])

    def clearances(self, points: F64_2D, reach: float) -> F64_1D:
        """How far points, in metres, are at least from any surface that a hollow makes. Up to `reach`."""
        found = np.full(len(points), reach)
        for shape in self.site.shapes:
            near = np.flatnonzero(((points > shape.box[0] - reach) & (points < shape.box[1] + reach)).all(axis=1))
            found[near] = np.minimum(found[near], shape.clearances(points[near], reach))
        return found

    def samples_of(self, blocks: Array, per_voxel: int) -> tuple[Array, Array, Array]:
        """Coordinates that broadcast to (block, x, y, z)."""
        steps = np.arange(per_voxel * BLOCK_VOXELS + 1) / per_voxel
        x, y, z = (BLOCK_VOXELS * blocks.T[1:, :, None] + steps) * 2.0 ** blocks[:, :1]
        return x[:, :, None, None], y[:, None, :, None], z[:, None, None, :]

    def _true_ground(self, x: Array, z: Array) -> Array:
        heights = self._surface.filled_height_at(self.origin[0] + x * self.voxel[0], self.origin[2] + z * self.voxel[2])
        return np.asarray(heights.clip(self._lowest, self._highest))


def too_large(site: Site, fault: str) -> PolykilnError:
    wanted = 2 * site.voxel
    return PolykilnError(f"{site.label} {fault}. Make it smaller, or give it a larger voxel, such as {wanted:.2g}.")


def _keys_of(x: Array, y: Array, z: Array) -> Array:
    """Of the nearest samples."""
    x, y, z = (np.rint(each).astype(np.int64) for each in (x, y, z))
    return np.asarray((x << 2 * NAME_BITS) + (y << NAME_BITS) + z)


def _smooth_minimum(first: Array, second: Array, width: float) -> Array:
    overlap = np.maximum(width - np.abs(first - second), 0)
    return np.asarray(np.minimum(first, second) - overlap * overlap / (4 * width or 1))
