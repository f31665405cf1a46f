"""Instances in the renderer's pictures: their cuts, their culling, and their likeness to plain placements."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from built_scenes import at, card, polygons
from drawn import CLEAR_DECALS, SIZE, alone, calls_in, entries_in, floor, picture, rays_of, renderer_of, unit, view
from hierarchies import clustered
from scipy.spatial.transform import Rotation

from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute
from polykiln.runtime.clusters.layouts import FIRST_DRAW
from polykiln.runtime.instancing.arrangements import Listed, Scattered
from polykiln.runtime.world import Budgets, Instances, Placement, Sun

pytestmark = pytest.mark.long
ONE_SIDED = Material(double_sided=False)
HERE = np.eye(4)
LUMPS = 0.03


def lumpy(subdivisions, *, faces_in=False):
    shape = trimesh.creation.icosphere(subdivisions)
    lumps = 1 + LUMPS * np.sin(12 * shape.vertices).prod(axis=1, keepdims=True)
    return alone(polygons(shape.vertices * lumps, shape.faces[:, :: -1 if faces_in else 1]), ONE_SIDED)


@pytest.fixture(scope="module")
def ball():
    """Its inside is not drawn, so the background shows through any crack."""
    return clustered(lumpy(5))


def copies(model, *matrices, **settings):
    return Instances((model,), Listed(np.array(matrices or [HERE])), **settings)


def drawing(*instances, plain=(), size=SIZE, error_pixels=0.5, shadows=False):
    budgets, sun = Budgets(error_pixels=error_pixels), Sun(casts_shadows=shadows)
    return renderer_of(*plain, size=size, instances=instances, budgets=budgets, sun=sun, decals=CLEAR_DECALS)


def with_pages(model, change):
    return replace(model, read_page=lambda number: change(model.read_page(number)))


def large_triangles(renderer):
    counts = renderer.gpu.read(renderer.populace.instancer.resources["counts"], np.uint32, FIRST_DRAW + 8)
    return counts[FIRST_DRAW::4].sum() // 3


def morphing_pages(model, seen_from, error_pixels):
    pages = model.hierarchy
    distances = np.linalg.norm(pages.spheres[:, :3] - seen_from.position, axis=1) - pages.spheres[:, 3]
    allowed = error_pixels * distances * 2 * np.tan(np.radians(seen_from.field_of_view_deg) / 2) / SIZE[1]
    return np.count_nonzero((pages.morph_errors < allowed) & (allowed < pages.errors) & np.isfinite(pages.errors))


def cracked_pixels(renderer, seen_from):
    """Of those that look well into the ball."""
    rays = rays_of(seen_from)
    is_within = (np.linalg.norm(np.cross(rays, seen_from.position), axis=2) < 0.8) & (rays @ seen_from.position < 0)
    assert is_within.sum() > 100
    return np.count_nonzero(picture(renderer, seen_from, "mask")[is_within, 0] < 255)


def test_no_cut_shows_a_crack_as_it_morphs(ball):
    random = np.random.default_rng(0)
    views = [view(unit(random.normal(size=3)) * far, random.normal(size=3) / 9) for far in np.geomspace(1.5, 12, 16)]
    renderer = drawing(copies(ball))
    assert [cracked_pixels(renderer, each) for each in views] == [0] * len(views)
    assert sum(morphing_pages(ball, each, 0.5) > 0 for each in views) > len(views) / 2
    # Pages that all but meet are noticed.
    parted = with_pages(ball, lambda page: replace(page, positions=page.positions + page.positions.mean(axis=0) / 500))
    assert cracked_pixels(drawing(copies(parted)), views[0]) > 0


def test_large_and_small_triangles_meet_and_so_do_those_that_cross_the_near_plane():
    """From just above a face of a closed room, which runs on behind the camera."""
    scene, random = lumpy(4, faces_in=True), np.random.default_rng(1)
    (mesh,), renderer = scene.meshes, drawing(copies(clustered(scene)), error_pixels=1)
    for height in np.geomspace(2e-3, 3e-2, 16):
        a, b, c = random.choice(mesh.positions[mesh.corners.reshape(-1, 3)]).astype(float)
        up, along = unit(np.cross(b - a, c - a)), unit(random.dirichlet([1, 1]) @ [b - a, c - a])
        position = (a + b + c) / 3 + height * up
        assert (picture(renderer, view(position, position + along - 0.3 * up, 80), "mask") == 255).all()
        assert 0 < large_triangles(renderer) < renderer.statistics().triangles / 4


def pop_at(model, number):
    """How much a dolly's picture changes as that page gives way, over the most that it does just before or after."""
    pages, distance, pictures, triangles = model.hierarchy, 5.0, [], []
    center, radius = np.split(pages.spheres[number], [3])
    pixel = (distance - radius[0]) * 2 * np.tan(np.radians(15)) / SIZE[1]
    renderer = drawing(copies(model), error_pixels=float(pages.errors[number] / pixel))
    for step in (-1.5, -0.5, 0.5, 1.5):
        pictures.append(picture(renderer, view(center + unit(center) * distance * (1 + 0.001 * step)), "normals"))
        triangles.append(renderer.statistics().triangles)
    assert triangles[2] < triangles[1]
    before, at_switch, after = np.abs(np.diff(pictures, axis=0)).mean(axis=(1, 2, 3))
    return at_switch / max(before, after)


