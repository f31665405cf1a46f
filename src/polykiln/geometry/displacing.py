"""The displaced surface, as docs/displacement.md defines it. Tessellators are tested against this."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D, F64_2D, I32_1D, I32_2D, U16_3D, Array
from polykiln.core.kernels import kernel
from polykiln.core.material import Displacement, Image, Material
from polykiln.core.mesh import Attribute, Mesh, Surface
from polykiln.core.patches import PATTERN_POINTS, PATTERN_SEGMENTS, WHOLE, lattice_cells
from polykiln.geometry.edge_keys import edge_keys
from polykiln.geometry.texture_sampling import sample_texture


class Owners(NamedTuple):
    """Corner `3 * face + k` also names the edge from corner k to k + 1."""

    points: I32_2D  # the welded vertex at each corner
    corners: I32_1D  # for each corner, the one that places it
    edges: I32_1D  # for each edge, the one that places it, which may run the other way


def welded_vertices(mesh: Surface) -> I32_1D:
    """One number for vertices that stay together in every pose, and have one direction."""
    columns = [mesh.positions, *(morph.positions for morph in mesh.morphs)]
    if mesh.skin:
        columns += [np.where(mesh.skin.weights > 0, mesh.skin.joints, 0), mesh.skin.weights]
    if mesh.shell:
        columns.append(mesh.shell.directions)
    rows = np.hstack(columns, dtype=np.float32) + np.float32(0)  # adding zero turns -0 into 0
    whole_rows = np.ascontiguousarray(rows).view(f"V{4 * rows.shape[1]}")[:, 0]
    return np.unique(whole_rows, return_inverse=True)[1].astype(np.int32)


def owners_of(points: I32_2D, is_displaced: Array) -> Owners:
    """The first face that is not displaced owns what it touches; failing that, the first face. Both are per face."""
    order = np.argsort(np.repeat(is_displaced, 3), kind="stable")

    def firsts(keys: Array) -> I32_1D:
        _, first, numbers = np.unique(keys.reshape(-1)[order], return_index=True, return_inverse=True)
        owners = np.empty(keys.size, np.int32)
        owners[order] = order[first[numbers]]
        return owners

    ahead = np.roll(points, -1, axis=1)
    return Owners(points, firsts(points), firsts(edge_keys(points, ahead)))


def warped(patterns: U16_3D, pattern_ids: Array, weights: F64_2D) -> F64_2D:
    """Each point through its pattern, which is linear within each triangle of the lattice. -1 leaves it alone."""
    chosen, result = np.flatnonzero(pattern_ids >= 0), weights.copy()
    places, shares = lattice_cells(weights[chosen], PATTERN_SEGMENTS)
    rows = (pattern_ids[chosen, None] * PATTERN_POINTS + places).astype(np.int32)
    result[chosen] = blend_rows(patterns.reshape(-1, 3) / np.float32(WHOLE), rows, np.arange(len(rows)), shares)
    return result


def blend(mesh: Mesh, attribute: Attribute, faces: Array, weights: F64_2D) -> F64_2D:
    """The attribute at points of faces, each given by the weights of its face's three corners."""
    return blend_rows(attribute.values, attribute.rows(mesh.faces), faces, weights)


def blend_rows(values: F32_2D, rows: I32_2D, faces: Array, weights: F64_2D) -> F64_2D:
    """Unlike `interpolate`, it gives a corner's own value exactly."""
    blended, contiguous = np.empty((len(faces), values.shape[1])), np.ascontiguousarray
    _blend(contiguous(values, np.float32), contiguous(rows), contiguous(faces, np.int32), contiguous(weights), blended)
    return blended


def vector_frames(mesh: Mesh, faces: Array, weights: F64_2D) -> tuple[F64_2D, F64_2D, F64_2D]:
    """What a vector layer's red, green and blue multiply. They are square to each other, and equally long."""
    assert mesh.normals
    assert mesh.tangents
    normals, tangents = _unit(blend(mesh, mesh.normals, faces, weights)), blend(mesh, mesh.tangents, faces, weights)
    along = _unit(tangents[:, :3] - normals * (normals * tangents[:, :3]).sum(axis=1, keepdims=True))
    across = np.cross(normals, along) * np.where(tangents[:, 3:] < 0, -1.0, 1.0)
    if mesh.shell is None:
        return along, across, normals
    lengths = blend(mesh, Attribute(np.linalg.norm(mesh.shell.directions, axis=1, keepdims=True)), faces, weights)
    return along * lengths, across * lengths, normals * lengths


