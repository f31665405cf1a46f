import numpy as np
import pytest
import trimesh

from polykiln.synth.sculpt import demo_sculpt


@pytest.mark.parametrize("triangles", [10_000, 40_000])
def test_it_is_two_closed_solids_that_face_out(triangles):
    (mesh,) = demo_sculpt(triangles).meshes
    solids = trimesh.Trimesh(mesh.positions, mesh.corners.reshape(-1, 3), process=False).split(repair=False)
    assert [solid.is_volume for solid in solids] == [True, True]
    assert mesh.face_count == pytest.approx(triangles, rel=0.1)


def test_the_default_is_a_painted_million_that_stands_on_the_ground():
    (mesh,) = demo_sculpt().meshes
    assert mesh.face_count == pytest.approx(1_000_000, rel=0.02)
    assert [mesh.positions[:, 1].min(), mesh.positions[:, 1].max()] == pytest.approx([0, 0.62], abs=0.015)
    assert 0 <= mesh.colors.values.min() < 0.02 < 0.7 < mesh.colors.values.max() <= 1


def test_the_seed_decides_the_result():
    first, again, other = (demo_sculpt(10_000, seed=seed).meshes[0].positions for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
