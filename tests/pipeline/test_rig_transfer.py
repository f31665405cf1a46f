"""`--rig`, played by a reader that shares no code with polykiln."""

from dataclasses import replace

import numpy as np
import pytest
from built_assets import build
from built_scenes import at, polygons
from coarse import coarse
from figures import NAMES, STRIDE, bare, body, joined, limb, rigged, rough, skirt
from posed_assets import clip_names, joint_names, opened, posed, world_matrices
from rigged_scenes import PLAIN, arm, saved, tube, turning
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from polykiln import PolykilnError
from polykiln.core.mesh import Morph
from polykiln.core.rig import Channel, Clip, Rig
from polykiln.core.scene import Node, Scene

pytestmark = pytest.mark.usefixtures("shared_stages")
WHOLE = {"triangles": 100_000, "maps": "none", "texture_size": None}
# The proxy has a ring every 9 cm, so its own weights are 2 cm off at the neck.
ROUGHNESS = 0.03


@pytest.fixture(autouse=True)
def _fewer_samples():
    with coarse("motion"):
        yield


def built(folder, sculpt, proxy=None, **options):
    rig = saved(folder, proxy or rough(), "proxy")
    return build(saved(folder, sculpt, "sculpt"), folder / "out", rig=rig, **WHOLE | options)


def moved(asset, points, clip="stride", seconds=1.0, **pose):
    """Where the vertices that rest at `points` go."""
    gaps, vertices = KDTree(posed(asset)[0]).query(points)
    assert gaps.max() < 1e-4 * np.ptp(posed(asset)[0])
    return posed(asset, clip, seconds, **pose)[0][vertices]


def errors(folder, asset, truth=None, matrix=None):
    matrix, truth = np.eye(4) if matrix is None else matrix, opened(saved(folder, truth or rigged(), "truth"))
    rest, wanted = (posed(truth, *pose)[0] @ matrix[:3, :3].T + matrix[:3, 3] for pose in ((), ("stride", 1.0)))
    return np.linalg.norm(moved(asset, rest) - wanted, axis=1) / np.cbrt(np.linalg.det(matrix))


def stretches(asset, shape):
    """Each edge's length in mid-stride, over its length at rest."""
    rest, faces = shape
    now, was = (np.linalg.norm(each[faces] - each[np.roll(faces, 1, 1)], axis=2) for each in (moved(asset, rest), rest))
    return now / was


def resting(scene, **turns):
    """With these joints turned about an axis, by degrees, in the rest pose."""
    nodes = list(scene.nodes)
    for name, (axis, degrees) in turns.items():
        joint, turn = NAMES.index(name.replace("_", ".")), np.eye(4)
        turn[:3, :3] = Rotation.from_euler(axis, degrees, degrees=True).as_matrix()
        nodes[joint] = replace(nodes[joint], parent_from_node=nodes[joint].parent_from_node @ turn)
    return replace(scene, nodes=tuple(nodes))


def frozen(folder, scene):
    return bare(body=posed(opened(saved(folder, scene, "frozen"))))


def test_the_sculpt_moves_as_if_it_had_been_rigged_itself(tmp_path):
    proxy = rough()
    socket = Node("SOCKET_hand", NAMES.index("forearm.L"), at(x=0.3), extras={"grip": 1})
    asset = built(tmp_path, bare(body=body()), replace(proxy, nodes=(*proxy.nodes, socket)))
    assert (clip_names(asset), joint_names(asset), asset.report["warnings"]) == (["stride"], [NAMES], [])
    assert errors(tmp_path, asset).max() < ROUGHNESS and errors(tmp_path, asset).mean() < 0.001
    assert asset.node("SOCKET_hand") == {
        "name": "SOCKET_hand",
        "translation": [pytest.approx(0.3), 0, 0],
        "extras": {"grip": 1},
    }
    assert sorted(node["name"] for node in asset.json["nodes"]) == sorted([*NAMES, "body", "SOCKET_hand"])
    fit = asset.report["rig"]
    assert (fit["pose"], fit["axes"], fit["scale"], fit["translation"]) == ("bind", ["+x", "+y", "+z"], 1, [0, 0, 0])
    assert fit["offset"] == pytest.approx(0.012, abs=0.004)


