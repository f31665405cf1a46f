import json
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
import trimesh
from built_assets import QUICK, blob, save
from built_scenes import at, ball, polygons, write
from PIL import Image
from played_fbx import at_level, gap, played
from posed_assets import opened, posed
from rigged_scenes import arm, saved

import polykiln
from polykiln.cli.main import run
from polykiln.core.material import Material
from polykiln.core.scene import Node
from polykiln.formats.reading import read_scene
from polykiln.pipeline.handoff.project_files import GODOT_SCRIPT, UNITY_SCRIPT, UNREAL_SCRIPT, script

SCRIPTS = {"godot": GODOT_SCRIPT, "unity": UNITY_SCRIPT, "unreal": UNREAL_SCRIPT}
HOSTILE = '<script>"""\nraise SystemExit("boo")\\ $(x) */ \'; %s'


def build(source, folder, **options):
    return polykiln.build(source, folder, **QUICK | {"lods": 3} | options)


def manifest(report, engine):
    return json.loads(Path(report["output"]).with_suffix(f".{engine}.json").read_text())


@pytest.fixture
def rock(tmp_path):
    return save(tmp_path / "rock.ply", *blob())


def test_each_format_holds_the_same_levels(rock, tmp_path):
    out = tmp_path / "out"
    report = build(rock, out, format="obj,fbx,glb", collision="box")
    assert report["output"] == str(out / "rock.obj")
    assert report["files"] == {each.name: each.stat().st_size for each in out.iterdir() if "report" not in each.name}
    assert [name for name in report["files"] if name.endswith(".png")] == ["rock.normal.png"]
    glb, fbx = opened(out / "rock.glb"), played(out / "rock.fbx")
    (pose,) = fbx["poses"]
    assert len(pose.pop("UCX_rock_00")) == len(trimesh.load_mesh(out / "rock.collision.obj").faces) == 12
    for level, name in enumerate(["rock.obj", "rock.lod1.obj", "rock.lod2.obj"]):
        assert gap(at_level(pose, level), glb.corners(level=level)) < 1e-6
        assert gap(trimesh.load_mesh(out / name).triangles, glb.corners(level=level)) < 1e-6
    coverages = [100 * level["screen_coverage"] for level in report["levels"][:-1]]
    assert fbx["nodes"]["rock"]["percentages"] == pytest.approx([100, *coverages])
    assert fbx["nodes"]["rock_LOD0"]["materials"] == [("rock", {"NormalMap": "rock.normal.png"})]
    assert "map_Bump -bm 1 -clamp on rock.normal.png" in (out / "rock.mtl").read_text()


def test_what_a_format_cannot_hold_is_a_warning(tmp_path):
    report = build(saved(tmp_path, arm()), tmp_path / "out", format=["fbx", "obj"])
    assert [each for each in report["warnings"] if "cannot hold" in each] == [
        "OBJ cannot hold the rig, animations. Write a GLB to keep everything."
    ]
    assert "scene.glb" not in report["files"]


@pytest.mark.parametrize("value", ["stl", "", [], ["glb", 3]])
def test_an_unknown_format_is_refused(rock, tmp_path, value):
    with pytest.raises(polykiln.PolykilnError, match="one of glb, fbx, obj"):
        build(rock, tmp_path, format=value)


@pytest.mark.parametrize("kind", ["fbx", "obj"])
def test_an_artists_file_beside_the_source_is_spared_but_ours_is_replaced(rock, tmp_path, kind):
    assert build(rock, tmp_path, format=kind)["files"] == build(rock, tmp_path, format=kind)["files"]
    (tmp_path / f"rock.{kind}").write_text("my low poly")
    with pytest.raises(polykiln.PolykilnError, match="did not write this file"):
        build(rock, tmp_path, format=kind)


def test_convert_writes_an_fbx(rock, tmp_path):
    assert run(["convert", str(rock), str(tmp_path / "a.FBX")]) == 0
    (triangles,) = played(tmp_path / "a.FBX")["poses"][0].values()
    assert gap(triangles, trimesh.load_mesh(rock).triangles) < 1e-6


@pytest.mark.parametrize("name", ["CesiumMan.glb", "Fox.glb", "RobotExpressive.glb", "kenney_character.fbx"])
def test_a_real_characters_poses_match_the_glbs(corpus, tmp_path, name):
    report = build(corpus / "rigged" / name, tmp_path, format="fbx,glb", triangles=1000, lods=2)
    path = Path(report["output"])
    moments = [(clip, 0.419 * length) for clip, length in played(path)["clips"].items()]
    glb = opened(path.with_suffix(".glb"))
    assert len(moments) == len(glb.json["animations"])
    for moment, pose in zip(moments, played(path, moments)["poses"], strict=True):
        for level in range(2):
            positions, faces = posed(glb, *moment, level=level)
            assert gap(at_level(pose, level), positions[faces]) < 5e-4 * report["diagonal"]


