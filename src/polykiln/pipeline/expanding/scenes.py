"""Which meshes of a scene are subdivided, and how."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.mesh import PolyMesh
from polykiln.core.scene import Scene
from polykiln.formats.images import decode_image
from polykiln.geometry.subdivision.uniform import subdivide
from polykiln.pipeline.expanding.cages import cage_of
from polykiln.pipeline.expanding.displaced_assets import MAX_TRIANGLES, expanded
from polykiln.pipeline.expanding.displaced_cages import (
    Sampler,
    corner_tangents,
    displaced_positions,
    image_sampler,
    resting_layers,
    with_own_normals,
)
from polykiln.pipeline.expanding.maps import with_cage_layers
from polykiln.pipeline.options.subdivision import SubdivisionOptions
from polykiln.pipeline.ptex import has_ptex
from polykiln.pipeline.set_aside import set_aside


def subdivided_scene(
    scene: Scene,
    levels: int,
    options: SubdivisionOptions,
    *,
    unit: str | None = None,
    limit: bool = True,
    normals: bool = True,
    keeps_normal_maps: bool = True,
    morphs_normals: bool = False,
) -> Scene:
    """With no displacement left to apply. The defaults give a high poly.

    Of a built asset, only the meshes that have a cage or are displaced change. Of any other scene, all that are drawn.
    Without `limit` or `normals`, only meshes that had normals get them.
    Without `morphs_normals`, the same goes for morph targets.
    """
    if has_ptex(scene):
        from polykiln.pipeline.ptex.expanding import subdivided

        bare = functools.partial(subdivided_scene, limit=limit, normals=normals, keeps_normal_maps=keeps_normal_maps)
        return subdivided(scene, levels, options, bare)
    nodes = set_aside(scene)[0].nodes
    drawn = [index for node in nodes if node.mesh is not None for index in (node.mesh, *node.lods)]
    drawn = [index for index in drawn if scene.meshes[index].face_count]
    flat = {index for index in set(drawn) if _is_displaced_asset(scene.meshes[index], scene.materials)}
    smooth = {index for index in drawn if scene.meshes[index].cage} or (set() if flat else set(drawn))
    count = sum(
        scene.meshes[index].triangle_count * 4**levels
        if index in flat
        else _triangle_count(scene.meshes[index], levels)
        for index in drawn
        if index in flat or index in smooth
    )
    if count > MAX_TRIANGLES:
        raise PolykilnError(
            f"--subdivide {levels} would make {count:,} triangles, and the limit is {MAX_TRIANGLES:,}. Lower it."
        )
    scene = with_cage_layers(scene, options, unit)
    meshes, decode, warnings = list(scene.meshes), functools.cache(decode_image), list(scene.warnings)
    for index in flat:
        meshes[index] = expanded(meshes[index], scene.materials, decode, 2**levels, keeps_normal_maps)
    for index in smooth:
        cage = cage_of(meshes[index])
        if cage.rules and cage.rules.scheme == "loop":
            warnings.append(
                "Meshes that ask for Loop's scheme were subdivided by Catmull-Clark, which differs a little."
            )
        if morphs_normals:
            cage = replace(cage, morphs=tuple(replace(each, normals=0 * each.positions) for each in cage.morphs))
        switches = {"limit": limit, "normals": normals or bool(cage.normals), "keeps_normal_maps": keeps_normal_maps}
        meshes[index] = smooth_mesh(cage, levels, scene.materials, image_sampler(decode), **switches)
    if not any(meshes[index].face_count for index in drawn):
        raise PolykilnError(
            "all its faces are holes, or on a border whose rule is 'none'. Choose another boundary rule."
        )
    materials = tuple(replace(material, displacements=()) for material in scene.materials)
    return replace(scene, meshes=tuple(meshes), materials=materials, warnings=tuple(dict.fromkeys(warnings)))


def smooth_mesh(
    cage: PolyMesh,
    levels: int,
    materials: Sequence[Material],
    sample: Sampler,
    *,
    limit: bool = True,
    normals: bool = True,
    keeps_normal_maps: bool = True,
) -> PolyMesh:
    """Quads, of one level or more. Displacement always starts from the limit surface."""
    used = _materials_of(cage, materials)
    layers = [layer for material in used for layer in resting_layers(material, cage)]
    bumps = [each.normal_texture for each in used if each.normal_texture and keeps_normal_maps and cage.uv_sets]
    quads = subdivide(cage, levels, limit=limit or bool(layers), normals=normals)
    if limit or layers:  # it is no cage any more
        quads = replace(quads, creases=None, rules=None)
    framed = [*bumps, *(layer.texture for layer in layers if layer.is_vector and not layer.texture.image.faces)]
    if framed and quads.normals and quads.face_count:
        quads = replace(quads, tangents=corner_tangents(quads, min(framed[0].uv_set, len(quads.uv_sets) - 1)))
    if not layers or not quads.face_count:
        return quads
    quads = replace(quads, positions=displaced_positions(quads, materials, sample))
    # A normal map is relative to the smooth surface. Without one, that surface's normals would hide all the detail.
    return quads if bumps else with_own_normals(quads)


def _materials_of(mesh: PolyMesh, materials: Sequence[Material]) -> list[Material]:
    return [] if mesh.material_ids is None else [materials[each] for each in np.unique(mesh.material_ids) if each >= 0]


def _is_displaced_asset(mesh: PolyMesh, materials: Sequence[Material]) -> bool:
    layers = [layer for material in _materials_of(mesh, materials) for layer in material.displacements]
    return mesh.cage is None and any(not layer.texture.image.faces for layer in layers)


def _triangle_count(mesh: PolyMesh, levels: int) -> int:
    return len((mesh.cage.mesh if mesh.cage else mesh.uncut or mesh).corners) << (2 * levels - 1)
