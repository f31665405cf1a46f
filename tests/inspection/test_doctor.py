"""Faults planted in generated assets, and what the doctor says of them."""

import functools
from dataclasses import replace

import numpy as np
import planted_faults as plant
import pytest
import trimesh
from bake_models import Piece, bake, plate, solid, together, write_obj
from built_assets import blob, build, save
from built_scenes import at, polygons
from fbx_files import Fbx
from rigged_scenes import arm, chain_skin, tube

from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute, Skin
from polykiln.core.scene import Node, Scene
from polykiln.formats.reading import read_scene
from polykiln.pipeline.doctor import doctor
from polykiln.pipeline.observer import Observer


def findings(path, source=None):
    return doctor(path, source, Observer()).findings


def codes(path, source=None):
    return [finding.code for finding in findings(path, source)]


def rippled(points, normals, depth):
    x, y, z = points.T
    return points + depth * normals * (np.sin(17 * x + 5 * y) * np.sin(13 * y - 7 * z) + np.sin(19 * z + x))[:, None]


def pebble():
    points, faces = blob(5)
    return rippled(points, points, 0.012), faces


def ring():
    shape = trimesh.creation.torus(1, 0.45, 160, 72)
    return rippled(shape.vertices, shape.vertex_normals, 0.008), shape.faces


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @functools.cache
    def made(shape):
        folder = tmp_path_factory.mktemp(shape.__name__)
        source = save(folder / "high.ply", *shape())
        asset = build(source, folder, triangles=1200, lods=3, texture_size=256)
        return read_scene(folder / asset.report["output"]), source

    return made


@pytest.mark.parametrize("shape", [pebble, ring])
@pytest.mark.parametrize("fault", plant.FAULTS)
def test_a_planted_fault_gives_its_finding_and_no_other(built, tmp_path, shape, fault):
    code, spoil = plant.FAULTS[fault]
    (finding,) = findings(plant.saved(spoil(built(shape)[0]), tmp_path / "asset.glb"))
    assert finding.code == code
    assert len(finding.faces) and len(finding.points) and finding.place.position and finding.place.uv


@pytest.mark.parametrize("shape", [pebble, ring])
@pytest.mark.parametrize("change", plant.HARMLESS)
def test_a_sound_build_has_no_findings(built, tmp_path, shape, change):
    scene, source = built(shape)
    assert codes(plant.saved(plant.HARMLESS[change](scene), tmp_path / "asset.glb"), source) == []


@pytest.mark.parametrize("fault", ["green flipped", "sRGB encoded", "other handedness", "all faceted", "4 bits"])
def test_a_source_adds_no_cascade(built, tmp_path, fault):
    (scene, source), (code, spoil) = built(pebble), plant.FAULTS[fault]
    assert codes(plant.saved(spoil(scene), tmp_path / "asset.glb"), source) == [code]


def test_two_causes_give_two_findings(built, tmp_path):
    scene = plant.with_map(built(ring)[0], lambda rgb: plant.to_srgb(plant.green_down(rgb)))
    assert codes(plant.saved(scene, tmp_path / "asset.glb")) == ["normal-map-srgb", "green-flipped"]


def test_sizes_are_measured(built, tmp_path):
    def only(fault):
        return findings(plant.saved(plant.FAULTS[fault][1](built(ring)[0]), tmp_path / "asset.glb"))[0]

    assert "are 8 degrees from" in only("tangents turned 8 degrees").fault
    assert only("4 bits").size == pytest.approx(np.degrees(2 / 15), rel=0.02)
    assert only("island at 0.15").size == pytest.approx(0.15, rel=0.15)
    assert only("LOD1's tangents turned").place.level == 1


def test_only_a_source_tells_red_from_green(built, tmp_path):
    scene, source = built(pebble)
    path = plant.saved(plant.with_map(scene, lambda rgb: rgb * [-1, 1, 1] + [1, 0, 0]), tmp_path / "asset.glb")
    assert (codes(path), codes(path, source)) == (["green-flipped"], ["red-flipped"])


def test_a_source_shows_a_map_of_something_else(built, tmp_path):
    scene, source = built(pebble)
    path = plant.saved(plant.with_map(scene, lambda rgb: np.roll(rgb, (37, 59), (0, 1))), tmp_path / "asset.glb")
    assert codes(path, source) == ["shading-differs"]


def test_a_source_shows_a_missing_piece(built, tmp_path):
    (points, faces), (knob, knob_faces) = pebble(), blob(2)
    source = save(
        tmp_path / "high.ply", np.r_[points, 0.3 * knob + (1.2, 0, 0)], np.r_[faces, knob_faces + len(points)]
    )
    (finding,) = findings(plant.saved(built(pebble)[0], tmp_path / "asset.glb"), source)
    assert finding.code == "shape-differs" and finding.place.position[0] > 1.4


