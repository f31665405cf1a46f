from dataclasses import replace

import numpy as np
import pytest
from drawn import alone, on_floor, picture, view
from opensubdiv_oracle import cage, grid
from ptex_files import cut_cube, even_sizes, image_on, mixed_sizes, noise, points_at, texel_places
from scipy.spatial import KDTree
from tessellated import open_edges, stream_of, tessellating

from polykiln.core.material import Displacement, Image, Material, Texture
from polykiln.core.mesh import Morph, Rules
from polykiln.geometry.ptex.filtering import Filter
from polykiln.pipeline.ptex.expanding import expanded
from polykiln.pipeline.viewing.models import prepared
from polykiln.runtime.world import Placement

pytestmark = pytest.mark.long
SIZE = 256, 256
ABOVE = view((0.5, 1.8, -0.499), (0.5, 0, -0.5))


def sheet(faces):
    """The unit square's grid as a floor, so that y there is -z here."""
    return cage([(x, 0, -y) for x, y, _ in grid(3)[0]], faces, rules=Rules("edge-and-corner"))


QUADS = sheet(grid(3)[1])
MIXED = sheet([(0, 1, 5), (0, 5, 4), (1, 2, 3, 7, 6, 5), *(np.roll(each, each[0]) for each in grid(3)[1][3:])])


def texture_of(image):
    return Texture(Image("a.ptx", faces=image), uv_set=1)


def scene_of(mesh, **material):
    return alone(replace(mesh, material_ids=np.zeros(mesh.face_count, np.int32)), Material(**material))


def painted_floor(mesh, image, way="adaptive"):
    scene = prepared(scene_of(mesh, base_color_texture=texture_of(image), unlit=True))
    return tessellating(Placement(scene, subdivision=way), size=SIZE)


def greatest_step(pixels):
    """The background shows in one corner."""
    return max(np.abs(np.diff(pixels[:-32], axis=axis)).max() for axis in (0, 1))


@pytest.mark.parametrize("way", ["adaptive", "global", "off"])
def test_close_up_it_filters_as_the_compiler_does(way):
    sizes = mixed_sizes(QUADS, least=2, most=2)
    sizes[[1, 4, 8]] = (0, 3), (3, 1), (1, 1)
    image = image_on(QUADS, sizes, noise(sizes))
    cells, places = np.divmod(3 * on_floor(ABOVE, size=SIZE).reshape(-1, 3)[:, [0, 2]] * (1, -1), 1)
    expected = Filter(image).at(cells @ (1, 3), places).clip(0, 255)
    errors = np.abs(picture(painted_floor(QUADS, image, way), ABOVE).reshape(-1, 3) - expected)
    # A pixel on a triangle's edge is the mean of several samples.
    assert np.percentile(errors, 90) < 0.6 and errors.max() < 6


def test_no_seam_shows_between_any_polygons_and_sizes():
    sizes = mixed_sizes(MIXED, most=1)
    image = image_on(MIXED, sizes, noise(sizes))
    assert greatest_step(picture(painted_floor(MIXED, image), ABOVE)) < 30
    cut = replace(image, links=np.full_like(image.links, -1))
    assert greatest_step(picture(painted_floor(MIXED, cut), ABOVE)) > 150


def test_far_off_fine_detail_averages_out_on_every_face():
    sizes = mixed_sizes(MIXED, least=7, most=8)
    faces, places = texel_places(sizes)
    checks = ((places * (1 << sizes[faces])).astype(int).sum(axis=1) % 2 * 255).astype(np.uint8)
    far = view((0.5, 20, -0.49), (0.5, 0, -0.5))
    pixels = picture(painted_floor(MIXED, image_on(MIXED, sizes, checks[:, None].repeat(3, 1))), far)
    assert np.abs(pixels[118:138, 118:138] - 188).max() <= 1


@pytest.mark.parametrize("channels", [1, 3])
def test_displacement_is_closed_and_is_the_compilers(channels):
    mesh = cut_cube()
    sizes = mixed_sizes(mesh, most=3)
    layer = Displacement(texture_of(image_on(mesh, sizes, noise(sizes, channels, np.uint16))), 0.1, -0.05, channels > 1)
    scene = scene_of(mesh, displacements=(layer,))
    triangles = stream_of(tessellating(Placement(prepared(scene), tessellation=8)), view((0, 0, 9)))
    assert len(open_edges(triangles)) == 0
    distances = KDTree(expanded(scene).meshes[0].positions).query(triangles["position"].reshape(-1, 3))[0]
    assert np.percentile(distances, 90) < 1e-3 and distances.max() < 0.02


def test_rates_follow_the_texels():
    sizes = even_sizes(QUADS, 5)
    heights = 0.5 + np.sin(40 * points_at(QUADS, *texel_places(sizes))[:, :1]) / 2
    layer = Displacement(texture_of(image_on(QUADS, sizes, np.uint16(65_535 * heights))), 0.05)
    renderer = tessellating(prepared(scene_of(QUADS, displacements=(layer,))), size=SIZE)
    x, y, _ = stream_of(renderer, view((0.5, 1, 1.5), (0.5, 0, -0.5)))["position"].mean(axis=1).T
    assert np.abs(y - 0.025 - 0.025 * np.sin(40 * x)).max() < 0.006


def test_directions_that_cannot_follow_a_pose_are_left_out():
    sizes = even_sizes(QUADS, 1)
    texture = texture_of(image_on(QUADS, sizes, noise(sizes)))
    moving = replace(QUADS, morphs=(Morph("a", QUADS.positions),))
    scene = prepared(scene_of(moving, normal_texture=texture, displacements=(Displacement(texture, is_vector=True),)))
    assert not (scene.materials[0].normal_texture or scene.materials[0].displacements)
    assert "deforms" in scene.warnings[0]
