import numpy as np
import pytest
import trimesh
from shapes import box, sheet, sphere

from polykiln.compiler.simplify import simplify


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    """These meshes are small, and fewer samples only make a bound harder to keep."""
    monkeypatch.setattr("polykiln.compiler.simplify.nearness._SAMPLES", 30_000)


def points_on(mesh):
    surface = trimesh.Trimesh(mesh.positions, mesh.faces, process=False)
    return np.vstack([mesh.positions, trimesh.sample.sample_surface(surface, 50_000, seed=1)[0]])


@pytest.mark.parametrize("bound", [1e-3, 4e-3])
def test_a_sphere_stays_within_the_bound_and_uses_most_of_it(bound):
    errors = np.abs(np.linalg.norm(points_on(simplify(sphere(5), max_error=bound)), axis=1) - 0.25)
    assert 0.5 * bound < errors.max() < bound + 8e-5  # the source's own faces sag this much


def test_flat_faces_cost_nothing():
    assert len(simplify(box(4), max_error=1e-3).faces) <= 14


def test_a_single_spike_survives():
    mesh = sheet(64, lambda x, y: 0.02 * ((x == 0) & (y == 0)))
    result = simplify(mesh, max_error=1e-3)
    assert result.positions[:, 2].max() == pytest.approx(0.02, abs=1e-3)
    assert len(result.faces) < 100


def test_the_triangle_ceiling_wins():
    assert len(simplify(sphere(4), max_error=1e-5, triangles=200).faces) == 200
