"""Which materials are double-sided."""

from collections.abc import Sequence

import numpy as np

from polykiln.compiler.simplify.locks import border_edges
from polykiln.core.mesh import Mesh
from polykiln.geometry.rays import RayScene
from polykiln.measure.backfaces import NOTICEABLE_SHARE, back_face_share, shows_back_faces
from polykiln.pipeline.displacement.stages import is_displaced
from polykiln.pipeline.graph import Graph, Keyed

_SAMPLES = 40_000


def shows_backs(graph: Graph, shape: Keyed[Mesh]) -> bool:
    """A preview does not wait to find out."""
    # Drawn as closely as a displaced asset is, even a pinhole would show the background.
    if is_displaced(graph) and len(border_edges(shape.value)):
        return True
    return graph.is_preview or graph.pull("sides", (shape.key,), lambda: shows_back_faces(shape.value)).value


def sides_of_pieces(graph: Graph, shape: Keyed[Mesh]) -> list[bool]:
    """Whether each is double-sided in a bake. Opaque ones all are, if some must be and nobody could tell."""
    pieces = graph.source.pieces
    sides = [shows_backs(graph, shape) if piece.double_sided is None else piece.double_sided for piece in pieces]
    opaque = [piece.alpha_mode == "opaque" for piece in pieces]
    if len({side for side, is_opaque in zip(sides, opaque, strict=True) if is_opaque}) < 2:
        return sides
    if graph.pull("shared sides", (shape.key,), lambda: _backs_would_show(shape.value, sides, opaque)).value:
        return sides
    return [side or is_opaque for side, is_opaque in zip(sides, opaque, strict=True)]


def _backs_would_show(mesh: Mesh, double_sided: Sequence[bool], opaque: Sequence[bool]) -> bool:
    """Those of the opaque single-sided pieces, as an outline hull's would. Both lists go by piece."""
    solid = mesh.take_faces(np.array(opaque)[mesh.part_ids])
    culled = solid.take_faces(~np.array(double_sided)[solid.part_ids])
    if len(culled.faces) == 0:
        return False
    return back_face_share(culled, RayScene(solid.positions, solid.faces), _SAMPLES) > NOTICEABLE_SHARE
