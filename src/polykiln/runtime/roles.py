"""A role is one piece of one actor, and has a record."""

from collections.abc import Sequence
from typing import NamedTuple

from polykiln.runtime.actors import Actor
from polykiln.runtime.assets import Part
from polykiln.runtime.drawings import drawing_of, state_of
from polykiln.runtime.layouts import Drawing
from polykiln.runtime.pieces import Pools, RasterState


class Role(NamedTuple):
    actor: int
    part: Part
    base_vertex: int  # the piece's, or its deformed copy's
    drawing: Drawing

    @property
    def state(self) -> RasterState:
        return state_of(self.part.piece, self.drawing)


def roles_of(actors: Sequence[Actor], pools: Pools) -> list[Role]:
    """Those that share their vertices follow each other, so that they can be drawn together, as instances."""
    roles = [
        Role(
            number,
            part,
            pools.reserve_vertices(part.piece.vertex_count) if part.deforms else part.piece.base_vertex,
            drawing_of(actor.placement, part.piece, pools.materials[part.piece.material]),
        )
        for number, actor in enumerate(actors)
        for part in actor.asset.parts
    ]
    return sorted(roles, key=lambda role: (role.state, role.drawing, role.base_vertex))
