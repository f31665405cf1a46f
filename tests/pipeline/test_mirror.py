from pathlib import Path

import numpy as np
import pytest
import trimesh
from built_assets import blob, build, distances_to
from coarse import coarse
from shapes import box, torus

from polykiln import PolykilnError
from polykiln.pipeline.compare import compare
from polykiln.pipeline.observer import Observer

FLIP_X = np.array([-1, 1, 1])


def uneven_blob():
    """Symmetric in shape but not in its triangles, so that the plane cuts through faces."""
    ball = trimesh.creation.icosphere(4).apply_transform(trimesh.transformations.euler_matrix(0.3, 0.5, 0.7))
    x, y, z = ball.vertices.T
    radii = 1 + 0.1 * np.cos(4 * x) * np.sin(3 * y + 1) + 0.1 * np.sin(3 * z + 2 * y)
    return ball.vertices * radii[:, None], ball.faces


@pytest.fixture(scope="module")
def mirrored(tmp_path_factory):
    return build(
        uneven_blob(), tmp_path_factory.mktemp("mirror"), mirror="auto", triangles=600, lods=3, texture_size=256
    )


def test_the_plane_is_found(mirrored):
    assert mirrored.report["mirror"]["axis"] == "x"
    assert mirrored.report["mirror"]["plane"] == pytest.approx(0, abs=2e-4)
    assert mirrored.report["warnings"] == []


@pytest.mark.parametrize("level", range(3))
def test_every_level_is_closed_and_within_its_budget(mirrored, level):
    surface = mirrored.welded(level)
    assert surface.is_volume
    assert surface.euler_number == 2
    assert 0.96 * (600 >> level) <= len(surface.faces) <= 600 >> level


@pytest.mark.parametrize("level", range(3))
def test_the_halves_share_texels_and_have_mirrored_frames(mirrored, level):
    positions, uvs, normals, tangents = (
        mirrored.corners(name, level) for name in ("POSITION", "TEXCOORD_0", "NORMAL", "TANGENT")
    )
    positions = positions - [mirrored.report["mirror"]["plane"], 0, 0]
    bitangents = np.cross(normals, tangents[..., :3]) * tangents[..., 3:]
    is_right = positions[..., 0].mean(axis=1) > 0

    def in_uv_order(side, flip):
        rows = np.dstack([uvs, *(each * flip for each in (normals, tangents[..., :3], bitangents, positions))])
        rows = rows[side].reshape(-1, 14)
        return rows[np.lexsort(rows.T[::-1])]

    assert in_uv_order(~is_right, FLIP_X) == pytest.approx(in_uv_order(is_right, 1), abs=1e-5)
    on_plane = np.abs(positions[..., 0]) < 1e-6
    assert on_plane.any()
    assert np.abs(normals[on_plane][:, 0]).max() < 1e-6


@pytest.mark.parametrize("level", range(3))
def test_the_mapped_normals_meet_across_the_plane(mirrored, level):
    on_plane = np.abs(mirrored.corners(level=level)[..., 0] - mirrored.report["mirror"]["plane"]) < 1e-6
    beside = on_plane.sum(axis=1) == 2
    uvs, normals, tangents = (
        np.einsum("fk,fkc->fc", on_plane[beside] / 2, mirrored.corners(name, level)[beside])
        for name in ("TEXCOORD_0", "NORMAL", "TANGENT")
    )
    pixels = mirrored.pixels(mirrored.material["normalTexture"]) / 127.5 - 1
    x, y, z = pixels[*(uvs[:, ::-1] * len(pixels)).astype(int).T].T
    across = x * tangents[:, 0] + y * np.cross(normals, tangents[:, :3])[:, 0] * tangents[:, 3] + z * normals[:, 0]
    assert np.degrees(2 * np.abs(across)).mean() < 3


