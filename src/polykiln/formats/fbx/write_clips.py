"""Clips into an FBX, as a take each."""

from collections.abc import Mapping, Sequence

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D
from polykiln.core.rig import Clip
from polykiln.formats.fbx.curves import straight_keys
from polykiln.formats.fbx.document import CENTIMETRES, TICKS_PER_SECOND, TIME_MODES, Document, animatable, properties
from polykiln.formats.fbx.records import record
from polykiln.formats.side_files import Names

# The curve node's name, the property that it drives, and that property's units in one of ours.
_TARGETS = {
    "translation": ("T", "Lcl Translation", CENTIMETRES),
    "rotation": ("R", "Lcl Rotation", 1.0),
    "scale": ("S", "Lcl Scaling", 1.0),
}
_LINEAR_KEY = 0x4
# No slopes, and two tangent weights of a third, in ten-thousandths.
_KEY_DATA = np.array([0, 0, 3333 << 16 | 3333, 0], np.int32).view(np.float32)
_ON_A_FRAME = 0.01
# Six years, near where FBX's clock runs out.
_LAST_SECOND = 1.9e8


def frame_rate_of(clips: Sequence[Clip]) -> int:
    """Engines resample at the file's rate, so it is the one whose frames meet most keys."""
    seconds = np.concatenate([np.zeros(1), *(channel.seconds for clip in clips for channel in clip.channels)])
    return max(TIME_MODES, key=lambda rate: int((np.abs((seconds * rate + 0.5) % 1 - 0.5) < _ON_A_FRAME).sum()))


def write_clips(
    document: Document, clips: Sequence[Clip], models: Sequence[int], blend_channels: Mapping[int, Sequence[int]]
) -> None:
    """`models` and `blend_channels` hold the ids of each node's objects."""
    names = Names()
    for number, clip in enumerate(clips):
        channels = {(each.node, each.target): each for each in clip.channels if len(each.seconds)}
        if not channels:
            continue
        length = max(float(channel.seconds[-1]) for channel in channels.values())
        layer = document.add_take(names.unique(clip.name or f"animation_{number}"), min(max(length, 0), _LAST_SECOND))
        for channel in channels.values():
            seconds, values = straight_keys(channel)
            if channel.target == "weights":
                for target, column in zip(blend_channels.get(channel.node, ()), values.T, strict=False):
                    curves = _add_curves(document, layer, "DeformPercent", seconds, 100 * column[:, None])
                    document.connect(curves, target, "DeformPercent")
            else:
                name, driven, units = _TARGETS[channel.target]
                curves = _add_curves(document, layer, name, seconds, units * values)
                document.connect(curves, models[channel.node], driven)


def _add_curves(document: Document, layer: int, name: str, seconds: F64_1D, values: F64_2D) -> int:
    components = [f"d|{each}" for each in ("XYZ" if values.shape[1] == 3 else [name])]
    firsts = (animatable(component, "Number", [first]) for component, first in zip(components, values[0], strict=True))
    node = document.add("AnimationCurveNode", name, "", properties(*firsts), class_name="AnimCurveNode")
    document.connect(node, layer)
    ticks = np.rint(seconds.clip(max=_LAST_SECOND) * TICKS_PER_SECOND).astype(np.int64)
    ticks, rows = np.unique(ticks, return_index=True)
    times = record("KeyTime", ticks)
    for component, column in zip(components, values[rows].T, strict=True):
        curve = document.add(
            "AnimationCurve",
            "",
            "",
            record("Default", float(column[0])),
            record("KeyVer", 4008),
            times,
            record("KeyValueFloat", column.astype(np.float32)),
            record("KeyAttrFlags", np.array([_LINEAR_KEY], np.int32)),
            record("KeyAttrDataFloat", _KEY_DATA),
            record("KeyAttrRefCount", np.array([len(ticks)], np.int32)),
            class_name="AnimCurve",
        )
        document.connect(curve, node, component)
    return node
