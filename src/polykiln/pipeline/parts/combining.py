"""Several files' scenes as one, each where its file places it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.arrays import I32_1D
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import PolyMesh
from polykiln.core.rig import Channel, Clip, Rig, Skeleton
from polykiln.core.scene import Node, Scene
from polykiln.core.warning_kinds import about
from polykiln.formats.cages import with_cage
from polykiln.formats.checks import check_size
from polykiln.pipeline.transforms import similarity


@dataclass(frozen=True)
class Combined(Scene):
    node_files: tuple[str, ...] = ()  # the name of the file that each node came from


def combine(scenes: Sequence[Scene], paths: Sequence[Path]) -> Combined:
    """A mesh's node that has no name takes its file's. Clips of one name in different files play together."""
    check_size(triangles=sum(mesh.triangle_count for scene in scenes for mesh in scene.meshes))
    origin = scenes[0].origin
    nodes: list[Node] = []
    meshes: list[PolyMesh] = []
    skeletons: list[Skeleton] = []
    clips: dict[tuple[str, int], list[Channel]] = {}
    library = _Library()
    for scene, path in zip(scenes, paths, strict=True):
        first_node, first_mesh, first_skeleton = len(nodes), len(meshes), len(skeletons)
        shift = similarity(1.0, scene.origin - origin)
        nodes += [
            replace(
                node,
                name=node.name or ("" if node.mesh is None else path.stem),
                parent=None if node.parent is None else node.parent + first_node,
                parent_from_node=shift @ node.parent_from_node if node.parent is None else node.parent_from_node,
                mesh=None if node.mesh is None else node.mesh + first_mesh,
                lods=tuple(level + first_mesh for level in node.lods),
                skeleton=None if node.skeleton is None else node.skeleton + first_skeleton,
            )
            for node in scene.nodes
        ]
        # The last entry serves material -1.
        numbers = np.array([*map(library.number_of, scene.materials), -1], np.int32)
        meshes += [with_materials_renumbered(mesh, numbers) for mesh in scene.meshes]
        rig = (scene.rig or Rig()).renumbered(first_node.__add__)
        skeletons += rig.skeletons
        seen = Counter[str]()
        for clip in rig.clips:
            seen[clip.name] += 1
            clips.setdefault((clip.name, seen[clip.name]), []).extend(clip.channels)
    played = tuple(Clip(name, tuple(channels)) for (name, _), channels in clips.items())
    return Combined(
        nodes=tuple(nodes),
        node_files=tuple(path.name for scene, path in zip(scenes, paths, strict=True) for _ in scene.nodes),
        meshes=tuple(meshes),
        materials=tuple(library.materials),
        origin=origin,
        rig=Rig(tuple(skeletons), played) if skeletons or played else None,
        name=scenes[0].name,
        extras=next((scene.extras for scene in scenes if scene.extras is not None), None),
        copyrights=tuple(notice for scene in scenes for notice in scene.copyrights),
        warnings=tuple(
            about(path.name, warning) for scene, path in zip(scenes, paths, strict=True) for warning in scene.warnings
        ),
    )


def with_materials_renumbered(mesh: PolyMesh, numbers: I32_1D) -> PolyMesh:
    def renumbered(own: PolyMesh) -> PolyMesh:
        return own if own.material_ids is None else replace(own, material_ids=numbers[own.material_ids])

    return with_cage(mesh, renumbered)


class _Library:
    """A kit's files often share materials and images, which are then decoded and written once."""

    def __init__(self) -> None:
        self.materials: list[Material] = []
        self._numbers_by_name: dict[str, list[int]] = {}
        self._images: dict[bytes, Image] = {}

    def number_of(self, material: Material) -> int:
        material = replace(
            material, **{each.name: self._shared(getattr(material, each.name)) for each in fields(material)}
        )
        namesakes = self._numbers_by_name.setdefault(material.name, [])
        for number in namesakes:
            if self.materials[number] == material:
                return number
        namesakes.append(len(self.materials))
        self.materials.append(material)
        return namesakes[-1]

    def _shared(self, value: Any) -> Any:
        if isinstance(value, Texture) and value.image.encoded is not None:
            return replace(value, image=self._images.setdefault(bytes(value.image.encoded), value.image))
        return value
