import json
from dataclasses import replace

import numpy as np
import pytest
from bad_files import textured_usd
from built_assets import Asset
from fbx_files import Fbx, layer, reals
from model_files import at_corners, read, refusal, saved, written
from opensubdiv_oracle import CUBE_FACES, CUBE_POINTS, cage, cube, grid
from rigged_scenes import arm, tube

import polykiln
from polykiln.cli.main import run
from polykiln.core.mesh import Attribute, Morph, Rules
from polykiln.core.scene import Node, Scene
from polykiln.formats.images import encode_image
from polykiln.formats.reading import read_scene
from polykiln.geometry.subdivision.uniform import subdivide
from polykiln.geometry.triangulate import as_polymesh, triangulate
from polykiln.pipeline.expanding.cages import cage_of

CUBE = "".join(f"v {x} {y} {z}\n" for x, y, z in CUBE_POINTS)
CUBE += "".join("f {} {} {} {}\n".format(*np.add(face, 1)) for face in CUBE_FACES)
SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n"
SQUARE += "t interpolateboundary 1/0/0 1\n"
QUICK = {"lods": 1, "texture_size": 64, "maps": "normal", "device": "cpu", "no_cache": True}


def near(one, other, tolerance=1e-4):
    np.testing.assert_allclose(one, other, atol=tolerance, rtol=0)


def corners_of(mesh):
    return mesh.positions[mesh.corners]


def scene_of(mesh):
    return Scene((Node("part", mesh=0),), (mesh,))


@pytest.fixture
def converted(capsys):
    def convert(source, *flags, name="out.obj"):
        assert run(["convert", str(source), str(source.with_name(name)), "--json", *map(str, flags)]) == 0
        convert.warnings = " ".join(json.loads(capsys.readouterr().out)["warnings"])
        return read_scene(source.with_name(name)).meshes[0]

    return convert


def flat_map(path, value, dtype=np.float32):
    return saved(path, encode_image(np.tile(np.array(value, dtype), (4, 4, 1)), path.suffix))


def displaced_obj(folder, statement, body=SQUARE):
    saved(folder / "cage.mtl", f"newmtl skin\n{statement}\n")
    return saved(folder / "cage.obj", f"mtllib cage.mtl\nusemtl skin\n{body}")


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".fbx"])
def test_convert_writes_refined_quads(tmp_path, converted, suffix):
    source = saved(tmp_path / "cage.obj", CUBE + "t crease 2/1/0 0 1 1.5\nt corner 1/1/0 7 10\n")
    mesh = converted(source, "--subdivide", 2, "--limit", name=f"out{suffix}")
    assert set(np.diff(mesh.face_starts)) == {4} and mesh.normals and not converted.warnings
    near(corners_of(mesh), corners_of(subdivide(cube({(0, 1): 1.5}, {7: 10}), 2, limit=True)))


def test_tags_are_read_however_the_file_was_saved(tmp_path):
    tags = "t crease 4/2/0 0 1 2 3 1.5 99\nT\tCORNER 1/1/0 7 .5 # tip\nt hole 1/0/0 2\nt creasemethod 0/0/1 Chaikin"
    (mesh,) = read(tmp_path / "a.obj", "\ufeff" + (tags + "\n" + CUBE).replace("\n", "\r\n")).meshes
    assert mesh.creases.edges.tolist() == [[0, 1], [2, 3]] and mesh.creases.edge_sharpness.tolist() == [1.5, 10]
    assert (mesh.creases.vertices.tolist(), mesh.rules.holes.tolist(), mesh.rules.is_chaikin) == ([7], [2], True)


def test_tags_follow_their_objects(tmp_path):
    tags = "t crease 2/1/0 4 5 3\nt hole 1/0/0 3\n"
    first, second = read(
        tmp_path / "a.obj", f"o a\n{SQUARE}o b\n{CUBE.split('f')[0]}f 5 6 8 7\nf 9 11 12 10\nf 5 9 10 6\n{tags}"
    ).meshes
    assert first.creases is None and not len(first.rules.holes) and first.rules.boundary == "edge-and-corner"
    assert second.creases.edges.tolist() == [[0, 1]] and second.rules.holes.tolist() == [2]


@pytest.mark.parametrize(
    ("tag", "cause"),
    [
        ("crease 2/1/0 0 8 1", "from 0 to 7"),
        ("crease 2/1/0 0 7 1", "share no edge"),
        ("crease 2/1/0 0 1", "promises 3 values but has 2"),
        ("crease 0 1 2.5", "promises 0 values"),
        ("crease 2/1/0 0 1 1,5", "not a number"),
        ("corner 1/1/0 0 nan", "needs one sharpness"),
        ("hole 1/0/0 6", "faces from 0 to 5"),
        ("interpolateboundary 1/0/0 3", "needs one of 0, 1, 2"),
    ],
)
def test_a_bad_tag_is_named(tmp_path, tag, cause):
    message = refusal(tmp_path / "a.obj", f"{CUBE}t {tag}\n")
    assert tag in message and cause in message


