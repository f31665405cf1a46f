"""Semi-sharp creases round a face off within a strip, which may be far narrower than its triangles."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.mesh import INFINITELY_SHARP
from polykiln.geometry.subdivision.topology import Topology
from polykiln.runtime.subdivision.base import Faces


def sharpness_of(topology: Topology, faces: Faces) -> Array:
    """By face: of its four edges, then of the corners that are rounded in ways that those do not tell."""
    edges, vertices = (
        np.where(each < INFINITELY_SHARP, each, 0) for each in (topology.edge_sharpness, topology.vertex_sharpness)
    )
    spokes = np.bincount(topology.edges[topology.edge_sharpness > 0].reshape(-1), minlength=len(vertices))
    np.maximum.at(vertices, topology.edges, edges[:, None])
    own, corners = edges[topology.corner_edges[faces.corners]], topology.corners[faces.corners]
    is_bare = own + np.roll(own, 1, axis=1) == 0
    is_rounded = (spokes[corners] >= 3 - is_bare) | (topology.vertex_sharpness[corners] > 0)
    sharpness = np.hstack([own, vertices[corners] * is_rounded])
    # A part of another polygon is one level down, and has only half of two edges, and one corner.
    parts = (sharpness - 1).clip(min=0) * [1, 0, 0, 1, 1, 0, 0, 0]
    return np.where(faces.is_quad[:, None], sharpness, parts).astype(np.float32)
