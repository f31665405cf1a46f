import zlib

import numpy as np
import pytest
from fbx_files import Deflated, Fbx, layer, properties, reals, record, whole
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

from polykiln.formats.placing import mapping_of, placed_meshes
from polykiln.formats.reading import read_scene, referenced_files

BLENDER = "Blender (stable FBX IO) - 4.2.0 - 5.12.3"


def dressed():
    file = Fbx()
    node = file.node("crate", myWeight=2.5, myTag="wood")
    file.mesh(
        node,
        layer("Normal", "Normals", reals([[0, 0, 1]] * 7)),
        layer("UV", "UV", reals([[0, 0.25]] * 7), name="map1"),
        layer("UV", "UV", reals([[0, 1]] * 4 + [[1, 1]] * 3), name="decals", number=1),
        layer("Color", "Colors", reals([[1, 0.5, 0, 1]] * 7)),
        layer("Material", "Materials", whole([0, 1]), "ByPolygon"),
        vertices=[*SQUARE, [2, 0, 0]],
        faces=[(0, 1, 2, 3), (1, 4, 2)],
    )
    file.material(node, "glass", DiffuseColor=(1, 0.5, 0), TransparencyFactor=0.75, TransparentColor=(1, 1, 1))
    label = file.material(node, "label", DiffuseColor=(0.2, 0.2, 0.2))
    png = image_file([[[1, 2, 3]]])
    file.texture(label, "DiffuseColor", "gone\\a.png", png, UVSet="decals", Scaling=(2, 3, 1), Translation=(0.5, 0, 0))
    return file


SAVED_AS = {
    "binary": Fbx.binary,
    "text": Fbx.text,
    "text from Windows": lambda file: "\ufeff" + file.text().replace("\n", "\r\n\r\n\t"),
}


@pytest.mark.parametrize("habit", SAVED_AS)
def test_polygons_attributes_materials_and_an_embedded_texture(tmp_path, habit):
    scene = read(tmp_path / "A.FBX", SAVED_AS[habit](dressed()))
    (node,), (mesh,), (glass, label) = scene.nodes, scene.meshes, scene.materials
    assert (node.name, node.extras) == ("crate", {"myWeight": 2.5, "myTag": "wood"})
    assert mesh.face_starts.tolist() == [0, 4, 7] and mesh.material_ids.tolist() == [0, 1]
    assert mesh.normals.indices is None and mesh.normals.values.tolist() == [[0, 0, 1]] * 5
    assert at_corners(mesh, mesh.uv_sets[0]).tolist() == [[0, 0.75]] * 7
    assert at_corners(mesh, mesh.uv_sets[1]).tolist() == [[0, 0]] * 4 + [[1, 0]] * 3
    assert_allclose(at_corners(mesh, mesh.colors)[0], [1, 0.214, 0], atol=1e-3)
    assert (glass.base_color, glass.alpha_mode, glass.metallic) == ((1, 0.5, 0, 0.25), "blend", 0)
    assert (label.base_color, colors_of(label), label.base_color_texture.uv_set) == ((1, 1, 1, 1), [1, 2, 3], 1)
    assert_allclose(mapping_of(label.base_color_texture).apply(np.array([[1, 0.75]])), [[2.5, 0.25]])


def test_units_axes_pivots_and_geometric_transforms(tmp_path):
    file = Fbx(centimetres=2.54, up="z")
    parent = file.node(Lcl_Rotation=(0, 0, 90), RotationPivot=(1, 0, 0), GeometricTranslation=(0, 0, 5))
    file.link(file.mesh(parent), file.node("child", parent, Lcl_Scaling=(2, 2, 2)))
    first, second = (mesh.positions / 0.0254 for mesh in placed_meshes(read(tmp_path / "a.fbx", file.binary())))
    # A geometric transform moves the node's own mesh, and not its children.
    assert_allclose(first, [[1, 5, 1], [1, 5, 0], [0, 5, 0], [0, 5, 1]], atol=1e-5)
    assert_allclose(second, [[1, 0, 1], [1, 0, -1], [-1, 0, -1], [-1, 0, 1]], atol=1e-5)


@pytest.mark.parametrize("creator", ["", BLENDER])
@pytest.mark.parametrize(("axis", "mirror"), [("FrontAxisSign", [1, 1, -1]), ("CoordAxisSign", [-1, 1, 1])])
def test_a_left_handed_file_stays_upright_with_its_fronts_in_front(tmp_path, creator, axis, mirror):
    file, corners = Fbx(creator=creator, **{axis: -1}), np.array([[0, 0, 1], [2, 0, 1], [0, 3, 1]])
    normals = layer("Normal", "Normals", reals([[0, 0, 1]] * 3))
    file.mesh(file.node(Lcl_Translation=(1, 2, 3)), normals, vertices=corners, faces=[(0, 1, 2)])
    (mesh,) = placed_meshes(read(tmp_path / "a.fbx", file.binary()))
    assert_allclose(mesh.positions, np.add(corners, [1, 2, 3]) * mirror, atol=1e-6)
    first, second, third = mesh.positions[mesh.corners]
    assert_allclose(
        [np.cross(second - first, third - first) / 6, mesh.normals.values[0]], [[0, 0, mirror[2]]] * 2, 0, 1e-6
    )


