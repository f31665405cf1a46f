"""Scenes of a few parts, saved as sources to build."""

import numpy as np
import trimesh
from built_assets import blob

from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.core.scene import Node, Scene
from polykiln.formats.glb_writer import encode_glb

CHECKS = np.uint8([[[255, 0, 0], [0, 0, 255]], [[0, 0, 255], [255, 0, 0]]])


def polygons(positions, faces, material=0, **fields):
    ids = np.int32(np.broadcast_to(material, len(faces)))
    return PolyMesh(positions=np.float32(positions), corners=np.int32(faces).ravel(), material_ids=ids, **fields)


def ball(material=0, **fields):
    return polygons(*blob(2), material, **fields)


def card(material=0, tiles=1):
    """The unit square, facing +z, whose texture's top row is at y = 1."""
    uvs = Attribute(np.float32([[0, 1], [1, 1], [1, 0], [0, 0]]) * tiles)
    return polygons([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2], [0, 2, 3]], material, uv_sets=(uvs,))


def at(x=0, y=0, z=0, scale=(1, 1, 1)):
    return trimesh.transformations.compose_matrix(scale=scale, translate=(x, y, z))


def in_a_row(*names):
    return [Node(name, parent_from_node=at(x=3 * index), mesh=index) for index, name in enumerate(names)]


def write(folder, nodes, meshes, materials, name="scene", **fields):
    path = folder / f"{name}.glb"
    path.write_bytes(encode_glb(Scene(tuple(nodes), tuple(meshes), tuple(materials), **fields), reorder=False).data)
    return path


def texels_at(asset, texture_info, node):
    pixels = asset.pixels(texture_info)
    columns, rows = (asset.corners("TEXCOORD_0", node=node).mean(axis=1) * len(pixels)).astype(int).T
    return np.median(pixels[rows, columns], axis=0)


def uvs_at(asset, primitive, point, uv_set="TEXCOORD_0"):
    """Of the primitive's nearest point to this one, which is in its node's space."""
    faces = asset.accessor(primitive["indices"]).reshape(-1, 3)
    corners, uvs = (asset.accessor(primitive["attributes"][name])[faces] for name in ("POSITION", uv_set))
    nearest = trimesh.triangles.closest_point(corners, np.tile(np.float64(point), (len(faces), 1)))
    face = np.linalg.norm(nearest - point, axis=1).argmin()
    return trimesh.triangles.points_to_barycentric(corners[[face]], nearest[[face]])[0] @ uvs[face]
