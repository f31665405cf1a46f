"""Bakes the atlas: in each frame, the source as one orthographic camera sees it."""

import itertools
from collections.abc import Sequence

import numpy as np

from polykiln.compiler.bake import BakeSource
from polykiln.compiler.impostor.octahedron import GRID, Ball, direction_of
from polykiln.core.arrays import BOOL_1D, F32_2D, I32_1D, U8_3D, Array
from polykiln.core.parallel import parallel_map
from polykiln.geometry.color import linear_to_srgb
from polykiln.geometry.embree_filter import STOPS_AT_FRONT
from polykiln.geometry.occluders import STOPS_AT_BOTH, face_stops, first_solid_hits, occluders
from polykiln.geometry.rays import MISS, Hits
from polykiln.geometry.sampling import face_normals, unit_rows
from polykiln.measure.camera import Camera

# In a texel, on a turned grid, so that upright and level edges get five steps of coverage.
_SAMPLES = np.array([[3, 1], [7, 3], [5, 7], [1, 5]]) / 8
# A ray passes through this many see-through faces at most.
_MOST_LAYERS = 16
# Clear of float32's rounding in the working frame.
_STEP = 2e-5


class Looker:
    """Sees a source as an engine draws it: without culled backs, or what a cut-out has cut."""

    def __init__(self, source: BakeSource) -> None:
        self.source = source
        materials, ids = source.materials, source.mesh.material_ids
        sides = np.array([STOPS_AT_FRONT if each.double_sided is False else STOPS_AT_BOTH for each in materials])
        self._drawn = occluders(source.rays, sides.astype(np.uint8)[ids] if STOPS_AT_FRONT in sides else None)
        self._shading = occluders(source.rays, face_stops(ids, materials), toward_viewer=True)
        # A cut-out has no half tones, so what blends is kept wherever it shows at all clearly.
        least = [{"opaque": 0, "mask": each.alpha_cutoff, "blend": 0.25}[each.alpha_mode] for each in materials]
        self._least_alphas = np.array(least, np.float32)

    def look(self, origins: F32_2D, directions: F32_2D) -> Hits:
        layers = _MOST_LAYERS * bool(self._least_alphas.any())
        return first_solid_hits(self._drawn, origins, directions, self._is_clear, step=_STEP, layers=layers)

    def _is_clear(self, faces: I32_1D, barycentrics: F32_2D) -> BOOL_1D:
        least = self._least_alphas[self.source.mesh.material_ids[faces]]
        is_clear: BOOL_1D = least > 0
        if len(cut := np.flatnonzero(is_clear)):
            is_clear[cut] = self.source.shader.base_color(faces[cut], barycentrics[cut])[:, 3] < least[cut]
        return is_clear

    def sees_sky(self, points: F32_2D, normals: F32_2D) -> Array:
        scatter = unit_rows(np.random.default_rng(0).standard_normal(points.shape, np.float32))
        return ~self._shading.occluded(points + _STEP * normals, unit_rows(normals + np.float32(0.999) * scatter))


def bake_frames(looker: Looker, ball: Ball, side: int, maps: Sequence[str], brightest: float) -> dict[str, U8_3D]:
    """Colour with coverage, normals with depth, and those of the other `maps` that a material takes."""
    directions = [tuple(direction_of((row, column))) for row, column in itertools.product(range(GRID), repeat=2)]
    distinct = list(dict.fromkeys(directions))
    cameras = [ball.seen_from(np.array(direction)) for direction in distinct]
    baked = parallel_map(lambda camera: _bake_frame(looker, camera, side, maps, brightest), cameras)
    frames = [baked[distinct.index(direction)] for direction in directions]
    stacks = {name: np.reshape([frame[name] for frame in frames], (GRID, GRID, side, side, -1)) for name in baked[0]}
    return {name: stack.swapaxes(1, 2).reshape(GRID * side, GRID * side, -1) for name, stack in stacks.items()}


def _bake_frame(looker: Looker, camera: Camera, side: int, maps: Sequence[str], brightest: float) -> dict[str, U8_3D]:
    from scipy import ndimage

    shader, mesh = looker.source.shader, looker.source.mesh
    down, across = ((np.indices((side, side)).reshape(2, -1, 1) + _SAMPLES.T[:, None]) * (2 / side) - 1).reshape(2, -1)
    origins, directions = camera.rays(across, -down)
    hits = looker.look(origins, directions)
    rays = np.flatnonzero(hits.faces != MISS)
    where, texels = (hits.faces[rays], hits.barycentrics[rays]), rays // len(_SAMPLES)
    counts = np.bincount(texels, minlength=side * side).reshape(side, side)
    # Empty texels repeat the nearest, or filtering would darken every outline.
    nearest = tuple(ndimage.distance_transform_edt(counts == 0, return_distances=False, return_indices=True))

    def mean(values: Array) -> Array:
        sums = [np.bincount(texels, each, side * side).reshape(side, side) for each in np.atleast_2d(values.T)]
        return np.asarray((np.dstack(sums) / np.maximum(counts, 1)[:, :, None])[nearest])

    flat = face_normals(mesh.positions, mesh.faces[where[0]])
    facing = np.where(np.vecdot(flat, directions[rays]) > 0, np.float32(-1), np.float32(1))[:, None]
    normals = unit_rows(mean(np.einsum("nc,cm->nm", shader.normals(*where) * facing, camera.world_from_view)))
    images = {
        "color": np.dstack([linear_to_srgb(mean(shader.base_color(*where)[:, :3])), counts / len(_SAMPLES)]),
        "normal": np.dstack([normals / 2 + 0.5, 1 - mean(hits.distances[rays]) / (2 * camera.distance)]),
    }
    if "emissive" in maps:
        images["emissive"] = linear_to_srgb(mean(shader.emissive(*where)) / brightest)
    for channel, name in enumerate(("roughness", "metallic")):
        if name in maps:
            images[name] = mean(shader.roughness_metallic(*where)[:, channel])
    if "occlusion" in maps:
        is_painted = np.array([bool(shader.texture(each, "occlusion")) for each in shader.materials])
        traced = looker.sees_sky(shader.positions(*where), flat * facing)
        openness = mean(np.where(is_painted[mesh.material_ids[where[0]]], shader.occlusion(*where), traced))
        images["occlusion"] = ndimage.gaussian_filter(openness, (1, 1, 0))  # four rays alone are noisy
    return {name: np.rint(np.clip(image, 0, 1) * 255).astype(np.uint8) for name, image in images.items()}
