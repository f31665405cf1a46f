"""A cave's finest mesh, and its coarser blocks against that."""

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, F64_2D, I32_2D, Array
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.terrain.caves.blocks import ABSENT, BLOCK_VOXELS, numbers_of
from polykiln.geometry.terrain.caves.choosing import choice_of
from polykiln.geometry.terrain.caves.volume import BORDER, Tree
from polykiln.geometry.topology import face_components


def chosen_triangles(tree: Tree, triangles: I32_2D, is_split: BOOL_1D) -> I32_2D:
    """Without the border's edges."""
    starts, stops = choice_of(tree, is_split).runs.T
    lengths = stops - starts
    chosen = triangles[np.arange(lengths.sum()) + np.repeat(stops - lengths.cumsum(), lengths)]
    return np.asarray(chosen[chosen[:, 2] != BORDER])


def block_errors(tree: Tree, triangles: I32_2D, places: F64_2D) -> F32_1D:
    """For each block that can be split, how far apart its level's mesh and the finest are there, in both directions.

    They are measured from the finest vertices, and from the middles of the level's triangles. What a level loses
    altogether is thinner than its voxels, so no error is counted as more than one of those.
    """
    positions, errors = (places * tree.frame[1]).astype(np.float32), np.zeros(len(tree.blocks), np.float32)
    finest = chosen_triangles(tree, triangles, tree.can_split)
    vertices, finest_bvh = np.unique(finest), build_bvh(positions, finest)
    for level in range(1, tree.blocks[0, 0] + 1):
        coarse = chosen_triangles(tree, triangles, tree.can_split & (tree.blocks[:, 0] > level))
        voxel = float(tree.frame[1].max()) * 2**level
        for probes, bvh in (
            (places[vertices], build_bvh(positions, coarse)),
            (places[coarse].mean(axis=1), finest_bvh),
        ):
            blocks = _blocks_at(tree.blocks, probes, level)
            counted = np.flatnonzero((blocks != ABSENT) & tree.can_split[blocks])
            distances = closest_points(bvh, probes[counted] * tree.frame[1], voxel).distances
            np.maximum.at(errors, blocks[counted], np.minimum(distances, voxel))
    return errors


def blocks_holding(blocks: I32_2D, places: F64_2D) -> BOOL_1D:
    numbers = [_blocks_at(blocks, places, level) for level in range(blocks[0, 0] + 1)]
    return np.isin(np.arange(len(blocks)), numbers)


def piece_boxes(positions: Array, triangles: I32_2D) -> tuple[Array, Array]:
    """The least and the greatest corner of each connected piece."""
    pieces, count = face_components(triangles, len(positions)) if len(triangles) else (np.zeros(0, np.int32), 0)
    piece_of = np.full(len(positions), -1)
    piece_of[triangles] = pieces[:, None]
    order = np.argsort(piece_of, kind="stable")
    starts, ordered = np.searchsorted(piece_of[order], np.arange(count)), positions[order]
    return np.minimum.reduceat(ordered, starts), np.maximum.reduceat(ordered, starts)


def spread(positions: F32_2D, finest: I32_2D, values: Array) -> None:
    """Gives the vertices that the finest triangles lack the values, (vertex, n), of the nearest point on those."""
    others = np.flatnonzero(np.bincount(finest.ravel(), minlength=len(positions)) == 0)
    nearest = closest_points(build_bvh(positions, finest), positions[others])
    weights = np.column_stack([1 - nearest.barycentrics.sum(axis=1), nearest.barycentrics])
    values[others] = (values[finest[nearest.faces]] * weights[:, :, None]).sum(axis=1)


def _blocks_at(blocks: I32_2D, places: F64_2D, level: int) -> Array:
    return numbers_of(np.insert(places.astype(np.int32) // (BLOCK_VOXELS << level), 0, level, axis=1), blocks)
