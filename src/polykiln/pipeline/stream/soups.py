"""Loose triangles on disk, welded and shaded a cell at a time.

A cell's vertices need the triangles that straddle it too. Those are held, and gather a normal from each corner's cell.
"""

from dataclasses import replace

import numpy as np

from polykiln.compiler.clean.attributes import repair_normals
from polykiln.compiler.cluster.vertices import Columns, vertex_rows
from polykiln.core.arrays import F32_3D, Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.formats.facets import Facets
from polykiln.geometry.creases import CreaseRule
from polykiln.geometry.grouping import group_by_key
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.topology import corners_by_vertex, twin_edges
from polykiln.geometry.unique_rows import unique_rows
from polykiln.pipeline.flatten import Frame
from polykiln.pipeline.stream.cells import Cells, owners_of
from polykiln.pipeline.stream.chunks import Grid, chunk_name
from polykiln.pipeline.stream.queueing import few_at_a_time
from polykiln.pipeline.stream.spill import Spill

# Any scan has a few edges whose faces disagree on which side is out.
_MOST_MISWOUND_SHARE = 1e-4
# A surface is about closed if its faces' normals sum to less than this share of its area.
_MOST_OPEN_SHARE = 0.25
# Every so many faces are enough to tell the sign of its volume.
_VOLUME_STRIDE = 7


def soup_name(cell: int) -> str:
    return f"soup-{cell}"


class Soups:
    def __init__(self, facets: Facets, straddling: F32_3D, grid: Grid, cells: Cells, spill: Spill) -> None:
        self._facets, self._grid, self._spill, self._count = facets, grid, spill, len(cells.axes)
        self.columns = Columns(("colors",) * facets.has_colors)
        self._straddling = straddling[_distinct(self._welded(straddling))]
        self._corner_cells = cells.of(grid.snapped(self._straddling[:, :, :3]))
        self._starts, self._corners = group_by_key(self._corner_cells.reshape(-1), self._count)
        self._normals = np.empty((self._corner_cells.size, 3), np.float32)

    def make_chunks(self, rule: CreaseRule, frame: Frame) -> bool:
        """False, with no chunk left in the spill, if the faces do not all wind outward."""
        tallies = few_at_a_time(lambda cell: self._shade(cell, rule, frame), range(self._count))
        miswound, volume, area, *opening = np.sum(list(tallies), axis=0)
        is_inside_out = volume < 0 and np.linalg.norm(opening) < _MOST_OPEN_SHARE * area
        if is_inside_out or miswound > _MOST_MISWOUND_SHARE * 3 * self._facets.count:
            for cell in range(self._count):
                self._spill.take(chunk_name(cell))
            return False
        starts, order = group_by_key(owners_of(self._corner_cells)[0], self._count)
        for cell in np.flatnonzero(np.diff(starts)).tolist():
            own = order[starts[cell] : starts[cell + 1]]
            normals = Attribute(self._normals, 3 * own[:, None] + np.arange(3, dtype=np.int32))
            self._set_down(cell, replace(self._welded(self._straddling[own]), normals=normals))
        return True

    def _shade(self, cell: int, rule: CreaseRule, frame: Frame) -> Array:
        """Gives its tally."""
        corners = self._corners[self._starts[cell] : self._starts[cell + 1]]
        touching, rows = np.unique(corners // 3, return_inverse=True)
        mesh = self._welded(np.concatenate([self._straddling[touching], *self._spill.take(soup_name(cell))]))
        mesh = mesh.take_faces(_distinct(mesh))
        if len(mesh.faces) == 0:
            return np.zeros(6)
        around = corners_by_vertex(mesh.faces, len(mesh.positions))
        normals = repair_normals(mesh, lambda: shading_normals(mesh, rule, around))
        self._normals[corners] = normals.values[normals.rows(mesh.faces)[rows, corners % 3]]
        if len(mesh.faces) > len(touching):
            self._set_down(cell, replace(mesh, normals=normals).take_faces(np.arange(len(touching), len(mesh.faces))))

        twins, vertices = twin_edges(mesh.faces, len(mesh.positions), around), mesh.faces.reshape(-1)
        miswound = np.count_nonzero((twins >= 0) & (vertices.take(twins) == vertices))
        a, b, c = (mesh.positions[mesh.faces[len(touching) :: _VOLUME_STRIDE].T] - frame.center) / frame.diagonal
        outward = np.cross(b - a, c - a)
        return np.array([miswound, (a * outward).sum(), np.linalg.norm(outward, axis=1).sum(), *outward.sum(axis=0)])

    def _set_down(self, cell: int, mesh: Mesh) -> None:
        snapped = replace(mesh, positions=self._grid.snapped(mesh.positions))
        self._spill.add(chunk_name(cell), *vertex_rows(snapped, self.columns.names))

    def _welded(self, soup: F32_3D) -> Mesh:
        rows = soup.reshape(-1, soup.shape[2])
        kept, wedges = unique_rows(rows)
        rows, wedges = rows.take(kept, axis=0), wedges.reshape(-1, 3)
        kept, points = unique_rows(rows[:, :3])
        return Mesh(
            positions=rows[kept, :3],
            faces=points.take(wedges),
            normals=Attribute(rows[:, 3:6].copy(), wedges) if self._facets.has_normals else None,
            colors=Attribute(rows[:, 3 + 3 * self._facets.has_normals :], wedges) if self._facets.has_colors else None,
        )


def _distinct(mesh: Mesh) -> Array:
    """The faces that have three points, and repeat no earlier one."""
    a, b, c = mesh.faces.T
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    kept = unique_rows(np.stack([low, a ^ b ^ c, high], axis=1))[0]
    return kept.compress(((a != b) & (b != c) & (c != a))[kept])
