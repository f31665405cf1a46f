import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polykiln.core.errors import PolykilnError
from polykiln.geometry.sampling import face_areas, face_normals
from polykiln.synth.plant.bark import paint_bark
from polykiln.synth.plant.crown import Crown
from polykiln.synth.plant.grammar import BARKS, Grammar, Leaf, Shoot, Spray, Stem
from polykiln.synth.plant.growth import grow
from polykiln.synth.plant.leaves import blade_sheets
from polykiln.synth.plant.outline import outline_of
from polykiln.synth.plant.painting import paint_spray
from polykiln.synth.plant.sheets import joined
from polykiln.synth.plant.specimen import BARK, Specimen
from polykiln.synth.plant.tubes import tube_sheets


def grown(is_flat=True, **rules):
    return grow(Grammar("root", rules), "root", np.random.default_rng(0), is_flat=is_flat)


def test_shoots_stand_where_their_profiles_say():
    shoot = Shoot("side", count=2, along=(0.2, 1), angles=(90,), lengths=(0.5, 0.1), turn=180, jitter=0)
    _, sides = grown(root=Stem(length=10, grows=(shoot,)), side=Stem())
    assert sides.points[:, 0] == pytest.approx(np.array([[0, 4, 0], [0, 8, 0]]))
    tips = sides.points[:, -1]
    assert tips * np.sign([tips[0, 0], 1, 1]) == pytest.approx(np.array([[4, 4, 0], [-2, 8, 0]]))


def test_spacing_whorls_and_chance_set_the_count():
    def count(**keys):
        return len(grown(root=Stem(length=10, grows=(Shoot("side", **keys),)), side=Stem())[1])

    assert count(spacing=0.5, along=(0.5, 1), whorl=3) == 30
    assert count(count=4000, chance=0.25) == pytest.approx(1000, abs=90)


@pytest.mark.parametrize("tropism", [1.0, -1.0])
def test_tropism_turns_a_level_stem_by_the_gudermannian(tropism):
    shoot = Shoot("side", angles=(90,), jitter=0)
    _, side = grown(root=Stem(length=1, grows=(shoot,)), side=Stem(tropism=(tropism,)))
    assert side.tangents[0, -1, 1] == pytest.approx(np.tanh(tropism), abs=0.015)


def test_a_recursion_ends_at_its_shortest_and_no_branch_outgrows_its_parent():
    halves = Shoot("half", count=2, lengths=(0.5,), jitter=0)
    parts = grown(root=Stem(length=8, grows=(halves,)), half=Stem(shortest=0.9, radius=1, grows=(halves,)))
    assert [(len(each), each.lengths.max()) for each in parts] == [(1, 8), (2, 4), (4, 2), (8, 1)]
    assert (np.diff([each.radii.max() for each in parts]) < 0).all()


@pytest.mark.parametrize(
    ("shoot", "cause"),
    [
        (Shoot("root", count=50_000, whorl=64), "50,000 parts"),
        (Shoot("root", count=3), "50,000 parts"),
        (Shoot("root"), "16 generations"),
        (Shoot("root", lengths=(100,)), "150 m"),
    ],
)
def test_a_runaway_grammar_is_refused(shoot, cause):
    with pytest.raises(PolykilnError, match=cause):
        grown(root=Stem(length=2, grows=(shoot,)))


def test_a_picture_that_would_be_painted_over_and_over_is_refused():
    parts = grown(root=Stem(length=1, grows=(Shoot("leaf", count=5000, along=(0, 0)),)), leaf=Leaf(width=2))
    with pytest.raises(PolykilnError, match="over 200 times"):
        paint_spray(parts, 512)


@pytest.mark.parametrize("triangles", [6, 12, 100])
def test_a_tube_has_a_cylinders_area_and_faces_outwards(triangles):
    mesh = joined(tube_sheets(grown(root=Stem(length=10, radius=0.05, taper=(1,))), triangles, 0))
    assert len(mesh.faces) <= triangles
    assert face_areas(mesh.positions, mesh.faces).sum() == pytest.approx(2 * np.pi * 0.5 * 10, rel=1e-4)
    assert (np.vecdot(face_normals(mesh.positions, mesh.faces), mesh.positions[mesh.faces[:, 0]] * [1, 0, 1]) > 0).all()


