"""Makes faces wind consistently and outward."""

import math
from dataclasses import replace

import numpy as np

from polykiln.compiler.clean.patches import Patches, find_patches
from polykiln.core.arrays import BOOL_1D, I32_1D, Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.compact import map_attributes
from polykiln.geometry.crowding import USUAL_CROWDING, crowding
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
    if not unstated.take(np.arange(mesh.material_ids.min(), mesh.material_ids.max() + 1), mode="wrap").any():
        return np.zeros(len(mesh.faces), np.bool_)
    patches = find_patches(mesh, twins)
    flipped: BOOL_1D = take_rows(_inward_patches(mesh, patches), patches.labels) ^ patches.reversed
    return flipped if unstated.all() else flipped & take_rows(unstated, mesh.material_ids)


def _inward_patches(mesh: Mesh, patches: Patches) -> BOOL_1D:
    areas, volumes = patches.areas, np.abs(patches.volumes)
    as_filed = patches.reversed_areas > areas / 2
    is_dominant = areas > _DOMINANT_SHARE * areas.sum()
    is_solid = patches.closed & (volumes > 1e-6 * areas**1.5)
    is_hollow = (volumes > _LEAST_FULLNESS * areas**1.5) & (3 * volumes > patches.openings * np.sqrt(areas))
    encloses = is_solid | (is_hollow & is_dominant)
    # Each side of a sheet shows at least its opening and at most its area, so rays could not turn a flat one.
    is_sure = encloses | (is_dominant & (_DECISIVE_RATIO * patches.openings > areas))
    inward: BOOL_1D = np.where(encloses, patches.volumes < 0, as_filed)
    is_turned, largest = inward != as_filed, np.argmax(volumes * encloses)
    is_inside_out = is_turned[largest] & (areas[encloses].sum() > areas.sum() / 4)
    in_largest_part = patches.parts == patches.parts[largest]
    may_be_cavity = is_solid & in_largest_part & (is_turned != is_inside_out) & (areas > _CRUMB_SHARE * areas.sum())
    in_doubt = ~is_sure | may_be_cavity
    if areas[in_doubt].sum() <= _CRUMB_SHARE * areas.sum():
        inward ^= is_inside_out & in_doubt
        return inward
    fronts, backs = _views_of_each_side(mesh, patches, in_doubt)
    is_hidden = in_doubt & in_largest_part & (fronts + backs == 0)
    # What nobody sees keeps its winding relative to the rest: the inner wall of a hollow cast faces its cavity.
    inward = np.where(is_hidden, as_filed ^ is_inside_out, inward)
    # One ray more, so that a single stray cannot turn a patch.
    return (inward | (backs > _DECISIVE_RATIO * fronts + 1)) & ~(fronts > _DECISIVE_RATIO * backs + 1)


def _views_of_each_side(mesh: Mesh, patches: Patches, wanted: BOOL_1D) -> tuple[Array, Array]:
    """How many rays escape from the front of each patch, and from its back (Takayama et al. 2014)."""
    shares = _RAYS_BY_AREA / patches.areas[wanted].sum() + _RAYS_PER_PATCH / np.maximum(patches.areas, 1e-20)
    rays = face_areas(mesh.positions, mesh.faces)
    rays *= take_rows((shares * wanted).astype(np.float32), patches.labels)
    # Where rays are dear there are fewer, which keeps the time linear.
    dearness = max(crowding(mesh.positions, mesh.faces) / USUAL_CROWDING, 1.0)
    count = math.ceil((_RAYS_BY_AREA + _RAYS_PER_PATCH * int(wanted.sum())) / dearness)
    faces, points = sample_faces(mesh.positions, mesh.faces, rays, count)
    normals = face_normals(mesh.positions, mesh.faces[faces])
    normals[patches.reversed[faces]] *= -1
    fronts, backs = open_sides(RayScene(mesh.positions, mesh.faces), points, normals)
    return np.bincount(patches.labels[faces], fronts, len(wanted)), np.bincount(
        patches.labels[faces], backs, len(wanted)
    )


def flip_faces(mesh: Mesh, flipped: BOOL_1D) -> Mesh:
    """Normals that would then point out of a face's back are turned round too."""

    def flip(indices: Array) -> Array:
        result = np.empty_like(indices)

        def swap(span: tuple[int, int]) -> None:
            some = slice(*span)
            result[some] = indices[some]
            np.copyto(result[some, 1], indices[some, 2], where=flipped[some])
            np.copyto(result[some, 2], indices[some, 1], where=flipped[some])

        parallel_map(swap, ranges(len(indices), 65_536))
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
