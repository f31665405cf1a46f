"""glTF or GLB to `Scene`."""

import functools
from dataclasses import replace
from pathlib import Path

import numpy as np

from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import PolyMesh
from polykiln.core.parallel import parallel_map
from polykiln.core.rig import Rig
from polykiln.core.scene import Node, Scene
from polykiln.formats.cages import with_cage
from polykiln.formats.checks import (
    check_indices,
    check_node_count,
    check_size,
    check_transforms,
    no_faces,
    quoted,
)
from polykiln.formats.gltf.bind_space import with_fronts_kept
from polykiln.formats.gltf.compression import DRACO_EXTENSION, MESHOPT_EXTENSIONS
from polykiln.formats.gltf.displacement import EXTENSION as DISPLACEMENT_EXTENSION
from polykiln.formats.gltf.document import Document, extras_of, json_faults, name_of, numbers, text_of, whole
from polykiln.formats.gltf.material_extensions import is_material_extension
from polykiln.formats.gltf.read_materials import IMAGE_EXTENSIONS, read_materials
from polykiln.formats.gltf.read_meshes import claimed_counts, morph_weights, read_mesh
from polykiln.formats.gltf.read_nodes import (
    INSTANCING_EXTENSION,
    default_scene,
    instance_count,
    instance_matrices,
    lower_levels,
    matrix_of,
    node_tree,
)
from polykiln.formats.gltf.read_rig import read_clips, read_skeleton
from polykiln.formats.gltf.subdivision import EXTENSION as SUBDIVISION_EXTENSION
from polykiln.formats.gltf.vocabulary import COVERAGE_KEY, Json
from polykiln.formats.linked_files import LinkedFiles

_READ_EXTENSIONS = (
    *MESHOPT_EXTENSIONS,
    *IMAGE_EXTENSIONS,
    DISPLACEMENT_EXTENSION,
    DRACO_EXTENSION,
    INSTANCING_EXTENSION,
    SUBDIVISION_EXTENSION,
    "KHR_mesh_quantization",
    "KHR_texture_transform",
    "MSFT_lod",
)
# The geometry is right without these, even where a file requires them.
_OPTIONAL_KINDS = ("_texture_", "_materials_", "_lights_", "_animation_")


def read_gltf(path: Path) -> Scene:
    with json_faults():
        document = Document(LinkedFiles(path))
        _check_extensions(document)
        return _SceneReader(document).read()


def _check_extensions(document: Document) -> None:
    required = list(map(str, document.items("extensionsRequired")))
    for name in (*required, *map(str, document.items("extensionsUsed"))):
        if name in _READ_EXTENSIONS or is_material_extension(name):
            continue
        if name in required and not any(kind in name for kind in _OPTIONAL_KINDS):
            raise PolykilnError(f"it requires {quoted(name)}, which polykiln cannot read. Export it without that.")
        document.files.warnings.append(f"The extension {quoted(name)} was left out.")


