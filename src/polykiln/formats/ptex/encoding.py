"""A `Ptex` to a .ptx file's bytes, with the reductions that its readers look for."""

import struct
import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.parallel import parallel_map
from polykiln.formats.ptex import layout
from polykiln.formats.ptex.layout import Metadata, Ptex
from polykiln.geometry.ptex.grids import batches, resized, starts_of, stored_as, take_faces

Block = tuple[int, bytes]  # its coding, and its bytes

# Readers make smaller reductions themselves.
_LEAST_REDUCED_LOG_SIZE = 2
# Renderers page a large face in by tiles. This is 128 by 128.
_TILE_LOG_TEXELS = 14
# Larger values are kept apart, so that a renderer need not inflate them.
_MOST_SMALL_VALUE_BYTES = 1024
_FACES_PER_TASK = 256


def encode_ptex(ptex: Ptex) -> bytes:
    log_sizes, texels = ptex.log_sizes, ptex.texels
    count, firsts = len(log_sizes), starts_of(log_sizes)[:-1]
    is_constant = (np.minimum.reduceat(texels, firsts) == np.maximum.reduceat(texels, firsts)).all(axis=1)
    faces = np.zeros(count, layout.FACE)
    faces["log_size"], faces["neighbours"] = log_sizes, ptex.neighbours
    faces["edges"] = (ptex.neighbour_edges << np.arange(0, 8, 2)).sum(axis=1)
    faces["flags"] = layout.IS_CONSTANT * is_constant + layout.IS_SUBFACE * ptex.are_subfaces
    # Reductions are stored premultiplied, and a face's mean is not.
    weighted = _times_alpha(texels.astype(np.float32), ptex, 1)
    means = _times_alpha(resized(log_sizes, weighted, 0 * log_sizes), ptex, -1)
    means = np.where(is_constant[:, None], texels[firsts], stored_as(means, texels.dtype))
    levels = [_level(log_sizes, texels, is_constant), *_reductions(ptex, weighted, is_constant)]
    level_list = np.array([record for record, _ in levels], layout.LEVEL).tobytes()
    level_data = b"".join(data for _, data in levels)
    small, large_list, large = _metadata(ptex.metadata)
    face_data, mean_data = zlib.compress(faces.tobytes()), zlib.compress(means.tobytes())
    zipped_small, zipped_list = (zlib.compress(each) if each else b"" for each in (small, large_list))
    body = face_data, mean_data, level_list, level_data, zipped_small, bytes(layout.BARRIER_BYTES), zipped_list, large
    header = _record(
        layout.HEADER,
        magic=layout.MAGIC,
        version=layout.VERSION,
        minor_version=layout.MINOR_VERSION,
        is_quads=not ptex.is_triangles,
        texel_type=layout.TEXEL_TYPES.index(texels.dtype),
        alpha=-1 if ptex.alpha is None else ptex.alpha,
        channels=texels.shape[1],
        levels=len(levels),
        faces=count,
        extension_bytes=layout.EXTENSION.itemsize,
        face_bytes=len(face_data),
        mean_bytes=len(mean_data),
        level_list_bytes=len(level_list),
        level_bytes=len(level_data),
        metadata_bytes=len(zipped_small),
        metadata_inflated=len(small),
    )
    extension = _record(
        layout.EXTENSION,
        u_border=layout.BORDERS.index(ptex.borders[0]),
        v_border=layout.BORDERS.index(ptex.borders[1]),
        turns_vectors=ptex.turns_vectors,
        large_list_bytes=len(zipped_list),
        large_list_inflated=len(large_list),
        large_bytes=len(large),
        first_edit=len(header) + layout.EXTENSION.itemsize + sum(map(len, body)),
    )
    return b"".join([header, extension, *body])


def _record(dtype: np.dtype[np.void], **values: object) -> bytes:
    return np.array(tuple(values.get(name, 0) for name in dtype.names or ()), dtype).tobytes()


def _times_alpha(values: Array, ptex: Ptex, power: int) -> Array:
    """In place. Alpha covers the channels before it, or all the rest if it is first."""
    if ptex.alpha is not None:
        alpha = values[:, ptex.alpha, None] / (np.iinfo(ptex.texels.dtype).max if ptex.texels.dtype.kind == "u" else 1)
        covered = values[:, : ptex.alpha] if ptex.alpha else values[:, 1:]
        covered *= alpha if power > 0 else 1 / np.where(alpha == 0, 1, alpha)
    return values


