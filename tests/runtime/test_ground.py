"""The ground as shaders read it, beside the CPU's."""

from dataclasses import replace

import numpy as np
import pytest
from drawn import view
from scipy.spatial import KDTree
from terrains import terrain_of

from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import Crater, Road, Track
from polykiln.geometry.terrain.strokes import VERGE
from polykiln.gpu.context import shared_gpu
from polykiln.gpu.programs import program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.frames import Frames
from polykiln.runtime.layouts import COMMON, FRAME
from polykiln.runtime.pieces import Pools
from polykiln.runtime.streaming.streamer import Streamer
from polykiln.runtime.terrain.ground import GROUND_SHADERS, Ground
from polykiln.runtime.terrain.overview import Overview
from polykiln.runtime.world import Budgets, Land, World

CELL = 2.0, 3.0
PROBE = """
var<storage, read> indices: array<u32>;
var<storage, read> points: array<vec4i>;
var<storage, read_write> found: array<array<f32, 12>>;
@compute @workgroup_size(1)
fn probe(@builtin(global_invocation_id) at: vec3u) {
    let point = points[at.x].xy;
    let depth = u32(points[at.x].z);
    let sample = ground_sample(point, 0u);
    let node = ground_node(depth, vec2u(point) >> vec2u(30u - depth));
    let marked = marks_at(point);
    let position = ground_position(point, sample.height);
    found[at.x] = array(ground_height(point), sample.height, sample.slope.x, sample.slope.y, node.low, node.high,
        node.error, marked.beyond_road, marked.track, position.x, position.y, position.z);
}
"""
COLUMNS = ("height", "sampled", "slope_x", "slope_z", "low", "high", "error", "beyond", "track", "x", "y", "z")


class Shader:
    wgsl = PROBE


class Probed:
    """A ground and its streamer, with no picture."""

    def __init__(self, land, **budgets):
        self.gpu, pools, budgets = shared_gpu(), Pools(), Budgets(**budgets)
        self.ground, self.commands = Ground(self.gpu, land, pools, budgets), Commands(self.gpu)
        self.streamer, self._frames = Streamer(self.gpu, pools, [], budgets), Frames(World(()), 0.05)
        self.resources = self.ground.resources | {
            "indices": self.gpu.buffer("meshes", 4 * pools.index_count),
            "frame": self.gpu.buffer("frame", FRAME.dtype.itemsize, "UNIFORM"),
        }
        for address, words in pools.tables.items():
            self.gpu.write(self.resources["indices"], words, 4 * address)
        self.ground.upload(self.resources)
        self.streamer.upload(self.resources["indices"], self.ground.store)

    def look(self, seen_from, seconds=0.0):
        self.gpu.write(self.resources["frame"], self._frames.row(seen_from, (1920, 1080), np.zeros((0, 3)), "mask"))
        changes, is_stale = [], True
        while is_stale:
            with self.commands.frame():
                self.streamer.before_frame(self.commands)
                self.ground.prepare(seen_from.position, seconds)
                self.streamer.after_passes(self.commands)
            self.streamer.after_submit()
            changes.append(self.ground.changes)
            is_stale = self.streamer.settle()
        return np.concatenate(changes)

    def at(self, x, z, depths=0):
        steps = self.ground.terrain.grid.step_size
        points = np.column_stack(np.broadcast_arrays(np.divide(x, steps[0]), np.divide(z, steps[1]), depths, 0))
        program, found = program_of(self.gpu, *COMMON, *GROUND_SHADERS, Shader), self.gpu.buffer("", 48 * len(points))
        bound = program.bind(**self.resources, points=self.gpu.buffer("", points.round().astype(np.int32)), found=found)
        with self.commands.frame(), self.commands.computing("probe") as work:
            program.dispatch(work, "probe", bound, len(points))
        return dict(zip(COLUMNS, self.gpu.read(found, np.float32, 12 * len(points)).reshape(-1, 12).T, strict=True))


def hills(shape=(300, 410), roughness=0.3):
    rows, columns = np.indices(shape)
    rough = np.random.default_rng(0).normal(0, roughness, shape)
    return (2500 + 25 * np.sin(rows / 17) * np.cos(columns / 23) + rough).astype(np.float32)


ROAD = Road(np.linspace((20, 2510, 50), (300, 2490, 250), 90), np.linspace(6, 25, 90, dtype=np.float32), 6.0, 1)
CRATERS = Crater(100, 110, 12, 4), Crater(108, 110, 3, 1), Crater(400, 300, 90, 20)
ABOVE = view((400, 3300, 450), (400, 2500, 451), 90)


def places(count=3000, most=(818, 897)):
    random = np.random.default_rng(2)
    on_samples = random.integers(0, 299, (200, 2)) * CELL
    return np.concatenate([random.uniform(0, most, (count, 2)), random.uniform(60, 150, (count, 2)), on_samples]).T


@pytest.fixture(scope="module")
def marked():
    probed = Probed(Land(terrain_of(hills(), CELL, roads=(ROAD,)), craters=CRATERS))
    probed.look(ABOVE)
    return probed


def test_heights_are_those_of_the_cpu(marked):
    x, z = places()
    found, expected = marked.at(x, z), marked.ground.surface.height_at(x, z)
    np.testing.assert_allclose(found["height"], expected, atol=2e-3)
    np.testing.assert_allclose(found["sampled"], expected, atol=2e-3)
    [road] = marked.ground.terrain.roads
    line = np.column_stack(
        [
            np.interp(np.arange(0, len(road.points) - 1, 0.002), range(len(road.points)), each)
            for each in road.points.T[::2]
        ]
    )
    beyond = KDTree(line).query(np.column_stack([x, z]))[0] - road.width / 2
    assert np.count_nonzero(beyond < VERGE) > 20
    np.testing.assert_allclose(found["beyond"].clip(None, VERGE), beyond.clip(None, VERGE), atol=0.01)