@pytest.mark.parametrize("triangles", range(1, 9))
def test_a_blade_keeps_its_area_with_any_triangles(triangles):
    rule = Leaf(length=2, width=0.25, outline=(1,))
    mesh = joined([blade_sheets(grown(root=rule)[0], rule, triangles, 0, 1.0)])
    assert len(mesh.faces) == triangles
    assert face_areas(mesh.positions, mesh.faces).sum() == pytest.approx(2 * 0.5, rel=1e-4)
    assert np.vecdot(face_normals(mesh.positions, mesh.faces), mesh.normals.values[0]).min() > 0.999


def test_a_painted_diamond_covers_half_of_its_box():
    picture = paint_spray(grown(root=Leaf(length=3, width=0.5, outline=(0, 1, 0), roll=0)), 128)
    assert picture.pixels[:, :, 3].mean() / 255 * picture.size.prod() == pytest.approx(0.25, rel=0.03)


@given(st.integers(0, 999), st.integers(4, 6))
def test_an_outline_holds_every_covered_texel_and_beats_their_box(seed, corners):
    random = np.random.default_rng(seed)
    is_covered = np.zeros((32, 32), bool)
    is_covered[tuple(random.integers(0, 32, (2, random.integers(1, 9))))] = True
    polygon, points = outline_of(is_covered, corners), (np.argwhere(is_covered)[:, ::-1] + 0.5) / 32
    edges, offsets = np.roll(polygon, -1, axis=0) - polygon, points[:, None] - polygon
    lefts = edges[:, 1] * offsets[..., 0] - edges[:, 0] * offsets[..., 1]
    assert lefts.min() > -1e-9
    assert lefts[0].sum() / 2 <= (np.ptp(points, axis=0) + 1.5 / 32).prod() + 1e-9
    assert 0 <= polygon.min() <= polygon.max() <= 1


def test_a_ball_of_leaves_dims_light_by_beers_law_and_its_normals_point_out():
    points = np.random.default_rng(0).uniform(-1, 1, (200_000, 3))
    points = points[np.linalg.norm(points, axis=1) < 1]
    leaf_area_per_volume = 2.0
    crown = Crown(points, np.full(len(points), leaf_area_per_volume * 4 / 3 * np.pi / len(points)))
    assert crown.light_at(np.zeros((1, 3)))[0] == pytest.approx(np.exp(-leaf_area_per_volume / 2), abs=0.03)
    rim = np.concatenate([np.eye(3), -np.eye(3)])
    assert np.vecdot(crown.outward_at(rim), rim).min() > 0.8


@pytest.mark.parametrize("kind", BARKS)
def test_bark_tiles_both_ways(kind):
    for image in paint_bark(kind, 1):
        for axis in (0, 1):
            steps = np.abs(image - np.roll(image, 1, axis).astype(float)).mean(axis=(1 - axis, 2))
            assert 0 < steps[0] <= 1.1 * steps[1:].max()


def test_every_budget_is_kept_and_no_leafs_normal_points_behind_it():
    rules = {
        "root": Stem(length=3, gnarl=0.3, grows=(Shoot("spray", count=60), Shoot("leaf", count=10))),
        "spray": Spray(length=1, shows="leaf", droop=0),
        "leaf": Leaf(length=0.5),
    }
    specimen = Specimen(Grammar("root", rules), 0)
    for triangles in (16, 100, 400, 3000):
        mesh = joined(specimen.sheets(triangles))
        assert min(triangles, 800) * 0.7 <= len(mesh.faces) <= triangles
        faces = mesh.faces[mesh.material_ids != BARK]
        assert np.vecdot(face_normals(mesh.positions, faces)[:, None], mesh.normals.values[faces]).min() > 0.3
