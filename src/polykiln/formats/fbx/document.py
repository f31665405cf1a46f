"""An FBX being written: its objects, their properties, and the connections between them."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from polykiln.core.arrays import Array
from polykiln.formats.fbx.records import CREATION_TIME, FILE_ID, VERSION, Record, encode_records, record
from polykiln.formats.gltf.builder import plain

# Unreal and Maya work in centimetres, and put any other unit into the scale of a skeleton's root.
CENTIMETRES = 100.0
TICKS_PER_SECOND = 46_186_158_000
ROOT = 0
# FBX's number for each frame rate, the likeliest first.
TIME_MODES = {30: 6, 24: 11, 25: 10, 60: 3}
CREATOR = "polykiln"

_FIRST_ID = 1_000_000
# An importer would take a user's property with such a name for the format's own.
_BUILT_IN = re.compile(
    r"Lcl |Geometric[TRS]|(Translation|Rotation|Scaling)(Active|M[ia]|Offset|Order|Pivot|Space)|(Pre|Post)Rotation$"
    r"|(InheritType|Visibility|Show|DefaultAttributeIndex|ShadingModel|Opacity|Bump|NormalMap|Shininess(Exponent)?)$"
    r"|(Diffuse|Specular|Emissive|Ambient|Reflection|Transparent|Transparency|Bump)(Color|Factor)?$"
)


def properties(*items: Record) -> Record:
    return record("Properties70", *items)


def integer(name: str, value: int) -> Record:
    return record("P", name, "int", "Integer", "", value)


def enum(name: str, value: int) -> Record:
    return record("P", name, "enum", "", "", value)


def real(name: str, value: float) -> Record:
    return record("P", name, "double", "Number", "", float(value))


def text(name: str, value: str) -> Record:
    return record("P", name, "KString", "", "", value)


def moment(name: str, seconds: float) -> Record:
    return record("P", name, "KTime", "Time", "", np.int64(round(seconds * TICKS_PER_SECOND)))


def animatable(name: str, kind: str, values: Iterable[float]) -> Record:
    return record("P", name, kind, "", "A", *(float(value) + 0.0 for value in values))


def matrix_record(name: str, matrix: Array) -> Record:
    in_centimetres = np.nan_to_num(matrix).astype(np.float64)
    in_centimetres[:3, 3] *= CENTIMETRES
    in_centimetres[3] = 0, 0, 0, 1
    return record(name, in_centimetres.T)


def user_properties(extras: object) -> Iterator[Record]:
    """What FBX has no type for is stored as JSON text."""
    extras = plain(extras)
    for key, value in (extras if isinstance(extras, dict) else {} if extras is None else {"extras": extras}).items():
        name = _without_separators(f"user {key}" if not key or _BUILT_IN.match(key) else key)
        if isinstance(value, bool):
            yield record("P", name, "bool", "", "U", int(value))
        elif isinstance(value, int) and abs(value) < 2**31:
            yield record("P", name, "int", "Integer", "U", value)
        elif isinstance(value, float):
            yield record("P", name, "double", "Number", "U", value)
        elif isinstance(value, list) and len(value) == 3 and all(map(_is_real, value)):
            yield record("P", name, "Vector3D", "Vector", "U", *map(float, value))
        else:
            yield record("P", name, "KString", "", "U", value if isinstance(value, str) else json.dumps(value))


def _is_real(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.ldexp(1, 53)


def _without_separators(name: str) -> str:
    """These two characters part an object's name from its class."""
    return name.replace("\0", " ").replace("\1", " ")


def _scene_info(comment: str) -> Record:
    blanks = (record(name, "") for name in ("Title", "Subject", "Author", "Keywords", "Revision"))
    about = record("MetaData", record("Version", 100), *blanks, record("Comment", _without_separators(comment)))
    children = record("Type", "UserData"), record("Version", 100), about, properties()
    return record("SceneInfo", "GlobalInfo\0\1SceneInfo", "UserData", *children)


class Document:
    def __init__(self) -> None:
        self._objects: list[Record] = []
        self._connections: list[Record] = []
        self._takes: list[Record] = []
        self._seconds = 0.0

    def add(self, kind: str, name: str, subtype: str, *children: Record, class_name: str = "") -> int:
        """Returns the object's id."""
        number = _FIRST_ID + len(self._objects)
        label = f"{_without_separators(name)}\0\1{class_name or kind}"
        self._objects.append(record(kind, np.int64(number), label, subtype, *children))
        return number

    def connect(self, source: int, target: int, feeding: str = "") -> None:
        ends = np.int64(source), np.int64(target)
        self._connections.append(record("C", "OP", *ends, feeding) if feeding else record("C", "OO", *ends))

    def add_take(self, name: str, seconds: float) -> int:
        """Returns the layer that its curves go in."""
        ends = [(f"{span}Start", 0.0, f"{span}Stop", seconds) for span in ("Local", "Reference")]
        span = properties(*(each for row in ends for each in (moment(*row[:2]), moment(*row[2:]))))
        stack = self.add("AnimationStack", name, "", span, class_name="AnimStack")
        layer = self.add("AnimationLayer", name, "", class_name="AnimLayer")
        self.connect(layer, stack)
        ticks = np.int64(0), np.int64(round(seconds * TICKS_PER_SECOND))
        times = record("LocalTime", *ticks), record("ReferenceTime", *ticks)
        self._takes.append(record("Take", _without_separators(name), record("FileName", ""), *times))
        self._seconds = max(self._seconds, seconds)
        return layer

    def finish(self, frame_rate: int, *, comment: str) -> bytes:
        stamp = {"Version": 1000, "Year": 1970, "Month": 1, "Day": 1, "Hour": 10, "Minute": 0, "Second": 0}
        header = record(
            "FBXHeaderExtension",
            record("FBXHeaderVersion", 1003),
            record("FBXVersion", VERSION),
            record("EncryptionType", 0),
            record("CreationTimeStamp", *(record(*item) for item in stamp.items()), record("Millisecond", 0)),
            record("Creator", CREATOR),
            *([_scene_info(comment)] if comment else []),
        )
        scene = record("Document", np.int64(_FIRST_ID - 1), "Scene", "Scene", record("RootNode", np.int64(ROOT)))
        counts = Counter(["GlobalSettings", *(each.name for each in self._objects)])
        kinds = (record("ObjectType", kind, record("Count", count)) for kind, count in counts.items())
        return encode_records(
            [
                header,
                record("FileId", FILE_ID),
                record("CreationTime", CREATION_TIME),
                record("Creator", CREATOR),
                record("GlobalSettings", record("Version", 1000), self._settings(frame_rate)),
                record("Documents", record("Count", 1), scene),
                record("References"),
                record("Definitions", record("Version", 100), record("Count", counts.total()), *kinds),
                record("Objects", *self._objects),
                record("Connections", *self._connections),
                record("Takes", record("Current", ""), *self._takes),
            ]
        )

    def _settings(self, frame_rate: int) -> Record:
        axes = {"UpAxis": 1, "FrontAxis": 2, "CoordAxis": 0, "OriginalUpAxis": 1}
        return properties(
            *(each for name, axis in axes.items() for each in (integer(name, axis), integer(f"{name}Sign", 1))),
            real("UnitScaleFactor", 1),
            real("OriginalUnitScaleFactor", 1),
            enum("TimeMode", TIME_MODES[frame_rate]),
            moment("TimeSpanStart", 0),
            moment("TimeSpanStop", self._seconds),
            real("CustomFrameRate", frame_rate),
        )
