"""What an effect's table may ask of the scene that it stands in."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.viewing.options import Triple

if TYPE_CHECKING:
    from polykiln.core.material import Image
    from polykiln.pipeline.viewing.shelf import Shelf


@dataclass(frozen=True)
class Site:
    shelf: "Shelf"
    ground_height: Callable[[float, float], float] | None = None  # of a terrain, at an X and a Z

    def image(self, path: Path, *, is_color: bool) -> "Image":
        return self.shelf.image(path, is_color=is_color)

    def placed(self, position: Triple, *, above_ground: bool) -> Triple:
        if not above_ground:
            return position
        if not self.ground_height:
            raise PolykilnError("above_ground needs a [terrain].")
        x, y, z = position
        return x, y + self.ground_height(x, z), z
