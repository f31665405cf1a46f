import functools

import numpy as np
import pytest
from flow_oracle import curved_stream, degrees_off, gradient_energy, motion_at, octaves, steps, translation
from scipy import ndimage

from polykiln.core.parallel import using_threads
from polykiln.synth.flow.footage import study
from polykiln.synth.flow.layout import as_filmed, bent, redirected, routes_of, tiled
from polykiln.synth.flow.lines import guided, simplified, trace_lines
from polykiln.synth.flow.loop import make_loop
from polykiln.synth.flow.motion import measure_velocity
from polykiln.synth.flow.sampling import colors_at

STREAM, STREAM_VELOCITY, IS_WATER = curved_stream()
CLIPS = {"falling": translation(0, 3), "stream": STREAM}
# Down, and then 45 degrees to the right.
BEND = np.array([45, 45 + 55j, 125 + 135j])


@functools.cache
def studied(name):
    footage = study(CLIPS[name])
    return footage, measure_velocity(footage)


def loop_of(name, edit=lambda layout: layout, count=24, seed=0):
    footage, velocity = studied(name)
    return np.stack(make_loop(footage, velocity, edit(as_filmed(footage, velocity)), count=count, seed=seed).frames)


@pytest.mark.parametrize(("velocity", "count"), [(2.4 - 1.3j, 12), (-15 + 9j, 12), (0.2j, 36)])
def test_a_translation_is_measured(velocity, count):
    measured = measure_velocity(study(translation(velocity.real, velocity.imag, count, shape=(96, 112))))
    assert np.abs(measured - velocity).mean() < 0.02 + 0.02 * abs(velocity)


