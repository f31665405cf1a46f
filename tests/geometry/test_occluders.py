from dataclasses import replace

import numpy as np
import pytest
from shapes import box, joined, sheet

from polykiln.core.kernels import kernel
from polykiln.core.material import Material
from polykiln.geometry import embree, rays
from polykiln.geometry.embree_packets import (
    LANES,
    Packet,
    aim_lane,
    first_hits_in_packets,
    scattered_packet,
    shoot,
)
from polykiln.geometry.occluders import face_stops, occluders
from polykiln.geometry.rays import RayScene

SINGLE_SIDED = Material(double_sided=False)
ABOVE, BELOW, DOWN, UP = (0.01, 0.02, 1), (0.01, 0.02, -1), (0, 0, -1), (0, 0, 1)


def turned(mesh):
    return replace(mesh, faces=mesh.faces[:, ::-1].copy())


def scene_of(mesh, materials, **options):
    """Each part has the material of its own number."""
    return occluders(RayScene(mesh.positions, mesh.faces), face_stops(mesh.part_ids, materials), **options)


@kernel
def _shoot_up_and_down(packet: Packet) -> None:
    for lane in range(LANES):
        height = 1.0 - 2.0 * (lane % 2)
        aim_lane(packet, lane, (0.01, 0.02, height), (0.0, 0.0, -height))
    shoot(packet)


@pytest.mark.parametrize(
    ("material", "stopped"),
    [
        (Material(), [True, True]),
        (Material(double_sided=True), [True, True]),
        (SINGLE_SIDED, [True, False]),
        (Material(alpha_mode="mask"), [False, False]),
        (Material(alpha_mode="blend", double_sided=False), [False, False]),
    ],
)
def test_what_a_sheet_stops_from_its_front_and_its_back(material, stopped):
    scene = scene_of(sheet(), [material])
    assert scene.occluded([ABOVE, BELOW], [DOWN, UP]).tolist() == stopped
    assert (scene.first_hits([ABOVE, BELOW], [DOWN, UP]).faces >= 0).tolist() == stopped
    both = np.array([[*ABOVE, 0, *DOWN, 9], [*BELOW, 0, *UP, 9]] * 4, np.float32)
    assert (first_hits_in_packets(scene, both).faces >= 0).tolist() == stopped * 4
    for distances in (False, True):
        packet = scattered_packet(scene, distances=distances)
        _shoot_up_and_down(packet)
        assert (packet.rows[8] != np.inf).tolist() == stopped * 4


def test_a_plain_scene_is_used_as_it_is():
    scene = RayScene(sheet().positions, sheet().faces)
    assert occluders(scene, face_stops(sheet().material_ids, [Material(), Material(double_sided=True)])) is scene


def test_an_inside_out_hull_hides_nothing_inside_it():
    mesh = joined(turned(box()), box(size=(0.2, 0.2, 0.2)), as_parts=True)
    assert scene_of(mesh, [SINGLE_SIDED] * 2).first_hits(ABOVE, DOWN).distances == pytest.approx(0.9)
    outward = scene_of(mesh, [SINGLE_SIDED] * 2, toward_viewer=True)
    assert outward.occluded([(0.01, 0.02, 0.11), (0.01, 0.02, 0.0)], UP).tolist() == [False, True]


def test_a_sheet_of_two_coincident_sides_stops_rays_from_both():
    mesh = joined(sheet(), turned(sheet()), as_parts=True)
    hits = scene_of(mesh, [SINGLE_SIDED] * 2).first_hits([ABOVE, BELOW], [DOWN, UP])
    assert mesh.part_ids[hits.faces].tolist() == [0, 1]
    assert hits.distances == pytest.approx([1, 1])


def test_a_compact_scene_is_filtered_too(monkeypatch):
    for module in (embree, rays):
        monkeypatch.setattr(module, "COMPACT_FROM_TRIANGLES", 1)
    scene = scene_of(sheet(), [SINGLE_SIDED])
    packet = scattered_packet(scene, distances=False)
    _shoot_up_and_down(packet)
    assert (packet.rows[8] != np.inf).tolist() == [True, False] * 4
