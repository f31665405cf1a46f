"""How like two levels of a plant look: what each covers from several sides, and in what colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polykiln.compiler.bake import BakeSource
from polykiln.compiler.impostor import Impostor
from polykiln.compiler.impostor.drawing import draw_octahedral
from polykiln.compiler.impostor.frames import Looker
from polykiln.core.arrays import F32_2D, Array
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map
from polykiln.geometry.rays import MISS
from polykiln.measure.camera import frame

# Azimuths and elevations: plants are seen from beside and above. Levels are not judged from where they were fitted.
FITTED_VIEWS = tuple((20.0 + 137.5 * view, elevation) for view, elevation in enumerate((-8, 0, 6, 14, 28, 50)))
JUDGED_VIEWS = tuple((75.0 + 137.5 * view, elevation) for view, elevation in enumerate((-10, 0, 0, 5, 10, 20, 35, 60)))
_RAYS_PER_SIDE, _BLOCKS_PER_SIDE = 96, 16


class Likeness(NamedTuple):
    coverage: float  # as a share of the first level's
    coverage_by_view: tuple[float, ...]
    color: tuple[float, ...]  # its mean base colour, likewise
    silhouette_error: float  # the coverage that lies in other blocks of the picture, as a share of both levels'


@dataclass(frozen=True, eq=False)
class Sighting:
    covered: Array  # (views, blocks, blocks): the share of each
    color: Array  # the mean of all that is seen

    def likeness_to(self, first: "Sighting") -> Likeness:
        own, wanted = (np.maximum(each.covered.sum(axis=(1, 2)), 1e-9) for each in (self, first))
        return Likeness(
            float(own.sum() / wanted.sum()),
            tuple((own / wanted).tolist()),
            tuple(((self.color + 1e-6) / (first.color + 1e-6)).tolist()),
            float(np.abs(self.covered - first.covered).sum() / (own + wanted).sum()),
        )


def colors_seen(looker: Looker, origins: F32_2D, directions: F32_2D) -> Array:
    """Base colour and 1 for each ray that hits, and zeros for the others."""
    hits, seen = looker.look(origins, directions), np.zeros((len(origins), 4))
    if len(rays := np.flatnonzero(hits.faces != MISS)):
        colors = looker.source.shader.base_color(hits.faces[rays], hits.barycentrics[rays])
        seen[rays] = colors * colors[:, 3:]
    return seen


class Onlookers:
    """Cameras that hold a plant, and the same rays for each of its levels."""

    def __init__(self, positions: F32_2D, views: Sequence[tuple[float, float]]) -> None:
        cells = np.indices((_RAYS_PER_SIDE,) * 2).reshape(2, -1)
        places = (cells + np.random.default_rng(0).random(cells.shape)) * (2 / _RAYS_PER_SIDE) - 1
        self.cameras = [
            frame(positions, azimuth_deg=azimuth, elevation_deg=elevation, field_of_view_deg=None)
            for azimuth, elevation in views
        ]
        self.rays = [camera.rays(*places) for camera in self.cameras]

    def see(self, mesh: Mesh, materials: Sequence[Material]) -> Sighting:
        looker = Looker(BakeSource.of(mesh, materials))
        return _sighting_of(parallel_map(lambda rays: colors_seen(looker, *rays), self.rays))

    def see_octahedral(self, impostor: Impostor) -> Sighting:
        def draw(view: int) -> Array:
            maps, toward = impostor.maps, self.cameras[view].world_from_view[:, 2]
            coverage, colors, _ = draw_octahedral(
                impostor.ball, maps["color"], maps["normal"], toward, *self.rays[view]
            )
            return np.where((coverage >= 0.5)[:, None], np.column_stack([colors, np.ones(len(colors))]), 0)

        return _sighting_of(parallel_map(draw, range(len(self.rays))))

    def overdraw(self, mesh: Mesh, materials: Sequence[Material], seen: Sighting) -> float:
        """The area of the cut-outs that face a camera, over the area that the level covers."""
        is_cut_out = np.array([material.alpha_mode == "mask" for material in materials])[mesh.material_ids]
        a, b, c = mesh.positions[mesh.faces[is_cut_out]].swapaxes(0, 1)
        areas = np.cross(b - a, c - a) / 2
        drawn = sum(np.maximum(np.vecdot(areas, each.world_from_view[:, 2]), 0).sum() for each in self.cameras)
        covered = (seen.covered.mean(axis=(1, 2)) * [(2 * each.half_height) ** 2 for each in self.cameras]).sum()
        return float(drawn / max(covered, 1e-12))


def _sighting_of(pictures: Sequence[Array]) -> Sighting:
    seen, block = np.stack(pictures), _RAYS_PER_SIDE // _BLOCKS_PER_SIDE
    covered = seen[:, :, 3].reshape(-1, _BLOCKS_PER_SIDE, block, _BLOCKS_PER_SIDE, block).mean(axis=(2, 4))
    return Sighting(covered, seen[:, :, :3].sum(axis=(0, 1)) / max(seen[:, :, 3].sum(), 1))
