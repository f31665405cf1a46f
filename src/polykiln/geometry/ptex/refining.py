"""A subdivided cage whose every corner knows its face, and its place in that face."""

import math
from dataclasses import dataclass, replace

import numpy as np

from polykiln.core.arrays import F32_3D, I32_1D
from polykiln.core.mesh import Attribute, PolyMesh, Rules
from polykiln.core.plans import FACE_CORNERS
from polykiln.geometry.subdivision.faces import face_uvs, number_faces
from polykiln.geometry.subdivision.topology import topology_of
from polykiln.geometry.subdivision.uniform import subdivide

# Enough that facets show neither in a picture nor in a bake.
_SMOOTH_QUADS, _MOST_SMOOTH_LEVELS = 1 << 16, 6


@dataclass(frozen=True)
class Refined:
    mesh: PolyMesh  # all quads
    faces: I32_1D  # by quad
    places: F32_3D  # by quad and corner


def smooth_level(corners: int) -> int:
    """The first level has a quad for each corner."""
    return min(1 + max(math.ceil(math.log(_SMOOTH_QUADS / corners, 4)), 0), _MOST_SMOOTH_LEVELS)


def refined(cage: PolyMesh, levels: int, *, limit: bool = True) -> Refined:
    """Only a cage of quads can stay at level 0. Any other takes one step."""
    levels = max(levels, int(cage.face_starts is None or (np.diff(cage.face_starts) != 4).any()))
    return Refined(subdivide(cage, levels, limit=limit), *quad_places(cage, levels))


def quad_places(cage: PolyMesh, levels: int) -> tuple[I32_1D, F32_3D]:
    """The face of each quad that `subdivide` makes, and the places of its corners."""
    numbering = number_faces(cage)
    is_whole = np.diff(numbering.firsts)[numbering.polygons] == 1
    faces = np.flatnonzero(~topology_of(cage).is_hole[numbering.polygons]).astype(np.int32)
    origins, sides = np.zeros((len(faces), 2), np.float32), np.ones(len(faces), np.float32)
    for level in range(levels):
        is_cut = is_whole[faces] | (level > 0)
        counts = np.where(is_cut, 4, 1)
        faces, origins, sides = faces.repeat(counts), origins.repeat(counts, 0), (sides / (1 + is_cut)).repeat(counts)
        origins += FACE_CORNERS[np.arange(len(faces)) - (counts.cumsum() - counts).repeat(counts)] * sides[:, None]
    return faces, (origins[:, None] + FACE_CORNERS * sides[:, None, None]).astype(np.float32)


def on_polygons(cage: PolyMesh, levels: int = 0) -> Refined:
    """With no smoothing. Unless it has to be cut, it keeps its normals."""
    rules = cage.rules or Rules()
    flat = refined(replace(cage, rules=replace(rules, scheme="bilinear", linear_uvs="all")), levels, limit=False)
    is_same = np.array_equal(flat.mesh.corners, cage.corners)
    return replace(flat, mesh=cage if is_same else replace(flat.mesh, creases=None, rules=None))


def with_face_uvs(quads: PolyMesh, faces: I32_1D, places: F32_3D) -> PolyMesh:
    """As its second UV set, where the renderer looks for them."""
    coordinates = by_corner(face_uvs(faces[:, None], places))
    return replace(quads, uv_sets=((*quads.uv_sets, coordinates)[0], coordinates))


def by_corner(values: F32_3D) -> Attribute:
    """From a value for each corner of each quad."""
    return Attribute(values.reshape(-1, values.shape[2]), np.arange(4 * len(values), dtype=np.int32))
