import io
import json
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
from height_oracle import Glb, areas_from_above, errors_at_samples, open_edges, samples_under
from scipy.interpolate import LinearNDInterpolator
from scipy.ndimage import gaussian_filter, map_coordinates
from terrains import terrain_of

from polykiln.compiler.terrain.caves.carving import carve_caves
from polykiln.compiler.terrain.caves.hollows import Hollow, Tunnel
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.core.parallel import using_threads
from polykiln.core.terrain import Grid, GroundLayer, Place, Raster, Road, Rule, Terrain
from polykiln.geometry.terrain.surface import Surface
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.terrain.exports import bounds, export_terrain
from polykiln.pipeline.terrain.exports.engines import sheets, unity, unreal
from polykiln.pipeline.terrain.exports.tiles import quadtree, tileset

GREEN, WHITE, RED, BLUE = (40, 120, 40), (240, 240, 240), (200, 30, 30), (30, 30, 200)
OUTPUTS = ("glb", "tiles", "unity", "unreal")


def layer(name, color, rule):
    return GroundLayer(name, Image(name, pixels=np.full((2, 2, 3), color, np.uint8)), rule=rule)


LAYERS = (
    layer("grass", GREEN, Rule()),
    layer("nowhere", BLUE, Rule(heights=(9000, 9999))),
    layer("../snow cap", WHITE, Rule(mask=0)),
    layer("asphalt", RED, None),
)


def hills(shape, blur=4, relief=20):
    heights = gaussian_filter(np.random.default_rng(1).normal(size=shape), blur)
    return (500 + relief * heights / np.abs(heights).max()).astype(np.float32)


def picture(data):
    return np.asarray(PIL.Image.open(io.BytesIO(data)))


@pytest.fixture
def export(tmp_path):
    """The first third of the rows is snow. With no tiles to read, it would fail if it asked for one."""

    def run(heights, *outputs, cell_size=(2.0, 3.0), holes=None, place=None, max_error=None, **fields):
        terrain = Terrain(grid=Grid(*heights.shape, cell_size), read_tile=None, tile_heights=(), **fields)
        mask = np.zeros(heights.shape, np.uint8)
        mask[: len(mask) // 3] = 255
        rasters = Raster.of(heights), None if holes is None else Raster.of(holes), [Raster.of(mask)]
        settings = {"outputs": outputs, "max_error": max_error, "scratch": tmp_path, "observer": Observer()}
        return export_terrain(terrain, *rasters, place, **settings)

    return run


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(quadtree, "MOST_CELLS", 16)
    monkeypatch.setattr(tileset, "_TEXELS", 64)


def road_along_x(z, height, length, width=8.0):
    points = np.column_stack([np.linspace(0, length, 30), np.full(30, height), np.full(30, z)])
    return Road(points, np.full(30, 5, np.float32), width, 3)


def test_the_glb_is_plain_and_within_its_bound(export):
    heights = hills((70, 90))
    exported = export(heights, "glb", max_error=0.5, layers=LAYERS)
    glb, report = Glb(exported.files["terrain.glb"]), exported.report["glb"]
    assert list(exported.files) == ["terrain.glb"]
    assert glb.json["nodes"] == [{"name": "terrain", "mesh": 0}]
    assert "extensionsRequired" not in glb.json
    assert glb.positions[:, ::2].min() == 0
    assert glb.positions[:, ::2].max(axis=0).tolist() == [178, 207]
    error = errors_at_samples(glb.positions, glb.faces, heights, (2, 3)).max()
    assert error <= 0.5
    assert (report["measured_error"], report["triangles"]) == (pytest.approx(error), len(glb.faces))


def test_a_road_grades_the_mesh_and_shows_in_its_colours(export):
    exported = export(hills((60, 60)), "glb", max_error=0.2, layers=LAYERS, roads=(road_along_x(120, 505, 118),))
    glb = Glb(exported.files["terrain.glb"])
    assert errors_at_samples(glb.positions, glb.faces, np.full((60, 60), 505), (2, 3))[39:42].max() <= 0.2 + 1e-4
    colors = picture(glb.image("terrain_color"))
    uv_at = LinearNDInterpolator(glb.positions[:, ::2], glb.primitives[0]["TEXCOORD_0"])
    for z, color in ((30, WHITE), (114, GREEN), (117.5, RED), (122.5, RED), (126, GREEN)):
        column, row = (uv_at(50, z) * colors.shape[1::-1]).astype(int)
        assert colors[row, column].tolist() == pytest.approx(color, abs=8)


def test_the_normal_map_gives_back_the_true_normals(export):
    def ground(x, z):
        return 8 * np.sin(x / 15) + 6 * np.cos(z / 11) + 0.5 * x

    rows, columns = np.indices((65, 65))
    glb = Glb(export(ground(2.0 * columns, 3.0 * rows).astype(np.float32), "glb", max_error=3).files["terrain.glb"])
    ((rows, columns, face, shares),) = samples_under(glb.positions, glb.faces, (65, 65), (2, 3))
    normal, tangent, uv = (
        np.einsum("sc,sca->sa", shares, glb.primitives[0][name][glb.faces[face]])
        for name in ("NORMAL", "TANGENT", "TEXCOORD_0")
    )
    pixels = picture(glb.image("terrain_normal")) / 127.5 - 1
    local = pixels[tuple((uv[:, ::-1] * pixels.shape[:2]).astype(int).T)]
    normal, along = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (normal, tangent[:, :3]))
    shaded = local[:, :1] * along + local[:, 1:2] * np.cross(normal, along) * tangent[:, 3:] + local[:, 2:] * normal
    true = np.column_stack([-8 / 15 * np.cos(2 * columns / 15) - 0.5, 1 + 0 * rows, 6 / 11 * np.sin(3 * rows / 11)])

    def mean_angle_deg(normals):
        return np.degrees(np.arctan2(np.linalg.norm(np.cross(normals, true), axis=1), (normals * true).sum(1))).mean()

    assert mean_angle_deg(shaded) < 1 < 5 < mean_angle_deg(normal)


