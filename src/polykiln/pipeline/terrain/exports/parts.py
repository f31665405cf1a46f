"""Pieces of ground, each with a material, as one GLB."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import I32_2D, Array
from polykiln.core.material import Material
from polykiln.formats.gltf.builder import Builder
from polykiln.formats.gltf.vocabulary import INDEX_BUFFER, VERTEX_BUFFER
from polykiln.formats.gltf.write_materials import write_materials


@dataclass(frozen=True, eq=False)
class Part:
    faces: I32_2D
    attributes: dict[str, Array]  # by glTF's names
    material: Material


def glb_of(parts: Sequence[Part]) -> bytes:
    """One mesh, in one node with no transform."""
    builder, primitives = Builder(), []
    for number, part in enumerate(parts):
        attributes = {
            name: builder.add_accessor(rows, VERTEX_BUFFER, bounds=name == "POSITION")
            for name, rows in part.attributes.items()
        }
        is_small = len(part.attributes["POSITION"]) < 2**16
        indices = part.faces.astype(np.uint16) if is_small else part.faces.view(np.uint32)
        accessor = builder.add_accessor(indices.reshape(-1), INDEX_BUFFER)
        primitives.append({"attributes": attributes, "indices": accessor, "material": number})
    write_materials(builder, [part.material for part in parts], webp=False)
    mesh = builder.add("meshes", {"name": "terrain", "primitives": primitives})
    builder.json["scene"] = builder.add("scenes", {"nodes": [builder.add("nodes", {"name": "terrain", "mesh": mesh})]})
    return builder.finish()
