"""Which parts of the high poly each part of the low poly sees: by name, and else by what lies nearest."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.sampling import face_areas, sample_faces
from polykiln.pipeline.names import listed
from polykiln.pipeline.rebake.tags import readings

_POINTS_PER_PART = 256
# A part that only dips into another is nearest to it for less than this share of its surface.
_LEAST_NEAR_SHARE = 0.1
# Two parts lie apart if the gap between their boxes is this share of the smaller one's diagonal.
_APART_SHARE = 0.5


@dataclass(frozen=True)
class Parts:
    mesh: Mesh
    faces: dict[int, Array]  # of each part that has any
    names: Sequence[Sequence[str]]  # of every part, its own first

    def labels(self, parts: Sequence[int]) -> list[str]:
        return list(dict.fromkeys(self.names[part][0] for part in parts))


@dataclass(frozen=True)
class Pair:
    lows: list[int]
    highs: list[int]
    by_name: bool


def pair_parts(high: Parts, high_bvh: Bvh, low: Parts) -> tuple[list[Pair], list[str]]:
    """Every low is in one pair, and every high in at least one. Also gives the warnings."""
    pairs, warnings = [], []
    for pair in _pairs_by_name(high, low):
        if _lie_apart(_box(high, pair.highs), _box(low, pair.lows)):
            names = f"{listed(low.labels(pair.lows))} and {listed(high.labels(pair.highs))}"
            warnings.append(f"{names} are named alike but lie apart, so they were not paired. Was one of them moved?")
        else:
            pairs.append(pair)
    spare_lows = sorted(low.faces.keys() - {part for pair in pairs for part in pair.lows})
    spare_highs = sorted(high.faces.keys() - {part for pair in pairs for part in pair.highs})
    if not pairs:
        if len(spare_lows) > 1 and len(spare_highs) > 1:
            warnings.append(
                f"No part of LOW ({listed(low.labels(spare_lows))}) is named like one of HIGH "
                f"({listed(high.labels(spare_highs))}), so each sees all of HIGH. "
                "To keep them apart, name them like NAME_low and NAME_high."
            )
        return [Pair(spare_lows, spare_highs, by_name=False)], warnings

    if spare_lows:
        seen = set(spare_highs)
        for part in spare_lows:
            found, counts = np.unique(_nearest_parts(low, part, high.mesh, high_bvh), return_counts=True)
            seen.update(found[counts >= min(_LEAST_NEAR_SHARE * _POINTS_PER_PART, counts.max())].tolist())
        pairs.append(Pair(spare_lows, sorted(seen), by_name=False))
        names = listed(low.labels(spare_lows))
        warnings.append(f"These parts of LOW have no namesake in HIGH, and show what lies nearest: {names}.")
    if spare_highs:
        low_bvh = build_bvh(low.mesh.positions, low.mesh.faces)
        pair_of = {part: index for index, pair in enumerate(pairs) for part in pair.lows}
        for part in spare_highs:
            nearest = _nearest_parts(high, part, low.mesh, low_bvh)
            if np.isin(nearest, spare_lows).mean() < 0.5:  # otherwise a misspelt name is all that parts the two
                for index in {pair_of[each] for each in np.unique(nearest).tolist()}:
                    pairs[index].highs.extend([part] * pairs[index].by_name)
        names = listed(high.labels(spare_highs))
        warnings.append(f"These parts of HIGH have no namesake in LOW, and were baked onto what lies nearest: {names}.")
    return pairs, warnings


def _pairs_by_name(high: Parts, low: Parts) -> list[Pair]:
    high_stems = {part: readings(high.names[part], "high") for part in high.faces}
    offered = {stem for stems in high_stems.values() for stem in stems}
    lows, highs = defaultdict(list), defaultdict(list)
    for part in low.faces:
        if stem := next((stem for stem in readings(low.names[part], "low") if stem in offered), None):
            lows[stem].append(part)
    for part, stems in high_stems.items():
        if stem := next((stem for stem in stems if stem in lows), None):
            highs[stem].append(part)
    return [Pair(parts, highs[stem], by_name=True) for stem, parts in lows.items() if stem in highs]


def _box(parts: Parts, chosen: list[int]) -> Array:
    """Of faces spread through them, which is near enough."""
    mesh, faces = parts.mesh, np.concatenate([parts.faces[part] for part in chosen])
    points = mesh.positions[mesh.faces[faces[:: 1 + len(faces) // 10_000]].ravel()]
    return np.array([points.min(axis=0), points.max(axis=0)])


def _lie_apart(first: Array, second: Array) -> bool:
    gap = np.maximum(np.maximum(first[0] - second[1], second[0] - first[1]), 0)
    return bool(np.linalg.norm(gap) > _APART_SHARE * min(np.linalg.norm(box[1] - box[0]) for box in (first, second)))


def _nearest_parts(parts: Parts, part: int, other: Mesh, other_bvh: Bvh) -> Array:
    """The other mesh's part that is nearest to each of some points on this one."""
    positions, faces = parts.mesh.positions, parts.mesh.faces[parts.faces[part]]
    _, points = sample_faces(positions, faces, face_areas(positions, faces), _POINTS_PER_PART)
    return other.part_ids[closest_points(other_bvh, points).faces]
