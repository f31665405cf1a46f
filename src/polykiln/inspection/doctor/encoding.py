"""Whether a normal map's texels are unit vectors, stored as finely as the image allows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Image
from polykiln.geometry.color import linear_to_srgb, srgb_to_linear
from polykiln.inspection.doctor.findings import Finding, Stage
from polykiln.inspection.doctor.level import scatter
from polykiln.inspection.doctor.sheets import Sheet

_SAMPLES = 120_000
# Rounding moves a length by 0.007 at most. Lossy formats scatter lengths, so they get more room.
_LENGTH_TOLERANCE, _LOSSY_LENGTH_TOLERANCE = 0.04, 0.15
_LEAST_SHARE, _LEAST_LOSSY_SHARE = 0.1, 0.2
_LOSSY_MEDIAN_TOLERANCE = 0.06
# A flat normal under the sRGB curve leans 0.39 along both axes, even once it is made unit again.
_CURVED_LEAN = 0.25
# Between values that are rarer than this, one may be missing by chance.
_LEAST_TOOTH_TEXELS = 5


@dataclass(frozen=True)
class MapSamples:
    """Texels of a normal map that the surface uses, each once."""

    rows: Array
    uvs: Array
    texels: Array
    values: Array  # RGB from 0 to 255


class _Verdict(NamedTuple):
    code: str
    fault: str
    size: float
    unit: str
    stage: Stage
    fix: str
    badness: Array  # per sample; 0 where it is sound


def sample_map(sheet: Sheet) -> MapSamples:
    assert sheet.normal
    rows, barycentrics = scatter(sheet.uv_areas, int(min(_SAMPLES, 2 * sheet.size.prod())))
    uvs = sheet.uvs_at(rows, barycentrics)
    texels = sheet.texels(sheet.normal, uvs)
    firsts = np.unique(texels[:, 1] * sheet.size[0] + texels[:, 0], return_index=True)[1]
    return MapSamples(rows[firsts], uvs[firsts], texels[firsts], sheet.read(sheet.normal, texels[firsts]))


def check_encoding(sheet: Sheet, samples: MapSamples) -> Finding | None:
    """The first test that fails names the cause, and those after it would only see its effects."""
    assert sheet.normal
    values = samples.values
    # Black is a background that the bake never reached, which is a matter of gutters.
    if 0 < (is_black := values.max(axis=1) == 0).mean() < 0.3:
        values = np.where(is_black[:, None], np.median(values, axis=0), values)
    vectors = values / 127.5 - 1
    verdict = (
        _other_kind(vectors)
        or _curved(vectors)
        or _banded(values, sheet.read(sheet.normal, samples.texels + np.array([1, 0])))
        or _unnormalised(vectors, is_lossy=_is_lossy(sheet.normal.image))
        or _truncated(values)
    )
    if not verdict:
        return None
    worst = verdict.badness.argmax()
    place = sheet.place(samples.rows[worst], samples.uvs[worst])
    return sheet.finding(*verdict[:6], rows=samples.rows[verdict.badness > 0], place=place)


def _is_lossy(image: Image) -> bool:
    encoded = image.encoded or b""
    is_webp = encoded[8:12] == b"WEBP"
    return encoded.startswith((b"\xff\xd8", b"DDS ")) or (is_webp and b"VP8L" not in encoded[:64])


def _length_errors(vectors: Array) -> Array:
    errors: Array = np.abs(np.linalg.norm(vectors, axis=1) - 1)
    return errors


def _other_kind(vectors: Array) -> _Verdict | None:
    is_grey, is_below = np.ptp(vectors, axis=1) < 0.03, vectors[:, 2] < -0.1
    if is_grey.mean() > 0.95:
        odd, fault = is_grey, "The normal map is grey in {:.0%} of its texels, as a height map is."
    elif is_below.mean() > 0.15 and np.ptp(vectors[:, 2]) > 0.1:
        odd, fault = is_below, "{:.0%} of the normal map's texels point into the surface, as in an object-space map."
    else:
        return None
    share, fix = float(odd.mean()), "Bake a tangent-space normal map, and put that in the material's slot."
    return _Verdict("normal-map-not-tangent-space", fault.format(share), 100 * share, "% of texels", "bake", fix, odd)


def _curved(vectors: Array) -> _Verdict | None:
    error, lean = np.median(_length_errors(vectors)), np.median(vectors[:, :2], axis=0)
    for undo, sign, how in ((srgb_to_linear, 1, "encoded as"), (linear_to_srgb, -1, "decoded from")):
        undone = 2 * undo((vectors + 1) / 2) - 1
        is_unit_again = error > 0.03 and np.median(_length_errors(undone)) < error / 3
        is_level_again = (sign * lean > _CURVED_LEAN).all() and np.abs(np.median(undone[:, :2], axis=0)).max() < 0.15
        if (is_unit_again and (sign * lean > 0.1).all()) or is_level_again:
            turns = np.degrees(
                np.arctan2(np.linalg.norm(np.cross(vectors, undone), axis=1), np.vecdot(vectors, undone))
            )
            return _Verdict(
                "normal-map-srgb",
                f"The normal map was {how} sRGB, as if it were colour. That tilts it by {turns.mean():.0f} degrees.",
                float(turns.mean()),
                "degrees",
                "export",
                "Save it again from the bake as linear data (Non-Color, or Raw), with no colour management.",
                turns,
            )
    return None


def _banded(values: Array, beside: Array) -> _Verdict | None:
    """A comb in the histogram, with neighbouring texels a tooth apart. A few flat facets make only the comb."""
    steps, rises = [], np.abs(beside - values)[:, :2]
    for channel, rise in zip(np.rint(values.T[:2]).astype(int), rises.T, strict=True):
        counts = np.bincount(channel)
        levels = np.flatnonzero(counts)
        teeth = np.minimum(counts[levels][1:], counts[levels][:-1])
        teeth[teeth < _LEAST_TOOTH_TEXELS] = 0
        if len(levels) < 3 or not teeth.any():
            continue
        step = float(np.average(np.diff(levels), weights=teeth))
        on_slopes = np.count_nonzero((rise > 0) & (rise < 1.5 * step))
        if step > 1.9 and on_slopes > max(0.1 * np.count_nonzero(rise), 0.005 * len(rise)):
            steps.append(step)
    if not steps:
        return None
    step = max(steps)
    angle = float(np.degrees(step / 127.5))
    return _Verdict(
        "normal-map-banded",
        f"The normal map has about {np.log2(256 / step):.0f} bits a channel, so slopes become terraces {angle:.1f} "
        "degrees apart.",
        angle,
        "degrees",
        "compression",
        "Save it again from a 16-bit bake, with 8 bits or more and no palette. Compress it as BC5, not as BC1 or 565.",
        rises.max(axis=1),
    )


def _unnormalised(vectors: Array, *, is_lossy: bool) -> _Verdict | None:
    errors, lengths = _length_errors(vectors), np.linalg.norm(vectors, axis=1)
    is_scaled = abs(np.median(lengths) - 1) > _LOSSY_MEDIAN_TOLERANCE
    # Filtering only shortens, and a change of strength goes one way. A lossy ancestor scatters both ways.
    longer, shorter = (np.mean(sign * (lengths - 1) > _LENGTH_TOLERANCE) for sign in (1, -1))
    is_noise = (is_lossy or min(longer, shorter) > 0.05 * max(longer, shorter)) and not is_scaled
    odd = (errors > (_LOSSY_LENGTH_TOLERANCE if is_noise else _LENGTH_TOLERANCE)) | (vectors[:, 2] < -0.98)
    if odd.mean() < (_LEAST_LOSSY_SHARE if is_noise else _LEAST_SHARE):
        return None
    stage: Stage = "export"
    fix = "Normalise it after any resizing, blending or change of strength, or bake it again."
    if np.ptp(vectors[:, 2]) < 0.02 and abs(vectors[0, 2]) > 0.98:
        stage, fix = "compression", "Its blue is constant, as in a two-channel map. Rebuild blue from red and green."
    elif is_noise:
        stage, fix = "compression", "Compress it again from the bake, at a higher quality or without loss."
    if (vectors[:, 2] < -0.98).all():
        lengths = np.linalg.norm(vectors[:, :2], axis=1)
    low, high = np.percentile(lengths[odd], [5, 95])
    fault = (
        f"{odd.mean():.0%} of the normal map's texels are not unit vectors: their lengths are {low:.2f} to {high:.2f}."
    )
    return _Verdict(
        "normal-map-unnormalised", fault, float(100 * odd.mean()), "% of texels", stage, fix, (errors + 1) * odd
    )


def _truncated(values: Array) -> _Verdict | None:
    """A texel stands for a small cube of vectors. Rounded down, it is the cube above it that holds a unit vector."""

    def holds_unit_vector(offset: float) -> Array:
        centers = np.abs((values + offset) / 127.5 - 1)
        nearest, farthest = (np.linalg.norm((centers + reach / 255).clip(min=0), axis=1) for reach in (-1, 1))
        holds: Array = (nearest <= 1) & (farthest >= 1)
        return holds

    rounded, floored = holds_unit_vector(0), holds_unit_vector(0.5)
    odd = floored & ~rounded
    if floored.mean() < 0.98 or odd.sum() < max(0.01 * len(odd), 10 * np.count_nonzero(rounded & ~floored), 20):
        return None
    angle = float(np.degrees(np.sqrt(2) / 255))
    return _Verdict(
        "normal-map-truncated",
        f"The normal map was cut down to 8 bits, not rounded: {odd.mean():.0%} of its texels fit no rounded unit "
        f"vector. Every normal leans {angle:.1f} degrees one way, which shows at seams on glossy surfaces.",
        angle,
        "degrees",
        "export",
        "Convert it again from the 16-bit or float bake, rounding to nearest.",
        odd,
    )
