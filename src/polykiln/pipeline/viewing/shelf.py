"""The files of a scene: each is read once, and again only when it has been saved."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

from polykiln.core.arrays import F32_3D
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.core.scene import Scene
from polykiln.formats.images import color_image, decode_image
from polykiln.formats.radiance import decode_radiance
from polykiln.pipeline.fingerprints import stamps_of
from polykiln.pipeline.inputs import ModelFile, blaming
from polykiln.pipeline.viewing.description import Description
from polykiln.pipeline.viewing.models import prepared
from polykiln.pipeline.viewing.scene_file import read_scene_file

Loaded = TypeVar("Loaded")
Stamps = dict[Path, object]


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

    def image(self, path: Path, *, is_color: bool) -> Image:
        def decoded() -> Image:
            image = color_image(_encoded(path)) if is_color else _encoded(path)
            return Image(image.name, pixels=decode_image(image))

        return self._get(path, is_color, decoded)

    def panorama(self, path: Path) -> F32_3D:
        return self._get(path, "panorama", lambda: decode_radiance(_encoded(path)))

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


def _encoded(path: Path) -> Image:
    try:
        if not path.is_file():
            raise PolykilnError("there is no such file. Check the path.")
        return Image(path.name, encoded=path.read_bytes())
    except OSError as error:
        raise PolykilnError(f"it cannot be read: {error.strerror}. Check its path and permissions.") from None
