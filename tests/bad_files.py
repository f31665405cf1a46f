"""Small files that would cost gigabytes, or for ever, if they were believed."""

import io
import struct
import zipfile
import zlib

import numpy as np
from fbx_files import Deflated, Fbx, layer, reals
from model_files import SQUARE, TRIANGLE, Gltf, binary_stl, ply

TWO_BILLION = 2_000_000_000
USD_QUAD = """point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
int[] faceVertexCounts = [4]
int[] faceVertexIndices = [0, 1, 2, 3]
"""


def textured_usd(texture):
    return f"""#usda 1.0
def Mesh "part" (prepend apiSchemas = ["MaterialBindingAPI"]) {{
    {USD_QUAD}
    texCoord2f[] primvars:st = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = "vertex")
    rel material:binding = </paint>
}}
def Material "paint" {{
    token outputs:surface.connect = </paint/surface.outputs:surface>
    def Shader "surface" {{
        uniform token info:id = "UsdPreviewSurface"
        color3f inputs:diffuseColor.connect = </paint/map.outputs:rgb>
        token outputs:surface
    }}
    def Shader "map" {{
        uniform token info:id = "UsdUVTexture"
        asset inputs:file = @{texture}@
        float3 outputs:rgb
    }}
}}
"""


def textured_fbx(texture, content=None, name="part"):
    file = Fbx()
    node = file.node(name)
    file.mesh(node, layer("UV", "UV", reals(SQUARE[:, :2])))
    file.texture(file.material(node, name), "DiffuseColor", texture, content)
    return file.binary()


def textured_gltf(image):
    """`image` is a file's bytes, or its address."""
    file = Gltf(SQUARE, [0, 1, 2, 0, 2, 3])
    file.primitive["attributes"]["TEXCOORD_0"] = file.accessor(SQUARE[:, :2])
    file.primitive["material"] = 0
    if isinstance(image, bytes):
        file.texture(image)
    else:
        file.add("textures", {"source": file.add("images", {"uri": image})})
    file.json["materials"] = [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}]
    return file


def package(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def deflated_zeros(block_size, blocks):
    """Made without compressing them all."""
    deflater = zlib.compressobj()
    first, later = (deflater.compress(bytes(block_size)) + deflater.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    checksum = (block_size * blocks % 65_521) << 16 | 1
    return first + later * (blocks - 1) + deflater.flush()[:-4] + checksum.to_bytes(4)


def black_png(side):
    """A valid RGBA file, a thousandth of its pixels' size."""
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0),
        b"IDAT" + deflated_zeros((4 * side + 1) * 16, side // 16),
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(each) - 4).to_bytes(4) + each + zlib.crc32(each).to_bytes(4) for each in chunks
    )


def gltf_claiming(count, has_data=True):
    file = Gltf()
    file.json["accessors"][0]["count"] = count
    if not has_data:
        del file.json["accessors"][0]["bufferView"]
    return file.glb()


def fbx_claiming(count):
    file = Fbx()
    file.mesh(file.node(), vertices=Deflated(count, zlib.compress(bytes(96))))
    return file.binary()


def usdc_claiming(count, folder):
    from pxr import Sdf

    source = Sdf.Layer.CreateAnonymous(".usda")
    source.ImportFromString(f'#usda 1.0\ndef Mesh "part" {{\n{USD_QUAD}}}')
    source.Export(str(folder / "sound.usdc"))
    data, points = (folder / "sound.usdc").read_bytes(), SQUARE.tobytes()
    assert struct.pack("<Q", 4) + points in data
    return data.replace(struct.pack("<Q", 4) + points, struct.pack("<Q", count) + points)


def gltf_cycle():
    file = Gltf()
    file.json["nodes"] = [{"mesh": 0, "children": [1]}, {"children": [0]}]
    return file.glb()


def fbx_cycle():
    file = Fbx()
    first = file.node(parent=None)
    file.link(first, file.node(parent=first))
    file.mesh(first)
    return file.binary()


def usd_doubling(depth):
    """Each prim holds two copies of the next."""
    pairs = (
        f'class "p{n}" {{\n' + "".join(f'def "{c}" (references = </p{n + 1}>) {{}}\n' for c in "ab") + "}\n"
        for n in range(depth)
    )
    return f'#usda 1.0\ndef "top" (references = </p0>) {{}}\n{"".join(pairs)}class Mesh "p{depth}" {{\n{USD_QUAD}}}'


def ply_claiming(encoding, count):
    return ply(encoding).replace(b"vertex 4", f"vertex {count}".encode())


def stl_claiming(count):
    return binary_stl([np.array(TRIANGLE)], count=count)
