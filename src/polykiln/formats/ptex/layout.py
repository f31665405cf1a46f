"""What a .ptx file holds, and the records that it is made of. All are little-endian."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from polykiln.core.arrays import I32_2D, Array

MAGIC = b"Ptex"
VERSION, MINOR_VERSION = 1, 4

Border = Literal["clamp", "black", "periodic"]
BORDERS: tuple[Border, ...] = ("clamp", "black", "periodic")
TEXEL_TYPES = tuple(map(np.dtype, ("u1", "<u2", "<f2", "<f4")))
# The first is for text, which ends in a zero.
VALUE_TYPES = tuple(map(np.dtype, ("u1", "i1", "<i2", "<i4", "<f4", "<f8")))


def _record(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items())).newbyteorder("<")


HEADER = _record(
    magic="S4",
    version="u4",
    is_quads="u4",
    texel_type="u4",
    alpha="i4",
    channels="u2",
    levels="u2",
    faces="u4",
    extension_bytes="u4",
    face_bytes="u4",
    mean_bytes="u4",
    level_list_bytes="u4",
    minor_version="u4",
    level_bytes="u8",
    metadata_bytes="u4",
    metadata_inflated="u4",
)
EXTENSION = _record(
    u_border="u2",
    unused="u2",
    v_border="u2",
    turns_vectors="u2",
    large_list_bytes="u4",
    large_list_inflated="u4",
    large_bytes="u8",
    edit_bytes="u8",
    first_edit="u8",
)
FACE = _record(log_size="2i1", edges="u1", flags="u1", neighbours="4i4")
LEVEL = _record(bytes="u8", list_bytes="u4", faces="u4")
IS_CONSTANT, IS_SUBFACE = 1, 8
# A block of texels is named by a word: its coding in the top two bits, and its bytes below them.
CONSTANT, ZIPPED, DIFFERENCES, TILED = range(4)
CODING_SHIFT = 30
# Zeros, between the metadata and what early readers would take for edits.
BARRIER_BYTES = 8

Metadata = dict[str, str | Array]


@dataclass(frozen=True)
class Ptex:
    log_sizes: I32_2D  # along u and v
    texels: Array  # (count, channels): face after face, in rows of rising v. Alpha is not premultiplied
    neighbours: I32_2D  # (faces, 4), or -1. A quad names the subface along the first half of its edge
    neighbour_edges: I32_2D  # likewise
    are_subfaces: Array
    alpha: int | None = None  # its channel
    is_triangles: bool = False
    borders: tuple[Border, Border] = ("clamp", "clamp")
    turns_vectors: bool = False  # its values are along each face's own u and v
    metadata: Metadata = field(default_factory=dict)
