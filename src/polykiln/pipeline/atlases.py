"""Lays a level out on atlases: one or more for each texture set, and in a merged asset for each blend mode."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.unwrap import Unwrapped, unwrap
from polykiln.core.arrays import F32_1D, I32_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Attribute, Mesh
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.tangents import mikk_tangents
from polykiln.pipeline.mirror import first_half, with_mirror_image
from polykiln.pipeline.options.maps import DEFAULT_TEXTURE_SIZE, MAX_TEXTURE_SIZE, MIN_TEXTURE_SIZE
from polykiln.pipeline.symmetry import Symmetry

# Hardly any packing uses more, so the first size tried is not too large.
_BEST_USED_SHARE = 0.95
# At this size the default layout's gutters are two texels, which is the least that bilinear filtering needs.
_LEAST_SHARING_SIZE = 1024
# A blend mode's atlas may be this much coarser than its set's main one, rather than four times as large.
_LEAST_DENSITY_SHARE = 0.9


@dataclass(frozen=True)
class Sheets:
    """Faces that are laid out apart from all others."""

    of_faces: I32_1D
    names: tuple[tuple[str, str], ...]  # each one's texture set and blend mode; blank where there is but one


@dataclass(frozen=True)
class Page:
    """One atlas. The figures are for all those of its sheet."""

    label: str  # what tells it from the level's other atlases
    size: int
    charts: int
    used_share: float
    texels_per_unit: float


@dataclass(frozen=True)
class Atlased:
    mesh: Mesh  # with UVs and tangents; `material_ids` index `pages`
    pages: tuple[Page, ...]
    warnings: tuple[str, ...]

    def resized(self, size: int) -> "Atlased":
        scaled = (
            replace(page, size=size, texels_per_unit=page.texels_per_unit * size / page.size) for page in self.pages
        )
        return replace(self, pages=tuple(scaled))


def layout_size(size: int) -> int:
    """The size to unwrap for. One layout serves all large maps, so that changing their size redoes the bake alone."""
    return DEFAULT_TEXTURE_SIZE if size >= _LEAST_SHARING_SIZE else size


def lay_out(
    mesh: Mesh,
    sheets: Sheets,
    *,
    size: int,
    texels_per_unit: float | None,
    atlases: int,
    detail: F32_1D | None,
    symmetry: Symmetry | None,
    unwrap: Callable[..., Unwrapped] = unwrap,
) -> Atlased:
    """The largest sheet of each texture set gets `atlases` of this `size`, or of one that reaches `texels_per_unit`.

    The set's other sheets get the smallest atlas that matches its density.
    """
    mesh = first_half(mesh) if symmetry else mesh
    of_faces = sheets.of_faces[: len(mesh.faces)]
    areas = np.bincount(of_faces, face_areas(mesh.positions, mesh.faces))
    densities: dict[str, float] = {}
    laid: dict[int, _LaidSheet] = {}
    for sheet in sorted(np.unique(of_faces).tolist(), key=lambda sheet: -areas[sheet]):
        faces, texture_set = np.flatnonzero(of_faces == sheet), sheets.names[sheet][0]
        is_main = texture_set not in densities
        at_size = _unwrapping(mesh, faces, detail, atlases if is_main else 1, unwrap)
        if texels_per_unit:
            sizes = _sizes_for(texels_per_unit, areas[sheet] / (atlases if is_main else 1))
            laid[sheet] = next(each for each in map(at_size, sizes) if each.texels_per_unit >= texels_per_unit)
        elif is_main:
            laid[sheet] = at_size(size)
        else:
            wanted = _LEAST_DENSITY_SHARE * densities[texture_set]
            enough = (
                each for each in map(at_size, _halvings(size, wanted, areas[sheet])) if each.texels_per_unit >= wanted
            )
            laid[sheet] = next(enough, None) or at_size(size)
        densities.setdefault(texture_set, laid[sheet].texels_per_unit)

    joined = _joined(mesh, [(sheets.names[sheet], laid[sheet]) for sheet in sorted(laid)])
    mesh = replace(joined.mesh, tangents=mikk_tangents(joined.mesh))
    return replace(joined, mesh=with_mirror_image(symmetry, mesh) if symmetry else mesh)


@dataclass(frozen=True)
class _LaidSheet:
    faces: Array
    unwrapped: Unwrapped
    size: int
    texels_per_unit: float


def _unwrapping(
    mesh: Mesh, faces: Array, detail: F32_1D | None, atlases: int, unwrap: Callable[..., Unwrapped]
) -> Callable[[int], _LaidSheet]:
    own = mesh if len(faces) == len(mesh.faces) else drop_unused_vertices(mesh.take_faces(faces))

    @functools.cache
    def unwrapped(side: int) -> Unwrapped:
        return unwrap(own, texture_size=side, detail=None if detail is None else detail[faces], atlases=atlases)

    def at_size(size: int) -> _LaidSheet:
        result = unwrapped(layout_size(size))
        return _LaidSheet(faces, result, size, result.texels_per_unit * size / layout_size(size))

    return at_size


def _least_side(texels_per_unit: float, area: float) -> float:
    return max(texels_per_unit * math.sqrt(area / _BEST_USED_SHARE), MIN_TEXTURE_SIZE)


def _halvings(size: int, texels_per_unit: float, area: float) -> list[int]:
    """Those that might reach the density, smallest first."""
    halved = (size >> shift for shift in range(size.bit_length(), 0, -1))
    return [side for side in halved if side >= _least_side(texels_per_unit, area)]


def _sizes_for(texels_per_unit: float, area: float) -> Iterator[int]:
    """The powers of two that might reach the density, smallest first, and then the error for when none has."""
    size = 2 ** math.ceil(math.log2(_least_side(texels_per_unit, area)))
    while size <= MAX_TEXTURE_SIZE:
        yield size
        size *= 2
    raise PolykilnError(
        f"that texel density needs maps of {size:,} texels a side, and the limit is {MAX_TEXTURE_SIZE:,}. "
        "Lower it, add atlases, or set the model's real height."
    )


def _joined(mesh: Mesh, sheets: Sequence[tuple[tuple[str, str], _LaidSheet]]) -> Atlased:
    rows, page_ids = np.empty_like(mesh.faces), np.empty(len(mesh.faces), np.int32)
    values: list[Array] = []
    pages: list[Page] = []
    for names, sheet in sheets:
        result = sheet.unwrapped
        (uvs,) = result.mesh.uv_sets
        rows[sheet.faces] = uvs.rows(result.mesh.faces) + sum(map(len, values))
        page_ids[sheet.faces] = result.mesh.material_ids + len(pages)
        values.append(uvs.values)
        count = int(result.mesh.material_ids.max()) + 1
        for index in range(count):
            label = ".".join(filter(None, (*names, f"atlas{index}" * (count > 1))))
            pages.append(Page(label, sheet.size, result.charts, result.used_share, sheet.texels_per_unit))
    mesh = replace(mesh, uv_sets=(Attribute(np.concatenate(values), rows),), material_ids=page_ids)
    return Atlased(mesh, tuple(pages), tuple(each for _, sheet in sheets for each in sheet.unwrapped.warnings))