def test_a_source_somewhere_else_is_bad_input(built, tmp_path):
    points, faces = pebble()
    with pytest.raises(PolykilnError, match=r"high\.ply and"):
        findings(plant.saved(built(pebble)[0], tmp_path / "a.glb"), save(tmp_path / "high.ply", 100 * points, faces))


def cube(*, smooth):
    """Each side is an island."""
    sides = []
    for number, (turn, sign) in enumerate((turn, sign) for turn in range(3) for sign in (1, -1)):
        u, v = 0.02 + number % 3 / 3, 0.02 + number // 3 / 3
        side = plate("cube", uv_box=(u, v, u + 0.29, v + 0.29))
        points = np.roll(np.add(side.positions, (-0.5, -0.5, 0.5)) * (sign, 1, sign), turn, axis=1)
        normals = plant.unit(points) if smooth else np.tile(np.roll((0, 0, sign), turn), (4, 1))
        sides.append(replace(side, positions=points, normals=normals))
    return together(*sides)


@pytest.mark.parametrize(("smooth", "expected"), [(True, ["smoothing-gradient"]), (False, [])])
def test_a_cube_that_is_smoothed_across_its_corners(tmp_path, smooth, expected):
    assert codes(write_obj(tmp_path / "bare.obj", cube(smooth=smooth))) == expected
    high = solid("cube", trimesh.creation.box().subdivide().subdivide())
    found = findings(tmp_path / bake(tmp_path, [high], [cube(smooth=smooth)], texture_size=128).report["output"])
    assert [each.code for each in found] == expected
    assert all("The normal map undoes" in each.fault for each in found)


def test_a_narrow_strip_is_no_excuse_for_smoothing(tmp_path):
    smooth = cube(smooth=True)
    rod = replace(smooth, positions=smooth.positions * (1, 0.005, 0.005))
    assert "smoothing-gradient" in codes(write_obj(tmp_path / "rod.obj", rod))


def test_a_coarse_ball_is_meant_to_be_smooth(tmp_path):
    ball = trimesh.creation.icosahedron()
    assert codes(write_obj(tmp_path / "ball.obj", solid("ball", ball, normals=plant.unit(ball.vertices)))) == []


FLAT = np.full((256, 256, 3), (128, 128, 255), "u1")


def mapped(tmp_path, *pieces, pixels=FLAT):
    """As one part, under a normal map."""
    whole = together(*pieces)
    quads = np.array(whole.faces)
    mesh = polygons(
        whole.positions,
        np.r_[quads[:, :3], quads[:, [0, 2, 3]]],
        uv_sets=(Attribute(np.float32(whole.uvs * (1, -1) + (0, 1))),),
        normals=Attribute(np.tile(np.float32([0, 0, 1]), (len(whole.uvs), 1))),
    )
    material = Material("paint", normal_texture=Texture(Image("flat", pixels=pixels)))
    path = tmp_path / "asset.glb"
    path.write_bytes(
        plant.encode_glb(Scene((Node("plates", None, at(z=5), 0),), (mesh,), (material,)), reorder=False).data
    )
    return path


LEFT = plate("left", 4, uv_box=(0.1, 0.1, 0.4, 0.4))


@pytest.mark.parametrize(
    "other",
    [
        LEFT.moved(x=2),
        LEFT.mirrored(),
        plate("cut differently", 3, uv_box=(0.1, 0.1, 0.4, 0.4)).moved(x=2),
        plate("a tile away", 4, uv_box=(1.1, 0.1, 1.4, 0.4)).moved(x=2),
        plate("tiling", 4, uv_box=(0, 0, 3, 3)).moved(x=2),
        plate("three texels off", 4, uv_box=(0.412, 0.1, 0.712, 0.4)).moved(x=2),
    ],
    ids=lambda piece: piece.name,
)
def test_stacking_mirroring_and_tiling_are_no_faults(tmp_path, other):
    assert codes(mapped(tmp_path, LEFT, other)) == []


def over_bumps(x, y):
    """Red and green of the height sin(x) sin(y)."""
    return -0.3 * np.cos(20 * x) * np.sin(20 * y), -0.3 * np.sin(20 * x) * np.cos(20 * y)


