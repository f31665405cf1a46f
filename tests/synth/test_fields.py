"""Meshes of distance fields, against volumes and distances worked out by hand."""

from math import pi, sqrt

import numpy as np
import pytest
from field_oracle import assert_closed_and_manifold, meshed, random_edits
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from polykiln import PolykilnError
from polykiln.core.parallel import using_threads
from polykiln.pipeline.fields.parsing import parse_field
from polykiln.synth.sdf import cells as sampling
from polykiln.synth.sdf import limits, octree
from polykiln.synth.sdf.cells import sampled
from polykiln.synth.sdf.evaluating import colors, distances
from polykiln.synth.sdf.lowering import lowered
from polykiln.synth.sdf.meshing import grid_over
from polykiln.synth.sdf.octree import bounds_of, bricks_of
from polykiln.synth.sdf.program import whole_tape

BALL, CUBE = {"shape": "sphere", "radius": 1}, {"shape": "box", "size": [2, 2, 2]}
RED, BLUE = [1, 0, 0], [0, 0, 1]
STAMP = {"shape": "box", "size": [1, 1, 1], "position": [0, 1, 0], "depth": 0.25}
RING = [[np.cos(turn), np.sin(turn)] for turn in np.arange(12) * pi / 6]
# The edits, their volume, and their Euler characteristic.
SOLIDS = {
    "sphere": ([BALL], 4 * pi / 3, 2),
    "ellipsoid": ([{"shape": "ellipsoid", "radii": [1, 2, 3]}], 8 * pi, 2),
    "rounded box": ([CUBE | {"rounding": 0.5}], 1 + 3 + 3 * pi / 4 + pi / 6, 2),
    "cylinder": ([{"shape": "cylinder", "radius": 1, "height": 3}], 3 * pi, 2),
    "cone": ([{"shape": "cone", "radius": 2, "height": 3, "top_radius": 1}], 7 * pi, 2),
    "torus": ([{"shape": "torus", "radius": 2, "tube_radius": 1}], 4 * pi**2, 0),
    "capsule": ([{"shape": "stroke", "points": [[0, 0, 0], [1, 2, 2]], "radius": 1}], 3 * pi + 4 * pi / 3, 2),
    "ball in a ball": ([{"shape": "stroke", "points": [[0, 0, 0], [0.1, 0, 0]], "radius": [0.5, 1]}], 4 * pi / 3, 2),
    "pipe": ([{"shape": "lathe", "points": [[1, 0], [2, 0], [2, 1], [1, 1], [1, 0]]}], 3 * pi, 0),
    "ell": ([{"shape": "extrusion", "points": [[0, 0], [0, 2], [1, 2], [1, 1], [2, 1], [2, 0]], "thickness": 1}], 3, 2),
    "spline": ([{"shape": "extrusion", "points": RING, "thickness": 1, "smooth": True}], pi, 2),
    "drilled": ([CUBE, {"op": "subtract", "shape": "cylinder", "radius": 0.5, "height": 3}], 8 - pi / 2, 0),
    "lens": ([BALL, BALL | {"op": "intersect", "position": [1, 0, 0]}], 5 * pi / 12, 2),
    "hollow": ([CUBE | {"hollow": 0.25}], 8 - 1.5**3, 4),
    "embossed": ([CUBE, STAMP | {"op": "emboss"}], 8.25, 2),
    "engraved": ([CUBE, STAMP | {"op": "engrave"}], 7.75, 2),
    "scaled": ([CUBE | {"scale": [-1, 0.5, 1.5]}], 6, 2),
    "mirrored": ([CUBE | {"position": [1.5, 0, 1.5], "mirror": ["x", "z"]}], 32, 8),
    "shrinking row": ([CUBE | {"repeat": {"count": 2, "step": [2, 0, 0], "scale": 0.5}}], 9, 4),
    "abutting": ([CUBE | {"repeat": {"count": 2, "step": [2, 0, 0]}}], 16, 2),
    "cut in a group": ([CUBE, {"edits": [BALL, CUBE | {"op": "subtract"}]}], 8, 2),
}


@pytest.fixture(autouse=True)
def _bounded_only_as_finely_as_these_grids_need(monkeypatch):
    """Or that would be half of the work."""
    monkeypatch.setattr(octree, "_BOUNDING_DETAIL", 256)


