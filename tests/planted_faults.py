"""Ways to spoil a built asset, each with the one finding that it should give."""

import io
import json
import struct
from dataclasses import replace

import numpy as np
from PIL import Image as Picture
from PIL import ImageDraw
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.transform import Rotation

from polykiln.core.material import Image
from polykiln.core.mesh import Attribute
from polykiln.formats.glb_writer import encode_glb
from polykiln.formats.images import decode_image
from polykiln.geometry.tangents import mikk_tangents
from polykiln.geometry.triangulate import as_polymesh, triangulate


def saved(scene, path):
    """The writer makes the tangents that a mesh lacks, so those are struck out again."""
    data = encode_glb(scene, reorder=False).data
    if not any(mesh.tangents for mesh in scene.meshes):
        data = data.replace(b'"TANGENT"', b'"_TANGEN"')
    path.write_bytes(data)
    return path


def overwrite_weights(path, vertex, weights):
    """In the file itself, since the writer would repair them. They are stored anew, as floats."""
    data = path.read_bytes()
    (length,) = struct.unpack_from("<I", data, 12)
    document, buffer = json.loads(data[20 : 20 + length]), data[28 + length :]
    accessor = document["accessors"][document["meshes"][0]["primitives"][0]["attributes"]["WEIGHTS_0"]]
    dtype = np.dtype({5121: "u1", 5123: "<u2", 5126: "<f4"}[accessor["componentType"]])
    start = document["bufferViews"][accessor["bufferView"]].get("byteOffset", 0) + accessor.get("byteOffset", 0)
    rows = np.frombuffer(buffer, dtype, 4 * accessor["count"], start).reshape(-1, 4)
    rows = np.float32(rows / (np.iinfo(dtype).max if accessor.pop("normalized", False) else 1))
    rows[vertex] = *weights, 0, 0
    accessor.update(bufferView=len(document["bufferViews"]), byteOffset=0, componentType=5126)
    document["bufferViews"].append({"buffer": 0, "byteOffset": len(buffer), "byteLength": rows.nbytes})
    buffer += rows.tobytes()
    document["buffers"][0]["byteLength"] = len(buffer)
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(buffer), b"BIN") + buffer
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)


def unit(vectors):
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def with_map(scene, change, **saving):
    """`change` takes and gives RGB from 0 to 1, which is rounded. `saving` goes to Pillow."""

    def changed(texture):
        pixels = decode_image(texture.image)[..., :3]
        values = np.rint(255 * change(pixels / np.iinfo(pixels.dtype).max).clip(0, 1)).astype(np.uint8)
        file = io.BytesIO()
        Picture.fromarray(values).save(file, **saving or {"format": "png", "compress_level": 1})
        return replace(texture, image=Image(texture.image.name, encoded=file.getvalue()))

    materials = (
        replace(each, normal_texture=each.normal_texture and changed(each.normal_texture)) for each in scene.materials
    )
    return replace(scene, materials=tuple(materials))


def with_meshes(scene, change, levels=None):
    chosen = {
        mesh
        for node in scene.nodes
        if node.mesh is not None
        for level, mesh in enumerate((node.mesh, *node.lods))
        if (levels is None or level in levels) and scene.meshes[mesh].triangle_count
    }
    meshes = (as_polymesh(change(triangulate(mesh))) if at in chosen else mesh for at, mesh in enumerate(scene.meshes))
    return replace(scene, meshes=tuple(meshes))


def first_level(scene):
    return replace(scene, nodes=tuple(replace(node, lods=()) for node in scene.nodes), screen_coverages=())


def retangented(mesh, **fields):
    mesh = replace(mesh, **fields)
    return replace(mesh, tangents=mesh.tangents and mikk_tangents(mesh))


def turned_tangents(mesh, degrees):
    tangents, angle = mesh.tangents.values.copy(), np.radians(degrees)
    tangents[:, :3] = tangents[:, :3] * np.cos(angle) + np.cross(mesh.normals.values, tangents[:, :3]) * np.sin(angle)
    return replace(mesh, tangents=Attribute(tangents))


