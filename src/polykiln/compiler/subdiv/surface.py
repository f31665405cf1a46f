"""A cage as triangles: its own polygons, or its limit surface."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.mesh import Attribute, Mesh, PolyMesh
from polykiln.geometry.polygons import face_sizes, spans, starts_of
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.subdivision.stencils import limit_stencils, step_stencils
from polykiln.geometry.subdivision.uniform import Refinement, subdivide
from polykiln.geometry.tangents import mikk_tangents

_MOST_LEVELS = 6


def level_within(cage: PolyMesh, triangles: int) -> int:
    """The highest that gives at most so many, but at least 1."""
    return min(max(1 + math.floor(math.log2(triangles / (2 * len(cage.corners))) / 2), 1), _MOST_LEVELS)


def fan_corners(cage: PolyMesh) -> Array:
    """For each triangle of each polygon's fan, three corners of the cage."""
    sizes = face_sizes(cage)
    starts = starts_of(sizes)[:-1]
    seconds = spans(starts + 1, sizes - 2)
    return np.column_stack([starts.repeat(sizes - 2), seconds, seconds + 1])


def as_fans(cage: PolyMesh) -> Mesh:
    """Over the same vertices. `group_ids` number the polygons."""
    picked, polygons = fan_corners(cage), np.arange(cage.face_count, dtype=np.int32).repeat(face_sizes(cage) - 2)

    def fanned(attribute: Attribute) -> Attribute:
        return attribute if attribute.indices is None else Attribute(attribute.values, attribute.indices[picked])

    def spread(of_polygons: Array | None) -> Array:
        return polygons[:0] if of_polygons is None else of_polygons[polygons]

    return Mesh(
        positions=cage.positions,
        faces=cage.corners[picked],
        part_ids=spread(cage.group_ids),
        material_ids=spread(cage.material_ids),
        group_ids=polygons,
        normals=cage.normals and fanned(cage.normals),
        uv_sets=tuple(map(fanned, cage.uv_sets)),
        colors=cage.colors and fanned(cage.colors),
        skin=cage.skin,
        morphs=cage.morphs,
    )


def limit_mesh(cage: PolyMesh, level: int, *, tangents: bool = False) -> Mesh:
    """At rest."""
    mesh = replace(as_fans(subdivide(replace(cage, skin=None, morphs=()), level, limit=True)), group_ids=None)
    return replace(mesh, tangents=mikk_tangents(mesh)) if tangents and mesh.uv_sets else mesh


def limit_rows(refinement: Refinement) -> Any:
    """Sparse: for each refined vertex, the weights of the cage's vertices in its limit position."""
    rows = limit_stencils(refinement.topology)
    for step in reversed(refinement.steps):
        rows = rows @ step_stencils(step)
    return rows.tocsr()


def lifts_of(points: Array, normals: Array, shares: Array) -> Array:
    """From points of triangles to the smooth surface: half of the way to their corners' tangent planes."""
    flat = np.einsum("nk,nkc->nc", shares, points)
    heights = np.einsum("nk,nkc,nkc->n", shares, points - flat[:, None], normals) / 2
    lifts: Array = heights[:, None] * unit_rows(np.einsum("nk,nkc->nc", shares, normals))
    return lifts


def refined_triangles(refinement: Refinement) -> Array:
    """Two for each quad, holes included."""
    return np.ascontiguousarray(refinement.corners.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]]).reshape(-1, 3)
