"""The faults that bakers are known for, in `bake` and in `build`. Results are read back as a viewer would."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from bake_models import bake, degrees_between, plate, seen_at, solid, together, unit, write_obj
from built_assets import build

BEVEL, BOLT_RADIUS, BOLT_HEIGHT = 0.04, 0.04, 0.04
# On the top of the unit box: one in the middle, one beside an edge, and one in a corner.
BOLTS = np.array([[0, 0], [0.39, 0.1], [-0.39, -0.39]])
RED, BLUE = (1, 0, 0), (0, 0, 1)
TURNS = [np.roll(np.diag([1, sign, sign]), step, axis=0) for step in range(3) for sign in (1, -1)]


def on_box(points):
    """The bevelled box's point and normal under each of the plain box's points."""
    core = points.clip(BEVEL - 0.5, 0.5 - BEVEL)
    return core + BEVEL * unit(points - core), unit(points - core)


def bevelled_box():
    edge = np.linspace(0.5 - BEVEL, 0.5, 7)
    steps, side = np.r_[-edge[::-1], np.linspace(-0.3, 0.3, 5), edge], plate("box", 18, uv_box=None)
    flat = np.c_[steps[np.round(side.positions[:, :2] * 18).astype(int)], np.full(len(side.positions), 0.5)]
    sides = [on_box(flat @ turn.T) for turn in TURNS]
    return together(*(replace(side, positions=positions, normals=normals) for positions, normals in sides))


def bolt(x, y):
    """With straight sides, which no ray along the face's normal can see."""
    shape = trimesh.creation.cylinder(BOLT_RADIUS, 2 * BOLT_HEIGHT, sections=24)
    shape.unmerge_vertices()
    return solid("box", shape, normals=np.repeat(shape.face_normals, 3, axis=0), color=RED).moved(x, y, 0.5)


def plain_box(is_smooth):
    sides = []
    for index, turn in enumerate(TURNS):
        left, bottom = index % 3 / 3 + 0.02, index // 3 / 2 + 0.02
        side = plate("box", uv_box=(left, bottom, left + 0.3, bottom + 0.3)).moved(-0.5, -0.5, 0.5)
        positions = side.positions @ turn.T
        sides.append(
            replace(side, positions=positions, normals=unit(positions) if is_smooth else np.tile(turn[:, 2], (4, 1)))
        )
    return together(*sides)


@pytest.fixture(scope="module", params=["hard edges", "smooth", "build"])
def bolted_box(request, tmp_path_factory):
    folder, high = tmp_path_factory.mktemp("box"), [replace(bevelled_box(), color=BLUE), *(bolt(*at) for at in BOLTS)]
    options = {"texture_size": 512, "maps": "normal,color"}
    if request.param == "build":
        return build(write_obj(folder / "box.obj", *high), folder / "out", triangles=12, **options)
    return bake(folder, high, [plain_box(request.param == "smooth")], **options)


def test_flat_faces_show_no_gradient(bolted_box):
    across = np.random.default_rng(0).uniform(-0.42, 0.42, (400, 2))
    across = across[np.linalg.norm(across[:, None] - BOLTS, axis=2).min(axis=1) > BOLT_RADIUS + 0.03]
    for turn in TURNS:
        normals, _ = seen_at(bolted_box, np.c_[across, np.full(len(across), 0.5)] @ turn.T)
        assert degrees_between(normals, turn[:, 2]).max() < 1


def test_bevels_have_no_seam(bolted_box):
    """Just beside each edge of the low poly, both faces show one normal: that of the bevel under it."""
    low = bolted_box.welded()
    is_edge = low.face_adjacency_angles > 1
    assert is_edge.sum() == 12
    along = np.linspace(0.1, 0.9, 17)[:, None]
    for faces, (start, end) in zip(
        low.face_adjacency[is_edge], low.vertices[low.face_adjacency_edges[is_edge]], strict=True
    ):
        points = start + along * (end - start)
        first, second = (
            seen_at(bolted_box, points + 1e-4 * (low.triangles_center[face] - points))[0] for face in faces
        )
        # The bevel turns by 7 degrees in a texel, and a reduced edge may lie anywhere between two.
        assert degrees_between(first, second).max() < (3 if "levels" in bolted_box.report else 2)
        assert degrees_between(first + second, on_box(points)[1]).max() < 6


