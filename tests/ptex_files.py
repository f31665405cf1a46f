"""Small Ptex textures, and the cages that they lie on."""

import numpy as np
from opensubdiv_oracle import CUBE_POINTS, cage

from polykiln.core.material import FaceTexels
from polykiln.formats.ptex.encoding import encode_ptex
from polykiln.formats.ptex.fitting import are_subfaces, stated_neighbours
from polykiln.formats.ptex.layout import Ptex
from polykiln.geometry.ptex.neighbours import face_lengths, face_points, link_faces

# A cube with one corner cut off has three quads, three pentagons and a triangle.
POINTS = [*CUBE_POINTS[:7], (0, 1, 1), (1, 0, 1), (1, 1, 0)]
FACES = [(0, 1, 3, 2), (4, 6, 9, 8, 5), (0, 4, 5, 1), (2, 3, 7, 9, 6), (0, 2, 6, 4), (1, 5, 8, 7, 3), (7, 8, 9)]


def cut_cube(**fields):
    return cage(POINTS, FACES, **fields)


def obj_of(points=POINTS, faces=FACES):
    lines = [f"v {x} {y} {z}" for x, y, z in points] + ["f " + " ".join(str(at + 1) for at in face) for face in faces]
    return "\n".join(lines) + "\n"


def mixed_sizes(mesh, seed=0, least=0, most=4):
    return np.random.default_rng(seed).integers(least, most + 1, (len(link_faces(mesh)), 2), np.int32)


def even_sizes(mesh, log_size):
    """A subface has half as many along each side."""
    return np.int32(log_size - are_subfaces(mesh)[:, None].repeat(2, 1))


def texel_places(log_sizes):
    """The face of each texel, and its middle."""
    grids = [(np.indices(1 << size).T.reshape(-1, 2) + 0.5) / (1 << size) for size in log_sizes]
    return np.repeat(np.arange(len(grids)), list(map(len, grids))), np.concatenate(grids)


def points_at(mesh, faces, places):
    """On the polygons."""
    u, v = np.transpose(places)
    return np.einsum("kn,nkc->nc", [(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], face_points(mesh)[faces])


def on_edges(mesh, count=16):
    """Points on edges, each as two faces see it. They are paired by where they lie, not by links."""
    along, faces = np.arange(2 * count) / (2 * count), np.arange(len(link_faces(mesh)))
    rim = np.concatenate([np.c_[along, 0 * along], np.c_[1 + 0 * along, along]])
    faces, places = faces.repeat(2 * len(rim)), np.tile(np.r_[rim, 1 - rim], (len(faces), 1))
    _, firsts, numbers = np.unique(points_at(mesh, faces, places).round(7) + 0, True, True, axis=0)
    one = np.flatnonzero(faces != faces[firsts[numbers]])
    return (faces[one], places[one]), (faces[firsts[numbers[one]]], places[firsts[numbers[one]]])


def noise(log_sizes, channels=3, dtype=np.uint8, seed=0):
    shares = np.random.default_rng(seed).random(((1 << log_sizes.sum(axis=1)).sum(), channels))
    return (shares * np.iinfo(dtype).max if np.dtype(dtype).kind == "u" else shares).astype(dtype)


def ptex_on(mesh, log_sizes, texels, **fields):
    return Ptex(log_sizes, texels, *stated_neighbours(link_faces(mesh)), are_subfaces(mesh), **fields)


def image_on(mesh, log_sizes, texels):
    return FaceTexels(log_sizes, texels, link_faces(mesh), face_lengths(mesh))


def painted(mesh, paint, dtype=np.uint8, log_size=4, **fields):
    """A file's bytes. `paint` gives the texels for points on the polygons."""
    log_sizes = even_sizes(mesh, log_size)
    values = paint(points_at(mesh, *texel_places(log_sizes)))
    texels = (np.rint(values) if np.dtype(dtype).kind == "u" else values).astype(dtype)
    return encode_ptex(ptex_on(mesh, log_sizes, texels.reshape(len(texels), -1), **fields))


def rainbow(points):
    return 127.5 + 120 * points


def flat(*values):
    return lambda points: np.tile(values, (len(points), 1))
