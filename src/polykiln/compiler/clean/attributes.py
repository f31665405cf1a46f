"""Repairs to normals, UVs and colours."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.geometry.compact import map_attributes, value_per_vertex
from polykiln.geometry.grouping import first_equal_rows, rows_where, take_rows

# Normals that were written with four decimals are left as they are.
_UNIT_TOLERANCE = 3e-4


def without_non_finite_values(mesh: Mesh) -> Mesh:
    """Such a row becomes zero, which for a normal means that it is to be computed."""

    def repair(attribute: Attribute) -> Attribute:
        broken = rows_where(lambda some: ~np.isfinite(some), attribute.values.reshape(-1))
        if len(broken) == 0:
            return attribute
        values = attribute.values.copy()
        values[broken // values.shape[1]] = 0.0
        return replace(attribute, values=values)

    return map_attributes(mesh, repair)


def without_false_seams(mesh: Mesh) -> Mesh:
    """Equal values get equal indices, and an attribute without any seam gets one row per vertex."""

    def settle(attribute: Attribute) -> Attribute:
        if attribute.indices is None:
            return attribute
        firsts = first_equal_rows(attribute.values)
        if (firsts != np.arange(len(firsts), dtype=np.int32)).any():
            attribute = replace(attribute, indices=take_rows(firsts, attribute.indices))
        rows = value_per_vertex(mesh.faces, attribute.rows(mesh.faces), len(mesh.positions))
        return attribute if rows is None else Attribute(take_rows(attribute.values, rows))

    return map_attributes(mesh, settle)


def repair_normals(mesh: Mesh, compute: Callable[[], Attribute]) -> Attribute:
    """The file's own normals at unit length, and computed ones wherever it has none."""
    own = mesh.normals
    if own is None:
        return compute()
    lengths: Array = np.sqrt(np.einsum("ij,ij->i", own.values, own.values))
    if (np.abs(lengths - 1.0) <= _UNIT_TOLERANCE).all():
        return own
    missing = ~(np.isfinite(lengths) & (lengths > 1e-15))
    values = own.values / np.where(missing, np.float32(1.0), lengths)[:, None]
    if not missing.any():
        return replace(own, values=values)
    computed = compute()
    if own.indices is None and computed.indices is None:
        return Attribute(np.where(missing[:, None], computed.values, values))
    rows = own.rows(mesh.faces)
    indices = np.where(take_rows(missing, rows), computed.rows(mesh.faces) + len(values), rows)
    return Attribute(np.concatenate([values, computed.values]), indices)