@pytest.mark.parametrize(
    ("leans", "expected"),
    [
        (lambda x, y: np.multiply(over_bumps(x, y), [[[1]], [[-1]]]), ["green-flipped"]),
        (lambda x, y: (-y, x), []),
        (lambda x, y: (y, -x), []),
    ],
    ids=["flipped bumps", "swirl", "the other swirl"],
)
def test_normals_that_swirl_in_an_island_are_not_flipped(tmp_path, leans, expected):
    x, y = np.meshgrid(np.linspace(-0.6, 0.6, 64), np.linspace(0.6, -0.6, 64))
    sideways = np.tile(np.dstack(over_bumps(x, y)), (4, 4, 1))
    sideways[-64:, :64] = np.dstack(list(leans(x, y)))
    normals = np.dstack([sideways, np.sqrt(1 - (sideways**2).sum(axis=2))])
    small = plate("small", 4, uv_box=(0.02, 0.02, 0.23, 0.23))
    large = plate("large", 4, uv_box=(0.3, 0.3, 0.93, 0.93)).moved(x=2, scale=3)
    found = findings(mapped(tmp_path, small, large, pixels=np.uint8(np.rint(127.5 * (normals + 1)))))
    assert [each.code for each in found] == expected
    assert all(each.place.position[0] <= 1 for each in found)


def test_a_few_odd_texels_in_a_flat_map_are_no_terraces(tmp_path):
    pixels = FLAT.copy()
    pixels[202:208, 46, 0] = 129
    pixels[200:220:2, 40, 0] = 128 + 8 * np.r_[-5:0, 1:6]
    small = plate("small", 4, uv_box=(0.15, 0.14, 0.2, 0.23))
    assert codes(mapped(tmp_path, small, pixels=pixels)) == []


def test_an_overlap_is_measured_and_placed(tmp_path):
    (finding,) = findings(mapped(tmp_path, LEFT, plate("right", 4, uv_box=(0.3, 0.1, 0.6, 0.4)).moved(x=2)))
    place = finding.place
    assert (finding.code, finding.size) == ("uv-overlap", pytest.approx(20, abs=1))
    assert (place.part, place.material, place.image) == ("plates", "paint", "flat")
    assert 0.3 <= place.uv[0] <= 0.4 and place.texel == (int(256 * place.uv[0]), int(256 * place.uv[1]))
    on_left, on_right = (place.uv[0] - 0.1) / 0.3, 2 + (place.uv[0] - 0.3) / 0.3
    assert min(abs(place.position[0] - x) for x in (on_left, on_right)) < 1e-4
    assert place.position[1:] == pytest.approx(((0.9 - place.uv[1]) / 0.3, 5), abs=1e-4)


def test_a_thin_gutter_is_measured(tmp_path):
    right = plate("right", 4, uv_box=(0.4 + 0.75 / 256, 0.1, 0.7, 0.4)).moved(x=2)
    (finding,) = findings(mapped(tmp_path, LEFT, right))
    assert (finding.code, finding.size) == ("gutters-thin", pytest.approx(0.75, abs=0.01))


@pytest.mark.parametrize(("small_is_detailed", "expected"), [(False, []), (True, ["texel-density"])])
def test_density_may_follow_the_detail(tmp_path, small_is_detailed, expected):
    def bumps(x, y):
        return 0.02 * np.sin(20 * x) * np.sin(20 * y)

    lows = [plate("a", uv_box=(0.02, 0.02, 0.47, 0.47)), plate("b", uv_box=(0.52, 0.02, 0.97, 0.47)).moved(x=2)]
    lows.append(plate("c", uv_box=(0.02, 0.6, 0.2, 0.78)).moved(x=4))
    highs = [plate("a", 48, bumps), plate("b", 48, bumps).moved(x=2)]
    highs.append(plate("c", 48, lambda x, y: bumps(x, y) * small_is_detailed).moved(x=4))
    assert codes(tmp_path / bake(tmp_path, highs, lows, texture_size=256).report["output"]) == expected


@pytest.mark.parametrize("names", [("rock_LOD0", "rock_LOD1"), ("rock", "rock_lod1.001")])
@pytest.mark.parametrize(("turn", "expected"), [(0, []), (0.5, ["lighting-shifts"])])
def test_levels_by_name(tmp_path, names, turn, expected):
    fine, coarse = trimesh.creation.icosphere(3), trimesh.creation.icosphere(2)
    levels = (
        Piece(names[0], fine.vertices, fine.faces.tolist(), normals=fine.vertices),
        Piece(
            names[1], coarse.vertices, coarse.faces.tolist(), normals=plant.unit(np.add(coarse.vertices, (turn, 0, 0)))
        ),
    )
    report = doctor(write_obj(tmp_path / "rock.obj", *levels), None, Observer()).report
    assert report["triangles"] == [1280, 320]
    assert [(each["code"], each["where"]["level"]) for each in report["findings"]] == [(code, 1) for code in expected]


