"""DDS files, with the DX10 header, which alone can name BC7 and sRGB."""

import struct

from polykiln.core.arrays import Array
from polykiln.formats.blocks import BlockFormat, BlockTexture

_DXGI_FORMATS: dict[BlockFormat, int] = {"bc4": 80, "bc5": 83, "bc7": 98, "bc7-srgb": 99}
_HEADER_BYTES, _PIXEL_FORMAT_BYTES = 124, 32
# Which fields hold something: the caps, height, width and pixel format; the mip count; the first level's bytes.
_FIELDS = 0x1007 | 0x20000 | 0x80000
_HAS_FOURCC = 0x4
_TEXTURE_WITH_MIPS = 0x1000 | 0x400008
_TWO_DIMENSIONS = 3
# A volume needs no DX10 header, and more loaders take it without. It states a row's bytes and its depth.
_VOLUME_FIELDS, _HAS_RGBA, _VOLUME_CAPS = 0x1007 | 0x8 | 0x800000, 0x41, (0x1008, 0x200000)


def encode_dds(texture: BlockTexture) -> bytes:
    form, width, height, levels = texture
    header = struct.pack("<7I44x", _HEADER_BYTES, _FIELDS, height, width, len(levels[0]), 0, len(levels))
    pixel_format = struct.pack("<2I4s20x", _PIXEL_FORMAT_BYTES, _HAS_FOURCC, b"DX10")
    caps = struct.pack("<I16x", _TEXTURE_WITH_MIPS)
    # The alpha mode stays unknown, which means straight: older loaders refuse any other.
    extension = struct.pack("<5I", _DXGI_FORMATS[form], _TWO_DIMENSIONS, 0, 1, 0)
    return b"".join([b"DDS ", header, pixel_format, caps, extension, *levels])


def encode_dds_volume(texels: Array) -> bytes:
    """From (depth, height, width, 4) bytes, uncompressed and with no mips."""
    depth, height, width, _ = texels.shape
    header = struct.pack("<7I44x", _HEADER_BYTES, _VOLUME_FIELDS, height, width, 4 * width, depth, 1)
    pixel_format = struct.pack("<8I", _PIXEL_FORMAT_BYTES, _HAS_RGBA, 0, 32, *(0xFF << 8 * at for at in range(4)))
    return b"".join([b"DDS ", header, pixel_format, struct.pack("<2I12x", *_VOLUME_CAPS), texels.tobytes()])
