"""Tile sets, judged from their atlases alone."""

import functools
import itertools

import numpy as np
import PIL.Image
import pytest
from scipy import ndimage
from wang_sources import BRICK, COURSE, as_bytes, badly_lit, brickwork, grain, likeness_by_lag, pebbles

from polykiln.core.parallel import using_threads
from polykiln.synth.wang.checks import measured
from polykiln.synth.wang.cutting import cut_tiles
from polykiln.synth.wang.lookup import field_of
from polykiln.synth.wang.loops import least_loop
from polykiln.synth.wang.packing import corner_colors
from polykiln.synth.wang.plan import plan_for

PEBBLES = pebbles((200, 260), 11)


def cut(maps, seed=0, **keys):
    plan = plan_for(maps, **keys)
    return plan, cut_tiles(maps, plan, seed)


@pytest.fixture
def hasty(monkeypatch):
    """Most of the time goes on trying cuts, which only their quality needs."""
    monkeypatch.setattr("polykiln.synth.wang.cutting._MOST_TRIES", 4)


@functools.cache
def pebble_tiles():
    return cut(PEBBLES, tiles=256, tile_size=64)[1]


def tiles_of(atlas, columns, mip=0):
    side = len(atlas) // columns >> mip
    blocks = atlas.reshape(columns, side, 1 << mip, columns, side, 1 << mip, -1).mean(axis=(2, 5), dtype=np.float32)
    return blocks.swapaxes(1, 2).reshape(columns**2, side, side, -1)


def join_steps(tiles, columns):
    """Across legal joins and across illegal ones, over the steps inside tiles, in each direction."""
    corners, ratios = corner_colors(columns).reshape(-1, 4), []
    for turned, (a, b, c, d) in ((tiles, corners.T), (tiles.swapaxes(1, 2), corners.T[[0, 2, 1, 3]])):
        inside = np.abs(np.diff(turned, axis=2)).mean()
        legal, illegal = (b[:, None] == a) & (d[:, None] == c), (b[:, None] != a) & (d[:, None] != c)
        pairs = np.argwhere(legal), np.argwhere(illegal)[::7]
        ratios.append([np.abs(turned[each[:, 0], :, -1] - turned[each[:, 1], :, 0]).mean() / inside for each in pairs])
    return np.transpose(ratios)


def steps_of(pixels):
    return np.concatenate(
        [np.abs(np.diff(pixels.astype(np.float32), axis=axis)).max(axis=2).ravel() for axis in (0, 1)]
    )


def test_the_least_loop_follows_a_groove_that_doubles_back():
    groove = np.zeros((20, 20), bool)
    turns = [(2, 2), (2, 17), (17, 17), (17, 6), (15, 6), (15, 14), (13, 14), (13, 2), (2, 2)]
    for one, other in itertools.pairwise(turns):
        (top, left), (bottom, right) = np.minimum(one, other), np.maximum(one, other)
        groove[top : bottom + 1, left : right + 1] = True
    costs = np.pad(np.where(groove, 1, 100).astype(np.float32)[1:-1, 1:-1], 1, constant_values=np.inf)
    costs[9:11, 9:11] = np.inf
    total, path = least_loop(costs)
    assert total == groove.sum() and sorted(path) == np.flatnonzero(groove).tolist()


@pytest.mark.parametrize("role", PEBBLES)
def test_legal_neighbours_join_as_a_tile_does_inside_and_others_do_not(role):
    for mip in range(5):
        legal, illegal = join_steps(tiles_of(pebble_tiles().atlases[role], 16, mip), 16)
        # In the last, a tile has four texels a side, and one direction alone has too few kinds of step.
        assert legal.mean() < 1.2 and (mip == 4 or legal.max() < 1.25)
        assert mip > 0 or illegal.min() > 1.8