@pytest.mark.parametrize("name", SOLIDS)
def test_volume_and_topology(name):
    edits, volume, euler = SOLIDS[name]
    mesh = meshed({"edits": edits, "rotation": [10, 25, 40]}, resolution=56)
    assert mesh.volume == pytest.approx(volume, rel=0.005)
    assert mesh.is_watertight
    assert mesh.euler_number == euler


@pytest.mark.parametrize("rotation", [(0, 0, 0), (0, 45, 0), (20, 30, 10), (3, 2, 1)])
def test_a_coarse_cube_keeps_its_edges_and_corners(rotation):
    mesh = meshed(CUBE | {"rotation": rotation}, resolution=20)
    own = Rotation.from_euler("xyz", rotation, degrees=True).inv().apply(np.array(mesh.vertices))
    assert np.abs(np.abs(own).max(axis=1) - 1).max() < 0.01 * mesh.metadata["cell"]
    assert (mesh.area, mesh.volume) == pytest.approx((24, 8), rel=1e-3)
    assert KDTree(own).query(2 * np.array(list(np.ndindex(2, 2, 2))) - 1)[0].max() < 0.05 * mesh.metadata["cell"]


def test_a_blend_fills_the_waist_by_a_quarter_of_its_width():
    mesh = meshed(BALL | {"position": [0.9, 0, 0], "mirror": "x", "blend": 0.4}, resolution=64)
    assert np.linalg.norm(mesh.vertices[:, 1:], axis=1)[np.abs(mesh.vertices[:, 0]) < 0.3].min() == pytest.approx(
        sqrt(1.1**2 - 0.9**2), abs=0.005
    )


def test_copies_turn_about_their_center_and_then_step():
    repeat = {"count": 3, "around": "y", "angle": 90, "center": [1, 0, 0], "step": [0, 1, 0]}
    pieces = meshed(BALL | {"position": [3, 0, 0], "repeat": repeat}).split()
    centers = sorted((piece.center_mass for piece in pieces), key=lambda center: center[1])
    assert np.array(centers) == pytest.approx(np.array([[3, 0, 0], [1, 1, -2], [-1, 2, 0]]), abs=0.01)


@pytest.mark.parametrize(("cut", "seen"), [({}, RED), ({"color": BLUE}, BLUE)])
def test_a_cut_shows_its_own_colour_or_that_of_what_it_cuts(cut, seen):
    mesh = meshed(CUBE | {"color": RED}, BALL | {"op": "subtract", "position": [0, 1.4, 0]} | cut)
    floor, underside = KDTree(mesh.vertices).query([[0, 0.4, 0], [0, -1, 0]])[1]
    assert mesh.metadata["colors"][[floor, underside]].tolist() == [seen, RED]


def test_paint_moves_nothing():
    upper = CUBE | {"op": "paint", "scale": 2, "position": [0, 2, 0], "color": BLUE}
    plain, painted = (meshed(BALL, *more, color=RED) for more in ((), [upper]))
    assert np.array_equal(plain.vertices, painted.vertices)
    heights, found = painted.vertices[:, 1], painted.metadata["colors"]
    assert (found[heights > 0.05] == BLUE).all()
    assert (found[heights < -0.05] == RED).all()


@pytest.mark.parametrize("how", [{"op": "paint"}, {"op": "emboss", "depth": 0.05}])
def test_a_stamp_s_colours_hold_deep_inside_it(how):
    # Over the upper half of the ball, the stamp's nearest side is its blue cut.
    stamp = [CUBE | {"scale": 5, "color": RED}, BALL | {"op": "subtract", "position": [0, 4, 0], "color": BLUE}]
    mesh = meshed(BALL, {"edits": stamp} | how, resolution=64)
    assert (mesh.metadata["colors"][mesh.vertices[:, 1] > 0] == BLUE).all()


@pytest.mark.parametrize("kind", ["perlin", "veins", "cells", "cracks"])
def test_noise_stays_within_its_depth_and_colours_the_grooves(kind):
    mesh = meshed(BALL | {"color": RED, "noise": {"kind": kind, "size": 0.7, "depth": 0.05, "color": BLUE}})
    heights = np.linalg.norm(mesh.vertices, axis=1) - 1
    assert np.abs(heights).max() < 0.05 + 0.3 * mesh.metadata["cell"]
    assert np.ptp(heights) > 0.05
    assert np.corrcoef(heights, mesh.metadata["colors"][:, 2])[0, 1] < -0.6