def other_handed(mesh):
    return replace(mesh, tangents=Attribute(mesh.tangents.values * np.float32([1, 1, 1, -1])))


def turned_normals(mesh, degrees):
    turned = Rotation.from_euler("y", degrees, degrees=True).apply(mesh.normals.values)
    return retangented(mesh, normals=Attribute(np.ascontiguousarray(turned, np.float32)))


def corner_cross(mesh):
    corners = mesh.positions[mesh.faces]
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def faceted(mesh, share=1.0):
    normals, count = mesh.normals.values[mesh.faces], int(share * len(mesh.faces))
    normals[:count] = unit(corner_cross(mesh))[:count, None]
    rows = np.arange(mesh.faces.size, dtype=np.int32).reshape(-1, 3)
    return retangented(mesh, normals=Attribute(normals.reshape(-1, 3), rows))


def islands_of(mesh):
    """A label for each vertex, and the labels from the largest island down."""
    keys = np.unique(np.c_[mesh.positions, mesh.uv_sets[0].values], axis=0, return_inverse=True)[1].ravel()
    links = keys[mesh.faces.ravel()], keys[np.roll(mesh.faces, 1, axis=1).ravel()]
    labels = connected_components(coo_array((np.ones(mesh.faces.size), links), shape=(len(keys),) * 2))[1][keys]
    return labels, np.argsort(-np.bincount(labels[mesh.faces[:, 0]], np.linalg.norm(corner_cross(mesh), axis=1)))


def moved_island(mesh, share):
    """The second largest goes this share of the way to the largest."""
    (labels, order), uvs = islands_of(mesh), mesh.uv_sets[0].values.copy()
    uvs[labels == order[1]] += share * (uvs[labels == order[0]].mean(0) - uvs[labels == order[1]].mean(0))
    return replace(mesh, uv_sets=(Attribute(uvs),))


def scaled_islands(mesh, scale):
    """The largest ones, up to a twentieth of the surface, each about one of its own vertices near its middle."""
    (labels, order), uvs = islands_of(mesh), mesh.uv_sets[0].values.copy()
    areas = np.bincount(labels[mesh.faces[:, 0]], np.linalg.norm(corner_cross(mesh), axis=1))[order]
    for label in order[: np.searchsorted(np.cumsum(areas), areas.sum() / 20) + 1]:
        own = uvs[labels == label]
        pivot = own[np.linalg.norm(own - own.mean(0), axis=1).argmin()]
        uvs[labels == label] = pivot + scale * (own - pivot)
    return replace(mesh, uv_sets=(Attribute(uvs),))


def unpadded(scene, background):
    def cleared(rgb):
        mask = Picture.new("1", rgb.shape[:2])
        for mesh in (triangulate(scene.meshes[node.mesh]) for node in scene.nodes if node.mesh is not None):
            for corners in mesh.uv_sets[0].values[mesh.faces] * len(rgb):
                ImageDraw.Draw(mask).polygon(corners.ravel().tolist(), 1)
        return np.where(np.array(mask)[..., None], rgb, background)

    return with_map(scene, cleared)


def renormalised(rgb):
    return (unit(2 * rgb - 1) + 1) / 2


def shrunk(rgb, times):
    side = len(rgb) // times
    return renormalised(rgb.reshape(side, times, side, times, 3).mean(axis=(1, 3)))


def finer(rgb):
    """As before rounding."""
    return renormalised(rgb + np.random.default_rng(0).uniform(-0.5, 0.5, rgb.shape) / 255)


def to_srgb(rgb):
    return np.where(rgb < 0.0031308, 12.92 * rgb, 1.055 * rgb ** (1 / 2.4) - 0.055)


def from_srgb(rgb):
    return np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)


def green_down(rgb):
    return rgb * [1, -1, 1] + [0, 1, 0]


def of_map(change, **saving):
    return lambda scene: with_map(scene, change, **saving)


def of_meshes(change, *arguments, levels=None):
    return lambda scene: with_meshes(scene, lambda mesh: change(mesh, *arguments), levels)


def of_first_level(change, *arguments):
    return lambda scene: of_meshes(change, *arguments)(first_level(scene))


