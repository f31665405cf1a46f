"""The artist's low poly: given the triangles, normals and tangents that it will be exported with, and nothing more."""

from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.bake.source import triangle_areas
from polykiln.compiler.clean.winding import flip_faces
from polykiln.core.arrays import I32_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Attribute, Mesh, PolyMesh
from polykiln.core.scene import Scene
from polykiln.formats.unit_vectors import filled, finite, has_direction, unit_rows
from polykiln.geometry.compact import map_attributes
from polykiln.geometry.grouping import first_equal_rows
from polykiln.geometry.sampling import face_normals
from polykiln.geometry.tangents import mikk_tangents
from polykiln.geometry.triangulate import as_polymesh, triangulate
from polykiln.pipeline.collision_names import is_plainly_collision
from polykiln.pipeline.flatten import Flattened, flatten
from polykiln.pipeline.names import listed
from polykiln.pipeline.rebake.guessed_normals import guess_normals
from polykiln.pipeline.rebake.tags import names_of

_UNCUT = (
    "It has no normals, and sharp edges with no UV cut, which were made smooth. The normal map suits the GLB's "
    "normals: use the GLB, or export LOW with normals."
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
    completed = [_completed(mesh) if index in drawn else (mesh, False) for index, mesh in enumerate(scene.meshes)]
    scene = replace(scene, meshes=tuple(mesh for mesh, _ in completed))
    flat = flatten(scene)
    mesh = flat.mesh
    names = [names_of(scene.nodes, part.node, part.mesh_name) for part in flat.layout.parts]
    is_collision = np.array([is_plainly_collision(own) for own, *_ in names])
    is_collision &= not is_collision.all()  # as in a build, a file that holds nothing else is itself the model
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
    if any(is_smoothed for _, is_smoothed in completed):
        warnings.append(_UNCUT)
    kept = np.flatnonzero(is_baked[mesh.part_ids] & is_sound).astype(np.int32)
    return LowPoly(scene, flat, kept, _for_aiming(mesh.take_faces(kept)), names, warnings)


def _completed(polygons: PolyMesh) -> tuple[PolyMesh, bool]:
    """In the mesh's own space, as an exporter would. Also whether a sharp edge had to be made smooth."""
    if not polygons.triangle_count:
        return polygons, False
    mesh, is_smoothed = triangulate(polygons), False
    if mesh.uv_sets:
        mesh = replace(mesh, uv_sets=tuple(replace(uvs, values=finite(uvs.values)) for uvs in mesh.uv_sets))
        if mesh.normals is None or not has_direction(mesh.normals.values).all():
            guessed, is_smoothed = guess_normals(mesh)
            is_smoothed &= mesh.normals is None
            normals = filled(mesh.normals, guessed, mesh.faces)
            mesh = replace(mesh, normals=normals, tangents=mesh.normals and mesh.tangents)
        if mesh.tangents is None or not has_direction(mesh.tangents.values[:, :3]).all():
            made = mikk_tangents(replace(mesh, positions=finite(mesh.positions)))
            mesh = replace(mesh, tangents=filled(mesh.tangents, made, mesh.faces))
    return replace(as_polymesh(mesh), name=polygons.name, extras=polygons.extras), is_smoothed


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
