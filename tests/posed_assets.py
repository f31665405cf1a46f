"""Plays a GLB's rig as the glTF specification says, with no code from polykiln."""

import numpy as np
from built_assets import Asset
from scipy.spatial.transform import Rotation, Slerp

_DEFAULTS = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}


def opened(path):
    return Asset({"output": path})


def clip_names(asset):
    return [clip.get("name", f"animation_{index}") for index, clip in enumerate(asset.json.get("animations", []))]


def joint_names(asset):
    return [[asset.json["nodes"][joint]["name"] for joint in skin["joints"]] for skin in asset.json.get("skins", [])]


def _played(asset, clip, seconds):
    values = {}
    for animation in (asset.json["animations"][at] for at, name in enumerate(clip_names(asset)) if name == clip):
        for channel in animation["channels"]:
            sampler, path = animation["samplers"][channel["sampler"]], channel["target"]["path"]
            assert sampler.get("interpolation", "LINEAR") == "LINEAR"
            times = asset.accessor(sampler["input"])[:, 0].astype(float)
            keys, now = asset.accessor(sampler["output"]).reshape(len(times), -1), np.clip(seconds, times[0], times[-1])
            if path == "rotation" and len(times) > 1:
                value = Slerp(times, Rotation.from_quat(keys))(now).as_quat()
            else:
                value = [np.interp(now, times, column) for column in keys.T]
            values[channel["target"]["node"], path] = value
    return values


def world_matrices(asset, clip=None, seconds=0.0):
    """Of each node in the default scene."""
    played, worlds = _played(asset, clip, seconds), {}
    pending = [(index, np.eye(4)) for index in asset.json["scenes"][asset.json.get("scene", 0)]["nodes"]]
    for index, parent in pending:
        node, local = asset.json["nodes"][index], np.eye(4)
        local[:3, 3], turn, scale = (
            played.get((index, path), node.get(path, rest)) for path, rest in _DEFAULTS.items()
        )
        local[:3, :3] = Rotation.from_quat(turn).as_matrix() * scale
        worlds[index] = parent @ (np.reshape(node["matrix"], (4, 4)).T if "matrix" in node else local)
        pending += [(child, worlds[index]) for child in node.get("children", [])]
    return worlds


def influences(asset, primitive):
    """Joints, and weights as floats."""
    sets = [number for number in range(8) if f"JOINTS_{number}" in primitive["attributes"]]
    joints, weights = (
        np.hstack([asset.accessor(primitive["attributes"][f"{name}_{number}"]) for number in sets])
        for name in ("JOINTS", "WEIGHTS")
    )
    return joints.astype(int), weights


def posed(asset, clip=None, seconds=0.0, *, level=0, morph=None):
    """World positions and faces. `morph` names a target to apply in full."""
    played, worlds = _played(asset, clip, seconds), world_matrices(asset, clip, seconds)
    positions, faces = [], []
    for index, world in worlds.items():
        lower = asset.json["nodes"][index].get("extensions", {}).get("MSFT_lod", {}).get("ids", [])
        shown = [index, *lower][level] if lower else index
        node = asset.json["nodes"][shown]
        mesh = asset.json["meshes"][node["mesh"]] if "mesh" in node else {"primitives": []}
        for primitive in mesh["primitives"]:
            points = asset.accessor(primitive["attributes"]["POSITION"]).astype(float)
            for number, target in enumerate(primitive.get("targets", [])):
                weight = played.get((shown, "weights"), mesh["weights"])[number]
                is_named = morph and mesh["extras"]["targetNames"][number] == morph
                points += (1 if is_named else weight) * asset.accessor(target["POSITION"])
            matrices = world
            if "skin" in node:
                skin, (joints, weights) = asset.json["skins"][node["skin"]], influences(asset, primitive)
                binds = asset.accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)
                bones = np.array([worlds[joint] for joint in skin["joints"]]) @ binds
                matrices = np.einsum("vk,vkij->vij", weights, bones[joints])
            faces.append(asset.accessor(primitive["indices"]).reshape(-1, 3).astype(int) + sum(map(len, positions)))
            positions.append((matrices[..., :3, :3] @ points[:, :, None])[:, :, 0] + matrices[..., :3, 3])
    return np.vstack(positions), np.vstack(faces)
