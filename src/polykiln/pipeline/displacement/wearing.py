"""Gives LOD0 its displacement, and says what that costs and achieves."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polykiln.core.material import Displacement, Material
from polykiln.core.mesh import Mesh
from polykiln.core.warning_kinds import warning
from polykiln.formats.glb_writer import LevelSize
from polykiln.pipeline.displacement.stages import MeasuredDisplacement
from polykiln.pipeline.graph import Graph
from polykiln.pipeline.lengths import in_units

# As the renderer holds them: its vertices and indices, with what the tessellator keeps for each.
_VERTEX_BYTES, _TRIANGLE_BYTES, _PATTERN_BYTES, _VECTOR_BYTES = 48 + 20, 12 + 80, 180, 6


def with_displacement(
    made: MeasuredDisplacement | None, meshes: Sequence[Mesh], materials: Sequence[Material], graph: Graph
) -> tuple[list[Mesh], list[Material]]:
    """LOD0's materials get displaced copies, so that the lower levels can keep the plain ones."""
    # What the source's own materials hold is of no use without the source's own directions.
    stale = [material.displacements for material in graph.source.materials if material.displacements]
    materials = [replace(each, displacements=()) if each.displacements in stale else each for each in materials]
    if made is None:
        return list(meshes), materials
    (finest, *lower), base = meshes, made.displaced.mesh
    pairs, ids = np.unique(np.column_stack([base.material_ids, finest.material_ids]), axis=0, return_inverse=True)
    layers: dict[int, Displacement] = {}
    displaced = []
    for number, plain in pairs.tolist():
        material, stored = materials[plain], made.displaced.maps[number]
        name = f"{material.name}.{'vectors' if stored.uv_set else 'heights'}"
        layer = layers.setdefault(number, stored.layer(name))
        displaced.append(replace(material, name=name, displacements=(layer,)))
    finest = replace(
        finest,
        material_ids=ids.astype(np.int32),
        uv_sets=(*finest.uv_sets, *base.uv_sets[1:]),
        shell=base.shell,
        patches=base.patches,
    )
    kept = np.unique(np.concatenate([ids[:0], *(mesh.material_ids for mesh in lower)]))
    renumbered = [(len(pairs) + np.searchsorted(kept, mesh.material_ids)).astype(np.int32) for mesh in lower]
    lower = [replace(mesh, material_ids=own) for mesh, own in zip(lower, renumbered, strict=True)]
    return [finest, *lower], [*displaced, *(materials[number] for number in kept)]


def displacement_warnings(graph: Graph) -> Iterator[str]:
    if any(material.displacements for material in graph.source.materials):
        advice = "To build from it, add --subdivide"
        yield warning("dropped", f"The source's displacement was dropped. {advice}.")
    if graph.options.as_ != "displaced" or graph.is_preview:
        return
    if graph.plan.keeps_triangles:
        reason = "The source is within the budget, so there is no detail to displace"
        yield warning("ignored", f"{reason}, and --as displaced had no effect. Lower --triangles.")
        return
    if "glb" not in graph.options.formats:
        yield warning(
            "dropped", "Only a GLB holds displacement, so these files have the base alone. Add glb to --format."
        )
    if graph.options.lightmap_size:
        yield warning("dropped", "The lightmap takes the UV set that vectors need, so overhangs get heights alone.")


def describe_displacement(made: MeasuredDisplacement, size: LevelSize, diagonal: float) -> dict[str, Any]:
    maps, patches = made.displaced.maps, made.displaced.mesh.patches
    assert patches is not None
    heights = [len(each.pixels) for each in maps if each.pixels.shape[2] == 1]
    vectors = next((len(each.pixels) for each in maps if each.pixels.shape[2] == 3), None)
    base = size.vertices * _VERTEX_BYTES + size.triangles * _TRIANGLE_BYTES + len(patches.patterns) * _PATTERN_BYTES
    return {
        "height_sizes": heights,
        "vector_size": vectors,
        "vector_triangles": len(made.displaced.overhangs.faces),
        "patterns": len(patches.patterns),
        "base_gpu_bytes": base,
        "map_gpu_bytes": sum(2 * side**2 for side in heights) + _VECTOR_BYTES * (vectors or 0) ** 2,
        "subdivide": made.level,
        "surface_distance": in_units(made.distance, diagonal),
    }
