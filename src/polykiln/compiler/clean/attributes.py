"""Repairs to normals, UVs and colours."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F32_2D, I32_1D, Array
from polykiln.core.kernels import kernel
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.parallel import run_ranges
from polykiln.geometry.compact import map_attributes
from polykiln.geometry.grouping import rows_where, take_rows
from polykiln.geometry.topology import VertexCorners

# Normals that were written with four decimals are left as they are.
_UNIT_TOLERANCE = 3e-4
# A corner is compared with this many at its vertex, which keeps the time linear at a pole.
_MOST_COMPARED = 64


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


def without_false_seams(mesh: Mesh, around: VertexCorners) -> Mesh:
    """Equal values at a vertex get equal indices, and an attribute without any seam gets one row per vertex."""

    def settle(attribute: Attribute) -> Attribute:
        if attribute.indices is None:
            return attribute
        values, rows = np.ascontiguousarray(attribute.values), attribute.indices.reshape(-1)
        settled, first_rows = np.empty_like(rows), np.zeros(len(mesh.positions), np.int32)
        if any(run_ranges(_share_rows, len(first_rows), around, values, rows, settled, first_rows)):
            return Attribute(values, settled.reshape(-1, 3))
        return Attribute(take_rows(values, first_rows))

    return map_attributes(mesh, settle)


def repair_normals(mesh: Mesh, compute: Callable[[], Attribute]) -> Attribute:
    """The file's own normals at unit length, and computed ones wherever it has none."""
    own = mesh.normals
    if own is None:
        return compute()
    if len(rows_where(lambda some: ~(np.abs(_lengths(some) - 1.0) <= _UNIT_TOLERANCE), own.values)) == 0:
        return own
    lengths = _lengths(own.values)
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


def _lengths(vectors: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return lengths


@kernel
def _share_rows(
    start: int, stop: int, around: VertexCorners, values: F32_2D, rows: I32_1D, settled: I32_1D, first_rows: I32_1D
) -> int:
    """Gives the number of corners that differ from their vertex's first."""
    seams = 0
    for vertex in range(start, stop):
        first = around.starts[vertex]
        for slot in range(first, around.starts[vertex + 1]):
            row = rows[around.corners[slot]]
            for earlier in range(first, min(slot, first + _MOST_COMPARED)):
                other, equal = settled[around.corners[earlier]], True
                for column in range(values.shape[1]):
                    equal &= values[row, column] == values[other, column]
                if equal:
                    row = other
                    break
            settled[around.corners[slot]] = row
            first_rows[vertex] = settled[around.corners[first]]
            seams += row != first_rows[vertex]
    return seams
