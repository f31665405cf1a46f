"""What charting needs to know of a mesh: which faces may stay joined, their shapes, and what each cut costs."""

from dataclasses import dataclass

import numpy as np

from polykiln.compiler.unwrap.groups import disjoint_pairs
from polykiln.compiler.unwrap.plane import C128_1D
from polykiln.core.arrays import F32_1D, F64_1D, F64_2D, I32_1D, I32_2D, Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.topology import NON_MANIFOLD, face_components, turned, twin_edges

# At a non-manifold edge, each face looks for its continuation among this many others.
MAX_FIN_CANDIDATES = 5
# Averaging with the neighbours this often hides a scan's noise but not its shape.
SMOOTHING_PASSES = 2
# Densities differ by no more than this factor from the mean, so that no part looks blurred beside another.
MAX_DETAIL = 2.0
# A plain patch on a busy surface keeps this share of the density that so much of the surface reaches, or looks blurred.
LEAST_OF_USUAL_DETAIL, USUAL_AREA_SHARE = 0.6, 0.6
# Files often repeat a normal for each corner. A split this slight spoils no normal map, so it needs no gutter.
MIN_HARD_EDGE_DEG = 2.0
# A cut along a sharp crease costs this share of one across a flat.
CREASE_COST = 0.35
# Integer costs end the search for a minimum cut after few steps. A mean edge on a flat costs about twice this.
COST_STEPS = 16


