"""The GPU places copies where the CPU does, and both place them as they were asked to."""

from dataclasses import replace

import numpy as np
import pytest

from polykiln.geometry.rotations import rotation_from_degrees
from polykiln.gpu.context import shared_gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.gpu.timers import Commands
from polykiln.runtime.instancing.arrangements import Listed, Route, Scattered, Walking
from polykiln.runtime.instancing.chance import random_share, random_word
from polykiln.runtime.instancing.placing import PLACING_SHADERS, Placer
from polykiln.runtime.layouts import COMMON

FOUND = Struct("Found", matrix="mat3x4f", exists="u32", seed="u32", pace="f32", share="f32")
READER = """
var<storage> indices: array<u32>;
var<uniform> given: Plan;
var<storage, read_write> found: array<Found>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let one = placed(given, id.x);
    found[id.x] = Found(one.world_from_model, u32(one.exists), one.seed, one.pace, random_share(one.seed, 17u));
}
"""
ORIGIN, FAR = np.array([0.25, 1.0, -0.5]), np.array([1e5, 300.0, -1e5])
TILTED = rotation_from_degrees((-90, 20, 0)) @ np.diag([1.0, 2.0, 0.5, 1.0])
SQUARE = np.array([[10.0, 0, 0], [0, 0, 10], [-10, 0, 0], [0, 0, -10]])
HAIRPIN = np.array([[0.0, 0, 0], [30, 2, 0], [31, 2, 1], [30, 2, 2], [10, 0, 3], [0, 0, 20]])
RAMP = np.tile(np.linspace(0, 1, 5, dtype=np.float32), (3, 1))


def arrangements(at):
    listed = np.tile(TILTED, (50, 1, 1))
    listed[:, :3, 3] = at + np.random.default_rng(0).uniform(-20, 20, (50, 3))
    grid = Scattered(count=1003, size=(40, 25), center=tuple(at), scales=(0.5, 2), model_matrix=TILTED, seed=4)
    routes = Route(SQUARE + at, 6), Route(SQUARE[:2] + at), Route(HAIRPIN + at, 5)
    return {
        "listed": Listed(listed, seed=3),
        "grid": replace(grid, jitter=0.3, turn_deg=40),
        "mapped": replace(grid, density=RAMP**4),
        "walking": Walking(count=700, routes=routes, scales=(0.9, 1.1), model_matrix=TILTED, seed=2**32 - 1),
    }


@pytest.fixture(scope="module")
def on_gpu(tmp_path_factory):
    reader = tmp_path_factory.mktemp("placing") / "reader.wgsl"
    reader.write_text(READER)
    gpu = shared_gpu()
    program = program_of(gpu, *COMMON, *PLACING_SHADERS, FOUND, reader)

    def run(placer, camera, seconds):
        groups = groups_for(placer.candidate_count + 1, 64)
        found = gpu.buffer("test", 64 * groups * FOUND.dtype.itemsize)
        plan = gpu.buffer("test", placer.plan(7, camera, seconds), "UNIFORM")
        bound = program.bind(indices=gpu.buffer("test", np.pad(placer.words, (7, 0))), given=plan, found=found)
        commands = Commands(gpu)
        with commands.frame(), commands.computing("test") as work:
            program.dispatch(work, "main", bound, groups, 1)
        return gpu.read(found, FOUND.dtype, 64 * groups)

    return run


def positions(arrangement, seconds=0.0):
    return Placer(arrangement, np.zeros(3)).placed(seconds).world_from_models[:, :3, 3]


@pytest.mark.parametrize("kind", arrangements(FAR))
@pytest.mark.parametrize(("at", "seconds"), [(np.zeros(3), -0.4), (FAR, 36_000.37)])
def test_the_gpu_agrees_with_the_cpu(on_gpu, kind, at, seconds):
    placer, camera = Placer(arrangements(at)[kind], ORIGIN), at + np.array([3.3, 1.7, -2.1])
    found, wanted = on_gpu(placer, camera, seconds), placer.placed(seconds)
    assert np.array_equal(np.flatnonzero(found["exists"]), wanted.numbers)
    assert len(wanted.numbers) == placer.most_count
    found, matrices = found[wanted.numbers], wanted.world_from_models[:, :3].copy()
    matrices[:, :, 3] -= camera
    assert np.abs(found["matrix"] - matrices).max() < 1e-4
    assert np.array_equal(found["seed"], wanted.seeds)
    assert np.array_equal(found["share"], random_share(wanted.seeds, 17))
    assert np.allclose(found["pace"], wanted.paces)


@pytest.mark.parametrize("kind", arrangements(FAR))
def test_bounds_hold_every_copy(kind):
    placer, box = Placer(arrangements(FAR)[kind], ORIGIN), np.array([[-1, 0, -0.2], [0.5, 2, 0.3]])
    corners = np.array([[x, y, z, 1] for x in box[:, 0] for y in box[:, 1] for z in box[:, 2]])
    matrices = np.concatenate([placer.placed(seconds).world_from_models for seconds in (0, 3, 50)])
    points, (low, high) = (matrices @ corners.T)[:, :3], placer.box(box)
    slack = np.concatenate([points.min(axis=(0, 2)) - low, high - points.max(axis=(0, 2))])
    assert -1e-9 <= slack.min() <= slack.max() < 0.3 * (high - low).max()
    assert 0.95 < np.linalg.norm(matrices[:, :3, :3], 2, axis=(1, 2)).max() / placer.largest_scale <= 1 + 1e-9


