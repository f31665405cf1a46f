"""The UVs, maps and material of a piece of ground."""

import io
from dataclasses import dataclass

import numpy as np
import PIL.Image

from polykiln.compiler.terrain.mesh.shading import normal_map
from polykiln.compiler.terrain.mesh.stage import Relief
from polykiln.core.arrays import F32_2D, F32_3D, I32_2D, U8_3D, Array
from polykiln.core.material import Image, Material, Texture
from polykiln.core.parallel import parallel_map
from polykiln.pipeline.terrain.exports.cover import Cover
from polykiln.pipeline.terrain.exports.lattice import Lattice, heights_and_slopes

_ROUGHNESS = 0.95
_BARE_COLOR = (0.3, 0.3, 0.3, 1.0)
_BLOCK_SIDE = 256
# JPEG's step, at every frequency and in every channel: a normal's X and Y lie in the chroma.
_COLOR_STEP, _NORMAL_STEP = 4, 5


@dataclass(frozen=True, eq=False)
class Maps:
    """Their first and last texels' middles lie on the edges of the ground, so neighbours agree there."""

    lattice: Lattice
    slopes: F32_3D
    colors: U8_3D | None

    @staticmethod
    def of(relief: Relief, cover: Cover, lattice: Lattice) -> "Maps":
        slopes = np.empty((*lattice.shape, 2), np.float32)

        def fill(part: tuple[tuple[slice, slice], Lattice]) -> None:
            place, block = part
            slopes[place] = heights_and_slopes(relief.heights, relief.grid, block)[1]

        parallel_map(fill, lattice.blocks(_BLOCK_SIDE))
        return Maps(lattice, slopes, cover.colors(lattice) if cover.layers else None)

    def texels_at(self, points: Array) -> Array:
        """From the map's columns and rows to its own."""
        first, last = np.array([self.lattice.columns[[0, -1]], self.lattice.rows[[0, -1]]]).T
        return np.asarray((points[:, :2] - first) / (last - first) * (np.array(self.lattice.shape[::-1]) - 1))

    def uvs_at(self, points: Array) -> F32_2D:
        return np.asarray((self.texels_at(points) + 0.5) / self.lattice.shape[::-1], np.float32)

    def material(self, points: Array, faces: I32_2D, normals: F32_2D | None) -> Material:
        """With no `normals`, it has no normal map."""

        def color() -> Texture | None:
            return None if self.colors is None else _texture("terrain_color", self.colors, _COLOR_STEP)

        def normal() -> Texture | None:
            if normals is None:
                return None
            pixels = normal_map(self.texels_at(points), faces, normals, self.slopes)
            return _texture("terrain_normal", pixels, _NORMAL_STEP)

        color_texture, normal_texture = parallel_map(lambda make: make(), (color, normal))
        return Material(
            name="terrain",
            base_color=(1.0, 1.0, 1.0, 1.0) if color_texture else _BARE_COLOR,
            base_color_texture=color_texture,
            roughness=_ROUGHNESS,
            normal_texture=normal_texture,
        )


def _texture(name: str, pixels: U8_3D, step: int) -> Texture:
    """A baseline JPEG, which is several times as quick to make as a progressive one."""
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, "jpeg", qtables=[[step] * 64] * 2, subsampling="4:4:4")
    return Texture(Image(name, encoded=file.getvalue()), wrap=("clamp", "clamp"))
