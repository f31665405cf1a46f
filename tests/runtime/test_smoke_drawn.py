from dataclasses import replace

import numpy as np
import pytest
from drawn import alone, floor, picture, renderer_of, view

from polykiln.core.errors import PolykilnError
from polykiln.gpu.context import shared_gpu
from polykiln.gpu.programs import program_of
from polykiln.gpu.timers import Commands
from polykiln.pipeline.synth.site import Site
from polykiln.pipeline.synth.smoke.table import ShapeTable, SmokeTable
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.smoke.eddies import EDDY_PARTS, Eddies
from polykiln.runtime.smoke.gallery import Gallery
from polykiln.runtime.world import Sun
from polykiln.synth.smoke.fluid import Fluid

pytestmark = pytest.mark.long
FRONT = view((0, 5, 25), (0, 5, 0))
ON_BLACK = {"background": (0, 0, 0)}


def smoke(**keys):
    return SmokeTable(**{"resolution": 64} | keys).settings(Site(Shelf()))


def middle_of(pixels):
    """The column and the row."""
    light = pixels.sum(axis=2)
    return [np.average(places, weights=light) for places in np.indices(light.shape)[::-1]]


@pytest.fixture(scope="module")
def chimney():
    return renderer_of(smoke=(smoke(),), **ON_BLACK)


def test_a_moment_is_the_same_however_it_is_reached(chimney):
    start = picture(chimney, FRONT)
    for seconds in np.arange(0, 11, 0.9):
        picture(chimney, FRONT, seconds=seconds)
    played = picture(chimney, FRONT, seconds=11)
    assert np.array_equal(picture(chimney, FRONT, seconds=11), played) and not np.array_equal(played, start)
    assert np.array_equal(picture(chimney, FRONT), start) and (start[:36].max(axis=2) > 30).sum() > 50
    assert np.array_equal(picture(chimney, FRONT, seconds=11), played)


def test_a_long_jump_takes_no_more_steps_than_two_lives(chimney, monkeypatch):
    steps, step = [], Fluid.step
    monkeypatch.setattr(Fluid, "step", lambda *arguments: steps.append(step(*arguments)))
    assert picture(chimney, FRONT, seconds=999_999).max() > 100
    assert 0 < len(steps) <= 2 * chimney.effects.all[0].wisps.gallery.simulations[0].spans.whole


def test_nothing_jumps_between_steps_or_when_a_generation_ends(chimney):
    """One ends at 18 s, and a step takes a quarter of a second."""
    pictures = np.array([picture(chimney, FRONT, seconds=seconds) for seconds in np.arange(17.5, 18.5, 0.1)])
    changes = np.abs(np.diff(pictures, axis=0)).mean(axis=(1, 2, 3))
    assert 0 < changes.max() < 2 * changes.min()


def test_it_is_seen_from_every_side_and_from_above_and_far_from_the_origin(chimney):
    front = picture(chimney, FRONT)
    for place in ((25, 5, 0), (-18, 5, -18), (0, 35, 0), (3, 35, 1)):
        assert (picture(chimney, view(place, (0, 5, 0))) > 20).sum() > 0.3 * (front > 20).sum()
    far = renderer_of(smoke=(smoke(position=(1e6, 0, -1e6)),), **ON_BLACK)
    assert np.array_equal(picture(far, view((1e6, 5, 25 - 1e6), (1e6, 5, -1e6))), front)


def test_copies_share_a_simulation_lean_with_the_world_s_wind_and_are_sorted():
    red, blue = smoke(color=(1, 0, 0), density=50, wind=(1, 0)), smoke(color=(0, 0, 1), density=50, wind=(1, 0))
    renderer = renderer_of(smoke=(replace(red, position=(0, 0, 1)), replace(blue, position=(0, 0, -1))), **ON_BLACK)
    assert len(renderer.effects.all[0].wisps.gallery.simulations) == 1
    front, back = (picture(renderer, view((0, 5, z), (0, 5, 0))) for z in (25, -25))
    assert front[..., 0].sum() > 1.5 * front[..., 2].sum() and back[..., 2].sum() > 1.5 * back[..., 0].sum()
    assert middle_of(front)[0] > 56 and middle_of(back)[0] < 40


def test_a_roof_hides_it_and_shades_it_and_the_sunny_side_is_brighter():
    dark = {"environment_strength": 0.0, **ON_BLACK}
    sun = Sun(toward=(0.0, 0.8, 0.6))
    roofed = renderer_of(alone(floor(30, 14)), smoke=(smoke(),), sun=sun, **dark)
    assert picture(roofed, FRONT).max() < 10
    above = picture(roofed, view((0, 30, 8), (0, 5, 0)))
    assert np.ptp(above, axis=(0, 1)).max() < 12
    lit = [
        picture(renderer_of(smoke=(smoke(density=20),), sun=Sun(toward=(x, 0.0, 0.0)), **dark), FRONT)
        for x in (-1.0, 1.0)
    ]
    assert lit[0].max() > 100 and middle_of(lit[0])[0] + 1 < middle_of(lit[1])[0]


