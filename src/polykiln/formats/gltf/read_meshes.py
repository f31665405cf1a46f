"""A glTF mesh's primitives, joined into one `PolyMesh`."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, Morph, PolyMesh, Skin
from polykiln.core.patches import Patches
from polykiln.formats.checks import check_indices, damaged, quoted
from polykiln.formats.deformers import invalid_as_nan
from polykiln.formats.gltf.accessors import as_floats, count_of, is_normalized, stored_rows
from polykiln.formats.gltf.compression import DRACO_EXTENSION, decode_draco
from polykiln.formats.gltf.displacement import BOUNDS, DIRECTION, read_patches, shell_of
from polykiln.formats.gltf.document import Document, extension, extras_of, name_of, numbers, whole
from polykiln.formats.gltf.material_extensions import tangent_uv_sets
from polykiln.formats.gltf.subdivision import read_cage
from polykiln.formats.gltf.vocabulary import TRIANGLE_FAN, TRIANGLE_STRIP, TRIANGLES, Json
from polykiln.formats.unit_vectors import finite
from polykiln.geometry.polygons import strip_triangles, used_rows

_KEPT_ATTRIBUTES = re.compile(rf"POSITION|NORMAL|TANGENT|COLOR_0|{DIRECTION}|{BOUNDS}|(TEXCOORD|JOINTS|WEIGHTS)_\d+")
_WIDTHS = {"POSITION": (3,), "NORMAL": (3,), "TEXCOORD": (2,), "COLOR": (3, 4), DIRECTION: (3,), BOUNDS: (2,)}
_MORPHED = ("POSITION", "NORMAL")


class _Piece(NamedTuple):
    """One primitive. A morph target's attributes are named as in "POSITION 0"."""

    corners: Array
    attributes: dict[str, Array]
    material: int
    patches: Patches | None


def claimed_counts(document: Document, index: int) -> tuple[int, int]:
    """The mesh's triangles and points by the JSON's account, so that too many are refused before any is read."""
    triangles = points = 0
    for primitive in document.item("meshes", index)["primitives"]:
        if "POSITION" in primitive["attributes"]:
            count = count_of(document, primitive.get("indices", primitive["attributes"]["POSITION"]))
            mode = whole(primitive.get("mode", TRIANGLES))
            triangles += count // 3 if mode == TRIANGLES else max(count - 2, 0) if mode > TRIANGLES else 0
            points += count if mode < TRIANGLES else 0
    return triangles, points