@pytest.mark.parametrize("suffix", [".obj", ".fbx"])
def test_a_plain_convert_keeps_creases(tmp_path, converted, suffix):
    mesh = cage(CUBE_POINTS, CUBE_FACES[2:5], {(0, 4): 2.5}, {6: 0.75}, rules=Rules("edge-and-corner"))
    again = converted(written(scene_of(mesh), tmp_path / "cage.obj"), name=f"out{suffix}")
    near(corners_of(subdivide(again, 3)), corners_of(subdivide(mesh, 3)))
    converted(tmp_path / "cage.obj", name="out.glb")
    assert "cannot hold the creases" in converted.warnings


def usd_cube(more):
    return f"""#usda 1.0
(metersPerUnit = 1)
def Mesh "part" {{
    point3f[] points = {CUBE_POINTS}
    int[] faceVertexCounts = [4, 4, 4, 4, 4, 4]
    int[] faceVertexIndices = {np.ravel(CUBE_FACES).tolist()}
    {more}
}}"""


def test_usd_creases_and_holes_shape_the_surface(tmp_path, converted):
    more = "int[] holeIndices = [1]\nint[] creaseIndices = [0, 1, 3]\nint[] creaseLengths = [3]\n"
    source = saved(tmp_path / "a.usda", usd_cube(more + "float[] creaseSharpnesses = [1.5]"))
    expected = cube({(0, 1): 1.5, (1, 3): 1.5}, rules=Rules(holes=np.int32([1])))
    near(corners_of(converted(source, "--subdivide", 2)), corners_of(subdivide(expected, 2)))
    assert converted(source).face_count == 5


def test_usd_schemes_and_rules(tmp_path, converted):
    source = saved(tmp_path / "a.usda", usd_cube('uniform token subdivisionScheme = "bilinear"'))
    near(np.abs(converted(source, "--subdivide", 2).positions).max(axis=1), 1)
    stated = 'uniform token subdivisionScheme = "loop"\ntoken faceVaryingLinearInterpolation = "cornersPlus2"'
    rules = converted(saved(source, usd_cube(stated)), "--subdivide", 1).rules
    assert (rules.boundary, rules.linear_uvs) == ("edge-and-corner", "corners-plus2") and "Loop" in converted.warnings


@pytest.mark.parametrize("suffix", [".glb", ".ply"])
def test_a_cage_that_is_split_at_seams_holds_together(tmp_path, converted, suffix):
    uvs = Attribute(np.float32(np.random.default_rng(0).random((24, 2))), np.arange(24, dtype=np.int32))
    mesh = as_polymesh(triangulate(cube(uv_sets=(uvs,))))
    source = written(scene_of(mesh), tmp_path / f"cage{suffix}")
    assert len(read_scene(source).meshes[0].positions) == 24
    ours, expected = converted(source, "--subdivide", 2), subdivide(mesh, 2)
    near(corners_of(ours), corners_of(expected))
    near(at_corners(ours, ours.uv_sets[0]), at_corners(expected, expected.uv_sets[0]))


def test_borders_stay_apart_if_the_file_or_a_morph_says_so():
    points, quads = grid(1)
    pair = cage([*points, *np.add(points, (1, 0, 0))], [(0, 1, 3), (0, 3, 2), np.add(quads[0], 4)])
    assert len(cage_of(pair).positions) == 8
    assert len(cage_of(replace(pair, is_split=True)).positions) == 6
    parting = Morph("open", np.float32([[0, 0, 0]] * 4 + [[1, 0, 0]] * 4))
    assert len(cage_of(replace(pair, is_split=True, morphs=(parting,))).positions) == 8


@pytest.mark.parametrize(
    ("statement", "value", "flags", "move"),
    [
        ("disp -mm -1 4 h.png", [49151], [], (0, 0, 2)),
        ("disp h.png", [49151], [], (0, 0, 0.25)),
        ("disp -mm -1 4 h.png", [49151], ["--displacement-scale", 2], (0, 0, 1)),
        ("disp h.png", [49151], ["--displacement-midpoint", 1], (0, 0, -0.25)),
        ("disp h.exr", [-3.5], [], (0, 0, -3.5)),
        ("disp h.exr", [0.55] * 3, [], (0, 0, 0.05)),
        ("disp h.exr", [2, 0, 0], [], (0, 0, 2)),
        ("disp h.exr", [1, -2, 3], [], (1, -2, 3)),
    ],
)
def test_maps_move_the_cage(tmp_path, converted, statement, value, flags, move):
    flat_map(tmp_path / statement[-5:], value, np.uint16 if statement.endswith("png") else np.float32)
    mesh = converted(displaced_obj(tmp_path, statement), "--subdivide", 2, *flags)
    near(mesh.positions.min(axis=0), move)
    near(mesh.positions.max(axis=0), np.add(move, (1, 1, 0)))
    assert ("scale of 1" in converted.warnings) == ("-mm" not in statement) and "left out" not in converted.warnings


