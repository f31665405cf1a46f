import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation
from shapes import box, joined, mesh_of, sheet, sphere, torus

from polykiln.compiler.collision import collision_shapes
from polykiln.core.parallel import using_threads


def table():
    legs = [box(size=(0.04, 0.4, 0.04), center=(x, 0, z)) for x in (-0.3, 0.3) for z in (-0.15, 0.15)]
    return joined(box(size=(0.7, 0.03, 0.4), center=(0, 0.2, 0)), *legs)


def tilted_sheet():
    flat = sheet(2)
    return mesh_of(Rotation.from_euler("xy", [0.4, 0.7]).apply(flat.positions).tolist(), flat.faces)


def checked(model, wanted):
    """The hulls, which are closed, convex, within the limit, and hold every point of the model's faces."""
    result = collision_shapes(model, wanted)
    points = np.r_[model.positions, trimesh.Trimesh(model.positions, model.faces).sample(3000, seed=0)]
    hulls, outside = [], []
    for shape in result.shapes:
        hull, oracle = trimesh.Trimesh(shape.positions, shape.faces), ConvexHull(shape.positions)
        assert hull.is_watertight and hull.is_winding_consistent and len(hull.faces) <= 255
        assert hull.volume == pytest.approx(oracle.volume, rel=1e-4)
        outside.append((points @ oracle.equations[:, :3].T + oracle.equations[:, 3]).max(axis=1))
        hulls.append(hull)
    assert np.min(outside, axis=0).max() < 5e-6
    return hulls, result.gap


def test_a_box_is_the_bounds():
    (hull,), gap = checked(sphere(4), "box")
    assert len(hull.faces) == 12
    assert hull.bounds == pytest.approx(np.array([[-0.25] * 3, [0.25] * 3]))
    assert gap.max == pytest.approx(0.25 * (3**0.5 - 1), rel=0.1)


def test_a_simple_hull_is_exact():
    (hull,), gap = checked(box(2), "hull")
    assert len(hull.faces) == 12 and gap.max < 1e-6


def test_a_round_hull_is_cut_down_from_outside():
    (hull,), _ = checked(sphere(4), "hull")
    assert hull.volume < 1.08 * 4 / 3 * np.pi * 0.25**3


@pytest.mark.parametrize("wanted", ["box", "hull", "convex:4"])
@pytest.mark.parametrize("model", [sheet(2), tilted_sheet()])
def test_a_flat_model_gets_a_hull_with_volume(model, wanted):
    (hull,), _ = checked(model, wanted)
    assert hull.volume > 0


def test_a_ring_keeps_its_hole(capfd):
    hulls, gap = checked(torus(), "convex:8")
    assert 1 < len(hulls) <= 8
    assert sum(hull.volume for hull in hulls) < 1.2 * 2 * np.pi**2 * 0.25 * 0.08**2
    assert gap.max < 0.17 / 2  # the radius of the hole
    assert capfd.readouterr() == ("", "")


def test_convex_pieces_are_their_own_hulls():
    hulls, gap = checked(table(), "convex:16")
    assert len(hulls) == 5 and gap.max < 1e-6


def test_fewer_hulls_than_pieces_still_hold_large_faces():
    hulls, gap = checked(table(), "convex:3")
    assert len(hulls) <= 3
    assert gap.mean < collision_shapes(table(), "hull").gap.mean


def test_a_convex_model_needs_one_hull():
    assert len(checked(box(), "convex:8")[0]) == 1


def test_a_mesh_is_coarse_and_close():
    result = collision_shapes(torus(96, 48), "mesh")
    assert len(result.shapes[0].faces) <= 1024
    assert 0 < result.gap.percentile_99 <= 0.005


def test_the_result_ignores_the_thread_count(monkeypatch):
    monkeypatch.setattr("polykiln.compiler.collision.decomposition._CELL", 1 / 32)
    results = []
    for threads in (1, 3):
        with using_threads(threads):
            results.append([shape.positions.tobytes() for shape in collision_shapes(torus(), "convex:2").shapes])
    assert results[0] == results[1]
