"""A source that is a cage already: how to tell, and its polygons in the working frame."""

import math
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.subdiv.winding import turned_round
from polykiln.core.arrays import I32_1D, Array
from polykiln.core.material import Displacement, wears_ptex
from polykiln.core.mesh import Attribute, Creases, Mesh, PolyMesh, Rules
from polykiln.core.scene import Scene
from polykiln.formats.cages import scaled_layers
from polykiln.geometry.polygons import face_sizes, starts_of
from polykiln.geometry.rotations import rotation_from_degrees
from polykiln.geometry.subdivision.topology import creases_of, topology_of
from polykiln.pipeline.expanding.cages import cage_of
from polykiln.pipeline.expanding.maps import with_cage_layers
from polykiln.pipeline.flatten import flatten
from polykiln.pipeline.options import Options
from polykiln.pipeline.ptex import as_asked, has_ptex
from polykiln.pipeline.set_aside import set_aside
from polykiln.pipeline.source import Source

# The most triangles in a high poly that is only smooth, and in one that is displaced.
SMOOTH_TRIANGLES, _DISPLACED_TRIANGLES = 250_000, 3_200_000
_MOST_SMOOTH_LEVELS, _MOST_LEVELS = 6, 8
# With a smaller share of faces that are not triangles, or with more triangles, a mesh is a finished surface.
_LEAST_POLYGONS, _MOST_MODELLED_TRIANGLES = 0.1, 200_000

Layers = tuple[Displacement, ...]


@dataclass(frozen=True)
class Reading:
    """What a glance at the source tells."""

    level: int | None  # to which it is subdivided for the high poly. None takes its faces as they are
    is_kept: bool  # whether its polygons are the asset's cage
    lost_triangles: int = 0  # of a cage that would be kept if the budget held so many


@dataclass(frozen=True)
class Authored:
    mesh: PolyMesh
    layer_ids: I32_1D  # per face
    layers: tuple[Layers, ...]  # in the working frame's units
    mixes_rules: bool
    wears_ptex: bool


def reading_of(scene: Scene, options: Options, budget: int) -> Reading:
    shown = [scene.meshes[node.mesh] for node in set_aside(scene)[0].nodes if node.mesh is not None]
    shown = [mesh for mesh in shown if mesh.face_count]
    meshes = [mesh.cage.mesh if mesh.cage else mesh.uncut or mesh for mesh in shown]
    built = [mesh.cage is not None for mesh in shown]
    has_maps = any(each.cage_map or wears_ptex(each) for each in scene.materials) or bool(options.displacement_map)
    has_layers = any(each.displacements for each in scene.materials)
    is_stated = any(mesh.creases or (mesh.rules and mesh.rules.is_stated) for mesh in meshes)
    triangles, faces = sum(mesh.triangle_count for mesh in meshes), sum(mesh.face_count for mesh in meshes)
    polygons, fits = sum(int((face_sizes(mesh) > 3).sum()) for mesh in meshes), triangles <= budget
    is_modelled = polygons >= _LEAST_POLYGONS * faces > 0 and triangles <= max(budget, _MOST_MODELLED_TRIANGLES)
    if not (options.subdivide or has_maps or has_layers or is_stated or any(built) or is_modelled):
        return Reading(None, False)
    most, deepest = (
        (_DISPLACED_TRIANGLES, _MOST_LEVELS) if has_maps or has_layers else (SMOOTH_TRIANGLES, _MOST_SMOOTH_LEVELS)
    )
    level = 1 + math.floor(math.log2(most / (2 * sum(len(mesh.corners) for mesh in meshes))) / 2)
    is_cage = all(built) or not (any(built) or (has_layers and not has_maps))
    is_cage &= not options.crop
    lost_triangles = triangles if is_cage and not fits else 0
    return Reading(options.subdivide or min(max(level, 1), deepest), fits and is_cage, lost_triangles)


