"""Which of a source's pieces move, and which move together."""

import numpy as np

from polykiln.core.arrays import BOOL_1D, I32_1D
from polykiln.geometry.union_find import lowest_connected
from polykiln.pipeline.motion.bones import STILL, anchors_of, moving_nodes
from polykiln.pipeline.source import Source


def movers_of(source: Source) -> I32_1D | None:
    """For each piece, a number that it shares with those that move with it; 0 for those that stand still."""
    layout = source.layout
    if layout.motion is None:
        return None
    anchors, skeletons = anchors_of(layout.nodes, moving_nodes(layout.motion.rig)), layout.motion.rig.skeletons
    # Skins that share a joint, such as a body and its clothes, are one figure.
    figures = lowest_connected(
        np.array([(each.joints[0], joint) for each in skeletons for joint in each.joints], np.int32).reshape(-1, 2),
        len(anchors),
    )
    of_parts = [
        anchors[part.node] - STILL if part.skeleton is None else -1 - figures[skeletons[part.skeleton].joints[0]]
        for part in layout.parts
    ]
    return np.array([of_parts[piece.part] for piece in source.pieces], np.int32)


def moving_pieces(source: Source) -> BOOL_1D | None:
    movers = movers_of(source)
    return (
        None if movers is None else (movers != 0) | [source.layout.parts[each.part].deforms for each in source.pieces]
    )
