"""A scene as a hierarchy of clusters in memory, which is how the renderer draws what it instances."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polykiln.compiler.clean import clean
from polykiln.compiler.cluster.frontier import Frontier
from polykiln.compiler.cluster.numbering import numbered
from polykiln.compiler.cluster.stage import coarsen
from polykiln.compiler.cluster.vertices import vertex_rows
from polykiln.core.arrays import F64_1D
from polykiln.core.clusters import ClusteredModel
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.scene import Scene
from polykiln.geometry.bvh import bounds_of
from polykiln.pipeline.flatten import Flattened, flatten
from polykiln.pipeline.stored_levels import split_levels
from polykiln.pipeline.stream.attributes import columns_for, with_needed_tangents
from polykiln.pipeline.stream.foliage import foliage_of, with_plain_coverage
from polykiln.pipeline.stream.impostors import impostor_frames
from polykiln.pipeline.stream.whole import whole_mesh
from polykiln.pipeline.transforms import transformed

# As a share of the diagonal: a few float32 steps.
_LEAST_ERROR = 1e-6
# A level with more of its faces in foliage or cut-outs gets no hierarchy, if another level takes over from it.
_LEAFY_SHARE = 0.3


def clustered_levels(scene: Scene, *, is_plant: bool = False) -> tuple[ClusteredModel, ...]:
    """One for each of its levels of detail, finest first. A plant ends at some distance, so its last may be whole."""
    *levels, last = _levels(scene)
    impostor = impostor_frames(last) if levels else None
    # Levels share these textures.
    plain_coverage = functools.cache(lambda number: with_plain_coverage(scene.materials[number]))

    def model_of(level: Scene) -> ClusteredModel:
        flat = flatten(replace(level, origin=np.zeros(3)))
        foliage, materials = foliage_of(flat.mesh, flat.materials, is_plant=is_plant), list(flat.materials)
        counts = np.bincount(flat.mesh.material_ids, minlength=len(materials))
        for number, material in enumerate(flat.materials):
            if number in foliage and material.base_color_texture:
                materials[number] = plain_coverage(number)
            elif (foliage or impostor) and not counts[number]:  # or its textures would be uploaded all the same
                materials[number] = Material()
        leafy = sum(counts[at] for at, each in enumerate(materials) if at in foliage or each.alpha_mode != "opaque")
        is_whole = (is_plant or level is not last) and leafy > _LEAFY_SHARE * counts.sum()
        paged = whole_mesh if is_whole else clustered_mesh
        return replace(paged(_cleaned(flat, level), materials, level.origin), foliage=foliage)

    if not impostor:
        return tuple(map(model_of, [*levels, last]))
    models, (frames, material) = tuple(map(model_of, levels)), impostor
    cards = _cleaned(flatten(replace(last, origin=np.zeros(3))), last)
    paged_cards = whole_mesh(replace(cards, material_ids=np.zeros_like(cards.material_ids)), [material], last.origin)
    return *models, replace(paged_cards, impostor=frames, foliage=frozenset([0] if models[0].foliage else []))


def clustered_mesh(mesh: Mesh, materials: Sequence[Material], origin: F64_1D | None = None) -> ClusteredModel:
    """The mesh must be finite, and have normals."""
    columns = columns_for(mesh, materials)
    frontier = Frontier.of_source(*vertex_rows(mesh, columns.names))
    if len(frontier.triangles) == 0:
        raise PolykilnError("no face has three different corners, so there is no surface. Export the model again.")
    box = np.array(bounds_of(mesh.positions), np.float32)
    least_error = _LEAST_ERROR * float(np.linalg.norm(box[1] - box[0].astype(np.float64)))
    made = coarsen(frontier, columns, lambda page: page, least_error=least_error).pages
    hierarchy, order, sources = numbered([record for record, _ in made])
    pages = [replace(made[index][1], cluster_sources=own) for index, own in zip(order, sources, strict=True)]
    origin = np.zeros(3) if origin is None else origin
    return ClusteredModel(hierarchy, pages.__getitem__, frozenset(columns.names), tuple(materials), box, origin)


def _levels(scene: Scene) -> list[Scene]:
    def has_faces(level: Scene) -> bool:
        return any(node.mesh is not None and level.meshes[node.mesh].triangle_count for node in level.nodes)

    if not has_faces(scene):
        raise PolykilnError("it has no faces to draw.")
    return list(filter(has_faces, split_levels(scene).values()))


def _cleaned(flat: Flattened, scene: Scene) -> Mesh:
    cleaned = clean(flat.mesh, flat.materials, crease_angle_deg=scene.crease_angle_deg).mesh
    mesh = transformed(cleaned, flat.layout.frame.scene_from_working)
    return with_needed_tangents(mesh, flat.materials)
