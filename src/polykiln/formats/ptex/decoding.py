"""A .ptx file's bytes to a `Ptex`. Only the finest level is read, and nothing inflates past its stated size."""

import zlib
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.formats.checks import damaged
from polykiln.formats.image_headers import MAX_DECODED_BYTES, MAX_PIXELS
from polykiln.formats.ptex import layout
from polykiln.formats.ptex.layout import CODING_SHIFT, FACE, Metadata, Ptex
from polykiln.geometry.ptex.grids import batches, starts_of

# Beyond this, a face coordinate in 32 bits no longer tells a thousand texels apart.
MAX_FACES = 1 << 20
MAX_METADATA_BYTES = 1 << 28
_MOST_KEYS = 1 << 16
_MOST_LOG_SIZE = 15
# A constant face's size only says how far its neighbours reach into it.
_MOST_CONSTANT_LOG_SIZE = 4
_BEST_ZLIB_RATIO = 1032
_SIZE_MASK = (1 << CODING_SHIFT) - 1
_FACE_EDIT, _METADATA_EDIT = 0, 1


class _Cursor:
    def __init__(self, data: memoryview, at: int = 0) -> None:
        self.data, self.at = data, at

    @property
    def left(self) -> int:
        return len(self.data) - self.at

    def take(self, count: int) -> memoryview:
        if count > self.left:
            raise damaged("it is cut short, or a size in it is wrong")
        self.at += count
        return self.data[self.at - count : self.at]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def record(self, dtype: np.dtype[np.void], size: int | None = None) -> dict[str, Any]:
        """One that is shorter in the file ends in zeros."""
        data = bytes(self.take(dtype.itemsize if size is None else size)[: dtype.itemsize]).ljust(dtype.itemsize, b"\0")
        return dict(zip(dtype.names or (), np.frombuffer(data, dtype)[0].tolist(), strict=True))


def decode_ptex(data: bytes) -> Ptex:
    file = _Cursor(memoryview(data))
    header = _header(file)
    extension = file.record(layout.EXTENSION, header["extension_bytes"])
    if max(extension["u_border"], extension["v_border"]) >= len(layout.BORDERS):
        raise damaged("its border mode is unknown")
    count, dtype, channels = header["faces"], layout.TEXEL_TYPES[header["texel_type"]], header["channels"]
    _check_texels(count, channels * dtype.itemsize)
    faces = _inflated(file.take(header["face_bytes"]), FACE, count).copy()
    means = _inflated(file.take(header["mean_bytes"]), dtype, count * channels).reshape(count, channels).copy()
    finest = _Cursor(file.take(header["level_list_bytes"])).record(layout.LEVEL)
    if finest["faces"] != count:
        raise damaged("its finest level lacks some faces")
    levels = _Cursor(file.take(header["level_bytes"]))
    words, starts = _block_list(levels, finest["list_bytes"], count)
    starts += file.at - header["level_bytes"]
    metadata = _Metadata()
    metadata.read(file.take(header["metadata_bytes"]), header["metadata_inflated"])
    file.at = min(file.at + layout.BARRIER_BYTES, len(data))
    large_list, large = file.take(extension["large_list_bytes"]), _Cursor(file.take(extension["large_bytes"]))
    metadata.read(large_list, extension["large_list_inflated"], large)
    # An early file does not say where its edits are, and they run to its end.
    first = file.at = extension["first_edit"] or file.at
    file.take(extension["edit_bytes"] if extension["first_edit"] else file.left)
    edits = _Cursor(file.data[: file.at], first)
    while edits.left >= 5 and (edit := (edits.number(1), edits.number(4)))[1]:
        body = _Cursor(edits.take(edit[1]))
        if edit[0] == _FACE_EDIT:
            if (face := body.number(4)) >= count:
                raise damaged("an edit names a face that it lacks")
            faces[face], words[face] = np.frombuffer(body.take(FACE.itemsize), FACE)[0], body.number(4)
            means[face], starts[face] = np.frombuffer(body.take(means[0].nbytes), dtype), edits.at - body.left
        elif edit[0] == _METADATA_EDIT:
            size, inflated = body.number(4), body.number(4)
            metadata.read(body.take(size), inflated)
    if faces["neighbours"].max() >= count:
        raise damaged("a face's neighbour is out of range")
    log_sizes, texels = _texels(file.data, faces, means, words, starts, is_triangles=not header["is_quads"])
    return Ptex(
        log_sizes,
        texels,
        np.maximum(faces["neighbours"], -1),
        (faces["edges"][:, None] >> np.arange(0, 8, 2) & 3).astype(np.int32),
        faces["flags"] & layout.IS_SUBFACE > 0,
        header["alpha"] if 0 <= header["alpha"] < channels else None,
        not header["is_quads"],
        (layout.BORDERS[extension["u_border"]], layout.BORDERS[extension["v_border"]]),
        extension["turns_vectors"] == 1,
        metadata.values,
    )


def _header(file: _Cursor) -> dict[str, Any]:
    if file.data[: len(layout.MAGIC)] != layout.MAGIC:
        raise PolykilnError("it is not a Ptex file, despite its name. Export it again.")
    header = file.record(layout.HEADER)
    if header["version"] != layout.VERSION:
        raise PolykilnError(f"it is of Ptex version {header['version']}, and only 1 can be read. Export it again.")
    if header["is_quads"] > 1 or header["texel_type"] >= len(layout.TEXEL_TYPES):
        raise damaged("its kind of face or of texel is unknown")
    if not (header["faces"] and header["channels"] and header["levels"]):
        raise damaged("it holds no texels")
    if header["faces"] > MAX_FACES:
        raise PolykilnError(f"it claims {header['faces']:,} faces, and the limit is {MAX_FACES:,}. Use a coarser cage.")
    return header


