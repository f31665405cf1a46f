"""A material's maps as files: which is which in a folder, and how one is read."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.formats.checks import naming
from polykiln.formats.images import decode_image

ROLES = "color", "normal", "roughness", "height", "occlusion", "metallic"
# Beside the roles, those that must be turned into them. Others' maps are known so that they are not mistaken.
_WORDS = {
    "color": "color colour col basecolor basecolour albedo diffuse diff",
    "normal": "normal normals nor nrm norm normalgl norgl normalopengl normalogl",
    "normal_down": "normaldx nordx normaldirectx",
    "roughness": "roughness rough rgh",
    "gloss": "gloss glossiness smoothness",
    "height": "height displacement displace disp depth",
    "bump": "bump",
    "occlusion": "occlusion ambientocclusion ao occ",
    "metallic": "metallic metalness metal",
    "orm": "orm arm occlusionroughnessmetallic",
    "other": "bentnormal objectnormal preview opacity emissive emission specular spec cavity curvature translucency",
}
_KINDS = {word: kind for kind, words in _WORDS.items() for word in words.split()}
# Of two files that differ in this alone, the first is taken.
_SUFFIXES = ".png", ".tif", ".tiff", ".exr", ".tga", ".psd", ".bmp", ".webp", ".jpg", ".jpeg", ".dds", ".hdr"
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LONGEST_NAME = 3  # in words
_MOST_IMAGE_BYTES = 1 << 28


def read_map(path: Path) -> Image:
    """It is kept as its file is, once it is known to decode."""
    image = read_map_file(path)
    with naming(path):
        decode_image(image)
    return image


def read_map_file(path: Path) -> Image:
    with naming(path):
        if not path.is_file() or path.stat().st_size > _MOST_IMAGE_BYTES:
            raise PolykilnError(f"an image is a file of {_MOST_IMAGE_BYTES >> 20} MiB at most. Scale it down.")
        return Image(path.name, path.read_bytes())


def kind_of(path: Path) -> str | None:
    """By the last word that names one, since `metal_plate_diff_2k` is a colour map."""
    words = [word.lower() for word in _WORD.findall(path.stem)]
    for stop in range(len(words), 0, -1):
        for start in range(max(stop - _LONGEST_NAME, 0), stop):
            if kind := _KINDS.get("".join(words[start:stop])):
                return kind
    return None


def maps_in(folder: Path, named: Mapping[str, Path]) -> tuple[dict[str, Path], list[Path]]:
    """By kind, but for those that are `named` already; and the images that are of no kind."""
    try:
        images = [path for path in folder.iterdir() if path.suffix.lower() in _SUFFIXES and path.name[0] != "."]
    except OSError as error:
        raise PolykilnError(f"it cannot be read: {error.strerror}. Check its permissions.") from None
    images.sort(key=lambda path: (_SUFFIXES.index(path.suffix.lower()), path.name))
    by_stem = {path.stem: path for path in reversed(images)}
    found: dict[str | None, list[Path]] = defaultdict(list)
    for stem, path in sorted(by_stem.items()):
        # A site's thumbnail has the material's bare name, which may itself be a word such as `metal`.
        is_thumbnail = sum(other.startswith(f"{stem}_") for other in by_stem) > 1
        found["other" if is_thumbnail else kind_of(path)].append(path)
    left = [path for path in found.pop(None, []) + found.pop("other", []) if path not in named.values()]
    found = {kind: paths for kind, paths in found.items() if kind not in named}
    if "color" not in found and "color" not in named:
        raise PolykilnError(
            "it holds no colour map. End that file's name in _color, _albedo or _diffuse, or name a photo or a recipe."
        )
    for kind, paths in found.items():
        if len(paths) > 1:
            raise PolykilnError(
                f"both {paths[0].name} and {paths[1].name} look like its {kind} map. Name the maps in a recipe."
            )
    return {str(kind): paths[0] for kind, paths in found.items()}, left
