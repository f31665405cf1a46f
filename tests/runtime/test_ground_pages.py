"""Pages of the ground's texture, composed and read back."""

import numpy as np
import pytest
from painted_ground import MIXED, hills, lumpy, plain
from terrains import terrain_of

from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.core.terrain import Crater, GroundLayer, Planting, Road, Rule, Track
from polykiln.geometry.color import srgb_to_linear
from polykiln.gpu.context import shared_gpu
from polykiln.gpu.programs import program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.layouts import COMMON
from polykiln.runtime.terrain.ground import GROUND_SHADERS
from polykiln.runtime.terrain.rules import RULE_SHADERS, rule_words
from polykiln.runtime.terrain.texture.baked import decode_page, encode_page
from polykiln.runtime.terrain.texture.baking import Baker
from polykiln.runtime.terrain.texture.layer_maps import maps_of
from polykiln.runtime.terrain.texture.layouts import key_of
from polykiln.runtime.world import Land
from polykiln.synth.terrain.rules import rule_share

FLAT = np.zeros((129, 129), np.float32)
ROUGHNESS = RELIEF = 3


class RuleProbe:
    wgsl = """
var<storage, read> indices: array<u32>;
var<storage, read_write> sites: array<vec4f>;
var<storage, read> points: array<vec2i>;
@compute @workgroup_size(50)
fn probe(@builtin(global_invocation_id) at: vec3u) {
    let site = sites[at.x];
    sites[at.x].x = rule_share(RULE, points[at.x], GroundSample(site.x, site.yz, 0u, false));
}
"""


def baker_of(heights, cell_size, layers, craters=(), tracks=(), **fields):
    land = Land(terrain_of(heights, cell_size, layers=layers, **fields), craters=craters, tracks=tracks)
    return Baker(shared_gpu(), land)


def page_of(baker, depth, row, column, seconds=0.0):
    """Without its border."""
    [page] = baker.pages(np.array([key_of(depth, row, column)]), seconds)
    return page[:, 4:-4, 4:-4].astype(int)


