"""glTF's skins and animations."""

from collections.abc import Mapping

import numpy as np

from polykiln.core.rig import Channel, Clip, Skeleton
from polykiln.formats.checks import damaged
from polykiln.formats.gltf.accessors import float_rows
from polykiln.formats.gltf.document import Document, name_of, whole
from polykiln.formats.gltf.vocabulary import INTERPOLATIONS, Json

_VALUE_WIDTHS = {"translation": 3, "rotation": 4, "scale": 3, "weights": 1}


def read_skeleton(document: Document, index: int, node_numbers: Mapping[int, int]) -> Skeleton:
    """`node_numbers` holds the scene's index for each of the file's nodes that was read."""
    skin = document.item("skins", index)
    joints = tuple(node_numbers[joint] for joint in skin["joints"])
    if len(set(joints)) < len(joints):
        raise damaged("a skin lists a joint twice")
    matrices = np.tile(np.eye(4), (len(joints), 1, 1))
    if "inverseBindMatrices" in skin:
        stored = float_rows(document, skin["inverseBindMatrices"], 16)[: len(joints)]
        if len(stored) < len(joints) or not np.isfinite(stored).all():
            raise damaged("a skin lacks a finite bind matrix for some joint")
        matrices[:] = stored.reshape(-1, 4, 4).transpose(0, 2, 1)
    return Skeleton(name_of(skin), joints, matrices)


def read_clips(document: Document, node_numbers: Mapping[int, int]) -> tuple[Clip, ...]:
    clips = []
    for animation in document.items("animations"):
        channels = []
        for described in animation["channels"]:
            target, sampler = described["target"], animation["samplers"][whole(described["sampler"])]
            if target.get("node") in node_numbers and target["path"] in _VALUE_WIDTHS:
                channels.append(_channel(document, sampler, node_numbers[target["node"]], target))
        if None in channels:
            document.files.warnings.append("Animation channels whose keys are out of order were left out.")
        if sound := tuple(filter(None, channels)):
            clips.append(Clip(name_of(animation), sound))
    return tuple(clips)


def _channel(document: Document, sampler: Json, node: int, target: Json) -> Channel | None:
    interpolation = INTERPOLATIONS[sampler.get("interpolation", "LINEAR")]
    seconds = float_rows(document, sampler["input"], 1).reshape(-1)
    values = float_rows(document, sampler["output"], _VALUE_WIDTHS[target["path"]])
    rows = len(seconds) * (3 if interpolation == "cubic" else 1)
    if rows == 0 or len(values) == 0 or (len(values) % rows if target["path"] == "weights" else len(values) != rows):
        raise damaged("an animation does not have a value for each of its keys")
    if not np.isfinite(seconds).all() or (np.diff(seconds) < 0).any():
        return None
    return Channel(node, target["path"], seconds, values.reshape(rows, -1), interpolation)
