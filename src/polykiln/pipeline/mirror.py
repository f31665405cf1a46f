"""Stages that work on one half of a symmetric model, and give back both.

A mirrored mesh lists the faces of the half above the plane, then their mirror images in the same order. The two
share their vertices on the plane, and their UVs.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polykiln.compiler.clean import clean
from polykiln.compiler.simplify import Guide, LocksForbidError, reduce_keeping_uvs, simplify
from polykiln.compiler.simplify.hard_edges import HARD_EDGE_DEG, reduced_normals
from polykiln.compiler.simplify.locks import border_edges
from polykiln.core.arrays import F32_1D, F32_2D, I32_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, Mesh
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.tangents import mikk_tangents
from polykiln.pipeline.parts.crop import clip_to_box
from polykiln.pipeline.symmetry import Symmetry

# In diagonals. A source's own middle row of vertices is this near the plane, and is not to be cut into slivers.
_ON_PLANE = 1e-5
_SAME_PLACE = 2 * _ON_PLANE


def simplify_mirrored(
    symmetry: Symmetry,
    mesh: Mesh,
    *,
    triangles: int | None,
    max_error: float | None = None,
    draft: bool = False,
    guide: Guide | None = None,
    bounds_worst: bool = False,
) -> Mesh:
    """As `simplify`, but gives a mirrored mesh."""
    half = _cut(symmetry, mesh)
    guide = guide and _for_half(symmetry, guide, half)
    try:
        reduced = simplify(
            half,
            triangles=triangles and triangles // 2,
            max_error=max_error,
            draft=draft,
            guide=guide,
            bounds_worst=bounds_worst,
        )
    except LocksForbidError as error:
        raise LocksForbidError(2 * error.least) from None
    reduced = _held_on_plane(symmetry, replace(reduced, normals=None), half)
    return with_mirror_image(symmetry, replace(reduced, normals=reduced_normals(reduced, mesh)))


def reduce_mirrored(
    symmetry: Symmetry, mesh: Mesh, budgets: Sequence[int], guide: Guide | None = None, *, bounds_worst: bool = False
) -> tuple[Mesh | None, ...]:
    """As `reduce_keeping_uvs`, from a mirrored mesh to mirrored ones."""
    half = first_half(mesh)

    def finished(reduced: Mesh) -> Mesh:
        held = _with_smooth_seam(symmetry, _held_on_plane(symmetry, reduced, half))
        return with_mirror_image(symmetry, replace(held, tangents=held.tangents and mikk_tangents(held)))

    levels = reduce_keeping_uvs(
        half, [each // 2 for each in budgets], guide and _for_half(symmetry, guide, half), bounds_worst=bounds_worst
    )
    return tuple(level and finished(level) for level in levels)


def first_half(mesh: Mesh) -> Mesh:
    return drop_unused_vertices(mesh.take_faces(np.arange(len(mesh.faces) // 2)))


def with_mirror_image(symmetry: Symmetry, half: Mesh) -> Mesh:
    half = _with_smooth_seam(symmetry, half)
    count = len(half.positions)
    images = np.arange(count, dtype=np.int32)
    images[~_is_on_plane(symmetry, half)] += count

    def doubled(attribute: Attribute, *, flipped: Sequence[int] = ()) -> Attribute:
        rows, values = attribute.rows(half.faces), attribute.values.copy()
        values[:, flipped] *= -1
        both_rows = np.vstack([rows, _rewound(rows) + len(values)])
        return Attribute(np.vstack([attribute.values, values]), both_rows)

    whole = Mesh(
        positions=np.vstack([half.positions, symmetry.reflect(half.positions)]),
        faces=np.vstack([half.faces, _rewound(images[half.faces])]),
        part_ids=np.tile(half.part_ids, 2),
        material_ids=np.tile(half.material_ids, 2),
        normals=half.normals and doubled(half.normals, flipped=[symmetry.axis]),
        tangents=half.tangents and doubled(half.tangents, flipped=[symmetry.axis, 3]),
        colors=half.colors and doubled(half.colors),
        uv_sets=tuple(map(doubled, half.uv_sets)),
    )
    return drop_unused_vertices(whole)


def without_second_half_in_atlases(mesh: Mesh) -> Mesh:
    """A target for the baker: the second half gets no texels, but still aims the rays along the plane."""
    atlases = mesh.material_ids.copy()
    atlases[len(atlases) // 2 :] = atlases.max() + 1
    return replace(mesh, material_ids=atlases)


def partner_parts(symmetry: Symmetry, mesh: Mesh, source: Bvh, source_parts: Array) -> Array:
    """For each part in a mirrored mesh, the source's part where its image lies: a right boot's is the left boot."""
    half = first_half(mesh)
    images = closest_points(source, symmetry.reflect(half.positions[half.faces].mean(axis=1)))
    pairs, votes = np.unique(np.column_stack([half.part_ids, source_parts[images.faces]]), axis=0, return_counts=True)
    partners = np.arange(source_parts.max() + 1, dtype=np.int32)
    for part, partner in pairs[np.argsort(votes, kind="stable")]:
        partners[part] = partner
    return partners


def in_partner_parts(mesh: Mesh, partners: Array) -> Mesh:
    own = mesh.part_ids[: len(mesh.faces) // 2]
    return replace(mesh, part_ids=np.concatenate([own, partners[own]]))


def _cut(symmetry: Symmetry, mesh: Mesh) -> Mesh:
    positions = mesh.positions.copy()
    positions[np.abs(positions[:, symmetry.axis] - symmetry.offset) < _ON_PLANE, symmetry.axis] = symmetry.offset
    box = np.array([[-1.0] * 3, [1.0] * 3])
    box[0, symmetry.axis] = symmetry.offset
    half = clip_to_box(Mesh(positions=positions, faces=mesh.faces, part_ids=mesh.part_ids), box)
    # Cleaning sews the cut faces to their neighbours. A stated side keeps it from turning the open half inside out.
    return replace(clean(half, [Material(double_sided=False)], crease_angle_deg=180).mesh, normals=None)


def _for_half(symmetry: Symmetry, guide: Guide, half: Mesh) -> Guide:
    """Also locks the vertices that the cut made on locked edges, or moved onto the plane."""
    source = guide.source
    if len(guide.locked) == 0:
        return guide.for_half(half)
    if len(guide.border):
        border = source.positions[guide.border]
        alone = np.repeat(np.arange(len(border), dtype=np.int32)[:, None], 2, axis=1)
        if (gap := _distances_to(border, alone, symmetry.reflect(border)).max()) > _SAME_PLACE:
            raise PolykilnError(
                f"its border differs from its mirror image by {gap:.3%} of the diagonal, so a mirrored asset "
                "cannot hold it. Build it unmirrored, or leave the border free."
            )
    edges = np.column_stack([source.faces.reshape(-1), np.roll(source.faces, -1, axis=1).reshape(-1)])
    edges = edges[np.isin(edges, guide.locked).all(axis=1)]
    edges = np.vstack([edges, np.repeat(guide.locked[:, None], 2, axis=1)]).astype(np.int32)
    on_plane = np.flatnonzero(_is_on_plane(symmetry, half))
    is_locked = _distances_to(source.positions, edges, half.positions[on_plane]) <= _SAME_PLACE
    return guide.for_half(half, on_plane[is_locked])


def _held_on_plane(symmetry: Symmetry, reduced: Mesh, original: Mesh) -> Mesh:
    """The outline that the cut left goes back onto the plane exactly, and that of a real hole stays where it is."""
    was_on_plane = _is_on_plane(symmetry, original)
    outline, edges = border_edges(original), border_edges(reduced)
    is_cut = was_on_plane[outline].all(axis=1)
    middles = reduced.positions[edges].mean(axis=1)
    to_cut, to_hole = (_distances_to(original.positions, outline[chosen], middles) for chosen in (is_cut, ~is_cut))
    positions = reduced.positions.copy()
    heights = positions[:, symmetry.axis]
    heights[edges[to_cut < to_hole]] = symmetry.offset
    heights[heights < symmetry.offset + _ON_PLANE] = symmetry.offset
    held = replace(reduced, positions=positions)
    if was_on_plane[original.faces].all(axis=1).any():  # a fin that lies in the plane
        return held
    # A face that was pressed into the plane would lie back to back with its image.
    pressed = np.asarray(_is_on_plane(symmetry, held)[held.faces].all(axis=1))
    return held if pressed.all() else drop_unused_vertices(held.take_faces(~pressed))


def _with_smooth_seam(symmetry: Symmetry, half: Mesh) -> Mesh:
    """On the plane, a normal must equal its own image, unless the halves meet at a hard edge."""
    if half.normals is None:
        return half
    normals = half.normals.values.copy()
    rows = half.normals.rows(half.faces)[_is_on_plane(symmetry, half)[half.faces]]
    leans = np.abs(normals[rows, symmetry.axis])
    rows = rows[(leans > 0) & (leans < math.sin(math.radians(HARD_EDGE_DEG / 2)))]
    normals[rows, symmetry.axis] = 0
    normals[rows] /= np.linalg.norm(normals[rows], axis=1, keepdims=True)
    return replace(half, normals=replace(half.normals, values=normals))


def _is_on_plane(symmetry: Symmetry, mesh: Mesh) -> Array:
    return np.asarray(mesh.positions[:, symmetry.axis] == np.float32(symmetry.offset))


def _distances_to(positions: F32_2D, edges: I32_2D, points: F32_2D) -> F32_1D:
    if len(edges) == 0:
        return np.full(len(points), np.inf, np.float32)
    return closest_points(build_bvh(positions, edges.take([0, 1, 1], axis=1)), points).distances


def _rewound(corners: Array) -> Array:
    return corners.take([0, 2, 1], axis=1)
