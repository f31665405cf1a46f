"""Octahedral impostors: a box round the ball, in which the frames are marched as it is shaded."""

import itertools
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.core.mesh import PolyMesh
from polykiln.formats.gltf.vocabulary import IMPOSTOR_KEY

# Corner N of the box has N's bits as its x, y and z.
_SIDES = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]


@dataclass(frozen=True, eq=False)
class Impostor:
    mesh_from_impostor: F64_2D
    grid: int
    screen_coverage: float  # below which it is true to a pixel

    def box(self, cards: PolyMesh) -> PolyMesh:
        corners = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
        positions = corners @ self.mesh_from_impostor[:3, :3].T + self.mesh_from_impostor[:3, 3]
        sides = np.array(_SIDES, np.int32)[:, :: 1 if np.linalg.det(self.mesh_from_impostor) > 0 else -1]
        return PolyMesh(
            positions=positions.astype(np.float32),
            corners=sides[:, [0, 1, 2, 0, 2, 3]].reshape(-1),
            material_ids=None if cards.material_ids is None else np.full(12, cards.material_ids[0], np.int32),
        )


def impostor_of(mesh: PolyMesh) -> Impostor | None:
    """None too for a later version, or for extras that were edited out of shape: the cards then serve."""
    try:
        stated = mesh.extras[IMPOSTOR_KEY]  # type: ignore[index]
        matrix = np.array(stated["mesh_from_impostor"], np.float64).reshape(4, 4).T
        impostor = Impostor(matrix, int(stated["grid"]), float(stated["screen_coverage"]))
        is_known = stated["version"] == 1 and stated["layout"] == "octahedral"
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return (
        impostor if is_known and 2 <= impostor.grid <= 256 and mesh.face_count and np.isfinite(matrix).all() else None
    )
