from dataclasses import replace

import numpy as np
import pytest
import shapes
from atlas_oracle import assert_sound, stretch
from hypothesis import given, settings
from hypothesis import strategies as st
from shapes import mesh_of

from polykiln.compiler.unwrap import unwrap
from polykiln.geometry.normals import shading_normals

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CORNERS = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
TETRAHEDRON = mesh_of(CORNERS, [[0, 2, 1], [0, 1, 3], [1, 2, 3], [0, 3, 2]])


def copies(mesh, count, size_spread=0.0):
    random = np.random.default_rng(0)
    sizes = np.exp(random.normal(0, size_spread, (count, 1, 1)))
    positions = mesh.positions * sizes + random.random((count, 1, 3)) * 30
    faces = mesh.faces + np.arange(count)[:, None, None] * len(mesh.positions)
    return mesh_of(positions.reshape(-1, 3), faces.reshape(-1, 3))


def ring(count):
    angles = np.arange(count) * 2 * np.pi / count
    return np.c_[np.cos(angles), np.sin(angles), np.zeros(count)]


def cone(count):
    rim = np.arange(count)
    return mesh_of([*ring(count), [0, 0, 2]], np.c_[rim, (rim + 1) % count, np.full(count, count)])


def pages_on_one_edge(count):
    faces = np.c_[np.arange(count), np.full(count, count), np.full(count, count + 1)]
    faces[::2] = faces[::2, ::-1]
    return mesh_of([*ring(count), [0, 0, 0], [0, 0, 1]], faces)


def band(middle, across, *, closing=None):
    """`closing` names the two vertices that stand for the last pair."""
    positions = np.stack([middle - across, middle + across], axis=1).reshape(-1, 3)
    numbers = np.r_[np.arange(len(positions)), closing or []]
    faces = np.arange(0, len(numbers) - 2, 2)[:, None] + [0, 2, 1, 1, 2, 3]
    return mesh_of(positions, numbers[faces.reshape(-1, 3)])


def moebius_band():
    half_turn = np.arange(60)[:, None] * np.pi / 60
    return band(ring(60), 0.2 * (np.cos(half_turn) * ring(60) + np.sin(half_turn) * [0, 0, 1]), closing=[1, 0])


def spiral_ramp():
    """Three turns that are almost flat, and so would lie on each other."""
    around = np.tile(ring(40), (3, 1))
    return band(around + np.linspace(0, 0.1, 120)[:, None] * [0, 0, 1], 0.3 * around)


def voxels(solid):
    solid, quads, axes = np.pad(solid, 1), [], np.eye(3, dtype=int)
    for axis in range(3):
        u, v = axes[axis - 2], axes[axis - 1]
        for side in (1, -1):
            cells = np.argwhere(solid & ~np.roll(solid, -side, axis)) + axes[axis] * (side > 0)
            quads.append(cells[:, None] + np.array([0 * u, u, u + v, 0 * u, u + v, v])[::side])
    positions, faces = np.unique(np.concatenate(quads).reshape(-1, 3), axis=0, return_inverse=True)
    return mesh_of(positions, faces.reshape(-1, 3))


WELL_SHAPED = {
    "tetrahedron": TETRAHEDRON,
    "two sides of one triangle, and a duplicate": mesh_of(CORNERS, [[0, 1, 2], [2, 1, 0], [0, 1, 2]]),
    "soup": mesh_of(np.random.default_rng(0).random((1500, 3)), np.arange(1500).reshape(-1, 3)),
    "closed tiny parts": copies(TETRAHEDRON, 600),
    "parts of very different sizes": copies(shapes.box(), 60, size_spread=1.5),
    "one edge in a hundred faces": pages_on_one_edge(100),
    "one vertex in 500 faces": cone(500),
    "moebius band": moebius_band(),
    "spiral ramp": spiral_ramp(),
    "long ribbon": band(np.arange(400)[:, None] * [1.0, 0, 0], np.array([0, 0.5, 0])),
    "lattice of genus 81": voxels((np.indices((7, 7, 7)) % 2).sum(axis=0) < 2),
    "non-manifold foam": voxels(np.random.default_rng(0).random((7, 7, 7)) < 0.5),
}
DEGENERATE = {
    "point": mesh_of(np.zeros((3, 3)), [[0, 1, 2]]),
    "line and repeated corners": mesh_of([[0, 0, 0], [1, 0, 0], [2, 0, 0]], [[0, 1, 2], [0, 0, 1], [2, 2, 2]]),
    "needles": mesh_of(shapes.sphere(2).positions * [1, 1e-7, 1e-7], shapes.sphere(2).faces),
    "speck beside a boulder": shapes.joined(shapes.sphere(2, 1e4), shapes.sphere(1, 1e-6)),
}


