"""The troll's bones and clips, on a rough mesh, as a glTF file for `build --rig`."""

import base64
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from polykiln.core.arrays import Array
from polykiln.pipeline.fields.reading import ModelField
from polykiln.pipeline.toml_files import read_toml

_Triple = tuple[float, float, float]
# Degrees about X, Y and Z for each bone, and how far the hips rise.
_Pose = tuple[dict[str, _Triple], float]

# The coarsest that keeps the ears and the thumbs.
_ROUGH_RESOLUTION = 80

# Each bone's parent, its joint, where it ends, and how thick the flesh round it is.
BONES: dict[str, tuple[str | None, _Triple, _Triple, float]] = {
    "hips": (None, (0, 0.62, 0), (0, 0.8, 0), 0.3),
    "chest": ("hips", (0, 0.9, 0), (0, 1.0, -0.08), 0.29),
    "head": ("chest", (0, 1.22, 0), (0, 1.45, 0.04), 0.2),
}
for side, x in (("L", 1), ("R", -1)):
    BONES |= {
        f"ear.{side}": ("head", (0.27 * x, 1.46, 0.02), (0.5 * x, 1.56, -0.04), 0.03),
        f"arm.{side}": ("chest", (0.26 * x, 1.09, 0), (0.44 * x, 0.95, -0.01), 0.08),
        f"forearm.{side}": (f"arm.{side}", (0.44 * x, 0.95, -0.01), (0.65 * x, 0.68, 0.03), 0.08),
        f"thigh.{side}": ("hips", (0.15 * x, 0.56, 0), (0.165 * x, 0.33, 0.02), 0.12),
        f"shin.{side}": (f"thigh.{side}", (0.165 * x, 0.33, 0.02), (0.17 * x, 0.12, 0), 0.1),
        f"foot.{side}": (f"shin.{side}", (0.17 * x, 0.08, 0), (0.175 * x, 0.05, 0.17), 0.09),
    }
NAMES = list(BONES)
BLEND_METRES, KEYS = 0.018, 25


def gait(
    turn: float, *, stride: float, lift: float, lean: float, swing: float, elbow: float, roll: float, hop: float = 0.0
) -> _Pose:
    """When the cycle has gone so far round."""
    pose: dict[str, _Triple] = {
        "hips": (0, -0.2 * stride * np.sin(turn), roll * np.cos(turn)),
        "chest": (lean, 0.4 * stride * np.sin(turn), -0.5 * roll * np.cos(turn)),
        "head": (-0.7 * lean + 2 * np.sin(2 * turn), -0.2 * stride * np.sin(turn), 0),
    }
    for side, x in (("L", 1), ("R", -1)):
        ahead, raised = x * np.sin(turn), max(x * np.cos(turn), 0) ** 1.5
        thigh, shin = -stride * ahead - 0.45 * lift * raised, lift * raised
        pose |= {
            f"thigh.{side}": (thigh, 0, -roll * np.cos(turn)),
            f"shin.{side}": (shin, 0, 0),
            f"foot.{side}": (-0.7 * (thigh + shin), 0, 0),
            f"arm.{side}": (swing * ahead, 0, -22 * x),
            f"forearm.{side}": (-elbow + 0.3 * swing * ahead, 0, -10 * x),
            f"ear.{side}": (0, 0, 0.25 * stride * x * np.sin(2 * turn)),
        }
    return pose, 0.48 * (np.cos(np.radians(stride * np.sin(turn))) - 1) + hop * np.sin(turn) ** 2


def idle(turn: float) -> _Pose:
    pose, _ = gait(turn, stride=0, lift=0, lean=2 * np.sin(2 * turn), swing=4, elbow=15, roll=2)
    return pose | {"head": (-3, 22 * np.sin(turn), 4 * np.cos(turn)), "ear.L": (0, 0, 10 * np.sin(3 * turn))}, 0.0


def wave(turn: float) -> _Pose:
    pose, _ = idle(turn)
    raised: dict[str, _Triple] = {"arm.R": (0, 25, -42), "forearm.R": (0, 0, -62 + 24 * np.sin(4 * turn))}
    return pose | raised | {"head": (-3, 6 * np.sin(turn), -7)}, 0.0


def cheer(turn: float) -> _Pose:
    pose, _ = gait(turn, stride=0, lift=0, lean=-5, swing=0, elbow=0, roll=0)
    for side, x in (("L", 1), ("R", -1)):
        pose[f"arm.{side}"] = 0, -20 * x, x * (38 + 14 * np.sin(turn))
        pose[f"forearm.{side}"] = 0, 0, 50 * x
        pose[f"ear.{side}"] = 0, 0, -15 * x * np.cos(turn)
    return pose, 0.12 * max(np.sin(turn), 0)


