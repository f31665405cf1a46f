"""Between matrices and glTF's translation, rotation and scale."""

from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D

# Files hold matrices rounded to float32, or to six digits; that much shear is noise.
SHEAR_TOLERANCE = 1e-5
Transform = dict[str, list[float]]


def compose(translation: Sequence[float], quaternion: Sequence[float], scale: Sequence[float]) -> F64_2D:
    length = np.linalg.norm(quaternion)
    x, y, z, w = np.array(quaternion) / length if length > 0 else (0, 0, 0, 1)
    crossing = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * crossing + 2 * crossing @ crossing) * scale
    matrix[:3, 3] = translation
    return matrix


def decompose(matrix: F64_2D) -> list[Transform]:
    """One transform, or an outer and an inner one where the matrix shears, which a single glTF node cannot."""
    linear, translation = matrix[:3, :3], matrix[:3, 3]
    if np.array_equal(linear, np.diag(np.diag(linear))) and np.count_nonzero(np.diag(linear) < 0) != 2:
        return [_transform(translation, np.eye(3), np.diag(linear))]
    scale = np.linalg.norm(linear, axis=0)
    axes = linear / np.where(scale > 0, scale, 1)
    if np.linalg.det(axes) < 0:
        mirrored = np.diag(axes).argmin()  # the choice that leaves the least rotation
        axes[:, mirrored], scale[mirrored] = -axes[:, mirrored], -scale[mirrored]
    outer, _, inner = _rotations_and_stretch(axes)
    if np.abs(outer @ inner - axes)[:, scale != 0].max() < SHEAR_TOLERANCE:
        return [_transform(translation, outer @ inner, scale)]
    outer, stretch, inner = _rotations_and_stretch(linear)
    return [_transform(translation, outer, stretch), _transform(np.zeros(3), inner, np.ones(3))]


def _rotations_and_stretch(linear: F64_2D) -> tuple[F64_2D, F64_1D, F64_2D]:
    """A singular value decomposition in which neither factor mirrors."""
    outer, stretch, inner = np.linalg.svd(linear)
    outer_sign, inner_sign = np.sign(np.linalg.det(outer)), np.sign(np.linalg.det(inner))
    outer[:, 2] *= outer_sign
    inner[2] *= inner_sign
    stretch[2] *= outer_sign * inner_sign
    return outer, stretch, inner


def _transform(translation: F64_1D, rotation: F64_2D, scale: F64_1D) -> Transform:
    """glTF's properties, without those at their defaults."""
    # Four times the quaternion's outer product with itself: its largest row is the best conditioned.
    products = np.empty((4, 4))
    products[:3, :3] = rotation + rotation.T + (1 - np.trace(rotation)) * np.eye(3)
    products[3, :3] = products[:3, 3] = (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]]
    products[3, 3] = 1 + np.trace(rotation)
    quaternion = products[np.diag(products).argmax()]
    quaternion *= np.copysign(1 / np.linalg.norm(quaternion), quaternion[3])
    stated = {
        "translation": (translation.tolist(), [0, 0, 0]),
        "rotation": ((quaternion.round(14) + 0.0).tolist(), [0, 0, 0, 1]),
        "scale": ([float(f"{factor:.14g}") for factor in scale], [1, 1, 1]),
    }
    return {name: values for name, (values, default) in stated.items() if values != default}
