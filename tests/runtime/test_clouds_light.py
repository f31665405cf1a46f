"""What clouds do to light, against Beer's law and the conservation of energy."""

import numpy as np
import pytest
from clouded import SIZE, chords, cloudy, looking, slab, still
from drawn import alone, floor, on_floor, rays_of

from polykiln.core.material import Material
from polykiln.pipeline.synth.clouds.baking import baked_clouds
from polykiln.runtime.framing import direction_of
from polykiln.synth.clouds.settings import Clouds
from polykiln.synth.sky.settings import Sky

pytestmark = pytest.mark.long
# The outermost pixels are smoothed from one side only.
INNER = np.s_[1:-1, 1:-1]
CLEAR_AIR = Sky(visibility=1e9)


def linear(renderer):
    return renderer.gpu.read_layer(renderer.targets.shaded, np.float16)[:, :, :3].astype(float)


@pytest.mark.parametrize(("thickness", "density"), [(20, 0.05), (300, 0.001), (1000, 0.002), (6000, 0.0001)])
def test_a_uniform_slab_obeys_beers_law_from_below_within_and_above(thickness, density):
    renderer = cloudy(slab(thickness, density))
    for height, pitch in ((2, 52), (1000 + thickness / 3, 52), (1000 + thickness / 3, -55), (1500 + thickness, -55)):
        seen_from = looking(30, pitch, (0, height, 0), 80.0)
        expected = np.exp(-density * chords(height, rays_of(seen_from, SIZE), 1000, 1000 + thickness))
        error = np.abs(still(renderer, seen_from)[:, :, 3] - expected)[INNER].max()
        assert np.ptp(expected) > 0.1 and error < 0.005


def test_the_shell_curves_down_to_the_horizon():
    """A flat slab would be opaque there."""
    seen_from = looking(0, 1.2, field_of_view_deg=2.0)
    rays = rays_of(seen_from, SIZE)
    found = still(cloudy(slab(500, 3e-5)), seen_from)[:, :, 3]
    assert np.abs(found - np.exp(-3e-5 * chords(2, rays, 1000, 1500))).max() < 0.005
    assert np.abs(found - np.exp(-3e-5 * 500 / rays[:, :, 1])).max() > 0.3


def test_what_is_solid_in_the_layer_has_only_the_cloud_before_it():
    seen_from = looking(0, -70, (0, 2000, 0), 30.0)
    found = still(cloudy(slab(500, 0.004), alone(floor(5000, 1300))), seen_from)[:, :, 3]
    lengths = np.linalg.norm(on_floor(seen_from, 1300, SIZE) - on_floor(seen_from, 1500, SIZE), axis=-1)
    assert np.abs(found - np.exp(-0.004 * lengths)).max() < 0.005


def test_what_stands_before_the_clouds_is_not_veiled():
    glowing = Material(base_color=(0, 0, 0, 1), emissive=(0.5, 0.0, 0.0), double_sided=True)
    renderer = cloudy(slab(300, 0.01), alone(floor(3, 12), glowing), sky=CLEAR_AIR)
    assert still(renderer, looking(0, 89))[27, 48, 3] < 0.06
    assert np.allclose(linear(renderer)[27, 48], [0.5, 0, 0], atol=0.01)


@pytest.mark.parametrize("elevation", [25, 70])
def test_the_ground_gets_the_share_of_the_sun_that_beers_law_leaves(elevation):
    """The sky lights a floor that the sun does not, and the difference is the sun's."""

    def sunlight(density):
        renderer = cloudy(slab(400, density), alone(floor(50), Material(base_color=(0.3, 0.3, 0.3, 1))), **settings)
        renderer.draw_settled(looking(0, -89, (0, 10, 0)))
        lit = linear(renderer)[4, 4, 1]
        renderer._frames._lasting["sun_color"] = 0, 0, 0
        renderer.draw(looking(0, -89, (0, 10, 0)))
        return lit - linear(renderer)[4, 4, 1]

    settings = {"size": (6, 6), "sun": (0, elevation), "sky": CLEAR_AIR}
    expected = np.exp(-0.001 * chords(0, direction_of(0, elevation), 1000, 1400))
    assert sunlight(0.001) / sunlight(1e-9) == pytest.approx(expected, rel=0.01)


def test_a_shadow_lies_where_the_line_to_the_sun_meets_its_cloud():
    weather = np.zeros((256, 256), np.float32)
    weather[96:112, 160:176] = 1  # a square kilometre round X = 2,500 and Z = -1,500
    clouds = Clouds(altitude=1000, thickness=100, erosion=0, weather=weather, weather_size=16_000, wind_speed=0)
    renderer, seen_from = cloudy(clouds, sun=(90, 45), sky=CLEAR_AIR), looking(0, -89.9, (1000, 900, -1000), 130.0)
    renderer.draw_settled(seen_from)
    ground = linear(renderer)[:, :, 0]
    shaded = on_floor(seen_from, 0, SIZE)[ground < 0.5 * np.median(ground)]
    assert np.allclose(shaded.mean(axis=0), [1450, 0, -1500], atol=50)


