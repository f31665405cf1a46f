"""The start of reading a stream or a terrain, whose headers are laid out alike."""

import stat
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from polykiln.core.errors import PolykilnError
from polykiln.formats.checks import faults_named
from polykiln.formats.stream.access import Access
from polykiln.formats.stream.layout import CHECKSUM, HEADER, HEADER_BYTES, spoilt

Opened = TypeVar("Opened")


class FileKind(NamedTuple):
    noun: str
    suffix: str
    maker: str  # the command
    magic: bytes
    version: int
    most_table_bytes: int


class Header(NamedTuple):
    """Of the table."""

    checksum: int
    offset: int
    size: int
    full_size: int


def open_as(kind: FileKind, path: Path, read: Callable[[Path, Access, Header], Opened]) -> Opened:
    """Every error names the file."""
    with faults_named(path):
        if not stat.S_ISREG(path.stat().st_mode):
            raise PolykilnError(f"it is not a file. Name a {kind.suffix} file.")
        file = Access(path)
        return read(path, file, _read_header(kind, file))


def _read_header(kind: FileKind, file: Access) -> Header:
    header = file.read(0, HEADER_BYTES)
    if not kind.magic.startswith(header[: len(kind.magic)]):
        raise PolykilnError(f"it is not a {kind.noun}, despite its name. Make one with '{kind.maker}'.")
    if len(header) < HEADER_BYTES:
        raise spoilt(f"it is cut short: the file ends after {len(header)} bytes, inside its header")
    _, version, checksum, offset, size, full_size = HEADER.unpack_from(header)
    if version > kind.version:
        raise PolykilnError(
            f"it is a {kind.noun} of version {version}, and this polykiln reads {kind.version}. Update polykiln."
        )
    if version == 0 or header[HEADER.size :] != CHECKSUM.pack(zlib.crc32(header[: HEADER.size])):
        raise spoilt("its header is damaged")
    if offset + size > file.size:
        raise spoilt(f"it is cut short: the header promises {offset + size:,} bytes but the file has {file.size:,}")
    if max(size, full_size) > kind.most_table_bytes:
        raise spoilt(f"its table claims {max(size, full_size):,} bytes, and the limit is {kind.most_table_bytes:,}")
    return Header(checksum, offset, size, full_size)
