"""The air's functions, read back from the GPU."""

import math

import numpy as np
import pytest
import sky_oracle

from polykiln.gpu.context import shared_gpu
from polykiln.runtime.framing import direction_of
from polykiln.synth.sky.adaptation import gain_at
from polykiln.synth.sky.atmosphere import Atmosphere
from polykiln.synth.sky.maps import directions_of
from polykiln.synth.sky.probe import Probe
from polykiln.synth.sky.settings import Sky

MODELS = pytest.mark.parametrize("model", ["physical", "analytic"])
LEVEL = direction_of(90, 0)


def probe_of(sky, sun_elevation=40, height=1.0):
    atmosphere = Atmosphere(shared_gpu(), sky, tuple(direction_of(0, sun_elevation)), (1, 1, 1))
    return Probe(shared_gpu(), atmosphere, (0, height, 0))


@pytest.mark.parametrize(("model", "tolerance"), [("physical", 0.01), ("analytic", 0.08)])
def test_optical_depths_match_a_fine_sum(model, tolerance):
    probe = probe_of(Sky(model))
    for height, elevation in ((0.001, 90), (0.001, 10), (0.001, 0.2), (3, 2), (10, -2)):
        direction = direction_of(0, elevation)
        found = probe.transmittance(direction[None], 1000 * height)[0]
        assert np.log(found) == pytest.approx(np.log(sky_oracle.transmittance(height, direction)), rel=tolerance)


@MODELS
@pytest.mark.parametrize(("visibility", "floor"), [(90_000, 0), (200, 0), (2e6, 0), (20_000, 3000)])
def test_haze_hides_95_percent_at_the_visibility(model, visibility, floor):
    """Over a hundredth of it, where the ground has not yet curved away."""
    probe = probe_of(Sky(model, visibility, floor=floor), height=floor + 1)
    clear = probe.haze(LEVEL[None], visibility / 100).transmittance[0, 1]
    assert -100 * math.log(clear) == pytest.approx(math.log(20), rel=0.01)


@MODELS
def test_haze_grows_from_centimetres_and_ends_as_the_sky(model):
    probe = probe_of(Sky(model), sun_elevation=8, height=500)
    directions = np.array([direction_of(azimuth, elevation) for azimuth in (10, 140) for elevation in (-0.5, 1, 30)])
    haze = probe.haze(directions[:, None], np.geomspace(0.01, 1e7, 46))
    assert haze.added[:, 5] == pytest.approx(10 * haze.added[:, 0], rel=0.01) and haze.added.min() > 0
    assert (np.diff(haze.transmittance, axis=1) < 1e-3).all()
    assert haze.added[:, -1] == pytest.approx(probe.sky(directions).added, rel=0.02)


def test_what_lies_under_the_planet_s_surface_is_hazed_too():
    clear = probe_of(Sky()).haze(direction_of(0, -10)[None], 9000).transmittance[0, 1]
    assert clear == pytest.approx(20**-0.1, rel=0.01)


@MODELS
@pytest.mark.parametrize("sun_elevation", [90, 0, -90])
def test_light_is_finite_from_underground_to_the_moon(model, sun_elevation):
    directions = np.concatenate([directions_of((16, 128)).reshape(-1, 3), np.eye(3), -np.eye(3)])
    for height in (-50, 0, 99_999, 100_001, 4e8):
        probe = probe_of(Sky(model), sun_elevation, height)
        for seen in (probe.sky(directions), probe.haze(directions, 0.0), probe.haze(directions, 1e12)):
            assert np.isfinite(seen).all() and np.min(seen) >= 0 and seen.transmittance.max() <= 1


def test_the_eye_does_not_adapt_to_night_where_it_sees_the_sun():
    assert gain_at(-15, 0.002) > 1000 and gain_at(-15, 400) < 2
