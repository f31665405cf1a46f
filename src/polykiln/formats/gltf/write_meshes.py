"""Meshes into a GLB: a primitive for each material, with one index for all of a vertex's attributes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, Mesh, PolyMesh, Skin
from polykiln.core.patches import Patches
from polykiln.formats.gltf.builder import Builder, labelled
from polykiln.formats.gltf.displacement import BOUNDS, DIRECTION, write_patches
from polykiln.formats.gltf.material_extensions import tangent_uv_sets
from polykiln.formats.gltf.subdivision import write_cage
from polykiln.formats.gltf.vocabulary import INDEX_BUFFER, VERTEX_BUFFER, Json
from polykiln.formats.gltf.write_materials import every_texture_of
from polykiln.formats.unit_vectors import filled, finite, has_direction, unit_rows, with_every_normal
from polykiln.geometry.polygons import faces_by_id, used_rows
from polykiln.geometry.skinning import strongest
from polykiln.geometry.triangulate import triangulate
from polykiln.geometry.unique_rows import unique_rows
from polykiln.geometry.vertex_cache import cache_order

# The largest 16-bit index is reserved for restarting strips.
MAX_SHORT_VERTICES = 65_535
_WHOLE_WEIGHT = 65_535


@dataclass(frozen=True)
class Primitive:
    material: int | None
    indices: Array
    attributes: dict[str, Array]
    targets: list[dict[str, Array]]
    patches: Patches | None = None

    @property
    def has_patterns(self) -> bool:
        """Which go by the order of a triangle's corners."""
        return bool(self.patches and len(self.patches.patterns))


@dataclass(frozen=True)
class WrittenMesh:
    index: int | None = None  # None for a mesh with no faces, which glTF cannot hold
    triangles: int = 0
    vertices: int = 0
    byte_count: int = 0
    decoded_count: int = 0
    materials: tuple[int, ...] = ()


def build_primitives(polygons: PolyMesh, materials: Sequence[Material], *, reorder: bool) -> list[Primitive]:
    """Faces with no material get the last one. Faces with a vertex that is not finite are left out."""
    mesh = triangulate(polygons)
    if not np.isfinite(mesh.positions).all():
        mesh = mesh.take_faces(np.isfinite(mesh.positions.sum(axis=1, dtype=np.float64))[mesh.faces].all(axis=1))
    groups = faces_by_id(np.where(mesh.material_ids < 0, len(materials) - 1, mesh.material_ids))
    if not groups:
        return []
    mesh = completed(mesh, [materials[material] for material, _ in groups])
    attributes = {name: _without_repeats(attribute) for name, attribute in _attributes(mesh).items()}
    return [
        _primitive(mesh, attributes, material, faces if len(groups) > 1 else slice(None), reorder=reorder)
        for material, faces in groups
    ]


def write_mesh(builder: Builder, mesh: PolyMesh, primitives: list[Primitive]) -> WrittenMesh:
    def accessors(arrays: dict[str, Array]) -> Json:
        return {
            key: builder.add_accessor(
                rows, VERTEX_BUFFER, bounds=key == "POSITION", normalized=rows.dtype.kind != "f" and "JOINTS" not in key
            )
            for key, rows in arrays.items()
        }

    if not primitives:
        return WrittenMesh()
    start, decoded_start = builder.byte_count, builder.decoded_count
    described = labelled(mesh.name, mesh.extras)
    described["primitives"] = [
        {
            "attributes": accessors(primitive.attributes),
            "indices": builder.add_accessor(primitive.indices, INDEX_BUFFER, may_turn=not primitive.has_patterns),
        }
        | ({} if primitive.material is None else {"material": primitive.material})
        | ({"targets": [accessors(target) for target in primitive.targets]} if primitive.targets else {})
        for primitive in primitives
    ]
    for item, primitive in zip(described["primitives"], primitives, strict=True):
        write_patches(builder, item, primitive.patches)
    materials = [primitive.material for primitive in primitives if primitive.material is not None]
    if mesh.cage:
        write_cage(builder, described, mesh)
        ids = mesh.cage.mesh.material_ids
        materials += [] if ids is None else np.unique(ids[ids >= 0]).tolist()
    if mesh.morphs:
        described["weights"] = [float(morph.default_weight) for morph in mesh.morphs]
        if isinstance(described.setdefault("extras", {}), dict):
            described["extras"]["targetNames"] = [morph.name for morph in mesh.morphs]
    return WrittenMesh(
        builder.add("meshes", described),
        triangles=sum(len(primitive.indices) for primitive in primitives) // 3,
        vertices=sum(len(primitive.attributes["POSITION"]) for primitive in primitives),
        byte_count=builder.byte_count - start,
        decoded_count=builder.decoded_count - decoded_start,
        materials=tuple(materials),
    )


