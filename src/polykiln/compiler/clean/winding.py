"""Makes faces wind consistently and outward."""

from dataclasses import replace

import numpy as np

from polykiln.compiler.clean.patches import Patches, find_patches
from polykiln.core.arrays import BOOL_1D, I32_1D, Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.compact import map_attributes
from polykiln.geometry.grouping import take_rows
from polykiln.geometry.rays import RayScene
from polykiln.geometry.sampling import face_areas, face_normals, open_sides, sample_faces

# A patch with this share of the area is the model, and no other patch can make its outside an inside.
_DOMINANT_SHARE = 0.8
# Patches with less than this share between them are crumbs, and not worth a ray scene.
_CRUMB_SHARE = 0.005
# A patch encloses something if its volume is this share of its area to the power 1.5. A sphere's is 0.094.
_LEAST_FULLNESS = 1e-3
_RAYS_BY_AREA, _RAYS_PER_PATCH = 60_000, 6
# Both sides of a terrain or a leaf are in view. Such a patch keeps its winding unless its back is this much more so.
_DECISIVE_RATIO = 1.5


def faces_to_flip(mesh: Mesh, twins: I32_1D, unstated: BOOL_1D) -> BOOL_1D:
    """`unstated` says, for each material, whether its faces may be flipped."""
    free = unstated.take(np.arange(mesh.material_ids.min(), mesh.material_ids.max() + 1), mode="wrap")
    if not free.any():
        return np.zeros(len(mesh.faces), np.bool_)
    patches = find_patches(mesh, twins)
    flipped: BOOL_1D = take_rows(_inward_patches(mesh, patches), patches.labels) ^ patches.reversed
    return flipped if free.all() else flipped & take_rows(unstated, mesh.material_ids)


def _inward_patches(mesh: Mesh, patches: Patches) -> BOOL_1D:
    areas, volumes = patches.areas, np.abs(patches.volumes)
    as_filed = patches.reversed_areas > areas / 2
    is_solid = patches.closed & (volumes > 1e-6 * areas**1.5)
    is_hollow = (volumes > _LEAST_FULLNESS * areas**1.5) & (3 * volumes > patches.openings * np.sqrt(areas))
    is_sure = is_solid | (is_hollow & (areas > _DOMINANT_SHARE * areas.sum()))
    inward: BOOL_1D = np.where(is_sure, patches.volumes < 0, as_filed)
    if areas[~is_sure].sum() <= _CRUMB_SHARE * areas.sum():
        is_inside_out = areas[inward != as_filed].sum() > areas.sum() / 2
        return inward ^ (is_inside_out & ~is_sure)
    fronts, backs = _views_of_each_side(mesh, patches, ~is_sure)
    inward = np.where(is_hollow & (fronts + backs == 0), patches.volumes < 0, inward)
    # One ray more, so that a single stray cannot turn a patch.
    return (inward | (backs > _DECISIVE_RATIO * fronts + 1)) & ~(fronts > _DECISIVE_RATIO * backs + 1)


def _views_of_each_side(mesh: Mesh, patches: Patches, wanted: BOOL_1D) -> tuple[Array, Array]:
    """How many rays escape from the front of each patch, and from its back (Takayama et al. 2014)."""
    shares = _RAYS_BY_AREA / patches.areas[wanted].sum() + _RAYS_PER_PATCH / np.maximum(patches.areas, 1e-20)
    rays = face_areas(mesh.positions, mesh.faces)
    rays *= take_rows((shares * wanted).astype(np.float32), patches.labels)
    faces, points = sample_faces(mesh.positions, mesh.faces, rays, _RAYS_BY_AREA + _RAYS_PER_PATCH * int(wanted.sum()))
    normals = face_normals(mesh.positions, mesh.faces[faces])
    normals[patches.reversed[faces]] *= -1
    fronts, backs = open_sides(RayScene(mesh.positions, mesh.faces), points, normals)
    return np.bincount(patches.labels[faces], fronts, len(wanted)), np.bincount(
        patches.labels[faces], backs, len(wanted)
    )


def flip_faces(mesh: Mesh, flipped: BOOL_1D) -> Mesh:
    """Normals that would then point out of a face's back are turned round too."""

    def flip(indices: Array) -> Array:
        result = indices.copy()
        np.copyto(result[:, 1], indices[:, 2], where=flipped)
        np.copyto(result[:, 2], indices[:, 1], where=flipped)
        return result

    mesh = map_attributes(
        mesh, lambda each: each if each.indices is None else replace(each, indices=flip(each.indices))
    )
    mesh = replace(mesh, faces=flip(mesh.faces))
    if mesh.normals is None:
        return mesh
    normals, rows = mesh.normals.values, mesh.normals.rows(mesh.faces)

    def points_back(span: tuple[int, int]) -> Array:
        some = slice(*span)
        agreement = np.einsum("fkc,fc->f", normals[rows[some]], face_normals(mesh.positions, mesh.faces[some]))
        backward: Array = flipped[some] & (agreement < 0)
        return backward

    turned = np.concatenate(parallel_map(points_back, ranges(len(flipped), 65_536)))
    if not turned.any():
        return mesh

    def turn(attribute: Attribute, signs: tuple[int, ...]) -> Attribute:
        values = np.concatenate([attribute.values, attribute.values * np.array(signs, np.float32)])
        return Attribute(values, attribute.rows(mesh.faces) + turned[:, None] * np.int32(len(attribute.values)))

    return replace(
        mesh, normals=turn(mesh.normals, (-1, -1, -1)), tangents=mesh.tangents and turn(mesh.tangents, (1, 1, 1, -1))
    )
