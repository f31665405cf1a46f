"""What a build starts from: a file, or arrays from Python."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.fingerprints import content_of, key_of
from polykiln.pipeline.model_names import is_field

if TYPE_CHECKING:
    from polykiln.core.scene import Scene


class Model(Protocol):
    @property
    def label(self) -> str:
        """What messages call it."""

    def files(self) -> list[Path]:
        """Every file that it is read from, found or not."""

    def fingerprint(self) -> str:
        """Changes with anything that `read` would see."""

    def check(self) -> None:
        """Refuse now what needs no reading to refuse, so that nobody waits for kernels to learn of a typo."""

    def read(self, *, up: str | None = None, unit: str | None = None) -> "Scene":
        """`up` and `unit` serve a file that states neither."""


@dataclass(frozen=True)
class ModelFile:
    path: Path

    @property
    def label(self) -> str:
        return str(self.path)

    def files(self) -> list[Path]:
        from polykiln.formats.reading import referenced_files

        return [self.path, *referenced_files(self.path)]

    def fingerprint(self) -> str:
        # Names count too: nodes and warnings carry them.
        return key_of(*((path.name, content_of(path)) for path in self.files()))

    def check(self) -> None:
        if is_field(self.path):
            from polykiln.pipeline.fields.reading import read_field

            read_field(self.path)
        with contextlib.suppress(OSError):
            if self.path.is_file() and self.path.stat().st_size > 0:
                return
        self.read()

    def read(self, *, up: str | None = None, unit: str | None = None) -> "Scene":
        from polykiln.formats.reading import read_scene
        from polykiln.formats.units import as_told

        if is_field(self.path):
            from polykiln.pipeline.fields.reading import read_field_scene

            return as_told(read_field_scene(self.path), up=up, unit=unit)
        return as_told(read_scene(self.path), up=up, unit=unit)


class MapFile(ModelFile):
    """A texture that an option names, with its UDIM tiles. It is watched and fingerprinted as a model is."""

    def files(self) -> list[Path]:
        from polykiln.formats.linked_files import LinkedFiles

        files = LinkedFiles(self.path)
        files.find_texture(self.path.name)
        return list(dict.fromkeys(files.paths))

    def check(self) -> None:
        if not any(path.is_file() for path in self.files()):
            raise PolykilnError(f"{self.path}: there is no such file. Check the path.")

    def read(self, *, up: str | None = None, unit: str | None = None) -> "Scene":
        from polykiln.core.scene import Scene

        return Scene((), ())


@dataclass(frozen=True)
class ModelFiles:
    """The parts of one model."""

    parts: tuple[ModelFile, ...]

    @property
    def label(self) -> str:
        return f"{self.parts[0].label} and {len(self.parts) - 1} more"

    def files(self) -> list[Path]:
        return list(dict.fromkeys(path for part in self.parts for path in part.files()))

    def fingerprint(self) -> str:
        return key_of(*(part.fingerprint() for part in self.parts))

    def check(self) -> None:
        for part in self.parts:
            part.check()

    def read(self, *, up: str | None = None, unit: str | None = None) -> "Scene":
        from polykiln.pipeline.parts.combining import combine

        return combine([part.read(up=up, unit=unit) for part in self.parts], [part.path for part in self.parts])


@contextlib.contextmanager
def blaming(label: object) -> Iterator[None]:
    """Stages know no file names, so their errors get one here."""
    try:
        yield
    except PolykilnError as error:
        raise PolykilnError(f"{label}: {str(error).removeprefix(f'{label}: ')}") from None
    except MemoryError:
        raise PolykilnError(f"{label}: memory ran out. Close other programs, or ask for smaller maps.") from None