@pytest.mark.parametrize(
    ("degrees", "scale", "shift", "axes"),
    [
        ((90, 0, 0), 100, (0, 0, 0), ["+x", "+z", "-y"]),
        ((0, 180, 0), 1, (0, 0, 0), ["-x", "+y", "-z"]),
        ((0, 0, 0), 1 / 0.0254, (5, -30, 2), ["+x", "+y", "+z"]),
        ((0, 90, 90), 1.7, (3, 1, -2), ["-z", "-x", "+y"]),
    ],
)
def test_units_axes_and_scale_are_fitted_and_reported(tmp_path, degrees, scale, shift, axes):
    matrix, (positions, faces) = at(*shift), body()
    matrix[:3, :3] = scale * Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    asset = built(tmp_path, bare(body=(positions @ matrix[:3, :3].T + shift, faces)))
    fit = asset.report["rig"]
    assert (fit["axes"], fit["scale"]) == (axes, pytest.approx(scale, rel=0.01 if scale == 1.7 else 1e-8))
    assert fit["translation"] == pytest.approx(shift, abs=0.01 * scale)
    assert errors(tmp_path, asset, matrix=matrix).max() < ROUGHNESS
    assert not any("scale" in node for node in asset.json["nodes"])


def test_rotate_and_height_move_the_rig_with_the_sculpt(tmp_path):
    asset = built(tmp_path, bare(body=body()), rotate=(0, 30, 0), height=3.5)
    matrix = np.eye(4)
    matrix[:3, :3] = 2 * Rotation.from_euler("y", 30, degrees=True).as_matrix()
    assert errors(tmp_path, asset, matrix=matrix).max() < ROUGHNESS


def test_a_sculpt_may_stand_as_the_proxy_rests(tmp_path):
    turns = {"arm_L": ("z", -60), "arm_R": ("z", 60)}
    asset = built(tmp_path, frozen(tmp_path, resting(rigged(), **turns)), resting(rough(), **turns))
    assert asset.report["rig"]["pose"] == "rest"
    assert errors(tmp_path, asset, resting(rigged(), **turns)).max() < ROUGHNESS


@pytest.mark.parametrize(
    ("turns", "named", "unnamed"),
    [
        ({"arm_L": ("z", -80), "arm_R": ("z", 80)}, ["forearm.L", "forearm.R"], "shin"),
        ({"arm_L": ("z", -30), "arm_R": ("z", 30)}, ["forearm.L", "forearm.R"], "shin"),
        ({"shin_R": ("x", 35)}, ["shin.R"], ".L"),
    ],
)
@pytest.mark.parametrize("is_proxy_turned", [False, True])
def test_another_pose_is_refused_by_its_joints(tmp_path, turns, named, unnamed, is_proxy_turned):
    sculpt, proxy = frozen(tmp_path, resting(rigged(), **turns)), rough()
    if is_proxy_turned:
        sculpt, proxy = bare(body=body()), resting(proxy, **turns)
        (skeleton,), positions = proxy.rig.skeletons, posed(opened(saved(tmp_path, proxy, "turned")))[0]
        rig = Rig((replace(skeleton, joint_from_bind=np.linalg.inv(proxy.scene_from_nodes()[: len(NAMES)])),))
        proxy = replace(proxy, rig=rig, meshes=(replace(proxy.meshes[0], positions=np.float32(positions)),))
    with pytest.raises(PolykilnError, match=r"proxy\.glb is in another pose") as refusal:
        built(tmp_path, sculpt, proxy)
    assert all(name in str(refusal.value) for name in named) and unnamed not in str(refusal.value)


def test_a_proxy_with_no_rig_or_of_something_else_is_refused(tmp_path):
    with pytest.raises(PolykilnError, match=r"proxy\.glb: it has no skeleton"):
        built(tmp_path, bare(body=body()), bare(body=body()))
    with pytest.raises(PolykilnError, match=r"proxy\.glb .*another"):
        built(tmp_path, bare(barrel=tube(10, 30, 1.0, 0.5)))


