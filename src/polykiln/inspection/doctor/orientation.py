"""Which way a normal map's red and green point.

A map's slopes are those of a height, so they have no curl: red changes up the image as green does across it.
With one channel flipped, the two changes oppose each other. Only a source can tell which of the two it is.

They also oppose each other where normals swirl, as a source's interpolated or edited ones may. A swirl turns one way
all over, while a flipped bump turns one way in two of its quarters, and the other way in the other two.
"""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.geometry.texture_sampling import interpolate
from polykiln.inspection.doctor.encoding import MapSamples
from polykiln.inspection.doctor.findings import Finding
from polykiln.inspection.doctor.level import scatter
from polykiln.inspection.doctor.matching import Reference
from polykiln.inspection.doctor.sheets import Sheet

_STRIDES = 1, 3
# Of 255. Smaller changes are rounding and dither.
_NOISE = 2.0
# Agreement runs from -1 to 1. One island among sound ones needs more evidence than a whole map.
_OPPOSED, _ISLAND_OPPOSED = -0.15, -0.4
_LEAST_EVIDENCE, _LEAST_ISLAND_EVIDENCE = 100, 400
# Of the opposing votes, those that turn the rarer way: a half for bumps, and none for a swirl.
_LEAST_COUNTER_SHARE = 0.15
_DECISIVE_CORRELATION = 0.3
_CHANNELS = {(False, True): "green", (True, False): "red", (True, True): "red and green"}


def check_orientation(sheet: Sheet, samples: MapSamples, source: Reference | None) -> Finding | None:
    agreement, evidence, swirl = _curl_agreement(sheet, samples)
    islands = sheet.islands[samples.rows]
    overall = agreement.sum() / max(evidence.sum(), _LEAST_EVIDENCE)
    sums, weights = np.bincount(islands, agreement), np.bincount(islands, evidence)
    turning = [np.bincount(islands, (way * swirl).clip(min=0)) for way in (1, -1)]
    has_bumps = np.min(turning, axis=0) > _LEAST_COUNTER_SHARE * np.sum(turning, axis=0)
    flipped = ((sums < _ISLAND_OPPOSED * weights) & (weights > _LEAST_ISLAND_EVIDENCE) & has_bumps)[islands]
    channels, proof = "green", "Its slopes fit no surface until green is inverted."
    if overall < _OPPOSED and evidence.sum() >= _LEAST_EVIDENCE:
        flipped[:] = True
    if source and np.abs(correlations := _source_correlations(sheet, source)).min() > _DECISIVE_CORRELATION:
        if (correlations < 0).any():
            flipped[:], channels = True, _CHANNELS[correlations[0] < 0, correlations[1] < 0]
            proof = "It runs against the source's slopes."
        elif flipped.all():
            return None
    if not flipped.any():
        return None
    vectors = samples.values / 127.5 - 1
    wrong = np.linalg.norm(
        (vectors - np.median(vectors, axis=0))[:, :2] * ["red" in channels, "green" in channels], axis=1
    )
    turns = np.degrees(2 * np.arcsin(wrong.clip(max=1))) * flipped
    angle, worst = float(turns[flipped].mean()), turns.argmax()
    where = "" if flipped.all() else f" in {flipped.mean():.0%} of its texels"
    convention = " (the DirectX convention)" if channels == "green" else ""
    return sheet.finding(
        "red-flipped" if "red" in channels else "green-flipped",
        f"The normal map has its {channels} flipped{where}{convention}, which turns normals by {angle:.1f} degrees on "
        f"average and makes bumps look like dents. {proof}",
        angle,
        "degrees",
        "bake",
        f"Invert {channels}, or bake again for OpenGL (X+ Y+), as glTF, Unity, Godot and Blender expect.",
        rows=samples.rows[flipped],
        place=sheet.place(samples.rows[worst], samples.uvs[worst]),
    )


def _curl_agreement(sheet: Sheet, samples: MapSamples) -> tuple[Array, Array, Array]:
    """Per sample: a vote from -1 to 1, its weight, and an opposing vote signed by the way that it turns.

    They level off, so that no seam outvotes the rest.
    """
    assert sheet.normal
    agreement, evidence, swirl = np.zeros((3, len(samples.rows)))
    for stride in _STRIDES:
        right, below, across = (
            sheet.read(sheet.normal, samples.texels + stride * np.array(step)) for step in ((1, 0), (0, 1), (1, 1))
        )
        red_upward = (samples.values + right - below - across)[:, 0] / 2
        green_rightward = (right + across - samples.values - below)[:, 1] / 2
        energy = red_upward**2 + green_rightward**2
        votes = 2 * red_upward * green_rightward / (energy + _NOISE**2)
        agreement += votes
        swirl += votes.clip(max=0) * np.sign(red_upward)
        evidence += energy / (energy + _NOISE**2)
    return agreement / len(_STRIDES), evidence / len(_STRIDES), swirl / len(_STRIDES)


def _source_correlations(sheet: Sheet, source: Reference) -> Array:
    """Of red and of green, with the source's normals in MikkTSpace's frames."""
    level = sheet.level
    assert sheet.normal and level.mikk_tangents
    rows, barycentrics = scatter(sheet.areas, 20_000)
    faces = sheet.faces[rows]
    match, normals = source.match(level, faces, barycentrics), level.shader.vertex_normals(faces, barycentrics)
    if match.found.sum() < _LEAST_EVIDENCE:
        return np.zeros(2)
    tangents = interpolate(level.mikk_tangents.values, level.mikk_tangents.rows(level.mesh.faces), faces, barycentrics)
    axes = np.stack([tangents[:, :3], np.cross(normals, tangents[:, :3]) * tangents[:, 3:]], axis=1)
    wanted = np.vecdot(axes, match.normals[:, None])[match.found]
    stored = sheet.read(sheet.normal, sheet.texels(sheet.normal, sheet.uvs_at(rows, barycentrics)))[match.found, :2]
    wanted, stored = wanted - wanted.mean(axis=0), (stored - stored.mean(axis=0)) / 127.5
    # The floor keeps a flat map's rounding from correlating with anything.
    spreads = np.maximum([wanted.std(axis=0), stored.std(axis=0)], 0.01)
    correlations: Array = (wanted * stored).mean(axis=0) / spreads.prod(axis=0)
    return correlations
