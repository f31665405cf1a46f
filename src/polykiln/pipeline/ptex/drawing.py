"""Cages that wear Ptex, made ready for the renderer."""

from dataclasses import replace

import numpy as np

from polykiln.core.material import Material
from polykiln.core.mesh import Cage, PolyMesh
from polykiln.core.scene import Scene
from polykiln.core.warning_kinds import warning
from polykiln.geometry.ptex.refining import on_polygons, refined, with_face_uvs
from polykiln.pipeline.expanding.cages import cage_of
from polykiln.pipeline.ptex.expanding import ptex_meshes

# Two triangles shear a texture on a quad that is no parallelogram, so a cage with fewer corners than this is cut finer.
_FEW_CORNERS = 1 << 16
_UNTURNED = "Ptex normals and vectors are in the mesh's own axes, so they are not drawn on a cage that deforms."


def drawable(scene: Scene) -> Scene:
    """Each becomes quads with face coordinates, which stand in for it as a subdivision surface."""
    meshes, materials = list(scene.meshes), list(scene.materials)
    for index in ptex_meshes(scene):
        meshes[index] = _standing_in(cage := cage_of(meshes[index]))
        assert cage.material_ids is not None
        for number in np.unique(cage.material_ids).tolist() if cage.skin or cage.morphs else ():
            materials[number] = _without_directions(materials[number])
    warnings = [warning("ignored", _UNTURNED)] * (tuple(materials) != scene.materials)
    return replace(scene, meshes=tuple(meshes), materials=tuple(materials), warnings=(*scene.warnings, *warnings))


def _standing_in(cage: PolyMesh) -> PolyMesh:
    is_flat, levels = cage.rules is not None and cage.rules.scheme == "bilinear", 2 * (len(cage.corners) < _FEW_CORNERS)
    fine = on_polygons(cage, levels) if is_flat else refined(cage, levels)
    quads = with_face_uvs(fine.mesh, fine.faces, fine.places)
    return replace(quads, creases=None, rules=None, cage=None if is_flat else Cage(cage))


def _without_directions(material: Material) -> Material:
    normal, layers = material.normal_texture, material.displacements
    return replace(
        material,
        normal_texture=None if normal and normal.image.faces else normal,
        displacements=tuple(each for each in layers if not (each.is_vector and each.texture.image.faces)),
    )
