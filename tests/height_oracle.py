"""A mesh's heights at given points, and its edges, with no code from the product."""

import json

import numpy as np

_TYPES = {5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}


class Glb:
    def __init__(self, data):
        length = int.from_bytes(data[12:16], "little")
        self.json, self._buffer = json.loads(data[20 : 20 + length]), data[28 + length :]
        self.primitives = [
            {name: self._accessor(at) for name, at in each["attributes"].items()}
            | {"faces": self._accessor(each["indices"]).reshape(-1, 3).astype(int)}
            for each in self.json["meshes"][0]["primitives"]
        ]
        self.positions, self.faces = self.primitives[0]["POSITION"], self.primitives[0]["faces"]

    def image(self, name):
        return next((self._view(each["bufferView"]) for each in self.json["images"] if each["name"] == name), None)

    def _view(self, number):
        view = self.json["bufferViews"][number]
        return self._buffer[view["byteOffset"] : view["byteOffset"] + view["byteLength"]]

    def _accessor(self, number):
        accessor = self.json["accessors"][number]
        values = np.frombuffer(self._view(accessor["bufferView"]), _TYPES[accessor["componentType"]])
        return values.reshape(-1, _WIDTHS[accessor["type"]])


def areas_from_above(positions, faces):
    a, b, c = positions.astype(np.float64)[faces].transpose(1, 0, 2)
    return np.cross(b - a, c - a)[:, 1] / 2


def least_angles_deg(positions, faces):
    """From above."""
    flat = positions[:, ::2].astype(np.float64)[faces]
    lengths = np.sort(np.linalg.norm(flat - np.roll(flat, 1, axis=1), axis=2), axis=1)
    return np.degrees(np.arcsin(2 * np.abs(areas_from_above(positions, faces)) / (lengths[:, 1] * lengths[:, 2])))


def samples_under(positions, faces, shape, cell_size):
    """In batches: the row and column of each sample that a face covers, that face, and its corners' shares there."""
    flat = positions[:, ::2].astype(np.float64)
    # Float32 may leave the map's last samples just outside it.
    x, z = (np.minimum(np.arange(shape[1 - axis]) * cell_size[axis], flat[:, axis].max()) for axis in range(2))
    for first in range(0, len(faces), 2000):
        corners = flat[faces[first : first + 2000]]
        low = np.round(corners.min(axis=1) / cell_size).astype(int)
        sizes = np.round(corners.max(axis=1) / cell_size).astype(int) - low + 1
        counts = sizes.prod(axis=1)
        face = np.repeat(np.arange(len(corners)), counts)
        rows, columns = np.divmod(np.arange(len(face)) - (counts.cumsum() - counts)[face], sizes[face, 0])
        rows, columns = rows + low[face, 1], columns + low[face, 0]
        dx, dz = np.repeat(corners.T, counts, axis=2) - np.stack([x[columns], z[rows]])[:, None]
        shares = np.stack([dx[k - 1] * dz[k - 2] - dx[k - 2] * dz[k - 1] for k in range(3)])
        shares /= shares.sum(axis=0)
        inside = (shares >= -1e-12).all(axis=0)
        yield rows[inside], columns[inside], first + face[inside], shares.T[inside]


def errors_at_samples(positions, faces, heights, cell_size):
    """The vertical distance at each, or NaN where no face covers it."""
    errors = np.full(heights.shape, -1.0)
    for rows, columns, face, shares in samples_under(positions, faces, heights.shape, cell_size):
        found = (shares * positions[:, 1][faces[face]]).sum(axis=1)
        np.maximum.at(errors, (rows, columns), np.abs(found - heights[rows, columns]))
    return np.where(errors < 0, np.nan, errors)


def open_edges(positions, faces):
    """(edges, 2, 3): those that no other face runs back along, once equal positions are joined."""
    points, numbers = np.unique(positions, axis=0, return_inverse=True)
    starts = numbers.reshape(-1)[faces]
    ends = np.roll(starts, -1, axis=1)
    forwards, backwards = starts * len(points) + ends, ends * len(points) + starts
    assert len(np.unique(forwards)) == forwards.size, "two faces run the same way along an edge"
    is_open = ~np.isin(forwards, backwards)
    return points[np.column_stack([starts[is_open], ends[is_open]])]
