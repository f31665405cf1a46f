"""Gives a mesh an atlas: cuts it into charts, lays them flat and packs them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.unwrap.charts import cut_charts
from polykiln.compiler.unwrap.outlines import outlines_of
from polykiln.compiler.unwrap.shelves import pack_shelves
from polykiln.compiler.unwrap.surface import face_graph
from polykiln.core.arrays import F32_1D
from polykiln.core.mesh import Attribute, Mesh


@dataclass(frozen=True)
class Unwrapped:
    mesh: Mesh
    charts: int
    used_share: float
    texels_per_unit: float
    gutter_texels: float


def unwrap(mesh: Mesh, *, texture_size: int, detail: F32_1D | None = None, atlases: int = 1) -> Unwrapped:
    graph = face_graph(mesh)
    gutter = max(2 / texture_size, 4 / 2048)
    charts = cut_charts(graph, gutter * math.sqrt(graph.areas.sum()))
    count = len(charts.wastes)
    gutter = min(gutter, 1 / (1.5 * math.ceil(math.sqrt(count))))
    outlines = outlines_of(graph, charts.labels, charts.points)
    scale, placement = pack_shelves(outlines, gutter * 1.005)
    owners = np.repeat(charts.labels, 3)
    points = (charts.points * placement.turns[owners] + placement.shifts[owners]).conj() + 1j
    values, indices = np.unique(points.astype(np.complex64), return_inverse=True)
    uvs = Attribute(values.view(np.float32).reshape(-1, 2), indices.astype(np.int32).reshape(-1, 3))
    result = replace(mesh, uv_sets=(uvs,), material_ids=np.zeros(len(mesh.faces), np.int32))
    return Unwrapped(result, count, float(outlines.areas.sum() * scale**2), scale * texture_size, gutter * texture_size)