def test_a_cave_joins_the_ground_with_no_gap(export):
    heights = hills((48, 48), relief=3)
    terrain = terrain_of(heights, (2.1, 2.7))
    tunnel = Tunnel(np.array([[44.0, 0, 60], [54, 6, 64]]), np.array([3.0, 3.0]), np.ones(2, bool))
    caves = carve_caves(Surface(terrain), terrain.grid, [Hollow(tunnel, voxel=1.0)], 3)
    exported = export(heights, "glb", "unity", cell_size=(2.1, 2.7), layers=LAYERS, caves=caves, max_error=0.5)
    parts = Glb(exported.files["terrain.glb"]).primitives
    starts = np.cumsum([0, *(len(part["POSITION"]) for part in parts)])
    positions = np.concatenate([part["POSITION"] for part in parts])
    edges = open_edges(positions, np.concatenate([part["faces"] + starts[n] for n, part in enumerate(parts)]))
    assert len(parts) == 3
    assert ((edges[..., ::2] == 0) | (edges[..., ::2] == np.float32(terrain.grid.size))).all(axis=1).any(axis=1).all()
    assert positions[:, 1].min() < heights.min() - 3
    assert "unity/" in exported.warnings[0]


def test_a_bound_is_chosen_for_a_count(export, monkeypatch):
    monkeypatch.setattr(bounds, "USUAL_TRIANGLES", 3000)
    report = export(hills((120, 120)), "glb").report["glb"]
    assert report["is_chosen"]
    assert 2000 < report["triangles"] <= 3150
    assert report["measured_error"] <= report["max_error"]


def test_too_fine_a_bound_is_refused_with_one_that_will_do(export, monkeypatch):
    monkeypatch.setattr(bounds, "MOST_TRIANGLES", 3000)
    with pytest.raises(PolykilnError, match="over 3,000 triangles") as raised:
        export(hills((120, 120)), "glb", max_error=0.001)
    enough = float(str(raised.value).split("--max-error ")[1].split()[0])
    assert 1000 < export(hills((120, 120)), "glb", max_error=enough).report["glb"]["triangles"] <= 3000


