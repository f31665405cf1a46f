"""Bakes one tile of every map, so that a bake needs little memory beyond its images."""

from dataclasses import dataclass

import numpy as np

from polykiln.compiler.bake.filtering import (
    LINEAR,
    SRGB,
    Encoding,
    average_into,
    encode_tile,
    note_contrast,
    sample_sides,
)
from polykiln.compiler.bake.hemisphere import share_between_texels
from polykiln.compiler.bake.maps import GATHERED_LAYERS, WATCHED_LAYERS, Ends, MapKind
from polykiln.compiler.bake.surface import Setup, Surface
from polykiln.compiler.bake.texels import EMPTY, Coverage, Window, cover, subdivide
from polykiln.core.arrays import BOOL_2D, F32_1D, Array

# Sharpening reads a texel's neighbours, and they read theirs to choose their samples.
_LEAST_MARGIN = 2
_SUBSAMPLES_PER_BATCH = 1 << 18


@dataclass(frozen=True)
class Canvas:
    kind: MapKind
    ends: Ends | None
    pixels: Array  # float32 until the end where the range is fitted

    @property
    def encoding(self) -> Encoding:
        """Floats hold linear light, where integers hold sRGB."""
        kind = self.kind
        if self.pixels.dtype != np.float32:
            return Encoding(kind.channels, kind.curve, np.iinfo(self.pixels.dtype).max, kind.sharpened, rounded=True)
        curve = LINEAR if kind.curve == SRGB else kind.curve
        return Encoding(kind.channels, curve, 0 if kind.fitted else 1, kind.sharpened, rounded=False)


@dataclass(frozen=True)
class Job:
    setup: Setup
    canvases: dict[str, Canvas]
    covered: BOOL_2D
    source_texel_areas: F32_1D  # per material
    effort_size: int  # texels are sampled as in a map of this size


def tiles_of(size: int) -> list[Window]:
    """Enough to keep many cores busy, and large enough that their margins cost little."""
    side = min(max(size // 64, 4), 64) * 8
    starts = range(0, size, side)
    return [Window(left, top, min(side, size - left), min(side, size - top)) for top in starts for left in starts]


def bake_tile(job: Job, tile: Window) -> tuple[int, int]:
    """Returns how many texels lie in faces, and how many of their rays missed."""
    layers = list(dict.fromkeys(layer for canvas in job.canvases.values() for layer in canvas.kind.layers))
    gathered = [layer for layer in layers if layer in GATHERED_LAYERS]
    radius = job.setup.sampling.filter_radius if gathered else 0
    margin = max(_LEAST_MARGIN, radius)
    coverage = cover(job.setup.layout, tile.grown(margin))
    slots = coverage.slots[margin:-margin, margin:-margin]
    job.covered[tile.slices] = covered = slots != EMPTY
    if not covered.any():
        return 0, 0

    surface = Surface(job.setup, coverage.samples)
    sides = _choose_sides(job, coverage, surface, layers)
    surface.needs_no_rays = refined = sides > 1
    averages = {layer: surface.value(layer) for layer in layers}
    for side in np.unique(sides[refined]).tolist():
        chosen = np.flatnonzero(sides == side)
        for batch in np.array_split(chosen, 1 + len(chosen) * side * side // _SUBSAMPLES_PER_BATCH):
            finer = Surface(job.setup, subdivide(job.setup.layout, coverage, batch, side))
            for layer, values in averages.items():
                average_into(values, batch, finer.value(layer))
    for layer in gathered if radius else ():
        guides = averages["positions"], averages["vertex_normals"], surface.texel_areas
        averages[layer][:] = share_between_texels(averages[layer], coverage, *guides, radius)

    for canvas in job.canvases.values():
        kind = canvas.kind
        values = kind.compose(surface) if kind.compose else averages[kind.layers[0]]
        if canvas.ends:
            black, white = np.array(canvas.ends, np.float32)
            values = (values - black) / np.maximum(white - black, 1e-12)
        canvas.pixels[tile.slices] = encode_tile(coverage, tile, np.ascontiguousarray(values), refined, canvas.encoding)

    counted = coverage.inside.copy()
    for strip in _frame(coverage.slots, margin):
        counted[strip] = False
    return int(np.count_nonzero(counted)), int(np.count_nonzero(counted[surface.matches.missed]))


def _choose_sides(job: Job, coverage: Coverage, surface: Surface, layers: list[str]) -> Array:
    contrast = np.zeros(len(coverage.inside), np.float32)
    for layer in layers:
        if layer in WATCHED_LAYERS:
            note_contrast(coverage, surface.value(layer), WATCHED_LAYERS[layer], contrast)
    detail_areas = 2 * surface.matches.face_areas  # a mesh has two faces to each vertex
    if np.isfinite(job.source_texel_areas).any():
        materials = surface.source.mesh.material_ids.take(surface.matches.faces)
        detail_areas = np.minimum(detail_areas, job.source_texel_areas.take(materials))
    sides = sample_sides(contrast, surface.texel_areas / np.maximum(detail_areas, 1e-20), job.effort_size)
    for strip in _frame(coverage.slots, 1):  # their subsamples would lie outside the window
        sides[strip] = 1
    return sides


def _frame(slots: Array, width: int) -> list[Array]:
    """The samples along each side of a window."""
    return [strip[strip != EMPTY] for strip in (slots[:width], slots[-width:], slots[:, :width], slots[:, -width:])]
