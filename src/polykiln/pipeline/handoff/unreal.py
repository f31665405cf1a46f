"""For Unreal 5: an FBX, and a Python script that imports it with its levels, collision and materials."""

from collections.abc import Collection
from dataclasses import replace

from polykiln.core.rig import Rig
from polykiln.formats.fbx.write_clips import frame_rate_of
from polykiln.formats.fbx.writer import encode_fbx
from polykiln.formats.level_tree import LevelTree
from polykiln.pipeline.collision import Collider
from polykiln.pipeline.file_names import distinct_file_names
from polykiln.pipeline.handoff.handover import Handover, Package, manifest
from polykiln.pipeline.handoff.materials import beyond_any_script, describe_materials, engine_materials, not_set_up
from polykiln.pipeline.handoff.nodes import engine_tree
from polykiln.pipeline.handoff.project_files import UNREAL_SCRIPT, script

_MOST_LEVELS = 8


def for_unreal(handover: Handover) -> Package:
    name, scene = handover.name, replace(handover.scene, materials=engine_materials(handover))
    made, rig = engine_tree(scene, handover.helpers, _collider_name), scene.rig or Rig()
    tree, warnings = made.tree, not_set_up("Unreal", beyond_any_script(handover))
    drawn = [tree.scene.meshes[node.mesh] for node in tree.scene.nodes if node.mesh is not None]
    is_skeletal = bool(rig.clips) or any(mesh.skin or mesh.morphs for mesh in drawn)
    # Unreal would draw any shape that it does not take for collision.
    apart = {each.node for each in made.colliders if is_skeletal or not each.prefix}
    files = {f"{name}.fbx": encode_fbx(_without_meshes(tree, apart), handover.map_files)}
    collision = f"{name}.collision.fbx" if apart and not is_skeletal else None
    if collision:
        files[collision] = encode_fbx(
            _without_meshes(tree, set(range(len(tree.scene.nodes))) - apart), handover.map_files
        )
    elif apart:
        warnings.append(
            "Unreal gives a skeletal mesh a physics asset of its own, so the collision shapes are left out."
        )
    if len(scene.screen_coverages) > _MOST_LEVELS:
        warnings.append(f"Unreal takes {_MOST_LEVELS} levels, and drops the rest.")
    files[f"{name}.unreal.json"] = manifest(
        name=distinct_file_names([name])[0],
        model=f"{name}.fbx",
        skeletal=is_skeletal,
        frame_rate=frame_rate_of(rig.clips) if rig.clips else None,
        diagonal=handover.diagonal,
        screen_coverages=list(scene.screen_coverages),
        uv_sets=max((len(mesh.uv_sets) for mesh in drawn), default=0),
        has_convex_collision=not is_skeletal and any(each.prefix for each in made.colliders),
        collision_model=collision,
        green=handover.green,
        materials=describe_materials(tree.scene, handover, "orm"),
    )
    return Package(files | {UNREAL_SCRIPT: script(UNREAL_SCRIPT)}, warnings)


def _without_meshes(tree: LevelTree, bare: Collection[int]) -> LevelTree:
    nodes = tuple(replace(node, mesh=None) if at in bare else node for at, node in enumerate(tree.scene.nodes))
    groups = {group: levels for group, levels in tree.groups.items() if group not in bare}
    return LevelTree(replace(tree.scene, nodes=nodes), groups)


def _collider_name(collider: Collider, host: str, number: int) -> str:
    """Unreal pairs a shape with the node that draws LOD0."""
    return f"{collider.prefix or 'collision'}_{host}_{number:02}"