# The first three cover about 1.15 m a second, and the run 2.9.
CLIPS: dict[str, tuple[float, Callable[[float], _Pose]]] = {
    "walk": (0.9, lambda turn: gait(turn, stride=30, lift=45, lean=4, swing=28, elbow=20, roll=3)),
    "waddle": (0.66, lambda turn: gait(turn, stride=21, lift=30, lean=-4, swing=10, elbow=45, roll=8)),
    "march": (1.06, lambda turn: gait(turn, stride=36, lift=80, lean=0, swing=48, elbow=35, roll=2)),
    "run": (0.56, lambda turn: gait(turn, stride=44, lift=85, lean=16, swing=45, elbow=65, roll=2, hop=0.17)),
    "idle": (4.0, idle),
    "wave": (2.6, wave),
    "cheer": (0.8, cheer),
}


def weights_of(positions: Array) -> tuple[Array, Array]:
    """Four bones for each vertex, by how near it is to their flesh."""
    starts, ends, radii = (np.array([bone[part] for bone in BONES.values()]) for part in (1, 2, 3))
    offsets, spans = positions[:, None] - starts, ends - starts
    along = np.clip((offsets * spans).sum(axis=2) / (spans**2).sum(axis=1), 0, 1)
    gaps = np.linalg.norm(offsets - along[:, :, None] * spans, axis=2) - radii
    joints = np.argsort(gaps, axis=1)[:, :4]
    weights = np.exp(-np.take_along_axis(gaps, joints, axis=1) / BLEND_METRES)
    return joints, weights / weights.sum(axis=1, keepdims=True)


def rig_of(sculpt: Path) -> bytes:
    [mesh] = ModelField(read_toml(sculpt, "field") | {"resolution": _ROUGH_RESOLUTION}).read().meshes
    return _gltf(mesh.positions, mesh.corners)


def _gltf(positions: Array, faces: Array) -> bytes:
    views: list[dict[str, int]] = []
    accessors: list[dict[str, Any]] = []
    data = bytearray()

    def stored(values: Any, dtype: str = "<f4") -> int:
        rows = np.asarray(values, dtype).reshape(len(values), -1)
        kind = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[rows.shape[1]]
        code = {"<f4": 5126, "<u2": 5123, "<u4": 5125}[dtype]
        bounds = {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()}
        accessors.append({"bufferView": len(views), "componentType": code, "count": len(rows), "type": kind} | bounds)
        views.append({"buffer": 0, "byteOffset": len(data), "byteLength": rows.nbytes})
        data.extend(rows.tobytes())
        return len(accessors) - 1

    def animation(name: str, seconds: float, pose_at: Callable[[float], _Pose]) -> dict[str, Any]:
        poses, rises = zip(*map(pose_at, np.linspace(0, 2 * np.pi, KEYS)), strict=True)
        tracks = {(0, "translation"): np.outer(rises, [0, 1, 0]) + BONES["hips"][1]}
        for node, bone in enumerate(NAMES):
            # About Z first, so that an arm is lowered before it swings.
            tracks[node, "rotation"] = Rotation.from_euler("zyx", [each[bone][::-1] for each in poses], True).as_quat()
        times = stored(np.linspace(0, seconds, KEYS))
        channels = [{"sampler": at, "target": {"node": node, "path": kind}} for at, (node, kind) in enumerate(tracks)]
        samplers = [{"input": times, "output": stored(keys)} for keys in tracks.values()]
        return {"name": name, "channels": channels, "samplers": samplers}

    nodes: list[dict[str, Any]] = []
    binds = np.tile(np.eye(4), (len(BONES), 1, 1))
    for number, (name, (parent, joint, *_)) in enumerate(BONES.items()):
        nodes.append({"name": name, "translation": np.subtract(joint, BONES[parent][1] if parent else 0).tolist()})
        binds[number, 3, :3] = np.negative(joint)
        if parent:
            nodes[NAMES.index(parent)].setdefault("children", []).append(number)
    joints, weights = weights_of(positions)
    attributes = {"POSITION": stored(positions), "JOINTS_0": stored(joints, "<u2"), "WEIGHTS_0": stored(weights)}
    document: dict[str, Any] = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0, len(nodes)]}],
        "nodes": [*nodes, {"name": "rough", "mesh": 0, "skin": 0}],
        "meshes": [{"primitives": [{"attributes": attributes, "indices": stored(faces.ravel(), "<u4")}]}],
        "skins": [{"joints": list(range(len(nodes))), "inverseBindMatrices": stored(binds)}],
        "animations": [animation(name, *clip) for name, clip in CLIPS.items()],
    }
    buffer = {"byteLength": len(data), "uri": f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"}
    return json.dumps(document | {"accessors": accessors, "bufferViews": views, "buffers": [buffer]}).encode()
