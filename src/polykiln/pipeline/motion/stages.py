"""The cached stages of an asset that moves: each level's skin and morphs, and its error in motion."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.rig.budgets import bones_in_use, within_budgets
from polykiln.core.arrays import I32_1D
from polykiln.core.mesh import Mesh, Morph, Skin
from polykiln.measure.motion import MotionError, distances_in_motion, summarize
from polykiln.pipeline.flatten import Layout
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.motion.bones import parents_among
from polykiln.pipeline.options.rig import DEFAULT_INFLUENCES

_FELT_WEIGHT = 0.01


@dataclass(frozen=True)
class Deformation:
    """Of one level's vertices."""

    skin: Skin
    morphs: tuple[Morph, ...]
    bones: int
    influences: int
    error: MotionError

    def on(self, mesh: Mesh) -> Mesh:
        return replace(mesh, skin=self.skin, morphs=self.morphs)


def deformation_of(graph: Graph, index: int, level: Keyed[Mesh]) -> Deformation:
    bones, influences = _budgets(graph, index)

    def compute() -> Deformation:
        source, poses, mesh = graph.source.mesh, graph.poses, level.value
        nodes, parents = _skeleton_bones(graph.source.layout)
        is_source = index == 0 and graph.plan.keeps_triangles
        with graph.stages.running("rig", f"LOD{index}"):
            mesh = replace(mesh, skin=source.skin, morphs=source.morphs) if is_source else _bound(graph, mesh)
            skin = within_budgets(mesh, poses, nodes, parents, bones=bones, influences=influences)
            error = summarize(distances_in_motion(graph.points_in_motion, replace(mesh, skin=skin), poses), poses)
        return Deformation(skin, mesh.morphs, bones_in_use(skin, nodes), skin.joints.shape[1] * (len(nodes) > 0), error)

    return graph.pull(f"rig {index}", (level.key, bones, influences), compute, ("rig",)).value


def skin_within_budgets(graph: Graph, mesh: Mesh, level: int) -> Skin:
    (bones, influences), skeleton = _budgets(graph, level), _skeleton_bones(graph.source.layout)
    return within_budgets(mesh, graph.poses, *skeleton, bones=bones, influences=influences)


def worst_in_motion(graph: Graph, mesh: Mesh, *, level: int | None = None) -> float:
    """With the bones and influences that a `level` may have, or else with all."""
    mesh = _bound(graph, mesh)
    if level is not None:
        mesh = replace(mesh, skin=skin_within_budgets(graph, mesh, level))
    return float(distances_in_motion(graph.points_in_motion, mesh, graph.poses).max())


def dropped_influences(graph: Graph) -> Iterator[str]:
    skin = graph.source.mesh.skin
    if skin and graph.options.influences is None and skin.weights[:, DEFAULT_INFLUENCES:].max(initial=0) > _FELT_WEIGHT:
        kept = f"only the strongest {DEFAULT_INFLUENCES} were kept. Raise --influences if your engine takes more"
        whose = "rig" if graph.options.rig else "source"
        yield f"The {whose} has up to {skin.weights.shape[1]} influences on a vertex, and {kept}."


def _bound(graph: Graph, mesh: Mesh) -> Mesh:
    from polykiln.compiler.rig.binding import bind

    return bind(graph.high_poly().for_baking, mesh, graph.guide.locked_in(mesh))


def _budgets(graph: Graph, index: int) -> tuple[int | None, int]:
    """A level's most bones, and its most influences."""
    options = graph.options
    return _of_level(options.bones, index), _of_level(options.influences, index) or DEFAULT_INFLUENCES


def _of_level(counts: tuple[int, ...] | None, index: int) -> int | None:
    """The last count serves all further levels."""
    return counts[min(index, len(counts) - 1)] if counts else None


def _skeleton_bones(layout: Layout) -> tuple[I32_1D, I32_1D]:
    """Each one's node, and the bone of its own skeleton that is nearest above it."""
    assert layout.motion is not None
    parents: list[int] = []
    for skeleton in layout.motion.rig.skeletons:
        parents += parents_among(layout.nodes, skeleton.joints, len(parents))
    return layout.motion.bone_nodes[: len(parents)], np.array(parents, np.int32)
