"""Gives a mesh of any size an atlas, whose charts are as large as those of a low poly."""

from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.drape.proxy import PROXY_TRIANGLES, Proxy, proxy_of
from polykiln.compiler.drape.settling import faces_under, ground_of, settled_uvs
from polykiln.compiler.simplify.hard_edges import reduced_normals
from polykiln.compiler.unwrap import Unwrapped, unwrap
from polykiln.core.arrays import F32_1D, Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.grouping import rows_where, take_rows
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.topology import face_components

# The unwrapper leaves two texels of this size between charts: room for the faces that straddle their borders.
_LAYOUT_SIZE = 512
# Of a gutter, from each side.
_REACH = 0.4


@dataclass(frozen=True)
class Draped:
    uvs: Attribute
    unwrapped: Unwrapped  # of the stand-in, whose UVs agree with the source's
    reference: Mesh  # the source, or a copy that is fine enough to trace occlusion against


def drape(source: Mesh, *, texture_size: int, most_left_out: int, follows_vertices: bool) -> Draped | None:
    """Takes a cleaned mesh in the working frame. Faces keep their order.

    None if the pieces that must be unwrapped as they are have more than `most_left_out` faces.
    With `follows_vertices`, texels are denser where the source's vertices are.
    """
    size = min(texture_size, _LAYOUT_SIZE)
    proxy = proxy_of(source, PROXY_TRIANGLES) if len(source.faces) > 2 * PROXY_TRIANGLES else None
    if proxy and np.count_nonzero(proxy.is_left_out) > most_left_out:
        return None
    if proxy is None or len(proxy.mesh.faces) == 0:
        bare = Mesh(positions=source.positions, faces=source.faces, part_ids=source.part_ids, normals=source.normals)
        unwrapped = unwrap(bare, texture_size=size)
        return Draped(unwrapped.mesh.uv_sets[0], unwrapped, proxy.reference if proxy else bare)
    stand_in = _with_left_out(proxy, source)
    detail = _vertex_density(proxy, stand_in) if follows_vertices else None
    unwrapped = unwrap(stand_in, texture_size=size, detail=detail)
    uvs = _carried(unwrapped.mesh.uv_sets[0], proxy, source, _REACH * unwrapped.gutter_texels / size)
    return Draped(uvs, unwrapped, proxy.reference)


def _with_left_out(proxy: Proxy, source: Mesh) -> Mesh:
    reduced, chosen = proxy.mesh, np.flatnonzero(proxy.is_left_out)
    own = drop_unused_vertices(Mesh(positions=source.positions, faces=source.faces[chosen]))
    joined = Mesh(
        positions=np.vstack([reduced.positions, own.positions]),
        faces=np.vstack([reduced.faces, own.faces + np.int32(len(reduced.positions))]),
        part_ids=np.append(reduced.part_ids, source.part_ids[chosen]),
    )
    return replace(joined, normals=reduced_normals(joined, joined))


def _vertex_density(proxy: Proxy, stand_in: Mesh) -> F32_1D:
    """Of the source, along a line over each face of the stand-in."""
    count, faces = len(stand_in.positions), stand_in.faces
    vertices = np.maximum(np.bincount(proxy.heirs, minlength=count), 1)
    areas = np.bincount(faces.ravel(), np.repeat(face_areas(stand_in.positions, faces), 3), count)
    density: F32_1D = np.sqrt(vertices[faces].sum(axis=1) / (areas[faces].sum(axis=1) + 1e-20)).astype(np.float32)
    return density


def _carried(laid: Attribute, proxy: Proxy, source: Mesh, reach: float) -> Attribute:
    """A face belongs to the chart under its middle. A corner that lies over another gets a UV of its own."""
    assert laid.indices is not None
    reduced_rows, own_rows = np.split(laid.indices, [len(proxy.mesh.faces)])
    charts, chart_count = face_components(reduced_rows, len(laid.values))
    ground, corner_uvs = ground_of(proxy.mesh, charts), laid.values[reduced_rows]
    homes = take_rows(ground.homes, proxy.heirs)
    uvs, homes = settled_uvs(ground, corner_uvs, reach, source.positions, homes, stays_in_chart=False)
    anchors, vertex_charts = faces_under(ground, source.positions, source.faces, proxy.heirs), take_rows(charts, homes)

    def straddles(faces: Array, anchors: Array, is_left_out: Array) -> Array:
        return np.asarray((vertex_charts[faces] != charts[anchors, None]).any(axis=1) & ~is_left_out)

    faces = np.repeat(rows_where(straddles, source.faces, anchors, proxy.is_left_out), 3)
    corners = np.arange(len(faces)) % 3
    is_foreign = vertex_charts[source.faces[faces, corners]] != charts[anchors[faces]]
    faces, corners = faces[is_foreign], corners[is_foreign]
    vertices = source.faces[faces, corners]
    keys = vertices.astype(np.int64) * chart_count + charts[anchors[faces]]
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    points, starts = source.positions[vertices[firsts]], anchors[faces[firsts]]
    beyond, _ = settled_uvs(ground, corner_uvs, reach, points, starts, stays_in_chart=True)

    rows = source.faces.copy()
    rows[faces, corners] = len(uvs) + numbers
    rows[proxy.is_left_out] = len(uvs) + len(beyond) + own_rows
    return Attribute(np.vstack([uvs, beyond, laid.values]), rows)
