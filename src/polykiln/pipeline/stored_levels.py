"""The levels of detail in anybody's file, each as a scene of its own."""

import re
from dataclasses import replace

from polykiln.core.scene import Node, Scene

# Before any number that an exporter has added.
_LEVEL_NAME = re.compile(r"(?:^|[-_. ])LOD_?(\d{1,2})(?:\.\d+|_mesh)?$", re.IGNORECASE)


def split_levels(scene: Scene) -> dict[int, Scene]:
    """By `MSFT_lod`, and by names that end in `_LODn`, on a node or above it. Parts with no levels are in all."""
    named = _named_levels(scene)
    drawn = [index for index, node in enumerate(scene.nodes) if node.mesh is not None]
    numbers = {level for index in drawn if (level := named[index]) is not None}
    if (most := max(len(scene.nodes[index].lods) for index in drawn)) or not numbers:
        numbers |= set(range(most + 1))

    def at(level: int, node: Node, own: int | None) -> Node:
        mesh = (node.mesh, *node.lods)[min(level, len(node.lods))]
        return replace(node, mesh=mesh if own in (None, level) else None, lods=())

    return {
        level: replace(scene, nodes=tuple(at(level, node, own) for node, own in zip(scene.nodes, named, strict=True)))
        for level in sorted(numbers)
    }


def _named_levels(scene: Scene) -> list[int | None]:
    names = [node.name or ("" if node.mesh is None else scene.meshes[node.mesh].name) for node in scene.nodes]
    matches = [_LEVEL_NAME.search(name) for name in names]
    # `Rock` beside `Rock_LOD1` is that part's first level.
    stems = {name[: match.start()] for name, match in zip(names, matches, strict=True) if match and int(match[1])}
    levels: list[int | None] = []
    for node, name, match in zip(scene.nodes, names, matches, strict=True):
        inherited = None if node.parent is None else levels[node.parent]
        is_first = inherited is None and node.mesh is not None and name in stems
        levels.append(None if node.lods else int(match[1]) if match else 0 if is_first else inherited)
    return levels
