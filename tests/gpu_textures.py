"""Readers of DDS and KTX2 that share no code with polykiln. Pillow decodes the blocks."""

import io
import struct

import numpy as np
from PIL import Image

BLOCK_BYTES = {"BC4": 8, "BC5": 16, "BC7": 16}
_VULKAN_FORMATS = {139: "BC4", 141: "BC5", 145: "BC7", 146: "BC7"}


def sides(width, height):
    return [(max(width >> k, 1), max(height >> k, 1)) for k in range(max(width, height).bit_length())]


def _decoded(blocks, form, size):
    assert len(blocks) == -(-size[0] // 4) * -(-size[1] // 4) * BLOCK_BYTES[form]
    mode = {"BC4": "L", "BC5": "RGB", "BC7": "RGBA"}[form]
    return np.atleast_3d(Image.frombytes(mode, size, blocks, "bcn", (int(form[2]), form))).astype(int)


def read_dds(data):
    """Pillow reads the header and the first level. The rest follow it, and must end where the file does."""
    image = Image.open(io.BytesIO(data))
    form, at, levels = image.pixel_format, 148, []
    for size in sides(*image.size):
        length = -(-size[0] // 4) * -(-size[1] // 4) * BLOCK_BYTES[form]
        levels.append(_decoded(data[at : at + length], form, size))
        at += length
    assert at == len(data)
    assert struct.unpack_from("<I", data, 28) == (len(levels),)
    assert np.array_equal(np.atleast_3d(image), levels[0])
    return form, levels


def read_ktx2(data):
    assert data[:12] == bytes.fromhex("AB4B5458203230BB0D0A1A0A")
    vulkan, type_size, width, height, depth, layers, faces, count, scheme = struct.unpack_from("<9I", data, 12)
    assert (type_size, depth, layers, faces, count, scheme) == (1, 0, 0, 1, len(sides(width, height)), 0)
    form, end, levels = _VULKAN_FORMATS[vulkan], len(data), []
    for index, size in enumerate(sides(width, height)):
        at, length, inflated = struct.unpack_from("<3Q", data, 80 + 24 * index)
        assert (at % BLOCK_BYTES[form], at + length, inflated) == (0, end, length)
        levels.append(_decoded(data[at:end], form, size))
        end = at
    return form, levels


def normals_of(pixels):
    """Unit vectors, with blue rebuilt as a shader does for BC5."""
    flat = pixels[:, :, :2] / 127.5 - 1
    return unit(np.dstack([flat, np.sqrt(np.maximum(1 - (flat**2).sum(axis=2), 0))]))


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=2, keepdims=True)


def degrees_between(first, second):
    return np.degrees(np.arccos((first * second).sum(axis=2).clip(-1, 1)))