def test_draws_are_even_and_unrelated():
    seeds = random_word(5, np.arange(40_000))
    shares = np.stack([random_share(seeds, 16), random_share(seeds, 17), random_share(np.roll(seeds, 1), 16)])
    counts = np.histogramdd(shares.T, bins=4, range=[(0, 1)] * 3)[0]
    assert np.abs(counts - 625).max() < 4 * 25


def test_a_grid_without_jitter_is_regular():
    grid = Scattered(count=6, size=(6, 4), center=(10, 1, 0), jitter=0, turn_deg=0)
    assert positions(grid).tolist() == [[x, 1, z] for z in (-1, 1) for x in (8, 10, 12)]


@pytest.mark.parametrize("count", [1, 2, 17, 1000])
@pytest.mark.parametrize("size", [(1, 1), (500, 0.1), (0.1, 500)])
def test_the_count_is_exact_without_a_map(count, size):
    found = positions(Scattered(count=count, size=size))
    assert len(np.unique(found, axis=0)) == count
    assert (np.abs(found[:, ::2]) <= np.divide(size, 2)).all()


def test_density_follows_the_map():
    density = np.array([[0, 0.1, 0.2], [1, 0.5, 0]], np.float32)
    found = positions(Scattered(count=36_000, size=(30, 20), density=density))
    counts = np.histogram2d(found[:, 2], found[:, 0], bins=(2, 3), range=[(-10, 10), (-15, 15)])[0]
    assert np.allclose(counts, 20_000 * density, rtol=0.05, atol=0)
    assert len(positions(Scattered(count=100, size=(30, 20), density=0 * density))) == 0


def test_painting_the_map_moves_nothing():
    before = Scattered(count=5000, size=(50, 30), density=RAMP)
    after = replace(before, density=RAMP * np.array([[0], [1], [1]], np.float32))
    kept = {tuple(each) for each in positions(before) if each[2] > -5}
    assert len(kept) > 3000
    assert kept < {tuple(each) for each in positions(after)}


@pytest.mark.parametrize("route", [Route(SQUARE, 6), Route(SQUARE[:2], 4), Route(SQUARE[:2]), Route(HAIRPIN, 5)])
def test_walkers_keep_their_speed_and_face_their_way(route):
    placer = Placer(Walking(count=200, routes=(route,), speeds=(1, 2)), np.zeros(3))
    now, soon = placer.placed(7.995), placer.placed(8.005)
    velocities = (soon.world_from_models - now.world_from_models)[:, :3, 3] / 0.01
    speeds = np.linalg.norm(velocities, axis=1)
    assert np.quantile(np.abs(speeds / (1.5 * now.paces) - 1), 0.9) < 0.05
    assert np.quantile((velocities * now.world_from_models[:, :3, 2]).sum(axis=1) / speeds, 0.02) > 0.97


@pytest.mark.parametrize("speeds", [(0, 0), (0, 1000)])
@pytest.mark.parametrize(
    "route",
    [
        Route(np.array([[0.0, 0, 0], [5, 0, 0], [10, 0, 0]]), 30),
        Route(np.array([[0.0, 0, 0], [0, 0, 0], [1e-3, 50, 0], [0, 0, 0]])),
        Route(SQUARE * 1e4, 1e6),
    ],
)
def test_odd_routes_still_place_everyone(on_gpu, route, speeds):
    placer = Placer(Walking(count=40, routes=(route,), speeds=speeds), np.zeros(3))
    wanted = placer.placed(1.5).world_from_models[:, :3, 3]
    assert np.allclose(on_gpu(placer, np.zeros(3), 1.5)["matrix"][:40, :, 3], wanted, rtol=1e-3, atol=1e-3)


def test_a_route_passes_through_its_points():
    found = positions(Walking(count=5000, routes=(Route(HAIRPIN),)))
    assert np.linalg.norm(found[:, None] - HAIRPIN, axis=2).min(axis=0).max() < 0.03


def test_walkers_fill_the_width_and_keep_apart():
    for seconds in (0, 31, 500):
        found = positions(Walking(count=380, routes=(Route(SQUARE, 6),)), seconds)
        radii = np.linalg.norm(found, axis=1)
        assert 7 < radii.min() < 7.6
        assert 12.4 < radii.max() < 13
        assert (np.linalg.norm(found[:, None] - found, axis=2) + np.eye(380)).min() > 0.55


def test_routes_share_walkers_by_area():
    found = positions(Walking(count=600, routes=(Route(SQUARE, 2), Route(2 * SQUARE + [100, 0, 0], 5))))
    assert (found[:, 0] < 50).sum() == 100