def _check_texels(count: int, texel_bytes: int) -> None:
    if count > MAX_PIXELS or count * texel_bytes > MAX_DECODED_BYTES:
        raise PolykilnError(
            f"it claims {count:,} texels, past the limit of {MAX_PIXELS:,} or 1.5 GiB decoded. Lower its resolution."
        )


def _inflated(data: memoryview, dtype: Any, count: int) -> Array:
    size, inflater = count * np.dtype(dtype).itemsize, zlib.decompressobj()
    try:
        plain = inflater.decompress(data, size + 1) if size <= len(data) * _BEST_ZLIB_RATIO else b""
    except zlib.error:
        plain = b""
    if len(plain) != size or not inflater.eof:
        raise damaged("a compressed block is damaged, or has the wrong size")
    return np.frombuffer(plain, dtype)


def _block_list(blocks: _Cursor, list_bytes: int, count: int) -> tuple[Array, Array]:
    """The word of each block, and where it starts."""
    words = _inflated(blocks.take(list_bytes), "<u4", count).astype(np.int64)
    first, ends = blocks.at, np.cumsum(words & _SIZE_MASK)
    blocks.take(int(ends[-1]))
    return words, first + ends - (words & _SIZE_MASK)


def _texels(
    data: memoryview, faces: Array, means: Array, words: Array, starts: Array, *, is_triangles: bool
) -> tuple[Array, Array]:
    log_sizes = faces["log_size"].astype(np.int32)
    is_lopsided = is_triangles and (log_sizes[:, 0] != log_sizes[:, 1]).any()
    if log_sizes.min() < 0 or log_sizes.max() > _MOST_LOG_SIZE or is_lopsided:
        raise damaged("a face's resolution is impossible")
    is_constant = (faces["flags"] & layout.IS_CONSTANT > 0) | ~log_sizes.any(axis=1)
    log_sizes[is_constant] = np.minimum(log_sizes[is_constant], _MOST_CONSTANT_LOG_SIZE)
    firsts = starts_of(log_sizes)
    _check_texels(int(firsts[-1]), means[0].nbytes)
    texels = np.empty((firsts[-1], means.shape[1]), means.dtype)
    varied = np.flatnonzero(~is_constant)
    columns = words, starts, firsts[:-1], firsts[1:], 1 << log_sizes[:, 0]
    for word, start, first, stop, width in zip(*(each[varied].tolist() for each in columns), strict=True):
        grid, block = (
            texels[first:stop].reshape(-1, width, means.shape[1]),
            _Cursor(data, start).take(word & _SIZE_MASK),
        )
        if word >> CODING_SHIFT == layout.TILED:
            _fill_tiles(grid, _Cursor(block))
        else:
            _fill(grid, word >> CODING_SHIFT, block)
    for alike, numbers in batches(log_sizes, is_constant) if is_constant.any() else ():
        if is_constant[alike[0]]:
            texels[numbers] = means[alike, None, None]
    return log_sizes, texels


def _fill(grid: Array, coding: int, block: memoryview) -> None:
    height, width, channels = grid.shape
    if coding == layout.CONSTANT and len(block) == channels * grid.itemsize:
        grid[:] = np.frombuffer(block, grid.dtype)
    elif coding in (layout.ZIPPED, layout.DIFFERENCES):
        planes = _inflated(block, grid.dtype, grid.size)
        if coding == layout.DIFFERENCES and grid.dtype.kind == "u":
            planes = planes.cumsum(dtype=grid.dtype)
        grid[:] = planes.reshape(channels, height, width).transpose(1, 2, 0)
    else:
        raise damaged("a block of its texels is damaged")


def _fill_tiles(grid: Array, block: _Cursor) -> None:
    width, height = 1 << block.number(1), 1 << block.number(1)
    across, up = grid.shape[1] // width, grid.shape[0] // height
    if not 0 < across * up <= block.left:
        raise damaged("a face's tiles do not fit it")
    words, starts = _block_list(block, block.number(4), across * up)
    for tile, (word, start) in enumerate(zip(words.tolist(), starts.tolist(), strict=True)):
        top, left = tile // across * height, tile % across * width
        own = block.data[start : start + (word & _SIZE_MASK)]
        _fill(grid[top : top + height, left : left + width], word >> CODING_SHIFT, own)


class _Metadata:
    def __init__(self) -> None:
        self.values: Metadata = {}
        self._bytes = self._keys = 0

    def read(self, block: memoryview, size: int, large: _Cursor | None = None) -> None:
        """With `large`, the block only lists values, and each follows there, compressed by itself."""
        entries = _Cursor(self._inflated(block, size))
        while entries.left:
            key = bytes(entries.take(entries.number(1))).rstrip(b"\0").decode(errors="replace")
            kind, size = entries.number(1), entries.number(4)
            data = entries.take(size) if large is None else self._inflated(large.take(entries.number(4)), size)
            self._keys += 1
            if kind >= len(layout.VALUE_TYPES) or size % layout.VALUE_TYPES[kind].itemsize or self._keys > _MOST_KEYS:
                raise damaged("its metadata is damaged")
            text = None if kind else bytes(data).partition(b"\0")[0].decode(errors="replace")
            self.values[key] = np.frombuffer(data, layout.VALUE_TYPES[kind]) if text is None else text

    def _inflated(self, block: memoryview, size: int) -> memoryview:
        self._bytes += size
        if self._bytes > MAX_METADATA_BYTES:
            raise PolykilnError("its metadata is past the limit of 256 MiB. Export it without the mesh.")
        return _inflated(block, np.uint8, size).data if size else memoryview(b"")
