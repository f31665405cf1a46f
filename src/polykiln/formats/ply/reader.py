"""PLY to `Scene`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from polykiln.core.arrays import F32_2D, Array
from polykiln.core.material import Material, Texture
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.core.scene import Node, Scene
from polykiln.formats.checks import check_indices, check_size, damaged, no_faces
from polykiln.formats.linked_files import LinkedFiles
from polykiln.formats.ply.header import read_header
from polykiln.formats.ply.records import Records, read_records
from polykiln.formats.values import flip_v, linear_colors, positions_and_origin, stack_columns, white_of
from polykiln.formats.vertex_paint import yield_to_textures
from polykiln.geometry.polygons import face_sizes, face_starts_of, spans, strip_triangles, without_lines

INDEX_LISTS = ("vertex_indices", "vertex_index")
_UV_NAMES = ("s t", "u v", "texture_u texture_v", "texture_s texture_t")
_COLOR_NAMES = ("red green blue", "r g b", "diffuse_red diffuse_green diffuse_blue")


def read_ply(path: Path) -> Scene:
    header = read_header(path)
    counts = {element.name: element.count for element in header.elements}
    check_size(triangles=counts.get("face", 0), vertices=counts.get("vertex", 0))
    if not counts.get("vertex") or not (counts.get("face") or counts.get("tristrips")):
        raise no_faces(counts.get("vertex", 0))
    elements = read_records(path, header)
    vertices = elements.get("vertex")
    coordinates = vertices and vertices.columns("x y z")
    if not vertices or not coordinates:
        raise damaged("its vertices have no x, y and z")
    positions, origin = positions_and_origin(coordinates)
    faces = elements.get("face") if counts.get("face") else None
    mesh = _polygons(faces, positions) if faces else _strips(elements.get("tristrips"), positions)
    normals = normal_rows(vertices)
    mesh = replace(
        mesh,
        name=path.stem,
        normals=None if normals is None else Attribute(normals),
        uv_sets=_uv_sets(vertices, faces, mesh),
        colors=_colors(vertices, faces, mesh),
    )
    files = LinkedFiles(path)
    materials = tuple(_material(name, files) for name in header.textures) if mesh.uv_sets else ()
    if materials:
        mesh = replace(mesh, material_ids=_texture_numbers(faces, mesh.face_count, len(materials)))
    mesh = yield_to_textures(without_lines(mesh, files.warnings), materials, files.warnings)
    return Scene((Node(path.stem, mesh=0),), (mesh,), materials, origin, name=path.stem, warnings=tuple(files.warnings))


def find_ply_files(files: LinkedFiles) -> None:
    for name in read_header(files.model).textures:
        files.find(name)


def _index_list(records: Records | None) -> tuple[Records, str, Array]:
    for name in INDEX_LISTS:
        if records and (lengths := records.lengths(name)) is not None:
            return records, name, lengths
    raise damaged("its faces have no 'vertex_indices' list")


def _polygons(faces: Records, positions: F32_2D) -> PolyMesh:
    _, name, sizes = _index_list(faces)
    corners = faces.items(name, np.int32, indices_below=len(positions))
    return PolyMesh(positions=positions, corners=corners, face_starts=face_starts_of(sizes))


def _strips(element: Records | None, positions: F32_2D) -> PolyMesh:
    strips, name, lengths = _index_list(element)
    indices = strips.items(name, np.int32)
    is_restart = indices == -1
    check_indices(indices[~is_restart], len(positions))
    counter = np.arange(len(indices), dtype=np.int32)
    strip_starts = np.repeat(np.cumsum(lengths, dtype=np.int32) - lengths, lengths)
    strip_starts[is_restart] = counter[is_restart] + 1
    triangles = strip_triangles(indices, counter - np.maximum.accumulate(strip_starts))
    return PolyMesh(positions=positions, corners=triangles.reshape(-1))


def normal_rows(vertices: Records) -> F32_2D | None:
    normals = vertices.columns("nx ny nz", "normal_x normal_y normal_z")
    return stack_columns(normals) if normals and any(axis.any() for axis in normals) else None


def _uv_sets(vertices: Records, faces: Records | None, mesh: PolyMesh) -> tuple[Attribute, ...]:
    if faces and (lengths := faces.lengths("texcoord")) is not None and lengths.any():
        sizes = face_sizes(mesh)
        is_mapped = lengths > 0
        if (is_mapped & (lengths != 2 * sizes)).any():
            raise damaged("a face's 'texcoord' list does not hold two numbers for each corner")
        uvs = faces.items("texcoord", np.float32).reshape(-1, 2)
        if not is_mapped.all():
            uvs, given = np.zeros((len(mesh.corners), 2), np.float32), uvs
            uvs[spans((np.cumsum(sizes) - sizes)[is_mapped], sizes[is_mapped])] = given
        return (Attribute(flip_v(uvs), np.arange(len(uvs), dtype=np.int32)),)
    columns = vertices.columns(*_UV_NAMES)
    return (Attribute(flip_v(stack_columns(columns))),) if columns else ()


def _colors(vertices: Records, faces: Records | None, mesh: PolyMesh) -> Attribute | None:
    per_vertex = color_rows(vertices)
    # MeshLab gives every vertex one placeholder colour when it is the faces that are painted.
    if faces and (per_vertex is None or _is_uniform(per_vertex, faces)) and (per_face := color_rows(faces)) is not None:
        return Attribute(per_face, np.repeat(np.arange(faces.count, dtype=np.int32), face_sizes(mesh)))
    return None if per_vertex is None else Attribute(per_vertex)


def _is_uniform(colors: F32_2D, faces: Records) -> bool:
    painted = faces.columns(*_COLOR_NAMES)
    return bool(painted and any(np.ptp(channel) for channel in painted) and (colors == colors[0]).all())


def color_rows(records: Records) -> F32_2D | None:
    for names in _COLOR_NAMES:
        if channels := records.columns(names):
            declared = records.declared_types[names.split()[0]]
            white = {"u1": 255.0, "u2": 65_535.0}.get(declared.str[1:]) or white_of(channels)
            alpha = records.columns("alpha", "a", "diffuse_alpha") or []
            if alpha and white_of(alpha) != white and declared.kind == "f":
                alpha = [alpha[0] * (white / white_of(alpha))]
            return linear_colors([*channels, *alpha], white)
    return None


def _material(texture_name: str, files: LinkedFiles) -> Material:
    image = files.image(texture_name, is_color=True)
    return Material(
        name=Path(texture_name.replace("\\", "/")).stem, base_color_texture=Texture(image) if image else None
    )


def _texture_numbers(faces: Records | None, face_count: int, texture_count: int) -> Array:
    numbers = faces and faces.columns("texnumber")
    if not numbers:
        return np.zeros(face_count, np.int32)
    check_indices(numbers[0][~(numbers[0] < 0)], texture_count, "texture")
    return np.maximum(numbers[0], 0).astype(np.int32) - (numbers[0] < 0)
