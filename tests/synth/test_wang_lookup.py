import re
from pathlib import Path

import numpy as np
import pytest
from noise_probes import probe
from wang_sources import wang_place

from polykiln.synth.noise.lattice import LATTICE_CONSTANTS
from polykiln.synth.wang.lookup import WANG_SHADERS, arrangement_of, columns_of, field_of, wang_tile
from polykiln.synth.wang.packing import COLUMNS, TABLES, corner_colors


def are_legal(corners):
    across = corners[:, 1:, [0, 2]] == corners[:, :-1, [1, 3]]
    return across.all() and (corners[1:, :, :2] == corners[:-1, :, 2:]).all()


@pytest.mark.parametrize(("columns", "colors", "copies"), [(4, 2, 1), (8, 2, 4), (16, 4, 1)])
def test_an_atlas_is_complete_and_wraps_legally(columns, colors, copies):
    corners = corner_colors(columns)
    kinds, counts = np.unique(corners.reshape(-1, 4), axis=0, return_counts=True)
    assert (len(kinds), kinds.max(), set(counts)) == (colors**4, colors - 1, {copies})
    assert are_legal(np.tile(corners, (2, 2, 1)))


@pytest.mark.parametrize("columns", COLUMNS)
def test_the_plane_is_legal_and_uses_every_tile_evenly(columns):
    y, x = np.indices((300, 300)) - 150
    column, row = wang_tile(x, y, arrangement_of(columns, 7))
    assert are_legal(corner_colors(columns)[row, column])
    assert not are_legal(corner_colors(columns)[column, row])
    tiles = row * columns + column
    assert np.bincount(tiles.ravel()) / tiles.size * columns**2 == pytest.approx(1, abs=0.3)
    for lag in (2, columns, 64):
        for axis in (0, 1):
            assert (tiles == np.roll(tiles, lag, axis)).mean() * columns**2 == pytest.approx(1, abs=0.3)


def test_seeds_lay_unrelated_planes():
    y, x = np.indices((100, 100))
    first, second = (np.stack(wang_tile(x, y, arrangement_of(16, seed))) for seed in (0, 1))
    assert (first == second).all(axis=0).mean() < 0.01
    assert columns_of(arrangement_of(8, 2**32 - 1)) == 8


def test_a_field_is_what_the_lookup_reads():
    atlas, arrangement = np.arange(32 * 32).reshape(32, 32), arrangement_of(8, 3)
    uv = (np.stack(np.indices((12, 20))[::-1], axis=-1) + 0.5) / 4
    texels = (wang_place(uv, arrangement) * 32).astype(int)
    assert np.array_equal(field_of(atlas, arrangement, 3, 5), atlas[texels[..., 1], texels[..., 0]])


@pytest.mark.parametrize("columns", COLUMNS)
def test_the_shader_is_the_twin(columns):
    arrangement = arrangement_of(columns, 0x3456_789A)
    rows = np.random.default_rng(0).uniform(-1, 1, (4096, 4)) * np.repeat([30, 1e6], 2048)[:, None]
    body = "let at = wang_place(row.xy, words[0]); results[id.x] = array(at.x, at.y, at.z, 0.0, 0.0);"
    found = probe(WANG_SHADERS, body, rows, [arrangement])[:, :3]
    np.testing.assert_allclose(found, wang_place(rows[:, :2].astype(np.float32), arrangement), atol=1e-6)


def test_the_documented_shader_has_the_same_constants():
    page = (Path(__file__).parents[2] / "docs/wang.md").read_text(encoding="utf-8")
    hashing = [LATTICE_CONSTANTS[name] for name in ("LATTICE_X", "LATTICE_Y", "FIRST_STIR", "SECOND_STIR")]
    assert [int(each, 16) for each in re.findall(r"0x([0-9A-F]{8})u", page)] == [*hashing, *TABLES.values()]
