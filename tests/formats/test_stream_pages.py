import contextlib
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stream_files import STEP, page_of
from stream_oracle import Reading, direction

from polykiln.core.errors import PolykilnError
from polykiln.formats.stream import decode_page, encode_page, grid_step
from polykiln.formats.stream.layout import PAGE_HEAD, UV_STEP, deflated
from polykiln.formats.stream.tiles import decode_tile, encode_tile, tile_count, tile_number, tile_places

ATTRIBUTES = ("normals", "uvs", "colors", "tangents")


def sheet(side):
    at = np.arange(side * side).reshape(side, side)
    a, b, c, d = (each.ravel() for each in (at[:-1, :-1], at[:-1, 1:], at[1:, 1:], at[1:, :-1]))
    return np.stack([a, b, c, a, c, d], axis=1).reshape(-1, 3)


def random_page(seed):
    """From a clean sheet to a soup with flipped, doubled and collapsed triangles. Red and green number the vertices."""
    random = np.random.default_rng(seed)
    side = random.integers(2, 14)
    count, triangles = side * side + random.integers(3), sheet(side)
    spoilt = random.random(triangles.shape) < random.choice([0, 0.05, 1])
    triangles = np.where(spoilt, random.integers(count, size=triangles.shape), triangles)
    cuts = np.unique([*range(0, len(triangles), 128), *random.integers(len(triangles), size=3), len(triangles)])
    directions = random.normal(size=(2, count, 3))
    directions /= np.linalg.norm(directions, axis=2, keepdims=True)
    return page_of(
        random.integers(-(2**24), 2**24, (count, 3)) // random.choice([1, 2**20]) * STEP,
        triangles,
        sizes=np.diff(cuts),
        materials=random.integers(1000, size=len(cuts) - 1),
        ancestors=np.clip(np.arange(count) + random.choice([0, 1, side, -40], count), 0, count - 1),
        normals=directions[0].astype(np.float32),
        tangents=np.column_stack([directions[1], random.choice([-1, 1], count)]).astype(np.float32),
        uvs=random.normal(size=(count, 2)).astype(np.float32) * 30,
        colors=np.column_stack([*np.divmod(np.arange(count), 256), random.integers(256, size=(count, 2))]).astype("u1"),
    )


def clusters_of(triangles, sizes):
    turned = [min(tuple(each[at:] + each[:at]) for at in range(3)) for each in triangles.tolist()]
    return [sorted(turned[stop - size : stop]) for size, stop in zip(sizes, np.cumsum(sizes), strict=True)]


@settings(max_examples=100)
@given(st.integers(0, 10**6))
def test_a_page_comes_back_but_for_its_order(seed):
    page = random_page(seed)
    back = decode_page(encode_page(page, STEP))
    old = back.colors[:, :2].astype(int) @ [256, 1]
    assert sorted(old) == list(range(len(page.positions)))
    assert np.array_equal(back.positions, page.positions[old]) and np.array_equal(back.colors, page.colors[old])
    assert np.array_equal(old[back.ancestors], page.ancestors[old])
    assert clusters_of(old[back.triangles], back.cluster_sizes) == clusters_of(page.triangles, page.cluster_sizes)
    assert np.array_equal(back.cluster_materials, page.cluster_materials)
    assert np.abs(back.uvs - page.uvs[old]).max() <= UV_STEP / 2
    for name in ("normals", "tangents"):
        assert np.linalg.norm(getattr(back, name) - getattr(page, name)[old], axis=1).max() < np.radians(0.12)


@given(st.integers(0, 10**6))
def test_a_value_comes_back_alike_from_any_page(seed):
    page = random_page(seed)
    other = page_of(page.positions[:3], [[2, 1, 0]], **{key: getattr(page, key)[:3] for key in ATTRIBUTES})
    whole, part = (decode_page(encode_page(each, STEP)) for each in (page, other))
    for key in ATTRIBUTES:
        rows = [getattr(each, key)[np.lexsort(each.colors[:, 1::-1].T)[:3]].tobytes() for each in (whole, part)]
        assert rows[0] == rows[1]