@pytest.mark.parametrize("depth", [1, 4, 7])
def test_a_switch_changes_the_picture_no_more_than_the_frames_beside_it(ball, depth):
    number = np.flatnonzero(ball.hierarchy.depths == depth)[0]
    rigid = with_pages(ball, lambda page: replace(page, ancestors=np.arange(len(page.positions), dtype=np.uint16)))
    assert pop_at(ball, number) < 1.2 < 2 < pop_at(rigid, number)


def test_draw_calls_do_not_depend_on_the_count(ball):
    calls = []
    for count in (1, 400):
        renderer = drawing(Instances((ball,), Scattered(count=count, size=(60, 60))))
        calls.append(calls_in(renderer, view((0, 200, 20))))
        statistics = renderer.statistics()
        assert statistics.census["drawn"] == count
        assert statistics.draw_calls == sum(name.startswith("draw") for name in calls[-1])
    assert calls[0] == calls[1]


def noise(seed, low=0, high=255, side=8):
    return np.random.default_rng(seed).integers(low, high, (side, side, 4), np.uint8, endpoint=True)


def dome(cells, **fields):
    """It faces +Z."""
    across, down = np.meshgrid(*[np.linspace(0, 1, cells + 1)] * 2)
    uvs = np.float32(np.c_[across.ravel(), down.ravel()])
    flat = (2 * uvs - 1) * [1, -1]
    a = np.flatnonzero((uvs < 1).all(axis=1))
    faces = np.r_[np.c_[a, a + cells + 1, a + 1], np.c_[a + 1, a + cells + 1, a + cells + 2]]
    normals = Attribute(np.float32(unit(np.c_[0.4 * flat, np.ones(len(flat))])))
    mesh = polygons(np.c_[flat, -0.2 * (flat**2).sum(axis=1)], faces, uv_sets=(Attribute(uvs),), normals=normals)
    return replace(mesh, **{name: Attribute(np.float32(make(flat))) for name, make in fields.items()})


def turned(degrees, **placing):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    return matrix @ at(**placing)


PAINT = Texture(Image("paint", pixels=noise(0)))
BUMPS = Texture(Image("bumps", pixels=noise(1, 64, 192) | np.uint8([0, 0, 224, 255])))
LEAF = Material(base_color_texture=PAINT, alpha_mode="mask")
# As it is, mirrored, stretched, and from behind.
PLACES = at(-1.2, 1.2), at(1.2, 1.2, scale=(-1, 1, 1)), at(-1.2, -1.2) @ turned((20, 30, 10), scale=(1, 0.6, 2))
PLACES += (at(1.2, -1.2) @ turned((0, 160, 0)),)
LOOKS = {
    "textured": (Material(base_color_texture=PAINT), {}),
    "one-sided": (ONE_SIDED, {}),
    "painted": (Material(), {"colors": lambda flat: np.c_[flat / 2 + 0.5, np.ones((len(flat), 2))]}),
    "bumpy": (Material(normal_texture=BUMPS), {}),
    "bumpy with tangents": (
        Material(normal_texture=BUMPS),
        {
            "tangents": lambda flat: np.c_[
                unit(np.c_[0 * flat[:, 0], 1 + 0 * flat[:, 0], -0.4 * flat[:, 1]]), -np.ones(len(flat))
            ]
        },
    ),
    "cut out": (LEAF, {}),
}


def assert_alike(drawn, expected, *, has_cut_outs=False):
    """Compute tests each sample of a cut-out, where a draw estimates how many of them its outline covers."""
    difference = np.abs(drawn - expected).max(axis=2)
    assert expected.std() > 10
    assert (difference > (70 if has_cut_outs else 2)).mean() < 0.01 * has_cut_outs + 0.001
    assert abs((drawn - expected).mean()) < 0.5