def test_a_bed_seen_through_the_water_neither_slows_it_nor_moves():
    bed = STREAM[0, :96, :96, :1] // 2
    footage = study(translation(0, 3, count=24, shape=(96, 96)) // 2 + bed)
    assert np.abs(measure_velocity(footage) - 3j).mean() < 0.1
    assert np.corrcoef(footage.still[..., 0].ravel(), bed.ravel())[0, 1] > 0.97


def test_a_curved_stream_is_measured_and_traced():
    footage, velocity = studied("stream")
    assert np.abs(velocity - STREAM_VELOCITY)[IS_WATER].mean() < 0.12
    radii = sorted((np.abs(line - 128) for line in trace_lines(velocity, footage.flowing)), key=np.mean)
    assert len(radii) >= 3 and all(np.ptp(each) < 3 for each in radii)
    gaps = np.diff([each.mean() for each in radii])
    assert gaps.min() > 10 and gaps.max() < 26


def test_a_drawn_line_gives_the_direction_and_the_clip_the_speed():
    steered = guided(np.full((100, 100), 3j, np.complex64), [np.array([0, 99 + 99j])])
    assert steered[50, 50] == pytest.approx(1.5 + 1.5j, abs=0.01)
    assert steered[5, 95] == pytest.approx(3j)


def test_only_corners_are_kept_of_a_line():
    assert simplified(np.array([0, 1, 2 + 0.1j, 3, 3 + 1j, 3 + 2j]), 0.2).tolist() == [0, 3, 3 + 2j]


def test_resampling_keeps_a_wave_four_pixels_long():
    x = np.arange(40)
    picture = np.broadcast_to(np.rint(128 + 100 * np.sin(x * np.pi / 2)).astype(np.uint8)[:, None], (8, 40, 3)).copy()
    between = x[5:-5] + 0.5
    # A bicubic filter would be 8 levels out, and a bilinear one 21.
    assert colors_at(picture, between + 3.25j)[:, 0] == pytest.approx(128 + 100 * np.sin(between * np.pi / 2), abs=2)


@pytest.mark.parametrize("name", CLIPS)
def test_the_seam_is_an_ordinary_step_and_so_is_every_other(name):
    own, ordinary = steps(loop_of(name)), np.median(steps(CLIPS[name])[1:])
    assert steps(CLIPS[name])[0] > 1.25 * ordinary
    assert own[0] <= ordinary and own.max() < 1.08 * ordinary


@pytest.mark.parametrize("edit", [lambda layout: layout, lambda layout: bent(layout, BEND)], ids=["as filmed", "bent"])
@pytest.mark.parametrize("name", CLIPS)
def test_every_frame_is_as_sharp_as_the_clip_and_no_sharper(name, edit):
    frames, clip = loop_of(name, edit), CLIPS[name]
    assert gradient_energy(frames) / gradient_energy(clip).mean() == pytest.approx(1.03, abs=0.12)
    assert octaves(frames)[:, 1:] / octaves(clip)[:, 1:].mean(axis=0) == pytest.approx(1.05, abs=0.18)


def test_overlaps_keep_the_contrast_and_no_patch_pops():
    green = loop_of("falling", count=40)[..., 1].astype(float)
    contrast = CLIPS["falling"][..., 1].std()
    assert green.std(axis=(1, 2)) == pytest.approx(contrast, rel=0.07)
    # What is left of each step once the true motion is undone. A cut would leave 1.41 times the contrast.
    left = np.square(np.roll(green, -1, axis=0)[:, 3:] - green[:, :-3])
    assert np.sqrt(left.mean(axis=(1, 2))).max() < 0.55 * contrast
    assert np.sqrt(np.quantile(ndimage.uniform_filter(left, (1, 24, 24)), 0.99)) < 0.9 * contrast


def test_banks_are_untouched_and_the_stream_keeps_its_motion():
    frames, is_bank = loop_of("stream"), ~ndimage.binary_dilation(IS_WATER, iterations=2)
    assert (frames[:, is_bank] == STREAM[0][is_bank]).all()
    for x, y in ((48, 24), (69, 59), (104, 80)):
        assert abs(motion_at(frames, x, y, 32) - STREAM_VELOCITY[y, x]) < 0.4


def test_a_cameras_grain_is_not_taken_for_flow():
    grain = np.random.default_rng(0).normal(0, 3, (*STREAM.shape[:3], 1))
    flowing = study(np.clip(STREAM + grain, 0, 255).round().astype(np.uint8)).flowing
    assert flowing[IS_WATER].mean() > 0.99 and flowing[ndimage.distance_transform_edt(~IS_WATER) > 8].max() < 0.1


@pytest.mark.parametrize("name", CLIPS)
def test_motion_follows_a_bend_of_45_degrees(name):
    frames = loop_of(name, lambda layout: bent(layout, BEND))
    before, after = motion_at(frames, 45, 22, 32), motion_at(frames, 90, 100, 32)
    assert degrees_off(before, 1j) < 6 and degrees_off(after, 1 + 1j) < 6
    assert abs(after) == pytest.approx(3 if name == "falling" else 2.5, rel=0.15)


def test_patches_turn_with_the_line():
    """Ripples that lie across the flow still do after the bend."""
    footage = study(ndimage.uniform_filter1d(CLIPS["falling"], 15, axis=2))
    velocity = np.full((128, 128), 3j, np.complex64)
    frames = np.stack(make_loop(footage, velocity, bent(as_filmed(footage, velocity), BEND), count=12, seed=0).frames)
    down, across = np.gradient(frames[:, 85:120, 75:110, 1].astype(float), axis=(1, 2))
    assert np.degrees(np.angle(np.square(across + 1j * down).sum())) / 2 == pytest.approx(45, abs=6)


def test_a_second_line_from_one_source_opens_a_channel_and_leaves_the_rest():
    arcs = [128 - radius * np.exp(-1j * np.linspace(0, np.pi / 2, 30)) for radius in (68, 83, 98)]
    routes = routes_of(arcs, [[], [arcs[1], np.array([10, 10 + 127j])], []])
    frames = loop_of("stream", lambda layout: redirected(layout, routes))
    assert degrees_off(motion_at(frames, 12, 90, 24), 1j) < 10
    assert abs(motion_at(frames, 104, 80, 32) - STREAM_VELOCITY[80, 104]) < 0.4
    assert (frames[:, :30, 95:] == STREAM[0, :30, 95:]).all()


def test_a_tiling_loop_joins_itself_and_flows_across_the_join():
    frames = loop_of("falling", lambda layout: tiled(layout, (True, True)))
    assert frames.shape[1:3] == (112, 112)
    for axis in (1, 2):
        green = frames[..., 1].astype(float)
        neighbours = np.abs(green - np.roll(green, 1, axis)).mean(axis=(0, 3 - axis))
        assert neighbours[0] < 1.15 * np.median(neighbours)
    assert abs(motion_at(np.roll(frames, (56, 56), (1, 2)), 56, 56) - 3j) < 0.3


def test_the_seed_alone_decides_the_frames():
    with using_threads(1):
        alone = loop_of("stream", count=8)
    with using_threads(3):
        assert np.array_equal(loop_of("stream", count=8), alone)
    assert not np.array_equal(loop_of("stream", count=8, seed=1), alone)
