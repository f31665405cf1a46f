"""A mesh's polygons and attributes into an FBX."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.formats.fbx.creases import cage_records, crease_values
from polykiln.formats.fbx.document import CENTIMETRES, properties, user_properties
from polykiln.formats.fbx.records import Record, record
from polykiln.formats.unit_vectors import filled, finite, has_direction, unit_rows, with_every_normal
from polykiln.formats.values import flip_v
from polykiln.geometry.color import linear_to_srgb
from polykiln.geometry.polygons import face_sizes, starts_of, take_polygons
from polykiln.geometry.triangulate import as_polymesh, triangulate


def uv_set_name(number: int) -> str:
    return f"UV{number}"


def material_slots(mesh: PolyMesh) -> tuple[list[int], Array]:
    """The scene's materials that it uses, where -1 is none, and each face's place among those."""
    if mesh.material_ids is None:
        return [-1], np.zeros(mesh.face_count, np.int32)
    used, places = np.unique(mesh.material_ids.clip(min=-1), return_inverse=True)
    return used.tolist(), places.astype(np.int32)


def completed(mesh: PolyMesh, materials: Sequence[Material]) -> PolyMesh:
    """With the normals and tangents that it needs, and no face whose vertex is not finite.

    Those are made for triangles, so polygons stay whole only where none are missing.
    """
    if mesh.face_count and not np.isfinite(mesh.positions).all():
        is_sound = np.isfinite(mesh.positions.sum(axis=1, dtype=np.float64))[mesh.corners]
        faces = np.flatnonzero(np.logical_and.reduceat(is_sound, starts_of(face_sizes(mesh))[:-1]))
        mesh = replace(take_polygons(mesh, faces), positions=finite(mesh.positions))
    bumps = [materials[each].normal_texture for each in material_slots(mesh)[0] if each >= 0]
    uv_set = next((bump.uv_set for bump in bumps if bump and bump.uv_set < len(mesh.uv_sets)), None)
    mesh = replace(mesh, tangents=mesh.normals and mesh.tangents)
    # Triangles would make another surface of a cage, and importers make their own tangents once they subdivide it.
    lacks_tangents = uv_set is not None and not mesh.creases and not _is_whole(mesh.tangents)
    if not mesh.face_count or not (lacks_tangents or (mesh.normals and not _is_whole(mesh.normals))):
        return mesh
    triangles = with_every_normal(triangulate(mesh))
    if lacks_tangents:
        from polykiln.geometry.tangents import mikk_tangents

        made = mikk_tangents(triangles, uv_set or 0)
        triangles = replace(triangles, tangents=filled(triangles.tangents, made, triangles.faces))
    return replace(as_polymesh(triangles), name=mesh.name, extras=mesh.extras)


def _is_whole(directions: Attribute | None) -> bool:
    return directions is not None and bool(has_direction(directions.values[:, :3]).all())


def geometry_records(mesh: PolyMesh) -> list[Record]:
    corners = mesh.corners.astype(np.int32)
    lasts = starts_of(face_sizes(mesh))[1:] - 1
    corners[lasts] = ~corners[lasts]
    elements = list(_elements(mesh))
    layers = [
        record(
            "Layer",
            layer,
            record("Version", 100),
            *(
                record("LayerElement", record("Type", element.name), record("TypedIndex", layer))
                for number, element in elements
                if number == layer
            ),
        )
        for layer in range(max(len(mesh.uv_sets), 1))
    ]
    return [
        properties(*user_properties(mesh.extras)),
        record("GeometryVersion", 124),
        record("Vertices", mesh.positions.astype(np.float64) * CENTIMETRES),
        record("PolygonVertexIndex", corners),
        *cage_records(mesh),
        *(element for _, element in elements),
        *layers,
    ]


def _elements(mesh: PolyMesh) -> Iterator[tuple[int, Record]]:
    """Each with its layer. Directions have a row for each corner, the one layout that every importer takes."""
    if mesh.normals:
        normals = unit_rows(mesh.normals.values)[mesh.normals.rows(mesh.corners)]
        yield _element("Normal", record("Normals", normals.astype(np.float64)))
        if mesh.tangents:
            signed = mesh.tangents.values[mesh.tangents.rows(mesh.corners)]
            tangents = unit_rows(signed[:, :3])
            binormals = unit_rows(np.cross(normals, tangents) * np.where(signed[:, 3:] < 0, -1, 1))
            yield _element("Binormal", record("Binormals", binormals.astype(np.float64)), name=uv_set_name(0))
            yield _element("Tangent", record("Tangents", tangents.astype(np.float64)), name=uv_set_name(0))
        # Unreal warns of a mesh with no smoothing groups, though the normals decide.
        yield _element("Smoothing", record("Smoothing", np.ones(mesh.face_count, np.int32)), mapping="ByPolygon")
    if mesh.colors:
        linear = finite(mesh.colors.values).clip(0, 1)
        colors = np.ones((len(linear), 4))
        colors[:, : linear.shape[1]] = np.hstack([linear_to_srgb(linear[:, :3]), linear[:, 3:]])
        indices = record("ColorIndex", mesh.colors.rows(mesh.corners).astype(np.int32))
        yield _element("Color", record("Colors", colors), indices, name="Color", is_indexed=True)
    for number, uvs in enumerate(mesh.uv_sets):
        values = record("UV", flip_v(finite(uvs.values).astype(np.float64)))
        indices = record("UVIndex", uvs.rows(mesh.corners).astype(np.int32))
        yield _element("UV", values, indices, name=uv_set_name(number), layer=number, is_indexed=True)
    for kind, mapping, sharpness in crease_values(mesh):
        yield _element(kind, record(kind, sharpness), mapping=mapping)
    used, places = material_slots(mesh)
    if used != [-1]:
        mapping, places = ("AllSame", places[:1]) if len(used) == 1 else ("ByPolygon", places)
        yield _element("Material", record("Materials", places), mapping=mapping, is_indexed=True)


def _element(
    kind: str,
    *arrays: Record,
    name: str = "",
    layer: int = 0,
    mapping: str = "ByPolygonVertex",
    is_indexed: bool = False,
) -> tuple[int, Record]:
    return layer, record(
        f"LayerElement{kind}",
        layer,
        record("Version", 102 if kind == "Smoothing" else 101),
        record("Name", name),
        record("MappingInformationType", mapping),
        record("ReferenceInformationType", "IndexToDirect" if is_indexed else "Direct"),
        *arrays,
    )
