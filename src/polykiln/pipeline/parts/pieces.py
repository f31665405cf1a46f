"""Pieces: what is cleaned, reduced and baked apart. From here on, a mesh's `part_ids` number these."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.core.arrays import I32_1D
from polykiln.core.material import AlphaMode, Material
from polykiln.core.mesh import Mesh


@dataclass(frozen=True)
class Piece:
    """The faces of one part that can be drawn with one baked material."""

    part: int
    alpha_mode: AlphaMode
    double_sided: bool | None
    texture_set: str = ""


def split_into_pieces(
    mesh: Mesh, materials: Sequence[Material], new_parts: I32_1D, texture_sets: Sequence[str]
) -> tuple[Mesh, tuple[Piece, ...]]:
    """`new_parts` and `texture_sets` have an entry for each of the mesh's parts.

    Without `materials`, those split nothing.
    """
    states = [(material.alpha_mode, material.double_sided) for material in materials] or [("opaque", False)]
    kinds = list(dict.fromkeys(states))
    pairs = mesh.part_ids
    if len(kinds) > 1:
        kind_of_material = np.array([kinds.index(state) for state in states], np.int32)
        pairs = pairs * np.int32(len(kinds)) + kind_of_material[mesh.material_ids]
    is_used = np.ones(len(new_parts) * len(kinds), bool)
    if len(is_used) > 1:
        is_used[:] = False
        is_used[pairs] = True

    numbers: dict[Piece, int] = {}
    piece_of_pair = np.arange(len(is_used), dtype=np.int32)
    for pair in np.flatnonzero(is_used).tolist():
        part, kind = divmod(pair, len(kinds))
        piece = Piece(int(new_parts[part]), *kinds[kind], texture_sets[part])
        piece_of_pair[pair] = numbers.setdefault(piece, len(numbers))
    is_unchanged = np.array_equal(piece_of_pair, np.arange(len(is_used)))
    return replace(mesh, part_ids=pairs if is_unchanged else piece_of_pair[pairs]), tuple(numbers)


def in_parts(mesh: Mesh, pieces: Sequence[Piece]) -> Mesh:
    return replace(mesh, part_ids=np.array([piece.part for piece in pieces], np.int32)[mesh.part_ids])
