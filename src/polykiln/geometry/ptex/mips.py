"""Reductions for drawing. At each level texels are about equally long on all faces, so that neighbours blur alike."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_2D, Array
from polykiln.core.material import FaceTexels
from polykiln.geometry.color import linear_to_srgb, srgb_to_linear
from polykiln.geometry.ptex.filtering import corner_values
from polykiln.geometry.ptex.grids import resized, starts_of, stored_as, take_faces
from polykiln.geometry.ptex.neighbours import shared_points

# Level 0 stands for texels as short as these, so that a few slivers add no levels.
_FINEST_PERCENTILE = 5
_MOST_LEVELS = 16


@dataclass(frozen=True)
class Mips:
    """A face that does not shrink from one level to the next shares its texels between them."""

    log_sizes: Array  # (levels, faces, 2)
    starts: Array  # (levels, faces)
    texels: Array  # all grids, and then a value for each level, face and corner
    lengths: F32_2D  # of the faces, where a texel of level N is about 2^N long

    @property
    def first_corner(self) -> int:
        return len(self.texels) - 4 * self.starts.size


def mips_of(image: FaceTexels, *, is_color: bool = False, is_reduced: bool = True) -> Mips:
    """Colour is averaged as light."""
    lengths = np.maximum(image.lengths, np.float32(1e-6) * image.lengths.max() + np.float32(1e-30))
    lengths /= np.percentile(lengths / (1 << image.log_sizes), _FINEST_PERCENTILE)
    fitting = np.rint(np.log2(lengths)).astype(np.int32)
    count = min(max(int(fitting.max()), 1) + 1, _MOST_LEVELS) if is_reduced else 1
    sizes, starts, grids = [image.log_sizes], [starts_of(image.log_sizes)[:-1]], [image.texels]
    light = _decoded(image.texels, is_color) if is_reduced else image.texels
    for level in range(1, count):
        wanted = np.clip(fitting - level, 0, image.log_sizes)
        light, changed = resized(sizes[-1], light, wanted), np.flatnonzero((wanted != sizes[-1]).any(axis=1))
        starts.append(starts[-1].copy())
        starts[-1][changed] = sum(map(len, grids)) + starts_of(wanted[changed])[:-1]
        sizes.append(wanted)
        grids.append(_encoded(take_faces(wanted, light, changed), image.texels.dtype, is_color))
    texels, points = np.concatenate(grids), shared_points(image.links)
    corners = [corner_values(*level, texels, image.links, points) for level in zip(sizes, starts, strict=True)]
    texels = np.concatenate([texels, stored_as(np.concatenate(corners), texels.dtype)])
    return Mips(np.array(sizes), np.array(starts), texels, lengths)


def _decoded(texels: Array, is_color: bool) -> Array:
    shares = np.linspace(0, 1, np.iinfo(texels.dtype).max + 1, dtype=np.float32)
    light: Array = shares[texels]
    if is_color:
        light[:, :3] = srgb_to_linear(shares)[texels[:, :3]]
    return light


def _encoded(light: Array, dtype: np.dtype[np.unsignedinteger], is_color: bool) -> Array:
    if is_color:
        light[:, :3] = linear_to_srgb(light[:, :3])
    return stored_as(light * np.iinfo(dtype).max, dtype)
