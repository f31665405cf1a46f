"""What the tessellator made, read back, and small models for it."""

from dataclasses import replace

import numpy as np
from displaced_models import layer
from drawn import alone, floor, renderer_of
from shapes import mesh_of
from trimesh.creation import cylinder

from polykiln.core.material import Material
from polykiln.core.mesh import Attribute
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.triangulate import as_polymesh
from polykiln.runtime.layouts import VERTEX


def tessellating(*shown, triangle_budget=150_000, **world):
    return renderer_of(*shown, triangle_budget=triangle_budget, **world)


def stream_of(renderer, seen_from, seconds=0.0, mode="mask"):
    """The three vertices of each triangle that a frame lays, culled or not."""
    renderer.tessellator.set_culling(False)
    renderer.draw(seen_from, seconds, mode)
    renderer.tessellator.set_culling(True)
    return listed_triangles(renderer)


def listed_triangles(renderer, eye=0):
    """The three `VERTEX` rows of each triangle in an eye's lists of the last frame."""
    spans = renderer.tessellator.draws()[["index_count", "first_index"]][:, eye].tolist()
    lists = [renderer.gpu.read(renderer.buffers["indices"], np.uint32, count, 4 * first) for count, first in spans]
    indices = np.concatenate([np.zeros(0, np.uint32), *lists])
    vertices = renderer.gpu.read(renderer.buffers["vertices"], VERTEX.dtype, int(indices.max(initial=0)) + 1)
    return vertices[indices.reshape(-1, 3)]


def open_edges(triangles):
    """The ends of each edge that is not run along equally often both ways, comparing the positions' bits."""
    positions = np.ascontiguousarray(triangles["position"]).reshape(-1, 3)
    assert np.isfinite(positions).all()
    _, firsts, starts = np.unique(positions.view("V12")[:, 0], return_index=True, return_inverse=True)
    ends = np.roll(starts.reshape(-1, 3), -1, axis=1).reshape(-1)
    keys, numbers = np.unique(np.minimum(starts, ends) << 32 | np.maximum(starts, ends), return_inverse=True)
    unmatched = keys[np.bincount(numbers, np.sign(ends - starts)) != 0]
    return positions[firsts[np.stack([unmatched >> 32, unmatched & 0xFFFFFFFF], axis=1)]]


def area_vectors(triangles):
    a, b, c = np.moveaxis(triangles["position"].astype(float), 1, 0)
    return np.cross(b - a, c - a) / 2


def hills(side=64):
    """One period of a sine both ways, from 0 to 65,535."""
    wave = np.sin(2 * np.pi * (np.arange(side) + 0.5) / side)
    return np.rint(32767.5 * (1 + np.outer(wave, wave)))[:, :, None]


def hill_heights(points, half, tiles):
    """Of `hilly_floor`, from 0 to 1."""
    u, v = ((points[..., axis] / half + 1) / 2 * tiles for axis in (0, 2))
    return (1 + np.sin(2 * np.pi * u) * np.sin(2 * np.pi * v)) / 2


def hilly_floor(half=1.0, tiles=1, height=0.3, **material):
    return alone(floor(half, tiles=tiles), Material(displacements=(layer(hills(), scale=height),), **material))


def with_uvs(mesh):
    """Every edge is a seam."""
    corners = np.arange(mesh.faces.size, dtype=np.int32).reshape(-1, 3)
    return replace(mesh, uv_sets=(Attribute(np.random.default_rng(0).random((corners.size, 2), np.float32), corners),))


def drum():
    """An octagon round Z, of radius 0.3, whose side is smooth and whose rims are hard."""
    shape = cylinder(0.3, 0.4, sections=8)
    mesh = mesh_of(shape.vertices, shape.faces)
    return as_polymesh(replace(mesh, normals=shading_normals(mesh, 60.0)))
