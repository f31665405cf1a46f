"""A stream as a `Scene`: one mesh, and whole images."""

import functools
from dataclasses import replace
from pathlib import Path

import numpy as np

from polykiln.core.arrays import F32_1D, U8_3D
from polykiln.core.clusters import ClusteredModel
from polykiln.core.material import TILE_BORDER, TILE_SIDE, Image, Texture, TiledTexels
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map
from polykiln.core.scene import Node, Scene
from polykiln.core.warning_kinds import warning
from polykiln.formats.checks import check_size
from polykiln.formats.stream.looks import with_textures
from polykiln.formats.stream.reader import open_stream
from polykiln.geometry.compact import take_vertices
from polykiln.geometry.cuts import cut
from polykiln.geometry.grouping import first_equal_rows, number_firsts, take_rows
from polykiln.geometry.triangulate import as_polymesh

_NORMALS_LEFT_OUT = "Its normal map is in the model's own axes, and was left out. Its vertices' normals hold the same."


def read_stream(path: Path) -> Scene:
    """Its finest cut, which has the source's triangles."""
    return scene_of(open_stream(path), path.stem)


def scene_of(model: ClusteredModel, name: str, error: float | F32_1D = 0.0) -> Scene:
    """`error` picks the cut."""
    check_size(triangles=int(model.hierarchy.triangle_counts[model.hierarchy.depths == 0].sum()))
    mesh, warnings = _joined(cut(model, error)), []

    @functools.cache
    def whole(image: Image) -> Image:
        assert image.tiles
        return Image(image.name, pixels=finest_mip(image.tiles))

    def kept(_: str, texture: Texture) -> Texture | None:
        if texture.image.tiles and texture.image.tiles.holds_object_normals:
            warnings.append(warning("other", _NORMALS_LEFT_OUT))
            return None
        return replace(texture, image=whole(texture.image))

    materials = tuple(with_textures(material, kept) for material in model.materials)
    polygons = replace(as_polymesh(mesh), name=name)
    return Scene((Node(name, mesh=0),), (polygons,), materials, model.origin, warnings=tuple(warnings))


def finest_mip(tiles: TiledTexels) -> U8_3D:
    """With alpha only if some texel is not opaque."""
    across = tiles.side // TILE_SIDE
    pixels, inside = np.empty((across, TILE_SIDE, across, TILE_SIDE, 4), np.uint8), slice(TILE_BORDER, -TILE_BORDER)

    def place(at: tuple[int, ...]) -> None:
        pixels[at[0], :, at[1]] = tiles.read_tile(0, at[1], at[0])[inside, inside]

    parallel_map(place, np.ndindex(across, across))
    channels = 3 if pixels[..., 3].min() == 255 else 4
    return np.ascontiguousarray(pixels.reshape(tiles.side, tiles.side, 4)[:, :, :channels])


def _joined(mesh: Mesh) -> Mesh:
    """Each page has its own copy of the vertices on its border."""
    attributes = filter(None, (mesh.normals, mesh.tangents, *mesh.uv_sets, mesh.colors))
    firsts = first_equal_rows(np.hstack([mesh.positions, *(each.values for each in attributes)]))
    kept = number_firsts(firsts)
    return take_vertices(mesh, kept, take_rows(firsts, mesh.faces))
