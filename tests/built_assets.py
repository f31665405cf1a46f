"""Sources to build, and a reader for the results that shares no code with polykiln."""

import io
import json
import struct
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import polykiln

# The least that still runs every stage.
QUICK = {"triangles": 200, "lods": 1, "texture_size": 64, "maps": "normal", "device": "cpu", "no_cache": True}
_DTYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def blob(subdivisions=3):
    """A bumpy ball of radius about 1, symmetric across x = 0 alone, with 20 * 4 ** subdivisions triangles."""
    ball = trimesh.creation.icosphere(subdivisions)
    x, y, z = ball.vertices.T
    radii = 1 + 0.1 * np.cos(4 * x) * np.sin(3 * y + 1) + 0.1 * np.sin(3 * z + 2 * y)
    return ball.vertices * radii[:, None], np.array(ball.faces)


def save(path, positions, faces):
    trimesh.Trimesh(positions, faces, process=False).export(path)
    return path


def build(source, folder, **options):
    """With the quick options, but for those given; None restores a default."""
    return Asset(polykiln.build(source, folder, **QUICK | options))


class Asset:
    def __init__(self, report):
        self.report = report
        self.data = Path(report["output"]).read_bytes()
        (length,) = struct.unpack_from("<I", self.data, 12)
        self.json = json.loads(self.data[20 : 20 + length])
        self._buffer = self.data[28 + length :]

    @property
    def material(self):
        (material,) = self.json["materials"]
        return material

    def node(self, name):
        (node,) = (node for node in self.json["nodes"] if node.get("name") == name)
        return node

    def _view(self, index):
        view = self.json["bufferViews"][index]
        return self._buffer[view.get("byteOffset", 0) :][: view["byteLength"]]

    def accessor(self, index):
        accessor = self.json["accessors"][index]
        width = _WIDTHS[accessor["type"]]
        data = self._view(accessor["bufferView"])[accessor.get("byteOffset", 0) :]
        dtype = np.dtype(_DTYPES[accessor["componentType"]])
        row = self.json["bufferViews"][accessor["bufferView"]].get("byteStride", 0) // dtype.itemsize or width
        values = np.frombuffer(data, dtype, accessor["count"] * row).reshape(-1, row)[:, :width]
        return values / np.iinfo(dtype).max if accessor.get("normalized") else values

    def pixels(self, texture_info):
        image = self.json["images"][self.json["textures"][texture_info["index"]]["source"]]
        return np.array(Image.open(io.BytesIO(self._view(image["bufferView"]))))

    def primitives(self, level=0):
        """Each that the scene draws at a level, with its node's name and its world matrix."""
        pending = [(index, np.eye(4)) for index in self.json["scenes"][self.json["scene"]]["nodes"]]
        for index, parent in pending:
            node = self.json["nodes"][index]
            pending += [(child, parent @ _matrix(node)) for child in node.get("children", [])]
            lower = node.get("extensions", {}).get("MSFT_lod", {}).get("ids", [])
            shown = self.json["nodes"][[index, *lower][level]] if lower else node
            if "mesh" in shown:
                for primitive in self.json["meshes"][shown["mesh"]]["primitives"]:
                    yield primitive, node.get("name"), parent @ _matrix(shown)

    def corners(self, attribute="POSITION", level=0, node=None):
        """(triangles, 3, width). Positions are in the world; the rest are as stored."""
        found = []
        for primitive, name, matrix in self.primitives(level):
            values = self.accessor(primitive["attributes"][attribute])
            if attribute == "POSITION":
                values = values @ matrix[:3, :3].T + matrix[:3, 3]
            if node in (None, name):
                found.append(values[self.accessor(primitive["indices"]).reshape(-1, 3)])
        return np.concatenate(found)

    def bounds(self, node=None):
        points = self.corners(node=node).reshape(-1, 3)
        return np.array([points.min(0), points.max(0)])

    def welded(self, level=0):
        """Joined only where positions are exactly equal."""
        points, faces = np.unique(self.corners(level=level).reshape(-1, 3), axis=0, return_inverse=True)
        return trimesh.Trimesh(points, faces.reshape(-1, 3), process=False)

    def materials_at(self, level):
        return {primitive["material"] for primitive, _, _ in self.primitives(level)}


def _matrix(node):
    if "matrix" in node:
        return np.reshape(node["matrix"], (4, 4)).T
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(node.get("rotation", [0, 0, 0, 1])).as_matrix() * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


def distances_to(triangles, points):
    """To every triangle, but for those whose bounding ball lies beyond the middle of another."""
    middles = triangles.mean(axis=1)
    radii = np.linalg.norm(triangles - middles[:, None], axis=2).max(axis=1)
    apart = cdist(points, middles)
    of_points, near = np.nonzero(~(apart - 1.001 * radii > apart.min(axis=1, keepdims=True)))
    asked = np.asarray(points)[of_points]
    gaps = trimesh.triangles.closest_point(triangles[near], asked) - asked
    return np.minimum.reduceat(np.linalg.norm(gaps, axis=1), np.searchsorted(of_points, np.arange(len(points))))
