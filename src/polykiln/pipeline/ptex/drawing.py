"""Cages that wear Ptex, made ready for the renderer."""

from dataclasses import replace

import numpy as np

from polykiln.core.mesh import Cage, PolyMesh
from polykiln.core.scene import Scene
from polykiln.geometry.ptex.refining import by_corner, on_polygons
from polykiln.geometry.subdivision.faces import face_uvs
from polykiln.pipeline.ptex.expanding import ptex_meshes

# Two triangles shear a texture on a quad that is no parallelogram, so a cage with fewer corners than this is cut finer.
_FEW_CORNERS = 1 << 16


def drawable(scene: Scene) -> Scene:
    """Each becomes its flat polygons with face coordinates, which stand in for it as a subdivision surface."""
    meshes, materials = list(scene.meshes), list(scene.materials)
    for index in ptex_meshes(scene):
        meshes[index] = _standing_in(cage := meshes[index])
        assert cage.material_ids is not None
        # Normals in the mesh's own axes would not turn with a pose.
        for number in np.unique(cage.material_ids).tolist() if cage.skin or cage.morphs else ():
            if number >= 0 and (normal := materials[number].normal_texture) and normal.image.faces:
                materials[number] = replace(materials[number], normal_texture=None)
    return replace(scene, meshes=tuple(meshes), materials=tuple(materials))


def _standing_in(cage: PolyMesh) -> PolyMesh:
    flat = on_polygons(cage, 2 if len(cage.corners) < _FEW_CORNERS else 0)
    coordinates = by_corner(face_uvs(flat.faces[:, None], flat.places))
    is_flat = cage.rules is not None and cage.rules.scheme == "bilinear"
    uv_sets = (*flat.mesh.uv_sets, coordinates)[0], coordinates
    return replace(flat.mesh, uv_sets=uv_sets, cage=None if is_flat else Cage(cage))
