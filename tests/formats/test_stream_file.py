import os
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from stream_files import numbered_tile, painted_material, square_hierarchy, square_pages, write_square

from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.formats.stream import access, open_stream, writer
from polykiln.formats.stream.layout import CHECKSUM, HEADER, HEADER_BYTES, deflated
from polykiln.formats.stream.tiles import tile_places


@pytest.fixture
def path(tmp_path):
    return write_square(tmp_path / "square.pkstream")


def read_all(path):
    model = open_stream(path)
    textures = [each.base_color_texture for each in model.materials if each.base_color_texture]
    tiles = [each.image.tiles.read_tile(*place) for each in textures for place in tile_places(each.image.tiles.side)]
    return [model.read_page(number) for number in range(len(model.hierarchy))], tiles


def corners_of(page):
    """Each triangle's corners, with where they morph to."""
    rows = np.hstack([page.positions, page.normals, page.uvs, page.positions[page.ancestors]])
    return sorted(sorted(each) for each in rows[page.triangles].tolist())


def check_square(path):
    model, (pages, tiles) = open_stream(path), read_all(path)
    for name, column in vars(square_hierarchy()).items():
        assert np.array_equal(getattr(model.hierarchy, name), column)
        assert getattr(model.hierarchy, name).dtype == column.dtype
    assert list(map(corners_of, pages)) == list(map(corners_of, square_pages()))
    assert [page.cluster_sources.tolist() for page in pages] == [[1], [-1, -1]]
    assert np.array_equal(tiles, [numbered_tile(*place) for place in tile_places(256)])
    assert (model.attributes, model.origin.tolist(), model.is_on_disk) == ({"uvs"}, [5e5, 0, 0.125], True)
    assert model.box.tolist() == [[0, 0, 0], [1, 1, 0.25]]
    (material,), expected = model.materials, painted_material()
    texture = replace(expected.base_color_texture, image=material.base_color_texture.image)
    assert material == replace(expected, base_color_texture=texture)


def test_a_model_comes_back(path):
    check_square(path)


def test_a_file_of_version_1_still_opens():
    check_square(Path(__file__).with_name("version_1.pkstream"))


def test_every_truncation_is_named(path):
    for size in reversed(range(path.stat().st_size)):
        os.truncate(path, size)
        with pytest.raises(PolykilnError, match=r"square\.pkstream: it is cut short"):
            open_stream(path)


def test_every_flipped_byte_is_noticed(path):
    data = np.memmap(path)
    for at in range(len(data)):
        data[at] ^= 1 << at % 8
        with pytest.raises(PolykilnError, match=r"square\.pkstream: .*(damaged|not a stream|version)"):
            read_all(path)
        data[at] ^= 1 << at % 8
    check_square(path)


def test_a_damaged_page_spoils_no_other(path):
    data = bytearray(path.read_bytes())
    data[HEADER_BYTES + 10] ^= 1
    path.write_bytes(data)
    model = open_stream(path)
    with pytest.raises(PolykilnError, match="page 1 is damaged: its checksum is wrong"):
        model.read_page(1)
    assert len(model.read_page(0).triangles) == 2


def test_other_files_are_refused(path, monkeypatch):
    monkeypatch.setattr(writer, "VERSION", 2)
    with pytest.raises(PolykilnError, match=r"version 2.*Update polykiln"):
        open_stream(write_square(path))
    path.write_text("ply\n")
    for other, cause in ((path, "not a stream"), (path.parent, "not a file"), (path.with_stem("no"), "no such file")):
        with pytest.raises(PolykilnError, match=cause):
            open_stream(other)


def with_table(path, edit):
    """As a faulty writer would leave it, with sound checksums."""
    data = path.read_bytes()
    magic, version, _, offset, _, _ = HEADER.unpack_from(data)
    table = edit(zlib.decompress(data[offset:], -15))
    packed = deflated([table])
    header = HEADER.pack(magic, version, zlib.crc32(packed), offset, len(packed), len(table))
    edited = path.with_stem("edited")
    edited.write_bytes(header + CHECKSUM.pack(zlib.crc32(header)) + data[HEADER_BYTES:offset] + packed)
    return edited


