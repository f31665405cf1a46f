"""Moving a mesh between spaces, in float64 and without float64 copies of it."""

import math
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F32_2D, F64_1D, F64_2D, I32_2D
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.parallel import parallel_map, ranges, run_ranges
from polykiln.geometry.vectors import Vector, add, dot, load, load_face, normalize, store

_FACES_PER_JOB = 262_144


def similarity(scale: float, translation: F64_1D) -> F64_2D:
    matrix = np.diag([scale, scale, scale, 1.0])
    matrix[:3, 3] = translation
    return matrix


def bounds_of(mesh: Mesh, matrix: F64_2D) -> F64_2D:
    """The low and high corners of the transformed faces; infinite where there are none.

    Faces that cleaning will drop do not count: those with a vertex that is not finite, or two at one place.
    """

    def bound(span: tuple[int, int]) -> F64_2D:
        corners = np.array([[np.inf] * 3, [-np.inf] * 3])
        _grow_bounds(*span, mesh.positions, mesh.faces, matrix, corners)
        return corners

    return enclosing(parallel_map(bound, ranges(len(mesh.faces), _FACES_PER_JOB)))


def enclosing(boxes: list[F64_2D]) -> F64_2D:
    stacked = np.array(boxes).reshape(-1, 2, 3)
    return np.array([stacked[:, 0].min(0, initial=np.inf), stacked[:, 1].max(0, initial=-np.inf)])


def transformed(mesh: Mesh, matrix: F64_2D) -> Mesh:
    """Front faces stay in front under a mirror. Arrays that do not change are shared. Morphs have no normals yet."""
    mesh = replace(mesh, positions=_apply(mesh.positions, matrix, as_directions=False))
    linear = matrix[:3, :3]
    if mesh.shell:
        mesh = replace(mesh, shell=mesh.shell.times(linear))
    if mesh.morphs:
        without_shift = similarity(1.0, -matrix[:3, 3]) @ matrix
        offsets = (_apply(morph.positions, without_shift, as_directions=False) for morph in mesh.morphs)
        mesh = replace(
            mesh, morphs=tuple(replace(morph, positions=own) for morph, own in zip(mesh.morphs, offsets, strict=True))
        )
    if linear[0, 0] > 0 and np.array_equal(linear, np.eye(3) * linear[0, 0]):
        return mesh
    linear = linear / (np.abs(linear).max() or 1.0)
    # The cofactors transform normals, and unlike the inverse they exist for a flattened node too.
    cofactors = np.cross(linear[[1, 2, 0]], linear[[2, 0, 1]])
    mirrored = bool(np.linalg.det(linear) < 0)
    mesh = replace(
        mesh,
        normals=mesh.normals and _turned(mesh.normals, -cofactors if mirrored else cofactors),
        tangents=mesh.tangents and _turned(mesh.tangents, linear),
    )
    if mirrored and mesh.tangents:
        mesh.tangents.values[:, 3] *= -1
    return _rewound(mesh) if mirrored else mesh


def _turned(attribute: Attribute, linear: F64_2D) -> Attribute:
    matrix = np.eye(4)
    matrix[:3, :3] = linear
    return replace(attribute, values=_apply(attribute.values, matrix, as_directions=True))


def _apply(rows: F32_2D, matrix: F64_2D, *, as_directions: bool) -> F32_2D:
    result = np.empty_like(rows)
    result[:, 3:] = rows[:, 3:]
    run_ranges(_transform_rows, len(rows), rows, np.ascontiguousarray(matrix), as_directions, result)
    return result


def _rewound(mesh: Mesh) -> Mesh:
    def swap(corners: I32_2D) -> I32_2D:
        return corners.take([0, 2, 1], axis=1)

    def rewind(attribute: Attribute) -> Attribute:
        return attribute if attribute.indices is None else replace(attribute, indices=swap(attribute.indices))

    return replace(
        mesh,
        faces=swap(mesh.faces),
        normals=mesh.normals and rewind(mesh.normals),
        tangents=mesh.tangents and rewind(mesh.tangents),
        uv_sets=tuple(map(rewind, mesh.uv_sets)),
        colors=mesh.colors and rewind(mesh.colors),
        patches=mesh.patches and mesh.patches.swapped((0, 2, 1)),
    )


@inline
def _times(matrix: F64_2D, point: Vector) -> Vector:
    turned = dot(load(matrix, 0), point), dot(load(matrix, 1), point), dot(load(matrix, 2), point)
    return add(turned, (matrix[0, 3], matrix[1, 3], matrix[2, 3]))


@kernel
def _transform_rows(start: int, stop: int, rows: F32_2D, matrix: F64_2D, as_directions: bool, result: F32_2D) -> None:
    for row in range(start, stop):
        moved = _times(matrix, load(rows, row))
        store(result, row, normalize(moved) if as_directions else moved)


@kernel
def _grow_bounds(start: int, stop: int, positions: F32_2D, faces: I32_2D, matrix: F64_2D, corners: F64_2D) -> None:
    for axis in range(3):
        direction = load(matrix, axis)
        low, high = math.inf, -math.inf
        for face in range(start, stop):
            a = dot(direction, load(positions, faces[face, 0]))
            b = dot(direction, load(positions, faces[face, 1]))
            c = dot(direction, load(positions, faces[face, 2]))
            # Zero times NaN or infinity is NaN, so a bad coordinate shows on every axis.
            if math.isfinite(a + b + c) and (min(a, b, c) < low or max(a, b, c) > high):
                first, second, third = load_face(positions, faces, face)
                if first == second or second == third or third == first:
                    continue
                low, high = min(low, a, b, c), max(high, a, b, c)
        corners[0, axis], corners[1, axis] = low + matrix[axis, 3], high + matrix[axis, 3]