def test_all_tiles_with_one_edge_or_corner_agree_near_it():
    """So a filter reads the same beyond a tile's border in the atlas as it would in the plane."""
    corners = corner_colors(16).reshape(-1, 4)
    near, far, whole = np.s_[:2], np.s_[-2:], np.s_[:]
    parts = {(0,): (near, near), (1,): (near, far), (2,): (far, near), (3,): (far, far)}
    parts |= {(0, 1): (near, whole), (2, 3): (far, whole), (0, 2): (whole, near), (1, 3): (whole, far)}
    for atlas in pebble_tiles().atlases.values():
        tiles = tiles_of(atlas, 16)
        for own, (rows, columns) in parts.items():
            _, firsts, kinds = np.unique(corners[:, own], axis=0, return_index=True, return_inverse=True)
            assert np.array_equal(tiles[:, rows, columns], tiles[firsts[kinds], rows, columns])
    assert len({tile[24:40, 24:40].tobytes() for tile in tiles_of(pebble_tiles().atlases["color"], 16)}) == 256


@pytest.mark.parametrize("role", ["color", "normal", "roughness", "height", "occlusion"])
def test_cuts_make_no_greater_steps_than_the_source_has(role):
    """The control is cut straight, into squares of a tile's size."""
    source = PEBBLES[role]
    quilt = np.hstack([np.vstack([source[y : y + 64, x : x + 64] for y in (130, 0, 70)]) for x in (90, 190, 0)])
    own, tiled, straight = (steps_of(each) for each in (source, pebble_tiles().atlases[role], quilt))
    assert 0.85 < tiled.mean() / own.mean() < 1.05
    great = np.quantile(own, 0.999)
    assert (tiled > great).mean() < 0.002
    # The source's own creases turn normals as sharply as any cut could, so only the mean at the cuts tells of those.
    assert (straight > great).mean() > 0.002 or role == "normal"
    at_straight = (
        np.abs(quilt[[63, 127]] * 1.0 - quilt[[64, 128]]).mean() / np.abs(np.diff(source * 1.0, axis=0)).mean()
    )
    assert measured(pebble_tiles(), role).cut_step < 1.15 and at_straight > 1.5


def test_maps_are_cut_alike_and_normals_stay_unit_and_true():
    atlases = {role: each.astype(float) for role, each in pebble_tiles().atlases.items()}
    normals = atlases["normal"] / 127.5 - 1
    assert np.abs(np.linalg.norm(normals, axis=2) - 1).max() < 0.008
    down, right = np.gradient(atlases["height"][:, :, 0])
    for slope, channel in ((-right, 0), (down, 1)):
        assert np.corrcoef(slope.ravel(), normals[:, :, channel].ravel())[0, 1] > 0.9
    assert np.corrcoef(atlases["height"].ravel(), atlases["occlusion"].ravel())[0, 1] > 0.85
    assert np.isin(atlases["metallic"], (0, 255)).mean() > 0.93


def test_a_field_has_no_peak_at_a_tile_or_at_the_atlas_and_the_report_says_so():
    tiles = pebble_tiles()
    atlas = tiles_of(tiles.atlases["color"], 1, mip=1)[0].mean(axis=2)
    field = likeness_by_lag(field_of(atlas, tiles.arrangement, 48, 48))
    assert likeness_by_lag(np.tile(atlas, (3, 3)))[0, 512] > 0.99
    field[:16, :16] = 0
    assert field.max() < 0.06
    assert field[::32, ::32].mean() == pytest.approx(measured(tiles, "color").correlation, abs=0.015)


@pytest.mark.parametrize("name", ["bricks102", "rock058"])
def test_real_sets(corpus, name):
    folder = corpus / "terrain/materials" / name
    files = {"color": "Color.jpg", "height": "Displacement.jpg"}
    maps = {role: np.atleast_3d(PIL.Image.open(folder / file).reduce(4)) for role, file in files.items()}
    plan, tiles = cut(maps, tile_size=64)
    assert plan.wraps == (True, True) and not plan.is_regular
    for atlas in tiles.atlases.values():
        assert join_steps(tiles_of(atlas, 16), 16)[0].max() < 1.25
        field = likeness_by_lag(field_of(tiles_of(atlas, 1, mip=3)[0].mean(axis=2), tiles.arrangement, 128, 128))
        assert field[::8, ::8].ravel()[1:].max() < 0.06


