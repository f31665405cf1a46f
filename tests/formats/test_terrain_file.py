"""The `.pkterrain` file: what comes back, and what damage does."""

import json
import zlib
from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from terrains import terrain_of, write_terrain

from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.core.terrain import BakedPages, Cave, GroundLayer, Planting, Road, Rule, Window
from polykiln.formats.stream.layout import CHECKSUM, HEADER, HEADER_BYTES, deflated, inflated
from polykiln.formats.terrain import read_terrain
from polykiln.formats.terrain.layout import Pyramid
from polykiln.formats.terrain.tiles import SLOPE_STEP, decode_tile, encode_tile

RANDOM = np.random.default_rng(5)
HILLS = (600 * gaussian_filter(RANDOM.normal(size=(140, 270)), 5)).astype(np.float32)


@pytest.fixture(scope="module")
def terrain():
    color = Image("color", pixels=RANDOM.integers(0, 256, (8, 6, 3), np.uint8))
    height = Image("height", pixels=RANDOM.integers(0, 65_536, (8, 6), np.uint16))
    rule = Rule(heights=(5.0, 9.0), mask=1, inverts_mask=True, cover=0.25, seed=7)
    bare = terrain_of(HILLS, (2, 3), holes=HILLS > 40, masks={"a": HILLS.view(np.uint8)[:, ::4], "ü": HILLS < 0})
    return replace(
        bare,
        layers=(GroundLayer("a", color, height, Image("n", b"file"), rule=rule), GroundLayer("b", color, rule=None)),
        roads=tuple(Road(RANDOM.random((n, 3)), RANDOM.random(n, np.float32), 4.5, 1, n == 2) for n in (2, 5)),
        plantings=(Planting("fir", b"glTF", rule, 3.0, 90.0, canopy=(0.1, 0.2, 0.3)), Planting("b", b"", Rule(), 1, 2)),
        caves=(
            Cave(Window(4, 6, 3, 5), bare.grid.cell_bits, np.ones(12, np.float32), (0.0, 1.0), 1, {"faces": np.eye(3)}),
        ),
        baked=BakedPages(2, lambda *key: bytes(key)),
    )


@pytest.fixture(scope="module")
def data(terrain, tmp_path_factory):
    write_terrain(path := tmp_path_factory.mktemp("terrain") / "a.pkterrain", terrain)
    return path.read_bytes()


def opened(folder, data):
    (folder / "a.pkterrain").write_bytes(data)
    return read_terrain(folder / "a.pkterrain")


def plain(value):
    if is_dataclass(value):
        return [plain(getattr(value, each.name)) for each in fields(value) if not each.name.startswith("read")]
    if isinstance(value, np.ndarray):
        return value.dtype, value.tolist()
    if isinstance(value, dict):
        return plain(tuple(value.items()))
    return list(map(plain, value)) if isinstance(value, tuple) else value


def with_table(data, change, version=1):
    magic, _, _, offset, size, full_size = HEADER.unpack_from(data)
    table = json.loads(inflated(data[offset : offset + size], full_size))
    change(table)
    packed = deflated([text := json.dumps(table).encode()])
    header = HEADER.pack(magic, version, zlib.crc32(packed), offset, len(packed), len(text))
    return header + CHECKSUM.pack(zlib.crc32(header)) + data[HEADER_BYTES:offset] + packed


def test_everything_comes_back(terrain, data, tmp_path):
    back = opened(tmp_path, data)
    assert plain(back) == plain(terrain)
    assert back.baked.read(2, 1, 2) == bytes([2, 1, 2])
    for key in Pyramid.of_tiles(terrain.grid):
        tile, wanted = back.read_tile(*key), terrain.read_tile(*key)
        assert plain(replace(tile, slopes=None)) == plain(replace(wanted, slopes=None))
        assert np.abs(tile.slopes - wanted.slopes).max() <= SLOPE_STEP / 2
    assert np.array_equal(back.read_tile(0, 0, 0).slopes[:, 128:], back.read_tile(0, 0, 1).slopes[:, :3])
    with pytest.raises(IndexError):
        back.read_tile(0, 0, 3)


