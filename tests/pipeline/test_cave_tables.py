"""The `[[caves]]` of a terrain's recipe."""

import tomllib
from dataclasses import dataclass

import numpy as np
import pytest
from caverns import carved, hillside

from polykiln.core.errors import PolykilnError
from polykiln.geometry.rays import RayScene
from polykiln.geometry.terrain.caves.meshes import cave_mesh
from polykiln.pipeline.keys import tables
from polykiln.pipeline.tables import parse_tables
from polykiln.pipeline.terrain.cave_tables import CaveTable, hollows_of

BOX = 'version = 1\n[[edits]]\nshape = "box"\nsize = [8, 4, 2]\n'


@dataclass(frozen=True)
class Recipe:
    caves: tuple = tables(CaveTable)


@pytest.fixture
def hollows(tmp_path):
    (tmp_path / "box.sdf.toml").write_text(BOX)
    return lambda text: hollows_of(parse_tables(Recipe, tomllib.loads(f"[[caves]]\n{text}"), tmp_path).caves)


def distances_in(terrain, origins, directions):
    mesh = cave_mesh(terrain.caves[0], terrain.grid)
    return RayScene(np.float32(mesh.positions(terrain.grid)), mesh.triangles).first_hits(origins, directions).distances


def test_two_points_make_a_tunnel_that_can_be_walked_into(hollows):
    terrain = carved(hillside(height=50), hollows("points = [[100, 100], [150, 100]]\nvoxel = 1"))
    # Its middle starts 2.6 m above the ground, and sinks by a half until it is 12 m below.
    x = np.arange(100.0, 151)
    middles = np.column_stack([x, np.maximum(52.6 - (x - 100) / 2, 38), np.full(len(x), 100)])
    assert (distances_in(terrain, middles[:-1], np.diff(middles, axis=0)) > 1).all()
    assert distances_in(terrain, middles[35:], (0, -1, 0)) == pytest.approx(2.6, abs=1)
    roofs = distances_in(terrain, middles, (0, 1, 0))
    assert np.isinf(roofs[:8]).all() and roofs[30:] == pytest.approx(4, abs=2.5) and roofs[30:].std() > 0.2


def test_a_tunnel_climbs_with_the_ground_only_if_it_is_given_a_depth(hollows):
    text = "points = [[290, 300], [340, 300]]\nvoxel = 2\nroughness = 0\n"
    level, following = (carved(hillside(), hollows(text + more)) for more in ("", "depth = 8"))
    ground = following.read_tile(0, 0, 0).heights[76, 69]
    assert distances_in(following, (340, ground - 8, 300), (0, -1, 0)) == pytest.approx(2.6, abs=0.3)
    assert distances_in(level, (340, ground - 8, 300), (0, -1, 0)) > 8


def test_points_have_heights_or_depths_and_radii(hollows):
    (hollow,) = hollows("points = [[1, 2], [3, 40, 5], [6, 7]]\ndepth = [0, 0, 9]\nradius = [2, 3, 4]")
    assert hollow.shape.points.tolist() == [[1, 0, 2], [3, 40, 5], [6, 9, 7]]
    assert hollow.shape.is_depth.tolist() == [True, False, True] and hollow.shape.radii.tolist() == [2, 3, 4]


def test_two_points_that_add_make_an_arch(hollows):
    text = 'points = [[100, 100], [120, 100]]\nop = "add"\nradius = 2\nroughness = 0\nvoxel = 1'
    terrain = carved(hillside(height=50), hollows(text))
    assert distances_in(terrain, (110, 51, 100), [(0, 1, 0), (0, 0, 1)]) == pytest.approx([7, np.inf], abs=0.2)


@pytest.mark.parametrize(("position", "middle"), [("[100, 120]", 50), ("[100, 30, 120]", 30)])
def test_a_distance_field_is_scaled_turned_and_placed(hollows, position, middle):
    text = f'file = "box.sdf.toml"\nposition = {position}\nscale = 2\nrotation = [0, 30, 0]\nroughness = 0\nvoxel = 1'
    terrain, sine, cosine = carved(hillside(height=50), hollows(text)), 0.5, 0.75**0.5
    directions = [(cosine, 0, -sine), (0, -1, 0), (sine, 0, cosine)]
    assert distances_in(terrain, (100, middle - 2, 120), directions) == pytest.approx([8, 2, 2], abs=0.05)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("radius = 3", "either points"),
        ("points = [1, 2]", r"number 1 must be \[x, z\]"),
        ("points = [[1, 2]]\nposition = [1, 2]", "position is only for a cave with a file"),
        ("points = [[1, 2], [3, 4]]\nradius = [1, 2, 3]", "radius has 3 numbers for 2 points"),
        ("points = [[1, 2, 3]]\ndepth = 4", "have heights already"),
        ("points = [[1, 2]]\nradius = 0.4", "Set voxel = 0.2"),
        ("points = [[1, 2]]\ndepth = nan", "depth must be a number"),
        ('file = "box.sdf.toml"', "position is missing"),
        ('file = "box.sdf.toml"\nposition = [1, 2]\nscale = 0.1', "box.sdf.toml: it is 0.8.* larger scale"),
        ('file = "none.sdf.toml"\nposition = [1, 2]', "none.sdf.toml"),
    ],
)
def test_mistakes_are_named(hollows, text, message):
    with pytest.raises(PolykilnError, match=message):
        hollows(text)
