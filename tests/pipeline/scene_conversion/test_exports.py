"""What is written is decoded here with no code of the product's."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import pytest
import trimesh
from built_assets import blob, save
from built_scenes import at, ball, card, write
from PIL import Image as Picture
from posed_assets import clip_names, opened, posed, world_matrices
from rigged_scenes import PLAIN, arm, saved, turning
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import polykiln
from polykiln.cli.main import run
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Morph
from polykiln.core.rig import Channel, Clip
from polykiln.core.scene import Node
from polykiln.formats import vertex_animation
from polykiln.formats.reading import read_scene
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.instancing.placing import Placer

BUMPY = Material(normal_texture=Texture(Image("flat", pixels=np.full((2, 2, 3), (128, 128, 255), np.uint8))))


@pytest.fixture(autouse=True)
def _beside_models(tmp_path, monkeypatch):
    """A skinned arm with a morph target, and on its elbow a mirrored card that spins."""
    monkeypatch.chdir(tmp_path)
    bulge = Channel(2, "weights", np.float32([0, 0.5]), np.float32([[0], [1]]))
    scene = arm(clips=(Clip("flex", (turning(1, 90), turning(3, 60, "y"))), Clip("swell", (bulge,))))
    mesh = replace(scene.meshes[0], morphs=(Morph("thick", scene.meshes[0].positions * np.float32([1, 0, 1])),))
    nodes = (*scene.nodes, Node("pivot", 1, at(x=1)), Node("card", 3, at(scale=(-1, 2, 1)), mesh=1))
    saved(tmp_path, replace(scene, nodes=nodes, meshes=(mesh, card(1)), materials=(PLAIN, BUMPY)), "arm")
    write(tmp_path, [Node("ball", parent_from_node=at(y=1, scale=(1, 2, 1)), mesh=0)], [ball()], [PLAIN], "ball")


def convert(capsys, source, *words):
    assert run(["convert", source, "out/made.glb", *words, "--json"]) == 0
    return json.loads(capsys.readouterr().out), opened(Path("out/made.glb"))


def convert_scene(capsys, text, *words):
    Path("scene.toml").write_text(text)
    return convert(capsys, "scene.toml", *words)


def copies_of(asset, name):
    (node,) = (each for each in asset.json["nodes"] if each.get("name") == name and "extensions" in each)
    found = {key: asset.accessor(at) for key, at in node["extensions"]["EXT_mesh_gpu_instancing"]["attributes"].items()}
    matrices = np.tile(np.eye(4), (len(found["SCALE"]), 1, 1))
    matrices[:, :3, :3] = Rotation.from_quat(found["ROTATION"]).as_matrix() * found["SCALE"][:, None]
    matrices[:, :3, 3] = found["TRANSLATION"]
    return node, found, world_matrices(asset)[asset.json["nodes"].index(node)] @ matrices


def played(asset, described, clip, share):
    """Positions, normals and faces, as the shader in the docs gives them."""
    positions, normals, faces = [], [], []
    offsets = oiio.ImageBuf(f"out/{described['offsets']}").get_pixels()
    directions = np.asarray(Picture.open(f"out/{described['normals']}")) / 127.5 - 1
    assert offsets.shape == directions.shape == (described["height"], described["width"], 3)
    (node,) = (each for each in asset.json["nodes"] if each["name"] == described["node"])
    for primitive in asset.json["meshes"][node["mesh"]]["primitives"]:
        attributes = primitive["attributes"]
        x, y = (asset.accessor(attributes[f"TEXCOORD_{described['uv_set']}"]) * offsets.shape[1::-1]).T
        texels = (y + clip["first_frame"] + share * (clip["frames"] - 1)).astype(int), x.astype(int)
        faces.append(asset.accessor(primitive["indices"]).reshape(-1, 3).astype(int) + sum(map(len, positions)))
        positions.append(asset.accessor(attributes["POSITION"]) + offsets[texels])
        normals.append(directions[texels])
    return np.vstack(positions), np.vstack(normals), np.vstack(faces)


def gap(first, second):
    return max(KDTree(first).query(second)[0].max(), KDTree(second).query(first)[0].max())


@pytest.mark.parametrize("width", [4096, 700])
def test_textures_play_skins_morphs_and_moving_nodes(capsys, monkeypatch, width):
    monkeypatch.setattr(vertex_animation, "MOST_WIDTH", width)
    result, asset = convert(capsys, "arm.glb", "--vertex-animation")
    description = json.loads(Path("out/made.animation.json").read_text())
    (described,) = description["meshes"]
    assert description["version"] == 1 and described["width"] <= width and len(result["files"]) == 5
    assert not {"skins", "animations"} & {*asset.json}
    assert [(each["name"], each["frames"]) for each in described["clips"]] == [("flex", 31), ("swell", 16)]
    for clip in described["clips"]:
        for share in (0, 0.4, 1):
            positions, normals, faces = played(asset, described, clip, share)
            assert gap(positions, posed(opened(Path("arm.glb")), clip["name"], share * clip["seconds"])[0]) < 1e-5
            facing = np.einsum(
                "fi,fci->fc", trimesh.Trimesh(positions, faces, process=False).face_normals, normals[faces]
            )
            assert np.median(facing) > 0.98 and facing[-2:].min() > 0.99
    assert (np.asarray(Picture.open("out/made_tangents.png"))[0, -1] != [255, 128, 128]).any()


def test_instances_stand_where_the_renderer_puts_them(capsys):
    text = (
        '[[instances]]\nfile = "ball.glb"\ncount = 30\nsize = 40\nposition = [5e5, 0, 0]\nscale = [0.5, 2]\n'
        "rotation = [-90, 0, 0]\n[ground]"
    )
    result, asset = convert_scene(capsys, text)
    (drawn,) = load_setting(Path("scene.toml"), ViewingOptions(), Shelf()).world.instances
    wanted = Placer(drawn.arrangement, np.zeros(3)).placed().world_from_models
    node, _, matrices = copies_of(asset, "ball")
    assert np.abs(matrices - wanted).max() < 1e-5
    (primitive,) = asset.json["meshes"][node["mesh"]]["primitives"]
    assert gap(asset.accessor(primitive["attributes"]["POSITION"]), posed(opened(Path("ball.glb")))[0]) < 1e-6
    assert (result["triangles"], result["warnings"]) == (30 * 320, ["The GLB leaves out the ground."])
    assert sum(each.mesh is not None for each in read_scene(Path("out/made.glb")).nodes) == 30


def test_assets_keep_their_places_and_clips_and_share_their_meshes(capsys):
    table = '[[assets]]\nfile = "arm.glb"\n'
    _, asset = convert_scene(capsys, f'{table}position = [9, 0, 0]\nclip = "flex"\n{table}scale = [-2, 2, 2]')
    assert len(asset.json["meshes"]) == 2 and clip_names(asset) == ["flex"]
    source = opened(Path("arm.glb"))
    wanted = np.vstack([posed(source, "flex", 0.5)[0] + [9, 0, 0], posed(source)[0] * [-2, 2, 2]])
    assert gap(posed(asset, "flex", 0.5)[0], wanted) < 1e-5


def test_a_stream_is_cut_to_what_engines_can_instance(capsys, monkeypatch):
    monkeypatch.setattr("polykiln.pipeline.scene_conversion.models.STREAM_TRIANGLES", 6000)
    polykiln.build(save("blob.ply", *blob(5)), ".", as_="stream", maps="none")
    table = '[[instances]]\nfile = "blob.pkstream"\nplaces = [[0, 0, 0]]\n'
    assert 3000 < convert_scene(capsys, table)[0]["triangles"] < 7000
    assert convert_scene(capsys, f"{table}level = 0")[0]["triangles"] == 20_480


def test_a_crowd_carries_its_looks(capsys):
    Picture.new("RGB", (2, 2), "red").save("red.png")
    shutil.copy("red.png", "also.png")
    text = (
        '[[crowds]]\nfile = "arm.glb"\ncount = 600\nclips = ["swell", "swell", "flex"]\nspeed = [1, 3]\n'
        'tints = [[1, 0, 0], [0, 0.5, 1]]\nskins = ["red.png", "also.png"]\n'
        "[[crowds.paths]]\npoints = [[0, 0, 0], [50, 0, 0]]\nwidth = 20"
    )
    result, asset = convert_scene(capsys, text, "--vertex-animation")
    node, found, _ = copies_of(asset, "arm")
    legend = node["extras"]["polykiln_crowd"]
    (described,) = json.loads(Path("out/made.animation.json").read_text())["meshes"]
    assert (
        [each["name"] for each in legend["clips"]] == [each["name"] for each in described["clips"]] == ["flex", "swell"]
    )
    assert found["_CLIP"].mean() == pytest.approx(2 / 3, abs=0.06)
    assert found["_PHASE"].mean() == pytest.approx(0.5, abs=0.05)
    assert 0.5 <= found["_PACE"].min() < 0.8 < 1.2 < found["_PACE"].max() <= 1.5
    assert np.unique(found["_COLOR_0"], axis=0).tolist() == [[0, 0.5, 1], [1, 0, 0]]
    assert {*found["_SKIN"].flat} == {0, 1} and {*legend["skins"]} < {*result["files"]}
    assert "stand at rest" in convert_scene(capsys, text)[0]["warnings"][-1]


def test_a_crowd_without_clips_is_not_offered_vertex_animation(capsys):
    text = '[[crowds]]\nfile = "ball.glb"\ncount = 2\nsize = 3'
    assert convert_scene(capsys, text)[0]["warnings"] == []
    assert "does nothing" in convert_scene(capsys, text, "--vertex-animation")[0]["warnings"][-1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["ball.glb", "a.glb", "--vertex-animation"], "ball.glb: it has no clips"),
        (["arm.glb", "a.fbx", "--vertex-animation"], "vertex animation is written as a .glb"),
        (["arm.glb", "a.glb", "--vertex-animation"], "in 47 frames would take 47 rows of texels, past the limit of 40"),
        (["scene.toml", "a.obj"], "a scene is written as a .glb"),
        (["scene.toml", "a.glb", "--up", "z"], "--up is for a lone model"),
        (["scene.toml", "ball.glb"], "ball.glb"),
    ],
)
def test_refusals_write_nothing(capsys, monkeypatch, words, message):
    monkeypatch.setattr(vertex_animation, "MOST_HEIGHT", 40)
    Path("scene.toml").write_text('[[assets]]\nfile = "ball.glb"')
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert run(["convert", *words]) == 2
    assert message in " ".join(capsys.readouterr().err.split())
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
