"""The ways in which a piece can be drawn, and which one a placement gives it."""

from polykiln.core.material import Material
from polykiln.runtime.layouts import Drawing
from polykiln.runtime.pieces import Piece, RasterState
from polykiln.runtime.world import Placement


def drawing_of(placement: Placement, piece: Piece, material: Material) -> Drawing:
    if piece.cage:
        return "control" if piece.is_control else "tessellated" if piece.cage.plans else "refined"
    if piece.impostor:
        return "impostor"
    if placement.displacement == "parallax" and material.displacements:
        return "parallax"
    # A displaced mesh's plain pieces go along, to keep its edges closed.
    if piece.is_of_displaced_mesh and placement.displacement != "off":
        return "tessellated" if placement.displacement == "tessellate" and piece.state.is_seen else "plain"
    return "tessellated" if placement.smoothing in ("phong", "pn") and piece.state.is_seen else "plain"


def state_of(piece: Piece, drawing: Drawing) -> RasterState:
    """A surface whose depth is found as it is shaded is a layer."""
    return piece.state._replace(is_layer=True) if drawing == "parallax" else piece.state
