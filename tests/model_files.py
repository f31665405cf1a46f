"""Small model files made for tests, and plain views of what was read."""

import base64
import io
import json
import struct
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest

from polykiln.core.errors import PolykilnError
from polykiln.formats.gltf.transforms import compose
from polykiln.formats.images import decode_image
from polykiln.formats.placing import placed_meshes
from polykiln.formats.reading import read_scene
from polykiln.formats.writing import encode_scene
from polykiln.geometry.triangulate import triangulate

TRIANGLE = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]], np.float32)
SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], np.float32)
_COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(path, content):
    return read_scene(saved(path, content))


def refusal(path, content=None):
    """The message, which must be one line that starts with the file's name."""
    with pytest.raises(PolykilnError) as caught:
        read_scene(path if content is None else saved(path, content))
    message = str(caught.value)
    assert message.startswith(f"{path}: ") and message.isprintable()
    return message.removeprefix(f"{path}: ")


def written(scene, path):
    for name, data in encode_scene(scene, path.name).items():
        saved(path.with_name(name), data)
    return path


def image_file(pixels, kind="PNG", **options):
    file = io.BytesIO()
    PIL.Image.fromarray(np.array(pixels, np.uint8)).save(file, kind, **options)
    return file.getvalue()


def world_triangles(scene):
    """(triangles, 3, 3), with no skinning or morphing."""
    placed = []
    for node, matrix in zip(scene.nodes, scene.scene_from_nodes(), strict=True):
        if node.mesh is not None:
            mesh = triangulate(scene.meshes[node.mesh])
            placed.append(mesh.positions[mesh.faces] @ matrix[:3, :3].T + matrix[:3, 3] + scene.origin)
    return np.concatenate(placed)


def at_corners(mesh, attribute):
    return attribute.values[attribute.rows(mesh.corners)]


class Gltf:
    """One node that shows one primitive. Tests change `json` as they need."""

    def __init__(self, positions=TRIANGLE, indices=None):
        self.data = b""
        self.json = {"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}]}
        self.primitive = {"attributes": {"POSITION": self.accessor(positions)}}
        if indices is not None:
            self.primitive["indices"] = self.accessor(np.array(indices, np.uint16))
        self.json["meshes"] = [{"primitives": [self.primitive]}]

    def add(self, collection, item):
        self.json.setdefault(collection, []).append(item)
        return len(self.json[collection]) - 1

    def view(self, data, **more):
        index = self.add("bufferViews", {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data), **more})
        self.data += data + bytes(-len(data) % 4)
        return index

    def accessor(self, values, **more):
        rows = (values if isinstance(values, np.ndarray) else np.array(values, np.float32)).reshape(len(values), -1)
        kind = {1: "SCALAR", 16: "MAT4"}.get(rows.shape[1], f"VEC{rows.shape[1]}")
        described = {"componentType": _COMPONENTS[rows.dtype.str[1:]], "count": len(rows), "type": kind}
        return self.add("accessors", {"bufferView": self.view(rows.tobytes()), **described, **more})

    def texture(self, data, **more):
        return self.add("textures", {"source": self.add("images", {"bufferView": self.view(data)}), **more})

    def text(self, uri=None):
        uri = uri or "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        return json.dumps(self.json | {"buffers": [{"byteLength": len(self.data), "uri": uri}]}, indent=1)

    def glb(self):
        text = json.dumps(self.json | {"buffers": [{"byteLength": len(self.data)}]}).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(self.data), b"BIN\0")
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks) + len(self.data)) + chunks + self.data