@pytest.mark.parametrize(("collision", "suffix"), [("box", "-convcolonly"), ("mesh", "-colonly")])
def test_godot_gets_levels_and_colliders_in_its_one_scene(rock, tmp_path, collision, suffix):
    report = build(rock, tmp_path / "out", preset="godot", collision=collision)
    glb, levels = opened(report["output"]), ["rock_LOD0", "rock_LOD1", "rock_LOD2"]
    assert len(glb.json["scenes"]) == 1
    assert "extensionsUsed" not in glb.json
    assert sorted(name for _, name, _ in glb.primitives()) == [f"rock_00{suffix}", *levels]
    assert manifest(report, "godot") == {
        "version": 1,
        "switch_distances": pytest.approx([level["switch_distance"] for level in report["levels"]]),
        "parts": [{"levels": levels}],
    }
    back = read_scene(Path(report["output"]))
    (node,) = (node for node in back.nodes if node.lods)
    counts = [back.meshes[mesh].triangle_count for mesh in (node.mesh, *node.lods)]
    assert counts == [level["triangles"] for level in report["levels"]]
    assert sum(node.mesh is not None for node in back.nodes) == 2


def test_godots_character_moves_at_every_level(tmp_path):
    source = saved(tmp_path, arm())
    plain, own = (opened(build(source, tmp_path / str(each), engine=each)["output"]) for each in (None, "godot"))
    wanted = [positions[faces] for positions, faces in (posed(plain, "flex", 0.6, level=each) for each in range(3))]
    positions, faces = posed(own, "flex", 0.6)
    assert gap(positions[faces], np.concatenate(wanted)) < 1e-6


def test_godots_own_settings_outlive_a_build(rock, tmp_path):
    settings = tmp_path / "rock.glb.import"
    build(rock, tmp_path, engine="godot")
    assert f'import_script/path="{GODOT_SCRIPT}"' in settings.read_text()
    settings.write_text('[remap]\nuid="uid://a"\n[params]\nnodes/root_scale=2.0\nimport_script/path=""\n')
    build(rock, tmp_path, engine="godot")
    wanted = f'[remap]\nuid="uid://a"\n[params]\nnodes/root_scale=2.0\nimport_script/path="{GODOT_SCRIPT}"\n'
    assert settings.read_text() == wanted


def kit(folder, name="wall"):
    box = trimesh.creation.box()
    nodes = [
        Node(name, mesh=0),
        Node("UBX_wall", None, at(x=5), mesh=1),
        Node("floor-colonly", mesh=1),
        Node("SOCKET_lamp", mesh=1),
    ]
    return write(folder, nodes, [ball(), polygons(box.vertices, box.faces)], [Material(name, double_sided=False)])


def test_unity_is_told_its_levels_colliders_and_maps(tmp_path):
    report = build(kit(tmp_path), tmp_path / "out", preset="unity", maps="normal,occlusion")
    described, found = manifest(report, "unity"), played(report["output"])
    assert described["colliders"] == [
        {"node": "UBX_wall_00", "convex": True},
        {"node": "wall_01-colonly", "convex": False},
    ]
    (part,), (material,) = described["parts"], described["materials"]
    assert sorted(found["poses"][0]) == ["UBX_wall_00", "wall_01-colonly", *part["levels"]]
    assert found["poses"][0]["UBX_wall_00"].mean(axis=(0, 1)) == pytest.approx([5, 0, 0], abs=1e-6)
    assert found["nodes"]["wall_LOD0"]["materials"][0][0] == material["name"]
    maps = {each["role"]: Image.open(tmp_path / "out" / each["file"]).mode for each in material["maps"]}
    assert maps == {"normal": "RGB", "mask": "RGBA"}
    assert not [each for each in report["warnings"] if "cannot hold" in each or "script" in each]


def test_two_folders_of_a_unity_project_declare_no_class_twice(rock, tmp_path):
    def namespace(folder):
        build(rock, tmp_path / folder, engine="unity", lods=1)
        return next(line for line in (tmp_path / folder / UNITY_SCRIPT).open() if line.startswith("namespace"))

    assert namespace("one/Assets/a") == namespace("two/Assets/a") != namespace("one/Assets/b")


def run_in_unreal(folder, monkeypatch, slot):
    """Against a mock, which shows what the script asks for but not what Unreal would do."""

    class Asset(MagicMock):
        pass

    def new_task():
        task, asset = MagicMock(), Asset()
        settings = {"asset": asset}
        task.set_editor_property = settings.__setitem__
        task.get_objects.return_value = [asset]
        asset.get_bounds().sphere_radius = 100.0
        entry = MagicMock(get_editor_property=lambda name: slot)
        asset.get_editor_property = lambda name: MagicMock() if name == "body_setup" else [entry]
        tasks.append(settings)
        return task

    unreal, tasks = MagicMock(AssetImportTask=new_task, Texture2D=Asset, StaticMesh=Asset, SkeletalMesh=Asset), []
    monkeypatch.setitem(sys.modules, "unreal", unreal)
    monkeypatch.setattr(sys, "argv", [UNREAL_SCRIPT])
    runpy.run_path(str(folder / UNREAL_SCRIPT), run_name="__main__")
    assert not unreal.log_error.called
    return unreal, {task["destination_name"]: task for task in tasks}


