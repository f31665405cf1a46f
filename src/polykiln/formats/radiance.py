"""Images that hold light, which may be far brighter than white."""

import numpy as np

from polykiln.core.arrays import F32_3D
from polykiln.core.material import Image
from polykiln.formats.images import decode_image, holds_light
from polykiln.geometry.color import srgb_to_linear


def decode_radiance(image: Image) -> F32_3D:
    """Linear RGB. Any file but OpenEXR and Radiance is taken for sRGB."""
    # A 16K panorama is within the limit only without its alpha.
    light = decode_image(image, keeps_floats=holds_light(image), most_channels=3)
    if light.dtype.kind != "f":
        light = srgb_to_linear(np.linspace(0, 1, np.iinfo(light.dtype).max + 1, dtype=np.float32))[light]
    return np.asarray(light[:, :, :3] if light.shape[2] > 2 else light[:, :, [0, 0, 0]])
