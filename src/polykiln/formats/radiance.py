"""Images that hold light, which may be far brighter than white."""

import tempfile
from pathlib import Path

import numpy as np

from polykiln.core.arrays import F32_3D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.formats.images import MAX_DECODED_BYTES, decode_image
from polykiln.formats.isolation import allow, isolated
from polykiln.geometry.color import srgb_to_linear

_SUFFIXES = {b"v/1": ".exr", b"#?R": ".hdr"}
# As for any other image, a flat one takes longer to decode than its size suggests.
_USUAL_BEST_RATIO = 50


def decode_radiance(image: Image) -> F32_3D:
    """Linear RGB. Any file but OpenEXR and Radiance is taken for sRGB."""
    encoded = image.encoded or b""
    if suffix := _SUFFIXES.get(encoded[:3]):
        with tempfile.TemporaryDirectory(prefix="polykiln-") as folder:
            path = Path(folder, "image" + suffix)
            path.write_bytes(encoded)
            light = isolated(f"{__name__}:_read_floats", path, subject="the image", size=len(encoded))
    else:
        pixels = decode_image(image)
        light = srgb_to_linear(np.linspace(0, 1, np.iinfo(pixels.dtype).max + 1, dtype=np.float32))[pixels]
    return np.asarray(light[:, :, :3] if light.shape[2] > 2 else light[:, :, [0, 0, 0]])


def _read_floats(path: Path) -> Array:
    """Only for a child process, whose time and memory it limits."""
    import OpenImageIO as oiio

    oiio.attribute("try_all_readers", 0)
    oiio.attribute("threads", 1)
    oiio.attribute("exr_threads", -1)
    pixels: Array | None = None
    if file := oiio.ImageInput.open(str(path)):
        spec = file.spec()
        channels = min(spec.nchannels, 3)
        if (size := spec.width * spec.height * channels * 4) > MAX_DECODED_BYTES:
            raise PolykilnError(f"it is {spec.width:,} by {spec.height:,} pixels, past 1.5 GiB decoded. Scale it down.")
        allow(max(path.stat().st_size, size // _USUAL_BEST_RATIO))
        pixels = file.read_image(0, 0, 0, channels, "float")
        file.close()
    if pixels is None or pixels.ndim != 3 or pixels.size == 0:
        raise PolykilnError("the image is damaged. Save it again as HDR or EXR.")
    return pixels