@pytest.mark.parametrize("center", BOLTS.tolist())
def test_bolts_are_not_skewed(bolted_box, center):
    """A skewed bolt is smeared to one side, and shows its wall."""
    across = np.stack(np.meshgrid(*[np.linspace(-0.06, 0.06, 41)] * 2), axis=-1).reshape(-1, 2)
    normals, colors = seen_at(bolted_box, np.c_[across + center, np.full(len(across), 0.5)])
    is_bolt = colors[:, 0] > colors[:, 2]
    assert np.linalg.norm(across[is_bolt].mean(axis=0)) < 0.05 * BOLT_RADIUS
    assert is_bolt.mean() == pytest.approx(np.mean(np.linalg.norm(across, axis=1) < BOLT_RADIUS), rel=0.15)
    turned = degrees_between(normals[is_bolt], (0, 0, 1))
    assert turned.mean() < 1
    # A reduced face leans by a degree or so, which shows a sliver of the wall at the bolt's rim.
    assert turned.max() < 3 or "levels" in bolted_box.report


def test_a_tall_peg_and_a_ball_in_a_box_are_within_reach(tmp_path):
    peg = solid("box", trimesh.creation.cylinder(0.1, 0.6)).moved(z=0.5)
    report = bake(tmp_path, [bevelled_box(), peg], [plain_box(False)], maps="height").report
    assert report["ranges"]["height"][1] == pytest.approx(0.3, abs=1e-3)
    report = bake(tmp_path, [solid("box", trimesh.creation.icosphere(3, 0.5))], [plain_box(True)]).report
    assert report["atlases"][0]["missed_rays"] < 0.01


def finger(sides, rings, x, bumps=0.0, **fields):
    """An open tube along y, of radius 0.1, with flat sides towards its neighbours when it has six."""
    tube = plate("hand", sides, uv_box=(x * 1.5 + 0.02, 0.02, x * 1.5 + 0.3, 0.98), **fields)
    angle, y = (tube.positions[:, 0] % 1) * 2 * np.pi, tube.positions[:, 1]
    outward = np.c_[np.sin(angle), 0 * y, np.cos(angle)]
    radii = 0.1 + bumps * np.sin(rings * y)[:, None]
    return replace(tube, positions=outward * radii + np.c_[x + 0 * y, y, 0 * y], normals=outward)


@pytest.mark.parametrize("command", ["bake", "build"])
def test_fingers_do_not_print_onto_each_other(tmp_path, command):
    """They are one part, and the gaps between them are narrower than those between the low poly and the high."""
    places = (0, 0.212, 0.424)
    high = [finger(48, 40, x, 0.004, color=color) for x, color in zip(places, (BLUE, RED, BLUE), strict=True)]
    options = {"texture_size": 256, "maps": "normal,color"}
    if command == "bake":
        asset = bake(tmp_path, high, [together(*(finger(6, 0, x) for x in places))], **options)
    else:
        asset = build(write_obj(tmp_path / "hand.obj", *high), tmp_path / "out", triangles=90, **options)
    triangles = asset.corners()
    weights = np.random.default_rng(0).dirichlet((2, 2, 2), 8)
    _, colors = seen_at(asset, np.einsum("pk,fkc->fpc", weights, triangles).reshape(-1, 3))
    is_middle = np.repeat(np.abs(triangles[..., 0].mean(axis=1) - places[1]) < 0.106, 8)
    assert 0.2 < is_middle.mean() < 0.5
    np.testing.assert_allclose(colors, np.where(is_middle[:, None], RED, BLUE) * 255, atol=2)


@pytest.mark.parametrize("command", ["bake", "build"])
def test_a_horn_does_not_print_onto_the_neck_below_it(tmp_path, command):
    """The neck's folds are three times as high as the gap above them."""
    neck = plate("beast", 40, lambda x, y: 0.03 * np.sin(8 * np.pi * x), color=BLUE)
    tube = finger(24, 0, 0, color=RED).moved(0.44, 0.2, 0.1, scale=0.6)
    options = {"texture_size": 256, "maps": "normal,color"}
    if command == "bake":
        low = [
            plate("beast", uv_box=(0.4, 0, 1, 1), normals=np.tile([0, 0, 1], (4, 1))),
            finger(6, 0, 0).moved(0.44, 0.2, 0.1, scale=0.6),
        ]
        asset = bake(tmp_path, [neck, tube], [together(*low)], **options)
    else:
        asset = build(write_obj(tmp_path / "beast.obj", neck, tube), tmp_path / "out", triangles=60, **options)
    under = np.c_[np.random.default_rng(0).uniform((0.3, 0.1), (0.6, 0.9), (300, 2)), np.full(300, -0.02)]
    np.testing.assert_allclose(seen_at(asset, under)[1], np.tile(BLUE, (300, 1)) * 255, atol=2)
    np.testing.assert_allclose(seen_at(asset, [[0.44, 0.5, 0.2]])[1], [[255, 0, 0]], atol=2)