def authored_cage(scene: Scene, options: Options, source: Source) -> Authored:
    """All its parts as one mesh, placed as `source` is."""
    scene, cages = _as_cages(scene, options)
    rotation = rotation_from_degrees(options.rotate) if options.rotate else None
    flat = flatten(
        scene, rotation=rotation, frame=source.layout.frame, keeps_motion=not (options.static or options.rig)
    )
    triangles, sizes = flat.mesh, np.concatenate([face_sizes(cage) for cage in cages])
    numbers, *uv_sets = triangles.uv_sets
    corners = numbers.rows(triangles.faces)
    polygons = np.arange(len(sizes)).repeat(sizes)[corners[:, 0]]

    def gathered(places: Array, values: Array) -> I32_1D:
        result = np.zeros(places.max() + 1, np.int32)
        result[places] = values
        return result

    def by_corner(each: Attribute) -> Attribute:
        return each if each.indices is None else Attribute(each.values, gathered(corners, each.indices))

    parts, materials = gathered(polygons, triangles.part_ids), gathered(polygons, triangles.material_ids)
    creases, rules = _joined_rules(cages)
    mesh = PolyMesh(
        positions=triangles.positions,
        corners=gathered(corners, triangles.faces),
        face_starts=starts_of(sizes),
        material_ids=materials,
        group_ids=_pieces_of(source)[parts, materials],
        uv_sets=tuple(map(by_corner, uv_sets)),
        colors=triangles.colors and by_corner(triangles.colors),
        skin=triangles.skin,
        morphs=triangles.morphs,
        creases=creases,
        rules=rules,
    )
    is_mirrored = (corners > np.roll(corners, -1, axis=1)).sum(axis=1) == 2
    pairs, pair_ids = np.unique(np.column_stack([parts, materials]), axis=0, return_inverse=True)
    scales = _scales(cages, triangles)
    layers = [scaled_layers(flat.materials[material].displacements, scales[part]) for part, material in pairs.tolist()]
    distinct = list(dict.fromkeys(layers))
    layer_ids = np.array(list(map(distinct.index, layers)), np.int32)[pair_ids]
    kinds = {(own.is_chaikin, own.smooth_triangles, own.linear_uvs) for own in (c.rules or Rules() for c in cages)}
    mesh = turned_round(mesh, gathered(polygons, is_mirrored) > 0)
    return Authored(mesh, layer_ids, tuple(distinct), len(kinds) > 1, has_ptex(scene))


def _as_cages(scene: Scene, options: Options) -> tuple[Scene, list[PolyMesh]]:
    """With the cage of each node that is drawn. In the scene, a first UV set numbers their corners."""
    scene = with_cage_layers(set_aside(as_asked(scene, options))[0], options, options.unit)
    if options.clips and not options.rig:
        from polykiln.pipeline.motion.clips import with_clips

        scene = with_clips(scene, options.clips)
    drawn = [node.mesh for node in scene.nodes if node.mesh is not None and scene.meshes[node.mesh].face_count]
    cages = {index: cage_of(scene.meshes[index]) for index in set(drawn)}
    meshes = list(scene.meshes)
    for index, cage in cages.items():
        numbers = Attribute(np.zeros((len(cage.corners), 2), np.float32), np.arange(len(cage.corners), dtype=np.int32))
        meshes[index] = replace(cage, uv_sets=(numbers, *cage.uv_sets), normals=None, tangents=None, group_ids=None)
    hollow = {index for index, cage in cages.items() if topology_of(cage).is_hole.all()}
    nodes = tuple(replace(node, mesh=None) if node.mesh in hollow else node for node in scene.nodes)
    return replace(scene, meshes=tuple(meshes), nodes=nodes), [cages[index] for index in drawn if index not in hollow]


def _joined_rules(cages: list[PolyMesh]) -> tuple[Creases | None, Rules]:
    """Those of the largest. Where boundary rules or schemes differ, sharpness and holes spell them out."""
    stated = [cage.rules or Rules() for cage in cages]
    rules = max(zip(cages, stated, strict=True), key=lambda pair: pair[0].face_count)[1]
    owns = [(cage.creases, own.holes) for cage, own in zip(cages, stated, strict=True)]
    if len({(own.boundary, own.scheme) for own in stated}) > 1:
        owns = [(creases_of(each), np.flatnonzero(each.is_hole)) for each in map(topology_of, cages)]
        rules = replace(rules, boundary="edge-only", scheme="catmull-clark")
    vertices, faces = np.cumsum(
        [(0, 0), *((len(cage.positions), cage.face_count) for cage in cages)], axis=0
    ).T.tolist()
    holes = np.concatenate([own + first for (_, own), first in zip(owns, faces, strict=False)]).astype(np.int32)
    columns = [
        (own.edges + first, own.edge_sharpness, own.vertices + first, own.vertex_sharpness)
        for (own, _), first in zip(owns, vertices, strict=False)
        if own
    ]
    creases = Creases(*map(np.concatenate, zip(*columns, strict=True))) if columns else None
    return creases, replace(rules, holes=holes)


def _pieces_of(source: Source) -> Array:
    """By part, as they were before any merge, and by material."""
    mesh, table = source.mesh, np.zeros((len(source.part_names), len(source.materials) + 1), np.int32)
    groups = np.zeros_like(mesh.part_ids) if mesh.group_ids is None else mesh.group_ids
    parts = np.array([group.part for group in source.layout.groups])[groups]
    # A material may be on holes alone.
    table[parts, -1] = mesh.part_ids
    table[:] = table[:, -1:]
    table[parts, mesh.material_ids] = mesh.part_ids
    return table


def _scales(cages: list[PolyMesh], placed: Mesh) -> list[float]:
    """From each cage's units to the working frame's."""
    ends = np.cumsum([len(cage.positions) for cage in cages])[:-1]
    return [
        scale_between(cage.positions, own) for cage, own in zip(cages, np.split(placed.positions, ends), strict=True)
    ]


def scale_between(before: Array, after: Array) -> float:
    spreads = [float(points.var(axis=0, dtype=np.float64).sum()) for points in (before, after)]
    return math.sqrt(spreads[1] / spreads[0]) if spreads[0] else 1.0