@coarse("comparison")
def test_stacking_gains_texels_and_lights_as_well(mirrored, tmp_path):
    plain = build(uneven_blob(), tmp_path, triangles=600, texture_size=256)
    densities = [asset.report["atlases"][0]["texels_per_metre"] for asset in (plain, mirrored)]
    assert densities[1] > 1.3 * densities[0]
    trimesh.Trimesh(*uneven_blob()).export(source := tmp_path / "source.ply")
    angles = [
        compare(source, Path(asset.report["output"]), Observer())["normal_angle_deg"] for asset in (plain, mirrored)
    ]
    assert angles[1] < 1.2 * angles[0]


def test_a_plane_off_the_middle_of_the_bounds_is_found_and_the_difference_is_measured(tmp_path):
    positions, faces = blob()
    earring = box(size=(0.1, 0.1, 0.1), center=(-1.3, 0, 0))
    source = np.vstack([positions, earring.positions])[:, [1, 2, 0]] + [0, 0, 5]
    report = build((source, np.vstack([faces, earring.faces + len(positions)])), tmp_path, mirror="auto").report
    assert (report["mirror"]["axis"], report["mirror"]["plane"]) == ("z", pytest.approx(5, abs=1e-3))
    assert 0.3 < report["mirror"]["max_difference"] < 0.5
    (warning,) = report["warnings"]
    assert warning.startswith("The mirrored halves differ by")


def test_a_model_that_is_not_symmetric_is_refused_unless_an_axis_is_named(tmp_path):
    positions, faces = blob()
    positions[:, 0] += 0.5 * positions[:, 1] + 0.3 * positions[:, 2] ** 2
    with pytest.raises(PolykilnError, match=r"^model: it is not symmetric: .* differ by \d\.\d% of the diagonal"):
        build((positions, faces), tmp_path, mirror="auto")
    assert list(tmp_path.iterdir()) == []
    asset = build((positions, faces), tmp_path, mirror="x", lods=2)
    assert asset.welded().is_watertight
    lower = asset.report["levels"][1]  # the asymmetry is in both levels, and must not delay the switch
    assert lower["switch_distance"] * 2 * np.tan(np.pi / 6) / 1080 < 0.5 * lower["surface_distance"]["percentile_99"]
    assert "differ by" in asset.report["warnings"][0]


def test_paint_that_differs_is_named(tmp_path):
    positions, faces = blob()
    colors = np.where(positions[:, :1] > 0.5, [1.0, 0, 0], [0, 0, 1.0])
    asset = build({"positions": positions, "faces": faces, "colors": colors}, tmp_path, mirror="x", maps="color")
    (warning,) = asset.report["warnings"]
    assert "differ in colour" in warning


def test_a_real_opening_that_crosses_the_plane_stays_open(tmp_path):
    positions, faces = blob(4)
    faces = faces[positions[faces][..., 1].mean(axis=1) > -0.5]
    asset = build((positions, faces), tmp_path, mirror="x", triangles=400, lods=2)
    for level in range(2):
        assert asset.welded(level).euler_number == 1
        assert distances_to(asset.corners(level=level), positions[faces[::16, 0]]).max() < 0.08


def test_a_ring_is_closed_at_both_cuts_and_so_is_a_level_with_its_own_bake(tmp_path):
    asset = build((torus().positions, torus().faces), tmp_path, mirror="y", triangles=400, lods=2, bake_lods=True)
    for level in range(2):
        assert asset.welded(level).is_volume
        assert asset.welded(level).euler_number == 0


def test_a_sharp_keel_on_the_plane_stays_hard(tmp_path):
    blade = trimesh.convex.convex_hull([[x, y, z] for x, y in [(0, 1), (0, -1), (0.2, 0), (-0.2, 0)] for z in (0, 1)])
    asset = build((blade.vertices, blade.faces), tmp_path, mirror="x")
    assert asset.welded().volume == pytest.approx(0.4, rel=1e-4)
    at_keel = np.abs(asset.corners()[..., 1]) > 0.99
    assert np.abs(asset.corners("NORMAL")[at_keel][:, 0]).max() > 0.8
