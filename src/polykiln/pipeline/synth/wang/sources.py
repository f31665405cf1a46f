"""The maps that tiles are cut from: those of a photo, a folder or a noise, and any that a recipe names."""

import contextlib
import io
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, JpegImagePlugin

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.core.parallel import parallel_map
from polykiln.formats.checks import naming
from polykiln.formats.images import color_image, decode_image
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.synth.noise.presets import NOISE_SUFFIX
from polykiln.pipeline.synth.wang.map_files import ROLES, maps_in, read_map_file

# Where a folder has no map of a role: the other kind of file that holds it.
_STAND_INS = {
    "normal": ("normal_down",),
    "roughness": ("orm", "gloss"),
    "height": ("bump",),
    "occlusion": ("orm",),
    "metallic": ("orm",),
}
_ORM = "occlusion", "roughness", "metallic"
# By the orientation that a camera notes: how many quarter turns to the left set the picture upright.
_TURNS = {3: 2, 6: 3, 8: 1}


class Source(NamedTuple):
    maps: dict[str, Array]  # by role
    origins: dict[str, Path]  # likewise
    files: list[Path]  # all that was read
    warnings: list[str]


def read_source(source: Path | None, named: Mapping[str, Path]) -> Source:
    """`named` maps take the place of the source's."""
    chosen = {role: (role, path) for role, path in named.items()}
    maps, files, warnings = dict[str, Array](), list[Path](), list[str]()
    if source and source.is_dir():
        with blaming(source):
            kinds, strangers = maps_in(source, named)
        for role in ROLES:
            for kind in (role, *_STAND_INS.get(role, ())):
                if kind in kinds:
                    chosen.setdefault(role, (kind, kinds[kind]))
        if strangers:
            warnings.append(f"Left out, as none of the six maps: {', '.join(path.name for path in strangers[:8])}.")
    elif source and source.name.lower().endswith(NOISE_SUFFIX):
        maps, files = noise_source(source)
    elif source:
        chosen.setdefault("color", ("color", source))
    origins = dict.fromkeys(maps, source or Path()) | {role: path for role, (_, path) in chosen.items()}
    files += origins.values()
    is_alone = len(origins) == 1
    maps |= zip(chosen, parallel_map(lambda role: _pixels(role, *chosen[role], is_alone), chosen), strict=True)
    check_shapes(maps, origins)
    if (color := maps["color"]).shape[2] in (2, 4) and color[:, :, -1].min() < np.iinfo(color.dtype).max:
        warnings.append(f"{origins['color'].name} has alpha, which was left out. Tiles are opaque.")
    return Source({role: maps[role] for role in ROLES if role in maps}, origins, files, warnings)


def noise_source(path: Path) -> tuple[dict[str, Array], list[Path]]:
    from polykiln.pipeline.synth.noise.maps import noise_maps
    from polykiln.pipeline.synth.noise.recipe import read_noise

    texture = read_noise(path)
    maps = noise_maps(texture, texture.resolution)._asdict()
    return {role: np.atleast_3d(pixels) for role, pixels in maps.items()}, list(texture.files)


def check_shapes(maps: Mapping[str, Array], origins: Mapping[str, object]) -> None:
    height, width, _ = maps["color"].shape
    for role, pixels in maps.items():
        down, across, channels = pixels.shape
        # One of a few texels is a constant, of any shape.
        if abs(across * height / (down * width) - 1) > 0.02 and max(down, across) > 16:
            raise PolykilnError(
                f"{origins[role]}: it is {across:,} by {down:,} pixels, and the colour map is {width:,} by {height:,}. "
                "Give all maps one shape."
            )
        if role == "normal" and channels < 3:
            raise PolykilnError(f"{origins[role]}: it is grey, so it holds no normals. Name it as a height map.")


def _pixels(role: str, kind: str, path: Path, is_alone: bool) -> Array:
    image = read_map_file(path)
    with naming(path):
        pixels = decode_image(color_image(image) if role == "color" else image, keeps_floats=role == "height")
    if pixels.dtype.kind == "f":
        pixels = _as_levels(pixels[:, :, :1])
    if kind == "orm":
        return pixels[:, :, min(_ORM.index(role), pixels.shape[2] - 1), None]
    if kind == "gloss":
        return ~pixels
    if kind == "normal_down" and pixels.shape[2] > 2:
        return np.dstack([pixels[:, :, 0], ~pixels[:, :, 1], pixels[:, :, 2]])
    return np.rot90(pixels, _turns(image)) if is_alone else pixels


def _as_levels(heights: Array) -> Array:
    """Floats that stray outside 0 to 1 are brought within it, and not clipped."""
    heights = np.nan_to_num(heights.astype(np.float64), posinf=0, neginf=0)
    low, high = min(heights.min(), 0), max(heights.max(), 1)
    return np.asarray(np.rint((heights - low) * (65_535 / (high - low))), np.uint16)


def _turns(image: Image) -> int:
    with contextlib.suppress(SyntaxError, OSError):  # it is no JPEG
        notes = JpegImagePlugin.JpegImageFile(io.BytesIO(image.encoded or b"")).getexif()
        return _TURNS.get(notes.get(ExifTags.Base.Orientation, 1), 0)
    return 0
