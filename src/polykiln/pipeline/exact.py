"""Gives locked vertices back the very coordinates that the source has, which the working frame's float32 rounded."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F32_2D, F64_2D, Array
from polykiln.core.scene import Scene
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.closest import closest_points

# In diagonals: a few steps of float32.
_ROUNDING = 1e-6
# A mirrored half may lie this far from the vertices that it stands for.
_REACH = 3e-5
# What float64 leaves of a zero, as a share of the numbers that cancelled.
_NOISE = 1e-13


def unrounded(points: F32_2D, source: Scene, working_from_roots: F64_2D) -> F64_2D:
    """The source's vertices that are at `points`, in the working frame but in float64."""
    if len(points) == 0:
        return np.zeros((0, 3))
    index, found = _index(points), []
    for node, roots_from_node in zip(source.nodes, source.scene_from_nodes(), strict=True):
        if node.mesh is not None:
            vertices = _moved(source.meshes[node.mesh].positions, working_from_roots @ roots_from_node)
            vertices = vertices[np.isfinite(vertices).all(axis=1)]
            found.append(vertices[closest_points(index, vertices, _ROUNDING).faces >= 0])
    return np.concatenate(found)


def with_exact_vertices(asset: Scene, exact: F64_2D, output_from_working: F64_2D) -> Scene:
    """At every level, a vertex that is at one of the `exact` points becomes that point."""
    if len(exact) == 0:
        return asset
    index, meshes = _index(exact), list(asset.meshes)
    for node, output_from_node in zip(asset.nodes, asset.scene_from_nodes(), strict=True):
        if node.mesh is None:
            continue
        node_from_working = np.linalg.solve(output_from_node, output_from_working)
        for number in (node.mesh, *node.lods):
            positions = meshes[number].positions.copy()
            found = closest_points(index, _moved(positions, np.linalg.inv(node_from_working)), _REACH).faces
            wanted = _moved(exact[found[found >= 0]], node_from_working)
            wanted[np.abs(wanted) < _NOISE * np.abs(node_from_working[:3]).max()] = 0
            positions[found >= 0] = wanted
            meshes[number] = replace(meshes[number], positions=positions)
    return replace(asset, meshes=tuple(meshes))


def _index(points: Array) -> Bvh:
    alone = np.repeat(np.arange(len(points), dtype=np.int32)[:, None], 3, axis=1)
    return build_bvh(np.ascontiguousarray(points, np.float32), alone)


def _moved(points: Array, matrix: F64_2D) -> F64_2D:
    moved: F64_2D = points.astype(np.float64) @ matrix[:3, :3].T + matrix[:3, 3]
    return moved
