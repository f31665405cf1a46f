"""Gives a mesh an atlas: cuts it into charts, lays them flat and packs them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.unwrap.charts import cut_charts
from polykiln.compiler.unwrap.merging import Charts
from polykiln.compiler.unwrap.packing import pack
from polykiln.compiler.unwrap.pieces import cut_pieces
from polykiln.compiler.unwrap.plane import C128_1D
from polykiln.compiler.unwrap.sharing import share_out
from polykiln.compiler.unwrap.surface import FaceGraph, face_graph
from polykiln.core.arrays import F32_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Attribute, Mesh

# Unwrapping takes about 750 bytes for each face.
MAX_FACES = 8_000_000
# A gutter of 4 texels at 2048 survives two mip levels. Below 2 texels, even bilinear filtering bleeds.
GUTTER_SHARE = 4 / 2048
MIN_GUTTER_TEXELS = 2.0
# Keeps a gutter whole after rounding to float32.
GUTTER_SLACK = 1.005
# A gutter narrows once it would take more than this share of each chart's side, were they all equal.
MAX_GUTTER_OF_CHART = 2 / 3
# An atlas that is emptier than this is worth a warning.
MIN_USED_SHARE = 0.2
# Shares of the atlas's side by which faces are thickened. The first is a fifth of a texel at 2048. The others serve
# where so many needles must fit that they would be too thin for float32.
THICKENINGS = (1e-4, 1e-2, 1.0)


@dataclass(frozen=True)
class Unwrapped:
    mesh: Mesh  # with one UV set, and each face's atlas as its material
    charts: int
    used_share: float  # of all the atlases' area
    texels_per_unit: float  # the mean over the surface
    gutter_texels: float  # between charts; half as much is kept to the texture's border
    warnings: tuple[str, ...]


def unwrap(mesh: Mesh, *, texture_size: int, detail: F32_1D | None = None, atlases: int = 1) -> Unwrapped:
    """Lay the faces out without overlap or mirroring. Vertices and faces keep their order.

    Hard edges, across which `mesh.normals` differ, are cut. `detail` is the relative number of texels per unit
    length that each face wants.
    """
    refuse_too_many_faces(mesh)
    if len(mesh.faces) < atlases:
        raise PolykilnError(f"{len(mesh.faces):,} triangles cannot fill {atlases:,} atlases. Ask for fewer atlases.")
    if not np.isfinite(mesh.positions).all():
        raise ValueError("the mesh must be cleaned first: some of its positions are not finite")
    gutter = max(GUTTER_SHARE, MIN_GUTTER_TEXELS / texture_size)
    for thickening in THICKENINGS:
        graph = face_graph(mesh, thickening, detail)
        charts = cut_charts(graph, gutter * math.sqrt(graph.areas.sum() / atlases))
        result = place_charts(mesh, graph, charts, texture_size, atlases, gutter)
        if result is not None:
            return result
    raise PolykilnError("the triangles are too many and too thin for an atlas. Ask for fewer triangles.")


def refuse_too_many_faces(mesh: Mesh) -> None:
    if len(mesh.faces) > MAX_FACES:
        raise PolykilnError(
            f"{len(mesh.faces):,} triangles are too many to unwrap: the limit is {MAX_FACES:,}. "
            "Ask for fewer triangles, or for no maps."
        )


def place_charts(
    mesh: Mesh, graph: FaceGraph, charts: Charts, size: int, atlases: int, wanted: float, *, cuts_to_fill: bool = True
) -> Unwrapped | None:
    """`wanted` is the gutter, as a share of the side. None if rounding would flatten or flip a face."""
    points = charts.points
    labels, chart_atlases = share_out(graph, charts.labels, signed_areas(points), atlases)
    gutter = min(wanted, MAX_GUTTER_OF_CHART / math.ceil(math.sqrt(np.bincount(chart_atlases).max())))

    pieces = cut_pieces(graph, labels, points, chart_atlases, to_fill=cuts_to_fill)
    turns, shifts = pack(pieces, gutter * GUTTER_SLACK)
    owners = pieces.owners(turns != 0)
    placed = (points.reshape(-1, 3) * turns[owners, None] + shifts[owners, None]).ravel()
    uvs = (placed.conj() + 1j).astype(np.complex64)
    used = -signed_areas(uvs.astype(np.complex128))
    if not used.min() > 0:
        return None
    values, indices = np.unique(uvs.view(np.uint64), return_inverse=True)
    uv_set = Attribute(values.view(np.float32).reshape(-1, 2), indices.astype(np.int32).reshape(-1, 3))
    count, used_share = int(np.count_nonzero(turns)), float(used.sum() / atlases)
    return Unwrapped(
        mesh=replace(mesh, uv_sets=(uv_set,), material_ids=pieces.atlases[owners].astype(np.int32)),
        charts=count,
        used_share=used_share,
        texels_per_unit=size * math.sqrt(used.sum() / graph.areas.sum()),
        gutter_texels=gutter * size,
        warnings=atlas_warnings(count, used_share, gutter, wanted),
    )


def atlas_warnings(charts: int, used_share: float, gutter: float, wanted: float) -> tuple[str, ...]:
    # Gutters are a fixed share of the side, except in small maps.
    advice = "Ask for larger maps" if wanted > GUTTER_SHARE else "Ask for more atlases"
    if gutter < wanted:
        cause = f"gutters have only {gutter / wanted:.0%} of their usual width, so colours may bleed"
    elif used_share < MIN_USED_SHARE:
        cause = f"only {used_share:.0%} of the texels hold surface, so the maps may look blurred"
    else:
        return ()
    return (f"With {charts:,} UV charts, {cause}. {advice} or fewer triangles.",)


def signed_areas(corners: C128_1D) -> Array:
    areas: Array = ((corners[1::3] - corners[::3]).conj() * (corners[2::3] - corners[::3])).imag / 2
    return areas
