"""The shaders, against worked cases and against Embree."""

import math

import numpy as np
import pytest
import shapes

from polykiln.compiler.bake import gpu_tracing
from polykiln.compiler.bake.gpu_tracing import GpuTracing, open_gpu, pieces_of
from polykiln.compiler.bake.tracing import CpuTracing
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.rays import RayScene

SMALL_LIMIT = 40_000


@pytest.fixture(scope="module")
def on_gpu():
    gpu, adapter = open_gpu(allow_software=True) or pytest.skip("there is no GPU, not even in software")

    def tracing(mesh, limit=adapter.most_buffer_bytes):
        return GpuTracing(gpu, adapter._replace(most_buffer_bytes=limit), build_bvh(mesh.positions, mesh.faces))

    yield tracing
    gpu.close()


def rays_of(origins, directions, far=1.0):
    origins, directions = np.broadcast_arrays(np.atleast_2d(origins), directions)
    rays = np.zeros((len(origins), 8), np.float32)
    rays[:, :3], rays[:, 4:7], rays[:, 7] = origins, directions / np.linalg.norm(directions, axis=1)[:, None], far
    return rays


def probes_of(origins, normals, ray_counts):
    probes = rays_of(origins, normals)[:, [0, 1, 2, 3, 4, 5, 6, 3, 4, 5, 6, 3]].copy()
    probes[:, 3], probes[:, [7, 11]] = ray_counts, np.random.default_rng(1).random((len(probes), 2))
    return probes


def test_one_triangle(on_gpu):
    tracing = on_gpu(shapes.mesh_of([[0, 0, 0], [0.4, 0, 0], [0, 0.2, 0]], [[0, 1, 2]]))
    origins = [[0.1, 0.1, 0.3], [0.1, 0.1, -0.2], [0.3, 0.1, 0.3], [0.1, 0.1, 0.3], [0.1, 0.1, 0.6]]
    hits = tracing.first_hits(rays_of(origins, [[0, 0, z] for z in (-1, 1, -1, 1, -1)], far=0.5))
    assert hits.faces.tolist() == [0, 0, -1, -1, -1]  # from the front, from behind; beside, away, too short
    assert hits.barycentrics[:2] == pytest.approx(np.array([[0.25, 0.5]] * 2))
    assert hits.distances == pytest.approx([0.3, 0.2, 0.5, 0.5, 0.5])
    assert hits.areas == pytest.approx([0.04, -0.04, 0, 0, 0])


def test_faces_without_area_and_rays_without_direction_hit_nothing(on_gpu):
    tracing = on_gpu(shapes.mesh_of([[0, 0, 0], [0.1, 0.1, 0], [0.3, 0.3, 0]], [[0, 1, 2], [1, 1, 1], [0, 0, 2]]))
    rays = rays_of([[x, x, 0.1] for x in (0.1, 0.2, 0.4, 0.1)], [0, 0, -1])
    rays[-1, 4:7] = 0
    assert tracing.first_hits(rays).faces.tolist() == [-1] * 4


def test_no_rays(on_gpu):
    tracing = on_gpu(shapes.box())
    assert tracing.first_hits(np.empty((0, 8), np.float32)).faces.shape == (0,)
    assert tracing.gather(np.empty((0, 12), np.float32), distances=False).shape == (0, 4)


@pytest.mark.parametrize("mesh", [shapes.sphere(3), shapes.box(3)])
def test_no_ray_slips_through_a_vertex_or_an_edge(on_gpu, mesh):
    corners = mesh.positions[mesh.faces]
    targets = np.concatenate([mesh.positions, *(corners[:, 0] * w + corners[:, 1] * (1 - w) for w in (0.5, 0.3))])
    rays = np.concatenate([rays_of(origin, targets - origin) for origin in ([0, 0, 0], [0.013, -0.07, 0.11])])
    for tracing in on_gpu(mesh), on_gpu(mesh, SMALL_LIMIT // 4):
        assert (tracing.first_hits(rays).areas < 0).all()


def test_rays_along_the_sides_of_boxes_hit(on_gpu):
    mesh = shapes.sheet(16)
    hits = on_gpu(mesh).first_hits(rays_of(mesh.positions + np.array([0, 0, 0.1]), [0, 0, -1]))
    assert hits.distances == pytest.approx(0.1)


def test_a_ball_hides_the_square_of_its_sine_and_is_four_thirds_of_its_radius_thick(on_gpu):
    tracing = on_gpu(shapes.sphere(4, radius=0.2))
    outside = tracing.gather(probes_of([0, 0, -0.4], [0, 0, 1], 4096), distances=False)[0]
    assert outside == pytest.approx([0, 0, 2 / 3 * math.cos(math.pi / 6) ** 3, 0.75], abs=0.003)
    inside = tracing.gather(probes_of([0, 0, -0.1999], [0, 0, 1], 4096), distances=True)[0]
    assert inside[3] == pytest.approx(4 / 3 * 0.2, rel=0.005)


@pytest.mark.parametrize("limit", [1 << 27, SMALL_LIMIT])
def test_agrees_with_embree_whole_and_in_pieces(on_gpu, limit, monkeypatch):
    monkeypatch.setattr(gpu_tracing, "LANE_BYTES", 50_000)
    mesh, generator = shapes.joined(shapes.torus(), shapes.sphere(3, 0.15)), np.random.default_rng(0)
    gpu, cpu = on_gpu(mesh, limit), CpuTracing(RayScene(mesh.positions, mesh.faces))
    origins, directions = generator.uniform(-0.3, 0.3, (5000, 3)), generator.normal(size=(5000, 3))

    ours, theirs = (tracing.first_hits(rays_of(origins, directions, far=0.3)) for tracing in (gpu, cpu))
    hit = theirs.faces >= 0
    assert 1000 < hit.sum() < 4000
    assert np.array_equal(ours.faces, theirs.faces)
    assert np.allclose(ours.barycentrics[hit], theirs.barycentrics[hit], rtol=0, atol=1e-3)
    assert np.allclose(ours.distances, theirs.distances, rtol=0, atol=1e-5)
    assert np.allclose(ours.areas, theirs.areas, rtol=1e-4, atol=0)

    probes = probes_of(origins[:1500], directions[:1500], generator.choice([0, 1, 7], 1500))
    probes[:, 8:11] = rays_of(origins[:1500], directions[:1500] + 0.3)[:, 4:7]
    for distances in False, True:
        ours, theirs = (tracing.gather(probes, distances=distances) for tracing in (gpu, cpu))
        # A GPU's sine is less exact, so a ray that grazes may fall to the other side.
        assert np.count_nonzero(np.abs(ours - theirs).max(axis=1) > 1e-3) <= 2


@pytest.mark.parametrize("limit", [640, SMALL_LIMIT, 1 << 27])
def test_pieces_fit_the_limit_and_hold_each_face_once(limit):
    mesh = shapes.torus()
    pieces = list(pieces_of(build_bvh(mesh.positions, mesh.faces), limit))
    assert (len(pieces) == 1) == (limit == 1 << 27)
    for piece, faces in pieces:
        assert max(piece.boxes.nbytes, mesh.positions[piece.faces].nbytes) <= limit
        assert np.array_equal(piece.faces[piece.order], mesh.faces[faces])
    assert sorted(np.concatenate([faces for _, faces in pieces])) == list(range(len(mesh.faces)))
