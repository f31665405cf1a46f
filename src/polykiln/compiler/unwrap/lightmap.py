"""A layout for lightmaps: one square of even density, padded for its size, whose seams follow those already there."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.unwrap.charts import charts_within_seams, cut_charts
from polykiln.compiler.unwrap.merging import Charts
from polykiln.compiler.unwrap.stage import (
    MAX_GUTTER_OF_CHART,
    MIN_GUTTER_TEXELS,
    THICKENINGS,
    Unwrapped,
    place_charts,
    refuse_too_many_faces,
)
from polykiln.compiler.unwrap.surface import FaceGraph, face_graph
from polykiln.core.arrays import BOOL_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Mesh
from polykiln.geometry.topology import turned

# Charts are cut before their scale is known, and lightmaps are seldom fuller than this.
_LIKELY_USED_SHARE = 0.5
# The broad charts are cut for this size, whatever is asked for, so that the least size which holds them is known.
_BROAD_SIZE = 128


@dataclass(frozen=True)
class LightmapLayout:
    unwrapped: Unwrapped
    cuts_hard_edges: bool


def unwrap_lightmap(mesh: Mesh, size: int, sides: Array | None = None) -> LightmapLayout:
    """Every seam costs the lower levels triangles, so those of the mesh's first UV set and materials are used first.

    `sides` labels the faces by any other seam that is there already.
    """
    refuse_too_many_faces(mesh)
    for thickening in THICKENINGS:
        least = math.inf
        for graph, charts, cuts_hard_edges in _ever_broader(mesh, size, sides, thickening):
            least = min(least, _least_size(len(charts.wastes)))
            if least <= size:
                gutter = MIN_GUTTER_TEXELS / size
                if placed := place_charts(mesh, graph, charts, size, 1, gutter, cuts_to_fill=False):
                    return LightmapLayout(placed, cuts_hard_edges)
                break
        else:
            raise PolykilnError(
                f"its charts cannot be kept apart in a lightmap of {size:,} texels. "
                f"Ask for a lightmap size of at least {least:,}, or for fewer triangles."
            )
    raise PolykilnError("the triangles are too many and too thin for a lightmap. Ask for fewer triangles.")


def _least_size(charts: int) -> int:
    return math.ceil(math.ceil(math.sqrt(charts)) * MIN_GUTTER_TEXELS / MAX_GUTTER_OF_CHART)


def _ever_broader(
    mesh: Mesh, size: int, sides: Array | None, thickening: float
) -> Iterator[tuple[FaceGraph, Charts, bool]]:
    """The last of each says whether hard edges are cut."""

    def gutter(graph: FaceGraph, size: int) -> float:
        return MIN_GUTTER_TEXELS / size * math.sqrt(graph.areas.sum() / _LIKELY_USED_SHARE)

    hard = face_graph(mesh, thickening)
    yield *charts_within_seams(hard, _seams(mesh, hard, sides), gutter(hard, size)), True
    soft = face_graph(replace(mesh, normals=None), thickening)
    yield *charts_within_seams(soft, _seams(mesh, soft, sides), gutter(soft, _BROAD_SIZE)), False
    yield soft, cut_charts(soft, gutter(soft, _BROAD_SIZE)), False


def _seams(mesh: Mesh, graph: FaceGraph, sides: Array | None) -> BOOL_1D:
    """Per half-edge."""
    across = graph.links.clip(0)
    is_seam = np.zeros(len(across), np.bool_)
    for labels in (mesh.material_ids, *([] if sides is None else [sides])):
        is_seam |= np.repeat(labels, 3) != labels[across // 3]
    for uv_set in mesh.uv_sets[:1]:
        uvs = uv_set.values[uv_set.rows(mesh.faces).ravel()]
        is_seam |= (uvs != uvs[turned(across)]).any(axis=1)
    is_seam &= graph.links >= 0
    is_seam[across[is_seam]] = True
    return is_seam
