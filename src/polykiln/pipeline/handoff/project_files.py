"""The files that belong to an engine's project rather than to one asset, and so depend on the folder they go in."""

import contextlib
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path, PurePath

GODOT_SCRIPT, UNITY_SCRIPT, UNREAL_SCRIPT = "polykiln_godot.gd", "PolykilnImporter.cs", "polykiln_unreal.py"
# Each serves every asset in its folder, and changes only with polykiln.
SCRIPTS = GODOT_SCRIPT, UNITY_SCRIPT, UNREAL_SCRIPT
GODOT_SETTINGS_SUFFIX = ".glb.import"

_SCRIPT_LINE = f'import_script/path="{GODOT_SCRIPT}"'.encode()
_NO_OWN_LEVELS_LINE = b"meshes/generate_lods=false"
# Godot fills in whatever is missing.
GODOT_SETTINGS = b'[remap]\n\nimporter="scene"\ntype="PackedScene"\n\n[params]\n\n%b\n%b\n' % (
    _NO_OWN_LEVELS_LINE,
    _SCRIPT_LINE,
)
_UNITY_NAMESPACE = b"namespace Polykiln"


def is_project_file(name: str) -> bool:
    return name in SCRIPTS or name.endswith(GODOT_SETTINGS_SUFFIX)


def script(name: str) -> bytes:
    # A checkout may have changed the line endings.
    return (Path(__file__).parent / "scripts" / name).read_text(encoding="utf-8").encode()


def fitted_to_folder(files: Mapping[str, bytes], folder: Path, subfolder: PurePath) -> dict[str, bytes]:
    """`subfolder` is the folder's place in a library's tree."""
    fitted = dict(files)
    for name, data in files.items():
        if name == UNITY_SCRIPT:
            fitted[name] = _in_own_namespace(data, folder, subfolder)
        elif name.endswith(GODOT_SETTINGS_SUFFIX):
            with contextlib.suppress(OSError):
                if b"[params]" in (present := (folder / name).read_bytes()):
                    fitted[name] = _with_script(present)
    return fitted


def _with_script(settings: bytes) -> bytes:
    """Godot keeps the asset's id there, and the user's own settings."""
    unset = b'import_script/path=""'
    if unset not in settings:
        return settings
    return settings.replace(unset, _SCRIPT_LINE).replace(b"meshes/generate_lods=true", _NO_OWN_LEVELS_LINE)


def _in_own_namespace(source: bytes, folder: Path, subfolder: PurePath) -> bytes:
    """Two classes of one name would stop a Unity project from compiling."""
    parts = PurePath(os.path.realpath(folder)).parts
    place = parts[parts.index("Assets") :] if "Assets" in parts else subfolder.parts
    tag = hashlib.sha256(os.fsencode("/".join(place))).hexdigest()[:12]
    return source.replace(_UNITY_NAMESPACE, _UNITY_NAMESPACE + f".Copy{tag}".encode(), 1)
