"""A scene's meshes as the one cage that a set of .ptx files covers."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F64_2D, Array
from polykiln.core.mesh import Creases, PolyMesh, Rules
from polykiln.core.scene import Scene
from polykiln.geometry.polygons import face_sizes, face_starts_of, rewound
from polykiln.pipeline.expanding.cages import cage_of
from polykiln.pipeline.set_aside import set_aside
from polykiln.pipeline.transforms import similarity

_APART = (
    "Its parts have transforms of their own, so heights and normals in the .ptx files are in the scene's axes and "
    "metres. They suit the cage that those files hold."
)


def joined_cage(scene: Scene) -> tuple[PolyMesh, F64_2D, list[str]]:
    """With the matrix that places it, and warnings. It is in its meshes' own space if they share an even one."""
    nodes, matrices = set_aside(scene)[0].nodes, scene.scene_from_nodes()
    placed = sorted((node.mesh, index) for index, node in enumerate(nodes) if node.mesh is not None)
    placed = [(mesh, index) for mesh, index in placed if scene.meshes[mesh].face_count]
    cages, shared = [cage_of(scene.meshes[mesh]) for mesh, _ in placed], matrices[placed[0][1]]
    if not _is_even(shared[:3, :3]):
        shared = np.eye(4)
    moves = [np.linalg.solve(shared, matrices[index]) for _, index in placed]
    cages = [rewound(cage) if np.linalg.det(move) < 0 else cage for cage, move in zip(cages, moves, strict=True)]
    points = [cage.positions @ move[:3, :3].T + move[:3, 3] for cage, move in zip(cages, moves, strict=True)]
    first_vertices, first_faces = (np.cumsum([0, *each]) for each in (map(len, points), (c.face_count for c in cages)))

    def joined(rows: list[Array], dtype: type = np.int32) -> Array:
        return np.concatenate(rows).astype(dtype)

    creased = [(cage.creases, first) for cage, first in zip(cages, first_vertices, strict=False) if cage.creases]
    rules = [cage.rules or Rules() for cage in cages]
    holes = joined([each.holes + first for each, first in zip(rules, first_faces, strict=False)])
    cage = PolyMesh(
        positions=joined(points, np.float32),
        corners=joined([cage.corners + first for cage, first in zip(cages, first_vertices, strict=False)]),
        face_starts=face_starts_of(joined(list(map(face_sizes, cages)))),
        rules=replace(rules[0], holes=holes),
        creases=Creases(
            joined([each.edges + first for each, first in creased]),
            joined([each.edge_sharpness for each, _ in creased], np.float32),
            joined([each.vertices + first for each, first in creased]),
            joined([each.vertex_sharpness for each, _ in creased], np.float32),
        )
        if creased
        else None,
    )
    is_apart = any(not np.allclose(move[:3, :3], np.eye(3), atol=1e-5) for move in moves)
    return cage, similarity(1.0, scene.origin) @ shared, [_APART] * is_apart


def _is_even(linear: F64_2D) -> bool:
    stretches = np.linalg.svd(linear, compute_uv=False)
    return bool(np.linalg.det(linear) > 0 and stretches[2] > 0.9999 * stretches[0])
