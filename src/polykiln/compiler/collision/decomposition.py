"""A few convex hulls that together hold a model: V-HACD proposes them, and each then grows round its share."""

import math

import numpy as np

from polykiln.compiler.collision.hulls import enclosing_hull, heights_above, planes_of
from polykiln.core.arrays import F32_2D, I32_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.formats.isolation import isolated
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points, points_on
from polykiln.geometry.voxels import distance_grid, wrap

# In the working frame.
_CELL = 1 / 96
# In cells: it seals a scan's cracks, through which the library would hollow the model out, but not a doorway.
_BALL_RADIUS = 1.6
# The library's voxels are about as large as ours, and it rounds its hulls out to them.
_VOXELS, _SNAP_CELLS = 100_000, 2.0
# It halves pieces this many times more than the count needs, and then merges the best pairs.
_SPARE_HALVINGS, _MOST_HALVINGS = 4, 9
# As `isolated` counts: it allows a minute of CPU time.
_ALLOWANCE_BYTES = 18_000_000
# Enough to cut a few walls down to cells; a model with more area than that gets longer pieces.
_MOST_PIECES = 200_000


def decompose(mesh: Mesh, count: int) -> list[Mesh]:
    """At most `count` hulls. Every point of every face is inside one of them."""
    bvh = build_bvh(mesh.positions, mesh.faces)
    solid = wrap(distance_grid(bvh, _CELL, _BALL_RADIUS), _BALL_RADIUS)
    try:
        proposed = isolated(f"{__name__}:propose", *solid, count, subject="it", size=_ALLOWANCE_BYTES)
    except PolykilnError:
        raise PolykilnError("its convex decomposition failed. Choose the hull or the mesh for collision.") from None
    if len(proposed) < 2:
        return [enclosing_hull(mesh.positions)]
    cores = []
    for corners in proposed:
        found = closest_points(bvh, corners, _SNAP_CELLS * _CELL)
        near = found.faces >= 0
        corners[near] = points_on(bvh, found.faces[near], found.barycentrics[near])
        cores.append(corners)
    pieces = _small_triangles(mesh)
    owners = _nearest_hulls([planes_of(enclosing_hull(core)) for core in cores], pieces.mean(axis=1))
    return [enclosing_hull(np.r_[core, pieces[owners == index].reshape(-1, 3)]) for index, core in enumerate(cores)]


def propose(positions: F32_2D, faces: I32_2D, count: int) -> list[Array]:
    """The corners of each hull. It runs in a child process, which keeps a crash and any printing to itself."""
    import vhacdx

    hulls = vhacdx.compute_vhacd(
        positions.astype(np.float64),
        np.column_stack([np.full(len(faces), 3), faces]).astype(np.uint32).reshape(-1),
        maxConvexHulls=count,
        resolution=_VOXELS,
        maxRecursionDepth=min(math.ceil(math.log2(count)) + _SPARE_HALVINGS, _MOST_HALVINGS),
        asyncACD=False,  # its threads would change the result from run to run
    )
    return [np.array(corners) for corners, _ in hulls if len(corners)]


def _small_triangles(mesh: Mesh) -> Array:
    """(pieces, 3, 3). Long edges are halved, or one wall's triangle would drag a hull across the room."""
    done, pending = [], mesh.positions[mesh.faces].astype(np.float64)
    while 0 < len(pending) < _MOST_PIECES:
        lengths = np.linalg.norm(np.roll(pending, -1, axis=1) - pending, axis=2)
        is_long = lengths.max(axis=1) > _CELL
        done.append(pending[~is_long])
        order = (lengths[is_long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(pending[is_long], order[:, :, None], axis=1).transpose(1, 0, 2)
        pending = np.r_[np.stack([a, (a + b) / 2, c], axis=1), np.stack([(a + b) / 2, b, c], axis=1)]
    return np.concatenate([*done, pending])


def _nearest_hulls(planes: list[Array], points: Array) -> Array:
    def search(span: tuple[int, int]) -> Array:
        return np.asarray(np.argmin([heights_above(own, points[slice(*span)]).max(axis=1) for own in planes], axis=0))

    return np.concatenate(parallel_map(search, ranges(len(points), 2048)))
