"""Draco and meshopt data, through their own decoders, which run in a child process."""

import numpy as np

from polykiln.core.arrays import U8_1D, Array
from polykiln.formats.checks import damaged
from polykiln.formats.gltf.vocabulary import Json
from polykiln.formats.isolation import isolated

DRACO_EXTENSION = "KHR_draco_mesh_compression"
MESHOPT_EXTENSIONS = ("EXT_meshopt_compression", "KHR_meshopt_compression")
# At best, two bits stand for 256 equal bytes. A file that claims more is refused before room is made for it.
_BEST_MESHOPT_RATIO = 1024


def decode_meshopt(data: U8_1D, count: int, stride: int, settings: Json) -> U8_1D:
    if not 0 < count * stride <= _BEST_MESHOPT_RATIO * len(data):
        raise damaged("its meshopt data cannot be decoded")
    arguments = (data, count, stride, settings["mode"], settings.get("filter"))
    rows: U8_1D = isolated(
        f"{__name__}:run_meshopt", *arguments, subject="its meshopt data", size=len(data), reuse=True
    )
    return rows


def decode_draco(data: U8_1D, attribute_ids: Json) -> tuple[Array, dict[str, Array]]:
    """The triangles' corners, and the rows of each attribute as stored."""
    # Draco packs a mesh some ten times tighter than the formats that the limits are set for.
    size = 10 * len(data)
    corners, rows = isolated(
        f"{__name__}:run_draco", data, attribute_ids, subject="its Draco data", size=size, reuse=True
    )
    return corners, rows


def run_meshopt(data: U8_1D, count: int, stride: int, mode: str, filter_name: str | None) -> U8_1D:
    import meshopt

    try:
        rows = meshopt.decode_gltf_buffer(data.copy(), count, stride, mode, filter_name)
    except (ValueError, RuntimeError):
        raise damaged("its meshopt data cannot be decoded") from None
    return np.ascontiguousarray(rows).reshape(-1).view(np.uint8)


def run_draco(data: U8_1D, attribute_ids: Json) -> tuple[Array, dict[str, Array]]:
    import DracoPy

    try:
        mesh = DracoPy.decode(data.tobytes())
        stored = {each["unique_id"]: each["data"] for each in mesh.attributes}
        return np.asarray(mesh.faces).reshape(-1), {name: stored[key] for name, key in attribute_ids.items()}
    except MemoryError:
        raise
    except Exception:  # DracoPy's errors share no narrower class
        raise damaged("its Draco data cannot be decoded") from None
