"""Paged geometry and textures, in the renderer's pictures."""

import gc
import itertools
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from built_scenes import at, polygons
from drawn import alone, floor, picture, renderer_of, srgb, view
from hierarchies import clustered

from polykiln.core.errors import PolykilnError
from polykiln.core.material import TILE_BORDER, TILE_SIDE, Image, Material, Texture, TiledTexels
from polykiln.geometry.color import srgb_to_linear
from polykiln.gpu.context import shared_gpu
from polykiln.runtime.clusters.packing import word_counts
from polykiln.runtime.instancing.arrangements import Listed
from polykiln.runtime.streaming.frame_times import FrameTimes
from polykiln.runtime.world import Budgets, Instances, Sun

pytestmark = pytest.mark.long
SIZE = 48, 36
FRONT = view((0, 0, 1.6))  # from which the ball fills the picture
TILE_BYTES = 4 * (TILE_SIDE + 2 * TILE_BORDER) ** 2


@pytest.fixture(autouse=True)
def few_threads(monkeypatch):
    """These lists are short, and lavapipe spends most of a frame on the threads that find no work."""
    monkeypatch.setattr("polykiln.runtime.clusters.rooms._MOST_GROUPS", 32)


@pytest.fixture(scope="module")
def ball():
    """Lumpy, and not seen from inside, so that the background shows through any hole."""
    shape = trimesh.creation.icosphere(5)
    lumps = 1 + 0.02 * np.sin(20 * shape.vertices).prod(axis=1, keepdims=True)
    model = clustered(alone(polygons(shape.vertices * lumps, shape.faces), Material(double_sided=False)))
    return replace(model, is_on_disk=True)


def drawing(model, *others, **budgets):
    instances = Instances((model,), Listed(np.eye(4)[None]))
    budgets = Budgets(error_pixels=0.1, **budgets)
    return renderer_of(size=SIZE, instances=(instances, *others), budgets=budgets, sun=Sun(casts_shadows=False))


def frames(renderer, seen_from, mode):
    """Until more would change nothing."""
    deadline = time.monotonic() + 120
    while True:
        yield picture(renderer, seen_from, mode)
        if not renderer.populace.streamer.is_busy:
            return
        assert time.monotonic() < deadline


def settled(renderer, seen_from, mode="shaded"):
    renderer.draw_settled(seen_from, 0, mode)
    return renderer.pixels().astype(int)


def figures_of(renderer):
    return renderer.populace.streamer.statistics()


def reading(model, before_reading):
    return replace(model, read_page=lambda page: before_reading(page) or model.read_page(page))


