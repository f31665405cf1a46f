"""Makes normals and tangents fit to write. In a `Scene`, a zero row marks a corner for which the file gave none."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_2D, Array
from polykiln.core.mesh import Attribute, Mesh

# Rows this near to unit length keep their bits, so that a bake's frame is exactly the exported one.
UNIT_TOLERANCE = 1e-5


def finite(values: Array) -> Array:
    return values if np.isfinite(values).all() else np.where(np.isfinite(values), values, values.dtype.type(0))


def _lengths(rows: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    return lengths


def has_direction(rows: Array) -> BOOL_1D:
    lengths = _lengths(rows)
    directed: BOOL_1D = np.isfinite(lengths) & (lengths > 0)
    return directed


def unit_rows(rows: Array) -> F32_2D:
    """A row with no direction points along the first axis."""
    lengths = _lengths(rows)
    off = np.flatnonzero(~(np.abs(lengths - 1) < UNIT_TOLERANCE))
    units = rows.astype(np.float32)
    with np.errstate(all="ignore"):
        units[off] = np.where(
            has_direction(rows[off])[:, None], rows[off] / lengths[off, None], np.eye(rows.shape[1])[0]
        )
    return units


def filled(given: Attribute | None, made: Attribute, faces: Array) -> Attribute:
    """`given` at the corners where it has a direction, and `made` elsewhere."""
    if given is None:
        return made
    rows = given.rows(faces)
    indices = np.where(has_direction(given.values[:, :3])[rows], rows, made.rows(faces) + np.int32(len(given.values)))
    return Attribute(np.concatenate([given.values, made.values]), indices)


def with_every_normal(mesh: Mesh) -> Mesh:
    if mesh.normals and has_direction(mesh.normals.values).all():
        return mesh
    from polykiln.geometry.normals import DEFAULT_CREASE_ANGLE_DEG, shading_normals

    made = shading_normals(replace(mesh, normals=None, positions=finite(mesh.positions)), DEFAULT_CREASE_ANGLE_DEG)
    return replace(mesh, normals=filled(mesh.normals, made, mesh.faces))