def test_every_level_of_an_fbx_lod_group_is_read(tmp_path):
    file = Fbx()
    group = file.add("Model", "rock", "LodGroup", to=0)
    file.add("NodeAttribute", "", "LodGroup", to=group)
    file.mesh(file.node("near", group))
    file.mesh(file.node("far", group), faces=((0, 1, 2),))
    (tmp_path / "rock.fbx").write_bytes(file.binary())
    report = doctor(tmp_path / "rock.fbx", None, Observer()).report
    assert (report["triangles"], report["warnings"]) == ([2, 1], [])


def test_a_vertex_that_is_not_a_number_is_passed_over(tmp_path):
    points, faces = blob(2)
    points[3] = np.nan
    assert codes(write_obj(tmp_path / "ball.obj", Piece("ball", points, faces.tolist(), normals=points))) == []


def with_skin(tmp_path, change):
    scene = arm()
    (mesh,) = scene.meshes
    return plant.saved(replace(scene, meshes=(change(mesh),)), tmp_path / "arm.glb")


@pytest.mark.parametrize(
    ("weights", "code"),
    [
        ((0.6, 0.3), "weights-unnormalised"),
        ((0.6, 0.42), "weights-unnormalised"),
        ((0, 0), "weights-missing"),
        ((1.2, -0.2), "weights-invalid"),
        ((np.nan, 1), "weights-invalid"),
    ],
)
def test_weights_are_judged_as_stored(tmp_path, weights, code):
    path = with_skin(tmp_path, lambda mesh: mesh)
    assert codes(path) == []
    plant.overwrite_weights(path, 5, weights)
    (finding,) = findings(path)
    assert (finding.code, finding.size) == (code, 1)


def test_a_weight_on_a_far_joint(tmp_path):
    def astray(mesh):
        joints, weights = mesh.skin.joints.copy(), mesh.skin.weights.copy()
        top = mesh.positions[:, 1].argmax()
        joints[top, :2], weights[top, :2] = (1, 0), (0.8, 0.2)
        return replace(mesh, skin=Skin(joints, weights))

    (finding,) = findings(with_skin(tmp_path, astray))
    assert finding.code == "weights-stray" and "20% weight on a far joint, such as 'shoulder'" in finding.fault
    assert finding.place.position[1] > 1.9


@pytest.mark.parametrize("rings", [5, 40])
@pytest.mark.parametrize(("height", "expected"), [(1.4, []), (2.0, ["weights-stray"])])
def test_how_far_a_weight_strays_does_not_depend_on_the_tessellation(tmp_path, rings, height, expected):
    positions, faces = tube(rings, 8)
    # The shoulder is felt up to y = 1.18 on both, though the last of the few rings that it holds is at 0.8.
    positions[:, 1] = np.interp(positions[:, 1], [0, 1.2, 1.6, 2], [0, 1.2, 1.4, 2])
    skin = chain_skin(positions[:, 1], 2, blend=0.2)
    skin.weights[np.abs(positions[:, 1] - height).argmin()] = 0.08, 0.92
    assert codes(plant.saved(arm(shape=(positions, faces), skin=skin), tmp_path / "arm.glb")) == expected


@pytest.mark.parametrize(("moved", "expected"), [(0, []), (0.2, ["weights-torn"])])
def test_copies_of_a_vertex_must_share_their_weights(tmp_path, moved, expected):
    def split(mesh):
        own = mesh.corners
        is_changed = np.repeat(mesh.positions[own].reshape(-1, 3, 3)[..., 0].mean(axis=1) > 0, 3)
        is_changed &= np.abs(mesh.positions[own, 1] - 1) < 0.03
        weights = mesh.skin.weights[own]
        weights[is_changed, :2] += np.float32([moved, -moved])
        skin = Skin(mesh.skin.joints[own], weights)
        return replace(mesh, positions=mesh.positions[own], corners=np.arange(len(own), dtype=np.int32), skin=skin)

    assert codes(with_skin(tmp_path, split)) == expected


def test_the_tangent_test_model_is_sound(corpus):
    assert codes(corpus / "textured/NormalTangentMirrorTest.glb") == []


def test_the_tangent_test_model_with_green_flipped(corpus, tmp_path):
    scene = plant.with_map(read_scene(corpus / "textured/NormalTangentMirrorTest.glb"), plant.green_down)
    assert codes(plant.saved(scene, tmp_path / "flipped.glb")) == ["green-flipped"]
