"""Rules, the built-in materials and the default biome."""

import numpy as np
import pytest

from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.core.terrain import Grid, GroundLayer, Rule
from polykiln.synth.noise.gradient import gradient_noise
from polykiln.synth.noise.plane import ENDLESS, PLANE_SPREAD, plane_noise
from polykiln.synth.terrain.biome import default_layers, plant_rules
from polykiln.synth.terrain.colors import mean_color
from polykiln.synth.terrain.materials import MATERIALS, built_in_layer
from polykiln.synth.terrain.rules import Lattice, layer_weights, rule_share

GRID = Grid(2049, 2049, (30.0, 21.0))
X, Z = np.random.default_rng(0).uniform(0, 40_000, (2, 20_000))


def plain(name, rule=None):
    return GroundLayer(name, Image(name, pixels=np.full((1, 1, 3), 188, np.uint8)), rule=rule)


def test_the_plane_is_a_slice_of_the_one_noise():
    key, points = np.uint32(7), np.random.default_rng(1).uniform(0, 900, (1500, 2)).tolist()
    with np.errstate(over="ignore"):
        values = [plane_noise(key, x, y, ENDLESS, ENDLESS) for x, y in points]
        assert values[:50] == [gradient_noise(key, (x, y, 0.0)) for x, y in points[:50]]
        assert plane_noise(key, 0.25, 1.5, 4.0, 2.0) == plane_noise(key, 4.25, 3.5, 4.0, 2.0)
    assert np.std(values) == pytest.approx(PLANE_SPREAD, rel=0.05)


@pytest.mark.parametrize("size", [0.3, 2.0, 47.0, 1700.0])
def test_a_lattice_has_the_size_that_was_asked(size):
    bits, count = Lattice.of(size, GRID.step_size[0])
    assert 2**bits / count * GRID.step_size[0] == pytest.approx(size, rel=0.032)


def test_an_edge_is_ragged_within_its_blend():
    rule = Rule(heights=(100, 300), height_blend=20, slopes_deg=(0, 30), slope_blend_deg=4)

    def shares(height, slope):
        return rule_share(rule, GRID, X, Z, height, slope, [])

    assert (shares(120, 0) == 1).all() and (shares(280, 26) == 1).all()
    assert not (shares(80, 0).any() or shares(320, 0).any() or shares(200, 34).any() or shares(np.nan, 0).any())
    assert shares(100, 0).mean() == pytest.approx(0.5, abs=0.03)
    assert shares(100, 0).std() > 0.35


@pytest.mark.parametrize("cover", [0, 0.03, 0.3, 0.85, 1])
def test_patches_cover_their_share(cover):
    assert rule_share(Rule(cover=cover), GRID, X, Z, 0, 0, []).mean() == pytest.approx(cover, rel=0.1)


def test_two_rules_that_share_an_end_leave_no_gap():
    heights = np.linspace(70, 130, len(X))
    below, above = (rule_share(Rule(heights=span), GRID, X, Z, heights, 0, []) for span in ((0, 100), (100, 200)))
    assert below + above == pytest.approx(1, abs=1e-5)


def test_later_layers_take_their_shares_first():
    layers = plain("base"), plain("a", Rule(mask=0)), plain("road"), plain("b", Rule(mask=1, inverts_mask=True))
    masks = np.array([0.5]), np.array([204], np.uint8)
    assert layer_weights(layers, GRID, X[:1], Z[:1], 0, 0, masks)[0] == pytest.approx([0.4, 0.4, 0, 0.2])
    assert mean_color(layers[0]) == pytest.approx([0.503] * 3, abs=1e-3)


@pytest.mark.parametrize("name", MATERIALS)
def test_a_material_tiles_and_has_a_real_albedo(name):
    layer = built_in_layer(name)
    for pixels in (layer.color.pixels, layer.height.pixels):
        for axis in (0, 1):
            steps = np.abs(np.roll(pixels, 1, axis).astype(np.float32) - pixels).mean((1 - axis, 2))
            assert 0 < steps[0] <= 1.15 * steps[1:].max()
    assert 0.05 < np.dot(mean_color(layer), [0.21, 0.72, 0.07]) < (0.85 if name in ("snow", "ice") else 0.4)


def test_an_unknown_material_is_named():
    with pytest.raises(PolykilnError, match="no built-in material named 'lava'"):
        built_in_layer("lava")


@pytest.mark.parametrize("span", [(115, 1908), (14, 3751), (0, 310), (0, 1), (5000, 5010), (0, 65_535), (-900, -100)])
def test_the_biome_is_varied_on_any_map_and_its_plants_keep_off_rock_and_snow(span):
    chance = np.random.default_rng(2)
    heights, slopes = chance.uniform(*span, len(X)), chance.uniform(0, 8, len(X)) ** 2
    site = GRID, X, Z, heights, slopes, [chance.random(len(X)) ** 8]
    layers = default_layers(span, ["flow"], plain)
    weights = dict(zip([each.name for each in layers], layer_weights(layers, *site).T, strict=True))
    shares = np.array([each.mean() for each in weights.values()])
    assert shares.max() < 0.45 and np.count_nonzero(shares > 0.02) >= 6
    assert (weights["snow"].mean() > 0.03) == (span[1] - span[0] > 1500)
    barren = sum(weights[name] for name in ("rock", "crag", "cliff", "scree", "snow", "ice"))
    plants = {name: rule_share(rule, *site) for name, rule in plant_rules(span, ["flow"]).items()}
    assert all(share.mean() > 0.02 and (share * barren).max() < 0.02 for share in plants.values())
    assert weights["needles"][plants["conifer"] > 0.95].mean() > 0.7