def test_instances_keep_their_own_materials_and_far_vertices_their_digits(tmp_path):
    file, vertices = Fbx(), SQUARE.astype(float) * 0.01 + 500_000
    nodes = [file.node(name) for name in "ab"]
    file.link(file.mesh(nodes[0], layer("Material", "Materials", whole([0]), "AllSame"), vertices=vertices), nodes[1])
    for node, name in zip(nodes, ("red", "blue"), strict=True):
        file.material(node, name)
    scene = read(tmp_path / "a.fbx", file.binary())
    assert [scene.materials[mesh.material_ids[0]].name for mesh in scene.meshes] == ["red", "blue"]
    assert_allclose(world_triangles(scene).max(axis=(0, 1)), vertices[2], atol=1e-7, rtol=0)


def test_tiles_are_found_beside_the_model_and_a_missing_texture_is_named(tmp_path):
    tiles = [saved(tmp_path / f"textures/SKIN.100{n}.png", image_file([[n]])) for n in (1, 2)]
    file = Fbx()
    node = file.node()
    uvs = layer("UV", "UV", reals([[0.5, 0.5]] * 3 + [[1.5, 0.5]] * 3))
    file.mesh(node, uvs, faces=[(0, 1, 2), (0, 2, 3)])
    file.texture(material := file.material(node), "DiffuseColor", "D:\\job\\skin.1001.png")
    file.texture(material, "NormalMap", "lost normal.png")
    scene = read(tmp_path / "a.fbx", file.text())
    assert [colors_of(scene.materials[each]) for each in scene.meshes[0].material_ids] == [[1], [2]]
    assert scene.warnings == ("The texture 'lost normal.png' was not found, or is empty. Put it beside the model.",)
    assert set(referenced_files(tmp_path / "a.fbx")) == {*tiles, tmp_path / "lost normal.png"}


@pytest.mark.parametrize(
    ("creator", "turn", "scale"),
    [
        ("FBX SDK/FBX Plugins version 2020.1", 90, (2, 4, 1)),
        (BLENDER, -np.pi / 2, (0.5, 0.25, 1)),
    ],
)
def test_a_tiling_texture_means_what_its_exporter_meant(tmp_path, creator, turn, scale):
    file = Fbx(creator=creator)
    node = file.node()
    file.mesh(node, layer("UV", "UV", reals(SQUARE[:, :2])))
    placed = {"Translation": (5, 0, 0), "Rotation": (0, 0, turn), "Scaling": scale}
    file.texture(file.material(node), "DiffuseColor", "a.png", image_file([[7]]), **placed)
    texture = read(tmp_path / "a.fbx", file.binary()).materials[0].base_color_texture
    # With v up, (1, 1) is scaled to (2, 4), turned to (-4, 2) and moved to (1, 2).
    assert_allclose(mapping_of(texture).apply(np.array([[1, 0]])), [[1, -1]], atol=1e-5)


def test_a_skin_follows_its_take_and_loose_vertices_stay(tmp_path):
    file = Fbx(centimetres=50.0)
    bone = file.add("Model", "bone", "LimbNode", properties(Lcl_Translation=(0, 1, 0)), to=0)
    skin = file.add("Deformer", "", "Skin", to=file.mesh(file.node()))
    up, down = np.eye(4), np.eye(4)
    up[3, 1], down[3, 1] = 1, -1
    lists = [record("Indexes", whole([2, 3])), record("Weights", reals([0.5, 1]))]
    matrices = [record("Transform", reals(down)), record("TransformLink", reals(up))]
    file.link(bone, file.add("Deformer", "", "Cluster", *lists, *matrices, to=skin))
    file.take(bone, "Lcl Rotation", "Z", [0, 1], [0, 90])
    scene = read(tmp_path / "a.fbx", file.binary())
    for each in (scene, read_scene(written(scene, tmp_path / "a.glb"))):
        assert each.rig.clips[0].name == "wave"
        assert_allclose(animated_positions(each, 1) * 2, [[0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 1, 0]], atol=1e-5)


