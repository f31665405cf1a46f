"""The files of a scene: each is read once, and again only when it has been saved."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from polykiln.core.arrays import F32_2D, F32_3D
from polykiln.core.clusters import ClusteredModel
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.core.scene import Scene
from polykiln.core.terrain import Terrain
from polykiln.formats.images import color_image, decode_image
from polykiln.formats.radiance import decode_radiance
from polykiln.pipeline.fingerprints import stamps_of
from polykiln.pipeline.inputs import ModelFile, blaming
from polykiln.pipeline.model_names import terrain_file
from polykiln.pipeline.viewing.description import Description
from polykiln.pipeline.viewing.models import prepared, prepared_stream
from polykiln.pipeline.viewing.places import MOST_BYTES, Places, read_places
from polykiln.pipeline.viewing.scene_file import read_scene_file

if TYPE_CHECKING:
    from polykiln.pipeline.viewing.coat_files import CoatFile

Loaded = TypeVar("Loaded")
Stamps = dict[Path, object]
_LARGEST_DENSITY_MAP = 4096


class Shelf:
    def __init__(self) -> None:
        self.stamps: Stamps = {}  # of every file asked for since `start_over`, as it was before it was read
        self._held: dict[Hashable, tuple[Stamps, Any]] = {}
        self._asked: set[Hashable] = set()

    def start_over(self) -> None:
        self.stamps, self._asked = {}, set()

    def drop_unused(self) -> None:
        self._held = {key: held for key, held in self._held.items() if key in self._asked}

    def description(self, path: Path) -> Description:
        return self._get(path, "scene", lambda: read_scene_file(path))

    def model(self, path: Path, up: str | None = None, unit: str | None = None) -> Scene:
        file = ModelFile(path)
        return self._get(path, (up, unit), lambda: prepared(file.read(up=up, unit=unit)), file.files)

    def stream(self, path: Path) -> ClusteredModel:
        from polykiln.formats.stream import open_stream

        return self._get(path, "stream", lambda: prepared_stream(open_stream(path)))

    def terrain(self, path: Path) -> Terrain:
        from polykiln.formats.terrain import read_terrain

        path = terrain_file(path) or path
        return self._get(path, "terrain", lambda: read_terrain(path))

    def clustered(self, path: Path) -> tuple[ClusteredModel, ...]:
        from polykiln.pipeline.stream.models import clustered_levels

        scene = self.model(path)
        return self._get(path, "clustered", lambda: tuple(clustered_levels(scene)), ModelFile(path).files)

    def places(self, path: Path) -> Places:
        return self._get(path, "places", lambda: read_places(_bytes_of(path, MOST_BYTES), path))

    def density(self, path: Path) -> F32_2D:
        return self._get(path, "density", lambda: _density_of(_encoded(path)))

    def image(self, path: Path, *, is_color: bool) -> Image:
        def decoded() -> Image:
            image = color_image(_encoded(path)) if is_color else _encoded(path)
            return Image(image.name, pixels=decode_image(image))

        return self._get(path, is_color, decoded)

    def panorama(self, path: Path) -> F32_3D:
        return self._get(path, "panorama", lambda: decode_radiance(_encoded(path)))

    def coat(self, path: Path, seed: int | None) -> "CoatFile":
        from polykiln.pipeline.viewing.coat_files import read_coat_file

        file = self._get(path, ("coat", seed), lambda: read_coat_file(path, seed))
        # Only reading it tells what else it names.
        stamps = self._held[path, ("coat", seed)][0]
        stamps |= stamps_of(each for each in file.files if each not in stamps)
        self.stamps |= stamps
        return file

    def _get(
        self, path: Path, use: Hashable, read: Callable[[], Loaded], files: Callable[[], list[Path]] = list
    ) -> Loaded:
        key = path, use
        stamps, loaded = self._held.get(key, ({}, None))
        if not stamps or (key not in self._asked and stamps_of(stamps) != stamps):
            stamps = stamps_of([path])
            stamps = stamps_of(files()) | stamps
            self.stamps |= stamps
            with blaming(path):
                loaded = read()
            self._held[key] = stamps, loaded
        self.stamps |= stamps
        self._asked.add(key)
        return loaded  # type: ignore[no-any-return]


def _density_of(image: Image) -> F32_2D:
    """The brightest channel, as it is stored, times alpha."""
    pixels = decode_image(image)
    if max(pixels.shape[:2]) > _LARGEST_DENSITY_MAP:
        raise PolykilnError(f"a density map may have {_LARGEST_DENSITY_MAP:,} pixels on a side at most. Scale it down.")
    white, has_alpha = np.float32(np.iinfo(pixels.dtype).max), pixels.shape[2] % 2 == 0
    density: F32_2D = pixels[:, :, : pixels.shape[2] - has_alpha].max(axis=2) / white
    density *= pixels[:, :, -1] / white if has_alpha else 1
    if not density.any():
        raise PolykilnError("it is black or clear all over, so nothing would be placed. Paint it where copies go.")
    return density


def _encoded(path: Path) -> Image:
    return Image(path.name, encoded=_bytes_of(path))


def _bytes_of(path: Path, most: int | None = None) -> bytes:
    try:
        if not path.is_file():
            raise PolykilnError("there is no such file. Check the path.")
        if most and path.stat().st_size > most:
            raise PolykilnError(f"it may take {most >> 20} MiB at most.")
        return path.read_bytes()
    except OSError as error:
        raise PolykilnError(f"it cannot be read: {error.strerror}. Check its path and permissions.") from None
