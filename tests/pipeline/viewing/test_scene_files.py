import re
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from built_scenes import ball, card, write
from manual import flags_listed_under
from PIL import Image
from rigged_scenes import arm, saved

from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.scene import Node
from polykiln.formats.images import encode_image
from polykiln.pipeline.options.declaration import flag_of
from polykiln.pipeline.viewing import description, options
from polykiln.pipeline.viewing.models import CLAY
from polykiln.pipeline.viewing.options import parse_viewing_options
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime import world

DOCS = Path(__file__).parents[3] / "docs"
CARD = '[[assets]]\nfile = "card.glb"\n'
ARM = '[[assets]]\nfile = "arm.glb"\n'


@pytest.fixture(autouse=True)
def _beside_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, [Node("card", mesh=0)], [card()], [Material(base_color=(1, 0, 0, 1))], "card")
    write(tmp_path, [Node("ball", mesh=0)], [ball()], [Material()], "ball")
    saved(tmp_path, arm(), "arm")
    Image.fromarray(np.uint16([[0, 1000], [2, 65535]])).save("heights.png")


def setting_of(text, **flags):
    Path("scene.toml").write_text(text, encoding="utf-8")
    return load_setting(Path("scene.toml"), parse_viewing_options(flags), Shelf())


def test_an_asset_is_scaled_then_turned_then_moved():
    placed, other = setting_of(f"{CARD}scale = [2, 1, 1]\nrotation = [0, 90, 0]\nposition = [5, 0, 0]\n{CARD}").subjects
    assert (placed.world_from_asset @ [1, 0, 0, 1]).tolist() == [5, 0, -2, 1]
    assert placed.scene is other.scene


def test_layers_keep_their_sixteen_bits_and_stay_on_their_own_asset():
    layer = '[[assets.layers]]\nfile = "heights.png"\nscale = 0.5\nbias = -0.25\ntiling = [4, 2]\n'
    layered, plain = setting_of(CARD + layer + CARD).subjects
    (found,) = layered.scene.materials[0].displacements
    assert (found.scale, found.bias, found.texture.scale, found.is_vector) == (0.5, -0.25, (4, 2), False)
    assert found.texture.image.pixels[:, :, 0].tolist() == [[0, 1000], [2, 65535]]
    assert plain.scene.materials[0].displacements == ()


def test_lights_and_colours():
    lit = setting_of(
        f'background = "#ff8000"\nexposure = 2\n{CARD}[sun]\nazimuth = 90\nelevation = 0\nstrength = 4\n'
        "color = [1, 0.5, 0]\n[[lamps]]\nposition = [0, 2, 0]\ntarget = [0, 2, 3]\nstrength = 7\ncone = 20"
    ).world
    assert lit.background == pytest.approx((1, 0.2159, 0), abs=1e-4) and lit.exposure == 2
    assert lit.sun.toward == pytest.approx((1, 0, 0)) and lit.sun.color == (4, 2, 0)
    assert lit.lamps == (world.Lamp((0, 2, 0), (7, 7, 7), (0, 0, 3), 20),)


def test_a_panorama_keeps_its_range_and_replaces_the_sun():
    Path("sky.exr").write_bytes(encode_image(np.full((2, 4, 3), (900, 2, 0.25), np.float32), ".exr"))
    lit = setting_of(CARD, environment="sky.exr").world
    assert lit.environment[1, 3].tolist() == [900, 2, 0.25] and not any(lit.sun.color)
    assert any(setting_of(f'{CARD}[environment]\nfile = "sky.exr"\n[sun]').world.sun.color)


def test_flags_override_the_file_and_a_clip_goes_to_those_that_have_it():
    text = f'{CARD}level = 2\nsmoothing = "pn"\n{ARM}'
    assert [(each.level, each.smoothing, each.clip) for each in setting_of(text).subjects] == [
        (2, "pn", None),
        (None, None, None),
    ]
    subjects = setting_of(text, level="0", smoothing="off", clip="flex").subjects
    assert [(each.level, each.smoothing, each.clip) for each in subjects] == [(0, None, None), (0, None, 0)]


def test_only_a_model_with_no_colour_at_all_turns_to_clay():
    red, white = setting_of(CARD + '[[assets]]\nfile = "ball.glb"').subjects
    assert (red.scene.materials[0].base_color[:3], white.scene.materials[0].base_color[:3]) == ((1, 0, 0), CLAY)


