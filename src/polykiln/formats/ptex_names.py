"""Which .ptx files go with a model, by their names. Every read asks, so this imports none of the format."""

import contextlib
import os
import re
from pathlib import Path

# A material that names Ptex files holds them under this key of its extensions, until they are fitted to its meshes.
NAMED_MAPS = "ptex"
_WORDS = {
    "color": "color colour col basecolor albedo diffuse diff diffusecolor",
    "displacement": "displacement displace disp height vectordisplacement vectordisp vdisp vdm",
    "normal": "objectnormal normal normals",
    "occlusion": "occlusion ambientocclusion ao",
    "roughness": "roughness rough",
    "metallic": "metallic metalness",
    "emissive": "emissive emission",
    "opacity": "opacity",
}
_ROLES = {word: role for role, words in _WORDS.items() for word in words.split()}
_SEPARATOR = re.compile(r"[-_. ]")


def is_ptex_name(name: str) -> bool:
    return name.strip().strip('"').lower().endswith((".ptx", ".ptex"))


def split_name(path: Path) -> tuple[str, str]:
    """The model's name and the map's role, as `head_base-color.ptx` gives them. The role may be empty."""
    for found in _SEPARATOR.finditer(path.stem):
        if role := _ROLES.get(_SEPARATOR.sub("", path.stem[found.end() :]).lower()):
            return path.stem[: found.start()], role
    return path.stem, ""


def ptex_beside(model: Path) -> list[Path]:
    """Those named after the model. A Leica point cloud has the same suffix, so they go by their content too."""
    own = (split_name(model)[0] if is_ptex_name(model.name) else model.stem).casefold()
    found = []
    with contextlib.suppress(OSError):
        for path in map(model.with_name, sorted(filter(is_ptex_name, os.listdir(model.parent)))):  # noqa: PTH208
            if own in (split_name(path)[0].casefold(), path.stem.casefold()) and path != model and path.is_file():
                with path.open("rb") as file:
                    found += [path] * (b"Ptex".startswith(file.read(4)))
    return found
