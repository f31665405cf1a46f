"""A glTF or GLB file opened: its JSON, and the bytes that the JSON points to."""

import base64
import contextlib
import json
import math
import struct
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

import numpy as np

from polykiln.core.arrays import U8_1D
from polykiln.core.errors import PolykilnError
from polykiln.formats.checks import cut_short, damaged, quoted
from polykiln.formats.gltf.compression import MESHOPT_EXTENSIONS, decode_meshopt
from polykiln.formats.gltf.vocabulary import Json
from polykiln.formats.linked_files import LinkedFiles
from polykiln.formats.text import decode

# Extras are copied by recursion, here and when they are written.
MAX_NESTING = 64
_GLB_HEADER = struct.Struct("<4sIII4s")  # magic, version, file size; then the first chunk's size and kind


class Document:
    def __init__(self, files: LinkedFiles) -> None:
        self.files = files
        self.file_size = files.model.stat().st_size
        text, self._binary_start = self._split()
        try:
            self.json: Json = json.loads(decode(text.rstrip(b"\0")))
        except json.JSONDecodeError as error:
            place = f"line {error.lineno:,}, column {error.colno:,}"
            raise damaged(f"its JSON is cut short or damaged at {place}") from None
        if "asset" not in self.json:
            raise PolykilnError("it is JSON, but not glTF. Export the model as glTF 2.0.")
        if (version := str(self.json["asset"].get("version", "2"))).partition(".")[0] != "2":
            raise _other_version(version)
        if (needed := str(self.json["asset"].get("minVersion", "2.0"))) != "2.0":
            raise _other_version(needed)
        self._buffers: dict[int, U8_1D] = {}
        self._decoded_views: dict[int, U8_1D] = {}

    def _split(self) -> tuple[bytes, int | None]:
        """The JSON, and where a GLB's own buffer starts."""
        with self.files.model.open("rb") as file:
            head = file.read(_GLB_HEADER.size)
            if not head.startswith(b"glTF"):
                return head + file.read(), None
            if len(head) < _GLB_HEADER.size:
                raise damaged("the file ends inside its header")
            _, version, size, text_size, kind = _GLB_HEADER.unpack(head)
            if version != 2:
                raise _other_version(str(version))
            if (promised := max(size, len(head) + text_size)) > self.file_size:
                raise cut_short(promised, self.file_size, "bytes")
            if kind != b"JSON":
                raise damaged("its first chunk is not JSON")
            text, next_header = file.read(text_size), file.read(8)
            return text, file.tell() if next_header[4:] == b"BIN\0" else None

    def items(self, collection: str) -> list[Json]:
        found = self.json.get(collection) or []
        if not isinstance(found, list):
            raise damaged(f"its '{collection}' are not a list")
        return found

    def item(self, collection: str, index: object) -> Json:
        items = self.items(collection)
        if not 0 <= (number := whole(index)) < len(items):
            raise damaged(f"an index is out of range: it uses number {number:,} of {len(items):,} {collection}")
        return items[number]

    def view(self, index: int) -> U8_1D:
        view = self.item("bufferViews", index)
        packed = next(filter(None, (extension(view, name) for name in MESHOPT_EXTENSIONS)), None)
        if packed is None:
            return self._bytes_of(view)
        if index not in self._decoded_views:
            count, stride = whole(packed["count"]), whole(packed["byteStride"])
            self._decoded_views[index] = decode_meshopt(self._bytes_of(packed), count, stride, packed)
        return self._decoded_views[index]

    def _bytes_of(self, span: Json) -> U8_1D:
        data, start = self._buffer(span["buffer"]), whole(span.get("byteOffset", 0))
        if (end := start + whole(span["byteLength"])) > len(data):
            raise damaged(f"it needs {end:,} bytes of a buffer that ends after {len(data):,}")
        return data[start:end]

    def _buffer(self, index: int) -> U8_1D:
        uri = self.item("buffers", index).get("uri")
        if index not in self._buffers:
            if uri is None and self._binary_start is not None and index == 0:
                self._buffers[index] = np.fromfile(self.files.model, np.uint8, offset=self._binary_start)
            elif uri is None:
                raise damaged(f"buffer {index} has no data")
            elif (data := embedded(uri)) is not None:
                self._buffers[index] = np.frombuffer(data, np.uint8)
            elif path := self.files.find(self.file_name(uri)):
                self._buffers[index] = np.fromfile(path, np.uint8)
            else:
                raise PolykilnError(f"its buffer {quoted(uri)} was not found. Put it beside the model.")
        return self._buffers[index]

    def file_name(self, uri: str) -> str:
        """Some exporters forget to escape a name, so one that is found as it stands is taken so."""
        return uri if "%" in uri and LinkedFiles(self.files.model).find(uri) else unquote(uri)


def find_gltf_files(files: LinkedFiles) -> None:
    with json_faults():
        document = Document(files)
        for item in (*document.items("buffers"), *document.items("images")):
            if not (uri := item.get("uri") or "data:").startswith("data:"):
                files.find(document.file_name(uri))


@contextlib.contextmanager
def json_faults() -> Iterator[None]:
    """JSON of the wrong shape fails where it is used, which spares a check on every property."""
    try:
        yield
    except KeyError as error:
        raise damaged(f"it breaks glTF's rules: {quoted(str(error.args[0]))} is missing or unknown") from None
    except (TypeError, ValueError, IndexError, AttributeError, OverflowError, RecursionError):
        raise damaged("it breaks glTF's rules: a property has the wrong type or size") from None


def embedded(uri: str) -> bytes | None:
    if not uri.startswith("data:"):
        return None
    kind, _, text = uri.partition(",")
    data = unquote_to_bytes(text)
    return base64.b64decode(data + b"==") if kind.lower().endswith("base64") else data


def extension(item: Json, name: str) -> Json | None:
    found: Json | None = (item.get("extensions") or {}).get(name)
    return found


def whole(value: Any) -> int:
    """A count, an offset or an index."""
    if isinstance(value, bool) or not isinstance(value, int | float) or value < 0 or value % 1:
        raise damaged(f"it has {quoted(str(value))} where an index or a count belongs")
    return int(value)


def numbers(item: Json, name: str, default: tuple[float, ...]) -> Any:
    """A tuple of finite floats, as long as `default`."""
    values = tuple(map(float, item.get(name, default)))
    if len(values) != len(default) or not all(map(math.isfinite, values)):
        raise damaged(f"a '{name}' is not {len(default)} finite numbers")
    return values


def number(item: Json, name: str, default: float) -> float:
    if not math.isfinite(value := float(item.get(name, default))):
        raise damaged(f"a '{name}' is not a finite number")
    return value


def name_of(item: Json) -> str:
    return text_of(item, "name")


def text_of(item: Json, key: str) -> str:
    return str(item.get(key) or "").encode(errors="replace").decode()  # JSON allows half a surrogate pair


def extras_of(item: Json, without: str | None = None) -> object:
    """`without` names a key that the reader has taken for its own."""
    extras = item.get("extras")
    check_nesting(extras)
    if isinstance(extras, dict) and without in extras:
        return {key: value for key, value in extras.items() if key != without} or None
    return extras


def check_nesting(value: object, depth: int = 0) -> None:
    if depth > MAX_NESTING:
        raise PolykilnError(f"its extras or extensions nest deeper than the limit of {MAX_NESTING}. Remove them.")
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        check_nesting(member, depth + 1)


def _other_version(version: str) -> PolykilnError:
    return PolykilnError(f"it is glTF version {quoted(version)}, which polykiln cannot read. Export it as glTF 2.0.")
