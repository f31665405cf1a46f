"""A USD mesh's polygons, primvars, creases and subdivision rules."""

from dataclasses import replace
from typing import Any

import numpy as np
from pxr import Sdf, UsdGeom

from polykiln.core.arrays import Array
from polykiln.core.mesh import INFINITELY_SHARP, Attribute, Boundary, Creases, LinearUvs, PolyMesh, Rules
from polykiln.formats.checks import check_indices, check_size, damaged, quoted
from polykiln.formats.values import flip_v
from polykiln.geometry.polygons import face_sizes, face_starts_of, smallest_attribute, spans, starts_of

_UV_TYPES = (Sdf.ValueTypeNames.TexCoord2fArray, Sdf.ValueTypeNames.TexCoord2dArray, Sdf.ValueTypeNames.TexCoord2hArray)
_BOUNDARIES: dict[str, Boundary] = {"none": "none", "edgeOnly": "edge-only"}
_LINEAR_UVS: dict[str, LinearUvs] = {
    "none": "none",
    "cornersOnly": "corners-only",
    "cornersPlus2": "corners-plus2",
    "boundaries": "boundaries",
    "all": "all",
}


def array_of(attribute: Any, time: Any, dtype: type = np.int32) -> Array:
    value = attribute.Get(time)
    try:
        return np.array([] if value is None else value, dtype)
    except (TypeError, ValueError):
        raise damaged(f"the attribute {quoted(attribute.GetName())} does not hold numbers") from None


def read_mesh(prim: Any, time: Any, warnings: list[str]) -> tuple[PolyMesh, list[str]]:
    """Every face, as it is wound in the file, and the names of the UV sets."""
    source = UsdGeom.Mesh(prim)
    positions = array_of(source.GetPointsAttr(), time, np.float32).reshape(-1, 3)
    sizes, corners = array_of(source.GetFaceVertexCountsAttr(), time), array_of(source.GetFaceVertexIndicesAttr(), time)
    if sizes.min(initial=0) < 0 or sizes.sum(dtype=np.int64) != len(corners):
        raise damaged(f"the face counts of {quoted(prim.GetName())} do not match its indices")
    check_size(triangles=len(corners) - 2 * len(sizes), vertices=len(positions))
    check_indices(corners, len(positions))
    if source.GetPointsAttr().ValueMightBeTimeVarying():
        warnings.append("Animated points were frozen at the first frame.")
    mesh = PolyMesh(positions=positions, corners=corners, face_starts=face_starts_of(sizes), name=prim.GetName())
    if not len(corners):
        return mesh, []

    normals = primvar(prim, "normals", mesh, time, warnings, width=3)
    if normals is None and len(given := array_of(source.GetNormalsAttr(), time, np.float32)):
        normals = _spread(given, None, source.GetNormalsInterpolation(), mesh)
    names = [
        each.GetPrimvarName()
        for each in UsdGeom.PrimvarsAPI(prim).FindPrimvarsWithInheritance()
        if each.GetTypeName() in (*_UV_TYPES, Sdf.ValueTypeNames.Float2Array)
    ]
    found = {name: primvar(prim, name, mesh, time, warnings, width=2) for name in sorted(names, key="st".__ne__)}
    uv_sets = {name: replace(uvs, values=flip_v(uvs.values)) for name, uvs in found.items() if uvs}
    mesh = replace(mesh, creases=_creases(source, time), rules=_rules(source, time, mesh.face_count))
    return replace(mesh, normals=normals, uv_sets=tuple(uv_sets.values())), [*uv_sets]


def primvar(prim: Any, name: str, mesh: PolyMesh, time: Any, warnings: list[str], *, width: int) -> Attribute | None:
    """The first `width` numbers of each value."""
    source = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(name)
    if not source or not (values := array_of(source, time, np.float32)).size:
        return None
    values = np.atleast_2d(values) if width > 1 else values.reshape(-1, 1)
    indices = np.array(source.GetIndices(time), np.int32) if source.IsIndexed() else None
    spread = _spread(values[:, :width], indices, source.GetInterpolation(), mesh) if values.shape[1] >= width else None
    if spread is None:
        warnings.append(f"The primvar {quoted(name)} does not fit its mesh, and was left out.")
    return spread


def _spread(values: Array, indices: Array | None, interpolation: str, mesh: PolyMesh) -> Attribute | None:
    rows = np.arange(len(values), dtype=np.int32) if indices is None else indices
    counts = {"constant": len(rows), "uniform": mesh.face_count, "faceVarying": len(mesh.corners)}
    if not len(rows) or len(rows) != counts.get(interpolation, len(mesh.positions)):
        return None
    if not 0 <= rows.min() <= rows.max() < len(values):
        return None
    if interpolation == "constant":
        return Attribute(np.tile(values[rows[0]], (len(mesh.positions), 1)))
    if interpolation not in counts:
        return Attribute(values.take(rows, axis=0))
    rows = np.repeat(rows, face_sizes(mesh)) if interpolation == "uniform" else rows
    return smallest_attribute(np.ascontiguousarray(values), rows, mesh.corners, len(mesh.positions))


def _rules(source: Any, time: Any, face_count: int) -> Rules:
    """The scheme "none" says how to draw it. Whoever asks to subdivide it gets Catmull-Clark."""
    scheme, holes = source.GetSubdivisionSchemeAttr().Get(time), np.unique(array_of(source.GetHoleIndicesAttr(), time))
    return Rules(
        boundary=_BOUNDARIES.get(source.GetInterpolateBoundaryAttr().Get(time), "edge-and-corner"),
        linear_uvs=_LINEAR_UVS.get(source.GetFaceVaryingLinearInterpolationAttr().Get(time), "corners-plus1"),
        holes=holes[(holes >= 0) & (holes < face_count)],
        smooth_triangles=source.GetTriangleSubdivisionRuleAttr().Get(time) == "smooth",
        scheme=scheme if scheme in ("bilinear", "loop") else "catmull-clark",
        is_stated=scheme != "none" and source.GetSubdivisionSchemeAttr().HasAuthoredValue(),
    )


def _creases(source: Any, time: Any) -> Creases | None:
    """A crease is a chain of vertices, with one sharpness, or one for each of its edges."""
    chains, lengths = array_of(source.GetCreaseIndicesAttr(), time), array_of(source.GetCreaseLengthsAttr(), time)
    of_edges = array_of(source.GetCreaseSharpnessesAttr(), time, np.float32)
    vertices = array_of(source.GetCornerIndicesAttr(), time)
    of_vertices = array_of(source.GetCornerSharpnessesAttr(), time, np.float32)
    if not len(chains) + len(vertices):
        return None
    fault = damaged(f"the creases of {quoted(source.GetPrim().GetName())} do not fit it")
    if lengths.min(initial=1) < 1 or lengths.sum() != len(chains) or len(vertices) != len(of_vertices):
        raise fault
    check_indices(np.concatenate([chains, vertices]), len(source.GetPointsAttr().Get(time)))
    firsts = spans(starts_of(lengths)[:-1], lengths - 1)
    of_edges = np.repeat(of_edges, lengths - 1) if len(of_edges) == len(lengths) else of_edges
    if len(of_edges) != len(firsts):
        raise fault
    edges = np.stack([chains[firsts], chains[firsts + 1]], axis=1)
    return Creases(edges, of_edges.clip(0, INFINITELY_SHARP), vertices, of_vertices.clip(0, INFINITELY_SHARP))
