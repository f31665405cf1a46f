"""Moves the vertices of a refined cage by its materials' layers. Each moves once, so no seam can open."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F32_2D, Array
from polykiln.core.material import Displacement, Image, Material
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.geometry.grouping import group_sums
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.tangents import mikk_tangents
from polykiln.geometry.texture_sampling import sample_texture
from polykiln.geometry.triangulate import triangulate

# The value at some corners of the quads: RGB from 0 to 1. With it comes whether vectors are in the mesh's own axes.
Sampler = Callable[[Displacement, PolyMesh, Array], tuple[F32_2D, bool]]


def image_sampler(decode: Callable[[Image], Array]) -> Sampler:
    def sample(layer: Displacement, quads: PolyMesh, corners: Array) -> tuple[F32_2D, bool]:
        uvs = quads.uv_sets[layer.texture.uv_set]
        points = uvs.values[uvs.rows(quads.corners)[corners]]
        return sample_texture(layer.texture, decode(layer.texture.image), points, srgb=False)[:, :3], False

    return sample


def resting_layers(material: Material, mesh: PolyMesh) -> list[Displacement]:
    """Those that act on this mesh as it rests."""
    return [each for each in material.displacements if not each.tension and each.texture.uv_set < len(mesh.uv_sets)]


def displaced_positions(quads: PolyMesh, materials: Sequence[Material], sample: Sampler) -> F32_2D:
    """`quads` has normals and material ids. A vertex takes the mean of what its sides of any seam say.

    It stays put if it touches a face that is not displaced.
    """
    assert quads.normals
    assert quads.material_ids is not None
    count, of_corners = len(quads.positions), np.repeat(quads.material_ids, 4)
    sums, votes, is_held = np.zeros((count, 4), np.float32), np.zeros(count, np.float32), np.zeros(count, np.bool_)
    for number in (np.flatnonzero(np.bincount(quads.material_ids + 1)) - 1).tolist():
        own, layers = (
            np.flatnonzero(of_corners == number),
            resting_layers(materials[number], quads) if number >= 0 else [],
        )
        if not layers:
            is_held[quads.corners[own]] = True
            continue
        is_touched = np.zeros(count, np.bool_)
        is_touched[quads.corners[own]] = True
        votes += is_touched
        for layer in layers:
            sides = _one_for_each_row(own, quads.uv_sets[layer.texture.uv_set].rows(quads.corners))
            vertices = quads.corners[sides]
            shares = 1 / np.bincount(vertices, minlength=count).clip(1)
            for column, moves in _moves(layer, quads, sides, sample):
                sums[:, column] += shares * np.bincount(vertices, moves, count)
    offsets = sums[:, :3] + sums[:, 3:] * _vertex_normals(quads)
    moved: F32_2D = quads.positions + offsets * (~is_held / votes.clip(1))[:, None]
    return moved


def with_own_normals(quads: PolyMesh) -> PolyMesh:
    """From its positions, and split where its present normals are."""
    assert quads.normals
    corners, rows = quads.corners.reshape(-1, 4), quads.normals.rows(quads.corners)
    points = quads.positions / np.float32(max(np.abs(quads.positions).max(), 1e-30))
    areas = np.cross(points[corners[:, 2]] - points[corners[:, 0]], points[corners[:, 3]] - points[corners[:, 1]])
    sums = np.stack([np.bincount(rows, np.repeat(axis, 4), len(quads.normals.values)) for axis in areas.T], axis=1)
    lengths = np.linalg.norm(sums, axis=1, keepdims=True)
    normals = np.divide(sums, lengths, out=quads.normals.values.astype(np.float64), where=lengths > 0)
    return replace(quads, normals=replace(quads.normals, values=normals.astype(np.float32)), tangents=None)


def corner_tangents(quads: PolyMesh, uv_set: int) -> Attribute:
    """MikkTSpace's, for a mesh that stays quads."""
    numbered = Attribute(quads.positions[:0], np.arange(len(quads.corners), dtype=np.int32))
    triangles = triangulate(replace(quads, colors=numbered))
    assert triangles.colors
    tangents, rows = mikk_tangents(triangles, uv_set), np.empty_like(quads.corners)
    rows[triangles.colors.indices] = tangents.rows(triangles.faces)
    return Attribute(tangents.values, rows)


def _one_for_each_row(corners: Array, rows: Array) -> Array:
    chosen = np.full(rows.max() + 1, -1, np.int32)
    chosen[rows[corners]] = corners
    return chosen[chosen >= 0]


def _moves(layer: Displacement, quads: PolyMesh, corners: Array, sample: Sampler) -> Iterator[tuple[int, Array]]:
    """Along each axis, and as column 3 along the normal."""
    texels, is_in_mesh_axes = sample(layer, quads, corners)
    values = layer.bias + layer.scale * texels
    if layer.is_vector and is_in_mesh_axes:
        yield from enumerate(values.T)
        return
    yield 3, values[:, 2 if layer.is_vector else 0]
    if layer.is_vector:
        assert quads.normals
        assert quads.tangents
        normals, tangents = (each.values[each.rows(quads.corners)[corners]] for each in (quads.normals, quads.tangents))
        across = np.cross(normals, tangents[:, :3]) * tangents[:, 3:]
        yield from enumerate((values[:, :1] * tangents[:, :3] + values[:, 1:2] * across).T)


def _vertex_normals(quads: PolyMesh) -> F32_2D:
    """On a crease, halfway between its sides."""
    assert quads.normals
    if quads.normals.indices is None:
        return quads.normals.values
    vertices = np.zeros(len(quads.normals.values), np.int32)
    vertices[quads.normals.indices] = quads.corners
    return unit_rows(group_sums(vertices, quads.normals.values, len(quads.positions))).astype(np.float32)
