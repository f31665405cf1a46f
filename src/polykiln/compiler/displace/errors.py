"""Tells a tessellator where the detail is: each patch's error at every rate, and a pattern for those that need one."""

import numpy as np

from polykiln.compiler.displace.patterns import TABLE_SEGMENTS, fit_patterns
from polykiln.core.arrays import F32_2D, F32_3D, F64_2D, U16_3D, Array
from polykiln.core.parallel import parallel_map, ranges
from polykiln.core.patches import (
    ERROR_SEGMENTS,
    PATTERN_POINTS,
    PATTERN_SEGMENTS,
    Patches,
    lattice,
    lattice_cells,
    lattice_index,
)
from polykiln.geometry.displacing import DisplacedSurface, blend_rows, warped

_FACES_PER_TASK = 128
# A lattice that shares only its corners with those of ERROR_SEGMENTS.
_PROBE_SEGMENTS = 21
_PROBES = lattice(_PROBE_SEGMENTS) / _PROBE_SEGMENTS
_TABLE = lattice(TABLE_SEGMENTS) / TABLE_SEGMENTS
_AT_PATTERN = ERROR_SEGMENTS.index(PATTERN_SEGMENTS)
# A pattern is tried on this share of the patches, the worst, and kept if it leaves at most that share of the error.
_TRIED_SHARE, _WORTHWHILE = 0.25, 0.85
# In diagonals: a hundredth of a pixel when the model fills the screen.
_NEGLIGIBLE = 1e-5


def measure_patches(surface: DisplacedSurface) -> Patches:
    """The surface has directions of unit length, and no patterns yet."""
    count = len(surface.mesh.faces)
    measured = parallel_map(lambda span: _errors(surface, np.arange(*span)), ranges(count, _FACES_PER_TASK))
    errors = np.concatenate([each[0] for each in measured])
    typical = np.concatenate([each[1] for each in measured])
    tried = np.sort(np.argsort(-errors[:, _AT_PATTERN], kind="stable")[: int(np.ceil(_TRIED_SHARE * count))])
    tried = tried[errors[tried, _AT_PATTERN] > _NEGLIGIBLE]

    def attempt(span: tuple[int, int]) -> tuple[Array, U16_3D]:
        faces = tried[slice(*span)]
        patterns = fit_patterns(_sampled(surface, faces, _TABLE))
        worst, usual = _errors(surface, faces, patterns)
        is_kept = (usual < _WORTHWHILE * typical[faces]) & (worst[:, _AT_PATTERN] < errors[faces, _AT_PATTERN])
        errors[faces[is_kept]] = worst[is_kept]
        return faces[is_kept], patterns[is_kept]

    kept = parallel_map(attempt, ranges(len(tried), _FACES_PER_TASK))
    patterns = np.concatenate([np.zeros((0, PATTERN_POINTS, 3), np.uint16), *(each[1] for each in kept)])
    ids = np.full(count, -1, np.int32)
    ids[np.concatenate([tried[:0], *(each[0] for each in kept)])] = np.arange(len(patterns))
    return Patches(errors, ids, patterns)


def _sampled(surface: DisplacedSurface, faces: Array, weights: F64_2D, patterns: U16_3D | None = None) -> F32_3D:
    places, everywhere = np.arange(len(faces)).repeat(len(weights)), np.tile(weights, (len(faces), 1))
    everywhere = everywhere if patterns is None else warped(patterns, places, everywhere)
    return surface.own_points(faces[places], everywhere).astype(np.float32).reshape(len(faces), -1, 3)


def _errors(surface: DisplacedSurface, faces: Array, patterns: U16_3D | None = None) -> tuple[F32_2D, Array]:
    """The greatest at each rate, and the root mean square at the patterns' own."""
    tables, probes = (_sampled(surface, faces, weights, patterns) for weights in (_TABLE, _PROBES))
    # With the faces as channels, one blend serves them all.
    columns, squares = tables.transpose(1, 0, 2).reshape(len(_TABLE), -1), []
    for segments in ERROR_SEGMENTS:
        cells, shares = lattice_cells(_PROBES, segments)
        corners = lattice(segments)[cells] * (TABLE_SEGMENTS // segments)
        rows = lattice_index(corners[..., 1], corners[..., 2], TABLE_SEGMENTS).astype(np.int32)
        gaps = blend_rows(columns, rows, np.arange(len(rows)), shares).reshape(len(rows), -1, 3) - probes.swapaxes(0, 1)
        squares.append(np.einsum("pfc,pfc->pf", gaps, gaps))
    worst = np.sqrt(np.stack([each.max(axis=0) for each in squares], axis=1)).astype(np.float32)
    return np.maximum.accumulate(worst[:, ::-1], axis=1)[:, ::-1].copy(), np.sqrt(squares[_AT_PATTERN].mean(axis=0))