def test_a_blend_shape_follows_its_take(tmp_path):
    file = Fbx(centimetres=50.0)
    deformer = file.add("Deformer", "", "BlendShape", to=file.mesh(file.node()))
    weights = (properties(DeformPercent=25.0), record("FullWeights", reals([100])))
    channel = file.add("Deformer", "face.smile", "BlendShapeChannel", *weights, to=deformer)
    file.add(
        "Geometry", "smile", "Shape", record("Indexes", whole([1])), record("Vertices", reals([0, 0, 4])), to=channel
    )
    file.take(channel, "DeformPercent", "DeformPercent", [0, 2], [0, 100])
    scene = read(tmp_path / "a.fbx", file.text())
    assert [(morph.name, morph.default_weight) for morph in scene.meshes[0].morphs] == [("smile", 0.25)]
    assert_allclose(animated_positions(scene, 1)[:, 2], [0, 1, 0, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("creator", "full_weights", "heights"),
    [("", [50], [0, 8, 8, 0]), (BLENDER, [100, 25], [0, 4, 1, 0])],
    ids=["whole at half way", "masked by a vertex group"],
)
def test_a_blend_shapes_full_weights_count(tmp_path, creator, full_weights, heights):
    file = Fbx(creator=creator)
    deformer = file.add("Deformer", "", "BlendShape", to=file.mesh(file.node()))
    channel = file.add("Deformer", "a", "BlendShapeChannel", record("FullWeights", reals(full_weights)), to=deformer)
    offsets = record("Indexes", whole([1, 2])), record("Vertices", reals([0, 0, 4] * 2))
    file.add("Geometry", "a", "Shape", *offsets, to=channel)
    assert read(tmp_path / "a.fbx", file.binary()).meshes[0].morphs[0].positions[:, 2].tolist() == heights


def test_what_ufbx_had_to_guess_is_told(tmp_path):
    file = Fbx()
    file.mesh(file.node(), layer("Normal", "Normals", reals([[0, 0, 1]] * 4)))
    file.objects.append(file.objects[0])
    assert read(tmp_path / "a.fbx", file.binary()).warnings == (
        "Some objects share an ID, so parts of the model may look wrong.",
    )


def test_stored_tangents_take_their_sign_from_the_binormals(tmp_path):
    file = Fbx()
    file.mesh(
        file.node(),
        layer("Normal", "Normals", reals([[0, 0, 1]] * 4)),
        layer("UV", "UV", reals(SQUARE[:, :2])),
        layer("Tangent", "Tangents", reals([[0, 1, 0]] * 4)),
        layer("Binormal", "Binormals", reals([[-1, 0, 0]] * 2 + [[1, 0, 0]] * 2)),
        record(
            "Layer",
            0,
            *(
                record("LayerElement", record("Type", f"LayerElement{kind}"), record("TypedIndex", 0))
                for kind in ("Normal", "UV", "Tangent", "Binormal")
            ),
        ),
    )
    mesh = read(tmp_path / "a.fbx", file.binary()).meshes[0]
    assert mesh.tangents.values[mesh.tangents.rows(mesh.corners)].tolist() == [[0, 1, 0, 1]] * 2 + [[0, 1, 0, -1]] * 2


def test_creases(tmp_path):
    file = Fbx()
    sharpness = layer("EdgeCrease", "EdgeCrease", reals([0, 0.25, 0, 0]), "ByEdge")
    file.mesh(file.node(), record("Edges", whole(range(4))), sharpness)
    creases = read(tmp_path / "a.fbx", file.binary()).meshes[0].creases
    assert (creases.edges.tolist(), creases.edge_sharpness.tolist()) == ([[1, 2]], [2.5])


def test_a_node_cycle_is_refused(tmp_path):
    file = Fbx()
    first = file.node(parent=None)
    file.link(first, file.node(parent=first))
    file.mesh(first)
    assert "cycle" in refusal(tmp_path / "a.fbx", file.text())


@pytest.mark.parametrize("save", [Fbx.binary, Fbx.text])
def test_a_file_that_is_cut_short_is_refused(tmp_path, save):
    whole_file = save(dressed())
    for length in (len(whole_file) // 2, len(whole_file) - 40):
        assert "cut short" in refusal(tmp_path / "a.fbx", whole_file[:length])


def test_a_small_file_that_inflates_to_gigabytes_is_refused(tmp_path):
    deflater = zlib.compressobj()
    first, later = (deflater.compress(bytes(3 << 20)) + deflater.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    file = Fbx()
    file.mesh(file.node(), vertices=Deflated((3 << 30) // 8, first + later * 1023 + deflater.flush()))
    assert "too much memory" in refusal(tmp_path / "a.fbx", file.binary())


@pytest.mark.parametrize("frame", [4, 9])
def test_a_real_character_matches_its_reference_poses(corpus, frame):
    lines = (corpus / f"rigged/kenney_character_frame{frame}.obj").read_text().splitlines()
    expected = np.array([line.split()[1:] for line in lines if line.startswith("v ")], float) / 100
    posed = animated_positions(read_scene(corpus / "rigged/kenney_character.fbx"), frame / 24)
    assert np.linalg.norm(posed - expected, axis=1).max() < 1e-3 * np.ptp(expected[:, 1])


def test_bones_that_hold_no_weight_are_joints_too(corpus):
    scene = read_scene(corpus / "rigged/kenney_character.fbx")
    (skeleton,) = scene.rig.skeletons
    assert len(skeleton.joints) == 58
    assert "Head_end" in {scene.nodes[joint].name for joint in skeleton.joints}