@pytest.mark.parametrize("output", ["glb", "tiles"])
def test_a_map_of_holes_is_refused(export, output):
    with pytest.raises(PolykilnError, match="every cell"):
        export(hills((9, 9)), output, holes=np.ones((9, 9), bool))


@pytest.mark.parametrize("shape", [(2, 2), (300, 3)])
def test_any_shape_exports_the_same_on_any_threads(export, shape):
    with using_threads(1):
        alone = export(hills(shape), *OUTPUTS, layers=LAYERS).files
    with using_threads(3):
        assert dict(export(hills(shape), *OUTPUTS, layers=LAYERS).files) == dict(alone)
    assert {"terrain.glb", "tiles/tileset.json", "unity/import.json", "unreal/import.json"} <= set(alone)


class Tile:
    def __init__(self, files, described, parent=None):
        self.described, self.parent = described, parent
        self.glb = Glb(files["tiles/" + described["content"]["uri"]])
        self.depth = int(described["content"]["uri"].split("/")[0])
        self.family = [self]
        for child in described.get("children", ()):
            self.family += Tile(files, child, self).family


def tiles_of(exported):
    return Tile(exported.files, json.loads(exported.files["tiles/tileset.json"])["root"]).family


def ground_faces(tile):
    return tile.glb.faces[areas_from_above(tile.glb.positions, tile.glb.faces) > 0]


def test_tiles_state_true_errors_and_volumes(export, small_tiles):
    heights = hills((44, 101), blur=1, relief=200)
    tiles = tiles_of(export(heights, "tiles", max_error=4, layers=LAYERS))
    assert np.bincount([tile.depth for tile in tiles]).tolist() == [1, 2, 8, 32]
    for tile in tiles:
        error = np.nanmax(errors_at_samples(tile.glb.positions, ground_faces(tile), heights, (2, 3)))
        assert error <= tile.described["geometricError"] + 1e-3
        assert tile.described["geometricError"] <= (tile.parent or tile).described["geometricError"]
        if tile.depth == 3:
            assert tile.described["geometricError"] == pytest.approx(error)
            assert error <= 4
        box = np.reshape(tile.described["boundingVolume"]["box"], (4, 3))
        z_up = np.concatenate([each.glb.positions for each in tile.family])[:, [0, 2, 1]] * (1, -1, 1)
        assert np.abs(z_up - box[0]).max(axis=0) == pytest.approx(np.diag(box[1:]))


def test_the_leaves_join_exactly_round_holes(export, small_tiles):
    holes = np.zeros((44, 60), bool)
    holes[5:24, 12:30] = True
    leaves = [tile for tile in tiles_of(export(hills((44, 60)), "tiles", holes=holes, max_error=1)) if tile.depth == 2]
    corners = np.concatenate([tile.glb.positions[ground_faces(tile)] for tile in leaves]).reshape(-1, 3)
    edges = open_edges(corners, np.arange(len(corners)).reshape(-1, 3))[..., ::2] / (2, 3)
    assert len(leaves) == 15
    assert np.abs(np.diff(edges, axis=1)).sum() == 2 * (43 + 59) + 2 * (19 + 18)


