"""FBX to the draft of a `Scene`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import ufbx

from polykiln.core.arrays import F64_1D
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import PolyMesh
from polykiln.core.rig import Rig, Skeleton
from polykiln.core.scene import Node, Scene
from polykiln.core.warning_kinds import warning
from polykiln.formats.bind_pose import with_unweighted_bones
from polykiln.formats.checks import damaged
from polykiln.formats.fbx.binding import Held, load, matrix_of
from polykiln.formats.fbx.materials import file_name_of, plan_material
from polykiln.formats.fbx.meshes import read_mesh
from polykiln.formats.fbx.rig import morph_channels, read_clips, read_morphs, read_skin, skeleton_of
from polykiln.formats.material_plans import MaterialPlan, Palette
from polykiln.formats.native import Draft, Links

_HEADER_BYTES = 2048
# 3ds Max and Maya mark these as the user's own, on every node.
_EXPORTERS_PROPERTIES = ("MaxHandle", "currentUVSet", "lockInfluenceWeights", "filmboxTypeID", "mr displacement")
# What ufbx reads past by guessing.
_REPAIRED = {
    ufbx.WarningType.INDEX_CLAMPED: "Some indices were out of range",
    ufbx.WarningType.TRUNCATED_ARRAY: "Some arrays were too short",
    ufbx.WarningType.DUPLICATE_OBJECT_ID: "Some objects share an ID",
    ufbx.WarningType.UNSUPPORTED_VERSION: "Its version of FBX is unknown",
}


def draft_fbx(path: Path, *, every_level: bool = False) -> Draft:
    with path.open("rb") as file:
        is_from_blender = b"Blender" in file.read(_HEADER_BYTES)
    # Blender scales its nodes to reach centimetres, and the others their vertices. Undoing that leaves scales of one.
    conversions = ufbx.SpaceConversion
    scene = load(
        path,
        target_axes=ufbx.axes_right_handed_y_up,
        target_unit_meters=1.0,
        # With no axis to mirror, ufbx turns a left-handed file upside down.
        handedness_conversion_axis=ufbx.MirrorAxis.Z,
        space_conversion=conversions.ADJUST_TRANSFORMS if is_from_blender else conversions.MODIFY_GEOMETRY,
        geometry_transform_handling=ufbx.GeometryTransformHandling.MODIFY_GEOMETRY,
        inherit_mode_handling=ufbx.InheritModeHandling.COMPENSATE,
        use_blender_pbr_material=True,
        skip_skin_vertices=True,
        skip_mesh_parts=True,
    )
    return _SceneReader(scene, every_level=every_level).read()


def draft_fbx_levels(path: Path) -> Draft:
    return draft_fbx(path, every_level=True)


def fbx_links(path: Path) -> Links:
    names = [file_name_of(texture) for texture in load(path, ignore_all_content=True).textures]
    return Links([], [(name, None) for name in dict.fromkeys(names) if name])


class _SceneReader:
    def __init__(self, scene: Held, *, every_level: bool) -> None:
        self._scene = scene
        self._every_level = every_level
        self._level_suffixes: dict[int, str] = {}
        self._is_from_blender = scene.metadata.exporter in (ufbx.Exporter.BLENDER_BINARY, ufbx.Exporter.BLENDER_ASCII)
        self._warnings: list[str] = []
        self._nodes: list[Node] = []
        self._node_numbers: dict[int, int] = {}
        self._shapes: dict[int, tuple[PolyMesh, F64_1D, list[Held]]] = {}
        self._meshes: list[PolyMesh] = []
        self._mesh_numbers: dict[tuple[int, ...], int] = {}
        self._skeletons: list[Skeleton] = []
        self._bones: list[int] = []
        self._morphed: dict[int, list[Held]] = {}
        self._palette = Palette(self._warnings)
        self._plans: dict[int, MaterialPlan] = {}
        self._packed: dict[str, bytes] = {}

    def read(self) -> Draft:
        scene = self._scene
        for node in self._walk():
            self._show(node)
        if scene.nurbs_surfaces and not self._meshes:
            raise PolykilnError("it holds only NURBS surfaces. Export it as a polygon mesh.")
        left_out = {
            "Cameras": scene.cameras,
            "Lights": scene.lights,
            "NURBS and lines": scene.nurbs_surfaces or scene.nurbs_curves or scene.line_curves,
            "Geometry caches": scene.cache_deformers,
        }
        self._warnings += [f"{kind} were left out." for kind, found in left_out.items() if found]
        for each in scene.metadata.warnings:
            if fault := _REPAIRED.get(each.type):
                self._warnings.append(warning("damaged", f"{fault}, so parts of the model may look wrong."))
        clips = tuple(read_clips(scene, self._node_numbers, self._morphed))
        rig = Rig(tuple(self._skeletons), clips) if self._skeletons or clips else None
        read = Scene(tuple(self._nodes), tuple(self._meshes), rig=rig, warnings=tuple(self._warnings))
        return Draft(
            with_unweighted_bones(read, self._bones) if self._skeletons else read, self._palette.plans, self._packed
        )

    def _walk(self) -> list[Held]:
        """Add the nodes, parents first, and return those that show a mesh."""
        root, showing = self._scene.root_node, []
        pending: list[tuple[Held, int | None, bool]] = [(child, None, True) for child in reversed(root.children)]
        while pending:
            node, parent, is_shown = pending.pop()
            number = self._node_numbers[node.typed_id] = len(self._nodes)
            matrix = matrix_of(node.node_to_parent)
            if parent is None:
                matrix = matrix_of(root.node_to_parent) @ matrix
            suffix = self._level_suffixes.get(node.typed_id, "")
            self._nodes.append(Node(node.name.removesuffix(suffix) + suffix, parent, matrix, extras=_extras(node)))
            if node.attrib_type == ufbx.ElementType.BONE:
                self._bones.append(number)
            if is_shown and node.mesh and node.mesh.num_faces:
                showing.append(node)
            has_levels = node.attrib_type == ufbx.ElementType.LOD_GROUP and len(node.children) > 1
            if has_levels and self._every_level:
                self._level_suffixes |= {child.typed_id: f"_LOD{place}" for place, child in enumerate(node.children)}
                has_levels = False
            if has_levels:
                self._warnings.append("Of an LOD group, only the first level was read.")
            children = enumerate(node.children)
            pending += [(child, number, is_shown and not (has_levels and place)) for place, child in children][::-1]
        if len(self._nodes) + 1 < len(self._scene.nodes):
            raise damaged("its nodes form a cycle: one is its own ancestor")
        return showing

    def _show(self, node: Held) -> None:
        source, number = node.mesh, self._node_numbers[node.typed_id]
        if source.typed_id not in self._shapes:
            mesh, origin = read_mesh(source, self._warnings, is_from_blender=self._is_from_blender)
            skin, clusters = read_skin(source, self._warnings) or (None, [])
            mesh = replace(mesh, skin=skin, morphs=tuple(read_morphs(source, self._warnings)))
            self._shapes[source.typed_id] = mesh, origin, clusters
        mesh, origin, clusters = self._shapes[source.typed_id]
        if origin.any():
            number = self._add_child(number, origin)
        skeleton = None
        if mesh.skin:
            needs_child = mesh.skin.joints.max() == len(clusters)
            spare = self._add_child(number, np.zeros(3), "_unskinned") if needs_child else number
            skeleton = len(self._skeletons)
            self._skeletons.append(skeleton_of(node, mesh.skin, clusters, self._node_numbers, spare))
        if mesh.morphs:
            self._morphed[number] = morph_channels(source)
        self._nodes[number] = replace(self._nodes[number], mesh=self._dressed(node, mesh), skeleton=skeleton)

    def _add_child(self, parent: int, translation: F64_1D, suffix: str = "_mesh") -> int:
        matrix = np.eye(4)
        matrix[:3, 3] = translation
        self._nodes.append(Node(self._nodes[parent].name + suffix, parent, matrix))
        return len(self._nodes) - 1

    def _dressed(self, node: Held, mesh: PolyMesh) -> int:
        """Materials belong to nodes, so instances share a mesh only where they share those too."""
        materials = list(node.materials or node.mesh.materials)
        key = (node.mesh.typed_id, *(material.typed_id for material in materials))
        if key not in self._mesh_numbers:
            assert mesh.material_ids is not None
            uv_names, slots = [each.name for each in node.mesh.uv_sets], mesh.material_ids.clip(-1, len(materials))
            numbers = np.full(len(materials) + 1, -1, np.int32)
            for slot in np.flatnonzero(np.bincount(slots[slots >= 0])[: len(materials)]):
                material = materials[slot]
                if material.typed_id not in self._plans:
                    self._plans[material.typed_id] = plan_material(
                        material,
                        self._packed,
                        self._warnings,
                        is_from_blender=self._is_from_blender,
                        unit=self._scene.metadata.geometry_scale,
                    )
                numbers[slot] = self._palette.number(material.typed_id, self._plans[material.typed_id], uv_names)
            self._mesh_numbers[key] = len(self._meshes)
            self._meshes.append(replace(mesh, material_ids=numbers[slots], name=mesh.name or node.name))
        return self._mesh_numbers[key]


def _extras(node: Held) -> dict[str, object] | None:
    """The properties that the artist added."""
    extras: dict[str, object] = {}
    for prop in node.props.props:
        if prop.flags & ufbx.PropFlags.USER_DEFINED and not prop.name.startswith(_EXPORTERS_PROPERTIES):
            values = np.nan_to_num(prop.value_vec4).tolist()
            extras[prop.name] = {
                ufbx.PropType.BOOLEAN: bool(prop.value_int),
                ufbx.PropType.INTEGER: prop.value_int,
                ufbx.PropType.STRING: prop.value_str,
            }.get(prop.type, values[:3] if prop.flags & ufbx.PropFlags.VALUE_VEC3 else values[0])
    return extras or None
