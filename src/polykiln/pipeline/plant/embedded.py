"""A plant's model, from the bytes that a terrain holds."""

import tempfile
from pathlib import Path

from polykiln.core.scene import Scene
from polykiln.formats.gltf.reader import read_gltf


def scene_of(model: bytes) -> Scene:
    with tempfile.TemporaryDirectory(prefix="polykiln-") as folder:
        path = Path(folder, "plant.glb")
        path.write_bytes(model)
        return read_gltf(path)
