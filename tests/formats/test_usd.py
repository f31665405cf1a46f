import importlib.util
import zipfile

import numpy as np
import pytest
from model_files import (
    SQUARE,
    animated_positions,
    at_corners,
    colors_of,
    image_file,
    read,
    refusal,
    saved,
    world_triangles,
    written,
)
from numpy.testing import assert_allclose

from polykiln.formats.images import decode_image
from polykiln.formats.placing import mapping_of, placed_meshes
from polykiln.formats.reading import read_scene, referenced_files

POINTS = "point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]\n"
QUAD = POINTS + "int[] faceVertexCounts = [4]\nint[] faceVertexIndices = [0, 1, 2, 3]\n"
PAIR = POINTS + "int[] faceVertexCounts = [3, 3]\nint[] faceVertexIndices = [0, 1, 2, 0, 2, 3]\n"
BOUND = 'prepend apiSchemas = ["MaterialBindingAPI"]'
TWO_TILES = """texCoord2f[] primvars:st = [(0.5, 0.25), (1.5, 0.25)] (interpolation = "faceVarying")
int[] primvars:st:indices = [0, 0, 0, 1, 1, 1]
"""


def stage(*prims, header="metersPerUnit = 1"):
    return f"#usda 1.0\n(\n{header}\n)\n" + "".join(prims)


def prim(kind, name, *body, metadata="", specifier="def"):
    return f'{specifier} {kind} "{name}" (\n{metadata}\n)\n{{\n' + "\n".join(body) + "\n}\n"


def moved(translation):
    return f'double3 xformOp:translate = {translation}\nuniform token[] xformOpOrder = ["xformOp:translate"]'


def shader(name, kind, *body):
    return prim("Shader", name, f'uniform token info:id = "{kind}"', *body)


def material(inputs, *shaders):
    surface = shader("surface", "UsdPreviewSurface", inputs, "token outputs:surface")
    return prim(
        "Material", "paint", "token outputs:surface.connect = </paint/surface.outputs:surface>", surface, *shaders
    )


def textured(file_name):
    texture = shader("map", "UsdUVTexture", f"asset inputs:file = @{file_name}@", "float3 outputs:rgb")
    mesh = prim("Mesh", "part", PAIR, TWO_TILES, "rel material:binding = </paint>", metadata=BOUND)
    return stage(mesh, material("color3f inputs:diffuseColor.connect = </paint/map.outputs:rgb>", texture))


