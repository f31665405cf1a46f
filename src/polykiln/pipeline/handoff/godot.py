"""For Godot 4: a plain GLB with every level in its scene, and a script that gives each its distances."""

from dataclasses import replace

from polykiln.formats.glb_writer import Helpers, encode_glb
from polykiln.formats.level_tree import with_level_marks
from polykiln.pipeline.collision import Collider
from polykiln.pipeline.file_names import distinct_file_names
from polykiln.pipeline.handoff.handover import Handover, Package, manifest
from polykiln.pipeline.handoff.nodes import engine_tree
from polykiln.pipeline.handoff.project_files import GODOT_SCRIPT, GODOT_SETTINGS, GODOT_SETTINGS_SUFFIX, script


def for_godot(handover: Handover) -> Package:
    name, made = handover.name, engine_tree(handover.scene, handover.helpers, _collider_name)
    scene = replace(with_level_marks(made.tree), screen_coverages=())
    shapes = tuple(mesh for each in made.colliders if (mesh := scene.nodes[each.node].mesh) is not None)
    glb = encode_glb(scene, reorder=True, helpers=Helpers(in_scene=shapes), compression=handover.compression)
    distances = [distance * handover.diagonal for distance in handover.switch_distances]
    described = manifest(switch_distances=distances, parts=made.parts())
    beside = {f"{name}.godot.json": described, GODOT_SCRIPT: script(GODOT_SCRIPT)}
    return Package({f"{name}.glb": glb.data} | beside | {f"{name}{GODOT_SETTINGS_SUFFIX}": GODOT_SETTINGS})


def _collider_name(collider: Collider, host: str, number: int) -> str:
    (stem,) = distinct_file_names([host.removesuffix("_LOD0")])
    return f"{stem}_{number:02}-{'convcolonly' if collider.prefix else 'colonly'}"