@pytest.mark.parametrize("cell_size", [(2.0, 3.0), (8000.0, 8000.0)])
def test_rules_agree_with_the_cpus(cell_size):
    mask = np.tile(np.linspace(0, 254, 128).astype(np.uint8), (129, 1))
    baker = baker_of(FLAT[:, :128], cell_size, (), masks={"other": 0 * mask, "ramp": mask})
    gpu, grid, chance = shared_gpu(), baker.ground.terrain.grid, np.random.default_rng(0)
    rule = Rule((100, 300), (10, 40), 40, 8, mask=1, inverts_mask=True, cover=0.6, patch_size=37, seed=-5)
    baker.load_heights(np.array([0]))
    words = gpu.read(baker.resources["indices"], np.uint32, baker.resources["indices"].size // 4)
    points, heights, slopes = (
        chance.integers(127 << 23, size=(2000, 2)),
        *chance.uniform((50, 0), (350, 50), (2000, 2)).T,
    )
    rises = np.tan(np.radians(slopes))
    sites = gpu.buffer("", np.column_stack([heights, 0.6 * rises, -0.8 * rises, rises]).astype(np.float32))
    program = program_of(gpu, *COMMON, *GROUND_SHADERS, *RULE_SHADERS, {"RULE": len(words)}, RuleProbe)
    indices = gpu.buffer("", np.concatenate([words, rule_words(rule, grid)]))
    bound = program.bind(**baker.resources | {"indices": indices}, sites=sites, points=gpu.buffer("", np.int32(points)))
    commands = Commands(gpu)
    with commands.frame(), commands.computing("probe") as work:
        program.dispatch(work, "probe", bound, 40)
    x, z = (points * grid.step_size).T
    expected = rule_share(rule, grid, x, z, heights, slopes, [None, 2 * x / cell_size[0] / 255])
    assert np.count_nonzero((expected > 0.1) & (expected < 0.9)) > 300
    assert gpu.read(sites, np.float32, 8000)[::4] == pytest.approx(expected, abs=1e-3)


def test_the_higher_layer_wins_by_a_doubling_for_each_sixteenth_of_its_relief():
    """Texels so wide have no fraying. Roughness tells the layers apart, since nothing varies it."""
    halves = Image("halves", pixels=np.repeat(np.uint8([144, 112]), 32)[None, :, None].repeat(64, 0))
    layers = plain(128, roughness=0.0), plain(128, height=halves, size=32_000, roughness=1.0, rule=Rule(mask=0))
    shares = np.where(np.arange(129) < 64, 128, 51).astype(np.uint8)[:, None].repeat(129, 1)
    roughness = page_of(baker_of(FLAT, 250.0, layers, masks={"share": shares}), 0, 0, 0)[0, :, :, ROUGHNESS] / 255
    assert roughness[30, [32, 96]] == pytest.approx([2 / 3, 1 / 3], abs=0.012)
    assert roughness[100, [32, 96]] == pytest.approx([2 / (2 + 4), 0.5 / (0.5 + 4)], abs=0.012)


@pytest.mark.parametrize(("depth", "row", "column"), [(2, 0, 0), (7, 31, 31), (11, 511, 511)])
def test_pages_join_without_seams(depth, row, column):
    """They meet where tiles of heights do, under a road and a crater."""
    road = Road(np.array([[200, 505, 200], [300, 507, 300.0]]), np.float32([6, 6]), 5.0, 1, True)
    baker = baker_of(hills(), 2.0, MIXED, (Crater(258, 250, 6, 2),), roads=(road,))
    keys = [key_of(depth, row, column), key_of(depth, row, column + 1), key_of(depth, row + 1, column)]
    own, right, below = (next(baker.pages(np.array([key]))) for key in keys)
    assert np.array_equal(own[:, :, -8:], right[:, :, :8]) and np.array_equal(own[:, -8:], below[:, :8])
    assert np.ptp(own[0, :, -8:, 1]) > 10


def likeness(one, other):
    return np.corrcoef(np.diff(one).ravel(), np.diff(other).ravel())[0, 1]


def test_a_layer_does_not_repeat_unless_it_is_a_pattern():
    rows, columns = np.indices((64, 64))
    checks = Image("checks", pixels=(60 + 100 * ((rows // 8 + columns // 8) % 2)).astype(np.uint8)[:, :, None])
    shuffled, kept = (
        page_of(baker_of(FLAT, 1.0, (layer,)), 5, 3, 3)[0, :, :, 1]
        for layer in (lumpy(), GroundLayer("checks", checks, size=2.0))
    )
    assert abs(likeness(shuffled[:, :64], shuffled[:, 64:])) < 0.2
    assert likeness(kept[:, :64], kept[:, 64:]) > 0.95


def test_a_cliff_is_not_stretched():
    """It rises 2 m in each, so its lumps must lie twice as close along X than along Z on the map."""
    color = page_of(baker_of(2 * np.indices(FLAT.shape, np.float32)[1], 1.0, (lumpy(),)), 8, 90, 90)[0, :, :, 1]
    assert np.diff(color, axis=1).std() / np.diff(color, axis=0).std() == pytest.approx(2, abs=0.35)


def test_a_normal_map_points_up_the_image_as_heights_do():
    rows = np.arange(512)[:, None, None].repeat(512, 1) / 512 * 2 * np.pi
    height = Image("height", pixels=(32_767 + 32_767 * np.sin(rows)).astype(np.uint16))
    down = 0.1 * np.pi * np.cos(rows)
    normals = np.concatenate([0 * down, down, 1 + 0 * down], 2) / np.hypot(down, 1)
    normal = Image("normal", pixels=np.rint(127.5 + 127.5 * normals).astype(np.uint8))
    derived, given = (maps_of(plain(9).color, height, each, 0.1).shape.pixels.astype(int) for each in (None, normal))
    assert np.abs(derived - given).max() <= 1 and derived[0, 0, 1] > 145


def test_a_road_has_its_layer_its_lines_and_little_relief():
    road = Road(np.array([[0, 0, 72], [128, 0, 72.0]]), np.float32([2, 2]), 7.0, 1, True)
    baker = baker_of(FLAT, 1.0, (lumpy(), lumpy(roughness=0.2, rule=None)), roads=(road,))
    color, shape = page_of(baker, 3, 4, 4)
    assert (abs(color[44:60, :, ROUGHNESS] - 51) <= 1).all() and (abs(color[:16, :, ROUGHNESS] - 230) <= 1).all()
    assert shape[44:60, :, RELIEF].std() < 0.3 * shape[:16, :, RELIEF].std()
    # Texels are 12.5 cm, so the middle is at row 64, and the edges' lines 3.1 m to either side.
    painted = (color[:, :, ROUGHNESS] > 60).mean(axis=1)
    assert painted[[39, 88]].min() > 0.9 and 0.3 < painted[63] < 0.55


@pytest.mark.parametrize(("cell_size", "share"), [(4.0, 1), (10.0, 1), (40.0, 0)])
def test_a_road_in_wide_texels_keeps_its_width_all_along_or_is_gone(cell_size, share):
    """Texels are as wide as cells. The road crosses their rows slowly, so it passes between their middles too."""
    points = np.linspace([0, 0, 60 * cell_size], [128 * cell_size, 0, 64 * cell_size], 50)
    layers = lumpy(roughness=0.0), lumpy(roughness=1.0, rule=None)
    baker = baker_of(FLAT, cell_size, layers, roads=(Road(points, np.full(50, 2, np.float32), 3.0, 1),))
    widths = page_of(baker, 0, 0, 0)[0, :, :, ROUGHNESS].sum(axis=0) / 255 * cell_size
    assert widths == pytest.approx(3 * share, abs=0.35)


def test_rock_has_grain_from_near_by_and_loose_ground_has_features_from_afar():
    layers = lumpy(), lumpy(softness=0.01), lumpy(rule=Rule(slopes_deg=(25, 90)))
    firm, loose, rock = (baker_of(FLAT, 1.0, (layer,)) for layer in layers)

    def detail(baker, depth):
        return np.diff(page_of(baker, depth, 0, 0)[0, :, :, 1]).std()

    assert detail(rock, 8) > 2 * detail(firm, 8) and detail(loose, 8) == pytest.approx(detail(firm, 8), rel=0.01)
    assert detail(loose, 1) > 1.5 * detail(firm, 1)


def test_a_track_sinks_into_soft_ground_alone_and_raises_rims():
    soft = np.tile(np.where(np.arange(129) < 66, 255, 0).astype(np.uint8), (129, 1))
    track = Track(np.array([[60, 66, 1], [70, 66, 2.0]]), 0.5)
    layers = plain(128), plain(240, softness=0.2, rule=Rule(mask=0))
    baker = baker_of(FLAT, 1.0, layers, tracks=(track,), masks={"soft": soft})
    before, after = (page_of(baker, 5, 16, 16, seconds)[1] - 128 for seconds in (0.0, 3.0))
    assert not before[:, :, RELIEF].any() and not after[:, 70:, RELIEF].any()
    metres = after[:, :24, RELIEF].mean(axis=1) / 127 * 0.2
    assert -0.201 < metres[64] < -0.15 and 0.04 < metres[:64].max() < 0.1 and not metres[:40].any()
    # Its walls face its middle all along, and are ragged.
    assert (after[52:62, :24, 0].max(axis=0) > 20).all() and (after[66:76, :24, 0].min(axis=0) < -20).all()
    assert np.ptp(after[55, :24, RELIEF]) > 20


def test_a_forest_lends_its_colour_from_afar_only():
    forest = Planting("fir", b"", Rule(heights=(-9, 5), height_blend=1), 7.0, 2800.0, canopy=(0.03, 0.09, 0.02))
    heights = np.where(np.arange(129) < 64, 0, 10).astype(np.float32)[:, None].repeat(129, 1)
    baker = baker_of(heights, 30.0, (plain((200, 60, 60)),), plantings=(forest,))
    far, middling, near = (srgb_to_linear(page_of(baker, depth, 0, 0)[0, :, :, :3] / 255) for depth in (0, 4, 8))
    assert far[:60].mean((0, 1)) == pytest.approx(forest.canopy, abs=0.025)
    assert far[68:, :, 0].mean() > 0.4 and near[:, :, 0].mean() > 0.4
    # Crowns show where texels are narrower than they.
    assert np.diff(middling[:, :, 1]).std() > 0.01 and middling[:, :, 1].mean() > middling[:, :, 0].mean()


def test_a_baked_page_comes_back_whole_or_is_refused():
    page = np.random.default_rng(0).integers(256, size=(2, 136, 136, 4), dtype=np.uint8)
    encoded = encode_page(page)
    assert np.array_equal(decode_page(encoded), page)
    for spoilt, cause in (
        (encoded[:900], "damaged"),
        (b"\x01junk", "damaged"),
        (b"\x02" + encoded[1:], "later version"),
    ):
        with pytest.raises(PolykilnError, match=cause):
            decode_page(spoilt)
