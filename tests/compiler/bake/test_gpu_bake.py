"""Whole bakes: a GPU's maps against the CPU's, the choice of device, and going on when a GPU fails."""

import itertools
import sys
from dataclasses import replace

import numpy as np
import pytest
import shapes
from built_assets import blob, build, save

from polykiln.compiler.bake import MAP_NAMES, BakeSource, bake, devices, expect_bake
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute
from polykiln.core.parallel import using_threads
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.rays import RayScene
from polykiln.geometry.tangents import mikk_tangents
from polykiln.gpu.process import Gpu

pytestmark = pytest.mark.long
SETTINGS = {"size": 64, "occlusion_rays": 8}
needs_vulkan_loader = pytest.mark.skipif(sys.platform != "linux", reason="hides drivers through Vulkan's loader")


def new_source():
    """Hills over a floor, so that they have a thickness."""
    hills = shapes.sheet(40, lambda x, y: 0.02 * np.sin(50 * x + 1) * np.cos(40 * y + 2))
    floor = shapes.sheet(4, lambda x, y: 0 * x - 0.1)
    mesh = shapes.joined(hills, replace(floor, faces=floor.faces[:, ::-1].copy()))
    mesh = replace(mesh, normals=shading_normals(mesh, 180.0), colors=Attribute(np.abs(mesh.positions * 4)))
    return BakeSource(mesh, [Material()], RayScene(mesh.positions, mesh.faces), build_bvh(mesh.positions, mesh.faces))


@pytest.fixture(scope="module")
def target():
    mesh = shapes.sheet(4)
    uvs = Attribute(mesh.positions[:, :2] * np.float32(1.8) + np.float32(0.5))
    mesh = replace(mesh, normals=shading_normals(mesh, 180.0), uv_sets=(uvs,))
    return replace(mesh, tangents=mikk_tangents(mesh))


@pytest.fixture(scope="module")
def on_cpu(target):
    return bake(new_source(), target, maps=MAP_NAMES, device="cpu", **SETTINGS)


@pytest.fixture(scope="module")
def adapter():
    return Gpu().open(allow_software=True) or pytest.skip("there is no GPU, and no software one such as lavapipe")


@pytest.fixture
def started(monkeypatch):
    """Each GPU process that is started."""
    gpus, start = [], Gpu.__init__
    monkeypatch.setattr(Gpu, "__init__", lambda gpu: (start(gpu), gpus.append(gpu))[0])
    return gpus


@pytest.fixture
def no_drivers(monkeypatch, tmp_path):
    for name in "VK_ICD_FILENAMES", "VK_DRIVER_FILES":
        monkeypatch.setenv(name, str(tmp_path / "none.json"))


def assert_same_maps(baked, expected):
    for name, pixels in baked.maps.items():
        difference = np.abs(pixels.astype(float) - expected.maps[name]) / np.iinfo(pixels.dtype).max
        assert difference.mean() < 0.1 / 255, name
        assert np.mean(difference > 1.5 / 255) < 0.002, name


@pytest.mark.parametrize("limit", [None, 50_000])
def test_every_map_matches_the_cpus(adapter, target, on_cpu, limit, monkeypatch):
    if limit:
        monkeypatch.setattr(Gpu, "open", lambda *a, open=Gpu.open, **k: open(*a, **k)._replace(most_buffer_bytes=limit))
    baked = bake(new_source(), target, maps=MAP_NAMES, device="gpu", **SETTINGS)
    assert (baked.device, baked.warnings, on_cpu.device) == (adapter.name, (), "cpu")
    for name in "normal", "color", "occlusion", "height", "curvature", "thickness", "bent-normal":
        assert baked.maps[name][..., 0].std() > 10, name
    assert_same_maps(baked, on_cpu)


def test_bakes_of_one_source_share_the_process_that_was_started_for_them(adapter, target, started):
    source, job = new_source(), {"maps": ["normal"], "device": "gpu", **SETTINGS}
    expect_bake(lambda: source, len(source.mesh.faces), **job)
    first, second = (bake(source, target, **job) for _ in range(2))
    assert len(started) == 1
    assert np.array_equal(first.maps["normal"], second.maps["normal"])


def test_the_cpu_finishes_when_the_device_is_lost(adapter, target, on_cpu, monkeypatch):
    runs, run = itertools.count(), Gpu.run

    def run_until_lost(gpu, *arguments):
        if next(runs) == 2:
            gpu._worker.kill()
        return run(gpu, *arguments)

    monkeypatch.setattr(Gpu, "run", run_until_lost)
    baked = bake(new_source(), target, maps=MAP_NAMES, device="gpu", **SETTINGS)
    assert baked.device == f"{adapter.name}, then cpu"
    assert baked.warnings == (
        "The GPU failed, so the CPU finished the bake: the device was lost, or its driver crashed.",
    )
    assert_same_maps(baked, on_cpu)


def test_the_cpu_bakes_when_the_source_does_not_fit(adapter, target, on_cpu, started, monkeypatch):
    monkeypatch.setattr(Gpu, "upload", lambda gpu, _, *rest, upload=Gpu.upload: upload(gpu, 10**16, *rest))
    source = new_source()
    for name in "normal", "occlusion":
        baked = bake(source, target, maps=[name], device="gpu", **SETTINGS)
        assert baked.device == "cpu"
        assert "the CPU baked instead: it has no room" in baked.warnings[0]
    assert len(started) == 1


def test_the_report_names_the_device_and_the_cache_keeps_devices_apart(adapter, tmp_path):
    source, cache = save(tmp_path / "ball.ply", *blob(2)), {"no_cache": False, "cache_dir": tmp_path / "cache"}
    reports = [build(source, tmp_path / "out", device=device, **cache).report for device in ("gpu", "cpu", "gpu")]
    assert [report["atlases"][0]["device"] for report in reports] == [adapter.name, "cpu", adapter.name]
    assert ["bake" in report["cached"] for report in reports] == [False, False, True]


@needs_vulkan_loader
def test_asking_for_a_gpu_where_there_is_none(target, no_drivers):
    with pytest.raises(PolykilnError, match=r"no GPU .* was found.*--device cpu"):
        bake(new_source(), target, maps=["normal"], device="gpu", **SETTINGS)


def test_auto_never_takes_a_software_device(adapter, started, monkeypatch):
    if "llvmpipe" not in adapter.name:
        pytest.skip("the best adapter is not lavapipe")
    monkeypatch.setattr(devices, "may_have_gpu", lambda: True)
    tracing = devices.choose_tracing(new_source(), "auto", 1e12)
    assert (tracing.device, tracing.warnings, len(started)) == ("cpu", (), 1)


@pytest.mark.parametrize(
    ("device", "has_gpu", "rays"), [("auto", True, 0), ("auto", True, 1e6), ("auto", False, 1e12), ("cpu", True, 1e12)]
)
def test_no_process_starts_where_a_gpu_is_absent_or_would_not_pay(device, has_gpu, rays, started, monkeypatch):
    monkeypatch.setattr(devices, "may_have_gpu", lambda: has_gpu)
    assert devices.choose_tracing(new_source(), device, rays).device == "cpu"
    assert not started


def test_more_cores_and_a_larger_source_each_raise_the_bar():
    with using_threads(2):
        assert devices.gpu_pays(1_000_000, 2e7)
        assert not devices.gpu_pays(200_000_000, 2e7)
    with using_threads(16):
        assert not devices.gpu_pays(1_000_000, 2e7)
