"""Patches: the faces that are joined across edges which only two faces share."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_2D, F64_1D, F64_2D, I32_1D, I32_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges, run_ranges
from polykiln.geometry.grouping import number_firsts, numbers_below, rows_where, take_rows
from polykiln.geometry.union_find import join_shared_sets, point_at_roots
from polykiln.geometry.vectors import add, add_scaled, area_normal, dot, length, load_face

# Beyond this many patches, the smallest are lumped into the last one: it bounds memory and the rays that they need.
_MOST_PATCHES = 200_000
_FACES_PER_TASK = 262_144


@dataclass(frozen=True)
class Patches:
    """Measured as if the `reversed` faces had been flipped."""

    labels: I32_1D  # per face
    reversed: BOOL_1D  # per face: wound against its patch's first face
    parts: I32_1D
    areas: F64_1D
    reversed_areas: F64_1D
    openings: F64_1D  # the length of the summed area vectors: how much of one side is open
    volumes: F64_1D  # signed, between the patch and its centroid
    closed: BOOL_1D


def find_patches(mesh: Mesh, twins: I32_1D) -> Patches:
    face_count = len(mesh.faces)
    labels, reversed_faces, count = _orient(mesh.faces.reshape(-1), twins)
    if count > _MOST_PATCHES:
        ranks = np.full(count, _MOST_PATCHES - 1, np.int32)
        ranks[np.argsort(-np.bincount(labels), kind="stable")[:_MOST_PATCHES]] = np.arange(_MOST_PATCHES)
        take_rows(ranks, labels, out=labels)
        count = _MOST_PATCHES

    def measure(span: tuple[int, int]) -> Array:
        sums = np.zeros((count, 10))
        _measure(*span, mesh.positions, mesh.faces, twins.reshape(-1, 3), labels, reversed_faces, sums)
        return sums

    sums = sum(parallel_map(measure, ranges(face_count, max(_FACES_PER_TASK, 8 * count))), np.zeros((count, 10)))
    vectors, moments, (areas, reversed_areas, cones, open_faces) = sums[:, :3] / 2, sums[:, 3:6], sums[:, 6:].T
    centroids = moments / np.maximum(3 * areas, 1e-300)[:, None]
    volumes = cones / 6 - (centroids * vectors).sum(axis=1) / 3
    parts = np.zeros(count, np.int32)
    if count > 1 and mesh.part_ids.any():
        parts.put(labels, mesh.part_ids)
    openings = np.linalg.norm(vectors, axis=1)
    return Patches(labels, reversed_faces, parts, areas, reversed_areas, openings, volumes, open_faces == 0)


def _orient(vertices: I32_1D, twins: I32_1D) -> tuple[I32_1D, BOOL_1D, int]:
    """Each face's patch and whether it is reversed, and the number of patches.

    Faces that agree are joined into regions first, and only whole regions are reversed. Otherwise one twisted
    handle, which no winding suits, could turn half of a scan.
    """
    face_count = len(vertices) // 3
    regions, disagreeing = numbers_below(face_count), np.zeros(len(vertices), np.bool_)
    run_ranges(_join_agreeing, face_count, vertices, twins, regions, disagreeing)
    region_count = len(number_firsts(point_at_roots(regions)))
    edges = rows_where(np.asarray, disagreeing)
    if len(edges) == 0:
        return regions, np.zeros(face_count, np.bool_), region_count
    opposed = take_rows(regions, np.stack([edges, take_rows(twins, edges)], axis=1) // 3)
    links, is_reversed = 2 * numbers_below(region_count), np.empty(region_count, np.bool_)
    count = _join_opposed(opposed, links, is_reversed)
    reversed_faces = take_rows(is_reversed, regions)
    return take_rows(links, regions, out=regions), reversed_faces, count


@kernel
def _join_agreeing(
    start: int, stop: int, vertices: I32_1D, twins: I32_1D, regions: I32_1D, disagreeing: BOOL_1D
) -> None:
    for edge in range(3 * start, 3 * stop):
        twin = twins[np.uint64(edge)]
        if np.uint64(twin) < np.uint64(edge):
            if vertices[np.uint64(edge)] == vertices[np.uint32(twin)]:
                disagreeing[edge] = True
            else:
                join_shared_sets(regions, edge // 3, twin // 3)


@inline
def _find(links: Array, region: int) -> int:
    """A link is twice a lower region, plus one if the two are wound against each other. Gives the link to the root."""
    turned = 0
    while links[region] >> 1 != region:
        links[region] = links[links[region] >> 1] ^ (links[region] & 1)
        turned ^= links[region] & 1
        region = links[region] >> 1
    return 2 * region + turned


@kernel
def _join_opposed(opposed: I32_2D, links: I32_1D, is_reversed: BOOL_1D) -> int:
    """Leaves each region's patch in `links`, and gives the number of patches."""
    for pair in range(len(opposed)):
        one, other = _find(links, opposed[pair, 0] + 0), _find(links, opposed[pair, 1] + 0)
        if one >> 1 != other >> 1:
            links[max(one, other) >> 1] = min(one, other) & -2 | (one ^ other ^ 1) & 1
    count = 0
    for region in range(len(links)):
        parent = links[region] >> 1
        if parent == region:
            links[region], is_reversed[region] = count, False
            count += 1
        else:
            links[region], is_reversed[region] = links[parent], is_reversed[parent] != bool(links[region] & 1)
    return count


@kernel
def _measure(
    start: int,
    stop: int,
    positions: F32_2D,
    faces: I32_2D,
    twins: I32_2D,
    labels: I32_1D,
    reversed_faces: BOOL_1D,
    sums: F64_2D,
) -> None:
    # Sums stay in registers for as long as the patch stays the same.
    face = start
    while face < stop:
        patch, vector, moment = labels[face], (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
        areas = reversed_areas = cones = 0.0
        open_faces = 0
        while face < stop and labels[np.uint64(face)] == patch:
            a, b, c = load_face(positions, faces, face)
            normal, is_reversed = area_normal(a, b, c), reversed_faces[np.uint64(face)]
            area, sign = 0.5 * length(normal), -1.0 if is_reversed else 1.0
            vector, moment = add_scaled(vector, normal, sign), add_scaled(moment, add(add(a, b), c), area)
            areas, reversed_areas = areas + area, reversed_areas + area * is_reversed
            cones += sign * dot(a, normal)
            open_faces += (twins[face, 0] | twins[face, 1] | twins[face, 2]) < 0
            face += 1
        found = (*vector, *moment, areas, reversed_areas, cones, float(open_faces))
        for column in range(len(found)):
            sums[patch, column] += found[column]
