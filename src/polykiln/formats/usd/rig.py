"""UsdSkel's skeletons, skins and blend shapes, and animated transforms."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pxr import Gf, UsdSkel

from polykiln.core.arrays import F64_2D, F64_3D, Array
from polykiln.core.mesh import Morph, Skin
from polykiln.core.rig import Channel, Skeleton
from polykiln.formats.checks import check_indices, damaged, quoted
from polykiln.formats.deformers import scattered, skin_of
from polykiln.formats.usd.meshes import array_of


def matrices_of(matrices: Any) -> Array:
    """One or many. USD's multiply row vectors, and ours columns."""
    return np.array(matrices, np.float64).swapaxes(-1, -2)


def read_skin(
    skinning: Any, skeleton: Any, joints: Sequence[int], vertex_count: int, time: Any
) -> tuple[Skin, Skeleton] | None:
    """`joints` holds the skeleton's nodes, and then its own, which carries any vertex that no joint moves."""
    influences = skinning.ComputeVaryingJointInfluences(vertex_count, time) if skinning.HasJointInfluences() else None
    if not influences:
        return None
    indices, weights = map(np.array, influences)
    name, names = skeleton.GetPrim().GetName(), list(skeleton.GetJointsAttr().Get())
    binds = skeleton.GetBindTransformsAttr().Get()
    placement = matrices_of(skinning.GetGeomBindTransform())
    if len(binds or ()) != len(names) or not (np.isfinite(matrices_of(binds)).all() and np.isfinite(placement).all()):
        raise damaged(f"the skeleton {quoted(name)} lacks a finite bind matrix for some joint")
    if own_order := skinning.GetJointOrder():
        places = {joint: place for place, joint in enumerate(names)}
        check_indices(indices, len(own_order), "joint")
        indices = np.array([places.get(joint, -1) for joint in own_order])[indices]
    vertices = np.repeat(np.arange(vertex_count), skinning.GetNumInfluencesPerComponent())
    skin = skin_of(vertices, indices, weights * (indices >= 0), vertex_count, spare_joint=len(names))
    inverses = np.concatenate([np.linalg.pinv(matrices_of(binds)), [np.eye(4)]])
    count = max(len(names), skin.joints.max() + 1)
    return skin, Skeleton(name, tuple(joints[:count]), inverses[:count] @ placement)


def read_morphs(prim: Any, vertex_count: int, time: Any, warnings: list[str]) -> Iterator[Morph]:
    binding = UsdSkel.BindingAPI(prim)
    names, targets = binding.GetBlendShapesAttr().Get() or (), binding.GetBlendShapeTargetsRel().GetTargets()
    for name, target in zip(names, targets, strict=False):
        if shape := UsdSkel.BlendShape(prim.GetStage().GetPrimAtPath(target)):
            offsets = array_of(shape.GetOffsetsAttr(), time, np.float32).reshape(-1, 3)
            vertices = array_of(shape.GetPointIndicesAttr(), time)
            if len(vertices) not in (0, len(offsets)):
                raise damaged(f"the blend shape {quoted(name)} lacks an offset for some point")
            if shape.GetAuthoredInbetweens():
                warnings.append("In-between blend shapes were left out.")
            yield Morph(name, scattered(offsets, vertices if len(vertices) else np.arange(len(offsets)), vertex_count))


def morph_weights(animation: Any, morphs: Sequence[Morph], time: Any) -> list[float]:
    stated = dict(zip(animation.GetBlendShapeOrder(), animation.ComputeBlendShapeWeights(time) or (), strict=False))
    return [float(np.nan_to_num(stated.get(morph.name, 0.0))) for morph in morphs]


def transform_channels(node: int, seconds: Array, matrices: F64_3D) -> list[Channel]:
    linear = matrices[:, :3, :3]
    scales = np.linalg.norm(linear, axis=1)
    scales[np.linalg.det(linear) < 0, 0] *= -1
    rotations = np.array([_quaternion(each) for each in linear / np.where(scales == 0, 1, scales)[:, None]])
    # Of a rotation's two quaternions, each key takes the one nearer to the key before.
    rotations[1:] *= np.cumprod(np.where((rotations[1:] * rotations[:-1]).sum(axis=1) < 0, -1, 1))[:, None]
    return [
        Channel(node, "translation", seconds, matrices[:, :3, 3].astype(np.float32)),
        Channel(node, "rotation", seconds, rotations.astype(np.float32)),
        Channel(node, "scale", seconds, scales.astype(np.float32)),
    ]


def _quaternion(rotation: F64_2D) -> tuple[float, ...]:
    quaternion = Gf.Matrix3d(rotation.T.tolist()).ExtractRotation().GetQuat()
    return (*quaternion.imaginary, quaternion.real)
