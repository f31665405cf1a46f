"""Maps over a limit surface: how far along its normal the source lies, and what a map of the source's holds there."""

import numpy as np

from polykiln.compiler.bake import BakeSource
from polykiln.compiler.displace.heights import Sounder
from polykiln.compiler.displace.texels import Stored, filled_map, stored
from polykiln.compiler.subdiv.surface import lifts_of
from polykiln.core.arrays import F32_2D, I32_1D, Array
from polykiln.core.material import Texture
from polykiln.core.mesh import Mesh
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.texture_sampling import corner_shares, interpolate, sample_texture

# In diagonals: a tenth of a pixel when the model fills a screen. A map with less than that nearly everywhere is empty.
_UNSEEN_HEIGHT, _NEARLY_ALL = 1e-4, 99.9


class LimitSounder(Sounder):
    def __init__(self, source: BakeSource, limit: Mesh, level: int, known_reach: float) -> None:
        super().__init__(source, limit, limit.positions[:0], known_reach)
        assert limit.normals
        self._normals, self._rows = limit.normals.values, limit.normals.rows(limit.faces)
        self.sizes = self.sizes * 2**level

    def lines(self, faces: I32_1D, barycentrics: F32_2D) -> tuple[F32_2D, F32_2D]:
        points, normals = self.base.positions[self.base.faces[faces]], self._normals[self._rows[faces]]
        shares = corner_shares(barycentrics)
        flat, directions = np.einsum("nk,nkc->nc", shares, points), unit_rows(np.einsum("nk,nkc->nc", shares, normals))
        return flat + lifts_of(points, normals, shares), directions


def height_map(sounder: LimitSounder, atlas: int, size: int) -> Stored | None:
    """None if it would hold nothing."""
    seen: list[Array] = []

    def heights(faces: I32_1D, barycentrics: F32_2D) -> Array:
        found = sounder.heights(faces, barycentrics)
        seen.append(np.array([len(found), (np.abs(found) > _UNSEEN_HEIGHT).sum()]))
        return found

    image = filled_map(sounder.base, atlas, size, 1, heights)
    texels, raised = sum(seen, np.zeros(2))
    return stored(image, 0) if raised > (1 - _NEARLY_ALL / 100) * texels else None


def carried_map(sounder: LimitSounder, atlas: int, size: int, texture: Texture, pixels: Array) -> Stored:
    """The red of a texture that lies on the source's first UV set."""
    source = sounder.source.mesh
    rows = source.uv_sets[0].rows(source.faces)

    def values(faces: I32_1D, barycentrics: F32_2D) -> Array:
        found = sounder.nearest(sounder.lines(faces, barycentrics)[0], faces)[0]
        uvs = interpolate(source.uv_sets[0].values, rows, found.faces, found.barycentrics)
        return sample_texture(texture, pixels, uvs, srgb=False)[:, 0]

    return stored(filled_map(sounder.base, atlas, size, 1, values), 0)