@pytest.mark.parametrize(
    "heights, most_bits",
    [
        (np.round(HILLS), 3.5),
        (np.round(HILLS * 10) * np.float32(0.1) + 2000, 6),
        (np.round(HILLS * 1024) / 1024 - 8000, 14),
        (HILLS * 1e-9, 36),
        (HILLS * 1e5, 36),
        (HILLS * 0, 0.3),
    ],
)
def test_any_heights_are_exact_and_plain_ones_are_small(heights, most_bits):
    terrain = terrain_of(heights, 30)
    encoded = encode_tile(terrain.grid, 0, tile := terrain.read_tile(0, 0, 0))
    assert np.array_equal(decode_tile(terrain.grid, 0, 0, encoded).heights, tile.heights)
    assert 8 * len(encoded) / 131**2 < most_bits


def test_damage_to_a_tile_spoils_no_other(terrain, data, tmp_path):
    back = opened(tmp_path, data[:500] + b"spoilt" + data[506:])
    with pytest.raises(PolykilnError, match=r"a\.pkterrain: tile 0, 0 of level 0 is damaged"):
        back.read_tile(0, 0, 0)
    assert np.array_equal(back.read_tile(0, 0, 1).heights, terrain.read_tile(0, 0, 1).heights)


def test_a_tile_with_a_good_checksum_and_bad_contents_is_refused_or_finite(terrain):
    full = inflated(encode_tile(terrain.grid, 0, terrain.read_tile(0, 0, 0)), 1 << 20)
    random, refused = np.random.default_rng(0), 0
    for at in [0, 1, 2, 6, 13, *random.integers(0, len(full), 30)]:
        with pytest.raises(PolykilnError):
            decode_tile(terrain.grid, 0, 2, deflated([full[:at]]))
        try:
            tile = decode_tile(terrain.grid, 0, 2, deflated([full[:at], b"\xff\xff", full[at + 2 :]]))
        except PolykilnError:
            refused += 1
        else:
            assert all(np.isfinite(values).all() for values in vars(tile).values())
    assert refused > 10


@pytest.mark.parametrize(
    "spoil, message",
    [
        (lambda data: b"", "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: b"glTF" + data, "not a terrain"),
        (lambda data: data[:20] + b"\xff" + data[21:], "header is damaged"),
        (lambda data: data[:-9] + bytes(9), "checksum"),
        (lambda data: with_table(data, dict, version=2), "version 2.*Update polykiln"),
    ],
)
def test_a_spoilt_file_is_refused(data, tmp_path, spoil, message):
    with pytest.raises(PolykilnError, match=f"a.pkterrain: .*{message}"):
        opened(tmp_path, spoil(data))


@pytest.mark.parametrize(
    "path, value",
    [
        ("rows", 400),
        ("columns", 10**9),
        ("cell_size 0", 0),
        ("masks", ["a"]),
        ("layers 0 color", -1),
        ("layers 0 size", float("nan")),
        ("roads 0 layer", 2),
        ("roads 1 count", 6),
        ("plantings 0 model", 2),
        ("plantings 0 rule mask", 2),
        ("caves 0 window 0", 139),
        ("caves 0 rim_bits", 3),
        ("caves 0 arrays faces type", "|O"),
        ("caves 0 arrays faces shape", [2**31, 2**31]),
        ("tiles extent 0", 2**40),
        ("baked depth", 3),
        ("images 0", None),
    ],
)
def test_every_index_and_size_in_the_table_is_checked(data, tmp_path, path, value):
    def change(table):
        *steps, last = (int(step) if step.isdigit() else step for step in path.split())
        for step in steps:
            table = table[step]
        table[last] = value

    with pytest.raises(PolykilnError, match="damaged"):
        opened(tmp_path, with_table(data, change))