def test_skirts_close_the_gap_between_any_two_levels(export, small_tiles):
    tiles = tiles_of(export(hills((45, 71), blur=1.5, relief=80), "tiles", max_error=1))
    sides = {}
    for tile in tiles:
        positions, faces = tile.glb.positions, tile.glb.faces
        ground = np.unique(ground_faces(tile))
        for axis, end in ((0, 0), (0, 1), (2, 0), (2, 1)):
            line = np.sort(positions[:, axis])[-end]
            skirt = faces[(positions[faces, axis] == line).all(axis=1)]
            if len(skirt):
                a, b, c = positions[skirt].transpose(1, 0, 2)
                assert (np.cross(b - a, c - a)[:, axis] * (2 * end - 1) > 0).all()
                top, hem = (positions[pick(skirt, ground)] for pick in (np.intersect1d, np.setdiff1d))
                profiles = [each[np.argsort(each[:, 2 - axis])][:, [2 - axis, 1]].T for each in (top, hem)]
                sides.setdefault((axis, line), ([], []))[end].append(profiles)
    widest = 0
    for one_side, other_side in sides.values():
        assert one_side and other_side
        for (top, hem), (other_top, other_hem) in ((one, other) for one in one_side for other in other_side):
            at = np.union1d(top[0], other_top[0])
            at = at[(at >= max(top[0, 0], other_top[0, 0])) & (at <= min(top[0, -1], other_top[0, -1]))]
            assert (np.interp(at, *hem) < np.interp(at, *other_top)).all()
            assert (np.interp(at, *other_hem) < np.interp(at, *top)).all()
            widest = max(widest, np.abs(np.interp(at, *top) - np.interp(at, *other_top)).max(initial=0))
    assert widest > 20


def test_tiles_lie_on_the_earth_and_follow_its_curve(export, small_tiles):
    warp = pytest.importorskip("rasterio.warp")
    place = Place(10.5, 46.5, None, lambda x, z: (10 + x / 76_800, 47 - z / 111_200))
    heights = np.full((33, 33), 300, np.float32)
    exported = export(heights, "tiles", cell_size=(2400.0, 3475.0), place=place, max_error=5)
    tiles = tiles_of(exported)
    earth_from_tileset = np.reshape(tiles[0].described["transform"], (4, 4)).T

    def geodetic(positions):
        z_up = positions[:, [0, 2, 1]] * (1, -1, 1)
        return np.array(
            warp.transform(4978, 4979, *(z_up @ earth_from_tileset[:3, :3].T + earth_from_tileset[:3, 3]).T)
        )

    north_west = next(tile for tile in tiles if tile.described["content"]["uri"] == "1/0_0.glb")
    primitive = north_west.glb.primitives[0]
    positions = primitive["POSITION"].astype(np.float64)
    longitudes, latitudes, above = geodetic(positions)
    assert [longitudes.min(), longitudes.max()] == pytest.approx([10, 10.5], abs=1e-3)
    assert [latitudes.min(), latitudes.max()] == pytest.approx([46.5, 47], abs=1e-3)
    assert geodetic(positions + primitive["NORMAL"])[2] - above == pytest.approx(1, abs=1e-3)
    # Two flat triangles would sag by 90 m.
    faces = primitive["faces"][(above[primitive["faces"]] > 290).all(axis=1)]
    assert areas_from_above(positions, faces).sum() == pytest.approx(38_400 * 55_600, rel=0.01)
    assert geodetic(positions[faces].mean(axis=1))[2] == pytest.approx(300, abs=5.5)


@pytest.mark.parametrize(
    ("shape", "in_unity", "in_unreal"),
    [
        ((10, 10), (33, 1), (127, 1)),
        ((1201, 1201), (2049, 1), (2017, 1)),
        ((4097, 4097), (4097, 1), (4033, 1)),
        ((3000, 8193), (4097, 2), (8129, 1)),
        ((16_385, 16_385), (4097, 16), (8129, 4)),
    ],
)
def test_sheets_have_the_sizes_that_engines_take(shape, in_unity, in_unreal):
    for sizes, wanted in ((unity._RESOLUTIONS, in_unity), (list(unreal._LAYOUTS), in_unreal)):
        size, found = sheets.sheets_of(Grid(*shape, (1.0, 1.0)), sizes)
        assert (size, len(found)) == wanted


def holed(shape):
    holes = np.zeros(shape, bool)
    holes[4:8, 20:30] = True
    return holes


