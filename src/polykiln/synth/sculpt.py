"""The sculpt that `polykiln demo` builds: a serpent coiled round a dragon's egg."""

import math

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.core.parallel import parallel_map
from polykiln.core.scene import Node, Scene
from polykiln.synth.egg import egg_on_stand
from polykiln.synth.serpent import serpent

NAME = "serpent_egg"


def demo_sculpt(triangles: int = 1_000_000, *, seed: int = 0) -> Scene:
    """About that many triangles (10,000 or more), closed and painted, 0.6 m tall and facing +z."""
    fineness = math.sqrt(max(triangles, 10_000) / 1_000_000)
    tubes = parallel_map(
        lambda job: job[0](round(job[1] * fineness), round(job[2] * fineness), np.random.default_rng([seed, job[1]])),
        [(egg_on_stand, 560, 588), (serpent, 1312, 130)],
    )
    positions = [_with_poles(tube.points) for tube in tubes]
    offsets = np.cumsum([0, *map(len, positions)])
    faces = [_closed_tube(*tube.points.shape[:2]) + offset for tube, offset in zip(tubes, offsets, strict=False)]
    corners = np.concatenate(faces, dtype=np.int32).reshape(-1)
    mesh = PolyMesh(
        name=NAME,
        positions=np.concatenate(positions, dtype=np.float32),
        colors=Attribute(np.concatenate([_with_poles(tube.colors) for tube in tubes], dtype=np.float32).clip(0, 1)),
        corners=corners,
        material_ids=np.zeros(len(corners) // 3, np.int32),
    )
    material = Material(name=NAME, roughness=0.36, double_sided=False)
    return Scene(nodes=(Node(name=NAME, mesh=0),), meshes=(mesh,), materials=(material,), name=NAME)


def _with_poles(rings: Array) -> Array:
    return np.concatenate([rings.reshape(-1, 3), rings[[0, -1]].mean(axis=1)])


def _closed_tube(rings: int, points: int) -> Array:
    """Triangles over the rings, and a fan to each pole."""
    here = np.arange(rings * points, dtype=np.int32).reshape(rings, points)
    beside = np.roll(here, -1, axis=1)
    walls = np.stack([here[:-1], beside[:-1], beside[1:], here[:-1], beside[1:], here[1:]], axis=-1)
    first_pole = np.full(points, here.size, np.int32)
    caps = np.c_[beside[0], here[0], first_pole], np.c_[here[-1], beside[-1], first_pole + 1]
    return np.concatenate([walls.reshape(-1, 3), *caps])
