"""Sources whose borders, paint or cards matter to the reduction."""

import numpy as np
from scipy.spatial.transform import Rotation
from shapes import box, joined, mesh_of, sheet

from polykiln.core.mesh import Attribute


def tile(seed, cells=24):
    """Open. Its border is the same wave whatever the seed, and on opposite sides."""

    def height(x, y):
        inside = np.sin(31 * x + seed) * np.cos(23 * y * seed) * (1 - 16 * x * x) * (1 - 16 * y * y)
        return 0.01 * (np.cos(8 * np.pi * x) + np.cos(8 * np.pi * y)) + 0.02 * inside

    return sheet(cells, height)


def wall(seed):
    """Closed, with flat ends at x = -0.25 and 0.25, whose outline is the same whatever the seed."""
    mesh = box(4, (0.5, 0.4, 0.1))
    x, y, z = mesh.positions.T.astype(float)
    bulge = 1 + 0.2 * np.cos(20 * y) + 0.15 * np.sin(30 * x * seed + 9 * y) * (1 - 16 * x * x)
    return mesh_of(np.column_stack([x, y + 0.2 * z * bulge, z * bulge]), mesh.faces)


def tree(leaves=800, cells=1):
    """A trunk in material 0, and a ball of cards in material 1."""
    random, card = np.random.default_rng(0), sheet(cells)
    centers = random.normal(size=(leaves, 3))
    centers *= 0.2 * random.random((leaves, 1)) ** (1 / 3) / np.linalg.norm(centers, axis=1, keepdims=True)
    turns = Rotation.random(leaves, random)
    cards = [
        mesh_of(turns[i].apply(0.05 * card.positions) + centers[i] + [0, 0.1, 0], card.faces) for i in range(leaves)
    ]
    trunk = box(2, (0.03, 0.3, 0.03), (0, -0.15, 0))
    mesh = joined(trunk, *cards)
    uvs = np.vstack([0 * trunk.positions[:, :2], np.tile(2 * card.positions[:, :2] + 0.5, (leaves, 1))])
    materials = (np.arange(len(mesh.faces)) >= len(trunk.faces)).astype(np.int32)
    return mesh_of(mesh.positions, mesh.faces, material_ids=materials, uv_sets=(Attribute(uvs.astype(np.float32)),))
