"""Small rigged models."""

import numpy as np
from built_scenes import at, polygons, write
from scipy.spatial.transform import Rotation

from polykiln.core.material import Material
from polykiln.core.mesh import Skin
from polykiln.core.rig import Channel, Clip, Rig, Skeleton
from polykiln.core.scene import Node, Scene

PLAIN = Material("plain", double_sided=False)


def tube(rings=80, sides=24, length=2.0, radius=0.1):
    """Closed, straight, and from the origin along +y."""
    turns, heights = np.meshgrid(np.arange(sides) * 2 * np.pi / sides, np.linspace(0, length, rings + 1))
    wall = np.stack([radius * np.sin(turns), heights, radius * np.cos(turns)], axis=-1).reshape(-1, 3)
    a = np.arange(rings * sides)
    b = a - a % sides + (a + 1) % sides
    bottom, top = np.full(sides, len(wall)), np.full(sides, len(wall) + 1)
    faces = [np.c_[a, b, b + sides], np.c_[a, b + sides, a + sides]]
    faces += [np.c_[bottom, b[:sides], a[:sides]], np.c_[top, a[-sides:] + sides, b[-sides:] + sides]]
    return np.vstack([wall, [0, 0, 0], [0, length, 0]]), np.vstack(faces)


def chain_skin(heights, joints, blend=0.15):
    """For joints one unit apart along y."""
    passed = np.clip((heights[:, None] - np.arange(1, joints)) / (2 * blend) + 0.5, 0, 1)
    weights = -np.diff(np.c_[np.ones(len(heights)), passed, np.zeros(len(heights))], axis=1)
    return Skin(np.tile(np.arange(joints, dtype=np.int32), (len(heights), 1)), np.float32(weights))


def turning(node, degrees, axis="z"):
    keys = Rotation.from_euler(axis, [[0], [degrees]], degrees=True).as_quat()
    return Channel(node, "rotation", np.float32([0, 1]), np.float32(keys))


def bones(names, unit=1.0):
    return [Node(name, index - 1 if index else None, at(y=unit * (index > 0))) for index, name in enumerate(names)]


def arm(names=("shoulder", "elbow"), *, clips=None, shape=None, **fields):
    """A tube on a chain of joints. By default the clip `flex` bends the second by 90 degrees in a second."""
    positions, faces = shape or tube(40 * len(names), length=len(names))
    mesh = polygons(positions, faces, **{"skin": chain_skin(positions[:, 1], len(names))} | fields)
    skeleton = Skeleton("bones", tuple(range(len(names))), np.array([at(y=-index) for index in range(len(names))]))
    rig = Rig((skeleton,), (Clip("flex", (turning(1, 90),)),) if clips is None else clips)
    return Scene((*bones(names), Node("arm", mesh=0, skeleton=0)), (mesh,), (PLAIN,), rig=rig)


def saved(folder, scene, name="scene"):
    return write(folder, scene.nodes, scene.meshes, scene.materials, name, rig=scene.rig, origin=scene.origin)