def test_slopes_follow_roads_and_craters():
    probed = Probed(Land(terrain_of(hills(roughness=0), CELL, roads=(ROAD,)), craters=CRATERS))
    probed.look(ABOVE)
    (x, z), height = np.clip(places(), 10, 800), probed.ground.surface.height_at
    found = probed.at(x, z)
    for slope, (right, down) in (("slope_x", (0.1, 0)), ("slope_z", (0, 0.1))):
        np.testing.assert_allclose(found[slope], (height(x + right, z + down) - height(x, z)) / 0.1, atol=0.02)


def test_a_node_holds_the_ground_under_it_at_any_depth(marked):
    x, z = places()
    found = marked.at(x, z, np.random.default_rng(3).integers(0, 20, len(x)))
    assert (found["low"] <= found["height"] + 2e-3).all() and (found["height"] <= found["high"] + 2e-3).all()
    tight = marked.at([700], [700], 16)
    assert tight["high"] - tight["low"] < 0.05


def test_a_road_raises_the_error_only_near_it():
    level = replace(ROAD, points=ROAD.points * (1, 0, 1))
    probed = Probed(Land(terrain_of(np.zeros((300, 410), np.float32), CELL, roads=(level,))))
    probed.look(ABOVE)
    for depth in (3, 6, 9):
        near, far = probed.at([160, 700], [150, 700], depth)["error"]
        assert near > 0 == far


def test_places_are_exact_a_thousand_kilometres_out():
    origin = np.array([1e6 + 0.3, 40.0, -1e6 - 0.7])
    probed = Probed(Land(terrain_of(hills(), CELL), tuple(origin)))
    for camera in np.array([400, 2530, 450]) + np.linspace(0, 0.001, 4)[:, None]:
        probed.look(view(origin + camera, origin))
        found = probed.at([402], [453])
        expected = [402, found["sampled"][0], 453] - camera
        np.testing.assert_allclose([found[axis][0] for axis in "xyz"], expected, atol=1e-5)


def test_craters_and_tracks_come_at_their_times_and_say_where():
    track = Track(np.array([[100, 200, 2.0], [120, 200, 12.0]]))
    probed = Probed(
        Land(terrain_of(np.zeros((300, 410), np.float32), CELL), craters=(Crater(50, 60, 5, 2, 4.0),), tracks=(track,))
    )
    x, z, steps = [50, 101, 111, 101], [60, 200, 200, 201], probed.ground.terrain.grid.step_size
    for seconds, depth, pressed in ((1, 0, [0, 0]), (5, -2, [1, 0]), (9, -2, [1, 1]), (3, 0, [1, 0])):
        changes, found = probed.look(ABOVE, seconds), probed.at(x, z)
        assert found["height"][0] == pytest.approx(depth) and found["track"][1:].tolist() == [*pressed, 0]
        assert probed.ground.surface.height_at(50.0, 60.0) == pytest.approx(depth)
        boxes = changes[changes[:, 4] < 0, :4] * np.tile(steps, 2)
        assert ((boxes[:, :2] < (50, 60)) & (boxes[:, 2:] > (50, 60))).all(axis=1).any() == (seconds in (5, 3))


def test_pages_of_heights_keep_their_budget_through_teleports():
    probed = Probed(Land(terrain_of(hills((1025, 1025)), 30.0)), height_bytes=1_500_000)
    for x, z in ((500, 500), (30_000, 30_000), (500, 30_000)):
        probed.look(view((x, 2540, z), (15_000, 2500, 15_000), 60))
        # What is nearest is kept in full.
        assert probed.at([x], [z])["sampled"][0] == pytest.approx(probed.ground.surface.height_at(x, z), abs=2e-3)
    figures = probed.streamer.statistics()["heights"]
    assert 1_200_000 < figures["peak_bytes"] <= 1_500_000 and figures["evicted"] > 0 and figures["missing"] == 0


def test_a_damaged_tile_is_drawn_coarser_with_a_warning():
    terrain = terrain_of(hills(roughness=0), CELL)

    def read_tile(*key):
        if key == (0, 0, 0):
            raise PolykilnError("a tile is damaged.")
        return terrain.read_tile(*key)

    probed = Probed(Land(damaged := replace(terrain, read_tile=read_tile)))
    probed.look(ABOVE)
    assert probed.streamer.warnings == ["a tile is damaged. That part is drawn coarser."]
    assert probed.at([102], [153])["height"] == pytest.approx(hills(roughness=0)[51, 51], abs=0.01)
    assert Overview(damaged).level == 1


@pytest.mark.parametrize("toward", [(1, 0.5, 0), (-1, 0.5, 0.4), (0.2, 0.5, 1), (0, 0.5, -1)])
def test_a_plateau_shades_the_ground_behind_it(toward):
    heights = np.zeros((101, 101), np.float32)
    heights[35:66, 35:66] = 20
    toward, middle = np.array(toward) / np.linalg.norm(toward), np.array([100.0, 150.0])
    shade = Overview(terrain_of(heights, CELL)).shade_heights(toward)
    level = toward[::2] / np.linalg.norm(toward[::2])
    with np.errstate(divide="ignore"):
        edge = (np.array([30, 45]) / np.abs(level)).min()
    length = 20 * np.linalg.norm(toward[::2]) / toward[1]
    for distance, is_shaded in ((edge + 0.7 * length, True), (edge + 1.2 * length, False), (-edge - 9, False)):
        column, row = np.rint((middle - distance * level) / CELL).astype(int)
        assert (shade[row, column] > 0) == is_shaded
