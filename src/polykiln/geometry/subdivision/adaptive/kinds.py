"""The kinds of cell that are not splines, each with the stencils from its ring to those of its quarters.

One cell of each new kind is refined, with only the faces round it. Soon none is new: once sharpness has decayed,
the quarter at an irregular corner is of its parent's kind, and the other three are splines.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from polykiln.core.arrays import Array
from polykiln.core.mesh import INFINITELY_SHARP
from polykiln.geometry.subdivision.adaptive.caps import fit_cap
from polykiln.geometry.subdivision.adaptive.fans import fans_of
from polykiln.geometry.subdivision.adaptive.limits import MOST_DEPTH, MOST_RING, TooCostly, check_weight_count
from polykiln.geometry.subdivision.adaptive.neighbourhoods import Cells, describe, rings_of
from polykiln.geometry.subdivision.adaptive.splines import grids_of
from polykiln.geometry.subdivision.stencils import step_stencils, tangent_stencils
from polykiln.geometry.subdivision.step import Step
from polykiln.geometry.subdivision.topology import Topology

# Where each quarter's 4 by 4 points are in the 5 by 5, and the corner of the quad that it lies at.
_QUARTER_SLOTS = np.arange(16) // 4 * 5 + np.arange(16) % 4 + np.array([0, 1, 5, 6])[:, None]
_QUARTER_CORNERS = np.array([0, 1, 3, 2])


@dataclass(frozen=True)
class Kinds:
    """Each `..._rows` gives the first of some rows of `stencils`, whose columns are slots of that kind's ring.

    A polygon that is no quad has one quarter: the face at its origin. The first rows of `stencils` change nothing.
    """

    stencils: sparse.csr_array
    ring_sizes: Array
    is_quad: Array
    quarters: Array  # four kinds, with -1 for a spline
    quarter_rows: Array  # to the ring of each that is not
    sharpness: Array  # of each that is
    grid_rows: Array  # to the 25 points of those
    cap_rows: Array  # to 16 points, and then the errors of that patch; -1 for a kind that cannot be capped


@dataclass
class _Rows:
    blocks: list[sparse.csr_array] = field(default_factory=list)
    count: int = 0

    def add(self, block: sparse.csr_array) -> int:
        block.resize((block.shape[0], MOST_RING))
        self.blocks.append(block)
        self.count += block.shape[0]
        return self.count - int(block.shape[0])


def find_kinds(topology: Topology, origins: Array, keys: Array, sizes: Array, rings: Array) -> Kinds:
    """These cells have distinct keys, and become the first kinds."""
    known = dict(zip(keys.tolist(), range(len(keys)), strict=True))
    rows, levels, weight_count = _Rows(), list[tuple[Array, ...]](), 0
    rows.add(sparse.eye_array(MOST_RING, format="csr"))
    while len(origins):
        if len(levels) == MOST_DEPTH:
            raise TooCostly("the faces round a vertex never become regular. Remove degenerate faces.")
        topology, origins, vertices = _around(topology, origins)
        rings, step = vertices[rings], Step(topology)
        fans, is_quad = fans_of(step.child), topology.face_sizes[topology.corner_faces[origins]] == 4
        weight_count += 25 * int(sizes[is_quad].sum())
        check_weight_count(weight_count)
        children = _quarters_of(topology, origins, is_quad)
        parents, places = np.nonzero(children >= 0)
        children = children[parents, places]
        # A root is a spline only of the cage's own vertices, so a bilinear polygon's faces need a node.
        cells = describe(fans, children, is_quad[parents])
        numbers, fresh = _number(cells, known)
        first = len(known) - len(fresh) - len(origins)

        quarters, sharpness = np.full((len(origins), 4), -1), np.zeros((len(origins), 4, 4), np.float32)
        quarters[parents, places], sharpness[parents, places] = numbers, cells.sharpness
        grids, splines = np.full((len(origins), 25), -1), cells.is_spline
        np.maximum.at(
            grids, (parents[splines, None], _QUARTER_SLOTS[places[splines]]), grids_of(fans, children[splines])
        )
        stencils, quads, counts = step_stencils(step), np.flatnonzero(is_quad), cells.ring_sizes * ~splines
        to_grids = _on_rings(stencils, grids[quads].ravel(), np.repeat(quads, 25), rings, sizes)
        child_rings = rings_of(fans, children[~splines], counts)
        to_rings = _on_rings(stencils, child_rings, np.repeat(parents, counts), rings, sizes)
        grid_rows, quarter_rows = 25 * (np.cumsum(is_quad) - 1), np.zeros((len(origins), 4), np.int64)
        quarter_rows[parents, places] = np.cumsum(counts) - counts

        cap_rows = np.full(len(origins), -1)
        is_own = quarters == first + np.arange(len(origins))[:, None]
        capped, own = np.nonzero(is_own & ((quarters < 0).sum(axis=1) == 3)[:, None])
        starts = np.cumsum(sizes) - sizes
        tangents = _tangents(topology, _turned(topology, origins[capped], _QUARTER_CORNERS[own]))
        for index, (cell, quarter) in enumerate(zip(capped, own, strict=True)):
            size, row = sizes[cell], quarter_rows[cell, quarter]
            cap = fit_cap(
                to_rings[row : row + size, :size].toarray(),
                to_grids[grid_rows[cell] : grid_rows[cell] + 25, :size].toarray(),
                sharpness[cell],
                int(quarter),
                tangents[2 * index : 2 * index + 2][:, rings[starts[cell] : starts[cell] + size]].toarray(),
            )
            cap_rows[cell] = rows.add(sparse.csr_array(np.concatenate(cap)))
        quarter_rows, grid_rows = quarter_rows + rows.add(to_rings), grid_rows + rows.add(to_grids)
        levels.append((sizes, is_quad, quarters, quarter_rows, sharpness, grid_rows, cap_rows))
        topology, origins, sizes = step.child, children[fresh], cells.ring_sizes[fresh]
        rings = rings_of(fans, origins, sizes)
    return Kinds(sparse.vstack(rows.blocks, format="csr"), *map(np.concatenate, zip(*levels, strict=True)))


def _number(cells: Cells, known: dict[int, int]) -> tuple[Array, Array]:
    """The kind of each cell, and one cell of each kind that was not yet `known`."""
    irregular, before = np.flatnonzero(~cells.is_spline), len(known)
    keys, firsts, inverse = np.unique(cells.keys[irregular], return_index=True, return_inverse=True)
    kinds = np.array([known.setdefault(key, len(known)) for key in keys.tolist()], np.int64)
    numbers = np.full(len(cells.keys), -1)
    numbers[irregular] = kinds[inverse]
    return numbers, irregular[firsts[kinds >= before]]


def _turned(topology: Topology, corners: Array, turns: Array) -> Array:
    firsts = topology.face_starts[topology.corner_faces[corners]]
    turned: Array = firsts + (corners - firsts + turns) % 4
    return turned


def _quarters_of(topology: Topology, origins: Array, is_quad: Array) -> Array:
    """The origin of each in the next level, or -1."""
    turns = origins - topology.face_starts[topology.corner_faces[origins]]
    of_quads = 4 * _turned(topology, origins[:, None], _QUARTER_CORNERS) + turns[:, None]
    return np.where(is_quad[:, None], of_quads, np.where(np.arange(4) == 0, 4 * origins[:, None], -1))


def _around(topology: Topology, corners: Array) -> tuple[Topology, Array, Array]:
    """The faces that shape those of these corners; and there, the corners and the number of each old vertex."""
    is_kept = np.zeros(topology.face_count, np.bool_)
    is_kept[topology.corner_faces[corners]] = True
    is_used = np.zeros(topology.vertex_count, np.bool_)
    # Chaikin's rule reads the sharpness past the far end of each edge.
    for _ in range(1 + topology.is_chaikin):
        is_used[topology.corners[is_kept[topology.corner_faces]]] = True
        is_kept[topology.corner_faces[is_used[topology.corners]]] = True
    kept = np.flatnonzero(is_kept[topology.corner_faces])
    is_used[topology.corners[kept]] = True
    vertices = np.cumsum(is_used, dtype=np.int32) - 1
    face_counts = np.bincount(topology.corner_edges[kept], minlength=topology.edge_count)
    has_faces = face_counts > 0
    part = replace(
        topology,
        corners=vertices[topology.corners[kept]],
        face_starts=np.append(0, np.cumsum(topology.face_sizes[is_kept])).astype(np.int32),
        corner_edges=(np.cumsum(has_faces, dtype=np.int32) - 1)[topology.corner_edges[kept]],
        edges=vertices[topology.edges[has_faces]],
        edge_sharpness=np.where(face_counts == 1, INFINITELY_SHARP, topology.edge_sharpness)[has_faces],
        vertex_sharpness=topology.vertex_sharpness[is_used],
        is_hole=topology.is_hole[is_kept],
    )
    return part, np.searchsorted(kept, corners), vertices


def _on_rings(stencils: sparse.csr_array, points: Array, owners: Array, rings: Array, sizes: Array) -> sparse.csr_array:
    """The stencil of each point, with slots of its owner's ring for columns. That of -1 is empty."""
    is_used = points >= 0
    picked, counts = stencils[points[is_used]], np.zeros(len(points), np.int64)
    counts[is_used] = np.diff(picked.indptr)
    in_rings = np.repeat(np.arange(len(sizes)), sizes) << 32 | rings
    order = np.argsort(in_rings)
    wanted = np.repeat(owners, counts) << 32 | picked.indices
    found = order[np.searchsorted(in_rings[order], wanted).clip(max=len(order) - 1)]
    assert (in_rings[found] == wanted).all(), "a stencil reaches past its ring"
    slots = found - (np.cumsum(sizes) - sizes)[wanted >> 32]
    return sparse.csr_array((picked.data, slots, np.append(0, np.cumsum(counts))), shape=(len(points), MOST_RING))


