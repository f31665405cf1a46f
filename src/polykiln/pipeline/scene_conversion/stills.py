"""A model as a scene of one still mesh, perhaps with its clips in textures beside it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.core.scene import Node, Scene
from polykiln.formats import vertex_animation
from polykiln.formats.side_files import Names, SideFiles
from polykiln.pipeline.parts.combining import with_materials_renumbered
from polykiln.pipeline.scene_conversion.figures import Figure, duration_of
from polykiln.pipeline.viewing.clips import clip_names


class AnimationFiles:
    """The textures of every animated mesh of one model file, and their description."""

    def __init__(self, model_name: str) -> None:
        self._model_name, self._stem, self._names = model_name, SideFiles(model_name).stem, Names()
        self._textures: dict[str, bytes] = {}
        self._meshes: list[dict[str, Any]] = []

    @property
    def files(self) -> dict[str, bytes]:
        described = vertex_animation.description_file(self._model_name, self._meshes) if self._meshes else {}
        return self._textures | described

    def animated(self, scene: Scene, name: str, clips: Sequence[int]) -> Scene:
        """The mesh, with one more UV set, that these clips' textures move."""
        if not (scene.rig and clips):
            raise PolykilnError("it has no clips for --vertex-animation to store. Add some with build --clips.")
        figure, played = Figure(scene), [scene.rig.clips[each] for each in clips]
        layout = vertex_animation.Layout(len(figure.rest.positions), list(map(duration_of, played)))
        frames = (frame for at, clip in enumerate(played) for frame in figure.frames(clip, layout.seconds_of(at)))
        files = {}
        for role, (data, suffix) in vertex_animation.encode_textures(layout, figure.rest, frames).items():
            files[role] = self._names.unique(f"{self._stem}_{role}") + suffix
            self._textures[files[role]] = data
        mesh, names = figure.mesh(name), [clip_names(scene)[each] for each in clips]
        self._meshes.append(vertex_animation.describe(layout, name, len(mesh.uv_sets), files, names))
        return _alone(scene, figure, replace(mesh, uv_sets=(*mesh.uv_sets, Attribute(layout.lookup_uvs()))))


def still(scene: Scene, name: str) -> Scene:
    figure = Figure(scene)
    return _alone(scene, figure, figure.mesh(name))


def _alone(scene: Scene, figure: Figure, mesh: PolyMesh) -> Scene:
    nodes = (Node(mesh.name, mesh=0),)
    alone = Scene(nodes, (mesh,), figure.materials, scene.origin, copyrights=scene.copyrights, warnings=scene.warnings)
    return without_unused(alone)


def without_unused(scene: Scene) -> Scene:
    """Only the meshes that its nodes show first, and the materials that those wear."""
    shown = sorted({node.mesh for node in scene.nodes if node.mesh is not None})
    meshes, mesh_numbers = [scene.meshes[each] for each in shown], {old: new for new, old in enumerate(shown)}
    is_worn = np.zeros(len(scene.materials) + 1, np.bool_)  # the last entry serves material -1
    for mesh in (*meshes, *(each.cage.mesh for each in meshes if each.cage)):
        is_worn[-1 if mesh.material_ids is None else mesh.material_ids] = True
    numbers = np.append(np.cumsum(is_worn[:-1]) - 1, -1).astype(np.int32)
    nodes = (
        replace(node, mesh=None if node.mesh is None else mesh_numbers[node.mesh], lods=()) for node in scene.nodes
    )
    return replace(
        scene,
        nodes=tuple(nodes),
        meshes=tuple(with_materials_renumbered(mesh, numbers) for mesh in meshes),
        materials=tuple(each for each, is_kept in zip(scene.materials, is_worn, strict=False) if is_kept),
        screen_coverages=(),
    )
