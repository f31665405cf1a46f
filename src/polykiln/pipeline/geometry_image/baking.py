"""The cached stages of a geometry image, and what they measure."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.bake import Baked
from polykiln.compiler.geometry_image.joining import seam_strength
from polykiln.compiler.geometry_image.sampling import Effort, Grid
from polykiln.compiler.geometry_image.stage import Laid, bake_grid, lay_on_square
from polykiln.compiler.geometry_image.tile import Patch, bake_tile, choose_patch
from polykiln.core.material import Displacement, Image, Material, Texture, Wrap
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.formats.images import encode_png
from polykiln.geometry.closest import closest_points
from polykiln.geometry.displacing import DisplacedSurface
from polykiln.geometry.splitting import split_evenly
from polykiln.measure.distance import SurfaceDistance, sample_surface
from polykiln.pipeline.dressing.map_files import BakedAtlas, encode_maps, split_depths
from polykiln.pipeline.geometry_image.request import cells_of
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.loose_maps.composing import in_eight_bits
from polykiln.pipeline.options.loose_maps import MAP_FORMATS
from polykiln.pipeline.options.maps import MATERIAL_MAPS

# The error is measured on no more triangles than this.
_MOST_EXPANDED = 3_000_000
_POINTS_PER_TASK = 65_536


@dataclass(frozen=True)
class BakedGrid:
    """In the working frame."""

    mesh: Mesh
    atlas: BakedAtlas
    layer: Displacement  # its image is a PNG file
    side: int  # of that image
    subdivide: int  # at which `distance` holds
    distance: SurfaceDistance
    base_distance: SurfaceDistance
    seam_strength: float | None


def laid_out(graph: Graph) -> Keyed[Laid]:
    cells = cells_of(graph.options)

    def compute() -> Laid:
        source = graph.high_poly().for_baking
        with graph.stages.running("unwrap", "onto a square"):
            return lay_on_square(source, cells=cells)

    return graph.pull("square", (graph.source_key, cells), compute, ("unwrap",))


def patch_of(graph: Graph) -> Keyed[Patch]:
    def compute() -> Patch:
        source = graph.high_poly().for_baking
        with graph.stages.running("unwrap", "onto a tile"):
            return choose_patch(source)

    return graph.pull("patch", (graph.source_key,), compute, ("unwrap",))


def baked_grid(graph: Graph, flat: Keyed[Laid] | Keyed[Patch]) -> Keyed[BakedGrid]:
    options, size, maps, layout = graph.options, graph.texture_size, graph.plan.maps, flat.value
    may_be_constant = () if options.maps else ("roughness", "metallic", "emissive")
    is_deep, cells = MAP_FORMATS[options.map_format].dtype in ("uint16", "float32"), cells_of(options)

    def compute() -> BakedGrid:
        source = graph.high_poly().for_baking
        with graph.stages.running("bake") as progress:
            effort = Effort(options.device, options.occlusion_rays, progress)
            if isinstance(layout, Laid):
                grid = bake_grid(source, layout, size=size, maps=maps, effort=effort)
            else:
                grid = bake_tile(source, layout, cells=cells, size=size, maps=maps, effort=effort)
        with graph.stages.running("encode"):
            baked, deep = split_depths(grid.baked) if is_deep else (_in_eight_bits(grid.baked), {})
            atlas = replace(encode_maps(baked, may_be_constant=may_be_constant), deep_images=deep)
            wrap: Wrap = "repeat" if options.tileable else "clamp"
            texture = Texture(Image("displacement", encoded=encode_png(grid.displacement)), wrap=(wrap, wrap))
            layer = Displacement(texture, grid.scale, grid.bias, is_vector=grid.displacement.shape[2] == 3)
        with graph.stages.running("levels", "error"):
            subdivide = min(grid.rate.bit_length() - 1, int(math.log(_MOST_EXPANDED / len(grid.mesh.faces), 4)))
            fine, base = map(_measure(graph), (_expanded(grid, layer, 1 << subdivide), grid.mesh))
            seams = _strongest_seam(replace(grid, baked=baked), layout) if isinstance(layout, Patch) else None
            return BakedGrid(grid.mesh, atlas, layer, len(grid.displacement), subdivide, fine, base, seams)

    inputs = (
        flat.key,
        cells,
        size,
        maps,
        options.device,
        options.occlusion_rays,
        may_be_constant,
        is_deep,
        options.id_by,
    )
    return graph.pull("grid", inputs, compute, ("bake", "encode", "levels"), lambda made: not made.atlas.warnings)


def _in_eight_bits(baked: Baked) -> Baked:
    narrow = {name: in_eight_bits(name, pixels) for name, pixels in baked.maps.items() if name in MATERIAL_MAPS}
    return replace(baked, maps=baked.maps | narrow)


def _expanded(grid: Grid, layer: Displacement, segments: int) -> Mesh:
    surface = DisplacedSurface(grid.mesh, [Material(displacements=(layer,))], lambda _: grid.displacement)
    split = split_evenly(surface.owners, segments)
    points = parallel_map(
        lambda span: surface.own_points(split.faces[slice(*span)], split.weights(slice(*span))).astype(np.float32),
        ranges(len(split.faces), _POINTS_PER_TASK),
    )
    return Mesh(positions=np.concatenate(points), faces=split.triangles)


def _measure(graph: Graph) -> Callable[[Mesh], SurfaceDistance]:
    """A tile is only a part of its source, so it is measured one way."""

    def to_source(mesh: Mesh) -> SurfaceDistance:
        found = closest_points(graph.high_poly().bvh, sample_surface(mesh.positions, mesh.faces)).distances
        figures = found.mean(), np.sqrt(np.mean(found**2)), np.percentile(found, 99), found.max()
        return SurfaceDistance(*map(float, figures))

    return to_source if graph.options.tileable else graph.high_poly().distance_to


def _strongest_seam(grid: Grid, patch: Patch) -> float:
    images = [grid.displacement, *grid.baked.maps.values()]
    return max(
        seam_strength(image.swapaxes(0, axis), int(share * len(image)))
        for image in images
        for axis, share in enumerate(patch.overlaps)
    )