@pytest.mark.parametrize("elevation", [30, 60, 90])
def test_a_thick_layer_sends_back_most_of_the_light_that_falls_on_it_and_no_more(elevation):
    renderer = cloudy(slab(1000, 0.06), sun=(0, elevation), sky=CLEAR_AIR)
    radiance = baked_clouds(renderer.gpu, renderer.world, (0, 2010, 0), (64, 32)).added[16:, :, 1].mean(axis=1)
    dips = (np.arange(16) + 0.5) / 32 * np.pi
    albedo = np.pi * np.average(radiance, weights=np.sin(2 * dips)) / (2.9 * np.sin(np.radians(elevation)))
    assert 0.4 < albedo < 1


def test_edges_are_silver_towards_the_sun_and_red_at_dusk():
    def thin_parts(sun, azimuth):
        seen = still(cloudy(Clouds(), sun=sun), looking(azimuth, 20, field_of_view_deg=35.0))
        thin = seen[(seen[:, :, 3] > 0.2) & (seen[:, :, 3] < 0.8)]
        return thin[:, :3].sum(axis=0) / (1 - thin[:, 3]).sum()

    against, along, dusk = thin_parts((0, 25), 0), thin_parts((180, 25), 0), thin_parts((180, 1), 0)
    assert against[1] > 2 * along[1] and dusk[0] / dusk[2] > 1.5 * along[0] / along[2]


def test_a_deck_lets_through_about_what_diffusion_would():
    """By the two-stream law, for droplets with an asymmetry of 0.85."""
    renderer = cloudy(slab(500, 0.06), size=(6, 6), sun=(0, 50), sky=CLEAR_AIR)
    renderer.draw_settled(looking(180, 50))
    passed = np.pi * linear(renderer)[:, :, 1].mean() / (2.9 * np.sin(np.radians(50)))
    assert passed == pytest.approx(1 / (1 + 0.75 * 0.15 * 30), rel=0.3)


def test_under_an_overcast_the_planet_is_lit_like_a_ground_of_its_colour():
    ground = alone(floor(5), Material(base_color=(0.2, 0.2, 0.2, 1), roughness=1.0, metallic=0.0))
    sky = Sky(ground_color=(0.2, 0.2, 0.2), is_plain=True, cloud_shade=0.75)
    renderer, seen = cloudy(slab(500, 0.06), ground, size=(6, 6), sky=sky), []
    for x in (0, 50):
        renderer.draw_settled(looking(0, -89, (x, 9, 0), 5.0))
        seen.append(linear(renderer).mean(axis=(0, 1)))
    assert seen[1] == pytest.approx(seen[0], rel=0.15)


def test_an_overcast_leaves_no_bright_line_at_the_horizon():
    renderer = cloudy(slab(900, 0.06), sky=Sky(cloud_shade=0.75))
    for pitch in (-0.1, 0.0, 0.1):
        renderer.draw_settled(looking(100, pitch, (0, 6, 0)))
        rows = linear(renderer)[:, 40:56, 1].mean(axis=1)
        assert rows[27] < rows[20:27].max() and rows[29] < 0.3 * rows[25]


def test_the_environments_strength_scales_the_skys_light_on_them_once_and_leaves_the_suns():
    def light(strength):
        renderer = cloudy(slab(300, 0.005), sky=CLEAR_AIR, environment_strength=strength)
        seen = still(renderer, looking(280, 60))[:, :, :3].mean(axis=(0, 1))
        dome = renderer.effects.all[0].environment.panorama
        return seen, renderer.gpu.read_layer(dome, np.float16)

    (sunlit, _), (usual, panorama), (doubled, doubled_panorama) = map(light, (0, 1, 2))
    assert (sunlit > 0.7 * usual).all() and usual[2] > 1.1 * sunlit[2]
    assert doubled - usual == pytest.approx(usual - sunlit, rel=0.02)
    # The scene's light is this times the strength.
    assert np.array_equal(panorama, doubled_panorama)


def test_from_orbit_the_weather_is_systems_and_not_speckle():
    seen = still(cloudy(Clouds()), looking(0, -89.9, (0, 4e6, 0), 40.0))[:, :, 3]
    assert np.corrcoef(seen[:, 1:].ravel(), seen[:, :-1].ravel())[0, 1] > 0.5
    assert 1 - seen.mean() == pytest.approx(Clouds.coverage, abs=0.15)


def test_fog_shows_no_silhouettes_of_clouds():
    renderer = cloudy(Clouds(), sky=Sky(visibility=5))
    hidden = still(renderer, looking(0, 20, field_of_view_deg=20.0))[:, :, 3]
    fog = linear(renderer)
    assert np.ptp(hidden) > 0.9 and np.abs(np.diff(fog, axis=0) / fog[1:]).max() < 0.01
