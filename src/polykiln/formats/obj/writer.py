"""`Scene` to OBJ and MTL, with an object for each node that shows a mesh."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Material
from polykiln.core.mesh import PolyMesh
from polykiln.core.parallel import ranges
from polykiln.core.scene import Scene
from polykiln.formats.obj.tags import rule_lines, tag_lines
from polykiln.formats.placing import placed_meshes
from polykiln.formats.side_files import Names, one_line, textures_by_map
from polykiln.formats.unit_vectors import finite
from polykiln.formats.values import flip_v
from polykiln.geometry.color import linear_to_srgb
from polykiln.geometry.polygons import face_sizes, split_vertices, starts_of

_ROWS_AT_ONCE = 65_536
# The fewest digits that always read back as the same number, by its size in bytes.
_EXACT_FORMATS = {4: b" %.9g", 8: b" %.17g"}


def encode_objs(scenes: Mapping[str, Scene], library: str, map_files: Sequence[Mapping[str, str]]) -> dict[str, bytes]:
    """The MTL called `library`, and an OBJ under each name. `map_files` is for the materials, which all share."""
    placed = {name: placed_meshes(scene) for name, scene in scenes.items()}
    materials, files, material_names = list(next(iter(scenes.values())).materials), {}, Names()
    every_mesh = [mesh for meshes in placed.values() for mesh in meshes]
    if materials and any(mesh.material_ids is None or mesh.material_ids.min() < 0 for mesh in every_mesh):
        materials.append(Material(name="default"))  # "usemtl" lasts until the next one
    names = [material_names.unique(one_line(each.name) or "material") for each in materials]
    for name, meshes in placed.items():
        notices = (f"# Copyright: {one_line(each)}\n".encode() for each in dict.fromkeys(scenes[name].copyrights))
        pieces = [b"# polykiln\n", *notices, f"mtllib {_on_a_line(library)}\n".encode() * bool(materials)]
        first_numbers, object_names = {b"v": 1, b"vt": 1, b"vn": 1}, Names()
        tags, first_face = list(rule_lines(meshes)), 0
        for mesh in meshes:
            pieces.append(f"o {object_names.unique(one_line(mesh.name) or 'mesh')}\n".encode())
            # Colours that differ at a vertex split it, and then its creases have no place.
            if not (mesh.colors and mesh.colors.indices is not None):
                tags += tag_lines(mesh, first_numbers[b"v"] - 1, first_face)
            pieces += _mesh_lines(mesh, names, first_numbers)
            first_face += mesh.face_count
        files[name] = b"".join([*pieces, "".join(tags).encode()])
    if materials:
        described = map(_describe, names, materials, [*map_files, {}])
        files[library] = "\n".join(line for lines in described for line in lines).encode()
    return files


def _on_a_line(file_name: str) -> str:
    return file_name if file_name.isprintable() else one_line(file_name)


def _mesh_lines(mesh: PolyMesh, material_names: list[str], first_numbers: dict[bytes, int]) -> Iterator[bytes]:
    """`first_numbers` holds the next number of each kind of row, and is advanced."""
    painted = split_vertices(replace(mesh, normals=None, uv_sets=()))
    rows, row_format = painted.positions, _EXACT_FORMATS[painted.positions.itemsize] * 3
    if painted.colors:
        rows = np.hstack([rows, linear_to_srgb(finite(painted.colors.values[:, :3]).clip(0, 1))])
        row_format += b" %.6g" * 3
    tables = [(b"v", rows, row_format, painted.corners)]
    for uvs in mesh.uv_sets:
        tables.append((b"vt", flip_v(finite(uvs.values)), _EXACT_FORMATS[4] * 2, uvs.rows(mesh.corners)))
    if mesh.normals:
        tables.append((b"vn", finite(mesh.normals.values), _EXACT_FORMATS[4] * 3, mesh.normals.rows(mesh.corners)))
    numbers = []
    for keyword, rows, row_format, indices in tables:
        for start, stop in ranges(len(rows), _ROWS_AT_ONCE):
            yield (keyword + row_format + b"\n") * (stop - start) % tuple(rows[start:stop].ravel().tolist())
        numbers.append(indices + first_numbers[keyword])
        first_numbers[keyword] += len(rows)
    corner_format = b" %d//%d" if mesh.normals and not mesh.uv_sets else b" " + b"/".join([b"%d"] * len(tables))
    yield from _face_lines(mesh, np.stack(numbers, axis=1), corner_format, material_names)


def _face_lines(mesh: PolyMesh, numbers: Array, corner_format: bytes, material_names: list[str]) -> Iterator[bytes]:
    sizes = face_sizes(mesh)
    starts = starts_of(sizes)
    formats = {int(size): b"f" + corner_format * int(size) + b"\n" for size in np.flatnonzero(np.bincount(sizes))}
    materials = np.full(len(sizes), -1) if mesh.material_ids is None else mesh.material_ids
    groups = np.zeros(len(sizes), np.int32) if mesh.group_ids is None else mesh.group_ids
    changes = np.flatnonzero((np.diff(materials) != 0) | (np.diff(groups) != 0)) + 1
    for first, end in zip([0, *changes], [*changes, len(sizes)], strict=True):
        if mesh.group_ids is not None:
            yield b"g group_%d\n" % groups[first]
        if material_names:
            yield f"usemtl {material_names[materials[first]]}\n".encode()
        for start in range(first, end, _ROWS_AT_ONCE):
            stop = min(start + _ROWS_AT_ONCE, end)
            lines = b"".join(map(formats.__getitem__, sizes[start:stop].tolist()))
            yield lines % tuple(numbers[starts[start] : starts[stop]].ravel().tolist())


def _describe(name: str, material: Material, files: Mapping[str, str]) -> Iterator[str]:
    yield f"newmtl {name}"
    yield "Kd {:.7g} {:.7g} {:.7g}".format(*((1, 1, 1) if "color" in files else material.base_color[:3]))
    yield "Ke {:.7g} {:.7g} {:.7g}".format(*material.emissive)
    yield f"d {1 if material.alpha_mode == 'opaque' else material.base_color[3]:.7g}"
    yield f"Ns {1000 * (1 - material.roughness) ** 2:.7g}"
    yield f"Pr {material.roughness:.7g}"
    yield f"Pm {material.metallic:.7g}"
    yield "illum 2"
    statements = {
        "color": ["map_Kd"] if material.alpha_mode == "opaque" else ["map_Kd", "map_d"],
        "emissive": ["map_Ke"],
        "roughness": ["map_Pr"],
        "metallic": ["map_Pm"],
        # Blender looks for a normal map under this key alone.
        "normal": [f"map_Bump -bm {material.normal_scale:.7g}"],
    }
    for kind, texture in textures_by_map(material).items():
        clamping = "-clamp on " if texture.wrap == ("clamp", "clamp") else ""
        for statement in statements.get(kind, ()) if kind in files else ():
            yield f"{statement} {clamping}{_on_a_line(files[kind])}"
    yield ""
