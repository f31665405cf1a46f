"""The defaults that are chosen late, so that no declaration shows them, and the values of the generators' presets."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
from bake_models import plate, write_obj
from built_assets import Asset, blob, save
from frozen_jobs import FROZEN, printed_by
from rigged_scenes import arm, saved, tube

import polykiln
from polykiln.core.mesh import Skin
from polykiln.pipeline import map_stages
from polykiln.pipeline.budget.guesses import most_triangles, texture_size_within
from polykiln.pipeline.options import Options
from polykiln.pipeline.options.forms import DEFAULT_WRINKLE_DEPTH
from polykiln.pipeline.plant.run import DEFAULT_SPECIES
from polykiln.pipeline.plant.stock import grammar_path
from polykiln.pipeline.synth.noise.presets import preset_path
from polykiln.pipeline.synth.smoke.presets import PRESETS as SMOKES
from polykiln.pipeline.viewing.options import ViewingOptions, parse_viewing_options
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf

PRESETS = json.loads((FROZEN / "presets.json").read_bytes())


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_build(monkeypatch):
    bake, sizes = map_stages.bake, []
    # It only notes the size, which would cost seconds.
    monkeypatch.setattr(
        map_stages, "bake", lambda *given, size, **named: sizes.append(size) or bake(*given, size=32, **named)
    )
    positions, faces = blob(5)
    asset = Asset(polykiln.build(save("a.ply", positions, faces), "out", no_cache=True, device="cpu"))
    report, (atlas,) = asset.report, asset.report["atlases"]
    assert [level["triangles"] for level in report["levels"]] == [10_000, 5000, 2500, 1250]
    assert (sizes, atlas["size"], atlas["maps"]) == ([2048], 2048, ["normal", "occlusion"])
    assert asset.material["pbrMetallicRoughness"] == {"metallicFactor": 0, "roughnessFactor": 0.6}
    assert (list(report["files"]), {each["mimeType"] for each in asset.json["images"]}) == (["a.glb"], {"image/png"})
    assert asset.bounds() == pytest.approx(np.array([positions.min(axis=0), positions.max(axis=0)]), abs=0.01)
    assert report["view"] | {"height_pixels": 1080, "vertical_field_of_view_deg": 60} == report["view"]


def test_a_rig_keeps_four_influences():
    positions, faces = tube(12, 6, length=6)
    joints = np.tile(np.arange(6, dtype=np.int32), (len(positions), 1))
    scene = arm("abcdef", shape=(positions, faces), skin=Skin(joints, np.full(joints.shape, 1 / 6, np.float32)))
    (level,) = polykiln.build(saved(Path(), scene), "out", lods=1, maps="none", no_cache=True)["levels"]
    assert level["influences"] == 4


def test_the_ceilings_of_a_byte_budget_and_the_depth_of_wrinkles():
    ample = Options(max_bytes=(10**9,))
    assert (most_triangles(ample), texture_size_within(ample)) == (100_000, 4096)
    assert DEFAULT_WRINKLE_DEPTH == (0.005, True)


def test_a_bake():
    model = write_obj(Path("a.obj"), plate("a", uv_box=(0, 0, 0.01, 0.01)))
    (atlas,) = polykiln.bake(model, model, "out", device="cpu")["atlases"]
    assert (atlas["size"], atlas["maps"]) == (2048, {"normal": "a.normal.png", "occlusion": "a.occlusion.png"})


def test_a_generated_terrain():
    words = "terrain --generate 51 --outputs unreal --no-plants"
    report = printed_by(f"{words} -o late")
    printed_by(f"{words} -o stated --cell-size 2 --relief 15 --erosion 1 --seed 0")
    late, stated = ({name: Path(each, name).read_bytes() for name in report["files"]} for each in ("late", "stated"))
    assert late and late == stated


def test_drawing():
    setting = load_setting(FROZEN / "sources/cage.obj", ViewingOptions(), Shelf())
    (drawn,) = setting.subjects
    assert (drawn.displacement, drawn.smoothing, drawn.subdivision) == ("tessellate", None, "adaptive")
    assert (drawn.level, drawn.tessellation, drawn.clip) == (None, None, None)
    assert parse_viewing_options({"camera": "0,0,1,0,0,0"}).camera.field_of_view == 30


@pytest.mark.parametrize(("file", "orbit"), [("sources/cage.obj", (25, 15)), ("stored/terrain", (25, 30))])
def test_the_side_from_which_it_is_seen(file, orbit):
    late, stated = (load_setting(FROZEN / file, ViewingOptions(orbit=each), Shelf()).framing for each in (None, orbit))
    assert late == stated and late.field_of_view_deg == 30


def preset(kind, name):
    if kind == "smoke":
        return {key: list(value) if type(value) is tuple else value for key, value in SMOKES[name]._asdict().items()}
    return tomllib.loads((preset_path if kind == "noise" else grammar_path)(name).read_text("utf-8"))


def test_the_generators_presets_keep_their_values():
    """Those that a recipe can set too. How each looks in detail may improve."""
    assert DEFAULT_SPECIES == "broadleaf"
    found = {
        kind: {name: {key: preset(kind, name).get(key) for key in values} for name, values in presets.items()}
        for kind, presets in PRESETS.items()
    }
    assert found == PRESETS
