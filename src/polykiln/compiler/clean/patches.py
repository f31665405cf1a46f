"""Patches: the faces that are joined across edges which only two faces share."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_2D, F64_1D, F64_2D, I32_1D, I32_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges, run_ranges
from polykiln.geometry.grouping import take_rows
from polykiln.geometry.vectors import add, add_scaled, area_normal, dot, length, load, store

# Beyond this many patches, the smallest are lumped into the last one: it bounds memory and the rays that they need.
_MOST_PATCHES = 200_000
_FACES_PER_TASK = 262_144


@dataclass(frozen=True)
class Patches:
    """Measured as if the `reversed` faces had been flipped."""

    labels: I32_1D  # per face
    reversed: BOOL_1D  # per face: wound against its patch's first face
    areas: F64_1D
    reversed_areas: F64_1D
    openings: F64_1D  # the length of the summed area vectors: how much of one side is open
    volumes: F64_1D  # signed, between the patch and its centroid
    closed: BOOL_1D


def find_patches(mesh: Mesh, twins: I32_1D) -> Patches:
    face_count, vertices = len(mesh.faces), mesh.faces.reshape(-1)
    links = np.arange(0, 2 * face_count, 2, dtype=np.int32)
    crossing = np.zeros(face_count, np.bool_)
    run_ranges(_link, face_count, vertices, twins, False, crossing, links, grain=_FACES_PER_TASK)
    _link(0, face_count, vertices, twins, True, crossing, links)
    reversed_faces = crossing
    count = _label(links, reversed_faces)
    if count > _MOST_PATCHES:
        ranks = np.full(count, _MOST_PATCHES - 1, np.int32)
        ranks[np.argsort(-np.bincount(links), kind="stable")[:_MOST_PATCHES]] = np.arange(_MOST_PATCHES)
        take_rows(ranks, links, out=links)
        count = _MOST_PATCHES

    def measure(span: tuple[int, int]) -> Array:
        sums = np.zeros((count, 10))
        _measure(*span, mesh.positions, mesh.faces, twins, links, reversed_faces, sums)
        return sums

    sums = sum(parallel_map(measure, ranges(face_count, max(_FACES_PER_TASK, 8 * count))), np.zeros((count, 10)))
    vectors, moments, (areas, reversed_areas, cones, open_faces) = sums[:, :3] / 2, sums[:, 3:6], sums[:, 6:].T
    centroids = moments / np.maximum(3 * areas, 1e-300)[:, None]
    volumes = cones / 6 - (centroids * vectors).sum(axis=1) / 3
    return Patches(
        links, reversed_faces, areas, reversed_areas, np.linalg.norm(vectors, axis=1), volumes, open_faces == 0
    )


@inline
def _find(links: Array, face: int) -> int:
    """A link is twice a lower face, plus one if the two are wound against each other. Gives the link to the root."""
    turned = 0
    while links[face] >> 1 != face:
        links[face] = links[links[face] >> 1] ^ (links[face] & 1)
        turned ^= links[face] & 1
        face = links[face] >> 1
    return 2 * face + turned


@kernel
def _link(
    start: int, stop: int, vertices: I32_1D, twins: I32_1D, across: bool, crossing: BOOL_1D, links: I32_1D
) -> None:
    """Join faces within the span, and mark those with a neighbour before it; or, if `across`, join the marked."""
    for face in range(start, stop):
        if across and not crossing[face]:
            continue
        for edge in range(3 * face, 3 * face + 3):
            twin = twins[edge]
            if twin < 0 or twin > edge:
                continue
            if twin < 3 * start:
                crossing[face] = True
                continue
            mine, theirs = _find(links, face), _find(links, twin // 3)
            if mine >> 1 != theirs >> 1:
                turned = (mine ^ theirs ^ (vertices[edge] == vertices[twin])) & 1
                links[max(mine, theirs) >> 1] = min(mine, theirs) & -2 | turned


@kernel
def _label(links: I32_1D, reversed_faces: BOOL_1D) -> int:
    """Replace links by labels. A link always points back, to a face that is done."""
    count = 0
    for face in range(len(links)):
        parent = links[face] >> 1
        if parent == face:
            links[face], reversed_faces[face] = count, False
            count += 1
        else:
            links[face], reversed_faces[face] = links[parent], reversed_faces[parent] != bool(links[face] & 1)
    return count


@kernel
def _measure(
    start: int,
    stop: int,
    positions: F32_2D,
    faces: I32_2D,
    twins: I32_1D,
    labels: I32_1D,
    reversed_faces: BOOL_1D,
    sums: F64_2D,
) -> None:
    moments = sums[:, 3:]
    for face in range(start, stop):
        a, b, c = load(positions, faces[face, 0]), load(positions, faces[face, 1]), load(positions, faces[face, 2])
        normal, patch = area_normal(a, b, c), labels[face]
        area, sign = 0.5 * length(normal), -1.0 if reversed_faces[face] else 1.0
        store(sums, patch, add_scaled(load(sums, patch), normal, sign))
        store(moments, patch, add_scaled(load(moments, patch), add(add(a, b), c), area))
        sums[patch, 6] += area
        sums[patch, 7] += area * reversed_faces[face]
        sums[patch, 8] += sign * dot(a, normal)
        sums[patch, 9] += (twins[3 * face] | twins[3 * face + 1] | twins[3 * face + 2]) < 0
