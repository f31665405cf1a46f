"""Gives each of LOD0's meshes its part of the cage, with its tables and its displaced materials."""

import contextlib
from dataclasses import replace

import numpy as np

from polykiln.compiler.subdiv.surface import fan_corners
from polykiln.core.arrays import I32_1D
from polykiln.core.mesh import Cage, Mesh, PolyMesh
from polykiln.core.parallel import parallel_map
from polykiln.core.scene import Scene
from polykiln.formats.cages import with_scaled_layers
from polykiln.geometry.polygons import rewound, take_polygons, without_unused_rows
from polykiln.geometry.subdivision.adaptive import TooCostly, analyse, analyse_uvs
from polykiln.pipeline.assemble import Placement, assemble
from polykiln.pipeline.parts.pieces import in_parts
from polykiln.pipeline.source import Source
from polykiln.pipeline.subdiv.authored import scale_between
from polykiln.pipeline.subdiv.chain import Subdivided


def polygon_materials(made: Subdivided, dressed: Mesh) -> I32_1D:
    ids = np.empty(made.cage.face_count, np.int32)
    ids[dressed.group_ids] = dressed.material_ids
    return ids


def with_cages(scene: Scene, made: Subdivided, dressed: Mesh, source: Source, placement: Placement) -> Scene:
    """`dressed` is `made.as_level()`, with the scene's material ids. The triangles keep the plain materials."""
    materials, relief = list(scene.materials), made.relief
    plain = polygon_materials(made, dressed)
    pairs, ids = np.unique(np.column_stack([plain, relief.layer_ids]), axis=0, return_inverse=True)
    numbers = []
    for material, own in pairs.tolist():
        numbers.append(len(materials) if relief.layers[own] else material)
        if relief.layers[own]:
            name = f"{materials[material].name or 'cage'}.displaced"
            materials.append(replace(materials[material], name=name, displacements=relief.layers[own]))
    assert made.cage.group_ids is not None
    parts = np.array([piece.part for piece in source.pieces])[made.cage.group_ids]
    whole = replace(made.cage, material_ids=np.array(numbers, np.int32)[ids], group_ids=None, skin=None, morphs=())
    placed = assemble(source.layout, placement, [in_parts(dressed, source.pieces)], (), ())

    def of_part(part: int) -> tuple[int, Cage, float] | None:
        node = source.layout.parts[part].node
        stand_in, moved = scene.nodes[node].mesh, placed.nodes[node].mesh
        if stand_in is None or moved is None:
            return None
        own, points = without_unused_rows(take_polygons(whole, np.flatnonzero(parts == part))), placed.meshes[moved]
        scale = scale_between(own.positions, points.positions)
        if not np.array_equal(own.corners[fan_corners(own)].ravel(), points.corners):
            own = rewound(own)
        colors = points.colors and own.colors
        own = replace(own, positions=points.positions, colors=colors, skin=points.skin, morphs=points.morphs)
        return stand_in, _with_tables(own), scale

    found = list(filter(None, parallel_map(of_part, np.unique(parts).tolist())))
    meshes = list(scene.meshes)
    for index, cage, _ in found:
        meshes[index] = replace(meshes[index], cage=cage)
    scene = replace(scene, meshes=tuple(meshes), materials=tuple(materials))
    return with_scaled_layers(scene, {index: scale for index, _, scale in found})


def _with_tables(mesh: PolyMesh) -> Cage:
    with contextlib.suppress(TooCostly):
        return Cage(mesh, analyse(mesh), analyse_uvs(mesh) if mesh.uv_sets else None)
    return Cage(mesh)