def test_unity_rebuilds_the_map_from_its_settings(export, monkeypatch):
    monkeypatch.setattr(unity, "_RESOLUTIONS", [33])
    heights = hills((65, 65))
    files = export(heights, "unity", layers=LAYERS, holes=holed((65, 65))).files
    settings = json.loads(files["unity/import.json"])
    assert (settings["version"], settings["byte_order"], settings["flip_vertically"]) == (1, "Windows", False)
    assert len(settings["terrains"]) == 4
    for terrain in settings["terrains"]:
        (x, y, z), (width, height, length) = terrain["position"], settings["terrain_size"]
        found = y + height * np.frombuffer(files["unity/" + terrain["heightmap"]], "<u2").reshape(33, 33) / 65_536
        # North, where the map's first row is, lies along Unity's +Z.
        rows, columns = 64 - np.linspace(z, z + length, 33) / 3, np.linspace(x, x + width, 33) / 2
        assert found == pytest.approx(heights[rows.astype(int)][:, columns.astype(int)], abs=height / 65_536)
        (splatmap,) = terrain["splatmaps"]
        splat = picture(files["unity/" + splatmap["file"]])
        assert splat.shape == (512, 512, 4)
        assert (splat.sum(axis=2) == 255).all()
        assert [each["name"] for each in splatmap["layers"]] == ["grass", "../snow cap"][: 2 if z else 1]
        assert splat[0, 0].argmax() == (1 if z else 0)
        assert (terrain["holes"] is not None) == (x == 0 and z > 0)
    assert (picture(files["unity/r0c0_holes.png"]) == 255 * ~holed((32, 32))).all()


def test_unreal_rebuilds_the_map_from_its_settings(export):
    heights = hills((60, 100), blur=6)
    files = export(heights, "unreal", layers=LAYERS, holes=holed((60, 100))).files
    settings = json.loads(files["unreal/import.json"])
    (landscape,), scale = settings["landscapes"], np.array(settings["scale"])
    stored = picture(files["unreal/" + landscape["heightmap"]])
    assert (stored.dtype, stored.shape, settings["number_of_components"]) == (np.uint16, (127, 127), [1, 1])
    y, x = (np.indices((127, 127)) - 63) * scale[1::-1, None, None] + np.array(landscape["location"])[1::-1, None, None]
    centimetres = landscape["location"][2] + (stored - 32_768.0) / 128 * scale[2]
    rows, columns = y / 300, x / 200
    assert centimetres / 100 == pytest.approx(map_coordinates(heights, [rows, columns], mode="nearest"), abs=0.05)
    assert [each["file"] for each in landscape["layers"]] == ["layer00_grass.png", "layer02_-snow-cap.png"]
    grass, snow = (picture(files["unreal/" + each["file"]]).astype(int) for each in landscape["layers"])
    assert (grass + snow == 255).all()
    assert ((snow > 127) == (rows < 19.5))[np.abs(rows - 19.5) > 0.3].all()
    hidden = picture(files["unreal/" + landscape["visibility"]]) == 255
    assert (hidden == (rows >= 4) & (rows < 8) & (columns >= 20) & (columns < 30)).all()


def test_a_road_narrower_than_a_texel_is_faint_and_unbroken(export):
    road = road_along_x(0, 500, 12_600, width=10)
    road = replace(road, points=np.column_stack([road.points[:, :2], 5000 + 0.37 * road.points[:, 0]]))
    flat = np.full((127, 127), 500, np.float32)
    files = export(flat, "unreal", cell_size=(100.0, 100.0), layers=LAYERS, roads=(road,)).files
    asphalt = picture(files["unreal/layer03_asphalt.png"])
    assert asphalt.sum(axis=0) == pytest.approx(255 * 0.1 * np.hypot(1, 0.37), rel=0.15)
    assert (sum(picture(data).astype(int) for name, data in files.items() if "layer" in name) == 255).all()


def test_patches_finer_than_a_texel_give_their_mean(export):
    layers = (LAYERS[0], layer("specks", WHITE, Rule(cover=0.3, patch_size=0.5)))
    files = export(hills((40, 40)), "unreal", cell_size=(100.0, 100.0), layers=layers).files
    assert np.abs(picture(files["unreal/layer01_specks.png"]) / 255 - 0.3).max() < 0.04