def rich_gltf():
    """A textured, skinned, morphed and animated square, with a lower level and a sparse accessor."""
    file = Gltf(SQUARE, [0, 1, 2, 0, 2, 3])
    file.primitive["attributes"] |= {
        "NORMAL": file.accessor([[0, 0, 1]] * 4),
        "TEXCOORD_0": file.accessor(SQUARE[:, :2]),
        "JOINTS_0": file.accessor(np.array([[0, 1, 0, 0]] * 4, np.uint8)),
        "WEIGHTS_0": file.accessor([[1, 0, 0, 0], [1, 0, 0, 0], [0, 1, 0, 0], [0.5, 0.5, 0, 0]]),
    }
    sparse = {
        "count": 1,
        "indices": {"bufferView": file.view(b"\1"), "componentType": 5121},
        "values": {"bufferView": file.view(np.float32([0, 0, 2]).tobytes())},
    }
    offsets = file.add("accessors", {"componentType": 5126, "count": 4, "type": "VEC3", "sparse": sparse})
    file.primitive |= {"material": 0, "targets": [{"POSITION": offsets}]}
    file.json["meshes"][0] |= {"weights": [0.5], "extras": {"targetNames": ["smile"]}}
    reference = {
        "index": file.texture(image_file([[[255, 0, 0]]]), sampler=file.add("samplers", {"wrapS": 33071})),
        "extensions": {"KHR_texture_transform": {"scale": [2, 2]}},
    }
    file.json["materials"] = [{"pbrMetallicRoughness": {"baseColorTexture": reference}, "normalTexture": {"index": 0}}]
    file.json["nodes"] = [
        {"name": "body", "mesh": 0, "skin": 0, "extensions": {"MSFT_lod": {"ids": [3]}}},
        {"name": "hip", "children": [2], "rotation": [0, 0, 0, 1]},
        {"name": "knee", "translation": [0, 4, 0]},
        {"mesh": 0, "skin": 0},
    ]
    file.json["scenes"] = [{"nodes": [0, 1]}]
    file.json["skins"] = [{"joints": [1, 2], "inverseBindMatrices": file.accessor([np.eye(4).ravel()] * 2)}]
    sampler = {"input": file.accessor([0, 1]), "output": file.accessor([[0, 4, 0], [0, 5, 0]])}
    channel = {"sampler": 0, "target": {"node": 2, "path": "translation"}}
    file.json["animations"] = [{"name": "kick", "samplers": [sampler], "channels": [channel]}]
    return file


def binary_stl(triangles, header=b"", count=None):
    facets = b"".join(bytes(12) + np.float32(triangle).tobytes() + bytes(2) for triangle in triangles)
    return header.ljust(80) + struct.pack("<I", len(triangles) if count is None else count) + facets


def text_stl(triangles, name="part"):
    vertices = ("".join(f"   vertex {x} {y} {z}\n" for x, y, z in triangle) for triangle in triangles)
    facets = "".join(f" facet normal 0 0 1\n  outer loop\n{each}  endloop\n endfacet\n" for each in vertices)
    return f"solid {name}\n{facets}endsolid {name}\n"


def ply(encoding, vertices=SQUARE, faces=((0, 1, 2), (0, 2, 3)), more=(), kind="float"):
    """`more` holds a (type, name, column) for each further vertex property."""
    codes = {"float": "f", "double": "d", "uchar": "B", "ushort": "H"}
    columns = [
        *((kind, name, column) for name, column in zip("xyz", np.array(vertices).T.tolist(), strict=True)),
        *more,
    ]
    header = f"ply\nformat {encoding} 1.0\nelement vertex {len(vertices)}\n"
    header += "".join(f"property {kind} {name}\n" for kind, name, _ in columns)
    header += f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    vertex_codes = "".join(codes[kind] for kind, _, _ in columns)
    records = [(vertex_codes, row) for row in zip(*(column for _, _, column in columns), strict=True)]
    records += [("B" + "i" * len(face), (len(face), *face)) for face in faces]
    if encoding == "ascii":
        return (header + "".join(" ".join(map(str, row)) + "\n" for _, row in records)).encode()
    order = "<" if "little" in encoding else ">"
    return header.encode() + b"".join(struct.pack(order + layout, *row) for layout, row in records)


def animated_positions(scene, seconds):
    """The world positions of each placed mesh, at a time in the first clip."""
    nodes, meshes, moved = list(scene.nodes), list(scene.meshes), {}
    for channel in scene.rig.clips[0].channels:
        value = [np.interp(seconds, channel.seconds, column) for column in channel.values.T]
        moved.setdefault(channel.node, {})[channel.target] = value
    for index, values in moved.items():
        if weights := values.pop("weights", None):
            mesh = meshes[nodes[index].mesh]
            morphs = tuple(replace(each, default_weight=own) for each, own in zip(mesh.morphs, weights, strict=True))
            meshes[nodes[index].mesh] = replace(mesh, morphs=morphs)
        if values:
            matrix = compose(values["translation"], values["rotation"], values["scale"])
            nodes[index] = replace(nodes[index], parent_from_node=matrix)
    return np.concatenate([m.positions for m in placed_meshes(replace(scene, nodes=nodes, meshes=meshes))])


def colors_of(material):
    """The first texel of its colour map."""
    return decode_image(material.base_color_texture.image)[0, 0].tolist()
