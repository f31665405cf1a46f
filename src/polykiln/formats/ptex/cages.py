"""The cage in a .ptx file's metadata: the usual three keys, and our own for what they lack."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np

from polykiln.core.arrays import F64_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import INFINITELY_SHARP, Boundary, Creases, PolyMesh, Rules
from polykiln.formats.checks import check_indices, damaged
from polykiln.formats.ptex.layout import Metadata
from polykiln.geometry.polygons import face_sizes, face_starts_of

VERSION = 1
_COUNTS, _INDICES, _POSITIONS = "PtexFaceVertCounts", "PtexFaceVertIndices", "PtexVertPositions"


def has_cage(metadata: Metadata) -> bool:
    return {_COUNTS, _INDICES, _POSITIONS} <= metadata.keys()


def is_ours(metadata: Metadata) -> bool:
    return "PolykilnVersion" in metadata


def check_version(metadata: Metadata) -> None:
    if (_numbers(metadata, "PolykilnVersion") > VERSION).any():
        raise PolykilnError("a later polykiln wrote it. Upgrade polykiln.")


def cage_metadata(cage: PolyMesh, scene_from_cage: F64_2D) -> Metadata:
    rules, creases = cage.rules or Rules(), cage.creases
    flags = ["chaikin"] * rules.is_chaikin + ["smooth-triangles"] * rules.smooth_triangles
    metadata: Metadata = {
        _COUNTS: face_sizes(cage).astype(np.int32),
        _INDICES: cage.corners,
        _POSITIONS: cage.positions,
        "PolykilnVersion": np.array([VERSION], np.int32),
        "PolykilnSceneFromCage": scene_from_cage,
        "PolykilnRules": " ".join([rules.scheme, rules.boundary, *flags]),
        "PolykilnHoles": rules.holes.astype(np.int32),
    }
    if creases:
        metadata["PolykilnCreases"], metadata["PolykilnCreaseSharpness"] = creases.edges, creases.edge_sharpness
        metadata["PolykilnCorners"], metadata["PolykilnCornerSharpness"] = creases.vertices, creases.vertex_sharpness
    return {key: value for key, value in metadata.items() if len(value)}


def read_cage(metadata: Metadata) -> tuple[PolyMesh, F64_2D]:
    """With the matrix that places it."""
    sizes, corners, positions = (_numbers(metadata, key) for key in (_COUNTS, _INDICES, _POSITIONS))
    if not len(sizes) or sizes.min() < 3 or sizes.sum(dtype=np.float64) != len(corners) or len(positions) % 3:
        raise damaged("the counts of its cage do not match its indices or its positions")
    check_indices(corners, len(positions) // 3)
    check_indices(sizes, len(corners) + 1, "corner")
    matrix = _numbers(metadata, "PolykilnSceneFromCage") if "PolykilnSceneFromCage" in metadata else np.eye(4)
    if matrix.size != 16 or not np.isfinite(matrix).all():
        raise damaged("the matrix of its cage is damaged")
    mesh = PolyMesh(
        positions=positions.reshape(-1, 3).astype(np.float32),
        corners=corners.astype(np.int32),
        face_starts=face_starts_of(sizes.astype(np.int32)),
    )
    mesh = replace(mesh, creases=_creases(metadata, len(mesh.positions)), rules=_rules(metadata, len(sizes)))
    return mesh, matrix.reshape(4, 4).astype(np.float64)


def _numbers(metadata: Metadata, key: str) -> Array:
    if isinstance(value := metadata.get(key, np.zeros(0, np.int32)), str):
        raise damaged(f"its {key} holds text, not numbers")
    return value


def _creases(metadata: Metadata, vertex_count: int) -> Creases | None:
    edges, vertices = _numbers(metadata, "PolykilnCreases"), _numbers(metadata, "PolykilnCorners")
    of_edges, of_vertices = (
        np.nan_to_num(_numbers(metadata, f"Polykiln{name}Sharpness")).clip(0, INFINITELY_SHARP).astype(np.float32)
        for name in ("Crease", "Corner")
    )
    if len(edges) != 2 * len(of_edges) or len(vertices) != len(of_vertices):
        raise damaged("the creases of its cage do not fit it")
    check_indices(used := np.concatenate([edges, vertices]), vertex_count)
    creases = Creases(edges.astype(np.int32).reshape(-1, 2), of_edges, vertices.astype(np.int32), of_vertices)
    return creases if len(used) else None


def _rules(metadata: Metadata, face_count: int) -> Rules | None:
    if not isinstance(text := metadata.get("PolykilnRules"), str):
        return None
    check_indices(holes := _numbers(metadata, "PolykilnHoles"), face_count, "face")
    words = text.split()
    boundary: Any = next((word for word in get_args(Boundary) if word in words), Rules.boundary)
    return Rules(
        boundary,
        is_chaikin="chaikin" in words,
        holes=holes.astype(np.int32),
        smooth_triangles="smooth-triangles" in words,
        scheme="bilinear" if "bilinear" in words else "catmull-clark",
    )
