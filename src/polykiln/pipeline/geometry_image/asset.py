"""A geometry image as a chain of one level, which is then written like any other."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from polykiln.compiler.geometry_image.stage import Laid
from polykiln.compiler.geometry_image.tile import OVERHANG_SHARE, Patch
from polykiln.core.arrays import F32_2D
from polykiln.core.material import Displacement, Material, Texture
from polykiln.core.mesh import Mesh, Shell
from polykiln.core.warning_kinds import warning
from polykiln.geometry.sampling import face_areas
from polykiln.pipeline.atlases import Atlased, Page
from polykiln.pipeline.chain import Chain
from polykiln.pipeline.delivery import Delivered, deliver
from polykiln.pipeline.dressing.looks import Look
from polykiln.pipeline.finished import Finished, finish_chain
from polykiln.pipeline.geometry_image.baking import BakedGrid, baked_grid, laid_out, patch_of
from polykiln.pipeline.geometry_image.request import cells_of, graph_of, not_applied
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.lengths import in_units
from polykiln.pipeline.levels import Level, bare
from polykiln.pipeline.options import Options
from polykiln.pipeline.shape_stages import collision_of

# Less than this is within the noise of the estimate.
_NOTABLE_SHARE = 0.005
# Beyond this stretch, the texels are so uneven that another form would serve better.
_POOR_STRETCH = 3.0
# A join this much sharper than its surroundings can be picked out by eye.
_VISIBLE_SEAM = 1.5


@dataclass(frozen=True)
class GeometryImage:
    finished: Finished
    delivered: Delivered
    described: dict[str, Any]  # for the report


def build_geometry_image(graph_for: Callable[[Options], Graph], asked: Options, name: str) -> GeometryImage:
    graph = graph_of(graph_for, asked)
    flat = patch_of(graph) if asked.tileable else laid_out(graph)
    made = baked_grid(graph, flat)
    grid, diagonal = made.value, graph.placement(made.value.mesh).diagonal
    image = replace(grid.layer.texture.image, name=f"{name}.displacement")
    scale, bias = grid.layer.scale * diagonal, grid.layer.bias * diagonal
    layer = replace(grid.layer, texture=replace(grid.layer.texture, image=image), scale=scale, bias=bias)

    finished = finish_chain(graph, _chain(graph, made, name, diagonal), name, asked)
    materials = tuple(_displaced(material, layer) for material in finished.scene.materials)
    finished = replace(finished, scene=replace(finished.scene, materials=materials))
    delivered = deliver(finished)
    # A tile is for other meshes too, and formats other than glTF have no place for it.
    file = f"{image.name}.png" if asked.tileable or asked.formats != ("glb",) else None
    files = delivered.files | ({file: image.encoded} if file and image.encoded else {})
    warnings = (*delivered.warnings, *not_applied(asked), *_losses(flat.value, grid))
    described = {
        "cells": cells_of(asked),
        "displacement": {
            "type": "vector" if layer.is_vector else "height",
            "size": grid.side,
            "scale": scale,
            "bias": bias,
            "file": file,
        },
        "subdivide": grid.subdivide,
        "surface_distance": in_units(grid.distance, diagonal),
        "square": _describe_square(flat.value) if isinstance(flat.value, Laid) else None,
        "tile": _describe_tile(flat.value, grid, diagonal) if isinstance(flat.value, Patch) else None,
    }
    return GeometryImage(finished, replace(delivered, files=files, warnings=warnings), described)


def _chain(graph: Graph, made: Keyed[BakedGrid], name: str, diagonal: float) -> Chain:
    grid, size = made.value, graph.texture_size
    piece = np.bincount(graph.source.mesh.part_ids).argmax()
    # Of unit length in the output, so that the scale and the bias hold on any other mesh.
    shell = Shell(_vertex_normals(grid.mesh) / np.float32(diagonal))
    mesh = replace(grid.mesh, part_ids=np.full(len(grid.mesh.faces), piece, np.int32))
    shape, mesh = Keyed(made.key, bare(mesh)), replace(mesh, shell=shell)
    density = size / math.sqrt(max(float(face_areas(mesh.positions, mesh.faces).sum()), 1e-12))
    look = Look(name, "baked", (), Atlased(mesh, (Page("", size, 1, 1.0, density),), ()), (grid.atlas,))
    level = Level(mesh, grid.base_distance)
    return Chain(shape, [level], [mesh], [look], [None], None, collision_of(graph, shape), None, None)


def _vertex_normals(mesh: Mesh) -> F32_2D:
    assert mesh.normals
    result = np.zeros_like(mesh.positions)
    result[mesh.faces] = mesh.normals.values[mesh.normals.rows(mesh.faces)]
    return result


def _displaced(material: Material, layer: Displacement) -> Material:
    """Every map wraps as the displacement does."""
    slots = {field.name: getattr(material, field.name) for field in fields(material)}
    wrapped: dict[str, Any] = {
        slot: replace(texture, wrap=layer.texture.wrap)
        for slot, texture in slots.items()
        if isinstance(texture, Texture)
    }
    return replace(material, displacements=(layer,), **wrapped)


def _describe_square(laid: Laid) -> dict[str, Any]:
    return {
        "stretch": laid.stretch,
        "flipped_triangles": laid.flipped_triangles,
        "wrapped": laid.repairs.is_wrapped,
        "holes_filled": laid.repairs.holes_filled,
        "handles_closed": laid.repairs.handles_closed,
        "left_out_share": laid.repairs.left_out_share,
    }


def _describe_tile(patch: Patch, grid: BakedGrid, diagonal: float) -> dict[str, Any]:
    return {
        "width": patch.tile.width * diagonal,
        "height": patch.tile.height * diagonal,
        "joined_across": patch.periods[1] < 1,
        "joined_down": patch.periods[0] < 1,
        "overhang_share": patch.overhang_share,
        "seam_strength": grid.seam_strength,
    }


def _losses(flat: Laid | Patch, grid: BakedGrid) -> Iterator[str]:
    if isinstance(flat, Patch):
        if grid.seam_strength and grid.seam_strength > _VISIBLE_SEAM:
            sharper = f"The join is {grid.seam_strength:.1f} times as sharp as the rest of the tile, and may show"
            yield warning("atlas", f"{sharper}. A larger piece of wall gives more places to join it.")
        if flat.overhang_share > OVERHANG_SHARE and flat.front is None:
            cause = "No one surface covers the wall, so the tile holds heights"
            yield warning("dropped", f"{cause}, and the {flat.overhang_share:.1%} of it under overhangs is lost.")
        return
    repairs = flat.repairs
    if repairs.is_wrapped:
        yield warning("dropped", "The source is not one surface, so its parts were fused under one closed skin.")
    if repairs.left_out_share > _NOTABLE_SHARE:
        lost = f"{repairs.left_out_share:.1%} of what can be seen lies apart from the largest piece"
        yield warning("dropped", f"A geometry image is one surface: {lost}, and was left out.")
    if repairs.lacks_room:
        closed = f"Holes filled: {repairs.holes_filled}; handles closed: {repairs.handles_closed}"
        yield warning("budget", f"The grid has no room for every cut. {closed}. Raise --triangles to keep more.")
    if flat.stretch > _POOR_STRETCH:
        yield warning("atlas", f"On one square it stretches {flat.stretch:.1f} times. --as displaced would be sharper.")
