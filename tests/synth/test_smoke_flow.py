"""The fluid, against what physics says of it."""

from dataclasses import fields, replace

import numpy as np
import pytest

from polykiln.core.material import Image
from polykiln.gpu.context import shared_gpu
from polykiln.gpu.timers import Commands
from polykiln.synth.smoke.fluid import Fluid, Life
from polykiln.synth.smoke.generations import Spans
from polykiln.synth.smoke.grid import Grid
from polykiln.synth.smoke.scenery import solid_cells
from polykiln.synth.smoke.settings import Flow, Shape, Temper

pytestmark = pytest.mark.long
CALM = replace(Temper(*[0.0] * len(fields(Temper))), eddy=0.1)
SIDE = 64


def started(steps_per_crossing=32, **keys):
    flow = Flow(**{"size": (1, 1), "temper": CALM, "lifetime": 1e6, "resolution": SIDE} | keys)
    fluid, commands = Fluid(shared_gpu(), flow, steps_per_crossing), Commands(shared_gpu())
    fluid.run_until(commands, 0, Life(0, -100, 1e9))
    return fluid, lambda steps: fluid.run_until(commands, fluid.age + steps)


def dye_of(fluid):
    width, height = fluid.dye_size
    both = shared_gpu().read(fluid.resources["dye"], np.float32, 4 * width * height)
    return both.reshape(2, height, width, 2)[fluid.age % 2]


def outflow(velocity):
    return np.diff(velocity[:-1, :, 0], axis=1) + np.diff(velocity[:, :-1, 1], axis=0)


def test_a_taylor_green_vortex_keeps_its_shape_and_has_its_pressure(monkeypatch):
    """With no viscosity it is steady. It is walled in along its own dividing streamlines."""
    monkeypatch.setattr("polykiln.synth.smoke.fluid._DRAG_IN_WATER", 0.0)
    walls = np.pad(np.zeros((48, 48, 1), np.uint8), ((8, 8), (8, 8), (0, 0)), constant_values=255)
    fluid, advance = started(mask=Image("walls", pixels=walls), is_water=True)
    y, x = np.clip(np.indices((SIDE + 2, SIDE + 2)) - 8, 0, 48) * (wave := 2 * np.pi / 48)
    stream = 0.5 / wave * np.sin(x) * np.sin(y)
    exact = np.float32(np.stack([np.diff(stream, axis=0)[:, :-1], -np.diff(stream, axis=1)[:-1]], axis=-1))
    for name in ("velocity", "moved"):
        shared_gpu().write(fluid.resources[name], exact)
    advance(24)
    inner = np.s_[14:-14, 14:-14]
    error = np.linalg.norm((fluid.projection.read() - exact)[inner]) / np.linalg.norm(exact[inner])
    pressure = dye_of(fluid)[..., 1].reshape(SIDE, 2, SIDE, 2).mean(axis=(1, 3))[inner]
    theory = (0.5**2 / 4 * (np.cos(2 * x + wave) + np.cos(2 * y + wave)))[:SIDE, :SIDE][inner]
    assert error < 0.05 and np.std(pressure - theory) < 0.15 * np.std(theory)


def test_smoke_rides_the_wind_and_thins_in_its_lifetime():
    fluid, advance = started(
        sources=(Shape((0.2, 0.5), (0.1, 0.2), False),), wind=(0.9, 0), is_water=True, lifetime=0.5
    )
    advance(20)
    row = dye_of(fluid)[SIDE, :, 0]
    # It leaves the source at texel 32, at 3.6 texels a step, and 16 steps are its lifetime.
    assert row[36 + 58] / row[36] == pytest.approx(0.1, rel=0.15)
    assert np.flatnonzero(row > 0.02)[-1] == pytest.approx(32 + 19 * 3.6, abs=3)


def test_warm_smoke_rises_round_an_obstacle_and_never_enters_it():
    temper = replace(CALM, buoyancy=8, swirl=0.1, turbulence=10, spreading=0.05)
    source, obstacle = Shape((0.5, 0.12), (0.15, 0.15)), Shape((0.5, 0.4), (0.2, 0.2))
    fluid, advance = started(temper=temper, sources=(source,), obstacles=(obstacle,))
    advance(40)
    smoke, velocity = dye_of(fluid)[..., 0], fluid.projection.read()
    assert smoke[80:].sum() > 20 and smoke[:4].sum() < 0.01 * smoke.sum()
    assert not smoke[fluid.solid.repeat(2, 0).repeat(2, 1)].any()
    for faces in (velocity[:-1, :-1], velocity[:-1, 1:, 0], velocity[1:, :-1, 1]):
        assert not faces[fluid.solid].any()
    assert np.linalg.norm(outflow(fluid.projection.read("moved"))) > 100 * np.linalg.norm(outflow(velocity))


def test_a_current_sheds_vortices_from_a_post_at_the_strouhal_frequency():
    post = Shape((0.2, 0.255), (1 / 12, 1 / 12))
    fluid, advance = started(48, size=(1, 0.5), resolution=96, obstacles=(post,), wind=(1, 0), is_water=True)
    advance(70)
    sways = []
    for _ in range(40):
        advance(2)
        sways.append(fluid.projection.read()[24, 45, 1])
    cycles_per_step = np.abs(np.fft.rfft(sways - np.mean(sways), 1024)).argmax() / 2048
    assert np.std(sways) > 0.2 and 0.15 < cycles_per_step * 8 / 2 < 0.25


def test_a_mask_stands_upright_and_keeps_a_thin_line():
    pixels = np.zeros((640, 640, 4), np.uint8)
    pixels[..., :3], pixels[15, :320, 3] = 255, 255
    solid = solid_cells(Flow((1, 1), CALM, 1, SIDE, mask=Image("line", pixels=pixels)), Grid(SIDE, SIDE))
    assert solid[62, :32].all() and solid.sum() == 32


def test_a_box_turns_anticlockwise():
    solid = solid_cells(
        Flow((1, 1), CALM, 1, SIDE, obstacles=(Shape((0.5, 0.5), (0.5, 0.1), False, 45),)), Grid(SIDE, SIDE)
    )
    assert solid[40, 40] and not solid[24, 40] and solid.sum() == pytest.approx(32 * 6.4, rel=0.15)


def test_the_heights_of_two_generations_add_up_to_one():
    spans = Spans(10, 100, 40)
    for age in range(50, 150):
        assert spans.height_share(age) + spans.height_share(age - spans.reign) == pytest.approx(1)
