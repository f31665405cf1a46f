"""`--wrinkles`: a height map in the source's UVs, as a layer that shows where a pose compresses the cage."""

from dataclasses import replace

import numpy as np

from polykiln.compiler.displace.texels import stored
from polykiln.compiler.subdiv.heights import carried_map
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Displacement, Image, Texture
from polykiln.formats.images import decode_image
from polykiln.pipeline.displacement.stages import height_size
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.options.forms import DEFAULT_WRINKLE_DEPTH
from polykiln.pipeline.subdiv.cage_stages import Made
from polykiln.pipeline.subdiv.surface_stages import Relief, sounder_of


def with_wrinkles(graph: Graph, made: Keyed[Made], relief: Relief) -> Relief:
    """They replace any that the source has."""
    if graph.options.wrinkles is None:
        return relief
    by_page = graph.pull("wrinkles", (made.key, graph.texture_size), lambda: _layers(graph, made), ("displace",)).value
    asked = graph.options.wrinkle_depth or DEFAULT_WRINKLE_DEPTH
    depth = asked.amount / (1.0 if asked.is_share else graph.placement(graph.source.mesh).diagonal)
    deep = [replace(each, scale=each.scale * depth, bias=each.bias * depth) for each in by_page]
    pages = np.zeros_like(relief.layer_ids) if made.value.has_source_uvs else made.value.cage.material_ids
    pairs, ids = np.unique(np.column_stack([relief.layer_ids, np.asarray(pages)]), axis=0, return_inverse=True)
    layers = ((*(each for each in relief.layers[own] if not each.tension), deep[page]) for own, page in pairs.tolist())
    return replace(relief, layer_ids=ids.astype(np.int32), layers=tuple(layers))


def _layers(graph: Graph, made: Keyed[Made]) -> list[Displacement]:
    """For a depth of 1. The map's median moves nothing, so its background may be black, grey or white."""
    path = graph.options.wrinkles
    assert path is not None
    if not graph.source.mesh.uv_sets:
        raise PolykilnError("it has no UVs for --wrinkles to lie on. Export it again with its UVs.")
    values = np.nan_to_num(
        decode_image(Image(str(path), path.read_bytes()), keeps_floats=True)[:, :, :1].astype(np.float32)
    )
    if np.ptp(values) == 0:
        raise PolykilnError(f"{path} is one flat colour, so it holds no wrinkles. Give a height map.")
    whole = stored((values - np.median(values)) / np.ptp(values), 0)
    texture = Texture(Image("wrinkles", pixels=whole.pixels))
    if made.value.has_source_uvs:
        return [Displacement(texture, whole.scale, whole.bias, tension="compression")]
    sounder, sizes = sounder_of(graph, made), [height_size(page.size) for page in made.value.pages]
    with graph.stages.running("displace", "wrinkles"):
        maps = [carried_map(sounder, atlas, size, texture, whole.pixels) for atlas, size in enumerate(sizes)]
    return [
        replace(
            each.layer("wrinkles"),
            scale=each.scale * whole.scale,
            bias=each.bias * whole.scale + whole.bias,
            tension="compression",
        )
        for each in maps
    ]
