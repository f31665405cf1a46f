"""What must hold of any scene that a reader gives."""

import contextlib

import numpy as np

from polykiln.core.errors import PolykilnError
from polykiln.formats.writing import encode_scene


def check_scene(scene):
    for mesh in scene.meshes:
        assert mesh.positions.dtype == np.float32 and mesh.positions.shape[1] == 3 and mesh.corners.dtype == np.int32
        assert ((mesh.corners >= 0) & (mesh.corners < len(mesh.positions))).all()
        if mesh.face_starts is not None:
            assert (np.diff(mesh.face_starts) >= 3).all() and mesh.face_starts[-1] == len(mesh.corners)
        if mesh.material_ids is not None:
            assert len(mesh.material_ids) == mesh.face_count and (mesh.material_ids < len(scene.materials)).all()
        for attribute in filter(None, (mesh.normals, mesh.tangents, mesh.colors, *mesh.uv_sets)):
            rows = attribute.rows(mesh.corners)
            assert rows.shape == mesh.corners.shape and ((rows >= 0) & (rows < len(attribute.values))).all()
    for name in ("out.glb", "out.obj", "out.ply"):
        with contextlib.suppress(PolykilnError):  # a damaged image shows only when it is decoded
            assert encode_scene(scene, name)[name]
