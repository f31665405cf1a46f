"""OBJ to `Scene`."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from polykiln.core.arrays import I32_1D, U8_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Attribute, PolyMesh, Rules
from polykiln.core.parallel import parallel_map
from polykiln.core.scene import Node, Scene
from polykiln.formats.checks import check_indices, check_size, damaged, no_faces
from polykiln.formats.linked_files import LinkedFiles
from polykiln.formats.material_maps import with_materials
from polykiln.formats.obj.chunks import NORMALS, UVS, VERTICES, Chunk, parse_chunk
from polykiln.formats.obj.libraries import find_textures, read_libraries
from polykiln.formats.obj.materials import plan_materials
from polykiln.formats.obj.parts import joined_groups, smoothing_normals, split_parts
from polykiln.formats.obj.statements import Statements, split_statement
from polykiln.formats.obj.tags import with_tags
from polykiln.formats.text import map_chunks
from polykiln.formats.values import flip_v, linear_colors, positions_and_origin, white_of
from polykiln.formats.vertex_paint import yield_to_textures
from polykiln.geometry.polygons import face_starts_of, starts_of, without_lines

_ROW_NAMES = ("vertex", "UV", "normal")
_LIBRARY_LINE = re.compile(rb"(?i)(?:^|[\r\n])[ \t]*(mtllib[ \t](?:\\[\r\n]+|[^\r\n])*)")
# More than an exporter's stray terminator.
_UNWRITTEN = bytes(16)
_BLENDER = b"# Blender"


def read_obj(path: Path) -> Scene:
    files = LinkedFiles(path)
    with path.open("rb") as file:
        is_from_blender = _BLENDER in file.read(2 * len(_BLENDER))
        file.seek(max(path.stat().st_size - len(_UNWRITTEN), 0))
        if file.read() == _UNWRITTEN:
            raise damaged("it ends in zero bytes, as an interrupted copy does")
    chunks = map_chunks(path, parse_chunk)
    statements = Statements(chunks, files.warnings)
    mesh, origin = _whole_mesh(chunks, statements, files.warnings)
    del chunks
    if is_from_blender:
        mesh = replace(mesh, rules=Rules(linear_uvs="boundaries"))
    if statements.tags:
        mesh = with_tags(mesh, statements.tags, files.warnings)
    states = (statements.objects, statements.groups, statements.materials, statements.smoothing)
    (object_names, group_names, material_names, smoothing_names), ids = zip(
        *(state.per_face(mesh.face_count) for state in states), strict=True
    )
    if mesh.face_starts is not None and not (is_face := np.diff(mesh.face_starts) >= 3).all():
        mesh, ids = without_lines(mesh, files.warnings), tuple(each[is_face] for each in ids)
    object_ids, group_ids, material_ids, smoothing_ids = ids

    definitions = read_libraries(statements.libraries, files)
    plans, numbers = plan_materials(material_names, definitions, files.warnings, has_uvs=bool(mesh.uv_sets))
    mesh = replace(
        mesh,
        name=path.stem,
        material_ids=numbers[material_ids] if plans else None,
        group_ids=group_ids if len(group_names) > 1 else None,
        group_names=tuple(group_names),
        normals=mesh.normals or smoothing_normals(mesh, smoothing_names, smoothing_ids),
    )
    (mesh,), materials = with_materials([mesh], plans, files)
    mesh = yield_to_textures(mesh, materials, files.warnings)
    if len(object_names) == 1 and len(group_names) > 1 and (part_ids := joined_groups(mesh, group_ids)).any():
        parts = split_parts(mesh, group_names, part_ids)
    else:
        is_named_by_group = object_names == [""] and len(group_names) == 1 and group_names != ["default"]
        parts = split_parts(mesh, group_names if is_named_by_group else object_names, object_ids)
    nodes = tuple(Node(part.name, mesh=index) for index, part in enumerate(parts))
    return Scene(nodes, tuple(parts), materials, origin, name=path.stem, warnings=tuple(files.warnings))


def find_obj_files(files: LinkedFiles) -> None:
    def library_lines(text: U8_1D) -> list[bytes]:
        # No line of numbers holds a "b", so most chunks need no search.
        data = text.tobytes()
        return _LIBRARY_LINE.findall(data) if b"b" in data or b"B" in data else []

    names = [split_statement(line)[1] for lines in map_chunks(files.model, library_lines) for line in lines]
    find_textures(read_libraries(dict.fromkeys(names), files), files)


def _whole_mesh(chunks: list[Chunk], statements: Statements, warnings: list[str]) -> tuple[PolyMesh, Array]:
    vertices, uvs, normals = (np.concatenate([chunk.tables[table] for chunk in chunks]) for table in range(3))
    sizes = np.concatenate([chunk.face_sizes for chunk in chunks])
    if sizes.max(initial=0) < 3:
        if statements.has_surfaces:
            raise PolykilnError("it holds only NURBS surfaces. Export it as a polygon mesh.")
        raise no_faces(len(vertices))
    check_size(triangles=max(int(sizes.sum()) - 2 * len(sizes), len(sizes)), vertices=len(vertices))
    corners = _indices(chunks, VERTICES)
    check_indices(corners, len(vertices), first=1)
    positions, origin = positions_and_origin(list(vertices.T))

    def attribute(values: Array, table: int) -> Attribute | None:
        if len(values) == 0 or all(chunk.indices[table] is chunk.relative[table] is None for chunk in chunks):
            return None
        indices = _indices(chunks, table)
        if len(values) == len(positions) and np.array_equal(indices, corners):
            return Attribute(values)
        is_given = indices >= 0
        check_indices(indices[is_given], len(values), _ROW_NAMES[table], first=1)
        if is_given.all():
            return Attribute(values, indices)
        indices[~is_given] = len(values)
        return Attribute(np.concatenate([values, np.zeros_like(values[:1])]), indices)

    mesh = PolyMesh(
        positions=positions,
        corners=corners,
        face_starts=face_starts_of(sizes),
        normals=attribute(normals, NORMALS) if normals.any() else None,
        uv_sets=tuple(filter(None, [attribute(flip_v(uvs), UVS)])),
        colors=_colors(chunks, statements, len(positions), warnings),
    )
    return mesh, origin


def _indices(chunks: list[Chunk], table: int) -> I32_1D:
    """From zero, and -1 where a corner has none."""
    starts = starts_of(np.array([chunk.face_sizes.sum() for chunk in chunks]))
    first_rows = starts_of(np.array([len(chunk.tables[table]) for chunk in chunks]))
    indices = np.empty(starts[-1], np.int32)

    def copy(number: int) -> None:
        own, relative = chunks[number].indices[table], chunks[number].relative[table]
        target = indices[starts[number] : starts[number + 1]]
        np.subtract(0 if own is None else own, 1, out=target)
        if relative is not None:
            target[relative] += first_rows[number]
            if (before := target[relative]).min() < 0:
                check_indices(before, first_rows[-1], _ROW_NAMES[table], first=-first_rows[-1])

    parallel_map(copy, range(len(chunks)))
    return indices


def _colors(chunks: list[Chunk], statements: Statements, vertex_count: int, warnings: list[str]) -> Attribute | None:
    if len(paint := statements.polypaint()) == vertex_count:
        return Attribute(linear_colors(list(paint.T[1:]), 255))
    if len(paint):
        warnings.append(f"Polypaint was left out: it has {len(paint):,} colours for {vertex_count:,} vertices.")
    width = max((chunk.colors.shape[1] for chunk in chunks if chunk.colors is not None), default=0)
    if not width:
        return None
    channels, start = np.full((width, vertex_count), np.nan, np.float32), 0
    for chunk in chunks:
        if chunk.colors is not None:
            channels[: chunk.colors.shape[1], start : start + len(chunk.colors)] = chunk.colors.T
        start += len(chunk.tables[VERTICES])
    white = white_of(list(channels[:3]))
    if width == 4:
        channels[3] *= white / white_of([channels[3]])
    return Attribute(linear_colors(list(channels), white))
