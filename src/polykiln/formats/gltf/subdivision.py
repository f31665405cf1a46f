"""POLYKILN_subdivision, in both directions. docs/subdivision-assets.md describes it."""

from dataclasses import replace
from typing import get_args

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Attribute, Boundary, Cage, Creases, LinearUvs, Morph, PolyMesh, Rules, Skin
from polykiln.formats.checks import check_size
from polykiln.formats.gltf.builder import Builder
from polykiln.formats.gltf.document import Document, extension, whole
from polykiln.formats.gltf.plans import read_plans, write_plans
from polykiln.formats.gltf.tables import Tables, write_table
from polykiln.formats.gltf.vocabulary import Json
from polykiln.formats.unit_vectors import finite
from polykiln.geometry.polygons import face_sizes, face_starts_of

EXTENSION = "POLYKILN_subdivision"
VERSION = 1
_SCHEMES = ("catmull-clark", "bilinear")
_WHOLE_WEIGHT = 65_535


def write_cage(builder: Builder, described: Json, stand_in: PolyMesh) -> None:
    assert stand_in.cage is not None
    mesh, rules = stand_in.cage.mesh, stand_in.cage.mesh.rules or Rules()

    def tables(**arrays: Array | None) -> Json:
        return {name: write_table(builder, values) for name, values in arrays.items() if values is not None}

    def varying(attribute: Attribute) -> Json:
        values = finite(attribute.values)
        return {"width": values.shape[1]} | tables(values=values, indices=attribute.indices)

    content: Json = {"version": VERSION, "boundary": rules.boundary, "chaikin": rules.is_chaikin}
    content |= {"linearUvs": rules.linear_uvs, "smoothTriangles": rules.smooth_triangles}
    content["scheme"] = "bilinear" if rules.scheme == "bilinear" else _SCHEMES[0]
    content |= tables(positions=mesh.positions, faceSizes=face_sizes(mesh), corners=mesh.corners)
    content |= tables(holes=rules.holes if len(rules.holes) else None)
    content |= tables(materials=None if mesh.material_ids is None else mesh.material_ids + 1)
    if own := mesh.creases:
        content["creases"] = tables(
            edges=own.edges,
            edgeSharpness=own.edge_sharpness,
            vertices=own.vertices,
            vertexSharpness=own.vertex_sharpness,
        )
    if mesh.uv_sets:
        content["uvSets"] = list(map(varying, mesh.uv_sets))
    if mesh.colors:
        content["colors"] = varying(mesh.colors)
    if mesh.skin and stand_in.skin:
        shares = np.rint(mesh.skin.weights.clip(0, 1) * _WHOLE_WEIGHT).astype(np.int32)
        content["skin"] = {"width": shares.shape[1]} | tables(joints=mesh.skin.joints * (shares > 0), weights=shares)
    if mesh.morphs:
        content["targets"] = [tables(positions=finite(morph.positions)) for morph in mesh.morphs]
    if stand_in.cage.plans:
        content["plans"] = write_plans(builder, stand_in.cage.plans)
    if stand_in.cage.uv_plans:
        plans, points = stand_in.cage.uv_plans
        content["uvPlans"] = write_plans(builder, plans) | tables(points=finite(points))
    builder.extend(described, EXTENSION, content)