@pytest.mark.parametrize(
    ("sound", "wrong"),
    [
        (b'"side": 256', b'"side": 512'),
        (b'"side": 256', b'"side": 257'),
        (b'"image": 0', b'"image":-1'),
        (b'"image": 0', b'"image": 1'),
        (b'"mirror"', b'"mirrow"'),
        (b'"rotation": 1.5', b'"rotation": NaN'),
        (b'"pages": 2', b'"pages": 9'),
        (b'"pages": 2', b'"pages":-2'),
        (b'"uvs"', b'"fur"'),
        (b'"box"', b'"fox"'),
        (b'"mask"', b"[1, 2]"),
    ],
)
def test_a_description_that_makes_no_sense_is_refused(path, sound, wrong):
    with pytest.raises(PolykilnError, match="its table is damaged"):
        open_stream(with_table(path, lambda table: table.replace(sound, wrong)))


@pytest.mark.parametrize(
    ("column", "values", "cause"),
    [
        ("errors", [0.5, 0.25], "errors are out of range"),
        ("errors", [np.inf, np.nan], "errors are out of range"),
        ("errors", [np.inf, np.inf], "a root has a parent"),
        ("morph_errors", [0, 0.5], "errors are out of range"),
        ("spheres", [[0, 0, np.inf, 1]] * 2, "sphere"),
        ("bounds", [[0, 0, 0, -1]] * 2, "sphere"),
        ("parents", [1], "before its parent"),
        ("parents", [-1], "before its parent"),
        ("depths", [-1, 0], "depth"),
        ("cluster_counts", [1, 1], "clusters disagree"),
        ("vertex_counts", [4, 1 << 15], "vertices do not fit"),
        ("triangle_counts", [129, 4], "triangles do not fit"),
        ("vertex_counts", [4, 6], "page 1 is damaged: it disagrees with the table"),
    ],
)
def test_a_hierarchy_that_makes_no_sense_is_refused(path, monkeypatch, column, values, cause):
    monkeypatch.setattr(writer, "check_hierarchy", lambda *_: None)
    monkeypatch.setattr("stream_files.square_hierarchy", lambda: replace(square_hierarchy(), **{column: values}))
    with pytest.raises(PolykilnError, match=cause):
        read_all(write_square(path))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"cluster_sources": np.int32([2])}, "no parent of its source"),
        ({"cluster_sources": np.int32([0])}, "no parent of its source"),
        ({"cluster_sources": np.int32([-2])}, "no parent of its source"),
        ({"cluster_materials": np.int32([1])}, "page 0 is damaged"),
        ({"uvs": None}, "page 0 is damaged: it disagrees"),
    ],
)
def test_a_page_that_does_not_fit_its_file_is_refused(path, monkeypatch, change, cause):
    monkeypatch.setattr(writer, "check_hierarchy", lambda *_: None)
    root, fan = square_pages()
    with pytest.raises(PolykilnError, match=cause):
        read_all(write_square(path, pages=[replace(root, **change), fan]))


@pytest.mark.parametrize("stays_open", [access.STAYS_OPEN, False])
def test_threads_read_at_once_and_a_rebuild_may_replace_the_file(path, monkeypatch, stays_open):
    monkeypatch.setattr(access, "STAYS_OPEN", stays_open)
    model = open_stream(path)
    with ThreadPoolExecutor(4) as pool:
        assert [len(page.triangles) for page in pool.map(model.read_page, [0, 1] * 100)] == [2, 4] * 100
    moved = [replace(page, positions=page.positions + 1) for page in square_pages()]
    write_square(path.with_stem("new"), pages=moved, materials=[Material()]).replace(path)
    if stays_open:
        assert model.read_page(1).positions.min() == 0
    else:
        with pytest.raises(PolykilnError, match="page 1 is damaged"):
            model.read_page(1)
