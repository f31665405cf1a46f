"""Impostors and foliage in the instancer's pictures, beside the meshes that they stand for."""

from dataclasses import replace

import numpy as np
import pytest
from built_assets import blob, build
from built_scenes import at, card, polygons
from drawn import CLEAR_DECALS, alone, degrees_between, entries_in, floor, normals_in, picture, renderer_of, unit, view
from hierarchies import clustered

from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute
from polykiln.formats.reading import read_scene
from polykiln.pipeline.stream.models import clustered_levels
from polykiln.runtime.assets import coverages_of
from polykiln.runtime.instancing.arrangements import Listed, Scattered
from polykiln.runtime.world import Instances, Sun

pytestmark = pytest.mark.long
# Sparse specks, which would all be cut away from a mip whose alpha was tested.
SPECKS = np.full((64, 64, 4), 128, np.uint8)
SPECKS[:, :, 3] = 90 + 120 * (np.random.default_rng(0).random((16, 16)) < 0.3).repeat(4, 0).repeat(4, 1)
LEAF = Material(base_color_texture=Texture(Image("specks", pixels=SPECKS)), alpha_mode="mask", double_sided=True)
SOLID_SHARE = (SPECKS[:, :, 3] > 127).mean()
OUT_OF_SIGHT = Listed(at(1e4, 1e4, 1e4)[None])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A tall and lopsided thing, away from its origin."""
    folder, (positions, faces) = tmp_path_factory.mktemp("built"), blob(3)
    positions = positions * [0.6, 1.2, 0.45] + np.outer(positions[:, 1] ** 2, [0.4, 0, 0.2]) + [0.3, 1.3, 0]
    build((positions, faces), folder, triangles=400, texture_size=1024, maps="none", impostor=True, compress="quantize")
    scene = read_scene(folder / "model.glb")
    return clustered_levels(scene), coverages_of(scene, 2), scene


@pytest.fixture(scope="module")
def drawing(built):
    """Every world has an impostor and a cut-out, so that all share their shaders."""
    spares = Instances(built[0], OUT_OF_SIGHT), Instances(clustered_levels(alone(card(), LEAF)), OUT_OF_SIGHT)

    def made(*instances, sun=None, **world):
        sun = sun or Sun(casts_shadows=False)
        return renderer_of(instances=(*instances, *spares), sun=sun, decals=CLEAR_DECALS, **world)

    return made


def both_ways(drawing, built, arrangement, *others, **world):
    return [drawing(Instances(built[0], arrangement, level=level), *others, **world) for level in (0, 1)]


def covered(renderer, seen_from):
    return picture(renderer, seen_from, "mask")[:, :, 0] / 255


def test_an_impostor_has_its_meshes_outline_normals_and_colour_from_any_side(drawing, built):
    matrices = np.array([at(-1.5, -1.3), at(1.5, -1.3, scale=(-1, 0.8, 1.3))])
    mesh, impostor = both_ways(drawing, built, Listed(matrices))
    for position in ((0, 0, 11), (5, 7, -7), (-3, -9, 5), (0.5, 12, 0.4)):
        seen_from = view(5 * np.array(position), field_of_view_deg=6)  # an impostor has no perspective of its own
        wanted, drawn = covered(mesh, seen_from), covered(impostor, seen_from)
        assert drawn.sum() == pytest.approx(wanted.sum(), rel=0.06)
        assert np.abs(drawn - wanted).sum() < 0.12 * wanted.sum()
        assert (impostor.statistics().triangles, impostor.statistics().census["impostors"]) == (0, 2)
        is_inside = (wanted == 1) & (drawn == 1)
        normals = (normals_in(picture(each, seen_from, "normals"))[is_inside] for each in (mesh, impostor))
        assert degrees_between(*normals).mean() < 10
        assert np.abs(picture(mesh, seen_from) - picture(impostor, seen_from))[is_inside].mean() < 10


def test_an_impostor_has_depth_and_casts_its_meshes_shadow(drawing, built):
    ground = Instances((clustered(alone(floor(5, y=1))),), Listed(np.eye(4)[None]))
    seen_from, sun = view((3, 6, 7), (0.8, 1, -0.3)), Sun(toward=(-0.7, 0.6, 0.39))
    mesh, impostor = (
        picture(each, seen_from).mean(axis=2) for each in both_ways(drawing, built, Listed(at()[None]), ground, sun=sun)
    )
    bare = picture(drawing(ground, sun=sun), seen_from).mean(axis=2)
    assert (bare - mesh > 40).sum() > 250
    assert (np.abs(mesh - impostor) > 40).sum() < 0.1 * (bare - mesh > 40).sum()


def test_a_field_of_impostors_neither_thins_out_nor_flickers_far_below_a_pixel(drawing, built):
    impostor = drawing(Instances(built[0], Scattered(count=2500, size=(160, 160)), level=1))
    # Meshes are measured on the middle quarter of such a field, with 16 times the pixels.
    mesh = drawing(Instances(built[0], Scattered(count=625, size=(80, 80)), level=0), size=(384, 288))
    for distance in (400, 1000):  # at which each is about a pixel across, and a third of one
        views = [view((shift, distance * 0.6, distance * 0.8), (shift, 0, 0)) for shift in np.linspace(0, 8, 5)]
        areas = [covered(impostor, each).sum() for each in views]
        assert np.mean(areas) == pytest.approx(covered(mesh, views[0]).sum() / 4, rel=0.12)
        assert np.ptp(areas) < 0.08 * np.mean(areas)


def test_an_impostor_takes_over_by_coverage(drawing, built):
    renderer, counts = drawing(Instances(built[0], Listed(at()[None]), built[1])), []
    for distance in (6, 600):
        renderer.draw(view((0, 1, distance), (0, 1, 0)))
        counts.append(renderer.statistics().census["impostors"])
    assert counts == [0, 1]


def test_the_cards_serve_where_an_impostor_has_lost_its_heights(built):
    scene = replace(built[2], materials=tuple(replace(each, normal_texture=None) for each in built[2].materials))
    assert [level.impostor is None for level in (*built[0], *clustered_levels(scene))] == [True, False, True, True]


def leaves(count=1, material=LEAF, normal=(0, 0, 1), **options):
    """Unit cards in a stack."""
    one = card()
    positions = np.concatenate([one.positions + np.float32([0, 0, -0.01 * layer]) for layer in range(count)])
    faces = np.concatenate([one.corners.reshape(-1, 3) + 4 * layer for layer in range(count)])
    uvs = np.concatenate([one.uv_sets[0].values + np.float32(0.31 * layer) for layer in range(count)])
    normals = Attribute(np.float32(np.tile(unit(np.array(normal)), (len(positions), 1))))
    mesh = polygons(positions, faces, uv_sets=(Attribute(uvs),), normals=normals, **options)
    return clustered_levels(alone(mesh, material), is_plant=True)


@pytest.mark.parametrize("layers", [1, 3])
def test_foliage_keeps_its_coverage_at_any_distance(drawing, layers):
    wall = np.array([at(x, y) for x in range(-30, 30) for y in range(-22, 22)])
    renderer = drawing(Instances(leaves(layers), Listed(wall)))
    for distance, has_patches in ((4, True), (16, False), (75, False)):
        share = covered(renderer, view((0, 0, distance))).mean()
        assert share == pytest.approx(1 - (1 - SOLID_SHARE) ** layers, rel=0.1)
        assert (entries_in(renderer, "view_patches") > 0) == has_patches


def test_a_cut_out_that_crosses_the_near_plane_has_no_gap(drawing):
    solid = replace(LEAF, alpha_cutoff=0.1)
    renderer = drawing(Instances((clustered(alone(floor(50), solid)),), Listed(at()[None])))
    for position, target in (((0, 0.01, 0), (1, 0.01, 1)), ((3, 2, 3), (9, 2, 4))):
        mask = covered(renderer, view(position, target, 70))
        assert (mask[41:] == 1).all()
        assert (mask[:36] == 0).all()


def test_foliage_has_its_own_normal_and_colour_on_both_sides_and_lets_the_sun_through(drawing):
    leaning, red = unit(np.array([0.0, 0.6, 0.8])), Attribute(np.float32([[0.5, 0.1, 0.1, 1]] * 4))
    leaf = leaves(material=Material(double_sided=True), normal=leaning, colors=red)
    night = {"sun": Sun((0, 0, -1), casts_shadows=False), "environment_strength": 0.0}
    middle, placed = (0.5, 0.5, 0), Listed(at()[None])
    renderer, plain = (
        drawing(Instances(each, placed), **night) for each in (leaf, (replace(leaf[0], foliage=frozenset()),))
    )
    for side in (3, -3):
        normal = normals_in(picture(renderer, view((0.5, 0.5, side), middle), "normals")[36, 48])
        assert degrees_between(normal, leaning) < 1
    against_the_sun = view((0.5, 0.5, 3), middle)
    lit = picture(renderer, against_the_sun)[36, 48]
    assert picture(plain, against_the_sun)[36, 48].max() == 0 < 100 < lit[0] > 1.5 * lit[1]


def test_only_foliage_that_gives_way_or_ends_is_kept_whole():
    random = np.random.default_rng(0)
    corners = (random.normal(size=(400, 1, 3)) + 0.1 * random.normal(size=(400, 3, 3))).reshape(-1, 3)
    faces, outward = np.arange(1200).reshape(-1, 3), Attribute(np.float32(unit(corners)))
    crown = alone(polygons(corners, faces), Material(double_sided=True))
    (whole,), (plain,) = (clustered_levels(crown, is_plant=is_plant) for is_plant in (True, False))
    assert (whole.foliage, whole.hierarchy.triangle_counts.sum()) == ({0}, 400)
    assert np.isinf(whole.hierarchy.errors).all()
    assert not plain.foliage
    assert np.isfinite(plain.hierarchy.errors).any()
    twins = polygons(corners, np.r_[faces, faces[:, ::-1]], normals=outward)
    assert clustered_levels(alone(twins, Material(double_sided=False)))[0].foliage == {0}
    assert not clustered_levels(alone(polygons(*blob(2)), Material(double_sided=True)), is_plant=True)[0].foliage


def test_a_black_backdrop_takes_the_colour_of_the_leaves():
    pixels = np.where(SPECKS[:, :, 3:] > 127, np.uint8([60, 120, 30, 255]), np.uint8(0))
    (model,) = leaves(material=replace(LEAF, base_color_texture=Texture(Image("", pixels=pixels))))
    kept = model.materials[0].base_color_texture.image.pixels
    assert (kept[:, :, :3] == (60, 120, 30)).all()
    assert (kept[:, :, 3] == pixels[:, :, 3]).all()