def test_the_manual_is_enough_to_decode_a_page():
    moves = set()
    for seed in range(12):
        encoded = encode_page(random_page(seed), STEP)
        page, read = decode_page(encoded), Reading(encoded)
        assert (page.triangles.tolist(), page.ancestors.tolist()) == (read.triangles, read.ancestors)
        assert read.clusters == list(zip(page.cluster_sizes, page.cluster_materials, strict=True))
        assert (page.positions / 2.0**read.exponent).tolist() == read.positions
        assert ((page.uvs * 65536).tolist(), page.colors.tolist()) == (read.uvs, read.colors)
        assert np.allclose(page.normals, [direction(*each) for each in read.normals])
        assert np.allclose(page.tangents, [[*direction(*each), 1 - 2 * each[2]] for each in read.tangents])
        moves |= set(read.moves)
    assert moves == set(range(6))


def test_two_triangles_byte_by_byte():
    page = page_of([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, -1]], [[0, 1, 2], [2, 1, 3]], ancestors=[0, 1, 2, 2])
    encoded = encode_page(page, 0.5)
    assert encoded[: PAGE_HEAD.size] == bytes([4, 0, 2, 0, 1, 255, 0])
    cluster, moves, references, ancestors = [2, 0], [1, 0x05], [0, 0, 0], [0, 0, 0, 1]
    x, y, z = [0, 4, 3, 0], [0, 0, 4, 0], [0, 0, 0, 3]
    expected = bytes(cluster + moves + references + ancestors + x + y + z + [0] * 8)
    assert zlib.decompress(encoded[PAGE_HEAD.size :], -15) == expected


def test_a_smooth_sheet_takes_under_two_bytes_a_triangle():
    x, y = np.divmod(np.arange(33 * 33), 33)
    positions = np.column_stack([40 * x, 40 * y, np.rint(300 * np.sin(x / 9) * np.cos(y / 7))]) * STEP
    assert len(encode_page(page_of(positions, sheet(33), sizes=[128] * 16), STEP)) < 2 * 2048


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_whatever_a_page_holds_its_indices_are_in_range(seed):
    random, encoded = np.random.default_rng(seed), encode_page(random_page(seed), STEP)
    sound = encoded[: PAGE_HEAD.size] + zlib.decompress(encoded[PAGE_HEAD.size :], -15)
    for _ in range(100):
        data = bytearray(sound)
        data[int(len(data) * random.random() ** 3)] = random.integers(random.choice([6, 256]))
        with contextlib.suppress(PolykilnError):
            page = decode_page(bytes(data[: PAGE_HEAD.size]) + deflated([data[PAGE_HEAD.size :]]), None, 1000)
            assert max(page.triangles.max(), page.ancestors.max()) < len(page.positions)
            assert page.cluster_sizes.sum() == len(page.triangles) and page.cluster_materials.max() < 1000
            assert np.isfinite(page.positions).all() and np.allclose(np.linalg.norm(page.normals, axis=1), 1)


def test_a_page_that_swells_is_refused():
    with pytest.raises(PolykilnError, match="size"):
        decode_page(PAGE_HEAD.pack(3, 1, 1, 0, 0) + deflated([bytes(10**6)]))


def test_a_position_off_the_grid_is_refused():
    with pytest.raises(ValueError, match="grid"):
        encode_page(page_of([[0, 0, 0], [1, 0, 0], [0, 0.3, 0]], [[0, 1, 2]]), STEP)


@pytest.mark.parametrize(
    ("low", "edge", "exponent"),
    [(0, 2**-13, -18), (0, 1.9 * 2**-13, -18), (0, 2**-9, -16), (0, 0.5, -21), (1000, 0.5, -14), (0, 0, -24)],
)
def test_grid_step(low, edge, exponent):
    assert grid_step(np.array([[low, 0, 0], [low + 1, 0, 0]]), edge) == 2.0**exponent


@pytest.mark.parametrize("is_grey", [False, True])
def test_a_tile_loses_nothing_and_is_as_the_manual_says(is_grey):
    texels = np.random.default_rng(0).integers(256, size=(136, 136, 4), dtype=np.uint8)
    texels[:, :, ::2] = texels[:, :, 1:2] if is_grey else 7
    assert np.array_equal(decode_tile(encode_tile(texels)), texels)
    flag, *rest = zlib.decompress(encode_tile(texels), -15)
    planes = np.reshape(rest, (4, 136, 136))
    planes[::2] += flag * planes[1]
    assert flag == is_grey and np.array_equal(planes.cumsum(1).cumsum(2).transpose(1, 2, 0) % 256, texels)


def test_tiles_are_numbered_in_the_order_that_they_are_written():
    assert [tile_number(512, *place) for place in tile_places(512)] == list(range(16 + 4 + 1))
    assert (tile_count(512), tile_number(512, 0, 1, 2)) == (21, 9)
