"""Where plants stand, from the records that the GPU makes of them."""

from dataclasses import replace

import numpy as np
import pytest
from built_scenes import card
from caverns import ARCH, TUNNEL, with_caves
from drawn import SIZE, alone, entries_in, view
from scipy.spatial import KDTree
from terrains import terrain_of

from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import Crater, Planting, Road, Rule
from polykiln.formats.glb_writer import encode_glb
from polykiln.geometry.terrain.caves.meshes import cave_mesh
from polykiln.geometry.terrain.surface import Surface
from polykiln.gpu.context import shared_gpu
from polykiln.gpu.timers import Commands
from polykiln.pipeline.viewing.plantings import planted
from polykiln.runtime.clusters.layouts import COUNTER_SPACING, FIRST_COUNTER, FIRST_DRAW, LISTS
from polykiln.runtime.frames import Frames
from polykiln.runtime.instancing import sowing
from polykiln.runtime.layouts import FRAME, RECORD
from polykiln.runtime.pieces import Pools
from polykiln.runtime.populace import Populace
from polykiln.runtime.targets import Targets
from polykiln.runtime.terrain.ground import Ground
from polykiln.runtime.textures import Textures
from polykiln.runtime.world import Land, World
from polykiln.synth.terrain.rules import rule_share

pytestmark = pytest.mark.long
POST = encode_glb(alone(card()), reorder=False).data


def planting(rule=None, spacing=4.0, distance=1000.0, **fields):
    return Planting("post", POST, rule or Rule(), spacing, distance, **{"scales": (1.0, 1.0)} | fields)


def hills(*plantings, cell=2.0, side=257, **fields):
    z, x = np.indices((side, side)) * 2.0
    heights = 100 + 18 * np.sin(x / 40) * np.cos(z / 55) + 0.4 * np.sin(x) * np.sin(1.3 * z)
    return terrain_of(np.float32(heights), cell, plantings=plantings, **fields)


class Field:
    """A ground and the pass that places its plants, with no picture."""

    def __init__(self, terrain, cascade_ends=(), **fields):
        self.gpu, self.land, self._ends, pools = shared_gpu(), Land(terrain, **fields), list(cascade_ends), Pools()
        gpu, world = self.gpu, World((), land=self.land, instances=planted(self.land))
        self.populace, self._ground = Populace(gpu, world, pools), Ground(gpu, self.land, pools, world.budgets)
        self.herds, self.streamer = self.populace.herds, self.populace.streamer
        self._resources = resources = self._ground.resources | Textures(gpu, {}).resources
        sizes = {
            "indices": 4 * pools.index_count,
            "records": RECORD.dtype.itemsize * self.herds.plant_room,
            "materials": 0,
        }
        resources |= {name: gpu.buffer("meshes", size) for name, size in sizes.items()}
        resources["frame"] = gpu.buffer("frame", FRAME.dtype.itemsize, "UNIFORM")
        for address, words in pools.tables.items():
            gpu.write(resources["indices"], words, 4 * address)
        self._ground.upload(resources)
        self.streamer.upload(resources["indices"], self._ground.store)
        self.populace.upload(resources, None, None, None, 0)
        self.instancer, self._frames, self._commands = self.populace.instancer, Frames(world, 0.05), Commands(gpu)
        self.instancer.aim_at(Targets(gpu, SIZE, has_layers=False))

    def plants(self, seen_from, seconds=0.0, *, settles=True):
        """Their places on the terrain, and their records."""
        frame = self._frames.row(seen_from, SIZE, 2000.0 * np.r_[np.eye(3), -np.eye(3)], "shaded", self._ends)
        self.gpu.write(self._resources["frame"], frame)
        self._place(frame, seen_from.position, seconds)
        while settles and self.populace.settle():
            self._place(frame, seen_from.position, seconds)
        count = min(self.instancer.tallies()["plants"], self.herds.plant_room)
        rows = self.gpu.read(self._resources["records"], RECORD.dtype, count)
        return rows["world_from_mesh"][:, :, 3] + seen_from.position - self.land.position, rows

    def _place(self, frame, camera, seconds):
        commands, counts = self._commands, self.instancer.resources["counts"]
        with commands.frame():
            self.populace.prepare(commands, frame, camera, seconds, -camera[1])
            self._ground.prepare(camera, seconds)
            self.instancer.place(commands)
            self.streamer.after_passes(commands)
        self.streamer.after_submit()
        # The last scan would gather these.
        gathered = self.gpu.read(counts, np.uint32, FIRST_DRAW * COUNTER_SPACING, 4 * FIRST_COUNTER)[::COUNTER_SPACING]
        self.gpu.write(counts, gathered)
        self.gpu.write(self.streamer.wanted, gathered, 4 * self.streamer.first_status)


