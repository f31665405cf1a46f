import struct

import numpy as np
import pytest
from gpu_textures import read_dds, read_ktx2, sides

from polykiln.core.parallel import using_threads
from polykiln.formats.blocks import BlockTexture, compress_blocks
from polykiln.formats.dds import encode_dds
from polykiln.formats.ktx2 import encode_ktx2


def ramp(width, height, channels):
    """Different in every channel, and along both axes."""
    rows, columns = np.mgrid[:height, :width]
    return np.uint8(np.dstack([20 + 30 * channel + 2 * columns + 3 * rows for channel in range(channels)]))


def texture(form, channels, width=20, height=12):
    levels = [compress_blocks(ramp(*size, channels), form) for size in sides(width, height)]
    return BlockTexture(form, width, height, levels)


@pytest.mark.parametrize(("encode", "read"), [(encode_dds, read_dds), (encode_ktx2, read_ktx2)])
@pytest.mark.parametrize(("form", "channels"), [("bc4", 1), ("bc5", 2), ("bc7", 3), ("bc7", 4), ("bc7-srgb", 4)])
def test_another_decoder_reads_every_level(encode, read, form, channels):
    name, levels = read(encode(texture(form, channels)))
    assert (name, len(levels)) == (form[:3].upper(), 5)
    for level, size in zip(levels, sides(20, 12), strict=True):
        assert np.abs(level[:, :, :channels] - ramp(*size, channels)).max() <= 2
    assert channels != 3 or levels[0][:, :, 3].min() >= 254


@pytest.mark.parametrize(
    ("form", "channels", "dxgi", "vulkan", "model_to_flags", "samples"),
    [
        ("bc4", 1, 80, 139, (131, 0, 1, 0), [(0, 63, 0)]),
        ("bc5", 2, 83, 141, (132, 0, 1, 0), [(0, 63, 0), (64, 63, 1)]),
        ("bc7", 4, 98, 145, (134, 0, 1, 0), [(0, 127, 0)]),
        ("bc7-srgb", 4, 99, 146, (134, 1, 2, 0), [(0, 127, 0)]),
    ],
)
def test_headers_state_the_format_and_the_colour_space(form, channels, dxgi, vulkan, model_to_flags, samples):
    assert struct.unpack_from("<I", encode_dds(texture(form, channels)), 128) == (dxgi,)
    data = encode_ktx2(texture(form, channels))
    assert struct.unpack_from("<I", data, 12) == (vulkan,)
    at, length, keys_at, keys_length = struct.unpack_from("<4I", data, 48)
    assert (length, keys_at, keys_length % 4) == (28 + 16 * len(samples), at + length, 0)
    assert struct.unpack_from("<2I2H", data, at) == (length, 0, 2, length - 4)
    assert tuple(data[at + 12 : at + 21]) == (*model_to_flags, 3, 3, 0, 0, 8 if form == "bc4" else 16)
    assert list(struct.iter_unpack("<H2B3I", data[at + 28 : keys_at])) == [(*s, 0, 0, 2**32 - 1) for s in samples]


def test_strips_join_up_on_any_number_of_threads():
    pixels = np.random.default_rng(0).integers(0, 256, (300, 514, 2), np.uint8)
    with using_threads(1):
        by_rows = b"".join(compress_blocks(pixels[top : top + 4], "bc5") for top in range(0, 300, 4))
    with using_threads(3):
        assert compress_blocks(pixels, "bc5") == by_rows
