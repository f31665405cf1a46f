"""Global tables: a cage refined evenly, level by level, and each level's points taken to the limit."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from polykiln.core.arrays import Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.polygons import faces_by_id
from polykiln.geometry.ptex.refining import quad_places, with_face_uvs
from polykiln.geometry.subdivision.stencils import limit_stencils, step_stencils, tangent_stencils
from polykiln.geometry.subdivision.topology import topology_of
from polykiln.geometry.subdivision.uniform import Refinement, subdivide
from polykiln.geometry.tangents import mikk_tangents
from polykiln.geometry.unique_rows import unique_rows
from polykiln.geometry.vertex_cache import cache_order
from polykiln.runtime.subdivision.base import HALVES
from polykiln.runtime.subdivision.cages import DrawnCage
from polykiln.runtime.vertices import pack_colors
from polykiln.runtime.words import NOWHERE, Words

MOST_QUADS = 400_000
# Past this, a level's error is taken to fall as the last one's did.
_MOST_MEASURED_POINTS = 100_000


class Level:
    """What is drawn at one level. It has a vertex for each side of a crease or a seam."""

    def __init__(self, cage: DrawnCage, number: int) -> None:
        self.number, self._cage = number, cage
        self.refinement = Refinement(topology_of(cage.mesh), number)
        topology = self.refinement.topology
        fine = subdivide(replace(cage.mesh, skin=None, morphs=()), number, limit=True)
        self._fine = fine = with_face_uvs(fine, *quad_places(cage.mesh, number)) if cage.wears_ptex else fine
        self._has_uvs = cage.is_textured or cage.wears_ptex
        assert fine.normals and fine.material_ids is not None
        seamed = [fine.normals, *(fine.uv_sets[:2] if self._has_uvs else ()), *filter(None, [fine.colors])]
        keys = np.stack([fine.corners, *(each.rows(fine.corners) for each in seamed)], axis=1)
        points = fine.positions[fine.corners.reshape(-1, 4)]
        normals = fine.normals.values[fine.normals.rows(fine.corners)].reshape(-1, 4, 3)
        # Each quad is cut along the diagonal that its surface curves less along.
        sags = np.abs(np.vecdot(points[:, :2] - points[:, 2:], normals[:, :2] - normals[:, 2:]))
        corners = (4 * np.arange(len(points))[:, None, None] + HALVES[sags.argmin(axis=1)]).reshape(-1, 3)
        numbers = unique_rows(keys)[1]
        groups = [corners[faces] for _, faces in faces_by_id(fine.material_ids.repeat(2))]
        corners = np.concatenate([each[cache_order(numbers[each], len(numbers))] for each in groups]).reshape(-1)
        firsts, self.indices = unique_rows(numbers[corners, None])
        self.index_starts = np.cumsum([0, *(each.size for each in groups)])
        # Each vertex's corner, among those that are drawn and among all.
        self._drawn = corners[firsts]
        self._corners = np.flatnonzero(~topology.is_hole[topology.corner_faces])[self._drawn]
        self.vertex_count = len(firsts)

    def limit_points(self, control_points: Array) -> Array:
        limits = self.refinement.refine(control_points.astype(np.float32), limit=True)
        return np.asarray(limits[self.refinement.corners[self._corners]])

    def carriers(self) -> Array:
        """For each vertex, a control point of the face that it came from."""
        cage = self.refinement.cage
        return np.asarray(self.refinement.inherit(cage.corners[cage.face_starts[:-1]])[self._corners // 4])

    def add_to(self, words: Words) -> tuple[int, int, int]:
        """Where its limit stencils are, then its UVs with its tangents and its colours, or nowhere."""
        colors = self._fine.colors
        limits = limit_stencils(self.refinement.topology)[self.refinement.corners[self._corners]]
        return (
            add_stencils([limits, *self._tangent_stencils], words),
            words.add(self._uv_rows()) if self._has_uvs else NOWHERE,
            words.add(pack_colors(self._at_vertices(colors).clip(0, 1))) if colors else NOWHERE,
        )

    def _at_vertices(self, attribute: Attribute) -> Array:
        return np.asarray(attribute.values[attribute.rows(self._fine.corners)[self._drawn]])

    @cached_property
    def _points(self) -> Array:
        return self.refinement.refine(self._cage.mesh.positions)

    @cached_property
    def _tangent_stencils(self) -> list[sparse.csr_array]:
        """Where the limit's two lie in one line, the corner's own edges."""
        topology, corners = self.refinement.topology, self._corners
        pair = [each[corners] for each in tangent_stencils(topology)]
        one, other = (each @ self._points for each in pair)
        is_flat = np.linalg.norm(np.cross(one, other), axis=1) < 1e-3 * np.abs(np.vecdot(one, other))
        picking, swapping = sparse.eye_array(topology.vertex_count, format="csr"), sparse.diags_array(is_flat * 1.0)
        ends = (topology.corners[each[corners]] for each in (topology.next_corners, topology.previous_corners))
        own = picking[topology.corners[corners]]
        return [each + swapping @ (picking[end] - own - each) for each, end in zip(pair, ends, strict=True)]

    def _uv_rows(self) -> Array:
        """Both sets; then the tangent at rest as shares of the limit's two, which holds in any pose; then its sign."""
        fine = self._fine
        assert fine.normals
        normals, *uv_sets = (Attribute(self._at_vertices(each)) for each in (fine.normals, *fine.uv_sets[:2]))
        positions, faces = self._at_vertices(Attribute(fine.positions)), self.indices.reshape(-1, 3)
        made = mikk_tangents(Mesh(positions=positions, faces=faces, normals=normals, uv_sets=tuple(uv_sets)))
        tangents = np.zeros((self.vertex_count, 4), np.float32)
        tangents[faces] = made.values[made.rows(faces)]
        one, other = (each @ self._points for each in self._tangent_stencils)
        shares = [
            np.vecdot(np.cross(a, b), normals.values) for a, b in ((tangents[:, :3], other), (one, tangents[:, :3]))
        ]
        return np.column_stack([uv_sets[0].values, uv_sets[-1].values, *shares, tangents[:, 3]]).astype(np.float32)


