"""A mesh as a reader gives it, to the cage that its artist made."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Attribute, PolyMesh, Skin
from polykiln.geometry.displacing import welded_vertices
from polykiln.geometry.edge_keys import edge_keys
from polykiln.geometry.grouping import first_equal_rows, number_firsts
from polykiln.geometry.polygons import face_sizes, half_edges, map_attributes, starts_of, take_polygons, with_holes
from polykiln.geometry.union_find import lowest_connected


def cage_of(mesh: PolyMesh) -> PolyMesh:
    """Its own cage if it has one. Otherwise itself, with its holes as faces and its seams joined."""
    if mesh.cage:
        return replace(mesh.cage.mesh, name=mesh.name, extras=mesh.extras)
    mesh = with_holes(mesh)
    if not np.isfinite(mesh.positions).all():
        for vertex in np.intersect1d(np.nonzero(~np.isfinite(mesh.positions))[0], mesh.corners):
            raise PolykilnError(
                f"its vertex {vertex + 1:,} is not a number, so it cannot be subdivided. Export it again."
            )
        mesh = replace(mesh, positions=np.nan_to_num(mesh.positions, posinf=0, neginf=0))
    is_soup = not mesh.creases and len(mesh.positions) >= len(mesh.corners) and np.bincount(mesh.corners).max() == 1
    return _welded(mesh) if mesh.is_split or is_soup else mesh


def _welded(mesh: PolyMesh) -> PolyMesh:
    """Two borders are joined where they alone lie on one edge, face the same way, and stay together in every pose.

    So closed lips stay apart, and so do shells that only touch.
    """
    places = welded_vertices(mesh)
    tails, heads = places[half_edges(mesh)].T
    # Exporters close a pole with triangles that have no area.
    has_area = np.add.reduceat(tails != heads, starts_of(face_sizes(mesh))[:-1], dtype=np.int32) > 2
    if has_area.any() and not has_area.all():
        mesh = take_polygons(mesh, np.flatnonzero(has_area))
    pairs = half_edges(mesh)
    _, edges, uses = np.unique(edge_keys(*pairs.T), return_inverse=True, return_counts=True)
    borders = pairs[uses[edges] == 1]
    _, edges, uses = np.unique(edge_keys(*places[borders].T), return_inverse=True, return_counts=True)
    order = np.argsort(edges, kind="stable")
    one, other = borders[order[uses[edges[order]] == 2]].reshape(-1, 2, 2).transpose(1, 0, 2)
    links = np.stack([one, other[:, ::-1]], axis=2)[places[one[:, 0]] == places[other[:, 1]]].reshape(-1, 2)
    numbers = lowest_connected(np.ascontiguousarray(links, np.int32), len(places))
    kept: Array = number_firsts(numbers)

    def by_value(attribute: Attribute) -> Attribute:
        return Attribute(attribute.values, first_equal_rows(attribute.values)[attribute.rows(mesh.corners)])

    return replace(
        map_attributes(mesh, by_value),
        positions=mesh.positions[kept],
        corners=numbers[mesh.corners],
        skin=mesh.skin and Skin(mesh.skin.joints[kept], mesh.skin.weights[kept]),
        morphs=tuple(each.take(kept) for each in mesh.morphs),
        shell=None,
        is_split=False,
    )