def read_cage(document: Document, described: Json, stand_in: PolyMesh) -> Cage | None:
    if not (content := extension(described, EXTENSION)):
        return None
    if (version := whole(content["version"])) != VERSION:
        raise PolykilnError(
            f"its subdivision cage is of version {version}, and this release reads {VERSION}. Upgrade polykiln."
        )
    tables = Tables(document, content, "its subdivision cage")
    mesh = _polygons(tables)
    mesh = replace(
        mesh,
        creases=_creases(tables.within(content["creases"]), mesh) if "creases" in content else None,
        rules=_rules(tables, mesh),
        uv_sets=tuple(_varying(tables.within(each), mesh, (2,)) for each in content.get("uvSets", ())),
        colors=_varying(tables.within(content["colors"]), mesh, (3, 4)) if "colors" in content else None,
        skin=_skin(tables.within(content["skin"]), mesh) if stand_in.skin else None,
        morphs=_morphs(tables, mesh, stand_in.morphs),
        name=stand_in.name,
    )
    plans = read_plans(tables.within(content["plans"]), mesh, len(mesh.positions)) if "plans" in content else None
    if "uvPlans" not in content:
        return Cage(mesh, plans)
    of_uvs = tables.within(content["uvPlans"])
    points = of_uvs.floats("points", (-1, 2))
    return Cage(mesh, plans, (read_plans(of_uvs, mesh, len(points)), points))


def _polygons(tables: Tables) -> PolyMesh:
    positions, sizes = tables.floats("positions", (-1, 3)), tables.integers("faceSizes", (-1,))
    tables.demand(len(sizes) and sizes.min() >= 3, "faceSizes", "is empty, or has a face of fewer than three corners")
    corners = tables.integers("corners", (int(sizes.sum(dtype=np.int64)),), len(positions))
    check_size(vertices=len(positions), triangles=len(corners) - 2 * len(sizes))
    materials = None
    if "materials" in tables.content:
        materials = tables.integers("materials", sizes.shape, len(tables.document.items("materials")) + 1) - 1
    return PolyMesh(positions=positions, corners=corners, face_starts=face_starts_of(sizes), material_ids=materials)


def _rules(tables: Tables, mesh: PolyMesh) -> Rules:
    content = tables.content
    for name, choices in (("boundary", get_args(Boundary)), ("linearUvs", get_args(LinearUvs)), ("scheme", _SCHEMES)):
        tables.demand(content[name] in choices, name, "names an unknown rule")
    holes = tables.integers("holes", (-1,), mesh.face_count) if "holes" in content else Rules().holes
    return Rules(
        content["boundary"],
        content["chaikin"] is True,
        content["linearUvs"],
        holes,
        content["smoothTriangles"] is True,
        content["scheme"],
        is_stated=True,
    )


def _creases(tables: Tables, mesh: PolyMesh) -> Creases:
    def sharpness(name: str, count: int) -> Array:
        values = tables.floats(name, (count,))
        tables.demand((values >= 0).all(), name, "is negative")
        return values

    edges = tables.integers("edges", (-1, 2), len(mesh.positions))
    vertices = tables.integers("vertices", (-1,), len(mesh.positions))
    return Creases(edges, sharpness("edgeSharpness", len(edges)), vertices, sharpness("vertexSharpness", len(vertices)))


def _varying(tables: Tables, mesh: PolyMesh, widths: tuple[int, ...]) -> Attribute:
    tables.demand((width := whole(tables.content["width"])) in widths, "width", "does not suit its attribute")
    if "indices" not in tables.content:
        return Attribute(tables.floats("values", (len(mesh.positions), width)))
    values = tables.floats("values", (-1, width))
    return Attribute(values, tables.integers("indices", mesh.corners.shape, len(values)))


def _skin(tables: Tables, mesh: PolyMesh) -> Skin:
    tables.demand(width := whole(tables.content["width"]), "width", "is zero")
    shares = tables.integers("weights", (len(mesh.positions), width)).astype(np.float32)
    tables.demand(shares.any(axis=1).all(), "weights", "leaves a point with none")
    return Skin(tables.integers("joints", shares.shape), shares / shares.sum(axis=1, keepdims=True))


def _morphs(tables: Tables, mesh: PolyMesh, named: tuple[Morph, ...]) -> tuple[Morph, ...]:
    targets = tables.content.get("targets", ())
    tables.demand(len(targets) == len(named), "targets", "are not as many as its mesh's")
    return tuple(
        Morph(morph.name, tables.within(target).floats("positions", mesh.positions.shape), None, morph.default_weight)
        for morph, target in zip(named, targets, strict=True)
    )
