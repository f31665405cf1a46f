"""Copies of a node's mesh, as `EXT_mesh_gpu_instancing` holds them."""

from collections.abc import Mapping

import numpy as np

from polykiln.core.arrays import F64_3D, Array
from polykiln.formats.gltf.builder import Builder
from polykiln.formats.gltf.read_nodes import INSTANCING_EXTENSION

InstanceAttributes = Mapping[str, Array]


def transform_attributes(node_from_copies: F64_3D) -> dict[str, Array]:
    """Each matrix scales evenly, turns and moves."""
    from scipy.spatial.transform import Rotation

    scales = np.linalg.norm(node_from_copies[:, :3, 0], axis=1)
    return {
        "TRANSLATION": node_from_copies[:, :3, 3],
        "ROTATION": Rotation.from_matrix(node_from_copies[:, :3, :3] / scales[:, None, None]).as_quat(),
        "SCALE": np.repeat(scales[:, None], 3, axis=1),
    }


def write_instances(builder: Builder, instances: Mapping[int, InstanceAttributes]) -> None:
    """By node, each of which holds its own mesh. Floats are the one type that every importer passes on."""
    for node, attributes in instances.items():
        accessors = {name: builder.add_accessor(rows.astype(np.float32)) for name, rows in attributes.items()}
        builder.extend(builder.json["nodes"][node], INSTANCING_EXTENSION, {"attributes": accessors})
