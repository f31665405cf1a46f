import io
import struct
import zlib

import numpy as np
import PIL.Image
import pytest
from model_files import image_file

from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.core.parallel import using_threads
from polykiln.formats import images, png
from polykiln.formats.images import decode_image, encode_image, encode_png, portable_image
from polykiln.formats.radiance import decode_radiance

PIXELS = np.random.default_rng(1).integers(0, 65_536, (37, 21, 4), np.uint16)
BYTES = PIXELS.astype(np.uint8)


@pytest.fixture(autouse=True)
def many_strips(monkeypatch):
    monkeypatch.setattr(png, "STRIP_BYTES", 200)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_pillow_reads_our_png(channels):
    decoded = np.atleast_3d(PIL.Image.open(io.BytesIO(encode_png(BYTES[:, :, :channels]))))
    assert np.array_equal(decoded, BYTES[:, :, :channels])


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_sixteen_bits_and_straight_alpha_survive(channels):
    assert np.array_equal(decode_image(Image("a", encode_png(PIXELS[:, :, :channels]))), PIXELS[:, :, :channels])


def test_strips_join_into_one_checked_stream_on_any_number_of_threads():
    with using_threads(1):
        data = encode_png(BYTES)
    with using_threads(3):
        assert encode_png(BYTES) == data
    stream, at = b"", 8
    while at < len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        stream += data[at + 8 : at + 8 + size] if kind == b"IDAT" else b""
        at += size + 12
    assert len(zlib.decompress(stream)) == 37 * (1 + 21 * 4)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "TGA", "WEBP"])
def test_other_formats_keep_straight_alpha(kind):
    assert np.array_equal(decode_image(Image("a", image_file(BYTES, kind, lossless=True, exact=True))), BYTES)


def test_a_colour_profile_is_stripped_without_touching_the_pixels():
    data, _ = portable_image(Image("a", image_file(BYTES, icc_profile=b"profile")))
    assert b"iCCP" not in data and np.array_equal(PIL.Image.open(io.BytesIO(data)), BYTES)


@pytest.mark.parametrize("use", [decode_image, portable_image])
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "PPM"])
def test_an_image_bomb_is_refused_by_its_header(use, kind):
    data = bytearray(image_file([[0]], kind))
    if kind == "PNG":
        data[16:24] = struct.pack(">II", 30_000, 20_000)
        data[29:33] = zlib.crc32(data[12:29]).to_bytes(4)
    elif kind == "JPEG":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, 20_000, 30_000)
    else:
        data = data.replace(b"1 1", b"30000 20000")
    with pytest.raises(PolykilnError, match=r"'bomb' is 30,000 by 20,000 pixels"):
        use(Image("bomb", bytes(data)))


DAMAGED = {
    "empty": b"",
    "text": b"not an image",
    "flipped bit": image_file(BYTES).replace(b"IDATx", b"IDATy"),
    **{
        f"cut {kind}": image_file(BYTES[:, :, :3], kind)[:-100]
        for kind in ("PNG", "JPEG", "BMP", "TGA", "TIFF", "WEBP")
    },
}


@pytest.mark.parametrize("use", [decode_image, portable_image])
@pytest.mark.parametrize("fault", DAMAGED)
def test_a_damaged_image_is_named_and_nothing_is_printed(use, fault, capfd):
    with pytest.raises(PolykilnError, match="'skin' is damaged"):
        use(Image("skin", DAMAGED[fault]))
    assert capfd.readouterr() == ("", "")


def test_a_panoramas_alpha_does_not_count_against_the_limit(monkeypatch):
    """Scaled down from 16,384 by 8,192, whose colours alone take exactly the limit."""
    image = Image("sky", encode_image(np.full((2, 4, 4), (900, 2, 0.25, 1), np.float32), ".exr"))
    monkeypatch.setattr(images, "MAX_DECODED_BYTES", 2 * 4 * 12)
    monkeypatch.setattr(images, "allow", lambda size: None)
    monkeypatch.setattr(images, "isolated", lambda _, *request, **limits: images._read_pixels(*request))
    assert decode_radiance(image)[1, 3].tolist() == [900, 2, 0.25]
    with pytest.raises(PolykilnError, match="past the limit"):
        decode_image(image, keeps_floats=True)
