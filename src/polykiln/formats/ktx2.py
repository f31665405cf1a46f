"""KTX 2.0 files of block-compressed textures, with no supercompression."""

import itertools
import struct

from polykiln.formats.blocks import BLOCK_SIDE, BlockFormat, BlockTexture, block_bytes

_IDENTIFIER = b"\xabKTX 20\xbb\r\n\x1a\n"
_HEADER_BYTES, _LEVEL_ENTRY_BYTES = 80, 24
_VULKAN_FORMATS: dict[BlockFormat, int] = {"bc4": 139, "bc5": 141, "bc7": 145, "bc7-srgb": 146}
# The rest is from the Khronos Data Format Specification.
_COLOR_MODELS: dict[BlockFormat, int] = {"bc4": 131, "bc5": 132, "bc7": 134, "bc7-srgb": 134}
_DESCRIPTOR_VERSION = 2
_NO_PRIMARIES, _BT709_PRIMARIES = 0, 1
_LINEAR_TRANSFER, _SRGB_TRANSFER = 1, 2
_WRITER = b"KTXwriter\0polykiln\0"


def encode_ktx2(texture: BlockTexture) -> bytes:
    form, width, height, levels = texture
    descriptor = _descriptor(form)
    keys = struct.pack("<I", len(_WRITER)) + _WRITER + bytes(-len(_WRITER) % 4)
    descriptor_at = _HEADER_BYTES + _LEVEL_ENTRY_BYTES * len(levels)
    keys_at = descriptor_at + len(descriptor)
    padding = bytes(-(keys_at + len(keys)) % block_bytes(form))
    # The smallest level is stored first, yet listed last.
    starts = itertools.accumulate(map(len, levels[:0:-1]), initial=keys_at + len(keys) + len(padding))
    entries = [
        struct.pack("<3Q", at, len(level), len(level)) for at, level in zip([*starts][::-1], levels, strict=True)
    ]
    header = struct.pack("<9I", _VULKAN_FORMATS[form], 1, width, height, 0, 0, 1, len(levels), 0)
    index = struct.pack("<4I2Q", descriptor_at, len(descriptor), keys_at, len(keys), 0, 0)
    return b"".join([_IDENTIFIER, header, index, *entries, descriptor, keys, padding, *levels[::-1]])


def _descriptor(form: BlockFormat) -> bytes:
    """BC5 has a sample for each half of its block, and the others one for all of it."""
    count = 2 if form == "bc5" else 1
    bits = 8 * block_bytes(form) // count
    samples = [struct.pack("<HBB4x2I", channel * bits, bits - 1, channel, 0, 0xFFFFFFFF) for channel in range(count)]
    color = (_BT709_PRIMARIES, _SRGB_TRANSFER) if form == "bc7-srgb" else (_NO_PRIMARIES, _LINEAR_TRANSFER)
    model = struct.pack("<3Bx2B2xB7x", _COLOR_MODELS[form], *color, BLOCK_SIDE - 1, BLOCK_SIDE - 1, block_bytes(form))
    body = b"".join([model, *samples])
    return struct.pack("<I4x2H", 12 + len(body), _DESCRIPTOR_VERSION, 8 + len(body)) + body