class _SceneReader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._warnings = document.files.warnings
        self._described = document.items("nodes")
        self._tree, shown = node_tree(document)
        self._numbers = {index: number for number, index in enumerate(self._tree)}
        # For each node that shows a mesh: itself, then the nodes of its lower levels.
        self._levels = {
            index: self._levels_of(self._described[index])
            for index in self._tree
            if index in shown and "mesh" in self._described[index]
        }
        self._meshes: list[PolyMesh] = []
        self._mesh_numbers: dict[int, int] = {}
        self._skin_numbers: dict[int, int] = {}

    def read(self) -> Scene:
        document, scene = self._document, default_scene(self._document)
        self._check_size()
        wanted = sorted(
            {whole(level["mesh"]) for levels in self._levels.values() for level in levels if "mesh" in level}
        )
        materials = read_materials(document)
        self._meshes = parallel_map(functools.partial(read_mesh, document, materials), wanted)
        self._mesh_numbers = {index: number for number, index in enumerate(wanted)}
        nodes = [self._node(index) for index in self._tree]
        for index in self._levels:
            if instance_count(document, self._described[index]):
                self._add_instances(nodes, index)
        skeletons = tuple(read_skeleton(document, skin, self._numbers) for skin in self._skin_numbers)
        clips = read_clips(document, self._numbers)
        if len(document.items("scenes")) > 1:
            self._warnings.append("Only the file's default scene was read.")
        if any("camera" in self._described[index] for index in self._tree):
            self._warnings.append("Cameras were left out.")
        read = Scene(
            tuple(nodes),
            tuple(self._meshes),
            materials,
            rig=Rig(skeletons, clips) if skeletons or clips else None,
            screen_coverages=max(map(_coverages, self._levels.values()), key=len, default=()),
            name=name_of(scene) or document.files.model.stem,
            extras=extras_of(scene),
            copyrights=tuple(text_of(document.json["asset"], "copyright").splitlines()),
            warnings=tuple(sorted(self._warnings)),  # meshes add theirs in any order
        )
        check_transforms(read)
        return with_fronts_kept(read)

    def _check_size(self) -> None:
        counts = functools.cache(functools.partial(claimed_counts, self._document))
        nodes, triangles, lower_triangles, points = len(self._tree), 0, 0, 0
        for node, *lower in self._levels.values():
            copies = instance_count(self._document, node)
            nodes += copies
            triangles += counts(node["mesh"])[0] * max(copies, 1)
            lower_triangles += sum(counts(level["mesh"])[0] for level in lower if "mesh" in level)
            points += counts(node["mesh"])[1]
        if triangles == 0 and self._levels:
            raise no_faces(points)
        check_size(triangles=max(triangles, lower_triangles))
        check_node_count(nodes)

    def _levels_of(self, node: Json) -> list[Json]:
        lower = [self._described[index] for index in lower_levels(self._document, node)]
        for level in lower:
            is_plain = not level.get("children") and ("mesh" not in level or level.get("skin") == node.get("skin"))
            if not is_plain or not np.allclose(matrix_of(level), matrix_of(node)):
                self._warnings.append("Levels of detail that change more than a node's mesh were left out.")
                return [node]
        return [node, *lower]

    def _node(self, index: int) -> Node:
        described, parent = self._described[index], self._tree[index]
        node = Node(
            name_of(described),
            None if parent is None else self._numbers[parent],
            matrix_of(described),
            extras=extras_of(described, without=COVERAGE_KEY),
        )
        if index not in self._levels:
            if lower_levels(self._document, described):
                self._warnings.append("Levels of detail that change more than a node's mesh were left out.")
            return node
        mesh, *lods = map(self._mesh_of, self._levels[index])
        shown = [self._meshes[each] for each in (mesh, *lods)]
        skins = [each.skin for each in (*shown, *(each.cage.mesh for each in shown if each.cage)) if each.skin]
        if "skin" not in described or not skins:
            return replace(node, mesh=mesh, lods=tuple(lods))
        for skin in skins:
            check_indices(skin.joints, len(self._document.item("skins", described["skin"])["joints"]), "joint")
        skeleton = self._skin_numbers.setdefault(described["skin"], len(self._skin_numbers))
        return replace(node, mesh=mesh, lods=tuple(lods), skeleton=skeleton)

    def _mesh_of(self, node: Json) -> int:
        """A node with morph weights of its own gets a mesh of its own, over the same arrays."""
        if "mesh" not in node:  # a level at which the part has vanished
            self._meshes.append(PolyMesh(positions=np.zeros((0, 3), np.float32), corners=np.zeros(0, np.int32)))
            return len(self._meshes) - 1
        number = self._mesh_numbers[node["mesh"]]
        mesh = self._meshes[number]
        if "weights" not in node or not mesh.morphs:
            return number

        def weighted(surface: PolyMesh) -> PolyMesh:
            weights = zip(surface.morphs, morph_weights(node, len(mesh.morphs)), strict=True)
            return replace(surface, morphs=tuple(replace(each, default_weight=own) for each, own in weights))

        self._meshes.append(with_cage(mesh, weighted))
        return len(self._meshes) - 1

    def _add_instances(self, nodes: list[Node], index: int) -> None:
        parent = self._numbers[index]
        node = nodes[parent]
        nodes[parent] = replace(node, mesh=None, lods=(), skeleton=None)
        for number, matrix in enumerate(instance_matrices(self._document, self._described[index])):
            nodes.append(Node(f"{node.name or 'instance'}_{number}", parent, matrix, node.mesh, node.lods))


def _coverages(levels: list[Json]) -> tuple[float, ...]:
    extras = levels[0].get("extras")
    if len(levels) == 1 or not isinstance(extras, dict) or len(extras.get(COVERAGE_KEY, ())) != len(levels):
        return ()
    return tuple(numbers(extras, COVERAGE_KEY, (0.0,) * len(levels)))
