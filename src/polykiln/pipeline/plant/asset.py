"""A grammar and a seed, compiled to one GLB with all its levels."""

import math
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.bake import Baked, BakeSource
from polykiln.compiler.impostor import Impostor, bake_impostor
from polykiln.compiler.plant.levels import PlantLevels, plant_levels
from polykiln.core.arrays import Array
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh, PolyMesh
from polykiln.core.scene import Node, Scene
from polykiln.formats.glb_writer import LevelSize, encode_glb
from polykiln.pipeline.dressing.map_files import encode_maps
from polykiln.pipeline.impostor import BakedImpostor, with_impostor_extras
from polykiln.pipeline.plan import SCREEN_HEIGHT_PIXELS
from polykiln.synth.plant.specimen import Specimen

# A level takes over when the plant's diagonal has this many pixels for each root of its triangles.
_PIXELS_PER_ROOT_TRIANGLE = 13
_IMPOSTOR_PIXELS, _LEAST_STEP = 110, 1.4
# A lighter level costs no more than an impostor's cut-outs do.
_LIGHTEST_BEFORE_IMPOSTOR = 48
_FRAME_TEXELS, _SMALL_FRAME_TEXELS, _SMALL_METRES = 80, 56, 6.0


@dataclass(frozen=True, eq=False)
class CompiledPlant:
    glb: bytes
    levels: PlantLevels
    impostor: Impostor | None
    screen_coverages: tuple[float, ...]
    sizes: tuple[LevelSize, ...]


def compile_plant(specimen: Specimen, name: str) -> CompiledPlant:
    levels = plant_levels(specimen)
    impostor = baked = None
    if len(levels.meshes[-1].faces) > _LIGHTEST_BEFORE_IMPOSTOR:
        impostor, baked = _impostor(levels)
        cards = replace(baked.cards, material_ids=np.full(len(baked.cards.faces), len(levels.materials), np.int32))
        materials = [*levels.materials, baked.material("impostor")]
        levels = PlantLevels([*levels.meshes, cards], [*levels.kinds, "impostor"], materials)
    coverages = _screen_coverages(levels)

    used = np.unique(np.concatenate([mesh.material_ids for mesh in levels.meshes]))
    scene = Scene(
        nodes=(Node(name, mesh=0, lods=tuple(range(1, len(levels.meshes)))),),
        meshes=tuple(_polygons(mesh, used, f"{name}_LOD{level}") for level, mesh in enumerate(levels.meshes)),
        materials=tuple(levels.materials[each] for each in used),
        screen_coverages=coverages,
        name=name,
    )
    encoded = encode_glb(with_impostor_extras(scene, baked, np.eye(4)) if baked else scene, reorder=True)
    return CompiledPlant(encoded.data, levels, impostor, coverages, encoded.levels)


def _screen_coverages(levels: PlantLevels) -> tuple[float, ...]:
    pixels = [0.0]
    for mesh, kind in zip(levels.meshes[:0:-1], levels.kinds[:0:-1], strict=True):
        own = _IMPOSTOR_PIXELS if kind == "impostor" else _PIXELS_PER_ROOT_TRIANGLE * math.sqrt(len(mesh.faces))
        pixels.insert(0, max(min(own, SCREEN_HEIGHT_PIXELS), _LEAST_STEP * pixels[0]))
    return tuple(each / SCREEN_HEIGHT_PIXELS for each in pixels)


def _impostor(levels: PlantLevels) -> tuple[Impostor, BakedImpostor]:
    first = levels.meshes[0]
    side = _FRAME_TEXELS if np.ptp(first.positions, axis=0).max() > _SMALL_METRES else _SMALL_FRAME_TEXELS
    made = bake_impostor(BakeSource.of(first, levels.materials), frame_texels=side, maps=())
    atlas = encode_maps(Baked(made.maps, 0.0, {}, "cpu", ()), may_be_constant=())
    factors = Material(roughness=levels.materials[-1].roughness, alpha_mode="mask", double_sided=False)
    return made, BakedImpostor(made.cards, atlas, factors, made.ball, side, made.as_cards, made.as_octahedral)


def _polygons(mesh: Mesh, used: Array, name: str) -> PolyMesh:
    return PolyMesh(
        positions=mesh.positions,
        corners=mesh.faces.reshape(-1),
        normals=mesh.normals,
        tangents=mesh.tangents,
        uv_sets=mesh.uv_sets,
        colors=mesh.colors,
        material_ids=np.searchsorted(used, mesh.material_ids).astype(np.int32),
        name=name,
    )
