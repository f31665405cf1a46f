"""The two steps of a tile: choose the part of a wall that repeats best, and bake it so that its edges join."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.bake import BakeSource
from polykiln.compiler.geometry_image.joining import MOST_OVERLAP, levelled, parting_of, period_of
from polykiln.compiler.geometry_image.sampling import (
    WHITE,
    Effort,
    Grid,
    bake_maps,
    cell_faces,
    decoded_directions,
    encoded_directions,
    in_sixteen_bits,
    surface_points,
    with_uvs,
)
from polykiln.compiler.geometry_image.unfolding import unfolded
from polykiln.compiler.geometry_image.wall import Wall, find_wall, overhang_share
from polykiln.core.arrays import Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.geometry.rays import MISS

_GLANCE_TEXELS = 384
# Overhangs count where they are this deep, in diagonals, on this share of the wall.
_LEAST_OVERHANG, OVERHANG_SHARE = 1e-3, 0.005


@dataclass(frozen=True)
class Patch:
    wall: Wall
    periods: tuple[float, float]  # down and across, as shares of the wall; 1 where the source tiles
    overhang_share: float
    front: Mesh | None  # unfolded, where the displacement is to be vectors

    @property
    def overlaps(self) -> Array:
        """As shares of one repeat."""
        return np.asarray(np.minimum(1 / np.array(self.periods) - 1, MOST_OVERLAP))

    @property
    def starts(self) -> Array:
        return np.asarray((1 - np.array(self.periods) * (1 + self.overlaps)) / 2)

    @property
    def tile(self) -> Wall:
        (top, left), (height, width) = self.starts, self.periods
        return self.wall.part(left, top, width, height)


def choose_patch(source: BakeSource) -> Patch:
    wall = find_wall(source)
    hits, heights = wall.look(source, np.linspace(0, 1, _GLANCE_TEXELS))
    colors = source.shader.base_color(np.maximum(hits.faces, 0), hits.barycentrics)[:, :3].clip(0) ** 0.5
    colors[hits.faces == MISS] = 0
    features = np.dstack([np.nan_to_num(heights), colors.mean(axis=1).reshape(heights.shape)]).astype(np.float32)
    share = overhang_share(source, wall, _LEAST_OVERHANG)
    front = unfolded(source.mesh, wall) if share > OVERHANG_SHARE else None
    return Patch(wall, (period_of(features), period_of(features.swapaxes(0, 1))), share, front)


def bake_tile(source: BakeSource, patch: Patch, *, cells: int, size: int, maps: Sequence[str], effort: Effort) -> Grid:
    """Heights are as large as the maps, and vectors half as large."""
    tile = patch.tile
    rows, columns = size + (patch.overlaps * size).astype(int)
    side = int(max(rows, columns))
    target = patch.front or _flat_grid(patch.wall, 1)
    target = with_uvs(target, *((target.uv_sets[0].values - patch.starts[::-1]) / patch.periods[::-1] * size / side).T)
    # A flat target is no likeness of the wall, so its rays must reach all of the relief.
    baked, matcher = bake_maps(source, target, side, maps, effort, farthest=0.0 if patch.front else 1.0)
    images = {name: pixels[:rows, :columns] for name, pixels in baked.maps.items()}
    offsets = tile.local(surface_points(matcher, target, side)[:rows, :columns]).astype(np.float32)
    pitch = tile.width / size, tile.height / size
    offsets[..., 0] -= (np.arange(columns) + 0.5) * pitch[0]
    offsets[..., 1] += (np.arange(rows)[:, None] + 0.5) * pitch[1]
    images["offsets"] = offsets if patch.front else offsets[..., 2:].copy()
    del offsets
    if "normal" in maps:
        # What the shape does not explain is joined by itself, so that the normals follow the shape as it is joined.
        normals = np.einsum("rcj,ij->rci", decoded_directions(images.pop("object-normal")), tile.axes.astype("f"))
        images["normal"] = normals - _normals_of(images["offsets"], pitch)

    for _ in range(2):
        guides = [images[name] for name in ("offsets", "color") if name in images]
        parting = parting_of(guides, size, wraps=guides[0].shape[1] == size) if len(guides[0]) > size else None
        for name, image in images.items():
            if parting:
                image = parting.joined(image)
            images[name] = (image if name == "normal" or parting else levelled(image)).swapaxes(0, 1)

    offsets = images.pop("offsets")
    if "normal" in maps:
        normals = images["normal"] + _normals_of(offsets, pitch)
        normals = levelled(levelled(normals).swapaxes(0, 1)).swapaxes(0, 1)
        normals[..., 2] = normals[..., 2].clip(1e-6)  # two-channel formats rebuild it as positive
        images["normal"] = encoded_directions(normals / np.linalg.norm(normals, axis=2, keepdims=True))
    stored = {name: np.rint(images[name]).clip(0, WHITE).astype(np.uint16, order="C") for name in maps}
    if patch.front and size % 2 == 0:
        offsets = offsets.reshape(size // 2, 2, size // 2, 2, 3).mean(axis=(1, 3))
    rate = 1 << max((size // (2 * cells)).bit_length() - 1, 1)
    displacement = in_sixteen_bits(np.ascontiguousarray(offsets))
    return Grid(_flat_grid(tile, cells), replace(baked, maps=stored), *displacement, rate)


def _flat_grid(wall: Wall, cells: int) -> Mesh:
    down, across = np.indices((cells + 1, cells + 1)).reshape(2, -1) / cells
    right, _, out = wall.axes.astype(np.float32)
    mesh = Mesh(
        positions=wall.points(across, down).astype(np.float32),
        faces=cell_faces(cells, np.zeros((cells, cells), np.bool_)),
        normals=Attribute(np.tile(out, (len(down), 1))),
        tangents=Attribute(np.tile(np.r_[right, np.float32(1)], (len(down), 1))),
    )
    return with_uvs(mesh, across, down)


def _normals_of(offsets: Array, pitch: tuple[float, float]) -> Array:
    """Of the surface that heights or vectors make from a flat one."""
    down, right = np.gradient(np.pad(offsets, ((0, 0), (0, 0), (3 - offsets.shape[2], 0))), axis=(0, 1))
    right[..., 0] += pitch[0]
    down[..., 1] -= pitch[1]
    normals = np.cross(down, right)
    return np.asarray(normals / np.sqrt(np.vecdot(normals, normals) + np.float32(1e-30))[..., None])
