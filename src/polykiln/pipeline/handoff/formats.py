"""Picks the files for `--format` and `--engine`."""

from collections.abc import Callable
from dataclasses import replace

from polykiln.core.material import Material
from polykiln.core.scene import Scene
from polykiln.core.warning_kinds import of_kind
from polykiln.formats.fbx.writer import encode_fbx
from polykiln.formats.level_tree import level_tree
from polykiln.formats.obj.writer import encode_objs
from polykiln.formats.writing import losses
from polykiln.pipeline.collision import colliders_of
from polykiln.pipeline.handoff.godot import for_godot
from polykiln.pipeline.handoff.handover import Handover, Package
from polykiln.pipeline.handoff.materials import with_factors_in_files
from polykiln.pipeline.handoff.unity import for_unity
from polykiln.pipeline.handoff.unreal import for_unreal
from polykiln.pipeline.options.handoff import ENGINE_FORMATS, HandoffOptions
from polykiln.pipeline.options.map_requests import Request, with_unnamed

_ENGINES = {"godot": for_godot, "unity": for_unity, "unreal": for_unreal}
_PACKINGS = {"unity": "mask", "unreal": "orm"}


def with_linked_maps(requests: tuple[Request, ...] | None, options: HandoffOptions) -> tuple[Request, ...] | None:
    """The loose maps that were asked for, and those that the models' materials will name."""
    packing = _PACKINGS.get(options.engine or "")
    has_plain_links = "obj" in options.formats or ("fbx" in options.formats and not packing)
    surface = [*filter(None, [packing]), *(("roughness", "metallic", "occlusion") if has_plain_links else ())]
    return tuple(with_unnamed(requests, ["color", "normal", "emissive", *surface])) if surface else requests


def hand_off(handover: Handover, glb: bytes, options: HandoffOptions) -> Package:
    """`glb` is the asset for no engine in particular."""
    makers: dict[str, Callable[[Handover], Package]] = {
        "glb": lambda _: Package({f"{handover.name}.glb": glb}),
        "fbx": _as_fbx,
        "obj": _as_objs,
    }
    if options.engine:
        makers[ENGINE_FORMATS[options.engine]] = _ENGINES[options.engine]
    packages = [makers[kind](handover) for kind in options.formats]
    files = {name: data for package in packages for name, data in package.files.items()}
    return Package(files, of_kind("dropped", (each for package in packages for each in package.warnings)))


def _as_fbx(handover: Handover) -> Package:
    file, scene = f"{handover.name}.fbx", replace(handover.scene, materials=_materials(handover))
    return Package({file: encode_fbx(level_tree(scene), handover.map_files)}, _losses(scene, file, handover))


def _as_objs(handover: Handover) -> Package:
    """A file for each level, and one for the collision shapes, which a viewer would otherwise draw."""
    name, helpers, scene = handover.name, handover.helpers, replace(handover.scene, materials=_materials(handover))
    undrawn = {*helpers.in_scene, *helpers.collision}
    chains = [(node.mesh, *node.lods) if node.mesh not in undrawn else (None,) for node in scene.nodes]

    def showing(meshes: list[int | None]) -> Scene:
        nodes = (replace(node, mesh=mesh, lods=()) for node, mesh in zip(scene.nodes, meshes, strict=True))
        return replace(scene, nodes=tuple(nodes))

    scenes = {
        f"{name}{f'.lod{level}' * bool(level)}.obj": showing([chain[min(level, len(chain) - 1)] for chain in chains])
        for level in range(max(map(len, chains)))
    }
    if shapes := {collider.node for collider in colliders_of(scene, helpers)}:
        meshes = [node.mesh if index in shapes else None for index, node in enumerate(scene.nodes)]
        scenes[f"{name}.collision.obj"] = showing(meshes)
    files = encode_objs(scenes, f"{name}.mtl", handover.map_files)
    return Package(files, _losses(scenes[f"{name}.obj"], f"{name}.obj", handover))


def _losses(scene: Scene, file: str, handover: Handover) -> list[str]:
    """Occlusion that lies beside the model as a loose map is not lost."""
    materials = (
        replace(material, occlusion_texture=None) if "occlusion" in files else material
        for material, files in zip(scene.materials, handover.map_files, strict=True)
    )
    return losses(replace(scene, materials=tuple(materials)), file)


def _materials(handover: Handover) -> tuple[Material, ...]:
    return tuple(map(with_factors_in_files, handover.scene.materials, handover.map_files))