def _reductions(ptex: Ptex, values: Array, is_constant: Array) -> Iterator[tuple[tuple[int, int, int], bytes]]:
    """Each lists the faces that are large enough, in the order of their shorter sides, longest first."""
    order = np.argsort(-np.where(is_constant, 1, ptex.log_sizes.min(axis=1)), kind="stable")
    log_sizes, chosen = (
        ptex.log_sizes,
        order[(~is_constant & (ptex.log_sizes.min(axis=1) > _LEAST_REDUCED_LOG_SIZE))[order]],
    )
    while len(chosen):
        values, log_sizes = take_faces(log_sizes, values, chosen), log_sizes[chosen]
        values = (
            _halved_triangles(log_sizes, values) if ptex.is_triangles else resized(log_sizes, values, log_sizes - 1)
        )
        log_sizes = log_sizes - 1
        yield _level(log_sizes, stored_as(values, ptex.texels.dtype), np.zeros(len(chosen), np.bool_))
        chosen = np.flatnonzero(log_sizes.min(axis=1) > _LEAST_REDUCED_LOG_SIZE)


def _halved_triangles(log_sizes: Array, values: Array) -> Array:
    """Of four texels that make one, the middle points the other way, so it lies mirrored across the grid's diagonal."""
    paired = values.copy()
    for _, numbers in batches(log_sizes):
        paired[numbers[:, 1::2, 1::2]] = values[numbers[:, ::-1, ::-1].transpose(0, 2, 1)[:, ::2, ::2]]
    return resized(log_sizes, paired, log_sizes - 1)


def _level(log_sizes: Array, texels: Array, is_left_out: Array) -> tuple[tuple[int, int, int], bytes]:
    starts, count = starts_of(log_sizes), len(log_sizes)

    def block_of(face: int) -> Block:
        grid = texels[starts[face] : starts[face + 1]].reshape(-1, 1 << int(log_sizes[face, 0]), texels.shape[1])
        return (layout.CONSTANT, b"") if is_left_out[face] else _face_block(grid, *log_sizes[face].tolist())

    tasks = [range(first, min(first + _FACES_PER_TASK, count)) for first in range(0, count, _FACES_PER_TASK)]
    listed, data = _joined([each for done in parallel_map(lambda task: [*map(block_of, task)], tasks) for each in done])
    return (len(listed) + len(data), len(listed), count), listed + data


def _joined(blocks: Sequence[Block]) -> tuple[bytes, bytes]:
    words = np.array([coding << layout.CODING_SHIFT | len(data) for coding, data in blocks], "<u4")
    return zlib.compress(words.tobytes()), b"".join(data for _, data in blocks)


def _face_block(grid: Array, log_width: int, log_height: int) -> Block:
    if log_width + log_height <= _TILE_LOG_TEXELS:
        return _block(grid)
    log_height = min(log_height, max(_TILE_LOG_TEXELS // 2, _TILE_LOG_TEXELS - log_width))
    log_width = _TILE_LOG_TEXELS - log_height
    rows = np.split(grid, len(grid) >> log_height)
    listed, data = _joined([_block(tile) for row in rows for tile in np.split(row, row.shape[1] >> log_width, axis=1)])
    return layout.TILED, struct.pack("<bbI", log_width, log_height, len(listed)) + listed + data


def _block(grid: Array) -> Block:
    planes = grid.transpose(2, 0, 1).flatten()
    if grid.dtype.kind == "f":
        return layout.ZIPPED, zlib.compress(planes.data)
    planes[1:] -= planes[:-1].copy()
    return layout.DIFFERENCES, zlib.compress(planes.data)


def _metadata(metadata: Metadata) -> tuple[bytes, bytes, bytes]:
    """The small entries, the list of the large ones, and their compressed values."""
    small = large_list = large = b""
    for key, value in metadata.items():
        name = key.encode() + b"\0"
        kind = 0 if isinstance(value, str) else layout.VALUE_TYPES.index(value.dtype, 1)
        data = value.encode() + b"\0" if isinstance(value, str) else value.tobytes()
        entry = bytes([len(name)]) + name + struct.pack("<BI", kind, len(data))
        if len(data) <= _MOST_SMALL_VALUE_BYTES:
            small += entry + data
        else:
            zipped = zlib.compress(data)
            large_list, large = large_list + entry + struct.pack("<I", len(zipped)), large + zipped
    return small, large_list, large