@dataclass(frozen=True)
class FaceGraph:
    """Half-edge and corner 3f+k both belong to face f, and the half-edge starts at the corner.

    Lengths, gradients and areas are those that the faces should have in the atlas, up to one common scale.
    """

    faces: I32_2D
    positions: F64_2D
    links: I32_1D  # per half-edge: its opposite, or -1 where a chart must end
    hard_neighbours: I32_1D  # per half-edge: the face across a hard edge, which needs another chart, or -1
    lengths: F64_1D  # per half-edge
    cut_costs: I32_1D  # per half-edge
    gradients: C128_1D  # per corner: of its barycentric weight, in the face's own plane
    areas: F64_1D
    centroids: F64_2D
    normals: F64_2D  # smoothed
    thickness: float  # no face is thinner than about this

    def links_within(self, labels: Array) -> I32_1D:
        """`links`, cut wherever the faces' labels differ."""
        return np.where(labels.take(self.links // 3) == np.repeat(labels, 3), self.links, np.int32(-1))

    def connected(self, labels: Array) -> I32_1D:
        """New labels from 0 up, one for each connected piece of each old one."""
        links, own = self.links_within(labels), np.arange(len(self.links), dtype=np.int32)
        return face_components(np.maximum(links, own).reshape(-1, 3), len(links))[0]


def face_graph(mesh: Mesh, thickening: float, detail: F32_1D | None = None) -> FaceGraph:
    """Every edge is lengthened in quadrature by `thickening` times the atlas's side.

    That gives a face without area a shape, and keeps the lengths that neighbours share equal.
    """
    positions = mesh.positions.astype(np.float64)
    corners = positions[mesh.faces]
    edges = np.roll(corners, -1, axis=1) - corners
    normals = np.cross(edges[:, 0], edges[:, 1])
    squares = np.einsum("fkc,fkc->fk", edges, edges)
    atlas_side = max(np.sqrt(np.linalg.norm(normals, axis=1).sum() / 2), np.sqrt(squares.max())) or 1.0
    thickness = thickening * float(atlas_side)
    squares += thickness**2
    gradients, areas = _shapes(squares)

    normals = _unit(normals)
    links, hard_neighbours = _links(mesh, normals)
    smooth = _unit(_blurred(normals * areas[:, None], links))
    densities = np.ones(len(areas)) if detail is None else _densities(detail, areas, links)
    lengths = np.sqrt(squares) * densities[:, None]
    return FaceGraph(
        faces=mesh.faces,
        positions=positions,
        links=links,
        hard_neighbours=hard_neighbours,
        lengths=lengths.ravel(),
        cut_costs=_cut_costs(lengths, _unit(normals + smooth), links),
        gradients=(gradients / densities[:, None]).ravel(),
        areas=areas * densities**2,
        centroids=corners.mean(axis=1),
        normals=smooth,
        thickness=thickness,
    )


def _unit(vectors: Array) -> Array:
    unit: Array = vectors / np.sqrt(np.einsum("nc,nc->n", vectors, vectors) + 1e-300)[:, None]
    return unit


def _shapes(squares: Array) -> tuple[Array, Array]:
    """Gradients and areas of the triangles with these squared sides, laid at 0, `base` and `apex`."""
    base = np.sqrt(squares[:, 0])
    along = (squares[:, 0] + squares[:, 2] - squares[:, 1]) / (2 * base)
    apex = along + 1j * np.sqrt(squares[:, 2] - along**2)
    areas = base * apex.imag / 2
    return np.stack([apex - base, -apex, base], axis=1) * (0.5j / areas)[:, None], areas


def _links(mesh: Mesh, normals: Array) -> tuple[I32_1D, I32_1D]:
    starts, ends = mesh.faces.ravel(), np.roll(mesh.faces, -1, axis=1).ravel()
    twins = twin_edges(mesh.faces, len(mesh.positions))
    _pair_fins(twins, starts, ends, normals)
    proper = np.repeat((starts != ends).reshape(-1, 3).all(axis=1), 3)
    # Faces wound against each other cannot share a chart, since one of them would be mirrored.
    joined = (twins >= 0) & (starts[twins.clip(0)] == ends) & proper & proper[twins.clip(0)]
    hard = np.zeros_like(joined)
    if mesh.normals is not None and mesh.normals.indices is not None:
        rows = mesh.normals.indices.ravel()
        edges = np.flatnonzero(joined & (rows != rows[turned(twins.clip(0))]))
        here, there = (_unit(mesh.normals.values[rows[at]].astype(float)) for at in (edges, turned(twins[edges])))
        edges = edges[np.einsum("nc,nc->n", here, there) < np.cos(np.radians(MIN_HARD_EDGE_DEG))]
        hard[edges] = hard[twins[edges]] = True
    return np.where(joined & ~hard, twins, np.int32(-1)), np.where(hard, twins // 3, np.int32(-1))


def _pair_fins(twins: I32_1D, starts: Array, ends: Array, normals: Array) -> None:
    """Where more than two faces meet, make twins of those that continue each other best."""
    fins = np.flatnonzero(twins == NON_MANIFOLD)
    if len(fins) == 0:
        return
    fins = fins[np.lexsort((np.minimum(starts, ends)[fins], np.maximum(starts, ends)[fins]))]
    steps = range(1, MAX_FIN_CANDIDATES + 1)
    first, second = np.concatenate([fins[:-step] for step in steps]), np.concatenate([fins[step:] for step in steps])
    opposed = (starts[first] == ends[second]) & (ends[first] == starts[second])
    first, second = first[opposed], second[opposed]
    agreement = np.einsum("nc,nc->n", normals[first // 3], normals[second // 3])
    chosen = disjoint_pairs(first, second, agreement, len(twins))
    twins[first[chosen]], twins[second[chosen]] = second[chosen], first[chosen]


def _blurred(values: Array, links: I32_1D) -> Array:
    neighbours = np.where(links >= 0, links, np.arange(len(links))).reshape(-1, 3) // 3
    for _ in range(SMOOTHING_PASSES):
        values = (values + sum(values.take(column, axis=0) for column in neighbours.T)) / 4
    return values


def _densities(detail: F32_1D, areas: F64_1D, links: I32_1D) -> F64_1D:
    """Smooth, so that a chart can follow them, and scaled to keep the whole area."""
    mean = np.average(detail, weights=areas)
    if not 0 < mean < np.inf:
        return np.ones(len(areas))
    wanted = np.clip(detail / mean, 1 / MAX_DETAIL, MAX_DETAIL, dtype=np.float64)
    usual = np.quantile(wanted, 1 - USUAL_AREA_SHARE, weights=areas, method="inverted_cdf")
    densities = _blurred(np.maximum(wanted, LEAST_OF_USUAL_DETAIL * usual), links)
    scaled: F64_1D = densities / np.sqrt(np.average(densities**2, weights=areas))
    return scaled


def _cut_costs(lengths: Array, normals: Array, links: I32_1D) -> I32_1D:
    """A cut adds a vertex for each edge and a gutter along its length, and shows least in a crease."""
    agreement = np.einsum("fc,fkc->fk", normals, normals[links.reshape(-1, 3) // 3]).clip(0, 1)
    visibility = CREASE_COST + (1 - CREASE_COST) * agreement**8
    costs: Array = np.ceil(COST_STEPS * (1 + np.minimum(lengths / lengths.mean(), 100)) * visibility)
    return costs.astype(np.int32).ravel()