def test_unreal_gets_its_names_its_green_and_a_file_for_concave_collision(tmp_path, monkeypatch):
    source, out = kit(tmp_path), tmp_path / "out"
    report = build(source, out, preset="unreal")
    assert sorted(played(out / "scene.fbx")["poses"][0]) == ["UBX_wall_LOD0_00", "wall_LOD0", "wall_LOD1", "wall_LOD2"]
    assert list(played(out / "scene.collision.fbx")["poses"][0]) == ["collision_wall_LOD0_01"]
    glb = opened(build(source, tmp_path / "plain")["output"])
    up = glb.pixels(glb.json["materials"][0]["normalTexture"])
    assert (np.array(Image.open(out / "T_scene_N.png"))[..., 1] == 255 - up[..., 1]).all()

    unreal, tasks = run_in_unreal(
        out, monkeypatch, slot=played(out / "scene.fbx")["nodes"]["wall_LOD0"]["materials"][0][0]
    )
    assert list(tasks) == ["T_scene_N", "SM_scene", "SM_scene_collision"]
    tasks["T_scene_N"]["asset"].set_editor_property.assert_any_call("flip_green_channel", False)
    tasks["SM_scene"]["asset"].set_material.assert_called_once()
    sizes = unreal.get_editor_subsystem().set_lod_screen_sizes.call_args.args[1]
    assert sizes == pytest.approx(
        [1, *(2 * each["screen_coverage"] / report["diagonal"] for each in report["levels"][:2])]
    )


def test_unreal_takes_a_character_as_a_skeletal_mesh(tmp_path, monkeypatch):
    report = build(saved(tmp_path, arm()), tmp_path / "out", engine="unreal", collision="box")
    assert sorted(played(report["output"])["poses"][0]) == ["arm_LOD0", "arm_LOD1", "arm_LOD2"]
    assert any("collision shapes are left out" in each for each in report["warnings"])
    _, tasks = run_in_unreal(tmp_path / "out", monkeypatch, slot="scene")
    assert list(tasks) == ["scene_normal", "SK_scene"]
    tasks["scene_normal"]["asset"].set_editor_property.assert_any_call("flip_green_channel", True)


@pytest.mark.parametrize("engine", SCRIPTS)
def test_names_stay_text(tmp_path, monkeypatch, engine):
    scene = read_scene(kit(tmp_path, HOSTILE))
    twin = replace(scene.nodes[0], name=HOSTILE.replace("<", ">"), parent_from_node=at(y=4))
    source = write(tmp_path, [*scene.nodes, twin], scene.meshes, scene.materials)
    out = tmp_path / "out"
    report = build(source, out, engine=engine, texture_sets="material")
    written, constant = (
        (each.decode().splitlines()) for each in ((out / SCRIPTS[engine]).read_bytes(), script(SCRIPTS[engine]))
    )
    assert all(
        own == same or own.startswith("namespace Polykiln.Copy") for own, same in zip(written, constant, strict=True)
    )
    path = Path(report["output"])
    names = {node.name for node in read_scene(path).nodes}
    assert HOSTILE in names
    levels = [name for part in manifest(report, engine).get("parts", []) for name in part["levels"]]
    assert len(set(levels)) == (0 if engine == "unreal" else 6)
    assert all(name in names and name.isidentifier() for name in levels)
    if engine == "unreal":
        _, tasks = run_in_unreal(out, monkeypatch, slot="")
        assert all(name.isidentifier() for name in tasks)


def test_the_godot_script_parses():
    from gdtoolkit.parser import parser

    assert parser.parse(script(GODOT_SCRIPT).decode()).children


@pytest.mark.skipif(not shutil.which("mcs"), reason="Mono's C# compiler is not installed")
def test_the_unity_script_parses(tmp_path):
    (tmp_path / UNITY_SCRIPT).write_bytes(script(UNITY_SCRIPT))
    subprocess.run(["mcs", "--parse", "-define:UNITY_EDITOR", tmp_path / UNITY_SCRIPT], check=True)


def test_compare_finds_godots_file_the_same_as_the_plain_one(rock, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("polykiln.measure.compare._RAYS_PER_VIEW", 1000)  # the distance takes none
    paths = [build(rock, tmp_path / str(each), engine=each, collision="box")["output"] for each in (None, "godot")]
    assert run(["compare", *paths, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["surface_distance"]["max"] < 1e-5


def test_godots_geometry_is_never_compressed(rock, tmp_path):
    report = build(rock, tmp_path, engine="godot", compress="meshopt")
    assert "extensionsRequired" not in opened(report["output"]).json
    assert any("--compress had no effect" in each for each in report["warnings"])


@pytest.mark.parametrize("engine", ["godot", "unity"])
def test_the_page_is_drawn_whatever_the_files_are(rock, tmp_path, engine, monkeypatch):
    monkeypatch.setattr("polykiln.inspection.page.viewer.SIZE", (160, 120))
    report = build(rock, tmp_path, engine=engine, lods=2, report=True)
    assert "data:image/" in Path(report["page"]).read_text(encoding="utf-8")
