"""A file's faces onto a cage's, and a cage's neighbours as a file states them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import I32_2D, Array
from polykiln.core.mesh import PolyMesh
from polykiln.formats.ptex.layout import Ptex
from polykiln.geometry.polygons import rewound
from polykiln.geometry.ptex.grids import batches, starts_of, stored_as, take_faces
from polykiln.geometry.ptex.neighbours import link_faces, split_links
from polykiln.geometry.subdivision.faces import number_faces

_TRIANGLE = np.array([[0, 0], [1, 0], [0, 1]])
# Files disagree with their cages at a few non-manifold edges, and at seams that were split on export.
_LEAST_AGREEMENT = 0.9


class Grids(NamedTuple):
    log_sizes: I32_2D
    texels: Array


def stated_neighbours(links: I32_2D) -> tuple[I32_2D, I32_2D]:
    """The faces and the edges, as `Ptex` holds them."""
    faces, edges, _ = split_links(links[:, ::2])
    return faces, np.where(faces < 0, 0, edges)


def are_subfaces(cage: PolyMesh) -> Array:
    numbering = number_faces(cage)
    return np.asarray(np.diff(numbering.firsts)[numbering.polygons] > 1)


def count_for(ptex: Ptex, cages: Sequence[PolyMesh]) -> int:
    """How many faces a file of this kind needs. A file of triangles fits only triangles."""
    if ptex.is_triangles:
        return sum(cage.face_count for cage in cages) * all(cage.face_starts is None for cage in cages)
    return sum(number_faces(cage).count for cage in cages)


def grids_on(ptex: Ptex, cage: PolyMesh, first: int) -> tuple[Grids, bool]:
    """The file's faces from `first` on, as the cage numbers its own, and whether their neighbours bear that out."""
    span, starts = slice(first, first + count_for(ptex, [cage])), starts_of(ptex.log_sizes)
    grids = Grids(ptex.log_sizes[span], ptex.texels[starts[span.start] : starts[span.stop]])
    if ptex.is_triangles:
        grids = _as_subfaces(grids)
    if _agrees(ptex, span, cage):
        return grids, True
    # The reader has turned a left-handed mesh round.
    return (_rewound(grids, cage), True) if _agrees(ptex, span, rewound(cage)) else (grids, False)


def _agrees(ptex: Ptex, span: slice, cage: PolyMesh) -> bool:
    own, stated = stated_neighbours(link_faces(cage))[0], ptex.neighbours[span]
    if ptex.is_triangles:
        own, stated = own[:, 0].reshape(-1, 3) // 3, stated[:, :3]
    is_known = (own >= 0) & (stated >= 0)
    return bool((own == stated - span.start)[is_known].sum() >= _LEAST_AGREEMENT * is_known.sum())


def _rewound(grids: Grids, cage: PolyMesh) -> Grids:
    """With its corners listed backwards, a quad's v runs the other way, and a subface's u and v change places."""
    numbering, is_subface = number_faces(cage), are_subfaces(cage)
    order = numbering.firsts[numbering.polygons + 1] - 1 - numbering.corners
    log_sizes, texels = grids.log_sizes[order], take_faces(*grids, order)
    for faces, numbers in batches(log_sizes, is_subface):
        turned = numbers.transpose(0, 2, 1) if is_subface[faces[0]] else numbers[:, ::-1]
        texels[numbers.ravel()] = texels[turned.ravel()]
    return Grids(np.where(is_subface[:, None], log_sizes[:, ::-1], log_sizes), texels)


def _as_subfaces(triangles: Grids) -> Grids:
    """Each triangle becomes three subfaces of its own size, whose texels each average four points of it."""
    log_sizes = triangles.log_sizes.repeat(3, axis=0)
    starts = starts_of(log_sizes)
    texels = np.empty((starts[-1], triangles.texels.shape[1]), triangles.texels.dtype)
    for faces, numbers in batches(triangles.log_sizes):
        side, own = numbers.shape[1], triangles.texels[numbers]
        for corner in range(3):
            total = np.zeros(own.shape, np.float32)
            for offset in ((0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)):
                total += own[:, *_texels_under(corner, (np.indices((side, side)).T + offset) / side, side)] / 4
            texels[starts[3 * faces + corner, None, None] + numbers[0] - numbers[0, 0, 0]] = stored_as(total, own.dtype)
    return Grids(log_sizes, texels)


def _texels_under(corner: int, places: Array, side: int) -> tuple[Array, Array]:
    """Rows and columns. Texels that point down are stored mirrored, in the half of the grid that the triangle lacks."""
    own, ahead, behind = np.roll(_TRIANGLE, -corner, axis=0)
    u, v = places[..., :1], places[..., 1:]
    points = side * (own + (ahead - own) * u * (1 / 2 - v / 6) + (behind - own) * v * (1 / 2 - u / 6))
    columns, rows = np.moveaxis(points.astype(np.int64), -1, 0)
    points_down = (points % 1).sum(axis=-1) > 1
    return np.where(points_down, side - 1 - columns, rows), np.where(points_down, side - 1 - rows, columns)