@pytest.mark.parametrize("cut", [{}, {"flare": 0.2}, {"thickness": 0.01}, {"hem": 0.0, "flare": 0.45}])
def test_a_loose_skirt_follows_the_legs_and_does_not_tear(tmp_path, cut):
    cloth = skirt(**cut)
    asset = built(tmp_path, bare(body=body(), skirt=cloth))
    assert (asset.report["rig"]["scale"], asset.report["warnings"]) == (1, [])
    assert errors(tmp_path, asset).max() < ROUGHNESS
    # The nearest point's weights would stretch the edges between the legs more than 20 times.
    assert stretches(asset, cloth).max() < 4
    swings = (moved(asset, cloth[0]) - cloth[0])[[16, 48], 2]
    assert swings[0] < -0.15 and swings[1] > 0.15
    if "thickness" in cut:
        outside, lining = np.split(moved(asset, cloth[0]), 2)
        assert np.linalg.norm(outside - lining, axis=1).max() < 0.02


@pytest.mark.parametrize("scale", [1, 2.3])
def test_a_robe_needs_no_legs_under_it_and_a_cape_and_hair_need_no_proxy(tmp_path, scale):
    legless = body(without=("leg.L", "leg.R", "foot.L", "foot.R"))
    cape, hair = skirt(0.2, 0.5), limb((0, 1.8, -0.1), (0, 1.3, -0.35), 0.1)
    cape = cape[0] + [0, 0.4, -0.03], cape[1][(cape[0][cape[1], 2] < -0.1).all(axis=1)]
    positions, faces = joined([legless, skirt(0.0, 0.4), cape, hair])
    asset = built(tmp_path, bare(figure=(positions * scale, faces)))
    fit = asset.report["rig"]
    assert (fit["axes"], fit["scale"], asset.report["warnings"]) == (["+x", "+y", "+z"], pytest.approx(scale, 0.02), [])


def test_a_sculpt_that_lacks_a_limb_is_only_warned_of(tmp_path):
    asset = built(tmp_path, bare(body=body(without=("arm.R",))))
    (warning,) = asset.report["warnings"]
    assert "has nothing where" in warning and "forearm.R" in warning and ".L" not in warning


def test_a_garment_alone_takes_the_weights_of_the_body_that_it_fits(tmp_path):
    sleeve = limb((0.25, 1.4, 0), (0.75, 1.4, 0), 0.07)
    asset = built(tmp_path, bare(sleeve=(sleeve[0], sleeve[1][:-40])))
    assert asset.report["rig"]["scale"] == 1
    assert moved(asset, [[0.75, 1.4, 0.07]])[0] == pytest.approx([0.651, 1.4, -0.211], abs=0.005)


def test_a_button_stays_on_its_skirt_and_two_parts_stay_joined(tmp_path):
    positions, faces = skirt()
    is_left = positions[faces, 0].mean(axis=1) > 0
    below = positions[3 * 64 + 4]
    button = limb(below + np.array([0, 0, 0.002]), below + np.array([0, 0, 0.01]), 0.01, 1, 8)
    parts = {"left": (positions, faces[is_left]), "right": (positions, faces[~is_left]), "button": button}
    asset = built(tmp_path, bare(body=body(), **parts))
    assert np.linalg.norm(moved(asset, button[0][-1:]) - moved(asset, [below])) < 0.015
    rest, now = posed(asset)[0], posed(asset, "stride", 1)[0]
    pairs = KDTree(rest).query_pairs(1e-6, output_type="ndarray")
    assert len(pairs) >= 62 and np.abs(now[pairs[:, 0]] - now[pairs[:, 1]]).max() < 1e-5


@pytest.mark.parametrize("options", [{}, {"rigid": "Brace*"}, {"rigid": "loose"}, {"rigid": "bracer", "merge": True}])
def test_armour_across_a_joint_is_rigid_on_request_and_a_helmet_by_itself(tmp_path, options):
    bracer, helmet = limb((0.42, 1.4, 0), (0.75, 1.4, 0), 0.07), limb((0, 1.6, 0), (0, 1.8, 0), 0.18)
    asset = built(tmp_path, bare(body=body(), bracer=bracer, helmet=helmet), **options)
    assert np.abs(stretches(asset, helmet) - 1).max() < 1e-3
    assert (np.abs(stretches(asset, bracer) - 1).max() < 1e-3) == bool(options)
    assert moved(asset, bracer[0][-1:])[0] == pytest.approx([0.5855, 1.4, -0.235], abs=0.005)


def test_a_rigid_name_that_matches_nothing_is_refused(tmp_path):
    with pytest.raises(PolykilnError, match="Did you mean body"):
        built(tmp_path, bare(body=body()), rigid="bdy")


