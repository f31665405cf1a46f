"""`Scene` to binary PLY: one mesh, with its vertices split wherever their attributes differ."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.core.scene import Scene
from polykiln.formats.placing import placed_meshes
from polykiln.formats.side_files import SideFiles
from polykiln.formats.unit_vectors import finite
from polykiln.formats.values import flip_v
from polykiln.geometry.color import linear_to_srgb
from polykiln.geometry.polygons import face_sizes, spans, split_vertices, starts_of
from polykiln.geometry.unique_rows import unique_rows

_TYPE_NAMES = {"u1": "uchar", "i4": "int", "f4": "float", "f8": "double"}


def encode_ply(scene: Scene, file_name: str) -> dict[str, bytes]:
    meshes = [split_vertices(_painted(mesh, scene.materials)) for mesh in placed_meshes(scene)]
    beside = SideFiles(file_name)
    texture_numbers = _add_textures(meshes, scene.materials, beside)
    vertices = _vertex_records(meshes)
    sizes = np.concatenate([face_sizes(mesh) for mesh in meshes])
    size_type = "u1" if sizes.max() < 256 else "i4"
    firsts = starts_of(np.array([len(mesh.positions) for mesh in meshes]))
    others = [mesh.corners + first for mesh, first in zip(meshes[1:], firsts[1:], strict=False)]
    corners = np.concatenate([meshes[0].corners, *others]) if others else np.ascontiguousarray(meshes[0].corners)
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *(f"comment TextureFile {name}" for name in beside.files),
        f"element vertex {len(vertices)}",
        *(f"property {_TYPE_NAMES[vertices.dtype[name].str[1:]]} {name}" for name in vertices.dtype.names or ()),
        f"element face {len(sizes)}",
        f"property list {_TYPE_NAMES[size_type]} int vertex_indices",
        *(["property int texnumber"] if texture_numbers is not None else []),
        "end_header\n",
    ]
    faces = _face_records(sizes.astype(f"<{size_type}"), corners, texture_numbers)
    return beside.files | {file_name: b"".join(["\n".join(header).encode(), vertices.view(np.uint8).data, faces.data])}


def _painted(mesh: PolyMesh, materials: Sequence[Material]) -> PolyMesh:
    """With the colour of each untextured material moved into the vertex colours."""
    plain = [(1, 1, 1, 1) if each.base_color_texture else each.base_color for each in materials]
    tints = np.array([*plain, (1, 1, 1, 1)], np.float32)
    if mesh.material_ids is None or (tints == 1).all(axis=1)[mesh.material_ids].all():
        return mesh
    ids = np.repeat(mesh.material_ids, face_sizes(mesh))
    if mesh.colors is None:
        return replace(mesh, colors=Attribute(tints, ids % np.int32(len(tints))))
    rows = mesh.colors.rows(mesh.corners)
    firsts, indices = unique_rows(np.stack([rows, ids], axis=1))
    colors = tints[ids[firsts]]
    colors[:, : mesh.colors.values.shape[1]] *= mesh.colors.values[rows[firsts]]
    return replace(mesh, colors=Attribute(colors, indices))


def _add_textures(meshes: list[PolyMesh], materials: Sequence[Material], beside: SideFiles) -> Array | None:
    """Each face's texture, or -1. None if there is no choice to state."""
    if not any(each.base_color_texture for each in materials):
        return None
    ids = np.concatenate(
        [
            mesh.material_ids if mesh.uv_sets and mesh.material_ids is not None else np.full(mesh.face_count, -1)
            for mesh in meshes
        ]
    )
    numbers = np.full(len(materials) + 1, -1, "<i4")
    for index in np.flatnonzero(np.bincount(ids + 1)[1:]).tolist():
        if texture := materials[index].base_color_texture:
            name = beside.add_color(texture.image, "color", materials[index].base_color[:3])
            numbers[index] = list(beside.files).index(name)
    per_face: Array = numbers[ids]
    return per_face if beside.files and per_face.any() else None


def _vertex_records(meshes: list[PolyMesh]) -> Array:
    def joined(attributes: list[Attribute | None], width: int, filler: float) -> Array:
        rows, start = np.full((len(positions), width), filler, np.float32), 0
        for mesh, each in zip(meshes, attributes, strict=True):
            if each:
                rows[start : start + len(each.values), : each.values.shape[1]] = finite(each.values)
            start += len(mesh.positions)
        return rows

    positions = np.concatenate([mesh.positions for mesh in meshes])
    columns = dict(zip("xyz", positions.T, strict=True))
    if any(normals := [mesh.normals for mesh in meshes]):
        columns |= zip(("nx", "ny", "nz"), joined(normals, 3, 0).T, strict=True)
    if any(uvs := [mesh.uv_sets[0] if mesh.uv_sets else None for mesh in meshes]):
        columns |= zip("st", flip_v(joined(uvs, 2, 0)).T, strict=True)
    if any(colors := [mesh.colors for mesh in meshes]):
        linear = joined(colors, 4, 1)
        encoded = np.concatenate(
            parallel_map(lambda span: _bytes_of(linear[slice(*span)]), ranges(len(linear), 1 << 15))
        )
        names = ("red", "green", "blue", "alpha")[: 4 if (linear[:, 3] < 1).any() else 3]
        columns |= zip(names, encoded.T, strict=False)
    records = np.empty(len(positions), [(name, column.dtype.newbyteorder("<")) for name, column in columns.items()])
    for name, column in columns.items():
        records[name] = column
    return records


def _bytes_of(colors: Array) -> Array:
    shares = colors.clip(0, 1)
    shares[:, :3] = linear_to_srgb(shares[:, :3])
    return np.asarray((shares * 255).round(), np.uint8)


def _face_records(sizes: Array, corners: Array, texture_numbers: Array | None) -> Array:
    """The bytes of each face: its size, its corners, and perhaps its texture."""
    last = [] if texture_numbers is None else [texture_numbers]
    if (sizes == sizes[0]).all():
        return np.hstack([each.view(np.uint8).reshape(len(sizes), -1) for each in (sizes, corners, *last)]).reshape(-1)
    counts = sizes.astype(np.int64)
    lengths = sizes.itemsize + 4 * (counts + len(last))
    ends = np.cumsum(lengths)
    data = np.empty(ends[-1], np.uint8)
    fields = [(ends - lengths, sizes), (spans(ends - lengths + sizes.itemsize, counts, 4), corners)]
    for offsets, values in [*fields, *((ends - 4, numbers) for numbers in last)]:
        np.ndarray(len(data) - values.itemsize + 1, values.dtype, data, 0, (1,))[offsets] = values
    return data
