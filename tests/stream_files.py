"""Pages and stream files that owe nothing to the builder."""

import numpy as np

from polykiln.core.clusters import NO_PAGE, Hierarchy, Page
from polykiln.core.material import TILE_BORDER, TILE_SIDE, Image, Material, Texture, TiledTexels
from polykiln.formats.stream import StreamWriter, encode_page

STEP = 2.0**-6


def page_of(positions, triangles, *, sizes=None, ancestors=None, sources=None, materials=None, **attributes):
    sizes = np.array([len(triangles)] if sizes is None else sizes, np.int32)
    return Page(
        np.array(positions, np.float32),
        attributes.pop("normals", np.tile(np.float32([0, 0, 1]), (len(positions), 1))),
        np.array(range(len(positions)) if ancestors is None else ancestors, np.uint16),
        np.array(triangles, np.uint16),
        sizes,
        np.array([0] * len(sizes) if materials is None else materials, np.int32),
        np.array([NO_PAGE] * len(sizes) if sources is None else sources, np.int32),
        **attributes,
    )


def square_pages():
    """A root of two triangles, and the fan of four that it was simplified from. Their UVs are their x and y."""
    corners = np.float32([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0.5, 0.5, 0.25]])
    fan = [[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]]
    return [
        page_of(corners[:4], [[0, 1, 2], [0, 2, 3]], sources=[1], uvs=corners[:4, :2]),
        page_of(corners, fan, sizes=[3, 1], ancestors=[0, 1, 2, 3, 0], uvs=corners[:, :2]),
    ]


def square_hierarchy():
    spheres = np.float32([[0.5, 0.5, 0, 1]] * 2)
    counts = [np.int32(each) for each in ([1, 0], [0, 0, 1], [0], [4, 5], [2, 4], [1, 2])]
    return Hierarchy(np.float32([np.inf, 0.25]), np.float32([np.inf, 0.125]), spheres, spheres, *counts)


def numbered_tile(mip, column, row):
    return np.full((TILE_SIDE + 2 * TILE_BORDER,) * 2 + (4,), (50 * mip, 100 * column, 100 * row, 255), np.uint8)


def painted_material():
    image = Image("paint", tiles=TiledTexels(2 * TILE_SIDE, numbered_tile))
    texture = Texture(image, wrap=("clamp", "mirror"), nearest=True, offset=(0.5, 0), rotation=1.5, scale=(2, 3))
    return Material("Paint", (0.5, 0.25, 1, 1), texture, alpha_mode="mask", double_sided=False)


def write_square(path, *, pages=None, materials=None):
    pages = pages or square_pages()
    with path.open("wb") as file:
        writer = StreamWriter(file)
        handles = [writer.add(encode_page(page, STEP)) for page in pages[::-1]][::-1]
        sources, box = [page.cluster_sources for page in pages], np.array([[0, 0, 0], [1, 1, 0.25]])
        materials = materials or [painted_material()]
        writer.finish(square_hierarchy(), handles, sources, {"uvs"}, materials, box, np.array([5e5, 0, 0.125]))
    return path
