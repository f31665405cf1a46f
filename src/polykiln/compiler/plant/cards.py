"""A crown as a few clumps, each drawn onto three crossed cards."""

import math
from dataclasses import dataclass

import numpy as np

from polykiln.compiler.bake import BakeSource
from polykiln.compiler.impostor.frames import Looker
from polykiln.compiler.plant.likeness import colors_seen
from polykiln.core.arrays import U8_3D, Array
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map
from polykiln.geometry.color import linear_to_srgb
from polykiln.geometry.sampling import unit_rows
from polykiln.synth.plant.crown import Crown
from polykiln.synth.plant.outline import outline_of
from polykiln.synth.plant.sheets import Sheets, both_sides, strip_faces
from polykiln.synth.plant.specimen import BARK

_CORNERS = 4
CLUMP_TRIANGLES = 3 * 2 * (_CORNERS - 2)
_TILE_TEXELS, _MARGIN_TEXELS, _SAMPLES_PER_SIDE = 56, 1.5, 2
_CLUSTERING_ROUNDS = 12
# The third card falls outwards, so that its lit top is seen from beside the plant too.
_ROOF_SLOPE = 0.45
_UP = np.array([0.0, 1.0, 0.0])


@dataclass(frozen=True, eq=False)
class Cards:
    origins: Array  # (cards, 3): the top left corner of each picture
    spans: Array  # (cards, 2, 3): from there to the right, and down
    pictures: Array  # (cards, side, side, 4): linear colour times coverage, and coverage

    def atlas(self, threshold: float, gain: Array) -> U8_3D:
        """Texels that are covered by more than `threshold` pass an alpha test."""
        coverage, side = self.pictures[..., 3:], self._atlas_side
        colors = linear_to_srgb(np.minimum(self.pictures[..., :3] / np.maximum(coverage, 1e-6) * gain, 1))
        tiles = np.concatenate([colors, np.interp(self._softened, [0, threshold, 1], [0, 0.5, 1])[..., None]], axis=3)
        atlas = np.zeros((side, side, 4), np.uint8)
        for (left, top), tile in zip(self._tile_corners, np.rint(tiles * 255), strict=True):
            atlas[top : top + _TILE_TEXELS, left : left + _TILE_TEXELS] = tile
        return atlas

    def sheets(self, crown: Crown, threshold: float, material: int) -> list[Sheets]:
        masks = self._softened > threshold
        shown = np.flatnonzero(masks.any(axis=(1, 2)))
        if not len(shown):
            return []
        outlines = np.stack([outline_of(mask, _CORNERS) for mask in masks[shown]])
        positions = self.origins[shown, None] + np.einsum("nvk,nkc->nvc", outlines, self.spans[shown])
        uvs = (self._tile_corners[shown, None] + outlines * _TILE_TEXELS) / self._atlas_side
        normals = unit_rows(np.cross(self.spans[shown, 1], self.spans[shown, 0]))[:, None]
        flat = Sheets(positions, normals, uvs, np.ones(3), strip_faces(_CORNERS), material)
        # Its corners lie outside the leaves, whose normals are wanted.
        return both_sides(flat, crown.outward_at(0.7 * positions + 0.3 * positions.mean(axis=1, keepdims=True)))

    @property
    def _softened(self) -> Array:
        """A few samples give few steps of coverage. With some of its neighbours', any threshold means something."""
        from scipy import ndimage

        coverage = self.pictures[..., 3]
        return np.asarray(ndimage.gaussian_filter(coverage, (0, 0.45, 0.45)) * (coverage > 0))

    @property
    def _atlas_side(self) -> int:
        return 1 << (math.ceil(math.sqrt(len(self.pictures))) * _TILE_TEXELS - 1).bit_length()

    @property
    def _tile_corners(self) -> Array:
        rows, columns = np.divmod(np.arange(len(self.pictures)), self._atlas_side // _TILE_TEXELS)
        return np.stack([columns * _TILE_TEXELS, rows * _TILE_TEXELS], axis=1)


def draw_cards(mesh: Mesh, materials: list[Material], clumps: int) -> Cards:
    """Of the foliage, and of the branches among it."""
    centers = mesh.positions[mesh.faces].mean(axis=1).astype(np.float64)
    is_foliage = mesh.material_ids != BARK
    seeds = _clustered(centers[is_foliage], clumps)
    owners = _nearest(centers, seeds)
    middle = centers[is_foliage].mean(axis=0)

    def draw(clump: int) -> list[tuple[Array, Array, Array]]:
        own = mesh.take_faces(owners == clump)
        leaves = own.positions[own.faces[own.material_ids != BARK].reshape(-1)].astype(np.float64)
        looker = Looker(BakeSource.of(own, materials))
        outward = unit_rows((seeds[clump] - middle) * [1, 0, 1] + [1e-6, 0, 0])
        level = np.cross(_UP, outward)
        # Two stand like a V that opens outwards, so neither is edge-on where the clump is on the crown's outline.
        first, second, roof = unit_rows(np.array([level + outward, level - outward, _ROOF_SLOPE * _UP - outward]))
        return [_card(looker, leaves, *axes) for axes in ((first, _UP), (second, _UP), (level, roof))]

    drawn = parallel_map(draw, np.unique(owners[is_foliage]).tolist())
    return Cards(*map(np.stack, zip(*(card for cards in drawn for card in cards), strict=True)))


def _card(looker: Looker, leaves: Array, right: Array, up: Array) -> tuple[Array, Array, Array]:
    axes = np.stack([right, -up, np.cross(right, up)])
    seen = np.einsum("nc,kc->nk", leaves, axes)
    low, size = seen.min(axis=0), np.maximum(np.ptp(seen, axis=0), 1e-4)
    inner = _TILE_TEXELS - 2 * _MARGIN_TEXELS
    corner, spans = low[:2] - size[:2] * _MARGIN_TEXELS / inner, axes[:2] * size[:2, None] * _TILE_TEXELS / inner
    origin = corner[0] * axes[0] + corner[1] * axes[1]
    fine = _TILE_TEXELS * _SAMPLES_PER_SIDE
    down, across = (np.indices((fine, fine)).reshape(2, -1, 1) + 0.5) / fine
    starts = (origin + across * spans[0] + down * spans[1] + axes[2] * (low[2] + 1.01 * size[2])).astype(np.float32)
    colors = colors_seen(looker, starts, np.tile(-axes[2].astype(np.float32), (len(starts), 1)))
    picture = colors.reshape(_TILE_TEXELS, _SAMPLES_PER_SIDE, _TILE_TEXELS, _SAMPLES_PER_SIDE, 4).mean(axis=(1, 3))
    # A branch that runs off the picture must not reach the next.
    return origin + axes[2] * seen[:, 2].mean(), spans, np.pad(picture[1:-1, 1:-1], ((1, 1), (1, 1), (0, 0)))


def _clustered(points: Array, count: int) -> Array:
    """Lloyd's centres, from a start that is spread as far as can be, so that a thin top gets its own."""
    seeds, distances = [], np.full(len(points), np.inf)
    for _ in range(count):
        seeds.append(points[np.argmax(distances)])
        distances = np.minimum(distances, np.square(points - seeds[-1]).sum(axis=1))
    centers = np.array(seeds)
    for _ in range(_CLUSTERING_ROUNDS):
        owners = _nearest(points, centers)
        centers = np.array([points[owners == each].mean(axis=0) for each in np.unique(owners)])
    return centers


def _nearest(points: Array, centers: Array) -> Array:
    from scipy.spatial import KDTree

    return np.asarray(KDTree(centers).query(points)[1])