def test_a_path_meets_its_keys_smoothly_and_never_overshoots():
    keys = {1: [0, 5, 9], 2: [4, 0.1, 6], 4: [6, 0.1, 0]}
    tables = "".join(f"[[camera.path]]\ntime = {time}\nposition = {place}\n" for time, place in keys.items())
    path = setting_of(f"{CARD}[camera]\ntarget = [0, 0, 0]\n{tables}").path
    for time, place in {0: keys[1], **keys, 9: keys[4]}.items():
        assert path.view_at(time).position == pytest.approx(place)
    before, at, after = (path.view_at(2 + step).position for step in (-1e-6, 0, 1e-6))
    assert (at - before) / 1e-6 == pytest.approx((after - at) / 1e-6, abs=1e-3)
    assert min(path.view_at(time).position[1] for time in np.linspace(1, 4, 100)) == pytest.approx(0.1)


def test_a_scene_saved_on_windows_reads_the_same():
    (placed,) = setting_of("\ufeff[[assets]]\r\nfile = '.\\arm.glb'\r\nclip = 0\r\nclip-offset = 0.5\r\n").subjects
    assert (placed.clip, placed.clip_offset_seconds) == (0, 0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "scene.toml: the scene has no assets"),
        ("version = 2", "scenes of version 1, not 2"),
        ('source = "a.ply"', "a recipe, not a scene"),
        ("[[assets]", "not valid TOML"),
        pytest.param(f"version = 0x{'f' * 5000}", "not valid TOML", id="a number too long to print"),
        ('[[asset]]\nfile = "card.glb"', "there is no table asset. Did you mean assets?"),
        ('[assets]\nfile = "card.glb"', "starts with the line [[assets]]"),
        (f"{CARD}[[sun]]", "starts with the line [sun]"),
        (f"{CARD}{CARD}postion = [0, 0, 0]", "in [[assets]] number 2, there is no key postion. Did you mean position?"),
        (f"{CARD}exposure = 2", "exposure belongs at the top of the file"),
        (f"{CARD}cone = 2", "It belongs in [[lamps]] or [[particles]]."),
        ("[[assets]]", "file is missing"),
        (f"{CARD}position = [0, nan, 0]", "position must be three numbers"),
        (f"{CARD}scale = [1, 0, 1]", "scale must be a number other than 0"),
        (f"{CARD}scale = [1, 2]", "scale must be a number other than 0"),
        (f'{CARD}smoothing = "pong"', "Did you mean phong?"),
        (f"{CARD}[ground]\ncolor = [255, 0, 0]", 'color must be "#rrggbb", or three linear numbers from 0 to 1'),
        (f'{ARM}clip = "flx"', "arm.glb: it has no clip flx. Did you mean flex?"),
        (f"{CARD}[[assets.layers]]\nscale = 1", "number 1, in [[assets.layers]] number 1, file is missing"),
        (f'{ARM}[[assets.layers]]\nfile = "heights.png"\nscale = 1', "arm.glb: it has no UVs"),
        (f'{CARD}[[decals]]\nfile = "none.png"', "none.png: there is no such file"),
        (f'{CARD}[environment]\nfile = "card.glb"', "card.glb: the texture 'card.glb' is damaged"),
        (f"{CARD}[[lamps]]\nposition = [0, 0, 0]\ncone = 30", "needs a target"),
        (f"{CARD}[camera]\nposition = [1, 1, 1]", "has no target"),
        (f"{CARD}[camera]\nposition = [1, 1, 1]\ntarget = [1, 1, 1]", "looks at the point where it stands"),
        (CARD + "[[camera.path]]\ntime = 1\nposition = [0, 0, 1]\n" * 2, "times must rise, but 1 follows 1"),
    ],
)
def test_a_faulty_scene_is_refused_by_name(text, message):
    with pytest.raises(PolykilnError, match=re.escape(message)):
        setting_of(text)


def keys_missing_from(page, table):
    for each in fields(table):
        if inner := each.metadata.get("table") or each.metadata.get("tables"):
            has_own = each.name in ("sky", "clouds", "ocean", "smoke", "particles", "coats")
            yield from keys_missing_from((DOCS / f"{each.name}.md").read_text("utf-8") if has_own else page, inner)
        elif f"`{each.name}`" not in page:
            yield f"{table.__name__}.{each.name}"


def test_the_docs_list_every_flag_mode_and_key():
    rendering, scenes = ((DOCS / f"{name}.md").read_text(encoding="utf-8") for name in ("rendering", "scenes"))
    listed = flags_listed_under("Flags of `render` and `view`")
    assert [each.name for each in fields(options.ViewingOptions) if flag_of(each.name) not in listed] == []
    assert [mode for mode in options.MODES if f"`{mode}`" not in rendering] == []
    assert list(keys_missing_from(scenes, description.Description)) == []
