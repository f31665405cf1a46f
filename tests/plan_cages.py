"""Small cages for the tests of plans, and their limit by uniform refinement."""

import numpy as np

from polykiln.core.mesh import Creases, PolyMesh
from polykiln.geometry.subdivision.faces import number_faces
from polykiln.geometry.subdivision.topology import topology_of
from polykiln.geometry.subdivision.uniform import Refinement

SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1.0]])
CUBE = (
    [[x, y, z] for z in (-1, 1) for y in (-1, 1) for x in (-1, 1)],
    [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]],
)


def cage(points, faces, creases=(), corners=(), **others):
    """`creases` are (vertex, vertex, sharpness), and `corners` (vertex, sharpness)."""
    edges, vertices = np.reshape(creases, (-1, 3)), np.reshape(corners, (-1, 2))
    sharp = Creases(
        np.int32(edges[:, :2]), np.float32(edges[:, 2]), np.int32(vertices[:, 0]), np.float32(vertices[:, 1])
    )
    return PolyMesh(
        positions=np.float32(points),
        corners=np.concatenate(faces).astype(np.int32),
        face_starts=np.cumsum([0, *map(len, faces)]).astype(np.int32),
        creases=sharp if len(edges) + len(vertices) else None,
        **others,
    )


def grid(size, bumps=0.2, seed=0):
    """Vertex (x, y) is `y * (size + 1) + x`."""
    y, x = np.divmod(np.arange((size + 1) ** 2), size + 1)
    points = np.c_[x, y, 0 * x] + np.random.default_rng(seed).normal(0, bumps, (len(x), 3))
    return points, [[at, at + 1, at + size + 2, at + size + 1] for at in np.flatnonzero((x < size) & (y < size))]


def line(size, sharpness, *, row=None, column=None):
    """A crease right across a grid."""
    along = np.arange(size + 1)
    vertices = row * (size + 1) + along if column is None else along * (size + 1) + column
    return list(zip(vertices[:-1], vertices[1:], np.broadcast_to(sharpness, size), strict=True))


def star(valence, *, is_closed=True):
    """Quads round vertex 0."""
    count = 2 * valence + (not is_closed)
    angles, radii = np.arange(count) * np.pi / valence / (2 - is_closed), 1 + 0.3 * (np.arange(count) % 2)
    rim = np.c_[radii * np.cos(angles), radii * np.sin(angles), 0.2 * np.sin(3 * angles + 1) - 0.3]
    return np.r_[[[0, 0, 0]], rim], [[0, 1 + at, 2 + at, 1 + (at + 2) % count] for at in range(0, 2 * valence, 2)]


def refined_limit(mesh, levels):
    """Faces, coordinates and limit positions of refined vertices, but for those where limit stencils are not exact."""
    refinement = Refinement(topology_of(mesh), levels)
    coarse, fine = refinement.cage, refinement.topology
    in_quad = (coarse.face_sizes == 4)[coarse.corner_faces]
    places = np.arange(len(in_quad)) - coarse.face_starts[coarse.corner_faces]
    faces = number_faces(mesh).firsts[coarse.corner_faces] + places * ~in_quad
    sides, uv = np.where(in_quad, 0.5, 1)[:, None], SQUARE[places * in_quad] / 2
    for level in range(1, levels + 1):
        faces, sides = np.repeat(faces, 4), np.repeat(sides, 4, axis=0) / (2 if level < levels else 1)
        uv = np.repeat(uv, 4, axis=0) + np.tile(SQUARE, (len(uv), 1)) * sides

    def spokes(chosen):
        return np.bincount(fine.edges[chosen].ravel(), minlength=fine.vertex_count)

    infinite, sharp = spokes(fine.edge_sharpness >= 10), spokes(fine.edge_sharpness > 0)
    is_plain = (sharp == infinite) & (fine.vertex_sharpness == 0) & (infinite != 1)
    is_plain &= (spokes(slice(None)) > 2) | (infinite > 0)
    kept = (is_plain | (fine.vertex_sharpness >= 10))[fine.corners] & np.repeat(~fine.is_hole, 4)
    return faces[kept], uv[kept], refinement.refine(mesh.positions, limit=True)[fine.corners[kept]]
