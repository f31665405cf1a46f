"""Runs of instructions that are still being put together, each of which leaves one value on the stack."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_2D, F64_3D, I32_1D
from polykiln.synth.sdf.edits import Triple
from polykiln.synth.sdf.program import BLEND, COLOR, COLUMNS, DEPTH, EDGE, NOISE, SIZES, UNION


class Code(NamedTuple):
    kinds: I32_1D
    rows: F64_2D


def instruction(
    kind: int,
    *sizes: float,
    color: Triple | None = None,
    blend: float = 0.0,
    depth: float = 0.0,
    unit: Triple | float = 1.0,
) -> Code:
    """`unit` is the length of each axis of its own space."""
    row = np.zeros(COLUMNS)
    row[[0, 5, 10]] = 1 / np.asarray(unit)
    row[SIZES : SIZES + len(sizes)] = sizes
    row[BLEND], row[DEPTH], row[COLOR:] = blend, depth, color or -1
    return Code(np.array([kind], np.int32), row[None])


def chained(codes: Sequence[Code]) -> Code:
    return Code(np.concatenate([code.kinds for code in codes]), np.concatenate([code.rows for code in codes]))


def united(kinds: I32_1D, copies: F64_3D, blend: float) -> Code:
    """The union of several runs that have the same kinds."""
    union = instruction(UNION, 1, 1, 1, blend=blend)
    rows = np.concatenate([copies, np.broadcast_to(union.rows, (len(copies), 1, COLUMNS))], axis=1)
    all_kinds = np.tile(np.r_[kinds, union.kinds], len(copies))
    return Code(np.delete(all_kinds, len(kinds)), np.delete(rows.reshape(-1, COLUMNS), len(kinds), axis=0))


def placed(code: Code, outer_from_inner: F64_3D, blend: float = 0.0) -> Code:
    """The union of a copy through each 4 by 4 matrix."""
    copies = np.repeat(code.rows[None], len(outer_from_inner), axis=0)
    has_space = has_own_space(code.kinds)
    matrices = code.rows[has_space, :12].reshape(-1, 3, 4)
    moved = np.einsum("nij,cjk->cnik", matrices, np.linalg.inv(outer_from_inner))
    copies[:, has_space, :12] = moved.reshape(len(copies), -1, 12)
    copies[:, :, BLEND : DEPTH + 1] *= np.cbrt(np.abs(np.linalg.det(outer_from_inner)))[:, None, None]
    return united(code.kinds, copies, blend)


def has_own_space(kinds: I32_1D) -> np.typing.NDArray[np.bool_]:
    return np.asarray((kinds <= NOISE) & (kinds != EDGE))
