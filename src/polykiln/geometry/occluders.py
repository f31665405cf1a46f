"""Rays that respect materials: a single-sided face hides nothing from behind, and a cut-out or blended one nothing.

`occluders` gives a `RayScene`, so `first_hits`, `occluded`, and a kernel's `trace` and `is_blocked` work as on any
other.
"""

from collections.abc import Callable, Sequence

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_2D, I32_1D, U8_1D
from polykiln.core.material import Material
from polykiln.geometry.embree_filter import STOPS_AT_BACK, STOPS_AT_FRONT
from polykiln.geometry.grouping import take_rows
from polykiln.geometry.rays import MISS, Hits, RayScene

STOPS_AT_BOTH = STOPS_AT_FRONT | STOPS_AT_BACK


def face_stops(material_ids: I32_1D, materials: Sequence[Material]) -> U8_1D | None:
    """The sides from which each face hides what lies beyond it. None if that is both sides of every face."""
    stops = list(map(_stops_of, materials))
    if all(each == STOPS_AT_BOTH for each in stops):
        return None
    # The last entry serves material -1.
    return take_rows(np.array([*stops, STOPS_AT_BOTH], np.uint8), material_ids)


def _stops_of(material: Material) -> int:
    transmission = material.extensions.get("KHR_materials_transmission")
    is_glass = isinstance(transmission, dict) and transmission.get("transmissionFactor")
    if is_glass or material.alpha_mode != "opaque":
        return 0
    return STOPS_AT_FRONT if material.double_sided is False else STOPS_AT_BOTH


def occluders(scene: RayScene, stops: U8_1D | None, *, toward_viewer: bool = False) -> RayScene:
    """`scene` as a viewer's rays meet it. It shares the scene's tree, and without `stops` it is the scene.

    Rays that leave a surface `toward_viewer` run the other way: a face's back stops them, as the viewer then has its
    front in the way. That is how they get out of an inside-out hull.
    """
    if stops is None:
        return scene
    return scene.filtered(np.where(stops == STOPS_AT_FRONT, np.uint8(STOPS_AT_BACK), stops) if toward_viewer else stops)


def first_solid_hits(
    scene: RayScene,
    origins: F32_2D,
    directions: F32_2D,
    is_clear: Callable[[I32_1D, F32_2D], BOOL_1D],
    *,
    step: float,
    layers: int,
) -> Hits:
    """A ray goes on from `step` beyond a face and barycentrics that are clear, up to `layers` times."""
    hits = scene.first_hits(origins, directions)
    pending = np.flatnonzero(hits.faces != MISS)
    for _ in range(layers):
        pending = pending[is_clear(hits.faces[pending], hits.barycentrics[pending])] if len(pending) else pending
        if not len(pending):
            break
        passed = hits.distances[pending] + step
        further = scene.first_hits(origins[pending] + directions[pending] * passed[:, None], directions[pending])
        hits.faces[pending], hits.barycentrics[pending] = further.faces, further.barycentrics
        hits.distances[pending] = passed + further.distances
        pending = pending[further.faces != MISS]
    return hits
