import gc
import mmap
from types import SimpleNamespace

import numpy as np
import pytest
import shapes

from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import using_threads
from polykiln.geometry import embree
from polykiln.geometry.embree_packets import first_hits_in_packets
from polykiln.geometry.rays import RayScene


@pytest.fixture(params=["copied leaves", "compact"])
def either_layout(request, monkeypatch):
    monkeypatch.setattr(embree, "COMPACT_FROM_TRIANGLES", 0 if request.param == "compact" else 1 << 30)


def scene_of(mesh):
    return RayScene(mesh.positions, mesh.faces)


def triangle():
    return scene_of(shapes.mesh_of([[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 1, 2]]))


def test_one_triangle_from_both_sides_and_a_miss(either_layout):
    hits = triangle().first_hits([[0.5, 0.25, 2], [0.1, 0.2, -3], [1, 1, 1]], [[0, 0, -1], [0, 0, 2], [0, 0, -1]])
    assert hits.faces.tolist() == [0, 0, -1]
    np.testing.assert_allclose(hits.barycentrics[:2], [[0.5, 0.25], [0.1, 0.2]], atol=1e-6)
    np.testing.assert_allclose(hits.distances, [2, 1.5, np.inf], rtol=1e-6)


def test_far_limits_all_rays_or_each():
    origins, down = [[0.2, 0.2, 1], [0.2, 0.2, 2]], [0, 0, -1]
    assert triangle().occluded(origins, down, 1.5).tolist() == [True, False]
    assert triangle().occluded(origins, down, np.array([-1, 3])).tolist() == [False, True]
    assert triangle().first_hits(origins, down, np.array([0.5, 3])).faces.tolist() == [-1, 0]


def test_rays_that_are_not_finite_miss():
    assert triangle().first_hits([[np.nan, 0, 1], [0, np.inf, 1]], [0, 0, -1]).faces.tolist() == [-1, -1]


def test_no_faces_and_no_rays():
    empty = RayScene(np.zeros((0, 3), np.float32), np.zeros((0, 3), np.int32))
    assert empty.first_hits([0, 0, 0], [0, 0, 1]).faces.tolist() == [-1]
    assert first_hits_in_packets(empty, np.float32([[0, 0, 0, 0, 0, 0, 1, 9]])).faces.tolist() == [-1]
    assert len(triangle().occluded(np.zeros((0, 3)), [0, 0, 1])) == 0


def test_arrays_may_start_at_any_byte_of_a_file():
    mesh = shapes.box()
    positions, faces = (
        np.frombuffer(b"x" + each.tobytes(), each.dtype, offset=1).reshape(-1, 3)
        for each in (mesh.positions, mesh.faces)
    )
    assert RayScene(positions, faces).first_hits([0, 0, 0], [0, 0, 1]).distances == pytest.approx(0.25)


@pytest.mark.parametrize(("code", "error"), [(4, MemoryError), (5, PolykilnError), (1, RuntimeError)])
def test_a_device_that_cannot_be_made_gives_its_cause(monkeypatch, code, error):
    failing = SimpleNamespace(rtcNewDevice=lambda settings: None, rtcGetDeviceError=lambda device: code)
    monkeypatch.setattr(embree, "_library", lambda: failing)
    with pytest.raises(error):
        triangle()


def test_rays_through_edges_never_leak_and_ties_ignore_the_thread_count(either_layout):
    mesh = shapes.sphere(6)
    edge_middles = mesh.positions[mesh.faces[:, :2]].mean(1)
    results = []
    for threads in (1, 2, 7):
        with using_threads(threads):
            results.append(scene_of(mesh).first_hits([0, 0, 0], edge_middles))
    assert (results[0].faces >= 0).all()
    for other in results[1:]:
        assert np.array_equal(other.faces, results[0].faces)
        assert np.array_equal(other.barycentrics, results[0].barycentrics)


def test_vertices_are_copied_only_when_they_end_a_page():
    page = np.frombuffer(mmap.mmap(-1, mmap.PAGESIZE), np.float32)
    assert np.shares_memory(embree._readable_past_end(page[:9].reshape(3, 3)), page)
    assert not np.shares_memory(embree._readable_past_end(page[-9:].reshape(3, 3)), page)


def test_a_dropped_scene_is_released(monkeypatch):
    released, release = [], embree._release
    monkeypatch.setattr(embree, "_release", lambda *handles: released.append(release(*handles)))
    triangle()
    gc.collect()
    assert len(released) == 1


def test_packets_agree_with_single_rays_and_tell_front_from_back(either_layout):
    box, random = shapes.box(), np.random.default_rng(0)
    rays = np.float32(np.c_[random.uniform(-0.4, 0.4, (1003, 4)), random.normal(size=(1003, 3)), np.full(1003, 0.5)])
    scene = scene_of(box)
    packets, singles = first_hits_in_packets(scene, rays), scene.first_hits(rays[:, :3], rays[:, 4:7], 0.5)
    hit, inside = singles.faces >= 0, np.abs(rays[:, :3]).max(axis=1) < 0.25
    assert np.array_equal(packets.faces, singles.faces)
    np.testing.assert_allclose(packets.barycentrics[hit], singles.barycentrics[hit], atol=1e-5)
    np.testing.assert_allclose(packets.distances[hit], singles.distances[hit], atol=1e-5)
    np.testing.assert_allclose(packets.areas, hit * np.where(inside, -0.125, 0.125), atol=1e-6)
