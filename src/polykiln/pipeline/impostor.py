"""The impostor as an asset's last level: its size, its material, its extras and its part of the report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polykiln.compiler.bake import Baked, BakeSource
from polykiln.compiler.impostor import GRID, Ball, Fidelity, bake_impostor
from polykiln.core.arrays import F64_2D
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.scene import Scene
from polykiln.formats.gltf.vocabulary import IMPOSTOR_KEY
from polykiln.pipeline.dressing.dress import texture_slots
from polykiln.pipeline.dressing.map_files import BakedAtlas, encode_maps
from polykiln.pipeline.lengths import in_units
from polykiln.pipeline.levels import Level
from polykiln.pipeline.plan import screen_coverages, switch_distances
from polykiln.pipeline.transforms import similarity

EXTRAS_VERSION = 1
# A frame has this share of the side of LOD0's maps, within limits. A larger one is sharper than its parallax is true.
_FRAMES_PER_MAP, _LEAST_FRAME_TEXELS, _MOST_FRAME_TEXELS = 16, 32, 128


@dataclass(frozen=True)
class BakedImpostor:
    cards: Mesh
    atlas: BakedAtlas
    factors: Material
    ball: Ball
    frame_texels: int
    as_cards: Fidelity
    as_octahedral: Fidelity

    def level(self, finest: Mesh) -> Level:
        """It stands for the whole asset, and hangs on the part that has most of LOD0's faces."""
        parts = np.full(len(self.cards.faces), np.bincount(finest.part_ids).argmax(), np.int32)
        because = "an impostor is its own pictures"
        return Level(replace(self.cards, part_ids=parts), self.as_cards.outline_distance, because, kind="impostor")

    def material(self, name: str) -> Material:
        return replace(self.factors, name=name, **texture_slots(self.atlas, name))

    @property
    def octahedral_switch_distance(self) -> float:
        """In diagonals."""
        return switch_distances([0.0, self.as_octahedral.outline_distance.percentile_99])[1]


def make_impostor(source: BakeSource, texture_size: int, maps: Sequence[str]) -> BakedImpostor:
    """`maps` holds every channel that varies over the source, and occlusion if LOD0 has it."""
    side = min(max(2 ** texture_size.bit_length() // (2 * _FRAMES_PER_MAP), _LEAST_FRAME_TEXELS), _MOST_FRAME_TEXELS)
    made = bake_impostor(source, frame_texels=side, maps=maps)
    atlas = encode_maps(Baked(made.maps, 0.0, {}, "cpu", ()), may_be_constant=())
    # What has no map is the same all over the source.
    plain = source.used_materials[0]
    factors = Material(
        metallic=1.0 if "metallic" in maps else plain.metallic,
        roughness=1.0 if "roughness" in maps else plain.roughness,
        emissive=(made.emissive_scale,) * 3 if "emissive" in maps else plain.emissive,
        alpha_mode="mask",
        double_sided=False,
        unlit=all(material.unlit for material in source.used_materials),
    )
    return BakedImpostor(made.cards, atlas, factors, made.ball, side, made.as_cards, made.as_octahedral)


def with_impostor_extras(scene: Scene, impostor: BakedImpostor, output_from_working: F64_2D) -> Scene:
    """On the one mesh of the assembled scene's last level."""
    (host,) = (at for at, node in enumerate(scene.nodes) if node.lods and scene.meshes[node.lods[-1]].face_count)
    index, meshes = scene.nodes[host].lods[-1], list(scene.meshes)
    output_from_ball = output_from_working @ similarity(impostor.ball.radius, impostor.ball.center)
    described = {
        "version": EXTRAS_VERSION,
        "layout": "octahedral",
        "grid": GRID,
        "mesh_from_impostor": np.linalg.solve(scene.scene_from_nodes()[host], output_from_ball).T.reshape(-1).tolist(),
        "screen_coverage": screen_coverages([0.0, impostor.octahedral_switch_distance])[0],
    }
    own = meshes[index].extras
    meshes[index] = replace(meshes[index], extras=(own if isinstance(own, dict) else {}) | {IMPOSTOR_KEY: described})
    return replace(scene, meshes=tuple(meshes))


def describe_impostor(impostor: BakedImpostor, diagonal: float) -> dict[str, Any]:
    """With lengths in the output's units."""

    def describe(fidelity: Fidelity) -> dict[str, Any]:
        distances = in_units(fidelity.outline_distance, diagonal)
        return {"silhouette_share": fidelity.silhouette_share, "outline_distance": distances}

    switch = {"switch_distance": impostor.octahedral_switch_distance * diagonal}
    return {
        "grid": GRID,
        "size": GRID * impostor.frame_texels,
        "maps": list(impostor.atlas.maps),
        "cards": describe(impostor.as_cards),
        "octahedral": describe(impostor.as_octahedral) | switch,
    }