def completed(mesh: Mesh, materials: list[Material]) -> Mesh:
    """With the UVs, normals and tangents that these materials need."""
    uv_count = max((texture.uv_set + 1 for material in materials for texture in every_texture_of(material)), default=0)
    uv_sets = [replace(uvs, values=finite(uvs.values)) for uvs in mesh.uv_sets]
    uv_sets += [Attribute(np.zeros((len(mesh.positions), 2), np.float32))] * (uv_count - len(uv_sets))
    mesh = replace(mesh, uv_sets=tuple(uv_sets), tangents=mesh.normals and mesh.tangents)
    bumped = [uv_set for material in materials for uv_set in tangent_uv_sets(material) if uv_set < len(uv_sets)]
    layers = [layer for material in materials for layer in material.displacements]
    bumped += [layer.texture.uv_set for layer in layers if layer.is_vector]
    if mesh.normals or bumped or layers:
        mesh = with_every_normal(mesh)
    if bumped and (mesh.tangents is None or not has_direction(mesh.tangents.values[:, :3]).all()):
        from polykiln.geometry.tangents import mikk_tangents

        made = mikk_tangents(mesh, bumped[0])
        mesh = replace(mesh, tangents=filled(mesh.tangents, made, mesh.faces))
    return mesh


def _attributes(mesh: Mesh) -> dict[str, Attribute]:
    found = {"POSITION": Attribute(mesh.positions)}
    if mesh.normals:
        found["NORMAL"] = replace(mesh.normals, values=unit_rows(mesh.normals.values))
    if mesh.tangents:
        signs = np.where(mesh.tangents.values[:, 3:] < 0, np.float32(-1), np.float32(1))
        found["TANGENT"] = replace(mesh.tangents, values=np.hstack([unit_rows(mesh.tangents.values[:, :3]), signs]))
    found |= {f"TEXCOORD_{number}": uvs for number, uvs in enumerate(mesh.uv_sets)}
    if mesh.colors:
        found["COLOR_0"] = replace(mesh.colors, values=finite(mesh.colors.values).clip(0, 1))
    if mesh.shell:
        found[DIRECTION] = Attribute(mesh.shell.directions)
        if mesh.shell.bounds is not None:
            found[BOUNDS] = Attribute(mesh.shell.bounds)
    if mesh.skin:
        joints, weights = _valid_influences(mesh.skin)
        for first in range(0, joints.shape[1], 4):
            found[f"JOINTS_{first // 4}"] = Attribute(joints[:, first : first + 4])
            found[f"WEIGHTS_{first // 4}"] = Attribute(weights[:, first : first + 4])
    return found


def _valid_influences(skin: Skin) -> tuple[Array, Array]:
    """In sets of four, with no joint twice, joint 0 wherever the weight is zero, and 16-bit weights that sum to one.

    With 8 bits, rounding would move the end of a long bone by more than LOD0 strays.
    """
    skin = strongest(skin.joints, skin.weights, skin.joints.shape[1])
    padding = ((0, 0), (0, -skin.joints.shape[1] % 4))
    joints, shares = (
        np.pad(skin.joints, padding),
        np.pad(np.rint(skin.weights * _WHOLE_WEIGHT), padding).astype(np.uint16),
    )
    shares[:, 0] = _WHOLE_WEIGHT - shares[:, 1:].sum(axis=1)
    return np.where(shares > 0, joints, 0).astype(np.uint8 if joints.max() < 256 else np.uint16), shares


def _without_repeats(attribute: Attribute) -> Attribute:
    """Equal rows get one index, so that they split no vertex."""
    if attribute.indices is None:
        return attribute
    firsts, numbers = unique_rows(attribute.values + np.float32(0))  # adding zero turns -0 into 0
    return Attribute(attribute.values[firsts], numbers[attribute.indices])


def _primitive(
    mesh: Mesh, attributes: dict[str, Attribute], material: int, faces: Array | slice, *, reorder: bool
) -> Primitive:
    corners = mesh.faces[faces].reshape(-1)
    rows = {name: each.indices[faces].reshape(-1) for name, each in attributes.items() if each.indices is not None}
    if rows:
        firsts, indices = unique_rows(np.stack([corners, *rows.values()], axis=1))
        vertices, rows = corners[firsts], {name: each[firsts] for name, each in rows.items()}
    else:
        vertices, indices = used_rows(corners)
    patches = mesh.patches and mesh.patches.take(faces)
    if reorder:
        triangles = indices.reshape(-1, 3)
        order = cache_order(triangles, len(vertices))
        drawn, patches = triangles[order].reshape(-1), patches and patches.take(order)
        firsts, indices = unique_rows(drawn[:, None])
        vertices, rows = vertices[drawn[firsts]], {name: each[drawn[firsts]] for name, each in rows.items()}
    targets = [
        {"POSITION": finite(morph.positions[vertices])}
        | ({"NORMAL": finite(morph.normals[vertices])} if mesh.normals and morph.normals is not None else {})
        for morph in mesh.morphs
    ]
    return Primitive(
        material,
        indices.astype(np.uint16) if len(vertices) <= MAX_SHORT_VERTICES else indices.view(np.uint32),
        {name: each.values.take(rows.get(name, vertices), axis=0) for name, each in attributes.items()},
        targets,
        patches,
    )
