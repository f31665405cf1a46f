"""Small FBX files made for tests, as text or binary from one description."""

import base64
import struct
import zlib
from typing import NamedTuple

import numpy as np
from model_files import SQUARE

TICKS_PER_SECOND = 46_186_158_000


class Record(NamedTuple):
    name: str
    values: tuple = ()
    children: tuple = ()


class Deflated(NamedTuple):
    """An array of doubles, already compressed."""

    count: int
    data: bytes


def record(name, *items):
    children = tuple(each for each in items if isinstance(each, Record))
    return Record(name, tuple(each for each in items if not isinstance(each, Record)), children)


def reals(values):
    return np.array(values, np.float64).ravel()


def whole(values):
    return np.array(values, np.int32).ravel()


def properties(**named):
    """An underscore stands for a space, and a name that starts with "my" is the user's own."""

    def line(name, value):
        kind = {str: "KString", int: "int", float: "double", tuple: "Vector3D"}[type(value)]
        values = map(float, value) if isinstance(value, tuple) else [value]
        return record("P", name.replace("_", " "), kind, "", "A+U" if name.startswith("my") else "A", *values)

    return record("Properties70", *(line(*item) for item in named.items()))


def layer(kind, array, values, mapping="ByPolygonVertex", name="", number=0):
    reference = "IndexToDirect" if kind == "Material" else "Direct"
    described = (record("MappingInformationType", mapping), record("ReferenceInformationType", reference))
    return record(f"LayerElement{kind}", number, record("Name", name), *described, record(array, values))


class Fbx:
    def __init__(self, centimetres=100.0, up="y", creator="", **signs):
        self.objects, self.links, self.creator = [], [], creator
        axes = {"UpAxis": 1, "FrontAxis": 2, "FrontAxisSign": 1}
        axes = axes if up == "y" else {"UpAxis": 2, "FrontAxis": 1, "FrontAxisSign": -1}
        axes |= {"UpAxisSign": 1, "CoordAxis": 0, "CoordAxisSign": 1} | signs
        self.settings = properties(UnitScaleFactor=centimetres, **axes)

    def add(self, kind, name, subtype, *children, to=None, feeding=None):
        number = 1000 + len(self.objects)
        self.objects.append(record(kind, np.int64(number), f"{kind}::{name}", subtype, *children))
        if to is not None:
            self.link(number, to, feeding)
        return number

    def link(self, source, target, feeding=None):
        ends = (np.int64(source), np.int64(target))
        self.links.append(record("C", "OP", *ends, feeding) if feeding else record("C", "OO", *ends))

    def node(self, name="part", parent=0, **named):
        return self.add("Model", name, "Mesh", properties(InheritType=1, **named), to=parent)

    def mesh(self, node, *layers, vertices=SQUARE, faces=((0, 1, 2, 3),)):
        corners = whole([corner for face in faces for corner in (*face[:-1], ~face[-1])])
        points = record("Vertices", vertices if isinstance(vertices, Deflated) else reals(vertices))
        return self.add("Geometry", "", "Mesh", points, record("PolygonVertexIndex", corners), *layers, to=node)

    def material(self, node, name="paint", **named):
        return self.add("Material", name, "", record("ShadingModel", "phong"), properties(**named), to=node)

    def texture(self, material, feeding, file_name, content=None, **named):
        name = record("RelativeFilename", file_name)
        texture = self.add("Texture", "map", "", name, properties(**named), to=material, feeding=feeding)
        if content:
            self.add("Video", "map", "Clip", name, record("Content", content), to=texture)

    def take(self, target, name, component, seconds, values):
        stop = record("P", "LocalStop", "KTime", "Time", "", np.int64(seconds[-1] * TICKS_PER_SECOND))
        stack = self.add("AnimationStack", "wave", "", record("Properties70", stop))
        value = self.add("AnimationCurveNode", "", "", properties(), to=self.add("AnimationLayer", "", "", to=stack))
        self.link(value, target, name)
        keys = [
            record("KeyTime", np.array(seconds, np.int64) * TICKS_PER_SECOND),
            record("KeyValueFloat", np.float32(values)),
            record("KeyAttrFlags", whole([4])),  # linear
            record("KeyAttrDataFloat", np.zeros(4, np.float32)),
            record("KeyAttrRefCount", whole([len(values)])),
        ]
        self.add("AnimationCurve", "", "", *keys, to=value, feeding=f"d|{component}")

    def _records(self):
        return [
            record("FBXHeaderExtension", record("FBXVersion", 7400), record("Creator", self.creator)),
            record("GlobalSettings", self.settings),
            record("Objects", *self.objects),
            record("Connections", *self.links),
        ]

    def text(self):
        return "; FBX 7.4.0 project file\n" + "".join(map(_text, self._records()))

    def binary(self):
        data = b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", 7400)
        for each in self._records():
            data += _binary(each, len(data))
        return data + bytes(13)


def _text(described):
    def word(value):
        if isinstance(value, np.ndarray):
            return f"*{len(value)} {{\na: {','.join(map(str, value.tolist()))}\n}}"
        if isinstance(value, bytes):
            return f', "{base64.b64encode(value).decode()}"'
        return f'"{value}"' if isinstance(value, str) else str(value)

    body = " {\n" + "".join(map(_text, described.children)) + "}" if described.children else ""
    return f"{described.name}: {', '.join(map(word, described.values))}{body}\n"


def _binary(described, start):
    def packed(value):
        if isinstance(value, np.ndarray):
            code = {"f8": b"d", "f4": b"f", "i4": b"i", "i8": b"l"}[value.dtype.str[1:]]
            data = zlib.compress(value.tobytes())
            return code + struct.pack("<III", len(value), 1, len(data)) + data
        if isinstance(value, Deflated):
            return b"d" + struct.pack("<III", value.count, 1, len(value.data)) + value.data
        if isinstance(value, str | bytes):
            data = "\0\1".join(value.split("::")[::-1]).encode() if isinstance(value, str) else value
            return (b"S" if isinstance(value, str) else b"R") + struct.pack("<I", len(data)) + data
        code, layout = {int: (b"I", "<i"), np.int64: (b"L", "<q"), float: (b"D", "<d")}[type(value)]
        return code + struct.pack(layout, value)

    values = b"".join(map(packed, described.values))
    body = described.name.encode() + values
    for child in described.children:
        body += _binary(child, start + 13 + len(body))
    body += bytes(13) if described.children else b""
    return struct.pack("<IIIB", start + 13 + len(body), len(described.values), len(values), len(described.name)) + body