@pytest.mark.parametrize("command", ["bake", "bake, offset", "build"])
def test_mirrored_uvs_leave_no_seam_in_the_lighting(tmp_path, command):
    def height(x, y):
        return -0.15 * x**2 + 0.02 * np.cos(6 * x) * np.sin(7 * y)

    def normal(x, y):
        return unit(
            np.c_[0.3 * x + 0.12 * np.sin(6 * x) * np.sin(7 * y), -0.14 * np.cos(6 * x) * np.cos(7 * y), 1 + 0 * x]
        )

    half = plate("face", 40, height, uv_box=None)
    half = replace(half, normals=normal(*half.positions.T[:2]))
    high = together(half, half.mirrored())
    if command == "build":
        asset = build(
            write_obj(tmp_path / "face.obj", high), tmp_path / "out", triangles=40, mirror="x", texture_size=256
        )
    else:
        # Sheared, so that the mirror line follows neither u nor v.
        low = plate("face", 3, lambda x, y: -0.15 * x**2)
        low = replace(
            low, uvs=low.uvs @ [[0.6, 0.2], [0.25, 0.6]] + 0.05, normals=unit(low.positions * (0.3, 0, 0) + (0, 0, 1))
        )
        other = low.mirrored(uvs=np.add(low.uvs, (command != "bake", 0)))
        asset = bake(tmp_path, [high], [together(low, other)], texture_size=256)
    assert set(asset.corners("TANGENT")[..., 3].ravel()) == {-1, 1}
    y = np.linspace(0.1, 0.9, 30)
    seen = {x: seen_at(asset, np.c_[x + 0 * y, y, height(x, y)])[0] for x in (-0.5, -1e-3, 1e-3, 0.5)}
    assert degrees_between(seen[-1e-3], seen[1e-3]).max() < 1
    for x, normals in seen.items():
        assert degrees_between(normals, normal(x + 0 * y, y)).max() < 1.5


@pytest.mark.parametrize(("high_cells", "low_cells", "is_warned"), [(1, 4, True), (1, 2, False), (4, 1, False)])
def test_models_in_the_wrong_order_are_warned_of(tmp_path, high_cells, low_cells, is_warned):
    baked = bake(tmp_path, [plate("a", high_cells)], [plate("a", low_cells)], texture_size=32, maps="normal")
    assert any("swapped" in warning for warning in baked.report["warnings"]) == is_warned


@pytest.mark.parametrize("is_cut", [False, True])
def test_sharp_edges_that_are_smoothed_for_having_no_uv_cut_are_warned_of(tmp_path, is_cut):
    roof = plate("a", 2, height=lambda x, y: -abs(x - 0.5))
    low = replace(plain_box(is_smooth=False), normals=None) if is_cut else roof
    baked = bake(tmp_path, [low], [low], texture_size=32, maps="normal")
    assert any("no UV cut" in warning for warning in baked.report["warnings"]) != is_cut


@pytest.mark.parametrize("is_soup", [False, True])
def test_a_low_poly_with_no_normals_shows_no_line_along_a_ridge_with_no_uv_cut(tmp_path, is_soup):
    def height(x, y):
        return 0.05 - np.hypot(x - 0.5, 0.05)

    high = plate("roof", 64, height, uv_box=None)
    x = high.positions[:, 0] - 0.5
    high = replace(high, normals=unit(np.c_[x / np.hypot(x, 0.05), 0 * x, 1 + 0 * x]))
    low = plate("roof", 2, lambda x, y: 0.05 - abs(x - 0.5))
    if is_soup:
        corners = np.ravel(low.faces)
        low = replace(low, positions=low.positions[corners], uvs=low.uvs[corners], faces=np.arange(16).reshape(4, 4))
    baked = bake(tmp_path, [high], [low], texture_size=128)
    # Within a fifth of a texel of the ridge, on both sides.
    points = np.array([(0.5 + side, y, 0.05 - abs(side)) for side in (-0.0015, 0.0015) for y in (0.2, 0.6)])
    assert degrees_between(seen_at(baked, points)[0], (0, 0, 1)).max() < 5