def test_overlapping_rigid_parts_on_bones_each_keep_their_own(tmp_path):
    def links(rings, sides):
        shapes = tube(rings, sides, 1.2, 0.2), limb((0, -0.3, 0), (0, 1, 0), 0.18, rings, sides)
        nodes = Node("base", mesh=0), Node("boom", 0, at(y=1), mesh=1)
        rig = Rig((), (Clip("stride", (turning(1, 90),)),))
        return Scene(nodes, tuple(polygons(*shape) for shape in shapes), (PLAIN,), rig=rig)

    asset = built(tmp_path, frozen(tmp_path, links(30, 24)), links(1, 6))
    assert errors(tmp_path, asset, links(30, 24)).max() < 1e-4


def test_a_face_that_spans_a_whole_bone_does_not_make_it_bend(tmp_path):
    clips = (Clip("stride", (turning(1, 90),)),)
    asset = built(tmp_path, bare(arm=tube()), arm(clips=clips, shape=tube(2, 8)))
    # Its weights, interpolated, would be 0.18 off in the middle of each bone.
    assert errors(tmp_path, asset, arm(clips=clips)).max() < 0.03


def test_morph_targets_go_to_the_parts_that_they_move_with_their_clips(tmp_path):
    proxy = rough()
    (mesh,) = proxy.meshes
    grows = np.float32(np.clip(mesh.positions[:, 2:] - 0.2, 0, 1) * (mesh.positions[:, 1:2] > 1.5) * [0, 0, 1])
    morphs = Morph("idle", 0 * grows, default_weight=0.25), Morph("lie", grows)
    fib = Channel(len(NAMES), "weights", np.float32([0, 1]), np.float32([[0, 0], [0, 0.5]]))
    rig = replace(proxy.rig, clips=(STRIDE, Clip("fib", (fib,))))
    proxy = replace(proxy, meshes=(replace(mesh, morphs=morphs),), rig=rig)
    asset = built(tmp_path, bare(body=body(), skirt=skirt()), proxy, lods=2)
    described = asset.json["meshes"][asset.node("body")["mesh"]]
    assert (described["extras"]["targetNames"], described["weights"]) == (["idle", "lie"], [0.25, 0])
    assert "weights" not in asset.json["meshes"][asset.node("skirt")["mesh"]]
    tip, rest = [[0, 1.65, 0.3]], posed(asset)[0]
    assert moved(asset, tip, None, morph="lie")[0, 2] == pytest.approx(0.41, abs=0.015)
    assert moved(asset, tip, "fib")[0, 2] == pytest.approx(0.355, abs=0.008)
    assert np.abs(posed(asset, morph="lie")[0] - rest)[rest[:, 1] < 1.3].max() < 1e-12


def test_a_sculpt_s_own_rig_gives_way(tmp_path):
    own = rigged()
    asset = built(tmp_path, replace(own, rig=replace(own.rig, clips=(replace(STRIDE, name="old"),))))
    assert clip_names(asset) == ["stride"] and "frozen" in asset.report["warnings"][0]
    assert sorted(asset.json["nodes"][node]["name"] for node in world_matrices(asset)) == sorted([*NAMES, "proxy"])
    assert errors(tmp_path, asset).max() < ROUGHNESS


def test_a_reduced_and_baked_result_does_not_depend_on_the_threads(tmp_path):
    options = {"triangles": 1500, "lods": 2, "maps": "normal", "texture_size": 64, "no_cache": True}
    one, two = (built(tmp_path, bare(body=body(), skirt=skirt()), threads=count, **options) for count in (1, 2))
    assert one.data == two.data
    assert one.report["levels"][0]["motion"]["max"] < 0.05


def test_a_changed_proxy_is_not_served_from_the_cache(tmp_path):
    options, proxy = {"no_cache": False, "cache_dir": tmp_path / "cache"}, rough()
    fit = built(tmp_path, bare(body=body()), proxy, **options).report["rig"]
    assert built(tmp_path, bare(body=body()), proxy, influences=1, **options).report["rig"] == fit
    renamed = replace(proxy, rig=replace(proxy.rig, clips=(replace(STRIDE, name="walk"),)))
    assert clip_names(built(tmp_path, bare(body=body()), renamed, **options)) == ["walk"]
