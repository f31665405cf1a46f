"""The artist's low poly: given the triangles, normals and tangents that it will be exported with, and nothing more."""

import re
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.bake.source import triangle_areas
from polykiln.compiler.clean.winding import flip_faces
from polykiln.core.arrays import I32_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Attribute, Mesh, PolyMesh
from polykiln.core.scene import Scene
from polykiln.formats.unit_vectors import filled, finite, has_direction, unit_rows, with_every_normal
from polykiln.geometry.compact import map_attributes
from polykiln.geometry.grouping import first_equal_rows
from polykiln.geometry.sampling import face_normals
from polykiln.geometry.tangents import mikk_tangents
from polykiln.geometry.triangulate import as_polymesh, triangulate
from polykiln.pipeline.flatten import Flattened, flatten
from polykiln.pipeline.names import listed
from polykiln.pipeline.rebake.tags import names_of

_COLLISION = re.compile(r"U(CX|BX|SP|CP)_")
# Normals that part by less than 15 degrees leave a line too faint to see.
_HARD_COSINE = np.cos(np.radians(15))
_UNCUT = (
    "It has no normals, so its sharp edges were made hard. Some have no UV cut, and will show as lines. "
    "Export it with normals that are hard only along UV cuts."
)


@dataclass(frozen=True)
class LowPoly:
    scene: Scene  # its meshes are triangles
    flat: Flattened
    kept: I32_1D  # the faces of `flat` that are baked
    mesh: Mesh  # those faces, in the frame of `flat` and fit to aim rays from
    names: list[list[str]]  # of each part
    warnings: list[str]


def prepare_low(scene: Scene) -> LowPoly:
    drawn = {node.mesh for node in scene.nodes}
    meshes = tuple(_completed(mesh) if index in drawn else mesh for index, mesh in enumerate(scene.meshes))
    guessed = [made for own, made in zip(scene.meshes, meshes, strict=True) if made.normals and not own.normals]
    scene = replace(scene, meshes=meshes)
    flat = flatten(scene)
    mesh = flat.mesh
    names = [names_of(scene.nodes, part.node, part.mesh_name) for part in flat.layout.parts]
    is_collision = np.array([bool(_COLLISION.match(own)) for own, *_ in names])
    uv_areas = triangle_areas(mesh.uv_sets[0].values[mesh.uv_sets[0].rows(mesh.faces)]) if mesh.uv_sets else None
    is_sound = np.isfinite(mesh.positions[mesh.faces]).all(axis=(1, 2))
    is_unwrapped = np.bincount(mesh.part_ids, is_sound & (uv_areas is not None and uv_areas > 0), len(names)) > 0
    is_baked = is_unwrapped & ~is_collision
    if not is_baked.any():
        cause = "its UVs have no area" if mesh.uv_sets else "it has no UVs"
        raise PolykilnError(
            f"{cause}, so there is nothing to bake into. Unwrap it, check that HIGH comes before LOW, "
            "or let polykiln build make a low poly."
        )
    warnings = list(scene.warnings)
    if bare := [names[part][0] for part in np.flatnonzero(~is_unwrapped & ~is_collision)]:
        warnings.append(f"These parts have no UVs, and were not baked: {listed(bare)}.")
    if any(node.lods for node in scene.nodes):
        warnings.append("Only the finest level was baked, and the GLB holds it alone.")
    if any(_is_hard_inside_an_island(triangulate(each)) for each in guessed):
        warnings.append(_UNCUT)
    kept = np.flatnonzero(is_baked[mesh.part_ids] & is_sound).astype(np.int32)
    return LowPoly(scene, flat, kept, _for_aiming(mesh.take_faces(kept)), names, warnings)


def _completed(polygons: PolyMesh) -> PolyMesh:
    """In the mesh's own space, as an exporter would."""
    if not polygons.triangle_count:
        return polygons
    mesh = triangulate(polygons)
    if mesh.uv_sets:
        mesh = with_every_normal(replace(mesh, tangents=mesh.normals and mesh.tangents))
        mesh = replace(mesh, uv_sets=tuple(replace(uvs, values=finite(uvs.values)) for uvs in mesh.uv_sets))
        if mesh.tangents is None or not has_direction(mesh.tangents.values[:, :3]).all():
            made = mikk_tangents(replace(mesh, positions=finite(mesh.positions)))
            mesh = replace(mesh, tangents=filled(mesh.tangents, made, mesh.faces))
    return replace(as_polymesh(mesh), name=polygons.name, extras=polygons.extras)


def _is_hard_inside_an_island(mesh: Mesh) -> bool:
    """Whether two corners share a vertex and a UV, and so texels, but not a normal."""
    assert mesh.normals
    uvs, normals = (each.values[each.rows(mesh.faces).ravel()] for each in (mesh.uv_sets[0], mesh.normals))
    firsts = first_equal_rows(uvs, mesh.faces.ravel())
    return bool((np.vecdot(normals, normals[firsts]) < _HARD_COSINE).any())


def _for_aiming(mesh: Mesh) -> Mesh:
    """Rays must agree across seams, where files split vertices, and leave from the side that the normals are on."""
    assert mesh.normals and mesh.tangents
    mesh = replace(mesh, normals=_unit(mesh.normals), tangents=_unit(mesh.tangents), colors=None)
    faces = mesh.faces
    mesh = map_attributes(
        replace(mesh, uv_sets=mesh.uv_sets[:1]), lambda each: Attribute(each.values, each.rows(faces))
    )
    corners = mesh.positions[faces.ravel()]
    firsts = first_equal_rows(corners, np.repeat(mesh.part_ids, 3))
    used, welded = np.unique(firsts, return_inverse=True)
    mesh = replace(mesh, positions=corners[used], faces=welded.astype(np.int32).reshape(-1, 3))
    assert mesh.normals
    shading: Array = mesh.normals.values[mesh.normals.rows(mesh.faces)]
    backward = (np.vecdot(shading, face_normals(mesh.positions, mesh.faces)[:, None]) < 0).all(axis=1)
    return flip_faces(mesh, backward) if backward.any() else mesh


def _unit(directions: Attribute) -> Attribute:
    values = directions.values
    return replace(
        directions, values=np.hstack([unit_rows(values[:, :3]), np.where(values[:, 3:] < 0, -1, 1)], dtype="f4")
    )
