"""How far each patch strays from its surface at each depth, measured once, by the shaders that draw it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, program_of
from polykiln.gpu.structs import Struct
from polykiln.runtime.tessellation.models.layouts import MOST_DEPTH, ONE_BITS, SHADERS, WINDOW_LEVEL

# A triangle of a patch's lattice, sampled at 2 ** level segments a side.
_WINDOW = Struct(
    "Window", origin="vec2u", **dict.fromkeys(("instance", "patch_number", "depth", "level", "is_inverted"), "u32")
)
_STITCHED_DEPTHS = 2
_FINDING = Struct(
    "Finding",
    errors=("vec4f", WINDOW_LEVEL),
    extremes=("vec4f", 6),
    stitches=("f32", 8 * _STITCHED_DEPTHS),
    amplitude="f32",
    jump="f32",
)
_WINDOWS_AT_ONCE = 16_384
# Windows overlap in depth, so that each level is compared with one that is at least three finer.
_STRIDE = WINDOW_LEVEL - 2
# Of a mesh, and of a patch, for each stride. Past these, windows are picked at random.
_MOST_WINDOWS, _MOST_PATCH_WINDOWS = 8192, 256
# Of a level's error, what the next keeps on a limit surface: on a curve, and at most, beside a vertex of high valence.
DECAYS = 0.25, 0.6
# A pose also tilts a map's offsets against each other, which has added up to 3% to their errors.
_TILT_MARGIN = 1.04


class Sampling(NamedTuple):
    """Of a run of patches. All but the first are by patch."""

    first_patch: int
    instances: Array  # that show it at rest
    depths: Array  # that resolve all of its detail
    texels: Array  # the most that any of its edges crosses


class Measures(NamedTuple):
    errors: Array  # by patch, then edge or whole, then depth; zero from the depth that it was sampled at
    coarse_errors: Array  # by patch, then depth: as its whole window alone found them
    # Of a cage: by patch, then the edges that stay at a depth while the rest is finer, as bits, then the first depths.
    stitches: Array
    jumps: Array  # by patch: the most that owners move its border
    amplitude: float
    extremes: Array  # by patch: its outermost points along each axis


class Bench(NamedTuple):
    gpu: Gpu
    surface_shaders: Sequence[Part]
    resources: Mapping[str, Any]


def measure(bench: Bench, sampling: Sampling) -> Measures:
    first_patch, instances, depths, _ = sampling
    windows = _windows(depths)
    patches = windows["patch_number"].copy()
    windows["instance"], windows["patch_number"] = instances[patches], patches + first_patch
    findings = np.concatenate(
        [_find(bench, windows[at : at + _WINDOWS_AT_ONCE]) for at in range(0, len(windows), _WINDOWS_AT_ONCE)]
    )
    found, whole = np.nan_to_num(findings["errors"], posinf=0), findings[: len(depths)]
    errors = np.zeros((len(depths), 4, MOST_DEPTH + WINDOW_LEVEL), np.float32)
    errors[:, :, :WINDOW_LEVEL] = found[: len(depths)].transpose(0, 2, 1)
    parts = slice(len(depths), None)
    levels = windows["depth"][parts, None] + np.arange(WINDOW_LEVEL)
    np.maximum.at(errors[:, 3], (patches[parts, None], levels), found[parts, :, 3])
    # Only a whole patch's window tells its edges apart.
    errors[:, :3, WINDOW_LEVEL:] = errors[:, 3:, WINDOW_LEVEL:]
    amplitude = float(np.nan_to_num(findings["amplitude"], posinf=0).max())
    stitches = np.nan_to_num(whole["stitches"], posinf=0).reshape(-1, _STITCHED_DEPTHS, 8).transpose(0, 2, 1)
    coarse, extremes = found[: len(depths), :, 3], whole["extremes"][:, :, :3]
    return Measures(errors[:, :, :MOST_DEPTH], coarse, stitches, whole["jump"], amplitude, extremes)


def measure_pose(bench: Bench, sampling: Sampling, at_rest: Measures) -> Measures:
    """Of a cage, from whole windows alone. It adds the pose's curvature to what finer ones found at rest."""
    posed = measure(bench, sampling._replace(depths=sampling.depths.clip(max=WINDOW_LEVEL)))
    added = np.zeros((len(sampling.depths), MOST_DEPTH), np.float32)
    added[:, :WINDOW_LEVEL] = (posed.coarse_errors - at_rest.coarse_errors).clip(min=0)
    # Displacement can hide it from one depth, but not from the one before.
    for depth in range(1, WINDOW_LEVEL):
        added[:, depth] = np.maximum(added[:, depth], DECAYS[0] * added[:, depth - 1])
    before, last = added[:, WINDOW_LEVEL - 2, None], added[:, WINDOW_LEVEL - 1, None]
    decays = (last / np.maximum(before, 1e-37)).clip(*DECAYS)
    added[:, WINDOW_LEVEL:] = last * decays ** np.arange(1, 1 + MOST_DEPTH - WINDOW_LEVEL)
    errors, is_deep = posed.errors.copy(), sampling.depths > WINDOW_LEVEL
    errors[is_deep, 3] = (_TILT_MARGIN * at_rest.errors[:, 3] + added)[is_deep]
    errors[:, :3, WINDOW_LEVEL:] = errors[:, 3:, WINDOW_LEVEL:]
    return posed._replace(errors=errors)


def _windows(depths: Array) -> Array:
    """Each patch's whole comes first."""
    whole = _WINDOW.zeros(len(depths))
    whole["patch_number"], whole["level"] = np.arange(len(depths)), np.minimum(depths, WINDOW_LEVEL)
    windows, random = [whole], np.random.default_rng(0)
    for deepest in range(WINDOW_LEVEL + 1, MOST_DEPTH + 1):
        patches = np.flatnonzero(depths == deepest)
        for depth in range(deepest - WINDOW_LEVEL, 0, -_STRIDE) if len(patches) else ():
            most = np.clip(_MOST_WINDOWS // np.count_nonzero(depths > WINDOW_LEVEL), 1, _MOST_PATCH_WINDOWS)
            count = min(4**depth, int(most))
            numbers = ((np.arange(count) + random.random((len(patches), count))) * (4**depth / count)).astype(int)
            rows = np.sqrt(numbers.reshape(-1)).astype(int)
            columns, is_inverted = np.divmod(numbers.reshape(-1) - rows**2, 2)
            part = _WINDOW.zeros(numbers.size)
            part["origin"], part["is_inverted"] = np.stack([rows, columns], axis=1) << ONE_BITS - depth, is_inverted
            part["patch_number"], part["depth"], part["level"] = np.repeat(patches, count), depth, WINDOW_LEVEL
            windows.append(part)
    return np.concatenate(windows, dtype=_WINDOW.dtype)


def _find(bench: Bench, windows: Array) -> Array:
    gpu, surface_shaders, resources = bench
    constants = {"STITCHED_DEPTHS": _STITCHED_DEPTHS}
    program = program_of(gpu, *surface_shaders, constants, _WINDOW, _FINDING, SHADERS / "measure.wgsl")
    findings = gpu.buffer("measuring", len(windows) * _FINDING.dtype.itemsize)
    bound = program.bind(windows=gpu.buffer("measuring", windows), findings=findings, **resources)
    with gpu.computing() as work:
        program.dispatch(work, "measure", bound, len(windows))
    return gpu.read(findings, _FINDING.dtype, len(windows))