@pytest.mark.parametrize("cells", [1, 12], ids=["large", "small"])
@pytest.mark.parametrize("look", LOOKS)
def test_instances_look_like_plain_placements(look, cells):
    material, fields = LOOKS[look]
    scene, front = alone(dome(cells, **fields), material), view((0.5, 0.3, 8))
    instanced = drawing(copies(clustered(scene), *PLACES, level=0), size=(96, 96))
    plain = drawing(plain=[Placement(scene, each) for each in PLACES], size=(96, 96))
    for mode in ("mask", "normals", "shaded"):
        assert_alike(picture(instanced, front, mode), picture(plain, front, mode), has_cut_outs=material is LEAF)
    assert (large_triangles(instanced) > 0) == (cells == 1 and material is not LEAF)
    assert (entries_in(instanced, "view_patches") > 0) == (cells == 1 and material is LEAF)


def test_a_normal_map_needs_no_stored_tangents():
    scene, front = alone(dome(12), Material(normal_texture=BUMPS)), view((0.5, 0.3, 8))
    model = clustered(scene)
    instanced = drawing(copies(replace(model, attributes=model.attributes - {"tangents"}), *PLACES, level=0))
    plain = drawing(plain=[Placement(scene, each) for each in PLACES])
    assert np.abs(picture(instanced, front, "normals") - picture(plain, front, "normals")).max() <= 8


def test_instances_cast_and_take_shadows_as_placements_do():
    leaves = [(alone(dome(cells), LEAF), at(x, 1) @ turned((-90, 0, 0))) for cells, x in ((1, -1.5), (48, 1))]
    things = [*leaves, (alone(floor(4)), HERE), (lumpy(2), at(1, 0.5, 2, scale=(0.5, 0.5, 0.5)))]
    instances, above = [copies(clustered(scene), matrix, level=0) for scene, matrix in things], view((5, 9, 6))
    shadowed = picture(drawing(*instances, shadows=True), above)
    assert_alike(
        shadowed, picture(drawing(plain=[Placement(*each) for each in things], shadows=True), above), has_cut_outs=True
    )
    assert ((picture(drawing(*instances), above) - shadowed).max(axis=2) > 20).mean() > 0.04


def test_what_a_wall_hides_is_culled_and_no_jump_changes_the_picture(ball):
    wall = copies(clustered(alone(card())), at(-6, -6, 3, scale=(12, 12, 1)))
    balls = [at(x, y, -2) for x in (-2.5, 0, 2.5) for y in (-1.2, 1.2)]
    before, behind, beside = view((0, 0, 14)), view((0, 0, -16)), view((12, 0, 14), (2, 0, 0))
    renderer, drawn = drawing(wall, copies(ball, *balls)), []
    for seen_from in (before, behind, before, beside, view((0, 0, 2.9))):
        # A first frame has no depths to go by, and so draws all that is in view.
        new = drawing(wall, copies(ball, *balls))
        expected = picture(new, seen_from, "normals")
        for _ in range(3):
            assert (picture(renderer, seen_from, "normals") == expected).all()
        drawn.append((renderer.statistics().census["drawn"], new.statistics().census["drawn"]))
    assert drawn[:3] == [(1, 7), (7, 7), (1, 7)]
    assert 1 < drawn[3][0] < 7


def test_levels_give_way_by_coverage_unless_pinned():
    levels = tuple(clustered(alone(card(), Material(base_color=(*color, 1), unlit=True))) for color in np.eye(3))
    doubled = Listed(at(-1, -1, scale=(2, 2, 2))[None])

    def level_at(coverage, pin=None):
        distance = 2 * np.sqrt(2) / coverage / (2 * np.tan(np.radians(15)))
        pixels = picture(drawing(Instances(levels, doubled, (0.5, 0.2), pin)), view((0, 0, distance)))
        return pixels[SIZE[1] // 2, SIZE[0] // 2].argmax()

    assert [level_at(each) for each in (0.52, 0.48, 0.21, 0.19)] == [0, 1, 1, 2]
    assert [level_at(0.1, 0), level_at(0.9, 1), level_at(0.9, 7)] == [0, 1, 2]


def test_a_pin_holds_a_hierarchy_at_one_depth(ball):
    def triangles(pin, distance):
        renderer = drawing(copies(ball, level=pin))
        renderer.draw(view((0, 0, distance)))
        return renderer.statistics().triangles

    near, far = ([triangles(pin, distance) for pin in (0, 1, 3, 99)] for distance in (6, 60))
    assert near == far == sorted(set(near), reverse=True)
    assert near[0] == 20 * 4**5


def test_a_resized_renderer_draws_as_a_new_one(ball):
    row, front = copies(ball, at(), at(1, 0, -3), at(0, 0, -6)), view((0, 0, 5))
    renderer = drawing(row)
    for size in ((37, 61), (3, 3), (130, 9)):
        renderer.draw(front)
        renderer.resize(size)
        assert (picture(renderer, front) == picture(drawing(row, size=size), front)).all()
