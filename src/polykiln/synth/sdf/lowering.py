"""From edits to a program. Every copy that repetition or symmetry makes is written out, so each is pruned alone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_3D
from polykiln.core.errors import PolykilnError
from polykiln.geometry.rotations import rotation_from_degrees
from polykiln.synth.sdf.code import Code, chained, has_own_space, instruction, placed
from polykiln.synth.sdf.edits import AXES, NOISE_KINDS, Edit, Group, Repeat, Triple
from polykiln.synth.sdf.program import (
    CLOSE,
    ELLIPSOID,
    EMBOSS,
    GAIN,
    HOLLOW,
    LATHE,
    NEGATE,
    NOISE,
    PAINT,
    SIZES,
    SPHERE,
    UNION,
    Program,
)
from polykiln.synth.sdf.shapes import shape_code

MOST_INSTRUCTIONS = 500_000
# Products of a few such factors still fit a float64.
_GREATEST_SCALE = 1e15
# The instruction, and its outer and inner signs.
_JOINS = {
    "add": (UNION, 1, 1),
    "subtract": (UNION, -1, 1),
    "intersect": (UNION, -1, -1),
    "paint": (PAINT, 1, 1),
    "emboss": (EMBOSS, 1, 1),
    "engrave": (EMBOSS, -1, 1),
}


class _Solid(NamedTuple):
    code: Code
    # At a distance r from the origin, the value is at least (r - reach) / stretch.
    reach: float
    stretch: float


def lowered(edits: Sequence[Edit], color: Triple) -> tuple[Program, float]:
    """With the radius of a ball about the origin that holds the solid."""
    solid = _group(edits, color)
    kinds, rows = chained([instruction(NEGATE), solid.code])
    has_space = np.flatnonzero(has_own_space(kinds))
    matrices = rows[has_space, :12].reshape(-1, 3, 4)
    turns, stretches, _ = np.linalg.svd(matrices[:, :, :3])
    rows[has_space, GAIN] = 1 / stretches[:, 0]
    # However a sphere was scaled, it is an ellipsoid along some axes, whose distance is known better.
    oval = (kinds[has_space] == SPHERE) & (stretches[:, 0] > stretches[:, 2] * (1 + 1e-9))
    kinds[has_space[oval]] = ELLIPSOID
    rows[has_space[oval], :12] = np.einsum("nji,njk->nik", turns[oval], matrices[oval]).reshape(-1, 12)
    rows[has_space[oval], SIZES : SIZES + 3] = stretches[oval]
    heights = np.cumsum(((kinds < LATHE) | (kinds == CLOSE)).astype(np.int64) - (kinds >= UNION))
    return Program(kinds, rows, int(heights.max())), solid.reach


def _group(edits: Sequence[Edit], color: Triple) -> _Solid:
    codes, count, reach, stretch, blend = [], 0, 0.0, 1.0, 0.0
    for edit in edits:
        try:
            solid = _solid(edit, edit.color or color)
            _check_count(count := count + len(solid.code.kinds) + 1)
        except ValueError as error:
            raise PolykilnError(f"in {edit.label}, {error}") from None
        codes.append(solid.code)
        if len(codes) > 1:
            takes_color = edit.op in ("add", "paint") or edit.has_color
            codes.append(instruction(*_JOINS[edit.op], takes_color, blend=edit.blend, depth=edit.depth))
        if edit.op in ("add", "emboss"):
            reach, stretch, blend = max(reach, solid.reach), max(stretch, solid.stretch), max(blend, edit.blend)
    # However many smooth unions there are, they stay within one blend of the sharp union.
    return _Solid(chained(codes), reach + stretch * blend, stretch)


def _solid(edit: Edit, color: Triple) -> _Solid:
    if isinstance(edit.shape, Group):
        code, reach, stretch = _group(edit.shape.edits, color)
    else:
        code, reach = shape_code(edit.shape, color)
        stretch = float(np.abs(code.rows[0, [0, 5, 10]]).max() * reach) if code.kinds[0] == SPHERE else 1.0
    finishes = [
        instruction(
            NOISE,
            *(NOISE_KINDS.index(noise.kind), noise.octaves, noise.seed, noise.cover),
            color=noise.color,
            depth=noise.depth,
            unit=noise.size,
        )
        for noise in edit.noise
    ]
    code = chained([code, *finishes, *([instruction(HOLLOW, depth=edit.hollow)] if edit.hollow else [])])
    solid = _Solid(code, reach + stretch * sum(abs(noise.depth) for noise in edit.noise), stretch)
    for matrices in _placements(edit):
        solid = _copies(solid, matrices, edit.blend)
    if not _GREATEST_SCALE**-1 < solid.reach < _GREATEST_SCALE or solid.stretch > _GREATEST_SCALE:
        raise ValueError("the scales multiply to a size that is out of all range. Bring them nearer to 1.")
    return solid


def _placements(edit: Edit) -> Iterator[F64_3D]:
    matrix = rotation_from_degrees(edit.rotation) @ np.diag([*edit.scale, 1])
    matrix[:3, 3] = edit.position
    yield matrix[None]
    yield from map(_repeated, edit.repeat)
    for axis in edit.mirror:
        yield np.stack([np.eye(4), np.diag([-1.0 if name == axis else 1.0 for name in (*AXES, "w")])])


def _repeated(repeat: Repeat) -> F64_3D:
    """Each copy is the one before it, turned and scaled about the centre, and then moved by the step."""
    if abs(np.log(repeat.scale)) * (repeat.count - 1) > np.log(1e6):
        raise ValueError("repeat's scale makes the last copy differ from the first by over a million times.")
    angle = 360 / repeat.count if repeat.angle is None else repeat.angle
    x, y, z = (angle if axis == repeat.around else 0.0 for axis in AXES)
    step = rotation_from_degrees((x, y, z)) @ np.diag([repeat.scale] * 3 + [1])
    step[:3, 3] = np.add(repeat.center, repeat.step) - step[:3, :3] @ repeat.center
    matrices = np.eye(4)[None]
    while len(matrices) < repeat.count:
        matrices, step = np.concatenate([matrices, step @ matrices]), step @ step
    return matrices[: repeat.count]


def _copies(solid: _Solid, matrices: F64_3D, blend: float) -> _Solid:
    _check_count((len(solid.code.kinds) + 1) * len(matrices))
    scales = np.linalg.svd(matrices[:, :3, :3], compute_uv=False)
    stretch = solid.stretch * float((scales[:, 0] / scales[:, 2]).max())
    reach = float((np.linalg.norm(matrices[:, :3, 3], axis=1) + scales[:, 0] * solid.reach).max())
    return _Solid(placed(solid.code, matrices, blend), reach + stretch * blend, stretch)


def _check_count(count: int) -> None:
    if count > MOST_INSTRUCTIONS:
        raise ValueError(f"the field grows past {MOST_INSTRUCTIONS:,} steps, counting every copy. Repeat less.")