def test_bricks_stay_in_their_courses_and_their_bond(request):
    def jumble(plan):
        tiles = cut_tiles(maps, plan)
        is_mortar = field_of(tiles.atlases["color"], tiles.arrangement, 8, 8)[:, :, 2] > 120
        down, across = (plan.tile_size / span for span in plan.spans)
        shifted = ndimage.shift(is_mortar * 1.0, (3 * COURSE * down, 2.5 * BRICK * across), order=1) > 0.5
        return (is_mortar & ~ndimage.binary_dilation(shifted))[100:, 200:].sum() / is_mortar[100:, 200:].sum()

    maps = {"color": badly_lit(brickwork())}
    plan = plan_for(maps, tiles=64, tile_size=128)
    periods = np.divide(plan.spans, (2 * COURSE, BRICK))
    assert periods == pytest.approx(periods.round(), abs=0.02)
    assert jumble(plan) < 0.01
    request.getfixturevalue("hasty")
    assert jumble(plan._replace(is_regular=False, spans=(128, 128), shape=maps["color"].shape[:2])) > 0.2


def test_broad_light_is_taken_out(hasty):
    even = as_bytes(0.5 + 0.05 * grain(np.random.default_rng(0), (230, 300), 1)[2:, 2:])[:-9, :-9]

    def blotches(pixels):
        return ndimage.gaussian_filter(pixels[:, :, 0].astype(float), 10).std() / pixels.mean()

    plan, tiles = cut({"color": badly_lit(even)}, tiles=16, tile_size=64)
    assert plan.wraps == (False, False)
    assert blotches(tiles.atlases["color"]) < 0.015 and blotches(badly_lit(even)) > 0.15
    assert tiles.atlases["color"].mean() == pytest.approx(badly_lit(even).mean(), rel=0.02)


def test_cuts_fade_along_a_grain(monkeypatch):
    def roughest_row():
        tiles = tiles_of(cut({"color": wood}, tiles=16, tile_size=128)[1].atlases["color"], 4)
        return np.abs(np.diff(tiles, axis=1)).mean(axis=(0, 2, 3)).max() / np.abs(np.diff(wood * 1.0, axis=0)).mean()

    wood = as_bytes(0.5 + 0.12 * grain(np.random.default_rng(0), (256, 256), (12, 1.5)))
    faded = roughest_row()
    monkeypatch.setattr("polykiln.synth.wang.feathering._LEAST_GRAIN", np.inf)
    assert faded < 1.5 < roughest_row()


def test_the_seed_alone_decides(hasty):
    def atlas(seed, threads):
        with using_threads(threads):
            return cut({"color": PEBBLES["color"]}, seed, tiles=16, tile_size=64)[1].atlases["color"]

    first = atlas(1, 1)
    assert np.array_equal(first, atlas(1, 3)) and (first != atlas(2, 1)).mean() > 0.8


@pytest.mark.parametrize("level", [0, 77, 255])
def test_a_flat_source_gives_flat_tiles(level, hasty):
    _, tiles = cut({"color": np.full((40, 50, 1), level, np.uint8)}, tiles=16)
    assert (tiles.atlases["color"] == level).all()
    assert measured(tiles, "color") == pytest.approx((1, 1, 0))


@pytest.mark.parametrize(
    ("side", "tiles", "tile_size", "across"),
    [(256, 256, 128, 2), (1024, 256, 256, 4), (2048, 64, 512, 4), (4096, 64, 512, 4)],
)
def test_the_default_keeps_the_sources_texels_where_they_fit(side, tiles, tile_size, across):
    plan = plan_for({"color": np.random.default_rng(0).integers(256, size=(side, side, 1), dtype=np.uint8)})
    assert (plan.columns**2, plan.tile_size, plan.tiles_across) == (tiles, tile_size, across)
