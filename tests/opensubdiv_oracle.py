"""Small cages, and what OpenSubdiv makes of them, through Adobe's Lagrange."""

from dataclasses import replace

import numpy as np

from polykiln.core.mesh import Attribute, Creases, PolyMesh, Rules
from polykiln.geometry.polygons import face_sizes, half_edges

CUBE_POINTS = [(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
CUBE_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
_BOUNDARIES = {"none": "NoInterpolation", "edge-only": "EdgeOnly", "edge-and-corner": "EdgeAndCorner"}


def cage(points, faces, edges=None, vertices=None, **fields):
    """`edges` and `vertices` map each to its sharpness."""
    edges, vertices = edges or {}, vertices or {}
    pairs = np.int32(list(edges)).reshape(-1, 2)
    creases = Creases(pairs, np.float32([*edges.values()]), np.int32([*vertices]), np.float32([*vertices.values()]))
    return PolyMesh(
        positions=np.float32(points),
        corners=np.int32([corner for face in faces for corner in face]),
        face_starts=np.int32(np.cumsum([0, *map(len, faces)])),
        creases=creases if edges or vertices else None,
        **fields,
    )


def cube(edges=None, vertices=None, **fields):
    return cage(CUBE_POINTS, CUBE_FACES, edges, vertices, **fields)


def grid(cells):
    """Of the unit square, facing +z: its points, and its quads."""
    side = cells + 1
    points = [(x / cells, y / cells, 0) for y in range(side) for x in range(side)]
    firsts = [y * side + x for y in range(cells) for x in range(cells)]
    return points, [(at, at + 1, at + side + 1, at + side) for at in firsts]


def random_cage(seed, *, is_tangled=False, **rules):
    """A rough sheet of quads, triangles and a hexagon, with gaps, creases, corners and three islands of UVs."""
    random = np.random.default_rng(seed)
    points, (_, _, *quads) = grid(5)
    faces = [(0, 1, 2, 8, 7, 6)]
    for a, b, c, d in quads:
        faces += [[(a, b, c, d)], [(a, b, c), (a, c, d)], []][random.choice(3, p=(0.75, 0.2, 0.05))]
    if is_tangled:
        faces += [(14, 15, 33), (15, 16, 34), (21, 21, 22, 30), faces[4][::-1]]
    mesh = cage(points + random.normal(0, 0.05, (len(points), 3)), faces, rules=Rules(**rules))
    pairs = np.unique(np.sort(half_edges(mesh), axis=1), axis=0)
    pairs = pairs[(random.random(len(pairs)) < 0.25) & (pairs[:, 0] != pairs[:, 1])]
    vertices = np.int32(random.choice(np.unique(mesh.corners), 3, replace=False))
    sharpness = (np.float32(random.choice([0.25, 0.75, 1, 1.25, 2.5, 10], len(each))) for each in (pairs, vertices))
    # With no linear UVs, OpenSubdiv treats two islands that cross at a vertex unalike.
    strays = (random.random(len(faces)) < 0.1) & (mesh.rules.linear_uvs != "none")
    islands = np.repeat((np.arange(len(faces)) // 9 + strays) % 3, face_sizes(mesh))
    used, rows = np.unique(islands * len(points) + mesh.corners, return_inverse=True)
    uvs = Attribute(np.float32(random.random((len(used), 2))), np.int32(rows))
    return replace(mesh, uv_sets=(uvs,), creases=Creases(pairs, next(sharpness), vertices, next(sharpness)))


def as_lagrange(mesh):
    """The mesh, and the keywords with which `subdivide_mesh` follows its creases and rules."""
    import lagrange

    kinds, rules, surface = lagrange.subdivision, mesh.rules or Rules(), lagrange.SurfaceMesh()
    surface.add_vertices(mesh.positions.astype(np.float64))
    surface.add_hybrid(np.uint32(face_sizes(mesh)), np.uint32(mesh.corners))
    linear = "Smooth" if rules.linear_uvs == "none" else rules.linear_uvs.title().replace("-", "")
    keywords = {
        "scheme": kinds.SchemeType.CatmullClark,
        "vertex_boundary_interpolation": getattr(kinds.VertexBoundaryInterpolation, _BOUNDARIES[rules.boundary]),
        "face_varying_interpolation": getattr(kinds.FaceVaryingInterpolation, linear),
    }
    for uvs in mesh.uv_sets[:1]:
        values, rows = uvs.values.astype(np.float64), np.uint32(uvs.rows(mesh.corners))
        surface.create_attribute("uv", element="Indexed", usage="UV", initial_values=values, initial_indices=rows)
    if creases := mesh.creases:
        surface.initialize_edges()
        of_edges, of_vertices = np.zeros(surface.num_edges), np.zeros(surface.num_vertices)
        of_edges[[surface.find_edge_from_vertices(*pair) for pair in creases.edges.tolist()]] = creases.edge_sharpness
        of_vertices[creases.vertices] = creases.vertex_sharpness
        for element, values in (("Edge", of_edges), ("Vertex", of_vertices)):
            number = surface.create_attribute(element, element=element, initial_values=values / 10)
            keywords[f"{element.lower()}_sharpness_attr"] = number
    return surface, keywords


def by_opensubdiv(mesh, levels, *, limit=False):
    """The position and the UV at each corner of each quad."""
    import lagrange

    surface, keywords = as_lagrange(mesh)
    refined = lagrange.subdivision.subdivide_mesh(surface, levels, use_limit_surface=limit, **keywords)
    uvs = refined.indexed_attribute("uv") if mesh.uv_sets else None
    return refined.vertices[refined.facets.ravel()], uvs and uvs.values.data[uvs.indices.data.ravel()]