@pytest.mark.parametrize("name", WELL_SHAPED)
def test_any_topology_lies_flat_and_fills_the_atlas(name):
    result = unwrap(WELL_SHAPED[name], texture_size=2048)
    assert_sound(result, 2048)
    assert result.gutter_texels == 4
    assert result.used_share > 0.4
    assert stretch(result.mesh) < 1.1


@pytest.mark.parametrize("name", DEGENERATE)
def test_faces_without_area_still_get_some_in_the_atlas(name):
    assert_sound(unwrap(DEGENERATE[name], texture_size=2048), 2048)


@settings(max_examples=60)
@given(seed=st.integers(0, 2**32), vertices=st.integers(3, 30), faces=st.integers(3, 150), atlases=st.integers(1, 3))
def test_random_faces_on_a_coarse_grid(seed, vertices, faces, atlases):
    random = np.random.default_rng(seed)
    mesh = mesh_of(random.integers(0, 4, (vertices, 3)), random.integers(0, vertices, (faces, 3)))
    result = unwrap(mesh, texture_size=512, atlases=atlases, detail=random.random(faces, np.float32))
    assert_sound(result, 512)
    assert len(np.unique(result.mesh.material_ids)) == atlases


@given(seed=st.integers(0, 2**32), noise=st.floats(0, 0.05), holes=st.floats(0, 0.4), crease=st.floats(20, 180))
def test_crumpled_balls_with_holes_and_flipped_faces(seed, noise, holes, crease):
    random, ball = np.random.default_rng(seed), shapes.sphere(2)
    faces = np.where(random.random((320, 1)) < 0.02, ball.faces[:, ::-1], ball.faces)[random.random(320) >= holes]
    mesh = mesh_of(ball.positions + random.normal(0, noise, ball.positions.shape), faces)
    assert_sound(unwrap(replace(mesh, normals=shading_normals(mesh, crease)), texture_size=2048), 2048)


def test_gutters_that_cannot_fit_are_narrowed_with_a_warning():
    result = unwrap(copies(shapes.sheet(1), 400), texture_size=32)
    assert_sound(result, 32)
    assert result.gutter_texels == pytest.approx(32 / 20 * 2 / 3)
    assert result.warnings == (
        "With 400 UV charts, gutters have only 53% of their usual width, so colours may bleed. "
        "Ask for larger maps or fewer triangles.",
    )


def test_an_atlas_that_is_mostly_gutters_gets_a_warning():
    result = unwrap(copies(shapes.sheet(1), 100), texture_size=32)
    assert result.gutter_texels == 2
    # Ten squares of 1.2 texels fit in each row.
    assert result.used_share == pytest.approx((12 / 32) ** 2, rel=0.03)
    assert "only 14% of the texels" in result.warnings[0]


def test_positions_that_are_not_finite_are_refused():
    with pytest.raises(ValueError, match="not finite"):
        unwrap(mesh_of([[0, 0, 0], [1, 0, 0], [0, np.nan, 0]], [[0, 1, 2]]), texture_size=2048)


def test_more_charts_than_are_worth_nesting_go_on_shelves(monkeypatch):
    monkeypatch.setattr("polykiln.compiler.unwrap.packing.MAX_NESTED_CHARTS", 100)
    result = unwrap(copies(shapes.sheet(1), 500, size_spread=0.2), texture_size=2048, atlases=2)
    assert_sound(result, 2048)
    assert result.used_share > 0.7
