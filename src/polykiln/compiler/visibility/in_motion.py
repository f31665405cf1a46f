"""Which of the faces that are hidden at rest some pose shows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polykiln.compiler.visibility.lookout import Lookout
from polykiln.compiler.visibility.stalls import set_apart
from polykiln.core.arrays import BOOL_1D, I32_1D, Array
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.rig import Pose
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.occluders import face_stops
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.skinning import posed_positions
from polykiln.geometry.topology import face_components

# In each pose, per square diagonal that is hidden. Half go by area, and half evenly to the patches.
_LINES_PER_AREA, _FEWEST_LINES, _MOST_LINES = 200_000, 8_000, 40_000
# A game has more poses than a file, so a smaller saving is not worth the risk.
_LEAST_SHARE = 0.05


def seen_in_motion(
    mesh: Mesh, materials: Sequence[Material], groups: I32_1D, deforms: BOOL_1D, poses: Sequence[Pose], seen: BOOL_1D
) -> BOOL_1D:
    """`groups` and `deforms` go by part. A hidden patch of which anything shows stays whole."""
    areas, seen = face_areas(mesh.positions, mesh.faces), seen.copy()
    hidden = np.flatnonzero(~seen & deforms[mesh.part_ids])
    if len(hidden) and areas.sum(where=~seen) >= _LEAST_SHARE * areas.sum():
        faces = np.flatnonzero(np.isin(groups, groups[mesh.part_ids[hidden]])[mesh.part_ids])
        own = drop_unused_vertices(
            replace(mesh, normals=None, tangents=None, colors=None, uv_sets=()).take_faces(faces)
        )
        patches = np.full(len(faces), -1)
        patches[~seen[faces]] = face_components(mesh.faces[hidden], len(mesh.positions))[0]
        patch_areas = np.maximum(np.bincount(patches[patches >= 0], areas[hidden]), 1e-30)
        claims = areas[faces] * (1 / patch_areas.sum() + 1 / (patch_areas[patches] * len(patch_areas)))
        count = np.clip(_LINES_PER_AREA * patch_areas.sum(), _FEWEST_LINES, _MOST_LINES)
        lines: Array = np.diff(np.cumsum(claims * (patches >= 0) * (count / 2)).astype(np.int64), prepend=0)
        stops = face_stops(own.material_ids, materials)
        for pose in poses:
            doubtful = np.repeat(np.arange(len(faces), dtype=np.int32), lines * ~seen[faces])
            if len(doubtful) == 0 or areas.sum(where=~seen) < _LEAST_SHARE * areas.sum():
                break
            stalls = set_apart(replace(own, positions=posed_positions(own, pose)), groups)
            lookout = Lookout(stalls.positions, own.faces, stops, reach=stalls.reach, lift=stalls.lift)
            seen[faces[np.isin(patches, patches[lookout.from_faces(doubtful).faces])]] = True
    return seen if areas.sum(where=~seen) >= _LEAST_SHARE * areas.sum() else np.ones_like(seen)