ABOVE = view((256, 500, 256.1), (256, 0, 256), 90)


def test_plants_stand_on_the_surface_one_to_a_cell_and_keep_clear_of_what_marks_it():
    points = np.column_stack([np.linspace(20, 490, 120), np.full(120, 100.0), np.full(120, 200.0)])
    holes = np.zeros((257, 257), bool)
    holes[150:170, 40:70] = True
    terrain = hills(
        planting(clearance=3.0, scales=(3.0, 3.0)),
        holes=holes,
        roads=(Road(points, np.full(120, 12, np.float32), 8.0, 0),),
    )
    crater = Crater(380.0, 380.0, 20.0, 5.0, seconds=1.0)
    field, surface = Field(terrain, craters=(crater,)), Surface(terrain)
    before, _ = field.plants(ABOVE)
    x, y, z = before.T
    assert np.abs(surface.height_at(x, z) - y).max() < 2e-3  # which is NaN in the hole
    from_road = np.abs(z - 200)[(x > 20) & (x < 490)] - 4
    assert 2.99 < from_road.min() < 3.2
    assert len(np.unique(before[:, ::2] // 4, axis=0)) == len(before)
    assert len(before) == pytest.approx((512**2 - 14 * 480 - 40 * 60) / 16, rel=0.005)
    after, _ = field.plants(ABOVE, 2.0)
    from_crater = [np.hypot(*(each[:, ::2] - 380).T) for each in (before, after)]
    assert from_crater[0].min() < 4 < 20 < from_crater[1].min()
    assert (from_crater[0] > 35).sum() == (from_crater[1] > 35).sum()


def test_rules_say_how_many_stand_where_and_a_bed_has_one_plant_to_a_cell():
    low, patchy = Rule(heights=(0, 104), height_blend=3), Rule(slopes_deg=(0, 18), cover=0.4, patch_size=60, mask=0)
    mask = np.uint8(255 * (np.indices((257, 257))[1] < 200))
    near = {"spacing": 2.0, "distance": 320.0}  # so that rules read the map's own samples
    terrain = hills(planting(low, **near), planting(patchy, **near), planting(low, **near, seed=1), masks={"wet": mask})
    places, rows = Field(terrain).plants(view((330, 200, 256.1), (330, 0, 256), 120))
    is_within = (np.abs(places[:, ::2] - (330, 256)) < 100).all(axis=1)
    places, herds = places[is_within], rows["herd"][is_within]
    assert len(np.unique(places[:, ::2] // 2, axis=0)) == len(places)

    def shares_at(x, z):
        surface, step = Surface(terrain), 2.0
        rises = [surface.height_at(x + a, z + b) - surface.height_at(x - a, z - b) for a, b in ((step, 0), (0, step))]
        ground = surface.height_at(x, z), np.degrees(np.arctan(np.hypot(*rises) / (2 * step))), [1.0 * (x < 399)]
        return np.array([rule_share(rule, terrain.grid, x, z, *ground) for rule in (low, patchy)])

    shares = shares_at(*np.random.default_rng(0).uniform((230, 156), (430, 356), (40_000, 2)).T)
    lows, patchies = (shares / np.maximum(shares.sum(axis=0), 1)).mean(axis=1) * 100**2
    assert np.bincount(herds) == pytest.approx([lows / 2, lows / 2, patchies], rel=0.08)
    assert places[herds < 2, 1].max() < 107
    assert places[herds == 2, 0].max() < 400
    assert (shares_at(*places[herds == 2, ::2].T)[1] > 0).mean() > 0.98


def assert_same_plants(one, other, middle, reach):
    (here, here_rows), (there, there_rows) = (
        (places[near], rows[near])
        for places, rows in (one, other)
        for near in [np.hypot(*(places[:, ::2] - middle).T) < reach]
    )
    assert len(here) == len(there) > 100
    gaps, twins = KDTree(there[:, ::2]).query(here[:, ::2])
    assert gaps.max() < 1e-4
    assert (here_rows["herd"] == there_rows["herd"][twins]).all()
    assert (here_rows["world_from_mesh"][:, :, :3] == there_rows["world_from_mesh"][twins, :, :3]).all()
    return np.abs(here[:, 1] - there[twins, 1]).max()


def test_nothing_moves_with_the_camera_a_thousand_kilometres_out():
    variants = (planting(Rule(cover=0.7, patch_size=30), 2.0, 150.0, scales=(0.5, 2.0), seed=seed) for seed in (0, 1))
    field, middle = Field(hills(*variants, cell=4000.0), position=(5e5, 0, -2e6)), np.array([1_000_300.0, 900_200.0])
    target = np.insert(middle, 1, Surface(field.land.terrain).height_at(*middle[:, None])[0]) + field.land.position
    one, other = (field.plants(view(target + offset, target, 70)) for offset in ((0.3, 50, 1.7), (-31.3, 44, 12.9)))
    assert assert_same_plants(one, other, middle, 20) < 1e-3


def test_finer_heights_move_plants_up_and_down_but_change_no_other_thing():
    field = Field(hills(planting(Rule(slopes_deg=(0, 16), slope_blend_deg=2), 3.0, 600.0)))
    seen_from = view((256, 300, 256.1), (256, 0, 256), 90)
    early = field.plants(seen_from, settles=False)
    assert 0.1 < assert_same_plants(early, field.plants(seen_from), (256, 256), 140) < 2


def test_plants_thin_out_and_shrink_to_nothing_and_only_those_in_view_take_room():
    field = Field(terrain_of(np.zeros((129, 129), np.float32), 8.0, plantings=(planting(None, 0.2, 60.0),)))
    seen_from = view((500, 2, 500), (600, 2, 500), 60)
    places, rows = field.plants(seen_from)
    distances, heights = np.linalg.norm(places - seen_from.position, axis=1), rows["world_from_mesh"][:, 1, 1]
    is_ahead = np.abs(places[:, 2] - 500) < 0.5 * (places[:, 0] - 500)
    edges = np.array([6, 11, 24, 36, 48, 60])
    densities = np.histogram(distances[is_ahead], edges)[0] / (np.arctan(0.5) * np.diff(edges**2)) * 0.2**2
    assert densities[0] == pytest.approx(1, abs=0.05)
    assert (np.diff(densities) < 0).all()
    assert 0 < densities[-1] < 0.02
    assert heights[distances < 10].min() == 1
    assert heights[distances > 59].max() < 0.25
    assert distances.max() < 60
    herds = field.herds
    assert places[:, 0].min() > 497
    assert len(places) < herds.plant_room < herds.sown_count / 8
    assert field.streamer.coarsening == 1
    assert herds.boxes.size == field.populace.outline().size == 0


def test_plants_that_do_not_fit_are_drawn_in_until_they_do(monkeypatch):
    monkeypatch.setattr(sowing, "_ALWAYS_ROOM", 0)
    monkeypatch.setattr(sowing, "_SEEN_SHARE", 0.08)
    field, seen_from = Field(hills(planting(None, 2.0, 200.0))), view((60, 130, 256), (200, 100, 256), 60)
    places, _ = field.plants(seen_from)
    assert 0.4 < field.instancer.tallies()["plants"] / field.herds.plant_room <= 1
    assert np.linalg.norm(places - seen_from.position, axis=1).max() < 200 / field.streamer.coarsening < 170


def test_only_near_cascades_take_the_shadows_of_cover():
    def cascades_with(spacing):
        field = Field(
            terrain_of(np.zeros((129, 129), np.float32), 8.0, plantings=(planting(None, spacing, 300.0),)),
            (20, 80, 320),
        )
        field.plants(view((500, 2, 500), (600, 2, 500), 60))
        instancer, at = field.instancer, LISTS.index("shadow_runs")
        start, count = int(instancer._cut["lists"][0, at, 0]), entries_in(field, "shadow_runs")
        tasks = field.gpu.read(instancer.resources["lists"], np.uint32, 2 * count, 8 * start)[::2]
        return set((tasks >> 24 & 7).tolist())

    assert cascades_with(1.4) < {1, 2, 3} == cascades_with(3.0)


def test_nothing_grows_where_a_cave_changes_the_ground_but_its_roof_is_sown():
    terrain = replace(with_caves(TUNNEL, ARCH), plantings=(planting(None, 1.6),))
    places, _ = Field(terrain).plants(view((220, 400, 200.1), (220, 0, 200), 70))
    for cave in terrain.caves:
        mesh = cave_mesh(cave, terrain.grid)
        points = mesh.positions(terrain.grid)
        depths = Surface(terrain).height_at(*points[:, ::2].T) - points[:, 1]
        changed = points[(mesh.wall > 0.9) & (depths < 1) & (mesh.normals[:, 1] > 0.5) & (np.abs(depths) > 0.6)]
        assert len(changed)
        assert KDTree(places[:, ::2]).query(changed[:, ::2])[0].min() > 0.5
    assert np.hypot(*(places[:, ::2] - (318, 305)).T).min() < 1.6


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (planting(None, 0.05, 3000.0), "the planting post has .* places within 3000 m.* Raise its spacing"),
        (replace(planting(), model=POST[:-40]), "the model of the planting post: "),
    ],
)
def test_a_planting_that_cannot_be_drawn_is_named(bad, message):
    with pytest.raises(PolykilnError, match=message):
        Field(hills(bad))
