"""Moves a proxy's vertices until it covers what its source does, from every side.

A wrap rests on a rough source's peaks, so without this it would look too large. The area that only one of them covers
changes at the proxy's outline alone, so its gradient comes from rays that graze the edges there (Li et al. 2018).
"""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F32_2D, Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.rays import RayScene
from polykiln.geometry.sampling import face_normals, unit_rows
from polykiln.geometry.topology import twin_edges
from polykiln.measure.views import Likeness, Views

_ROUNDS, _ROUNDS_PER_CHECK, _VIEWS_PER_ROUND = 40, 10, 96
# In the proxy's root mean square distances from the source.
_FIRST_STEP, _LAST_STEP = 2.5, 0.3
# Against the outline's pull, which is at most 1, for each of those distances that a vertex has moved.
_SPRING = 0.005
# A face turns no further than 70 degrees in all, so that no fold builds up.
_LEAST_COSINE_OF_TURN = 0.34
# In the working frame: rays start outside it, and pass an edge clear of float32's rounding.
_OUTSIDE, _GRAZE = 2.0, 2e-5
_TRUE_ENOUGH_SHARE = 0.005


def fit_outline(views: Views, mesh: Mesh, likeness: Likeness) -> tuple[Mesh, Likeness]:
    """Takes a closed manifold, and gives it back as it came unless the fit measures better."""
    if likeness.silhouette_share < _TRUE_ENOUGH_SHARE:
        return mesh, likeness
    best, unit, random = (mesh, likeness), likeness.distance.rms, np.random.default_rng(0)
    twins, normals = twin_edges(mesh.faces, len(mesh.positions)), face_normals(mesh.positions, mesh.faces)
    moved = mesh
    for done, step in enumerate(np.geomspace(_FIRST_STEP, _LAST_STEP, _ROUNDS), 1):
        pulls = unit * _pulls(views.rays, moved, twins, random) + _SPRING * (mesh.positions - moved.positions)
        moved = _without_folds(moved, (moved.positions + step * pulls).astype(np.float32), normals)
        if done % _ROUNDS_PER_CHECK == 0:
            best = min(best, (moved, views.judge(moved)), key=lambda each: error_of(each[1]))
    return best


def error_of(proxy: Likeness) -> float:
    """A closed surface shows a back face only where it passes through itself, which an engine draws as a hole."""
    return proxy.error + proxy.back_face_share


def _pulls(source: RayScene, mesh: Mesh, twins: Array, random: np.random.Generator) -> Array:
    """For each vertex, the mean over its outlines: outward where the source goes on beyond them, else inward."""
    normals, towards = face_normals(mesh.positions, mesh.faces), unit_rows(random.normal(size=(_VIEWS_PER_ROUND, 3)))
    is_front = np.vecdot(normals[:, None], towards) > 0
    edges, view = np.nonzero(is_front[np.arange(len(twins)) // 3] & ~is_front[twins // 3])
    tails, heads = mesh.faces.reshape(-1)[edges], mesh.faces.reshape(-1)[twins[edges]]
    along, share = mesh.positions[heads] - mesh.positions[tails], random.random((len(edges), 1))
    outward = np.cross(along, towards[view])  # as long as the edge looks
    origins = mesh.positions[tails] + share * along + _GRAZE * unit_rows(outward) + _OUTSIDE * towards[view]
    clear = ~RayScene(mesh.positions, mesh.faces).occluded(origins, -towards[view])
    outward = outward[clear] * np.where(source.occluded(origins[clear], -towards[view[clear]]), 1.0, -1.0)[:, None]
    rows, sums = np.column_stack([outward, np.linalg.norm(outward, axis=1)]), np.zeros((len(mesh.positions), 4))
    np.add.at(sums, tails[clear], rows * (1 - share[clear]))
    np.add.at(sums, heads[clear], rows * share[clear])
    # A vertex that few rays graze moves less, since they may pull it by chance.
    pulls: Array = sums[:, :3] / (sums[:, 3:] + 0.25 * sums[:, 3].mean() + 1e-30)
    return pulls


def _without_folds(mesh: Mesh, positions: F32_2D, normals: F32_2D) -> Mesh:
    """The corners of a face that would turn too far stay where they are."""
    while True:
        spoiled = mesh.faces[np.vecdot(face_normals(positions, mesh.faces), normals) < _LEAST_COSINE_OF_TURN]
        if np.array_equal(positions[spoiled], mesh.positions[spoiled]):
            return replace(mesh, positions=positions)
        positions[spoiled] = mesh.positions[spoiled]
