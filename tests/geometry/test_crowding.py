import numpy as np
import shapes

from polykiln.compiler.clean import clean
from polykiln.compiler.visibility import visible_faces
from polykiln.geometry.crowding import USUAL_CROWDING, crowding
from polykiln.geometry.rays import RayScene


def book(pages):
    angles = np.linspace(0, 2 * np.pi, pages, endpoint=False)
    corners = 0.3 * np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    return shapes.mesh_of([(0, 0, -0.3), (0, 0, 0.3), *corners], [(0, 1, page + 2) for page in range(pages)])


def test_a_surface_is_not_crowded():
    sphere = shapes.sphere(5)
    assert crowding(sphere.positions, sphere.faces) < USUAL_CROWDING / 4


def test_rays_among_the_pages_of_a_book_grow_fewer_as_they_grow_dearer(monkeypatch):
    counts, occluded = [], RayScene.occluded
    monkeypatch.setattr(RayScene, "occluded", lambda *given: counts.append(len(given[1])) or occluded(*given))
    for pages in (5_000, 20_000):
        cleaned = clean(book(pages), ()).mesh
        assert visible_faces(cleaned, (), np.zeros(1, np.int32)).sum() == pages
    assert counts[-1] * 20_000 < 4 * counts[0] * 5_000