class DisplacedSurface:
    """The mesh has the normals, tangents and UVs that its materials need. A material id of -1 is not displaced."""

    def __init__(self, mesh: Mesh, materials: Sequence[Material], decode: Callable[[Image], Array]) -> None:
        self.mesh = mesh
        used = [int(number) for number in np.unique(mesh.material_ids) if number >= 0]
        self._layers = {number: materials[number].displacements for number in used if materials[number].displacements}
        images = dict.fromkeys(layer.texture.image for layers in self._layers.values() for layer in layers)
        self._pixels = {image: decode(image) for image in images}
        self.is_displaced = np.isin(mesh.material_ids, list(self._layers))
        self.owners = owners_of(welded_vertices(mesh)[mesh.faces], self.is_displaced)

    def points(self, faces: Array, weights: F64_2D) -> F64_2D:
        """Faces that share an edge or a corner give the same bits there, given the same weights for the same ends."""
        faces, weights = self.owned(faces, weights)
        return self.own_points(faces, self.patterned(faces, weights))

    def owned(self, faces: Array, weights: F64_2D) -> tuple[Array, F64_2D]:
        """The same points, with those on edges and corners as their owners name them."""
        faces, result, points = faces.copy(), weights.copy(), self.owners.points.reshape(-1)
        zeros = (weights == 0).sum(axis=1)
        at = np.flatnonzero(zeros == 2)
        faces[at], corner = np.divmod(self.owners.corners[3 * faces[at] + weights[at].argmax(axis=1)], 3)
        result[at] = np.eye(3)[corner]
        at = np.flatnonzero(zeros == 1)
        start = (np.abs(weights[at]).argmin(axis=1) + 1) % 3
        edges = 3 * faces[at] + start
        owners, ends = self.owners.edges[edges], (weights[at, start], weights[at, (start + 1) % 3])
        is_alike = points[owners] == points[edges]
        faces[at], result[at] = owners // 3, 0
        result[at, owners % 3] = np.where(is_alike, *ends)
        result[at, (owners + 1) % 3] = np.where(is_alike, *ends[::-1])
        return faces, result

    def patterned(self, faces: Array, weights: F64_2D) -> F64_2D:
        """The weights with which to blend UVs, normals and all else."""
        patches = self.mesh.patches
        return weights if patches is None else warped(patches.patterns, patches.pattern_ids[faces], weights)

    def own_points(self, faces: Array, weights: F64_2D) -> F64_2D:
        """By each face's own data, with no regard to owners or patterns."""
        points = blend(self.mesh, Attribute(self.mesh.positions), faces, weights)
        materials = self.mesh.material_ids[faces]
        for material, layers in self._layers.items():
            is_own = materials == material
            at = slice(None) if is_own.all() else np.flatnonzero(is_own)
            for number, layer in enumerate(layers):
                points[at] += self._offsets(layer, faces[at], weights[at], is_first=number == 0)
        return points

    def _offsets(self, layer: Displacement, faces: Array, weights: F64_2D, *, is_first: bool) -> F64_2D:
        mesh, texture = self.mesh, layer.texture
        uvs = blend(mesh, mesh.uv_sets[texture.uv_set], faces, weights).astype(np.float32)
        texels = sample_texture(texture, self._pixels[texture.image], uvs, srgb=False)
        values = layer.bias + layer.scale * texels[:, : 3 if layer.is_vector else 1].astype(np.float64)
        offsets: F64_2D
        if layer.is_vector:
            along, across, out = vector_frames(mesh, faces, weights)
            offsets = values[:, :1] * along + values[:, 1:2] * across + values[:, 2:] * out
        elif mesh.shell is None:
            assert mesh.normals
            offsets = values * _unit(blend(mesh, mesh.normals, faces, weights))
        else:
            if is_first and mesh.shell.bounds is not None:
                bounds = blend(mesh, Attribute(mesh.shell.bounds), faces, weights)
                values = values.clip(bounds[:, :1], bounds[:, 1:])
            offsets = values * blend(mesh, Attribute(mesh.shell.directions), faces, weights)
        return offsets


def _unit(rows: F64_2D) -> F64_2D:
    units: F64_2D = rows / np.maximum(np.sqrt((rows * rows).sum(axis=1, keepdims=True)), 1e-30)
    return units


@kernel
def _blend(values: F32_2D, rows: I32_2D, faces: I32_1D, weights: F64_2D, blended: F64_2D) -> None:
    for point in range(len(faces)):
        face, first, second, third = np.uint32(faces[point]), weights[point, 0], weights[point, 1], weights[point, 2]
        a, b, c = np.uint32(rows[face, 0]), np.uint32(rows[face, 1]), np.uint32(rows[face, 2])
        for at in range(values.shape[1]):
            blended[point, at] = first * values[a, at] + second * values[b, at] + third * values[c, at]
