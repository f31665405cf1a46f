"""Small meshes whose properties are known."""

import numpy as np
import trimesh

from polykiln.core.mesh import Mesh


def mesh_of(positions, faces, **fields):
    return Mesh(positions=np.array(positions, np.float32), faces=np.array(faces, np.int32), **fields)


def sphere(subdivisions=3, radius=0.25, center=(0, 0, 0)):
    """20 * 4 ** subdivisions triangles."""
    shape = trimesh.creation.icosphere(subdivisions, radius)
    return mesh_of(shape.vertices + center, shape.faces)


def box(subdivisions=0, size=(0.5, 0.5, 0.5), center=(0, 0, 0)):
    """12 * 4 ** subdivisions triangles."""
    shape = trimesh.creation.box(size)
    for _ in range(subdivisions):
        shape = shape.subdivide()
    return mesh_of(shape.vertices + center, shape.faces)


def torus(around=48, across=24):
    shape = trimesh.creation.torus(0.25, 0.08, around, across)
    return mesh_of(shape.vertices, shape.faces)


def sheet(cells=16, height=lambda x, y: 0 * x):
    """The square from -0.25 to 0.25 in x and y, facing +z."""
    x, y = np.meshgrid(*[np.linspace(-0.25, 0.25, cells + 1)] * 2)
    first = (np.arange(cells)[:, None] * (cells + 1) + np.arange(cells)).reshape(-1, 1)
    faces = first + np.array([0, 1, cells + 2, 0, cells + 2, cells + 1])
    return mesh_of(np.stack([x, y, height(x, y)], -1).reshape(-1, 3), faces.reshape(-1, 3))


def joined(*meshes, as_parts=False):
    offsets = np.cumsum([0] + [len(mesh.positions) for mesh in meshes])
    parts = np.repeat(np.arange(len(meshes), dtype=np.int32) * as_parts, [len(mesh.faces) for mesh in meshes])
    faces = np.concatenate([mesh.faces + offset for mesh, offset in zip(meshes, offsets, strict=False)])
    return mesh_of(np.concatenate([mesh.positions for mesh in meshes]), faces, part_ids=parts)


def edge_uses(faces):
    """How many faces meet at each edge."""
    edges = np.sort(np.stack([faces, np.roll(faces, -1, 1)], -1).reshape(-1, 2), axis=1)
    return np.unique(edges, axis=0, return_counts=True)[1]
