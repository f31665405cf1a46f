"""Ptex textures as words of a buffer, laid out as shaders/ptex.wgsl reads them."""

import numpy as np

from polykiln.core.arrays import U32_1D, Array
from polykiln.core.material import FaceTexels
from polykiln.geometry.ptex.mips import Mips, mips_of


def color_words(image: FaceTexels, *, is_color: bool) -> U32_1D:
    """With mips, and a word of 8-bit RGBA for each texel."""
    mips = mips_of(image, is_color=is_color)
    stored, texels = mips.texels, np.full((len(mips.texels), 4), 255, np.uint8)
    if stored.dtype != np.uint8:
        stored = ((stored.astype(np.uint32) + 128) // 257).astype(np.uint8)
    texels[:, : max(stored.shape[1], 3)] = stored
    return np.concatenate([_table(image, mips), texels.view(np.uint32)[:, 0]])


def layer_shorts(image: FaceTexels) -> Array:
    """With no mips, and 16 bits for each channel. It fills whole words."""
    mips = mips_of(image, is_reduced=False)
    texels = mips.texels.ravel() * np.uint16(257 if mips.texels.dtype == np.uint8 else 1)
    return np.concatenate([_table(image, mips).view(np.uint16), texels, np.zeros(len(texels) % 2, np.uint16)])


def _table(image: FaceTexels, mips: Mips) -> U32_1D:
    levels, faces = mips.starts.shape
    of_faces = np.hstack([image.links.view(np.uint32), mips.lengths.view(np.uint32)])
    of_grids = np.stack([mips.starts, mips.log_sizes[..., 0] | mips.log_sizes[..., 1] << 8], axis=2)
    header = [faces, levels, 4 + of_faces.size + of_grids.size, mips.first_corner]
    return np.concatenate([header, of_faces.ravel(), of_grids.ravel()]).astype(np.uint32)
