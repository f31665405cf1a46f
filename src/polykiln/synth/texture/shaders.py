"""`noise_texel` of texel.wgsl, as parts of a program. It declares no resource."""

from pathlib import Path

from polykiln.synth.noise.plane import ENDLESS
from polykiln.synth.noise.plane_cells import SAME_SITE
from polykiln.synth.noise.shaders import NOISE_SHADERS
from polykiln.synth.texture import code

_FOLDER = Path(__file__).parent
_CONSTANTS = {name: value for name, value in vars(code).items() if name.isupper()}
_CONSTANTS |= {"ENDLESS": int(ENDLESS), "SAME_SITE": SAME_SITE}

# They include NOISE_SHADERS.
NOISE_TEXTURE_SHADERS = (
    *NOISE_SHADERS,
    {f"NOISE_{name}": value for name, value in _CONSTANTS.items()},
    _FOLDER.parent / "noise" / "plane_cells.wgsl",
    _FOLDER / "patterns.wgsl",
    _FOLDER / "texel.wgsl",
)
