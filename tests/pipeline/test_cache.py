import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from built_assets import QUICK, Asset, blob, build, save

from polykiln.core.mesh import Attribute
from polykiln.pipeline import map_stages
from polykiln.pipeline.cache import StageCache


@pytest.fixture
def cached(tmp_path):
    source = save(tmp_path / "ball.ply", *blob(2))
    return lambda **options: build(source, tmp_path / "out", no_cache=False, cache_dir=tmp_path / "cache", **options)


def ran(asset):
    return set(asset.report["seconds"]) - {"total", "index", "encode", "write"}


def test_an_unchanged_build_runs_no_stage_and_restores_its_files(cached, tmp_path):
    first = cached()
    (tmp_path / "out/ball.glb").unlink()
    second = cached(threads=1)
    assert list(second.report["seconds"]) == ["total"]
    assert {"read", "simplify", "unwrap", "bake"} <= set(second.report["cached"])
    assert second.data == first.data


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        ({"maps": "normal,height"}, {"bake"}),
        ({"lods": 2}, {"levels"}),
        ({"roughness": 0.1, "height": 3}, set()),
        ({"triangles": 100}, {"visibility", "simplify", "unwrap", "bake", "levels"}),
    ],
)
def test_a_changed_option_redoes_what_depends_on_it_and_matches_a_fresh_build(cached, tmp_path, change, stages):
    cached()
    changed = cached(**change)
    assert ran(changed) == stages
    assert changed.data == build(tmp_path / "ball.ply", tmp_path / "fresh", **change).data


def test_a_changed_large_size_redoes_the_bake_alone(cached):
    first, second = (cached(texture_size=size, maps="id", triangles=20) for size in (1024, 1100))
    assert ran(second) == {"bake"}
    assert second.report["atlases"][0]["texels_per_metre"] == pytest.approx(
        first.report["atlases"][0]["texels_per_metre"] * 1100 / 1024
    )


def test_content_decides_and_not_the_date(cached, tmp_path):
    first, source = cached(), tmp_path / "ball.ply"
    dates = source.stat().st_atime_ns, source.stat().st_mtime_ns
    source.touch()
    assert ran(cached()) == set()
    positions, faces = blob(2)
    os.utime(save(source, positions * 2, faces), ns=dates)
    assert cached().bounds() == pytest.approx(2 * first.bounds(), abs=0.05)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-40] + b"?" * 40])
def test_damaged_entries_are_computed_again(cached, tmp_path, damage):
    first = cached()
    for entry in (tmp_path / "cache").iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    second = cached()
    assert ran(second) == ran(first)
    assert second.data == first.data
    assert ran(cached()) == set()


def test_a_bake_that_fell_back_from_its_device_is_tried_again(cached, monkeypatch):
    bake = map_stages.bake
    with monkeypatch.context() as patch:
        patch.setattr(map_stages, "bake", lambda *given, **named: replace(bake(*given, **named), warnings=("Lost.",)))
        assert cached().report["warnings"] == ["Lost."]
    second = cached()
    assert (ran(second), second.report["warnings"]) == ({"bake"}, [])


def test_no_cache_leaves_the_folder_alone(tmp_path):
    build(blob(1), tmp_path / "out", maps="none", cache_dir=tmp_path / "cache")
    assert not (tmp_path / "cache").exists()


def test_a_cache_that_cannot_be_written_costs_a_warning(cached, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert cached().report["warnings"][0].startswith("The cache could not be written")


def test_the_size_option_bounds_the_folder(cached, tmp_path):
    for count in range(12):
        positions, faces = blob(4)
        build(
            (positions + count, faces),
            tmp_path / "out",
            triangles=9999,
            maps="none",
            no_cache=False,
            cache_dir=tmp_path / "cache",
            cache_size=0.001,
        )
    assert 500_000 < sum(entry.stat().st_size for entry in (tmp_path / "cache").iterdir()) <= 1_000_000


def test_the_least_recently_used_entry_goes_and_other_files_stay(tmp_path):
    (tmp_path / "notes.txt").write_bytes(bytes(9000))
    cache, keys = StageCache(tmp_path, 3500), [letter * 64 for letter in "abcd"]
    for age, key in enumerate(keys[:3]):
        cache.store(key, bytes(1000))
        os.utime(next(tmp_path.glob(f"{key}*")), (age, age))
    assert cache.load(keys[0]) == bytes(1000)
    cache.store(keys[3], bytes(1000))
    assert [cache.holds(key) for key in keys] == [True, False, True, True]
    assert (tmp_path / "notes.txt").exists()


def test_values_come_back_as_they_were(tmp_path):
    shared = Attribute(np.arange(6, dtype=np.float32).reshape(2, 3).T)
    cache = StageCache(tmp_path, 10_000)
    cache.store("a" * 64, {"pair": (shared, shared), 3: [None, "list", b"\0", np.zeros((0, 3))]})
    loaded = cache.load("a" * 64)
    assert loaded["pair"][0] is loaded["pair"][1]
    assert loaded["pair"][0].values.tolist() == [[0, 3], [1, 4], [2, 5]]
    assert loaded[3][:3] == [None, "list", b"\0"]
    assert loaded[3][3].shape == (0, 3)


def test_concurrent_builds_share_a_cache_and_an_output_folder(cached, tmp_path):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in QUICK.items() if name != "no_cache"]
    command = [sys.executable, "-m", "polykiln", "build", "ball.ply", "-o", "out", "--cache-dir", "cache", *flags]
    builds = [subprocess.Popen(command, cwd=tmp_path) for _ in range(3)]
    assert [process.wait() for process in builds] == [0, 0, 0]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["ball.glb", "ball.report.json"]
    written = Asset({"output": tmp_path / "out/ball.glb"}).data
    assert written == build(tmp_path / "ball.ply", tmp_path / "fresh").data
    assert ran(cached()) == set()
