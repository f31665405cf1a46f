"""What the window shows, and where it gets that from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from polykiln.runtime.camera_paths import CameraPath
from polykiln.runtime.framing import Framing
from polykiln.runtime.world import Placement, World


@dataclass(frozen=True)
class Show:
    """A world that is the same object as in the show before is not uploaded again."""

    world: World
    subjects: tuple[Placement, ...]  # what the camera frames
    path: CameraPath | None
    framing: Framing
    clips: tuple[str, ...]
    source: World | None
    trouble: str = ""  # with the source, which does not keep the asset from showing


class Feed(Protocol):
    @property
    def is_loading(self) -> bool: ...

    def poll(self, choices: Mapping[str, Any], *, with_source: bool) -> Show | None:
        """Never waits. Gives a show once for each change to the choices or the files, or raises why it cannot."""

    def complain(self, message: str) -> None:
        """For the terminal, which outlasts the window."""
