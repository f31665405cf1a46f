from dataclasses import replace

import numpy as np
import pytest
import shapes

from polykiln.geometry.rays import RayScene
from polykiln.measure.backfaces import back_face_share, shows_back_faces


def holed(faces):
    return shapes.sphere(5).take_faces(np.arange(faces, 20_480))


def test_a_solid_shows_none_unless_it_is_inside_out():
    ball = shapes.sphere()
    assert not shows_back_faces(ball)
    assert shows_back_faces(replace(ball, faces=ball.faces[:, ::-1].copy()))


def test_a_pinhole_passes_and_a_hole_or_a_sheet_does_not():
    assert not shows_back_faces(holed(1))
    assert shows_back_faces(holed(12))
    assert shows_back_faces(shapes.sheet())


def test_a_hidden_sheet_does_not_count():
    assert not shows_back_faces(shapes.joined(shapes.sphere(radius=0.5), shapes.sheet()))


def test_a_box_without_a_lid_shows_a_sixth():
    box = shapes.box()
    tub = box.take_faces(box.positions[box.faces][..., 1].min(axis=1) < 0)
    assert back_face_share(tub, RayScene(tub.positions, tub.faces), 40_000) == pytest.approx(1 / 6, abs=0.005)
