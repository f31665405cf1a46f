"""What is left for the user to do, once a command has written its files."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

WATCHING = "Watching for changes. Press Ctrl-C to stop."
# By the ending of the manifest that each engine's script reads.
_IMPORTING = {
    ".godot.json": "For Godot, build or copy all of these files into the project. A script sets up the levels.",
    ".unity.json": "For Unity, build or copy all of these files into Assets. A script sets up the levels.",
    ".unreal.json": "For Unreal, run polykiln_unreal.py in the editor, by Tools > Execute Python Script.",
}
_MODEL_SUFFIXES = (".glb", ".gltf", ".fbx", ".obj", ".ply")


def how_to_import(files: Iterable[str]) -> Iterator[str]:
    return (step for name in files for ending, step in _IMPORTING.items() if name.endswith(ending))


def folder_warnings(folder: Path | None) -> list[str]:
    if folder is None or folder.suffix.lower() not in _MODEL_SUFFIXES or os.path.lexists(folder):
        return []
    return [f"-o names a folder, so {folder} will be one. The files in it take their names from the source."]