def test_a_small_solid_far_from_zero_keeps_its_shape():
    mesh = meshed({"shape": "sphere", "radius": 1e-3, "position": [1e4, 0, 0]})
    assert np.linalg.norm(mesh.vertices - [1e4, 0, 0], axis=1) == pytest.approx(1e-3, rel=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_prop_at_map_coordinates_is_the_same_solid(seed):
    prop = {"edits": random_edits(seed, 7), "scale": 0.02}
    near, far = (meshed(prop | {"position": place}, resolution=36) for place in ([0, 0, 0], [5e5, 0, 4e6]))
    assert_closed_and_manifold(far)
    assert far.area == pytest.approx(near.area, rel=0.03)


@pytest.mark.parametrize("seed", range(10, 34))
def test_sparse_evaluation_gives_what_the_whole_field_does_on_the_whole_grid(seed, monkeypatch):
    edits = random_edits(seed, 7)
    field = parse_field({"edits": edits})
    program, reach = lowered(field.edits, field.color)
    bounds = bounds_of(program, reach)
    grid = grid_over(bounds, 36)
    monkeypatch.setattr("polykiln.synth.sdf.meshing.bounds_of", lambda *_: bounds)

    def whole(evaluate, points):
        return evaluate(program, whole_tape(program), grid, np.array([0, len(points)]), np.ascontiguousarray(points.T))

    inside = whole(distances, np.indices((41,) * 3, float).reshape(3, -1).T).reshape(41, 41, 41) < 0
    assert inside.sum() == inside[1:-1, 1:-1, 1:-1].sum()
    cells = sampled(program, grid, bricks_of(program, grid, 40))[0]
    assert cells.quad_starts[-1] == sum(np.diff(inside, axis=axis).sum() for axis in range(3))
    for samples, (x, y, z) in zip(cells.samples, 8 * cells.places, strict=True):
        assert np.array_equal(samples.reshape(9, 9, 9) < 0, inside[x : x + 9, y : y + 9, z : z + 9])
    mesh = meshed(*edits, resolution=36)
    assert_closed_and_manifold(mesh)
    wanted = whole(colors, (mesh.vertices - grid[:3]) / grid.cell)
    assert np.percentile(np.abs(mesh.metadata["colors"] - wanted), 99) < 1e-3


def test_noise_finer_than_the_grid_is_still_manifold():
    assert_closed_and_manifold(meshed(BALL | {"noise": {"size": 0.07, "depth": 0.6}}, resolution=28))


@pytest.mark.parametrize("name", ["CELLS", "BRICKS", "STEPS"])
def test_a_limit_is_exact_and_a_field_well_past_it_is_refused_before_the_work(name, monkeypatch):
    field = parse_field({"edits": [BALL, CUBE | {"scale": 0.2, "position": [1, 0, 0], "blend": 0.1}]})
    program, reach = lowered(field.edits, field.color)
    grid = grid_over(bounds_of(program, reach), 300)
    bricks = bricks_of(program, grid, 304)
    needs = {"BRICKS": len(bricks.places), "STEPS": len(bricks.tapes.steps)}
    need = needs.get(name) or np.count_nonzero(sampled(program, grid, bricks)[0].cases)

    def work(most):
        monkeypatch.setattr(limits, name, limits.Limit(most, "things"))
        return bricks_of(program, grid, 304) if name in needs else sampled(program, grid, bricks)

    work(need)
    with pytest.raises(PolykilnError, match=f"over {need - 1:,} things"):
        work(need - 1)
    # A sample alone refuses it, since counting would come later.
    monkeypatch.setattr(sampling, "parallel_map", None)
    monkeypatch.setattr(octree, "ranges", lambda count, grain: [(0, count)] if count < 1000 else None)
    with pytest.raises(PolykilnError, match="too intricate"):
        work(need // 3)


def test_a_long_outline_is_checked_for_crossings_from_end_to_end():
    turns = np.arange(1000) * pi / 500
    points = np.c_[np.cos(turns), np.sin(turns)] * (1 + 0.05 * (np.arange(1000) % 2))[:, None]
    gear = {"shape": "extrusion", "points": points, "thickness": 1}
    assert meshed(gear, resolution=24).volume == pytest.approx(pi * 1.025**2, rel=0.03)
    points[900] *= -1.2
    with pytest.raises(PolykilnError, match="crosses itself"):
        meshed(gear)


def test_threads_change_nothing():
    with using_threads(1):
        alone = meshed(*random_edits(1), resolution=128)
    with using_threads(3):
        together = meshed(*random_edits(1), resolution=128)
    assert np.array_equal(alone.vertices, together.vertices)
    assert np.array_equal(alone.faces, together.faces)
