"""Distance fields through the commands and `polykiln.build`."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import trimesh
from built_assets import QUICK, Asset, build
from field_oracle import assert_closed_and_manifold
from figures import LIMBS, NAMES, rough
from posed_assets import joint_names, posed
from rigged_scenes import saved

import polykiln
from polykiln import PolykilnError
from polykiln.cli.main import run
from polykiln.pipeline.fields import keys
from polykiln.synth.sdf.edits import NOISE_KINDS, OPERATIONS

MANUAL = (Path(__file__).parents[2] / "docs" / "distance-fields.md").read_text(encoding="utf-8")
MUG = "resolution = 64\n" + re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]
BALL = {"shape": "sphere", "radius": 1}


@pytest.fixture(autouse=True)
def _mug_in_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mug.sdf.toml").write_text(MUG)


def test_the_manual_s_mug_converts_to_a_closed_mesh_with_one_handle():
    assert run(["convert", "mug.sdf.toml", "mug.ply"]) == 0
    mesh = trimesh.load("mug.ply", process=False)
    assert_closed_and_manifold(mesh)
    assert mesh.euler_number == 0
    assert mesh.bounds == pytest.approx(np.array([[-0.04, -0.05, -0.04], [0.076, 0.05, 0.04]]), abs=1e-4)
    assert [0x2B, 0x4A, 0x86, 255] in mesh.visual.vertex_colors.tolist()


def test_the_manual_s_studs_ring_both_ends():
    Path("mug.sdf.toml").write_text(MUG + re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1])
    assert run(["convert", "mug.sdf.toml", "mug.ply"]) == 0
    x, y, z = trimesh.load("mug.ply", process=False).vertices.T
    on_studs = (np.hypot(x, z) > 0.042) & (np.abs(np.abs(y) - 0.04) < 0.003)
    assert len({*(np.round(np.arctan2(x, z) * 6 / np.pi) % 12 + 12 * (y > 0))[on_studs]}) == 24


@pytest.mark.parametrize(("cut", "is_warned"), [([9, 1, 1], True), ([9, 2, 2], True), ([10, 2, 2], False)])
def test_a_flush_cut_that_wastes_the_grid_is_warned_of(cut, is_warned):
    bar = {"shape": "box", "size": [10, 1, 1]}
    edits = [bar, bar | {"op": "subtract", "size": cut, "position": [cut[0] / 2 - 4, 0, 0]}]
    warnings = build({"resolution": 48, "edits": edits}, "out", maps="none", texture_size=None).report["warnings"]
    assert any("Let such cuts overshoot" in each for each in warnings) == is_warned


def test_the_manual_lists_every_key():
    shapes = [*keys.SHAPES, *(key for _, own in keys.SHAPES.values() for key in own)]
    words = [*keys.FIELD, *keys.EDIT, *keys.NOISE, *keys.REPEAT, *shapes, *OPERATIONS, *NOISE_KINDS]
    assert [word for word in words if f"`{word}`" not in MANUAL] == []


def test_toml_and_python_build_the_same_asset_however_the_file_was_saved():
    Path("mug.SDF.toml").write_bytes(b"\xef\xbb\xbf" + MUG.replace("\n", "\r\n").encode())
    given = tomllib.loads(MUG) | {"name": "mug"}
    given["edits"][1]["position"] = np.array(given["edits"][1]["position"])
    assert build("mug.SDF.toml", "file", maps="color").data == build(given, "dict", maps="color").data


def test_the_cache_spares_the_meshing_until_an_edit_changes():
    def built(radius, triangles):
        field = {"resolution": 24, "edits": [BALL | {"radius": radius}]}
        return build(field, "out", no_cache=False, cache_dir="cache", triangles=triangles).report

    first, again, changed = built(1, 200), built(1, 100), built(2, 100)
    assert "read" in first["seconds"]
    assert "read" not in again["seconds"]
    assert changed["diagonal"] == pytest.approx(2 * first["diagonal"], rel=0.01)


def test_a_folder_holds_fields_and_recipes_that_name_them():
    Path("assets").mkdir()
    for name in ("mug", "cup"):
        Path(f"assets/{name}.sdf.toml").write_text(MUG)
    Path("assets/cup.toml").write_text('source = "cup.sdf.toml"\nheight = 2')
    options = {key: value for key, value in QUICK.items() if key != "no_cache"}
    assets = {
        Path(each["output"]).name: each
        for each in polykiln.build("assets", "out", jobs=1, cache_dir="cache", **options)["assets"]
    }
    heights = {name: np.ptp(Asset(report).corners()[..., 1]) for name, report in assets.items()}
    assert heights == pytest.approx({"mug.glb": 0.1, "cup.glb": 2}, rel=0.05)


def test_a_field_takes_a_rig():
    edits = [{"shape": "stroke", "points": limb[2:4], "radius": limb[4], "blend": 0.02} for limb in LIMBS.values()]
    rig = saved(Path(), rough(), "proxy")
    asset = build({"resolution": 80, "edits": edits}, "out", rig=rig, triangles=1500, maps="none", texture_size=None)
    assert joint_names(asset) == [NAMES]
    rest, now = posed(asset)[0], posed(asset, "stride", 1.0)[0]
    moves = np.linalg.norm(now - rest, axis=1)
    # The left forearm turns 70 degrees about x = 0.5, and the right arm is still.
    hand = rest[:, 0] > 0.75
    assert moves[hand] == pytest.approx(2 * np.sin(np.radians(35)) * (rest[hand, 0] - 0.5), abs=0.04)
    assert moves[rest[:, 0] < -0.4].max() < 0.005


@pytest.mark.parametrize(("angle", "is_crisp"), [(None, True), (180, False)])
def test_edges_are_shaded_as_hard_however_small_the_triangles(angle, is_crisp):
    # The far one makes the cells tiny beside the whole, as a scan's faces are.
    cube = {"shape": "box", "size": [1, 1, 1], "repeat": {"count": 2, "step": [60, 0, 0]}}
    whole = {"triangles": 10_000, "maps": "none", "texture_size": None}
    asset = build({"resolution": 600, "edits": [cube]}, "out", crease_angle=angle, **whole)
    normals = asset.accessor(asset.json["meshes"][0]["primitives"][0]["attributes"]["NORMAL"])
    assert (np.abs(normals).max(axis=1).min() > 0.999) == is_crisp


@pytest.mark.parametrize("thin", ["tube_radius = 5e-4", "tube_radius = 0.006\nscale = [1, 0.05, 1]"])
def test_what_is_thinner_than_a_cell_is_warned_of(thin, capsys):
    Path("mug.sdf.toml").write_text(MUG.replace("tube_radius = 0.006", thin).replace("blend", "#"))
    assert run(["convert", "mug.sdf.toml", "mug.ply", "--json"]) == 0
    (text,) = (each for each in json.loads(capsys.readouterr().out)["warnings"] if "Thinner" in each)
    assert "pieces: edit 2 ('handle')." in text


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ({"version": 2, "edits": [BALL]}, "version 2, .* Upgrade polykiln"),
        ({"version": "new", "edits": [BALL]}, "version must be a whole number"),
        ({"edits": [{"shape": "plane"}]}, r"not 'plane'\. Use a large box"),
        ({"edits": [BALL | {"mirror": "xz"}]}, "List several"),
        ({"edits": [BALL | {"noise": {"size": 1, "depth": 0.1, "cover": 0.2}}]}, "no color to spread"),
        ({"edits": [BALL | {"repeat": {"count": 2, "step": [3, 0, 0], "center": [1, 0, 0]}}]}, "has a center"),
        ({"edits": []}, "one or more tables"),
        ({"edits": [{"shape": "cube"}]}, "in edit 1, shape must be .* Did you mean box"),
        ({"edits": [{"shape": "sphere"}]}, "radius is missing"),
        ({"edits": [BALL, {"edits": [BALL | {"name": "eye", "blnd": 1}]}]}, r"edit 2.1 \('eye'\).* Did you mean blend"),
        ({"edits": [BALL | {"radius": float("nan")}]}, "radius must be a number"),
        ({"edits": [BALL | {"size": [1, 1, 1]}]}, "the shape sphere has no size"),
        ({"edits": [BALL | {"resolution": 64}]}, "belongs at the top"),
        ({"edits": [BALL | {"op": "subtract"}]}, "nothing yet to subtract"),
        ({"edits": [BALL, BALL | {"op": "paint"}]}, "paint needs a color"),
        ({"edits": [BALL | {"repeat": {"count": 3}}]}, "every copy in one place"),
        ({"edits": [{"shape": "extrusion", "points": [[0, 0], [2, 1], [2, 0], [0, 2]], "thickness": 1}]}, "crosses"),
        (
            {"edits": [BALL, BALL | {"op": "intersect", "position": [5, 0, 0]}, BALL | {"op": "subtract"}]},
            "after edit 2",
        ),
        ({"edits": [{"shape": "box", "size": [1, 1e-5, 1]}], "resolution": 16}, "thicker than a cell"),
        ({"edits": [BALL | {"repeat": [{"count": 9999, "around": "y"}] * 3}]}, "past 500,000 steps"),
        ({"edits": [BALL], "resolution": 4096}, "too intricate .* 1,000,000 bricks"),
    ],
)
def test_a_bad_field_is_refused_with_its_cause(field, message):
    with pytest.raises(PolykilnError, match=f"^model: .*{message}"):
        build(field, "out")
    assert not list(Path().glob("out/*"))


@pytest.mark.parametrize("words", [["build", "mug.toml", "-o", "out"], ["render", "mug.toml", "-o", "mug.png"]])
def test_a_field_with_a_recipe_s_suffix_is_told_its_own(words, capsys):
    Path("mug.sdf.toml").rename("mug.toml")
    assert run(words) == 2
    assert "Rename it to end in .sdf.toml" in capsys.readouterr().err


def test_other_builds_import_none_of_this():
    trimesh.creation.icosphere(2).export("ball.ply")
    program = (
        f"import sys, polykiln; polykiln.build('ball.ply', 'out', **{QUICK});"
        "print([name for name in sys.modules if '.synth' in name or 'pipeline.fields' in name])"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "[]\n"
