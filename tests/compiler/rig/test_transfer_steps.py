"""The steps of a rig's transfer, each against a hand-computed case or brute force."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from shapes import joined, mesh_of, sheet, sphere, torus

from polykiln.compiler.rig.binding import as_matrix
from polykiln.compiler.rig.transfer.alignment import axis_turns
from polykiln.compiler.rig.transfer.along_bones import Bones, weights_at
from polykiln.compiler.rig.transfer.carrier import carrier_of
from polykiln.compiler.rig.transfer.limiting import limited
from polykiln.compiler.rig.transfer.matching import Points, Target
from polykiln.core.mesh import Skin
from polykiln.geometry.skinning import strongest


def points(positions, normal=(0, 0, 0)):
    return Points(np.float32(positions), np.float32([normal] * len(positions)))


def test_there_are_24_turns_and_none_is_a_mirror():
    turns = axis_turns()
    assert len({(turn + 0).tobytes() for turn in turns}) == 24 and np.array_equal(turns[0], np.eye(3))
    assert np.linalg.det(turns) == pytest.approx(1)


def test_a_point_with_no_normal_matches_the_nearest():
    mesh, some = torus(16, 8), np.random.default_rng(0).uniform(-0.4, 0.4, (50, 3))
    pairs = np.tile(mesh.positions[mesh.faces].astype(float), (50, 1, 1)), np.repeat(some, len(mesh.faces), axis=0)
    gaps = np.linalg.norm(trimesh.triangles.closest_point(*pairs) - pairs[1], axis=1).reshape(50, -1)
    assert Target(mesh).match(points(some)).costs == pytest.approx(gaps.min(axis=1), abs=1e-6)


def test_a_match_passes_over_a_nearer_face_that_looks_away_or_is_a_stranger():
    floor, ceiling = sheet(1), sheet(1, lambda x, y: 0 * x + 0.02)
    gap = Target(joined(floor, replace(ceiling, faces=ceiling.faces[:, ::-1])))
    assert gap.match(points([[0, 0.1, 0.015]], (0, 0, 1))).positions[0] == pytest.approx([0, 0.1, 0])
    found = gap.match(points([[0, 0.1, 0.015]]), (np.int32([7]), np.int32([7, 7, 8, 8])), 0.03)
    assert (found.positions[0, 2], found.costs[0]) == (0, pytest.approx(0.015))


def test_a_carrier_is_small_follows_the_surface_and_keeps_what_touches_apart():
    sculpt = joined(sphere(6), sphere(6, 0.2499))
    carrier = carrier_of(sculpt)
    assert len(carrier.mesh.faces) < 40_000 and carrier.components.max() == 1
    assert carrier.areas.sum() == pytest.approx(2 * np.pi / 4, rel=0.002)
    assert np.array_equal(carrier.components[carrier.patches], np.arange(2).repeat(len(sculpt.positions) // 2))
    found = carrier.spreading @ carrier.mesh.positions
    assert np.percentile(np.linalg.norm(found - sculpt.positions, axis=1), 99) < 0.1 * carrier.cell


def test_a_speck_smaller_than_a_cell_still_has_its_place_on_the_carrier():
    carrier = carrier_of(joined(sphere(2), sphere(0, 1e-5, (0.4, 0.4, 0.4))))
    assert (carrier.spreading @ carrier.mesh.positions)[-12:] == pytest.approx(0.4, abs=1e-4)


def test_weights_follow_the_bones_inside_a_face_and_are_the_proxy_s_at_its_corners():
    skin = Skin(np.int32([[0, 1]] * 3), np.float32([[1, 0], [1, 0], [0.5, 0.5]]))
    proxy = Target(mesh_of([[0, 0, 0.05], [0.05, 0, 0], [0, 1, 0.05]], [[0, 1, 2]], skin=skin))
    bones = Bones(np.array([[0.0, 0, 0], [0, 1, 0], [0, 2, 0]]), np.int32([-1, 0, 1]))
    found = proxy.match(points([[0, 0, 0.05], [0, 0.5, 0.05], [0, 1, 0.05]]))
    assert as_matrix(weights_at(proxy, bones, found)).toarray()[:, 1] == pytest.approx([0, 0, 0.5], abs=0.002)


def test_a_dropped_influence_goes_to_its_kin():
    # Hips, then a thigh and a shin on each side.
    parents, weights = np.int32([-1, 0, 1, 0, 3]), [[0.2, 0.3, 0.1, 0.2, 0.2]]
    (left,) = as_matrix(limited(strongest(np.arange(5)[None], np.array(weights), 5), parents, 4)).toarray()
    assert left == pytest.approx([0.2, 0.4, 0, 0.2, 0.2], abs=0.015)
