from dataclasses import replace

import numpy as np
import pytest
import trimesh
from heaps import pile, stack
from shapes import box, joined, mesh_of, sheet, sphere, torus

from polykiln.compiler.clean import clean
from polykiln.compiler.proxy import Proxies, is_shattered
from polykiln.compiler.proxy.pinches import without_pinches
from polykiln.compiler.proxy.remesh import remesh
from polykiln.compiler.simplify import simplify
from polykiln.core.material import Material
from polykiln.core.parallel import using_threads
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.rays import RayScene
from polykiln.measure.compare import VIEW_COUNT, outline_of, view_rays
from polykiln.measure.views import Views
from polykiln.pipeline.levels import Level, collapsed_or_proxy, with_proxies


def proxies_of(source, material=None):
    arrays = source.positions, source.faces
    return Proxies(source, [material or Material()], RayScene(*arrays), build_bvh(*arrays))


def proxy_of(source, triangles, material=None):
    return proxies_of(source, material).instead_of(simplify(source, triangles=triangles), triangles)


def silhouette_share(*pair):
    """Of the rays that meet either mesh, those that meet only one."""
    outline = np.concatenate([outline_of(mesh.positions) for mesh in pair])
    views = [view_rays(outline, view, 10_000) for view in range(VIEW_COUNT)]
    rays = [np.concatenate(each) for each in zip(*views, strict=True)]
    one, other = (RayScene(mesh.positions, mesh.faces).first_hits(*rays).faces >= 0 for mesh in pair)
    return (one ^ other).sum() / (one | other).sum()


def assert_closed_manifold(mesh):
    """Even to an importer that welds by position."""
    points, numbers = np.unique(mesh.positions, axis=0, return_inverse=True)
    welded = trimesh.Trimesh(points, numbers.reshape(-1)[mesh.faces], process=False)
    assert welded.is_watertight and welded.is_winding_consistent and welded.volume > 0
    rims = {}
    for face in welded.faces.tolist():
        for k in range(3):
            rims.setdefault(face[k], {})[face[k - 2]] = face[k - 1]
    for rim in rims.values():
        at = next(iter(rim))
        while at in rim:
            at = rim.pop(at)
        assert not rim


@pytest.mark.parametrize("heap", [stack, lambda: pile(density=1.5), lambda: pile(density=0.4)])
def test_a_heap_of_2000_boxes_keeps_its_silhouette_at_500_triangles(heap):
    source = clean(heap(), []).mesh
    collapsed = simplify(source, triangles=500)
    shape = collapsed_or_proxy(collapsed, 500, lambda: proxies_of(source))
    assert shape.kind == "proxy" and len(shape.mesh.faces) <= 500
    assert_closed_manifold(shape.mesh)
    assert silhouette_share(source, shape.mesh) < 0.08


def test_a_stack_is_not_inflated():
    source = stack((6, 5, 4), spacing=1.01)
    proxy = proxy_of(source, 40)
    assert np.ptp(proxy.mesh.positions, axis=0) == pytest.approx(np.ptp(source.positions, axis=0), abs=0.004)
    assert proxy.distance.mean < 0.002  # the boxes inside do not count


def test_a_soup_of_loose_triangles_becomes_one_closed_sheet():
    whole = sheet(40, lambda x, y: 0.05 * np.sin(9 * x))
    corners = whole.positions[whole.faces].reshape(-1, 3)
    corners += np.random.default_rng(0).normal(0, 1e-4, corners.shape).astype(np.float32)
    soup = mesh_of(corners, np.arange(len(corners)).reshape(-1, 3))
    arrays = soup.positions, soup.faces
    proxy = remesh(Views(soup, RayScene(*arrays), build_bvh(*arrays)), 200, np.inf)
    assert_closed_manifold(proxy)
    assert silhouette_share(whole, proxy) < 0.06


@pytest.mark.parametrize("scan", [sphere(4), torus(), sheet(60, lambda x, y: x * y)])
@pytest.mark.parametrize("budget", [600, 30])
def test_a_clean_surface_is_never_tried(scan, budget):
    assert collapsed_or_proxy(simplify(scan, triangles=budget), budget, pytest.fail).kind == "mesh"


def test_pieces_that_collapse_well_stay_collapsed():
    source = joined(*(box(2, (0.1, 0.2, 0.1), (x, 0, 0)) for x in (-0.3, 0, 0.3)))
    assert is_shattered(simplify(source, triangles=36))
    assert proxy_of(source, 36) is None


def test_touching_parts_get_a_proxy_each():
    heap = stack((5, 5, 5), spacing=1.01)
    half = float(np.ptp(heap.positions[:, 0])) / 4
    sides = [mesh_of(heap.positions / 2 + np.array([x, 0, 0]), heap.faces) for x in (-half, half)]
    mesh = proxy_of(joined(*sides, as_parts=True), 60).mesh
    assert len(mesh.faces) <= 60
    for part, side in enumerate(sides):
        own = mesh.take_faces(mesh.part_ids == part)
        assert_closed_manifold(
            replace(
                own, positions=np.where(np.isin(np.arange(len(own.positions)), own.faces)[:, None], own.positions, 9)
            )
        )
        assert np.sort(own.positions[own.faces, 0], axis=None)[[0, -1]] == pytest.approx(
            np.sort(side.positions[:, 0])[[0, -1]], abs=0.01
        )


def test_cut_outs_and_inside_out_hulls_get_none():
    heap = stack((5, 5, 5), spacing=1.01)
    assert proxy_of(heap, 40, Material(double_sided=False))
    assert proxy_of(heap, 40, Material(alpha_mode="mask")) is None
    assert proxy_of(replace(heap, faces=heap.faces[:, ::-1].copy()), 40, Material(double_sided=False)) is None


def test_a_lower_level_becomes_a_proxy_with_its_own_bake():
    source = stack((5, 5, 5), spacing=1.01)
    levels = [Level(source, None), Level(simplify(source, triangles=40), None)]
    finest, lower = with_proxies(levels, [40], lambda: proxies_of(source))
    assert finest is levels[0]
    assert lower.kind == "proxy" and lower.free_because


def test_the_result_ignores_the_thread_count():
    results = []
    for threads in (1, 3):
        with using_threads(threads):
            results.append(proxy_of(pile(200), 100).mesh.positions.tobytes())
    assert results[0] == results[1]


@pytest.mark.parametrize("offset", [(0.5, 0.5, 0.5), (0.5, 0.5, 0)], ids=["at a corner", "along an edge"])
def test_pinched_boxes_are_parted(offset):
    pair = joined(box(), box(center=offset))
    points, numbers = np.unique(pair.positions, axis=0, return_inverse=True)
    parted = without_pinches(mesh_of(points, numbers.reshape(-1)[pair.faces]))
    assert len(parted.faces) == 24
    assert_closed_manifold(parted)


def test_an_open_surface_cannot_be_parted():
    assert without_pinches(sheet(2)) is None