def read_mesh(document: Document, materials: Sequence[Material], index: int) -> PolyMesh:
    described = document.item("meshes", index)
    primitives = [each for each in described["primitives"] if "POSITION" in each["attributes"]]
    surfaces = [each for each in primitives if each.get("mode", TRIANGLES) >= TRIANGLES]
    if len(surfaces) < len(primitives):
        document.files.warnings.append("Points and lines were left out.")
    pieces = [_read_primitive(document, each) for each in surfaces]
    if not pieces:
        return PolyMesh(positions=np.zeros((0, 3), np.float32), corners=np.zeros(0, np.int32), name=name_of(described))
    firsts = list(itertools.accumulate((len(piece.attributes["POSITION"]) for piece in pieces), initial=0))

    def joined(name: str, filler: float = 0.0) -> Array | None:
        parts = [piece.attributes.get(name) for piece in pieces]
        if len(parts) == 1 or all(part is None for part in parts):
            return parts[0]
        rows = np.full((firsts[-1], max(part.shape[1] for part in parts if part is not None)), filler, np.float32)
        for first, part in zip(firsts, parts, strict=False):
            if part is not None:
                rows[first : first + len(part), : part.shape[1]] = part
        return rows

    def numbered(prefix: str) -> list[Array]:
        found: list[Array] = []
        while (rows := joined(f"{prefix}_{len(found)}")) is not None:
            found.append(rows)
        return found

    positions, normals, tangents, colors = joined("POSITION"), joined("NORMAL"), joined("TANGENT"), joined("COLOR_0", 1)
    assert positions is not None
    target_count = max(len(each.get("targets", ())) for each in surfaces)
    morphs = []
    for target, weight in enumerate(morph_weights(described, target_count)):
        offsets = joined(f"POSITION {target}")
        offsets = np.zeros(positions.shape, np.float32) if offsets is None else finite(offsets)
        morphs.append(Morph(_target_name(described, target), offsets, joined(f"NORMAL {target}"), weight))
    patches = [piece.patches for piece in pieces if piece.patches]
    material_ids = np.array([piece.material for piece in pieces], np.int32)
    mesh = PolyMesh(
        positions=positions,
        corners=np.concatenate([piece.corners + first for piece, first in zip(pieces, firsts, strict=False)]),
        material_ids=np.repeat(material_ids, [len(piece.corners) // 3 for piece in pieces]),
        normals=None if normals is None else Attribute(normals),
        tangents=None if tangents is None else Attribute(tangents),
        colors=None if colors is None else Attribute(colors),
        uv_sets=tuple(map(Attribute, numbered("TEXCOORD"))),
        skin=_skin(numbered("JOINTS"), numbered("WEIGHTS")),
        morphs=tuple(morphs),
        shell=shell_of(joined(DIRECTION, np.nan), joined(BOUNDS, np.nan)),
        patches=Patches.joined(patches) if len(patches) == len(pieces) else None,
        name=name_of(described),
        extras=extras_of(described, without="targetNames"),
    )
    # A mesh with no normals at all is shaded as a scan is, unless a map was made for the flat faces that glTF gives it.
    is_bare = ["NORMAL" not in piece.attributes for piece in pieces]
    is_mapped = any(tangent_uv_sets(materials[piece.material]) for piece in pieces if piece.material >= 0)
    if any(is_bare) and (is_mapped or mesh.normals):
        mesh = _with_flat_normals(mesh, np.repeat(is_bare, [len(piece.corners) // 3 for piece in pieces]))
    return replace(mesh, cage=read_cage(document, described, mesh))


def _with_flat_normals(mesh: PolyMesh, is_bare: Array) -> PolyMesh:
    faces, given = mesh.corners.reshape(-1, 3), mesh.normals.values if mesh.normals else np.zeros((0, 3), np.float32)
    first, second, third = (mesh.positions[corner].astype(np.float64) for corner in faces[is_bare].T)
    flat = np.cross(second - first, third - first)
    flat = finite(flat / np.linalg.norm(flat, axis=1, keepdims=True)).astype(np.float32)
    rows = faces.copy()
    rows[is_bare] = len(given) + np.arange(len(flat))[:, None]
    return replace(mesh, normals=Attribute(np.concatenate([given, flat]), rows.reshape(-1)))


def morph_weights(item: Json, count: int) -> Sequence[float]:
    stated = numbers(item, "weights", (0.0,) * len(item.get("weights", ())))
    return (*stated, *[0.0] * count)[:count]


def _target_name(mesh: Json, target: int) -> str:
    names = mesh["extras"].get("targetNames") if isinstance(mesh.get("extras"), dict) else None
    return name_of({"name": names[target]}) if isinstance(names, list) and target < len(names) else f"target_{target}"


def _read_primitive(document: Document, primitive: Json) -> _Piece:
    accessors = {name: index for name, index in primitive["attributes"].items() if _KEPT_ATTRIBUTES.fullmatch(name)}
    for name in primitive["attributes"]:
        if name not in accessors:
            document.files.warnings.append(f"The vertex attribute {quoted(name)} was left out.")
    for number, target in enumerate(primitive.get("targets", ())):
        accessors |= {f"{name} {number}": target[name] for name in _MORPHED if name in target}
        if any(name.startswith(("TEXCOORD", "COLOR")) for name in target):
            document.files.warnings.append("What morph targets do to UVs and colours was left out.")
    if "NORMAL" not in accessors:  # glTF then voids the tangents
        accessors = {name: index for name, index in accessors.items() if not name.startswith(("NORMAL", "TANGENT"))}
    stored: dict[str, Array] = {}
    if draco := extension(primitive, DRACO_EXTENSION):
        corners, stored = decode_draco(document.view(draco["bufferView"]), draco["attributes"])
    if "POSITION" not in stored:
        stored["POSITION"] = stored_rows(document, accessors["POSITION"])
    count = len(stored["POSITION"])
    if not draco:
        corners = _corners(document, primitive, count)
    check_indices(corners, count)
    corners = corners.astype(np.int32)
    # Primitives may each use a few of many shared vertices.
    used, renumbered = used_rows(corners)
    kept, corners = (used, renumbered) if len(used) < count else (slice(None), corners)
    attributes = {}
    for name, index in accessors.items():
        rows = stored[name] if name in stored else stored_rows(document, index, count)
        if len(rows) != count or rows.shape[1] not in _WIDTHS.get(re.sub(r"[_ ]\d+$", "", name), (4,)):
            raise damaged(f"the attribute {quoted(name)} has the wrong size")
        is_share = name.startswith("COLOR") or (is_normalized(document, index) and not name.startswith("JOINTS"))
        attributes[name] = as_floats(rows[kept], normalized=is_share)
    if "material" in primitive:
        document.item("materials", primitive["material"])
    patches = read_patches(document, primitive, len(corners) // 3)
    if draco:  # it sorts the triangles anew
        patches = None
    return _Piece(corners, attributes, int(primitive.get("material", -1)), patches)


def _corners(document: Document, primitive: Json, vertex_count: int) -> Array:
    listed = primitive.get("indices")
    indices = np.arange(vertex_count) if listed is None else stored_rows(document, listed)[:, 0]
    mode = primitive.get("mode", TRIANGLES)
    if mode == TRIANGLES:
        return indices[: len(indices) // 3 * 3]
    if mode == TRIANGLE_STRIP:
        return strip_triangles(indices, np.arange(len(indices))).reshape(-1)
    if mode == TRIANGLE_FAN:
        return np.stack([indices[1:-1], indices[2:], indices[:1].repeat(len(indices[2:]))], axis=1).reshape(-1)
    raise damaged(f"a primitive has the unknown mode {mode}")


def _skin(joint_sets: list[Array], weight_sets: list[Array]) -> Skin | None:
    if not (count := min(len(joint_sets), len(weight_sets))):
        return None
    stored = np.hstack(weight_sets[:count])
    totals = invalid_as_nan(stored).sum(axis=1)
    weights = finite(stored).clip(min=0)
    joints = np.where(weights > 0, np.hstack(joint_sets[:count]), 0).astype(np.int32)
    weights[~weights.any(axis=1), 0] = 1
    return Skin(joints, weights / weights.sum(axis=1, keepdims=True), totals)
