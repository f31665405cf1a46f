"""Measures an atlas by exact geometry on pairs of triangles, with no code from the unwrapper."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components


def uv_corners(mesh):
    uvs = mesh.uv_sets[0]
    return uvs.values[uvs.rows(mesh.faces)].astype(np.float64)


def cross(a, b):
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def uv_areas(mesh):
    """Positive where the face is not mirrored, given that v runs down."""
    corners = uv_corners(mesh)
    return cross(corners[:, 2] - corners[:, 0], corners[:, 1] - corners[:, 0]) / 2


def surface_areas(mesh):
    corners = mesh.positions[mesh.faces].astype(np.float64)
    return np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) / 2


def scales(mesh):
    """Per face: the larger and the smaller of its lengths in the atlas, for a unit length on the surface."""
    flat, solid = uv_corners(mesh), mesh.positions[mesh.faces].astype(np.float64)
    surface_from_atlas = np.linalg.solve(flat[:, 1:] - flat[:, :1], solid[:, 1:] - solid[:, :1])
    return 1 / np.linalg.svd(surface_from_atlas, compute_uv=False)[:, ::-1]


def stretch(mesh):
    """Sander's L2 stretch, which is 1 for an isometry at any scale."""
    areas = surface_areas(mesh)
    return np.sqrt(np.average((scales(mesh) ** -2).mean(axis=1), weights=areas) * uv_areas(mesh).sum() / areas.sum())


def corner_ids(mesh):
    """Equal for the corners that share a vertex and a place in an atlas."""
    keys = np.c_[mesh.faces.ravel(), np.repeat(mesh.material_ids, 3), uv_corners(mesh).reshape(-1, 2)]
    return np.unique(keys, axis=0, return_inverse=True)[1].reshape(-1, 3)


def islands(mesh):
    ids = corner_ids(mesh)
    edges = coo_matrix((np.ones(2 * len(ids)), (np.repeat(ids[:, 0], 2), ids[:, 1:].ravel())), (ids.max() + 1,) * 2)
    return connected_components(edges, directed=False)[1][ids[:, 0]]


def _near_pairs(mesh, reach):
    """All pairs of faces in one atlas whose boxes are within `reach`."""
    corners = uv_corners(mesh)
    corners[:, :, 0] += 2 * mesh.material_ids[:, None]
    low, high = corners.min(axis=1), corners.max(axis=1) + reach
    order = np.argsort(low[:, 0])
    stops = np.searchsorted(low[order, 0], high[order, 0], side="right")
    counts = stops - np.arange(len(order)) - 1
    faces = np.repeat(order, counts)
    others = order[np.arange(counts.sum()) + np.repeat(stops - counts.cumsum(), counts)]
    is_near = (low[others, 1] <= high[faces, 1]) & (high[others, 1] >= low[faces, 1])
    return np.c_[faces[is_near], others[is_near]]


def _depths(triangles, others):
    """How far each other triangle reaches past the edge that keeps it out best."""
    edges = np.roll(triangles, -1, axis=1) - triangles
    inwards = cross(edges[:, :, None], others[:, None] - triangles[:, :, None])
    inwards *= np.sign(cross(edges[:, 0], edges[:, 1]))[:, None, None]
    return (inwards.max(axis=2) / np.linalg.norm(edges, axis=2)).min(axis=1)


def _distances(triangles, others):
    edges = (np.roll(triangles, -1, axis=1) - triangles)[:, :, None]
    offsets = others[:, None] - triangles[:, :, None]
    along = ((offsets * edges).sum(-1) / (edges * edges).sum(-1)).clip(0, 1)
    return np.linalg.norm(offsets - along[..., None] * edges, axis=-1).min(axis=(1, 2))


def overlap_and_gap(mesh, reach):
    """How deep any two faces overlap, and how near two islands come, up to `reach`."""
    pairs = _near_pairs(mesh, reach)
    first, second = uv_corners(mesh)[pairs.T]
    depth = np.minimum(_depths(first, second), _depths(second, first)).max(initial=0)
    apart = np.not_equal(*islands(mesh)[pairs.T])
    first, second = first[apart], second[apart]
    return depth, np.minimum(_distances(first, second), _distances(second, first)).min(initial=reach)


def assert_sound(result, size):
    """Whatever must hold for every atlas."""
    mesh, gutter = result.mesh, result.gutter_texels / size
    depth, gap = overlap_and_gap(mesh, 2 * gutter)
    assert depth < 1e-9
    assert gap >= gutter
    assert uv_areas(mesh).min() > 0
    assert gutter / 2 <= uv_corners(mesh).min() <= uv_corners(mesh).max() <= 1 - gutter / 2
    assert islands(mesh).max() + 1 == result.charts
    assert np.isclose(uv_areas(mesh).sum() / (mesh.material_ids.max() + 1), result.used_share)