def test_its_shadow_falls_away_from_the_sun_and_takes_only_the_sun_s_light():
    above = view((0, 40, 0.01), (0, 0, 0), 40)
    sunny, thick = {"sun": Sun(toward=(-0.6, 0.8, 0.0)), **ON_BLACK}, (smoke(density=100),)
    clear = picture(renderer_of(alone(floor(30)), smoke=(smoke(density=0),), **sunny), above)
    shaded = picture(renderer_of(alone(floor(30)), smoke=thick, **sunny), above)
    sunless = picture(renderer_of(alone(floor(30)), smoke=thick, sun=Sun(color=(0, 0, 0)), **ON_BLACK), above)
    # A metre is 2.5 pixels, so smoke 5 m up shades the floor 9 pixels to the right.
    assert np.array_equal(shaded[:, :30], clear[:, :30]) and np.array_equal(shaded[:, 74:], clear[:, 74:])
    assert shaded[:, 57].min(axis=0) == pytest.approx(sunless[36, 57], abs=4)
    assert (clear[36, 57] > sunless[36, 57] + 30).all()


def test_smoke_that_would_fill_its_sheet_leaves_the_corners_clear():
    filling = smoke(density=30, lifetime=1000, sources=(ShapeTable(size=(7, 0.5)),))
    pixels = picture(renderer_of(smoke=(filling,), **ON_BLACK), view((0, 5.4, 240), (0, 5.4, 0), 3))
    widths = (pixels.max(axis=2) > 20).sum(axis=1)
    widths = widths[widths > 0]
    assert len(widths) > 50 and widths[3] < 0.65 * widths.max()


def test_water_piles_up_before_a_post_by_bernoulli_s_head_and_foams_behind_it(tmp_path):
    post = ShapeTable(position=(0, -8), radius=2)
    eddies = smoke(
        preset="eddies", resolution=128, size=(30, 40), current=(0, 2), position=(100, 0, 50), obstacles=(post,)
    )
    gpu, commands = shared_gpu(), Commands(shared_gpu())
    water = Eddies(gpu, Gallery(gpu, [eddies]), 0.0)
    (probe := tmp_path / "probe.wgsl").write_text(
        "var<storage, read_write> line: array<vec4f>;\n@compute @workgroup_size(200)\n"
        "fn probe(@builtin(local_invocation_index) at: u32) {\n"
        "let eddy = eddy_at(vec2f(0.0, 0.25 * f32(at) - 25.0), 0.01);\n"
        "line[at] = vec4f(eddy.height, eddy.slope, eddy.foam);\n}"
    )
    program, line = program_of(gpu, *EDDY_PARTS, probe), gpu.buffer("line", 3200)
    with commands.frame():
        water.gallery.show(commands, 0.0)
        water.place(view((100, 9, 50)))
        with commands.computing("probe") as work:
            program.dispatch(work, "probe", program.bind(**water.resources, line=line), 1)
    height, _, slope, foam = gpu.read(line, np.float32, 800).reshape(200, 4).T
    z = 0.25 * np.arange(200) - 25
    assert height.max() == pytest.approx(2**2 / (2 * 9.81), rel=0.35) and -11.5 < z[height.argmax()] < -10
    assert np.corrcoef(slope, np.gradient(height, z))[0, 1] > 0.8
    assert foam[z > -5].max() > 0.3 and not foam[z < -15].any() and not height[abs(z) >= 20].any()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[smoke]]\npreset = "eddies"\n', r"Add an \[ocean\]"),
        ("[[smoke]]\nabove_ground = true\n", r"needs a \[terrain\]"),
        ("[[smoke]]\n" * 257, "256"),
        ("".join(f"[[smoke]]\nseed = {seed}\n" for seed in range(17)), "17 simulations"),
    ],
    ids=["no ocean", "no terrain", "tables", "simulations"],
)
def test_a_scene_that_cannot_be_drawn_says_why(tmp_path, text, message):
    (file := tmp_path / "scene.toml").write_text(text)
    with pytest.raises(PolykilnError, match=message):
        renderer_of(smoke=load_setting(file, ViewingOptions(), Shelf()).world.smoke)


def test_a_scene_s_keys_are_metres_and_seconds_from_its_position(tmp_path):
    (file := tmp_path / "scene.toml").write_text(
        "[[smoke]]\nposition = [1, 2, 3]\nsize = [5, 10]\nspeed = 2.5\nlifetime = 2\n"
        "[[smoke.obstacles]]\nposition = [1, 4]\nsize = [2, 1]\nturn = 30\n"
    )
    (found,) = load_setting(file, ViewingOptions(), Shelf()).world.smoke
    (box,) = found.flow.obstacles
    assert (found.position, found.crossing_seconds, found.flow.lifetime) == ((1, 2, 3), 4, 0.5)
    assert box.middle == pytest.approx((0.35, 0.45)) and (box.size, box.is_round, box.turn_deg) == (
        (0.2, 0.1),
        False,
        30,
    )
