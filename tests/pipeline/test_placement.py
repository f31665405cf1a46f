import numpy as np
import pytest
from built_assets import blob, build
from shapes import box, sheet

from polykiln import PolykilnError


def crate(tmp_path, center=(10, 20, 30), **options):
    """2 by 4 by 6."""
    mesh = box(1, size=(2, 4, 6))
    return build((mesh.positions + np.array(center, float), mesh.faces), tmp_path, maps="none", **options)


@pytest.mark.parametrize(
    ("options", "bounds"),
    [
        ({}, [[9, 18, 27], [11, 22, 33]]),
        ({"pivot": "center"}, [[-1, -2, -3], [1, 2, 3]]),
        ({"pivot": "base"}, [[-1, 0, -3], [1, 4, 3]]),
        ({"height": 2}, [[4.5, 9, 13.5], [5.5, 11, 16.5]]),
        ({"rotate": "-90,0,0"}, [[9, 27, -22], [11, 33, -18]]),
        ({"rotate": (90, 90, 0)}, [[18, -33, -11], [22, -27, -9]]),
        ({"crop": "0%,25%,0%,100%,100%,50%"}, [[9, 19, 27], [11, 22, 30]]),
        ({"crop": [0, 0, 0, 10.5, 99, 99]}, [[9, 18, 27], [10.5, 22, 33]]),
        (
            {"rotate": "-90,0,0", "crop": "0%,50%,0%,100%,100%,100%", "height": 6, "pivot": "base"},
            [[-2, 0, -4], [2, 6, 4]],
        ),
    ],
)
def test_placement(tmp_path, options, bounds):
    assert crate(tmp_path, **options).bounds() == pytest.approx(np.array(bounds), abs=1e-4)


def test_a_reduced_model_is_exactly_as_tall_as_asked_and_stands_on_its_base(tmp_path):
    asset = build(blob(), tmp_path, height=1.8, pivot="base")
    assert asset.bounds()[:, 1] == pytest.approx([0, 1.8], abs=1e-6)
    assert "translation" not in asset.node("model")


def test_a_crop_leaves_one_clean_opening(tmp_path):
    surface = build(blob(), tmp_path, crop=[-9, 0.1, -9, 9, 9, 9], triangles=10_000, maps="none").welded()
    assert surface.euler_number == 1
    assert surface.is_winding_consistent


def test_a_far_origin_moves_into_the_root_node(tmp_path):
    center = [500_000.123, 250.5, -4_000_000.456]
    asset = crate(tmp_path, center)
    assert asset.node("model")["translation"] == pytest.approx(center, abs=1e-5)
    assert asset.bounds() - center == pytest.approx(np.array([[-1, -2, -3], [1, 2, 3]]), abs=1e-5)


@pytest.mark.parametrize(("scale", "shift"), [(1e-3, 0), (1, 500_000)])
def test_size_and_place_do_not_change_the_error(tmp_path, scale, shift):
    positions, faces = blob()
    plain, moved = (build((each, faces), tmp_path, maps="none") for each in (positions, positions * scale + shift))
    errors = [asset.report["levels"][0]["surface_distance"]["mean"] for asset in (plain, moved)]
    assert errors[1] == pytest.approx(errors[0] * scale, rel=0.1)


def test_an_empty_crop_says_where_the_model_is(tmp_path):
    with pytest.raises(PolykilnError, match="holds none of the model, which runs from 9,18,27 to 11,22,33"):
        crate(tmp_path, crop="0,0,0,1,1,1")


def test_a_flat_model_has_no_height(tmp_path):
    with pytest.raises(PolykilnError, match="lies flat"):
        build((sheet(2).positions, sheet(2).faces), tmp_path, rotate="90,0,0", height=1, maps="none")


@pytest.mark.parametrize("stray", [[0, 0, 0], [0, 1, 1]])
def test_a_degenerate_face_far_away_changes_nothing(tmp_path, stray):
    positions, faces = blob(2)
    dirty = np.vstack([positions, [[1e7, 0, 0], [1e7, 1, 0]]]), np.vstack([faces, np.add(stray, len(positions))])
    assert build(dirty, tmp_path / "dirty").data == build((positions, faces), tmp_path / "clean").data
