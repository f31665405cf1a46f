"""Small displaced meshes, made by hand."""

from dataclasses import replace

import numpy as np
from shapes import sphere

from polykiln.core.material import Displacement, Image, Material, Texture
from polykiln.core.mesh import Attribute, Shell
from polykiln.core.patches import PATTERN_SEGMENTS, WHOLE, Patches, lattice
from polykiln.core.scene import Node, Scene
from polykiln.formats.gltf.write_meshes import completed
from polykiln.geometry.triangulate import as_polymesh


def layer(pixels, **fields):
    return Displacement(Texture(Image("displacement", pixels=np.uint16(pixels))), **fields)


def patterns(count, seed=0):
    """Their inner points are moved at random."""
    even = lattice(PATTERN_SEGMENTS)
    moves = np.random.default_rng(seed).integers(-500, 500, (count, len(even), 3)) * (even > 0).all(axis=1)[:, None]
    moves[:, :, 0] = -moves[:, :, 1:].sum(axis=2)
    return (even * (WHOLE // PATTERN_SEGMENTS) + moves).astype(np.uint16)


def noisy_ball(*, has_shell=True):
    """A closed mesh and its two materials. Every edge is a UV seam, over heights and vectors that are pure noise."""
    random, mesh = np.random.default_rng(0), sphere(1)
    count = len(mesh.faces)
    heights = layer(random.integers(0, 65536, (16, 16, 1)), scale=0.04, bias=-0.02)
    vectors = layer(random.integers(0, 65536, (8, 8, 3)), scale=0.01, bias=-0.005, is_vector=True)
    materials = Material("a", displacements=(heights, vectors)), Material("b", displacements=(heights,))
    bounds = np.float32(random.uniform(0.01, 0.02, (len(mesh.positions), 2)) * [-1, 1])
    errors = np.float32(np.sort(random.random((count, 6)))[:, ::-1])
    mesh = replace(
        mesh,
        normals=Attribute(4 * mesh.positions),
        uv_sets=(
            Attribute(random.random((3 * count, 2), np.float32), np.arange(3 * count, dtype="i4").reshape(-1, 3)),
        ),
        material_ids=np.int32(np.arange(count) % 2),
        shell=Shell(5 * mesh.positions, bounds) if has_shell else None,
        patches=Patches(errors, random.integers(-1, 5, count, np.int32), patterns(5)),
    )
    return completed(mesh, list(materials)), materials


def scene_of(mesh, materials):
    return Scene((Node("part", mesh=0),), (as_polymesh(mesh),), tuple(materials))
