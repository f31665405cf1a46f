import json
import re
import tomllib
from pathlib import Path

import jsonschema
import pytest
from manual import flags_listed_under

from polykiln import PolykilnError
from polykiln.pipeline.jobs import plan_source
from polykiln.pipeline.library.routing import plan_unless_batch
from polykiln.pipeline.options import DECLARATIONS, Options
from polykiln.pipeline.options.declaration import flag_of
from polykiln.pipeline.options.parsing import parse_options
from polykiln.pipeline.recipe_schema import recipe_schema
from polykiln.pipeline.values import Length

DOCS = Path(__file__).parents[2] / "docs"
# Recipes of version 1 must mean the same in every later release. Add keys here; change none.
EVERY_KEY = """
version = 1
source = 'scans\\statue.ply'
output = "out"
triangles = [9000, 3000]
max_error = "0.5%"
lods = 2
bake-lods = true
crease_angle = 40
maps = ["height", "normal"]
texture_size = 1024
texel_distribution = "even"
atlases = 2
mirror = "x"
occlusion_rays = 32
rotate = [-90, 0, 0]
crop = [0, "10%", 0, 1, "100%", 2.5]
height = 1.8
pivot = "base"
metallic = 1
roughness = 0.3
unlit = true
device = "cpu"
threads = 2
no_cache = true
cache_dir = "cache"
cache_size = 0.5
watch = false
"""


def planned(folder, text, **flags):
    (folder / "recipe.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return plan_source(folder / "recipe.toml", None, parse_options(flags))[0]


def test_every_key(tmp_path):
    job = planned(tmp_path, EVERY_KEY)
    assert (job.model.path, job.name, job.folder) == (tmp_path / "scans/statue.ply", "statue", tmp_path / "out")
    assert job.options == Options(
        triangles=(9000, 3000),
        max_error=(Length(0.005, True),),
        lods=2,
        bake_lods=True,
        crease_angle=40,
        maps=("normal", "height"),
        texture_size=1024,
        texel_distribution="even",
        atlases=2,
        mirror="x",
        occlusion_rays=32,
        rotate=(-90, 0, 0),
        crop=((0, False), (0.1, True), (0, False), (1, False), (1, True), (2.5, False)),
        height=1.8,
        pivot="base",
        metallic=1,
        roughness=0.3,
        unlit=True,
        device="cpu",
        threads=2,
        no_cache=True,
        cache_dir=tmp_path / "cache",
        cache_size=0.5,
    )
    jsonschema.validate(tomllib.loads(EVERY_KEY), recipe_schema())


def test_every_path_starts_from_the_recipe(tmp_path):
    text = 'source = "a.ply"\noutput = "o"\nas = "subdiv"\nclips = "c"\n'
    names = "rig", "wrinkles", "displacement_map", "cache_dir"
    options = planned(tmp_path, text + "".join(f"{name} = 'in\\{name}'\n" for name in names)).options
    assert [getattr(options, name) for name in names] == [tmp_path / "in" / name for name in names]
    assert options.clips == (tmp_path / "c",)


def test_wrinkles_that_are_not_beside_the_recipe_may_start_from_the_working_folder(tmp_path, monkeypatch):
    text, beside = 'source = "a.ply"\noutput = "o"\nas = "subdiv"\nwrinkles = "brow.png"', tmp_path / "brow.png"
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    Path("brow.png").touch()
    assert planned(tmp_path, text).options.wrinkles == Path("brow.png")
    beside.touch()
    assert planned(tmp_path, text).options.wrinkles == beside


def test_a_recipe_saved_on_windows_means_the_same(tmp_path):
    assert planned(tmp_path, EVERY_KEY.replace("\n", "\r\n").encode("utf-8-sig")) == planned(tmp_path, EVERY_KEY)


def test_a_flag_displaces_what_would_contradict_it(tmp_path):
    options = planned(tmp_path, EVERY_KEY, texel_density=512, triangles="900,300,100", maps="none").options
    assert (options.texture_size, options.lods, options.bake_lods, options.height) == (None, None, False, 1.8)
    recipe = 'source = "a.ply"\noutput = "out"\nmaps = ["normal", "roughness"]'
    assert planned(tmp_path, recipe, roughness=0.5).options.maps == ("normal",)
    assert planned(tmp_path, recipe.replace('"normal", ', ""), roughness=0.5).options.maps is None


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("trianlges = 5", "there is no key trianlges. Did you mean triangles?"),
        ("Texture-Size = 64", "Did you mean texture_size?"),
        ('maps = ["colour"]', "Did you mean color?"),
        ('pivot = "centre"', "Did you mean center?"),
        ("version = 2", "reads recipes of version 1, not 2"),
        ("lods = 0", "lods must be a whole number from 1 to 16, not 0"),
        ("lods = true", "not True"),
        ("height = -1", "height must be a number"),
        ('unlit = "yes"', "unlit must be true or false"),
        ("[build]\nlods = 2", "there is no table [build]"),
    ],
)
def test_the_reader_and_the_schema_refuse_alike(tmp_path, line, message):
    text = f'source = "a.ply"\noutput = "out"\n{line}'
    with pytest.raises(PolykilnError, match=rf"recipe\.toml: .*{re.escape(message)}"):
        planned(tmp_path, text)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tomllib.loads(text), recipe_schema())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no model"),
        ('source = "a.ply"', "no output folder"),
        ('source = "C:\\Users\\a.ply"', "single quotes"),
        ('source = "a.ply"'.encode("utf-16"), "must be UTF-8"),
        ('source = "a.ply"\nno_cache = true\nno-cache = true', "no_cache is set twice"),
    ],
)
def test_a_faulty_recipe_names_the_cause(tmp_path, text, message):
    with pytest.raises(PolykilnError, match=message):
        planned(tmp_path, text)


def test_sources_with_one_name_get_different_outputs(tmp_path):
    sources = [tmp_path / name for name in ("a/rock.ply", "b/Rock.ply", "a/tree.ply", "a/tree.obj", "a/pot.ply")]
    names = [job.name for job in plan_unless_batch(sources, tmp_path, {"watch": True})]
    assert names == ["a-rock", "b-Rock", "tree-ply", "tree-obj", "pot"]


def test_the_published_schema_is_current():
    """Write it again with `polykiln schema > docs/recipe.schema.json`."""
    jsonschema.Draft7Validator.check_schema(recipe_schema())
    assert json.loads((DOCS / "recipe.schema.json").read_text()) == recipe_schema()


def test_the_reference_lists_every_option():
    assert flags_listed_under("Options of `build`") == [flag_of(name) for name in DECLARATIONS]
