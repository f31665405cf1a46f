import re
import tomllib

import jsonschema
import pytest

from polykiln import PolykilnError
from polykiln.pipeline.jobs import plan_source
from polykiln.pipeline.options.parsing import parse_options
from polykiln.pipeline.presets import load_presets, preset_names
from polykiln.pipeline.recipe_schema import recipe_schema

# Recipes of version 1 must mean the same in every later release.
TARGETS = """
source = "statue.ply"
output = "out"
texture_size = 512

[targets.web]
triangles = 3000

[targets.console]
preset = "desktop"
output = "ship/console"
texel_density = 100
"""
FOLDER = """
output = "../out"
triangles = 9000

[targets.small]
texture_size = 64

[overrides."props"]
triangles = 500
texture_size = 256

[overrides."*_WIP.*"]
skip = true

[overrides."props/big/*.obj".targets.small]
texture_size = 128
"""


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / next(iter(files))


def test_each_target_gets_its_folder_its_preset_and_its_own_keys(tmp_path):
    web, console = plan_source(written(tmp_path, {"r.toml": TARGETS}), None, {})
    assert (web.folder, console.folder) == (tmp_path / "out/web", tmp_path / "ship/console")
    assert (web.options.triangles, web.options.lods, web.options.texture_size) == ((3000,), 1, 512)
    assert (console.options.lods, console.options.texture_size, console.options.texel_density) == (5, None, 100)
    assert (web.tags, console.tags) == (("web",), ("console", "desktop"))
    jsonschema.validate(tomllib.loads(TARGETS), recipe_schema())


def test_flags_choose_targets_and_displace_their_keys(tmp_path):
    flags = parse_options({"target": "mobile,web", "triangles": "900,300"})
    jobs = plan_source(written(tmp_path, {"r.toml": TARGETS}), tmp_path / "else", flags)
    assert [job.folder for job in jobs] == [tmp_path / "else/mobile", tmp_path / "else/web"]
    assert [(job.options.triangles, job.options.lods) for job in jobs] == [((900, 300), None)] * 2


def test_a_users_preset_extends_ours_by_a_path_relative_to_itself(tmp_path):
    files = {"team/kiosk.toml": 'preset = "base.toml"\nlods = 2', "team/base.toml": 'preset = "mobile"\nunlit = true'}
    [job] = plan_source(tmp_path / "a.ply", tmp_path, parse_options({"preset": str(written(tmp_path, files))}))
    assert (job.options.lods, job.options.unlit, job.options.texture_size) == (2, True, 1024)
    assert (job.folder, job.tags) == (tmp_path, ("mobile", "base", "kiosk"))


@pytest.mark.parametrize("name", preset_names())
def test_our_presets_are_valid(name, tmp_path):
    jsonschema.validate(tomllib.loads(load_presets([name])[-1].path.read_text()), recipe_schema())
    assert plan_source(tmp_path / "a.ply", tmp_path, {"preset": (name,)})[0].tags[-1] == name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('preset = "webb"', "there is no preset webb. Did you mean web?"),
        ('preset = "loop.toml"', "loop.toml: this preset extends itself"),
        ('preset = "r.toml"', "source belongs at the top of one model's recipe"),
        ('target = "xbox"', "there is no target xbox. Choose from desktop"),
        ('[targets."../up"]', "would name a folder"),
        ("[targets.a]\n[targets.A]", "differ only in the case"),
        ("[targets.a]\noutput = 'x'\n[targets.b]\noutput = 'x'", "the targets a and b share one folder"),
        ("[targets.a]\nlods = 0", "in [targets.a], lods must be"),
        ('targets = ["web"]', "targets holds tables, such as [targets.web]"),
        ("[overrides.a]", "overrides belongs at the top of a folder's polykiln.toml"),
    ],
)
def test_a_fault_is_named(tmp_path, text, message):
    recipe = written(tmp_path, {"r.toml": f'source = "a.ply"\n{text}', "loop.toml": 'preset = "loop.toml"'})
    with pytest.raises(PolykilnError, match=re.escape(message)):
        plan_source(recipe, tmp_path, {})


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("hero.ply", [(9000, 64)]),
        ("props/cup.ply", [(500, 64)]),
        ("town/Props/cup.ply", [(500, 64)]),
        ("props/big/door.obj", [(2000, 128)]),
        ("props/big/deeper/door.obj", [(2000, 64)]),
        ("props/cup_wip.ply", []),
        ("props/big/cup_wip.ply", [(2000, 64)]),
    ],
)
def test_folder_recipes_inherit(tmp_path, file, expected):
    root = tmp_path / "assets"
    written(root, {"polykiln.toml": FOLDER, "props/big/polykiln.toml": "triangles = 2000\nskip = false"})
    jobs = plan_source(root / file, None, {}, root)
    assert [(*job.options.triangles, job.options.texture_size) for job in jobs] == expected
    assert all(job.folder == (root / "../out/small" / file).parent for job in jobs)
    jsonschema.validate(tomllib.loads(FOLDER), recipe_schema())
