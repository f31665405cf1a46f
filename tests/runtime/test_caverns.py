"""Caves and the height field round them, as the GPU draws both."""

from functools import partial

import numpy as np
import pytest
from caverns import ARCH, TUNNEL, carved, hillside, open_edges_of, with_caves
from drawn import NIGHT, view
from terrain_meshes import are_on_outline, ground_triangles, land_renderer, on_map

from polykiln.geometry.terrain.caves.meshes import cave_mesh
from polykiln.geometry.terrain.surface import Surface
from polykiln.pipeline.terrain.cave_tables import CaveTable, hollows_of
from polykiln.runtime.layouts import VERTEX
from polykiln.runtime.terrain import caverns, landscape
from polykiln.runtime.world import Land, Sun

pytestmark = pytest.mark.long
POSITION = np.array([1e6, -40.0, -3e5])
WITHIN = view(POSITION + (314, 95, 304), POSITION + (330, 95, 307), 60)  # noqa: RUF005


def renderer_for(cell_size=(5.0, 4.0), **settings):
    return land_renderer(Land(with_caves(TUNNEL, ARCH, cell_size=cell_size), tuple(POSITION), **settings))


@pytest.fixture(scope="module")
def renderer():
    return renderer_for()


def cave_triangles(renderer):
    own = renderer.landscape.caverns
    indices = renderer.gpu.read(renderer.buffers["indices"], np.uint32, 3 * own.triangle_count(), 4 * own.first_index)
    vertices = renderer.gpu.read(renderer.buffers["vertices"], VERTEX.dtype, int(indices.max(initial=0)) + 1)
    return vertices[indices.reshape(-1, 3)]


def assert_one_surface(renderer, seen_from, **settings):
    """Vertices are the same only if their bits are."""
    corners = np.concatenate([ground_triangles(renderer, seen_from, **settings), cave_triangles(renderer)])["position"]
    points, triangles = np.unique(np.ascontiguousarray(corners).view("V12").ravel(), return_inverse=True)
    triangles, points = triangles.reshape(-1, 3), points.view(np.float32).reshape(-1, 3)
    edges = open_edges_of(triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)])
    size = renderer.world.land.terrain.grid.size
    assert len(edges) and are_on_outline(on_map(points[edges], renderer, seen_from), (0, 0), size, 0.01).all()


@pytest.mark.parametrize(
    ("meshing", "cell_size"),
    [("quadtree", (5.0, 4.0)), ("bisection", (5.0, 4.0)), ("quadtree", (250.0, 125.0)), ("bisection", (0.5, 0.5))],
)
def test_ground_and_caves_make_one_surface_at_random_cameras(meshing, cell_size):
    renderer, rng, seen = renderer_for(cell_size, meshing=meshing), np.random.default_rng(0), set()
    surface = Surface(renderer.world.land.terrain)
    for number in range(5):
        x, z = (TUNNEL, ARCH)[number % 2].points[0]
        target = POSITION + np.array([x, surface.height_at(x, z), z])
        offset = rng.normal(size=3) * 3 * 5**number
        assert_one_surface(renderer, view(target + offset, target, 50))
        assert_one_surface(renderer, view(target + offset + rng.normal(size=3) / 2, target, 50), settles=False)
        seen.add(renderer.landscape.ground.open_caves)
    assert 0 in seen and len(seen) > 1


def test_what_is_drawn_is_the_mesh_for_that_camera(renderer):
    terrain = renderer.world.land.terrain
    renderer.draw(view(POSITION + (100, 90, 60), POSITION, 60))  # noqa: RUF005
    renderer.draw(WITHIN)
    slope = 0.5 * 2 * np.tan(np.radians(30)) / renderer.targets.size[1]
    meshes = [cave_mesh(cave, terrain.grid, tuple(WITHIN.position - POSITION), slope) for cave in terrain.caves]
    drawn = cave_triangles(renderer)
    wanted = np.concatenate([mesh.positions(terrain.grid)[mesh.triangles] for mesh in meshes])
    assert abs(on_map(drawn["position"], renderer, WITHIN) - wanted).max() < 1e-3
    skies = np.concatenate([mesh.sky[mesh.triangles] for mesh in meshes])
    assert abs(((drawn["color"] & 255) / 255) ** 2 - skies).max() < 0.01


def test_within_a_cave_no_sky_shows_and_no_sun_shines(renderer):
    renderer.draw_settled(WITHIN, mode="mask")
    assert renderer.pixels().min() == 255
    renderer.draw_settled(WITHIN)
    within = renderer.pixels().mean()
    renderer.draw_settled(view(POSITION + (250, 130, 300), POSITION + (280, 90, 300)))  # noqa: RUF005
    assert 2 < within < renderer.pixels().mean() / 3


def test_the_sun_reaches_the_floor_of_a_pit():
    pit = CaveTable(points=((200.0, 200.0),), radius=9.0, depth=2.0, voxel=1.5, roughness=0)
    terrain = carved(hillside((1.0, 1.0), side=300, height=50), hollows_of([pit]))
    renderer = land_renderer(Land(terrain), sun=Sun(toward=(0.6, 1, 0.1)), environment=NIGHT["environment"])
    means = []
    for x in (200, 150):
        renderer.draw_settled(view((x, 60, 201), (x, 42, 200), 15))
        means.append(renderer.pixels().mean())
    assert means[0] > 0.6 * means[1] > 10


def test_an_arch_casts_a_shadow(renderer, monkeypatch):
    above = view(POSITION + (102, 150, 100), POSITION + (102, 80, 99))  # noqa: RUF005
    renderer.draw_settled(above)
    shadowed, batches = renderer.pixels().astype(int), renderer.landscape.caverns.batches()
    unseen = [batch._replace(state=batch.state._replace(casts_shadow=False)) for batch in batches]
    monkeypatch.setattr(renderer.landscape.caverns, "batches", lambda: unseen)
    renderer.draw_settled(above)
    assert 0.01 < ((renderer.pixels() - shadowed).mean(axis=2) > 20).mean() < 0.2


def test_a_mesh_is_made_again_only_when_its_blocks_change(renderer, monkeypatch):
    renderer.draw(WITHIN)
    made, assemble = [], caverns.assemble
    monkeypatch.setattr(caverns, "assemble", lambda *arguments: made.append(1) or assemble(*arguments))
    renderer.draw(view(WITHIN.position + 1e-4, POSITION, 60))
    assert not made
    renderer.draw(view(WITHIN.position + 60, POSITION, 60))
    assert made


@pytest.mark.parametrize(("room", "open_caves"), [(4_500, 3), (3_000, 1), (100, 0)])
def test_caves_coarsen_and_then_close_to_keep_within_their_room(renderer, monkeypatch, room, open_caves):
    renderer.draw(WITHIN)
    monkeypatch.setattr(landscape, "Caverns", partial(caverns.Caverns, room=room))
    cramped = renderer_for()
    assert_one_surface(cramped, WITHIN)
    assert cramped.landscape.caverns.triangle_count() <= room < renderer.landscape.caverns.triangle_count()
    assert cramped.landscape.ground.open_caves == open_caves