@pytest.mark.parametrize(("mark", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_units_and_the_up_axis(tmp_path, mark, ending):
    text = stage(prim("Xform", "top", moved((0, 0, 3)), prim("Mesh", "part", QUAD)), header='upAxis = "Z"')
    (mesh,) = placed_meshes(read(tmp_path / "A.USD", mark + text.replace("\n", ending)))
    # USD's default unit is the centimetre.
    assert_allclose(mesh.positions * 100, [[0, 3, 0], [1, 3, 0], [1, 3, -1], [0, 3, -1]], atol=1e-5)


def test_holes_orientation_primvars_and_creases(tmp_path):
    more = """uniform token orientation = "leftHanded"
    int[] holeIndices = [0]
    color3f[] primvars:displayColor = [(1, 0, 0), (0, 0.5, 0)] (interpolation = "uniform")
    normal3f[] normals = [(0, 0, -1), (0, 0, -1), (0, 0, -1), (0, -1, 0)]
    int[] creaseIndices = [0, 2, 3]\nint[] creaseLengths = [3]\nfloat[] creaseSharpnesses = [2.5]
    int[] cornerIndices = [3]\nfloat[] cornerSharpnesses = [99]
    custom string userProperties:tag = "door"
    """
    scene = read(tmp_path / "a.usda", stage(prim("Mesh", "part", PAIR, TWO_TILES, more)))
    (mesh,) = scene.meshes
    assert mesh.corners.tolist() == [3, 2, 0] and scene.nodes[0].extras == {"tag": "door"}
    assert at_corners(mesh, mesh.normals)[0].tolist() == [0, -1, 0]
    assert at_corners(mesh, mesh.colors).tolist() == [[0, 0.5, 0]] * 3
    assert at_corners(mesh, mesh.uv_sets[0]).tolist() == [[1.5, 0.75]] * 3
    assert mesh.creases.edges.tolist() == [[0, 2], [2, 3]] and mesh.creases.edge_sharpness.tolist() == [2.5, 2.5]
    assert (mesh.creases.vertices.tolist(), mesh.creases.vertex_sharpness.tolist()) == ([3], [10])


def test_instances_share_a_mesh_and_only_what_renders_is_read(tmp_path):
    shared = "instanceable = true\nreferences = </kit>"
    instancer = """rel prototypes = [</crowd/kinds/one>]\nint[] protoIndices = [0, 0, 0]\nint64[] invisibleIds = [1]
    point3f[] positions = [(30, 0, 0), (40, 0, 0), (50, 0, 0)]\nfloat3[] scales = [(1, 1, 1), (1, 1, 1), (2, 2, 2)]"""
    kinds = prim("Scope", "kinds", prim("Xform", "one", moved((1, 0, 0)), prim("Mesh", "part", QUAD)))
    text = stage(
        prim("Xform", "kit", prim("Mesh", "part", QUAD), specifier="class"),
        *(prim("Xform", f"copy{x}", moved((x, 0, 0)), metadata=shared) for x in (10, 20)),
        prim("PointInstancer", "crowd", instancer, kinds),
        prim("Xform", "hidden", 'token visibility = "invisible"', prim("Mesh", "part", QUAD)),
        prim("Mesh", "standin", QUAD, 'uniform token purpose = "proxy"'),
        prim("Mesh", "off", QUAD, metadata="active = false"),
    )
    scene = read(tmp_path / "a.usda", text)
    assert [mesh.positions[1, 0] for mesh in placed_meshes(scene)] == [11, 21, 32, 54] and len(scene.meshes) == 2
    assert scene.warnings == ("Invisible prims, proxies and guides were left out.",)


def test_a_subset_with_a_preview_surface(tmp_path):
    saved(tmp_path / "Packed Map.png", image_file([[[10, 20, 30, 40]]]))
    inputs = """color3f inputs:diffuseColor = (1, 0.5, 0)\nfloat inputs:opacityThreshold = 0.25
    float inputs:roughness.connect = </paint/map.outputs:a>\nfloat inputs:metallic.connect = </paint/map.outputs:r>"""
    texture = """asset inputs:file = @/gone/packed map.png@\nfloat outputs:a\nfloat outputs:r
    float4 inputs:scale = (2, 1, 1, -1)\nfloat4 inputs:bias = (0, 0, 0, 1)\ntoken inputs:wrapS = "mirror"
    float2 inputs:st.connect = </paint/turn.outputs:result>"""
    turn = """float inputs:rotation = 90\nfloat2 inputs:scale = (2, 3)\nfloat2 inputs:translation = (5, 0)
    float2 inputs:in.connect = </paint/uvs.outputs:result>\nfloat2 outputs:result"""
    shaders = [
        shader("map", "UsdUVTexture", texture),
        shader("turn", "UsdTransform2d", turn),
        shader("uvs", "UsdPrimvarReader_float2", 'string inputs:varname = "more"\nfloat2 outputs:result'),
    ]
    faces = 'uniform token familyName = "materialBind"\nint[] indices = [1]\nrel material:binding = </paint>'
    subset = prim("GeomSubset", "half", faces, metadata=BOUND)
    mesh = prim("Mesh", "part", PAIR, TWO_TILES, TWO_TILES.replace(":st", ":more"), subset)
    scene = read(tmp_path / "a.usda", stage(mesh, material(inputs, *shaders)))
    (paint,), texture = scene.materials, scene.materials[0].metallic_roughness_texture
    assert scene.meshes[0].material_ids.tolist() == [-1, 0] and not scene.warnings
    assert (paint.base_color, paint.alpha_mode, paint.alpha_cutoff) == ((1, 0.5, 0, 1), "mask", 0.25)
    assert decode_image(texture.image)[0, 0, 1:].tolist() == [215, 20]
    assert (texture.uv_set, texture.wrap) == (1, ("mirror", "repeat"))
    # With v up, (1, 1) is scaled to (2, 3), turned to (-3, 2) and moved to (2, 2).
    assert_allclose(mapping_of(texture).apply(np.array([[1, 0]])), [[2, -1]], atol=1e-6)


def test_a_package_holds_layers_and_tiles_and_nothing_is_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.usdz", "w") as package:
        package.writestr("root.usda", stage(header="subLayers = [@parts/b.usda@]"))
        package.writestr("parts/b.usda", textured("../../skin.<UDIM>.png"))
        for number in (1, 2):
            package.writestr(f"../skin.100{number}.png", image_file([[number]]))
    scene = read_scene(tmp_path / "a.usdz")
    assert [colors_of(scene.materials[each]) for each in scene.meshes[0].material_ids] == [[1], [2]]
    assert list(tmp_path.iterdir()) == [tmp_path / "a.usdz"] and not list(tmp_path.parent.glob("*.png"))


def test_layers_are_found_as_textures_are_and_changes_to_their_links_are_seen(tmp_path):
    layer = saved(tmp_path / "parts/b.usda", textured("one.png"))
    saved(tmp_path / "parts/one.png", image_file([[7]]))
    scene = read(tmp_path / "a.usda", stage(header="subLayers = [@C:/job/Parts/B.usda@, @lost.usda@]"))
    assert colors_of(scene.materials[0]) == [7] and ["'lost.usda'" in each for each in scene.warnings] == [True]
    assert set(referenced_files(tmp_path / "a.usda")) == {layer, tmp_path / "lost.usda", tmp_path / "parts/one.png"}
    saved(layer, textured("other.png"))
    assert tmp_path / "parts/other.png" in referenced_files(tmp_path / "a.usda")


def test_a_lost_layer_with_the_models_own_name_is_not_the_model(tmp_path):
    scene = read(tmp_path / "a.usda", stage(prim("Mesh", "part", QUAD), header="subLayers = [@/gone/a.usda@]"))
    assert ["'/gone/a.usda' was not found" in each for each in scene.warnings] == [True]
    assert "cycle" in refusal(tmp_path / "a.usda", stage(header="subLayers = [@./a.usda@]"))


def test_paths_shaped_like_a_network_share_are_not_followed(tmp_path):
    """Two slashes lead to a local file here, so following one would show."""
    layer = saved(tmp_path / "elsewhere/b.usda", stage(prim("Mesh", "far", QUAD)))
    image = saved(tmp_path / "elsewhere/b.png", image_file([[7]]))
    near = saved(tmp_path / "job/near.usda", textured(f"/{image.as_posix()}"))
    layers = f'subLayers = [@/{layer.as_posix()}@, @`"/{layer.as_posix()}"`@, @{near.name}@]'
    scene = read(tmp_path / "job/a.usda", stage(header=layers))
    assert [node.name for node in scene.nodes] == ["part"] and scene.materials[0].base_color_texture is None


def test_a_skin_and_a_blend_shape_follow_their_animation(tmp_path):
    def raised(y):
        return f"((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, {y}, 0, 1))"

    bones = f"""uniform token[] joints = ["hip", "hip/knee"]\nrel skel:animationSource = </rig/kick>
    uniform matrix4d[] bindTransforms = [{raised(0)}, {raised(1)}]
    uniform matrix4d[] restTransforms = [{raised(0)}, {raised(1)}]"""
    kick = """uniform token[] joints = ["hip/knee"]\nfloat3[] translations = [(0, 1, 0)]\nhalf3[] scales = [(1, 1, 1)]
    quatf[] rotations.timeSamples = {0: [(1, 0, 0, 0)], 24: [(0.70710678, 0, 0, 0.70710678)]}
    uniform token[] blendShapes = ["dent"]\nfloat[] blendShapeWeights.timeSamples = {0: [0], 24: [0.5]}"""
    skin = """rel skel:skeleton = </rig/bones>\nuniform token[] skel:joints = ["hip/knee", "hip"]
    int[] primvars:skel:jointIndices = [1, 1, 0, 0] (interpolation = "vertex")
    float[] primvars:skel:jointWeights = [1, 1, 1, 1] (interpolation = "vertex")
    uniform token[] skel:blendShapes = ["dent"]\nrel skel:blendShapeTargets = </rig/body/dent>"""
    dent = prim("BlendShape", "dent", "uniform vector3f[] offsets = [(0, 0, 4)]\nuniform int[] pointIndices = [1]")
    api = 'prepend apiSchemas = ["SkelBindingAPI"]'
    members = (prim("Mesh", "body", QUAD, skin, dent, metadata=api), prim("Skeleton", "bones", bones, metadata=api))
    scene = read(tmp_path / "a.usda", stage(prim("SkelRoot", "rig", *members, prim("SkelAnimation", "kick", kick))))
    for each in (scene, read_scene(written(scene, tmp_path / "a.glb"))):
        assert_allclose(animated_positions(each, 0), SQUARE, atol=1e-5)
        assert_allclose(animated_positions(each, 1), [[0, 0, 0], [1, 0, 2], [0, 2, 0], [0, 1, 0]], atol=1e-5)


def test_a_skinned_mesh_is_written_upright_for_readers_that_skip_skins(tmp_path):
    identity = "[((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))]"
    bones = f'uniform token[] joints = ["hip"]\nuniform matrix4d[] bindTransforms = {identity}\n'
    bones += f"uniform matrix4d[] restTransforms = {identity}"
    skin = "rel skel:skeleton = </rig/bones>\nint[] primvars:skel:jointIndices = [0]\n"
    skin += "float[] primvars:skel:jointWeights = [1]"
    body = prim("Mesh", "body", QUAD, skin, metadata='prepend apiSchemas = ["SkelBindingAPI"]')
    scene = read(
        tmp_path / "a.usda",
        stage(prim("SkelRoot", "rig", body, prim("Skeleton", "bones", bones)), header='upAxis = "Z"'),
    )
    again = read_scene(written(scene, tmp_path / "a.glb"))
    assert again.meshes[0].skin
    for mesh in (again.meshes[0], *placed_meshes(again)):
        assert_allclose(mesh.positions * 100, [[0, 0, 0], [1, 0, 0], [1, 0, -1], [0, 0, -1]], atol=1e-5)


def test_an_animated_root_is_converted_like_a_still_one(tmp_path):
    rising = moved("{0: (0, 0, 0), 48: (0, 0, 200)}").replace("translate =", "translate.timeSamples =")
    scene = read(tmp_path / "a.usda", stage(prim("Mesh", "lift", QUAD, rising), header='upAxis = "Z"'))
    assert_allclose(animated_positions(scene, 1)[2], [0.01, 1, -0.01], atol=1e-6)
    assert_allclose(world_triangles(scene)[:, :, 1], 0, atol=1e-9)


def nested_instancers(depth):
    many = f"int[] protoIndices = {[0] * 200}\npoint3f[] positions = {[(0, 0, 0)] * 200}\nrel prototypes = <inner>"
    return prim("PointInstancer", "inner", many, nested_instancers(depth - 1)) if depth else prim("Mesh", "inner", QUAD)


FAULTS = {
    "cycle: one includes": stage(prim("Xform", "a", prim("Xform", "b", metadata="references = </a>"))),
    "cycle: one is its own": stage(prim("PointInstancer", "a", "rel prototypes = </a>")),
    "limit is 1,000,000": stage(nested_instancers(5)),
    "out of range": stage(prim("Mesh", "a", QUAD.replace("2, 3]", "2, 9]"))),
    "do not match": stage(prim("Mesh", "a", QUAD.replace("[4]", "[2000000000]"))),
    "is damaged: USD says": stage(prim("Mesh", "a", QUAD))[:-20],
    "no meshes. The layer 'lost.usda'": stage(header="subLayers = [@lost.usda@]"),
}


@pytest.mark.parametrize("words", FAULTS)
def test_faults_are_named(tmp_path, words):
    assert words in refusal(tmp_path / "a.usda", FAULTS[words])


def test_without_the_extra_the_message_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert 'pip install "polykiln[usd]"' in refusal(tmp_path / "a.usda", stage())
