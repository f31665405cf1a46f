"""FBX holds sharpness from 0 to 1. Maya writes a tenth of its own, and Blender a tenth of what it gives OpenSubdiv."""

from collections.abc import Iterator

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.mesh import INFINITELY_SHARP, PolyMesh
from polykiln.formats.fbx.records import Record, record
from polykiln.geometry.edge_keys import edge_keys
from polykiln.geometry.polygons import half_edges

_SMOOTH_PREVIEW = 2
_BOUNDARY_RULES = {"none": 2, "edge-only": 2, "edge-and-corner": 1}


def cage_records(mesh: PolyMesh) -> Iterator[Record]:
    """What a creased mesh needs beside its layers."""
    if mesh.creases:
        yield record("Smoothness", _SMOOTH_PREVIEW)
        yield record("BoundaryRule", _BOUNDARY_RULES[mesh.rules.boundary if mesh.rules else "edge-only"])
        yield record("PreviewDivisionLevels", 2)
        yield record("RenderDivisionLevels", 2)
        yield record("Edges", _edges(mesh)[1].astype(np.int32))


def crease_values(mesh: PolyMesh) -> Iterator[tuple[str, str, Array]]:
    """Each layer's kind, its mapping and its values."""
    if (creases := mesh.creases) and len(creases.edges):
        keys, stated = _edges(mesh)[0], edge_keys(*creases.edges.T)
        of_edges, is_edge = np.zeros(len(keys)), np.isin(stated, keys)
        of_edges[np.searchsorted(keys, stated[is_edge])] = creases.edge_sharpness[is_edge]
        yield "EdgeCrease", "ByEdge", of_edges / INFINITELY_SHARP
    if creases and len(creases.vertices):
        of_vertices = np.zeros(len(mesh.positions))
        of_vertices[creases.vertices] = creases.vertex_sharpness
        yield "VertexCrease", "ByVertice", of_vertices / INFINITELY_SHARP


def _edges(mesh: PolyMesh) -> tuple[Array, Array]:
    """Their keys in rising order, and the first corner on each."""
    return np.unique(edge_keys(*half_edges(mesh).T), return_index=True)
