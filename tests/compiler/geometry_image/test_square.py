import numpy as np
import pytest
import trimesh
from shapes import edge_uses, mesh_of, sheet, sphere, torus

from polykiln.compiler.geometry_image.cutting import onto_square
from polykiln.compiler.geometry_image.handles import handle_loops, with_handles_closed
from polykiln.compiler.geometry_image.outline import Opened
from polykiln.compiler.geometry_image.relaxing import Relaxer
from polykiln.compiler.geometry_image.sheet import Sheet, sheet_of
from polykiln.geometry.isosurface import isosurface


def pretzel():
    """A plate with a wide hole, a narrow one, and one between."""
    x, y, z = np.indices((44, 18, 8)) - np.array([0, 8.4, 3.4])[:, None, None, None]
    plate = np.maximum.reduce([np.abs(x - 21.4) - 20, np.abs(y) - 7, np.abs(z) - 2])
    holes = np.minimum.reduce([np.hypot(x - at, y) - radius for at, radius in ((9, 4.2), (22, 1.1), (34, 3.2))])
    return mesh_of(*isosurface(np.maximum(plate, -holes).astype(np.float32)))


def mask():
    whole = sheet(20, lambda x, y: -(x**2) - y**2)
    x, y, _ = whole.positions[whole.faces].mean(axis=1).T
    return whole.take_faces(np.hypot(np.abs(x) - 0.12, y) > 0.06)


def horned():
    ball = sphere(3)
    return mesh_of(ball.positions * (1 + 4 * np.abs(ball.positions / 0.25).max(1, keepdims=True) ** 60), ball.faces)


def twice_areas(square):
    a, b, c = square.places[square.disk.faces.T]
    return ((b - a).conj() * (c - a)).imag


@pytest.mark.parametrize(
    ("mesh", "genus", "borders"),
    [(sphere(2), 0, 0), (torus(24, 12), 1, 0), (pretzel(), 3, 0), (mask(), 0, 3), (horned(), 0, 0)],
)
def test_any_surface_fills_the_square_once_and_its_cut_meets(mesh, genus, borders):
    whole, cells = sheet_of(mesh), 24
    assert (whole.genus, len(whole.borders)) == (genus, borders)
    square = onto_square(whole, cells)
    assert twice_areas(square).min() > 0
    assert twice_areas(square).sum() == pytest.approx(2)
    assert square.disk.areas.sum() == pytest.approx(whole.areas.sum())
    assert square.stretch < 2

    places, positions = square.places[square.outline.rim.vertices], square.disk.positions[square.outline.rim.vertices]
    x, y = places.real, places.imag
    steps = cells * np.select([y < 1e-9, x > 1 - 1e-9, y > 1 - 1e-9], [x, 1 + y, 3 - x], 4 - y)

    def surface_at(at):
        return np.column_stack([np.interp(at, steps, column, period=4 * cells) for column in positions.T])

    partners, paired = square.outline.partners, np.flatnonzero(square.outline.partners >= 0)
    assert (len(paired) == 4 * cells) == (borders == 0)
    assert np.allclose(surface_at(paired + 0.3), surface_at(partners[paired] + 0.7), atol=1e-6)
    assert np.allclose(surface_at(np.arange(4 * cells)), surface_at(square.outline.firsts), atol=1e-6)


def test_a_flat_square_has_no_stretch():
    assert onto_square(sheet_of(sheet(8)), 8).stretch == pytest.approx(1, abs=0.01)


def test_horns_get_over_half_their_share_of_the_square():
    square = onto_square(sheet_of(horned()), 32)
    in_horns = np.linalg.norm(square.disk.positions[square.disk.faces].mean(axis=1), axis=1) > 0.5
    on_surface = square.disk.areas[in_horns].sum() / square.disk.areas.sum()
    assert twice_areas(square)[in_horns].sum() / 2 > on_surface / 2


def test_a_coarse_grid_has_no_room_for_many_handles():
    assert onto_square(sheet_of(pretzel()), 4) is None


def test_the_smallest_handle_is_found_and_closed():
    ((length, _),) = handle_loops(sheet_of(torus()))
    assert length == pytest.approx(2 * np.pi * 0.08, rel=0.05)
    whole = sheet_of(pretzel())
    _, loop = handle_loops(whole)[0]
    assert whole.positions[loop, 0].mean() == pytest.approx(22, abs=0.5)
    closed = with_handles_closed(whole, [loop])
    assert closed.genus == 2
    assert (edge_uses(closed.faces) == 2).all()


def test_relaxing_finds_one_layout_from_any_start():
    whole = sheet_of(sheet(4, lambda x, y: x * y * 4))
    opened = Opened(whole, np.zeros(whole.faces.size, bool))
    relaxer = Relaxer(opened.disk, next(opened.outlines(8, 1)).rim)
    places = relaxer.relaxed(relaxer.evened(), 50)
    nudges = np.random.default_rng(0).normal(size=(20, len(places), 2)).view(complex)[..., 0] * 0.02
    nudges[:, opened.disk.tails[opened.disk.twins < 0]] = 0
    for nudged in places + nudges:
        assert np.abs(relaxer.relaxed(nudged, 50) - places).max() < 0.01


def test_refining_keeps_the_surface_closed_and_stops_on_slivers():
    rod = trimesh.creation.cylinder(0.002, 1)
    whole = Sheet(np.array(rod.vertices), rod.faces.astype(np.int32))
    refined = whole.refined(1e-4, most_faces=2000)
    assert 2000 <= len(refined.faces) <= 8000
    assert (edge_uses(refined.faces) == 2).all()
    assert refined.areas.sum() == pytest.approx(whole.areas.sum())
