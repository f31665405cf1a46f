"""The displacement stage: directions, heights, bounds, vectors where heights cannot serve, and patch tables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.bake import BakeSource
from polykiln.compiler.displace.directions import directions_of, welded_borders
from polykiln.compiler.displace.errors import measure_patches
from polykiln.compiler.displace.heights import Sounder
from polykiln.compiler.displace.overhangs import Overhangs, find_overhangs
from polykiln.compiler.displace.texels import Stored, filled_map, stored
from polykiln.compiler.unwrap import unwrap
from polykiln.core.arrays import F32_2D, I32_1D, Array
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, Mesh, Shell
from polykiln.formats.images import decode_image
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.displacing import DisplacedSurface, vector_frames
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.texture_sampling import corner_shares

# The net that finds overhangs has about a point for every this many texels of the height maps.
_TEXELS_PER_NET_POINT, _MOST_NET_POINTS, _MOST_NET_SEGMENTS = 8, 2_000_000, 128
_LEAST_VECTOR_SIZE, _VECTOR_SIZE_STEP = 64, 32


@dataclass(frozen=True)
class Displaced:
    # With its shell and patches. Faces with vectors have the material after the atlases', and a second UV set.
    mesh: Mesh
    maps: tuple[Stored, ...]  # for each material
    overhangs: Overhangs

    def surface(self) -> DisplacedSurface:
        materials = [Material(displacements=(each.layer(),)) for each in self.maps]
        return DisplacedSurface(self.mesh, materials, decode_image)


def displace(source: BakeSource, base: Mesh, sizes: Sequence[int], *, locked: Array, allows_vectors: bool) -> Displaced:
    """`base` is laid out on atlases, which its material ids name and whose height maps get these `sizes`.

    The `locked` vertices, and the edges between them, are not displaced.
    """
    sounder = Sounder(source, base, directions_of(base))
    heights, bounds = _heights(sounder, sizes)
    bounds[locked] = 0
    mesh = replace(base, shell=Shell(sounder.directions, bounds))
    texels = sum(size**2 for size in sizes)
    segments = round(math.sqrt(2 * min(texels / _TEXELS_PER_NET_POINT, _MOST_NET_POINTS) / len(base.faces)))
    overhangs = Overhangs(np.zeros(0, np.int32), np.zeros((0, 3), np.float32), 1)
    if allows_vectors:
        allowed = np.isin(base.faces, locked).sum(axis=1) == 0
        overhangs = find_overhangs(sounder, min(max(segments, 2), _MOST_NET_SEGMENTS), allowed)
    if len(overhangs.faces):
        mesh, vectors = _with_vectors(sounder, mesh, overhangs, texels, len(sizes), max(sizes))
        heights.append(vectors)
    displaced = Displaced(mesh, tuple(heights), overhangs)
    return replace(displaced, mesh=replace(mesh, patches=measure_patches(displaced.surface())))


def _heights(sounder: Sounder, sizes: Sequence[int]) -> tuple[list[Stored], F32_2D]:
    """A map for each atlas, and each vertex's bounds: those of the heights on its faces."""
    base, spans = sounder.base, []

    def sound(faces: I32_1D, barycentrics: F32_2D) -> Array:
        heights = sounder.heights(faces, barycentrics)
        starts = np.flatnonzero(np.diff(faces, prepend=-1))
        spans.append((faces[starts], np.minimum.reduceat(heights, starts), np.maximum.reduceat(heights, starts)))
        return heights

    maps = [stored(filled_map(base, atlas, size, 1, sound), 0) for atlas, size in enumerate(sizes)]
    # A face may be too small to own a texel.
    every = np.arange(len(base.faces), dtype=np.int32)
    sound(every.repeat(3), np.tile(np.eye(3, dtype=np.float32)[:, 1:], (len(every), 1)))
    firsts = welded_borders(base)
    faces, lows, highs = (np.concatenate(each) for each in zip(*spans, strict=True))
    bounds = np.zeros((2, len(firsts)), np.float32)
    bounds[:, firsts[base.faces].reshape(-1)] = [[np.inf], [-np.inf]]
    np.minimum.at(bounds[0], firsts[base.faces[faces]].reshape(-1), lows.repeat(3))
    np.maximum.at(bounds[1], firsts[base.faces[faces]].reshape(-1), highs.repeat(3))
    return maps, np.ascontiguousarray(bounds.T[firsts])


def _with_vectors(
    sounder: Sounder, mesh: Mesh, overhangs: Overhangs, height_texels: int, material: int, largest: int
) -> tuple[Mesh, Stored]:
    """The faces get an atlas of their own, with half as many texels for each area of the source as the heights have."""
    faces, areas, draped = overhangs.faces, face_areas(mesh.positions, mesh.faces), overhangs.areas()
    side = math.sqrt(height_texels * draped.sum() / areas.sum() / 2)
    size = min(max(_VECTOR_SIZE_STEP * math.ceil(side / _VECTOR_SIZE_STEP), _LEAST_VECTOR_SIZE), largest)
    stretch = np.sqrt(draped / (areas[faces] + 1e-14)).clip(1, 4).astype(np.float32)
    laid = unwrap(drop_unused_vertices(mesh.take_faces(faces)), texture_size=size, detail=stretch).mesh

    def vectors(places: I32_1D, barycentrics: F32_2D) -> Array:
        own = faces[places]
        offsets = sounder.nearest(overhangs.near(places, barycentrics), own)[1] - sounder.lines(own, barycentrics)[0]
        axes = vector_frames(mesh, own, corner_shares(barycentrics).astype(np.float64))
        return np.stack([np.vecdot(offsets, axis) for axis in axes], axis=1)

    (uvs,) = laid.uv_sets
    rows, material_ids = np.full_like(mesh.faces, len(uvs.values)), mesh.material_ids.copy()
    rows[faces], material_ids[faces] = uvs.rows(laid.faces), material
    uv_sets = mesh.uv_sets[0], Attribute(np.vstack([uvs.values, np.zeros((1, 2), np.float32)]), rows)
    return replace(mesh, uv_sets=uv_sets, material_ids=material_ids), stored(filled_map(laid, 0, size, 3, vectors), 1)