def test_a_map_does_nothing_unless_the_cage_is_subdivided(tmp_path, converted):
    flat_map(tmp_path / "h.exr", [2])
    near(converted(displaced_obj(tmp_path, "disp h.exr"), name="out.glb").positions[:, 2], 0)
    assert converted.warnings == "Displacement maps were left out. To apply them, add --subdivide."


def test_heights_are_in_the_files_unit(tmp_path, converted):
    flat_map(tmp_path / "h.exr", [2])
    near(converted(displaced_obj(tmp_path, "disp h.exr"), "--subdivide", 1, "--unit", "cm").positions[:, 2], 0.02)
    usd = textured_usd("h.exr").replace("color3f inputs:diffuseColor", "float inputs:displacement")
    usd = usd.replace("asset inputs:file", "float4 inputs:scale = (3, 3, 3, 3)\nasset inputs:file")
    near(converted(saved(tmp_path / "a.usda", usd), "--subdivide", 1).positions[:, 2], 0.06)
    fbx = Fbx(centimetres=1.0)
    node = fbx.node()
    fbx.mesh(node, layer("UV", "UV", reals([0, 0, 1, 0, 1, 1, 0, 1])))
    fbx.texture(fbx.material(node, DisplacementFactor=4.0), "DisplacementColor", "h.exr")
    near(converted(saved(tmp_path / "a.fbx", fbx.text()), "--subdivide", 1).positions[:, 2], 0.08)


def test_udim_tiles_meet_without_a_crack(tmp_path, converted):
    more = "v 2 0 0\nv 2 1 0\nvt 1.1 0\nvt 2 0\nvt 2 1\nvt 1.1 1\nf 2/5 5/6 6/7 3/8\n"
    flat_map(tmp_path / "h.1001.exr", [1]), flat_map(tmp_path / "h.1002.exr", [2])
    source = saved(tmp_path / "cage.obj", SQUARE + more)
    mesh = converted(source, "--subdivide", 2, "--displacement-map", tmp_path / "h.<UDIM>.exr")
    assert len(mesh.positions) == 45
    near(mesh.positions[:, 2], 1.5 + 0.5 * np.sign(np.round(mesh.positions[:, 0] - 1, 4)))


def test_a_displaced_surface_gets_its_own_normals(tmp_path, converted):
    saved(tmp_path / "h.exr", encode_image(np.float32((np.arange(64) + 0.5) / 64).reshape(1, 64, 1), ".exr"))
    mesh = converted(displaced_obj(tmp_path, "disp -clamp on -mm 0 1 h.exr"), "--subdivide", 2)
    near(at_corners(mesh, mesh.normals), np.tile([-(0.5**0.5), 0, 0.5**0.5], (64, 1)), 0.02)


@pytest.mark.parametrize(
    ("body", "flags", "cause"),
    [
        (CUBE, ["--limit"], "Give that too"),
        (CUBE, ["--displacement-scale", "2"], "Give --subdivide too"),
        (CUBE + CUBE[CUBE.index("f") :] * 99, ["--subdivide", "8"], "78,643,200 triangles"),
        (CUBE, ["--subdivide", "1", "--displacement-map", "h.exr"], "no UVs"),
        (SQUARE, ["--subdivide", "1", "--displacement-map", "nowhere.exr"], "not found"),
        (CUBE.replace("v 1 1 1", "v nan 1 1"), ["--subdivide", "1"], "vertex 8 is not a number"),
        (SQUARE + "t hole 1/0/0 0", ["--subdivide", "1"], "all its faces are holes"),
    ],
    ids=range(7),
)
def test_refusals(tmp_path, capsys, body, flags, cause):
    assert run(["convert", str(saved(tmp_path / "a.obj", body)), str(tmp_path / "out.obj"), *flags]) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "out.obj").exists()


def test_build_takes_the_displaced_limit_surface_and_notices_a_new_map(tmp_path):
    source = saved(tmp_path / "cage.obj", SQUARE + "t corner 1/1/0 0 10\n")
    recipe = saved(tmp_path / "cage.toml", 'source = "cage.obj"\nsubdivide = 2\ndisplacement_map = "h.exr"\n')
    for height in (2, 3):
        flat_map(tmp_path / "h.exr", [height])
        asset = Asset(polykiln.build(recipe, tmp_path / "out", **QUICK | {"no_cache": False}, cache_dir=tmp_path / "c"))
        near(asset.corners("POSITION")[..., 2], height)
        assert not any("dropped" in text or "left out" in text for text in asset.report["warnings"])
    assert any("add --subdivide" in text for text in polykiln.build(source, tmp_path / "plain", **QUICK)["warnings"])


def test_a_rig_comes_through_a_build(tmp_path):
    source = written(arm(shape=tube(rings=6, sides=5)), tmp_path / "arm.glb")
    asset = Asset(polykiln.build(source, tmp_path / "out", subdivide=2, triangles=400, **QUICK))
    assert len(asset.json["skins"][0]["joints"]) == 2 and asset.json["animations"]
    assert 300 < len(asset.corners("POSITION")) <= 400
