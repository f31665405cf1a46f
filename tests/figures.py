"""A figure of round limbs, rough and rigged or fine and bare, and things for it to wear."""

import numpy as np
from built_scenes import at, polygons
from rigged_scenes import PLAIN, tube, turning
from scipy.spatial.transform import Rotation

from polykiln.core.mesh import Skin
from polykiln.core.rig import Clip, Rig, Skeleton
from polykiln.core.scene import Node, Scene

# Each joint's parent and place.
JOINTS = {"hips": (None, (0, 1, 0)), "head": ("hips", (0, 1.5, 0))}
for side, x in (("L", 1), ("R", -1)):
    JOINTS |= {f"thigh.{side}": ("hips", (0.1 * x, 0.9, 0)), f"shin.{side}": (f"thigh.{side}", (0.1 * x, 0.5, 0))}
    JOINTS |= {f"arm.{side}": ("hips", (0.2 * x, 1.4, 0)), f"forearm.{side}": (f"arm.{side}", (0.5 * x, 1.4, 0))}
NAMES = list(JOINTS)
# Each limb's two joints, ends and radius.
LIMBS = {
    "body": ("hips", "head", (0, 0.88, 0), (0, 1.75, 0), 0.16),
    "nose": ("head", "head", (0, 1.65, 0.1), (0, 1.65, 0.3), 0.05),
}
for side, x in (("L", 1), ("R", -1)):
    LIMBS[f"leg.{side}"] = f"thigh.{side}", f"shin.{side}", (0.1 * x, 0.95, 0), (0.1 * x, 0, 0), 0.07
    LIMBS[f"foot.{side}"] = f"shin.{side}", f"shin.{side}", (0.1 * x, 0.05, 0), (0.1 * x, 0.05, 0.2), 0.05
    LIMBS[f"arm.{side}"] = f"arm.{side}", f"forearm.{side}", (0.12 * x, 1.4, 0), (0.85 * x, 1.4, 0), 0.05
_MOVES = (("thigh.L", 35, "x"), ("thigh.R", -35, "x"), ("shin.L", 40, "x"), ("forearm.L", 70, "y"), ("head", 40, "y"))
STRIDE = Clip("stride", tuple(turning(NAMES.index(name), degrees, axis) for name, degrees, axis in _MOVES))


def limb(start, end, radius, rings=40, sides=20):
    span = np.subtract(end, start)
    positions, faces = tube(rings, sides, np.linalg.norm(span), radius)
    return Rotation.align_vectors([span], [[0, 1, 0]])[0].apply(positions) + start, faces


def joined(shapes):
    starts = np.cumsum([0, *(len(positions) for positions, _ in shapes)])
    return np.vstack([each[0] for each in shapes]), np.vstack([each[1] + starts[at] for at, each in enumerate(shapes)])


def rigged(*, rings=40, sides=20, inflation=0.0, without=()):
    shapes, joints, weights = [], [], []
    for first, second, start, end, radius in (own for name, own in LIMBS.items() if name not in without):
        along = np.subtract(end, start) / np.linalg.norm(np.subtract(end, start))
        shapes.append(limb(start - inflation * along, end + inflation * along, radius + inflation, rings, sides))
        passed = np.clip((shapes[-1][0] - JOINTS[second][1]) @ along / 0.12 + 0.5, 0, 1)
        joints.append(np.tile([NAMES.index(first), NAMES.index(second)], (len(passed), 1)))
        weights.append(np.c_[1 - passed, passed] if first != second else np.c_[1 + 0 * passed, 0 * passed])
    mesh = polygons(*joined(shapes), skin=Skin(np.int32(np.vstack(joints)), np.float32(np.vstack(weights))))
    nodes = [
        Node(name, parent and NAMES.index(parent), at(*np.subtract(place, JOINTS[parent][1] if parent else 0)))
        for name, (parent, place) in JOINTS.items()
    ]
    binds = np.array([at(*np.negative(place)) for _, place in JOINTS.values()])
    rig = Rig((Skeleton("bones", tuple(range(len(nodes))), binds),), (STRIDE,))
    return Scene((*nodes, Node("proxy", mesh=0, skeleton=0)), (mesh,), (PLAIN,), rig=rig)


def rough():
    return rigged(rings=10, sides=8, inflation=0.015)


def body(**options):
    (mesh,) = rigged(**options).meshes
    return mesh.positions.astype(float), mesh.corners.reshape(-1, 3)


def bare(**parts):
    nodes = tuple(Node(name, mesh=number) for number, name in enumerate(parts))
    return Scene(nodes, tuple(polygons(*shape) for shape in parts.values()), (PLAIN,))


def skirt(hem=0.4, flare=0.32, thickness=0.0, rings=30, sides=64):
    """From the waist down, and open. With a thickness it has a lining."""
    positions, faces = tube(rings, sides, 1.0, 1.0)
    positions, faces = positions[:-2], faces[: -2 * sides]
    radii, heights = flare + (0.175 - flare) * positions[:, 1], hem + (1.05 - hem) * positions[:, 1]

    def wall(radii):
        return np.c_[positions[:, 0] * radii, heights, positions[:, 2] * radii]

    if not thickness:
        return wall(radii), faces
    a, b, count = np.arange(sides), (np.arange(sides) + 1) % sides, len(positions)
    rim = np.vstack([np.c_[b, a, a + count], np.c_[b, a + count, b + count]])
    return np.vstack([wall(radii + thickness), wall(radii)]), np.vstack([faces, faces[:, ::-1] + count, rim])