def without_map_below_first(scene):
    bare = tuple(replace(each, normal_texture=None) for each in scene.materials)
    shifted = with_meshes(scene, lambda mesh: replace(mesh, material_ids=mesh.material_ids + len(bare)), range(1, 9))
    return replace(shifted, materials=scene.materials + bare)


FAULTS = {
    "no tangents": ("tangents-missing", of_meshes(lambda mesh: replace(mesh, tangents=None))),
    "tangents turned 8 degrees": ("tangents-not-mikktspace", of_meshes(turned_tangents, 8)),
    "tangents turned 90 degrees": ("tangents-not-mikktspace", of_meshes(turned_tangents, 90)),
    "LOD1's tangents turned": ("tangents-not-mikktspace", of_meshes(turned_tangents, 40, levels=[1])),
    "other handedness": ("tangents-not-mikktspace", of_meshes(other_handed)),
    "other handedness and green": (
        "tangents-not-mikktspace",
        lambda scene: with_map(with_meshes(scene, other_handed), green_down),
    ),
    "green flipped": ("green-flipped", of_map(green_down)),
    "green flipped, JPEG": ("green-flipped", of_map(green_down, format="jpeg", quality=95, subsampling=0)),
    "sRGB encoded": ("normal-map-srgb", of_map(to_srgb)),
    "sRGB decoded": ("normal-map-srgb", of_map(from_srgb)),
    "sRGB, made unit": ("normal-map-srgb", of_map(lambda rgb: renormalised(to_srgb(rgb)))),
    "lengths 0.93": ("normal-map-unnormalised", of_map(lambda rgb: 0.5 + (rgb - 0.5) * 0.93)),
    "lengths 0.6": ("normal-map-unnormalised", of_map(lambda rgb: 0.5 + (rgb - 0.5) * 0.6)),
    "no blue": ("normal-map-unnormalised", of_map(lambda rgb: rgb * [1, 1, 0])),
    "rounded down": ("normal-map-truncated", of_map(lambda rgb: np.floor(255 * finer(rgb)) / 255)),
    "6 bits": ("normal-map-banded", of_map(lambda rgb: np.rint(63 * rgb) / 63)),
    "4 bits": ("normal-map-banded", of_map(lambda rgb: np.rint(15 * rgb) / 15)),
    "low 3 bits dropped": ("normal-map-banded", of_map(lambda rgb: np.rint(255 * rgb) // 8 * 8 / 255)),
    "a height map": ("normal-map-not-tangent-space", of_map(lambda rgb: rgb[..., [0, 0, 0]])),
    "all faceted": ("hard-edge-uncut", of_first_level(faceted)),
    "a tenth faceted": ("hard-edge-uncut", of_first_level(faceted, 0.1)),
    "island on another": ("uv-overlap", of_first_level(moved_island, 1.0)),
    "island half way": ("uv-overlap", of_first_level(moved_island, 0.5)),
    "island at 0.4": ("texel-density", of_first_level(scaled_islands, 0.4)),
    "island at 0.15": ("texel-density", of_first_level(scaled_islands, 0.15)),
    "map at an eighth": ("gutters-thin", of_map(lambda rgb: shrunk(rgb, 8))),
    "map quartered": ("gutters-thin", of_map(lambda rgb: shrunk(rgb, 4))),
    "no padding": ("gutters-unfilled", lambda scene: unpadded(scene, 0)),
    "LOD1's normals turned 12 degrees": ("lighting-shifts", of_meshes(turned_normals, 12, levels=[1])),
    "LOD1's normals turned 30 degrees": ("lighting-shifts", of_meshes(turned_normals, 30, levels=[1])),
    "lower levels lose the map": ("lighting-shifts", without_map_below_first),
}
HARMLESS = {
    "unchanged": lambda scene: scene,
    "rounded again": of_map(finer),
    "WebP 90": of_map(lambda rgb: rgb, format="webp", quality=90),
    "WebP 75": of_map(lambda rgb: rgb, format="webp", quality=75),
    "JPEG 90": of_map(lambda rgb: rgb, format="jpeg", quality=90),
}