def _tangents(topology: Topology, corners: Array) -> sparse.csr_array:
    """Two rows for each corner, which span the tangent plane there."""
    if not len(corners):
        return sparse.csr_array((0, topology.vertex_count))
    fans = fans_of(topology)
    towards = sparse.vstack([*tangent_stencils(topology), sparse.eye_array(topology.vertex_count)], format="csr")
    points = towards[2 * len(fans.vertices) + fans.vertices]
    here, ahead, behind = points[corners], points[fans.nexts[corners]], points[fans.previous[corners]]
    beside = fans.nexts[fans.twins[corners]]
    across, opposite = (points[fans.nexts[fans.nexts[each]]] for each in (corners, beside))
    # Where a sector has only two edges, they lie along one line in the limit.
    is_sharp = fans.edge_sharpness[fans.edges] >= INFINITELY_SHARP
    is_alone = is_sharp[corners] & is_sharp[fans.previous[corners]]
    is_pair = (fans.twins[corners] >= 0) & (beside == fans.twins[fans.previous[corners]])
    choices = [towards[corners], towards[len(fans.vertices) + corners]]
    choices += [ahead - behind, ahead + behind - 2 * here, ahead - behind, across - opposite]
    firsts = np.select([is_alone, is_pair], [2, 4], 0) * len(corners) + np.arange(len(corners))
    return sparse.vstack(choices, format="csr")[(firsts[:, None] + (0, len(corners))).ravel()]
