"""Error in motion, for the price of a few more planes in each quadric.

Where a vertex is in every pose is a long vector that varies over the surface, and a level can only interpolate it.
A random projection keeps its squared distances on average (Johnson and Lindenstrauss 1984), so a few channels stand
for any number of poses and morphs. Each vertex holds the mean linear function of every channel over the faces that it
stands for. Two vertices that merge pay for the variance between their functions, which is itself a quadric in the new
position: an attribute quadric (Hoppe 1999) with the attribute solved for. What moves rigidly costs nothing.
"""

import math
from collections.abc import Sequence

import numpy as np

from polykiln.compiler.simplify.quadrics import AREA, Quadric, with_offset_plane
from polykiln.core.arrays import F32_2D, I32_1D, I32_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Mesh, Skin
from polykiln.core.parallel import run_ranges
from polykiln.core.rig import Pose
from polykiln.geometry.skinning import blend_rows, skin_at
from polykiln.geometry.texture_sampling import interpolate
from polykiln.geometry.topology import VertexCorners, corners_by_vertex
from polykiln.geometry.vectors import Vector, add_scaled, cross, dot, load, scale, subtract

CHANNELS = 6
# Against the same error at rest. Most of it is a slide along the surface, which changes no outline.
MOTION_WEIGHT = 0.5


class Bending:
    """Each channel is an affine map at each vertex: three slopes and a constant."""

    def __init__(self, source: Mesh, poses: Sequence[Pose]) -> None:
        self._source, random = source, np.random.default_rng(0)
        bones = np.array([pose.bones for pose in poses if pose.moment.morph is None] or [poses[0].bones], np.float64)
        # What all bones do alike bends nothing, and would only cost precision.
        bones -= bones.mean(axis=1, keepdims=True)
        mixing = random.standard_normal((len(bones), CHANNELS, 3)) * math.sqrt(MOTION_WEIGHT / (len(bones) * CHANNELS))
        self._of_bones = np.einsum("pci,pbij->bcj", mixing, bones).reshape(-1, 4 * CHANNELS).astype(np.float32)
        # Morphs each move a patch of their own, so more of them are hardly less likely to be seen.
        share = MOTION_WEIGHT / (CHANNELS * math.sqrt(max(len(source.morphs), 1)))
        self._of_morphs = (random.standard_normal((len(source.morphs), 3, CHANNELS)) * math.sqrt(share)).astype(
            np.float32
        )

    def maps_at_vertices(self) -> F32_2D:
        assert self._source.skin is not None
        return self._maps(self._source.skin, [morph.positions for morph in self._source.morphs])

    def maps_at(self, faces: I32_1D, barycentrics: F32_2D) -> F32_2D:
        source = self._source
        offsets = [interpolate(morph.positions, source.faces, faces, barycentrics) for morph in source.morphs]
        return self._maps(skin_at(source, faces, barycentrics), offsets)

    def _maps(self, skin: Skin, offsets: Sequence[F32_2D]) -> F32_2D:
        maps = blend_rows(skin, self._of_bones)
        for offset, mixing in zip(offsets, self._of_morphs, strict=True):
            moved = np.flatnonzero(offset.any(axis=1))
            maps[moved, 3::4] += np.einsum("vi,ic->vc", offset[moved], mixing)
        return maps


def linear_functions(mesh: Mesh, maps: F32_2D) -> F32_2D:
    """For each vertex and channel, the mean gradient of the faces round it, and its own value."""
    functions = maps.copy()
    around = corners_by_vertex(mesh.faces, len(mesh.positions))
    run_ranges(_linear_functions, len(maps), mesh.positions, mesh.faces, around, maps, functions, grain=8192)
    return functions


def sag(functions: F32_2D, positions: F32_2D, first: Array, second: Array) -> Array:
    """About how far the middle of each edge strays in motion."""
    turns = (functions[second] - functions[first]).reshape(len(first), CHANNELS, 4)[:, :, :3]
    return np.asarray(np.linalg.norm(np.vecdot(turns, (positions[second] - positions[first])[:, None]), axis=1) / 8)


@inline
def _slopes(functions: F32_2D, vertex: int, column: int) -> Vector:
    row = functions[vertex]
    return np.float64(row[column]), np.float64(row[column + 1]), np.float64(row[column + 2])


@inline
def _value(functions: F32_2D, vertex: int, column: int, at: Vector) -> float:
    return float(functions[vertex, column + 3] + dot(_slopes(functions, vertex, column), at))


@inline
def with_bending(quadric: Quadric, vertices: F32_2D, functions: F32_2D, a: int, b: int, half: Vector) -> Quadric:
    """`quadric` is about the edge's middle, and `half` leads from there to `b`."""
    weight = vertices[a, AREA] * vertices[b, AREA] / (vertices[a, AREA] + vertices[b, AREA] + 1e-300)
    for column in range(0, functions.shape[1], 4):
        gap = _value(functions, a, column, half) - _value(functions, b, column, scale(half, -1.0))
        turn = subtract(_slopes(functions, a, column), _slopes(functions, b, column))
        quadric = with_offset_plane(quadric, turn, gap, weight)
    return quadric


@inline
def merge_functions(vertices: F32_2D, functions: F32_2D, kept: int, removed: int, position: Vector) -> None:
    """Before the vertices themselves merge."""
    share = vertices[removed, AREA] / (vertices[kept, AREA] + vertices[removed, AREA] + 1e-300)
    from_kept, from_removed = subtract(position, load(vertices, kept)), subtract(position, load(vertices, removed))
    for column in range(0, functions.shape[1], 4):
        value = _value(functions, kept, column, from_kept)
        functions[kept, column + 3] = value + share * (_value(functions, removed, column, from_removed) - value)
        for axis in range(column, column + 3):
            functions[kept, axis] += share * (functions[removed, axis] - functions[kept, axis])


@kernel
def _linear_functions(
    start: int, stop: int, positions: F32_2D, faces: I32_2D, around: VertexCorners, maps: F32_2D, functions: F32_2D
) -> None:
    """A gradient is the vertex's own slopes, and what the change of map across a face adds to them."""
    for vertex in range(start, stop):
        total, own = 1e-300, load(positions, vertex)
        functions[vertex, :] = 0.0
        for slot in range(around.starts[vertex], around.starts[vertex + 1]):
            face, k = divmod(around.corners[slot], 3)
            ahead, behind = faces[face, (k + 1) % 3], faces[face, (k + 2) % 3]
            b, c = load(positions, ahead), load(positions, behind)
            normal = cross(subtract(b, own), subtract(c, own))
            area = math.sqrt(dot(normal, normal))
            total += area
            # Each is a corner's barycentric gradient, times the area.
            to_b = scale(cross(subtract(c, own), normal), 1.0 / (area + 1e-300))
            to_c = scale(cross(normal, subtract(b, own)), 1.0 / (area + 1e-300))
            for column in range(0, maps.shape[1], 4):
                at_b = _value(maps, ahead, column, b) - _value(maps, vertex, column, b)
                at_c = _value(maps, behind, column, c) - _value(maps, vertex, column, c)
                added = add_scaled(scale(to_b, at_b), to_c, at_c)
                for axis in range(3):
                    functions[vertex, column + axis] += added[axis]
        for column in range(0, maps.shape[1], 4):
            for axis in range(column, column + 3):
                functions[vertex, axis] = maps[vertex, axis] + functions[vertex, axis] / total
            functions[vertex, column + 3] = _value(maps, vertex, column, own)
