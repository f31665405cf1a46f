"""Which samples of a brick are inside. Noise is costly, so it is added only where it could change that."""

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, I64_1D
from polykiln.core.kernels import kernel
from polykiln.synth.sdf.evaluating import Grid, distances, pattern_distances
from polykiln.synth.sdf.octree import BRICK, Cubes
from polykiln.synth.sdf.program import CLOSE, DEPTH, LATHE, NOISE, UNION, Program, Tapes

SAMPLES = BRICK + 1  # along each side of a brick

_PLACES = np.indices((SAMPLES,) * 3, np.float64).reshape(3, -1)


def signed_samples(program: Program, grid: Grid, bricks: Cubes) -> F64_1D:
    """Brick after brick, with z running fastest. Only their signs are true."""
    tapes, corners = bricks.tapes, float(BRICK) * bricks.places
    is_smooth = program.kinds[tapes.steps] != NOISE
    smooth = Tapes(np.r_[0, np.cumsum(is_smooth)][tapes.starts], tapes.steps[is_smooth])
    values = pattern_distances(program, smooth, grid, _PLACES, corners)
    if not is_smooth.all():
        slacks, starts = np.empty(len(corners)), np.zeros(len(corners) + 1, np.int64)
        _find_slacks(program, tapes, np.empty(program.stack_depth), slacks)
        unsure, points = np.empty(len(values), np.int64), np.empty((3, len(values)))
        _list_unsure(values, slacks * (1.001 / grid.cell), _PLACES, corners, starts, unsure, points)
        values[unsure[: starts[-1]]] = distances(program, tapes, grid, starts, points)
    return values


@kernel
def _find_slacks(program: Program, tapes: Tapes, stack: F64_1D, slacks: F64_1D) -> None:
    """How far noise can move each tape's value. No join moves by more than either of its operands does."""
    for region in range(len(slacks)):
        top = -1
        for step in tapes.steps[tapes.starts[region] : tapes.starts[region + 1]]:
            kind = program.kinds[step]
            if kind < LATHE or kind == CLOSE:
                top += 1
                stack[top] = 0.0
            elif kind == NOISE:
                stack[top] += abs(program.rows[step, DEPTH])
            elif kind >= UNION:
                top -= 1
                stack[top] = max(stack[top], stack[top + 1])
        slacks[region] = stack[0]


@kernel
def _list_unsure(
    values: F64_1D, slacks: F64_1D, places: F64_2D, corners: F64_2D, starts: I64_1D, unsure: I64_1D, points: F64_2D
) -> None:
    count = 0
    for brick in range(len(slacks)):
        for sample in range(SAMPLES**3):
            if abs(values[brick * SAMPLES**3 + sample]) < slacks[brick]:
                unsure[count] = brick * SAMPLES**3 + sample
                for axis in range(3):
                    points[axis, count] = corners[brick, axis] + places[axis, sample]
                count += 1
        starts[brick + 1] = count