def levels_of(cage: DrawnCage, most_quads: int) -> list[Level]:
    """From the first that is all quads."""
    corners = len(cage.mesh.corners)
    first = int(cage.mesh.face_starts is None or (np.diff(cage.mesh.face_starts) != 4).any())
    last = max(first, int(np.log2(4 * most_quads / corners) // 2))
    return [Level(cage, number) for number in range(first, last + 1)]


def errors_of(levels: Sequence[Level], poses: Iterable[Array]) -> Array:
    """The most that each level strays from the next one's points, in any of these poses."""
    errors = np.zeros(len(levels))
    measured = [level for level in levels if level.vertex_count <= _MOST_MEASURED_POINTS]
    for pose in poses:
        points = [level.limit_points(pose) for level in measured]
        for at, level in enumerate(measured[:-1]):
            nearest = closest_points(build_bvh(points[at], level.indices.reshape(-1, 3)), points[at + 1])
            errors[at] = max(errors[at], nearest.distances.max())
    if len(measured) < 2:
        return np.full(len(levels), np.inf)
    for at in range(len(measured) - 1, len(levels)):
        errors[at] = errors[at - 1] * (np.clip(errors[at - 1] / (errors[at - 2] or 1), 0.25, 0.6) if at > 1 else 0.5)
    return errors


def add_step(refinement: Refinement, number: int, words: Words) -> int:
    return add_stencils([step_stencils(refinement.steps[number])], words)


def add_stencils(matrices: Sequence[sparse.csr_array], words: Words) -> int:
    """For each row, where its points and its weights are, and where the points end. Equal rows share their weights."""
    pattern = sum((abs(each) for each in matrices[1:]), abs(matrices[0])).tocsr()
    sizes = np.diff(pattern.indptr)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    weights = np.column_stack([each.tocsr()[rows, pattern.indices] for each in matrices]).round(9).astype(np.float32)
    weights += np.float32(0)  # turns -0 into 0
    kinds = unique_rows(weights)[1]
    order = np.argsort(rows * (int(kinds.max()) + 1) + kinds, kind="stable")
    marks = np.random.default_rng(0).integers(2**63, size=kinds.max() + 1, dtype=np.uint64)[kinds]
    _, firsts, shared = np.unique(np.add.reduceat(marks, pattern.indptr[:-1]), return_index=True, return_inverse=True)
    is_kept = np.zeros(len(sizes), bool)
    is_kept[firsts] = True
    kept_starts = np.cumsum(sizes * is_kept) - sizes * is_kept
    first_point, first_weight = words.add(pattern.indices[order]), words.add(weights[order][is_kept[rows]])
    starts = np.column_stack(
        [first_point + pattern.indptr[:-1], first_weight + len(matrices) * kept_starts[firsts[shared]]]
    )
    return words.add(np.append(starts, first_point + pattern.nnz))
