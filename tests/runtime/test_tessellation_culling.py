"""Culling in compute spares the rasteriser work, and changes no picture."""

from dataclasses import replace

import numpy as np
import pytest
from built_scenes import at
from drawn import alone, floor, picture, view
from shapes import sphere
from tessellated import tessellating

from polykiln.core.material import Material
from polykiln.geometry.triangulate import as_polymesh
from polykiln.runtime.world import Placement


def ball(double_sided=False):
    mesh = as_polymesh(sphere(1))
    return alone(replace(mesh, material_ids=np.zeros(mesh.face_count, np.int32)), Material(double_sided=double_sided))


def kept_counts(renderer):
    """By pass."""
    return renderer.tessellator.draws()["index_count"].sum(axis=0)[:2] // 3


def world():
    """From balls that the camera is inside of, to ones whose triangles are far below a shadow's texel."""
    places = [at(0.3, 0.3), at(-0.4, 0.3) @ np.diag([-1.0, 1, 1, 1]), at(0, 0.3, -3), at(0, 0.3, 2.1)]
    shown = [Placement(ball(), place, smoothing="pn", tessellation=16) for place in places]
    shown.append(Placement(ball(True), at(0.15, 0.5, 1.9), smoothing="pn", tessellation=4))
    shown.append(Placement(ball(), at(0, 0.05, 0.6) @ np.diag([0.1, 0.1, 0.1, 1]), smoothing="pn", tessellation=16))
    return tessellating(*shown, alone(floor(4)), size=(192, 144))


def test_pictures_are_as_with_every_triangle():
    seen_from = view([0, 0.5, 2], [0, 0.2, 0], 60)
    culled = world()
    sifted = picture(culled, seen_from)
    whole = world()
    whole.tessellator.set_culling(False)
    assert np.array_equal(picture(whole, seen_from), sifted)
    assert (kept_counts(whole) == whole.statistics().triangles - 2).all()
    assert (kept_counts(culled) < 0.8 * kept_counts(whole)).all()


@pytest.mark.parametrize(("double_sided", "least", "most"), [(False, 0.4, 0.6), (True, 1, 1)])
def test_back_faces_go_unless_they_show(double_sided, least, most):
    renderer = tessellating(Placement(ball(double_sided), smoothing="pn", tessellation=2))
    renderer.draw(view([0, 0, 2]))
    assert least <= kept_counts(renderer)[0] / renderer.statistics().triangles <= most
