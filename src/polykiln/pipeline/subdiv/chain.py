"""The order of a build of `--as subdiv`, as far as it differs from any other."""

from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.subdiv.surface import as_fans
from polykiln.core.mesh import Mesh, PolyMesh
from polykiln.core.parallel import Background
from polykiln.pipeline.atlases import Atlased
from polykiln.pipeline.dressing.dress import texture_slots
from polykiln.pipeline.dressing.looks import Look, shared_look
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.levels import bare
from polykiln.pipeline.map_stages import baked
from polykiln.pipeline.subdiv.cage_stages import cage_with_uvs, start_in, weighted_cage
from polykiln.pipeline.subdiv.surface_stages import Errors, Relief, bake_target, errors_of, relief_of, stand_in_of
from polykiln.pipeline.subdiv.wrinkles import with_wrinkles


@dataclass(frozen=True)
class Subdivided:
    cage: PolyMesh  # in the working frame, with the material ids of LOD0's look
    method: str
    relief: Relief
    errors: Errors

    def as_level(self) -> Mesh:
        """So that it is dressed and placed as a level is."""
        return as_fans(self.cage)


class SubdivBuild:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._made = graph, cage_with_uvs(graph)
        self._relief = relief_of(graph, self._made)
        self._errors = Background(lambda: errors_of(graph, self._made, self._relief))
        self.finest: Keyed[Mesh] = stand_in_of(graph, self._made, self._relief)
        self.shape = Keyed(self.finest.key, bare(self.finest.value))

    def look(self, name: str) -> Look:
        graph = self._graph
        target = bake_target(graph, self._made) if graph.plan.maps else None
        return self._with_added_maps(name, target) if graph.plan.look == "source" else shared_look(graph, name, target)

    def _with_added_maps(self, name: str, target: Keyed[Atlased] | None) -> Look:
        """They lie on the artist's own UVs, and fill only the slots that are empty."""
        graph, start = self._graph, start_in(self._graph)
        materials = list(graph.source.materials)
        for page, own in enumerate(target.value.pages if target else ()):
            assert target and start.cage and start.cage.material_ids is not None
            atlas = baked(graph, 0, target, page, graph.plan.maps)
            slots = texture_slots(atlas, ".".join(filter(None, (name, own.label))))
            for index in np.unique(start.cage.material_ids[start.pages == page]).tolist():
                empty = {slot: texture for slot, texture in slots.items() if not getattr(materials[index], slot)}
                materials[index] = replace(materials[index], **empty)
        return Look(name, "source", materials)

    def result(self) -> Subdivided:
        graph, made = self._graph, self._made
        relief = with_wrinkles(graph, made, self._relief.value)
        return Subdivided(weighted_cage(graph, made), made.value.method, relief, self._errors.result())