def test_the_budget_holds_through_a_teleport_and_no_frame_has_a_hole(ball):
    budget, twin = int(4 * word_counts(ball).sum() * 0.6), Instances((replace(ball),), Listed(at(x=50)[None]))
    gc.collect()
    before = shared_gpu().memory().get("pages", 0)
    renderer = drawing(ball, twin, geometry_bytes=budget, ram_bytes=budget // 4)
    assert 0 < shared_gpu().memory()["pages"] - before <= budget
    for seen_from in (FRONT, view((50, 0, 1.6), (50, 0, 0))):
        triangles = []
        for mask in frames(renderer, seen_from, "mask"):
            assert (mask == 255).all()
            triangles.append(renderer.statistics().triangles)
        assert triangles[-1] > 2 * triangles[0]
        assert figures_of(renderer)["missing"] == 0
    figures = figures_of(renderer)
    assert figures["evicted"] > 5
    assert figures["coarsening"] > 1
    assert budget * 0.8 < figures["peak_bytes"] <= budget
    assert figures["peak_ram_bytes"] <= budget // 4
    assert (settled(renderer, FRONT) == settled(drawing(ball, twin, geometry_bytes=budget), FRONT)).all()


def test_what_streams_in_is_what_was_there_all_along(ball):
    *_, streamed = frames(drawing(ball), FRONT, "normals")
    assert (streamed == settled(drawing(replace(ball, is_on_disk=False)), FRONT, "normals")).all()


def test_a_slow_disk_gives_coarser_geometry_until_it_answers(ball):
    is_released = threading.Event()
    renderer = drawing(reading(ball, lambda page: threading.current_thread().daemon and not is_released.wait(60)))
    for mask in itertools.islice(frames(renderer, FRONT, "mask"), 6):
        assert (mask == 255).all()
    coarse = renderer.statistics().triangles
    is_released.set()
    list(frames(renderer, FRONT, "mask"))
    assert renderer.statistics().triangles > 2 * coarse


def test_a_damaged_page_gives_coarser_geometry_and_a_warning(ball):
    def spoil(page):
        if page == 6:
            raise PolykilnError("ball: page 6 is damaged.")

    sound, damaged = drawing(ball), drawing(reading(ball, spoil))
    for mask in (*frames(damaged, FRONT, "mask"), settled(damaged, FRONT, "mask"), settled(sound, FRONT, "mask")):
        assert (mask == 255).all()
    assert damaged.statistics().triangles < sound.statistics().triangles
    assert damaged.warnings == ["ball: page 6 is damaged. That part is drawn coarser."]


def test_detail_falls_until_the_frame_time_is_held(ball, monkeypatch):
    renderer, note, spent = drawing(ball, frame_ms=10), FrameTimes.note, {}
    monkeypatch.setattr(FrameTimes, "note", lambda self, _, coarsening: note(self, spent[coarsening], coarsening))
    renderer.draw_settled(far := view((0, 0, 4)))
    triangles_per_ms = renderer.statistics().triangles / 20

    def milliseconds():
        renderer.draw(far, mode="mask")
        spent[renderer.populace.streamer.coarsening] = renderer.statistics().triangles / triangles_per_ms
        return spent[renderer.populace.streamer.coarsening]

    assert any(milliseconds() <= 10 for _ in range(150))
    assert all(4 < milliseconds() <= 10 for _ in range(8))


def tiled(pixels, *, is_color=True, **flags):
    mips = [pixels / 255]
    if is_color:
        mips[0][..., :3] = srgb_to_linear(mips[0][..., :3])
    while len(mips[-1]) > TILE_SIDE:
        mips.append(sum(mips[-1][row::2, column::2] for row in (0, 1) for column in (0, 1)) / 4)
    mips = [np.dstack([srgb(mip[..., :3]), 255 * mip[..., 3]]) if is_color else 255 * mip for mip in mips]

    def read_tile(mip, column, row):
        span = np.arange(-TILE_BORDER, TILE_SIDE + TILE_BORDER)
        rows = mips[mip].take(row * TILE_SIDE + span, axis=0, mode="wrap")
        return np.rint(rows.take(column * TILE_SIDE + span, axis=1, mode="wrap")).astype(np.uint8)

    return Image("tiled", tiles=TiledTexels(len(pixels), read_tile, **flags))


@pytest.fixture(scope="module")
def paint():
    """Noise at every scale, so that any wrong mip or texel shows."""
    random = np.random.default_rng(0)
    octaves = [
        np.kron(random.random((1024 >> at, 1024 >> at, 3)), np.ones((1 << at, 1 << at, 1))) for at in range(0, 10, 2)
    ]
    return np.dstack([np.clip(127 + 110 * (sum(octaves) - 2.5), 0, 255), np.full((1024, 1024), 255)]).astype(np.uint8)


@pytest.fixture(scope="module")
def painted(paint):
    return tiled(paint)


def floor_of(image, tiles=1, **settings):
    return clustered(alone(floor(tiles=tiles), Material(base_color_texture=Texture(image, **settings), unlit=True)))


ABOVE = [view((0.3, height, 0.2 + height / 1000), (0.3, 0, 0.2)) for height in (0.05, 0.2, 0.75, 3)]


@pytest.mark.parametrize(("tiles", "wrap"), [(2, "clamp"), (3, "mirror"), (40, "repeat")])
def test_a_paged_texture_matches_the_whole_one_within_its_budget(paint, painted, tiles, wrap):
    budget = 24 * TILE_BYTES
    paged = drawing(floor_of(painted, tiles, wrap=(wrap, wrap)), texture_bytes=budget)
    whole = drawing(floor_of(Image("whole", pixels=paint), tiles, wrap=(wrap, wrap)))
    for seen_from in ABOVE:
        difference = np.abs(settled(paged, seen_from) - settled(whole, seen_from))
        assert difference.mean() < 1
        assert difference.max() <= 6
    assert figures_of(paged)["tiles"]["peak_bytes"] <= budget < paint.nbytes


def test_tiles_fade_in_from_sparse_feedback_to_the_settled_picture(painted):
    renderer, sharp = drawing(floor_of(painted)), settled(drawing(floor_of(painted)), ABOVE[1])
    errors = [np.abs(each - sharp).mean() for each in frames(renderer, ABOVE[1], "shaded")]
    assert errors[0] > 10
    assert errors[-1] == 0
    assert np.abs(np.diff(errors)).max() < errors[0] / 2


def test_a_tight_budget_or_a_damaged_tile_blurs(painted):
    def spoil(*place):
        if place == (1, 2, 2):
            raise PolykilnError("a tile is damaged.")
        return painted.tiles.read_tile(*place)

    sharp = settled(drawing(floor_of(painted)), ABOVE[1])
    tight = drawing(floor_of(painted), texture_bytes=4 * TILE_BYTES)
    damaged = drawing(floor_of(replace(painted, tiles=replace(painted.tiles, read_tile=spoil))))
    for renderer in (tight, damaged):
        blurred = settled(renderer, ABOVE[1])
        assert np.abs(np.diff(blurred, axis=0)).mean() < 0.8 * np.abs(np.diff(sharp, axis=0)).mean()
        assert np.abs((blurred - sharp).mean(axis=(0, 1))).max() < 8
    assert figures_of(tight)["tiles"]["coarsening"] > 1
    assert damaged.warnings == ["a tile is damaged. That part is drawn more blurred."]
    with pytest.raises(PolykilnError, match="coarsest tiles take 147,968 bytes"):
        drawing(floor_of(painted), texture_bytes=TILE_BYTES)


@pytest.mark.parametrize(("holds_object_normals", "shown"), [(True, (204, 127, 229)), (False, (204, 229, 127))])
def test_normals_are_in_the_models_axes_where_the_image_says_so(holds_object_normals, shown):
    texels = np.tile(np.uint8([204, 128, 230, 255]), (256, 256, 1))
    image = tiled(texels, is_color=False, holds_object_normals=holds_object_normals)
    renderer = drawing(clustered(alone(floor(), Material(normal_texture=Texture(image)))))
    assert np.abs(settled(renderer, ABOVE[1], "normals") - shown).max() <= 2
