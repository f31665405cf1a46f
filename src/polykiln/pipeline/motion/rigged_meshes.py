"""A level's piece of a moving part, as its node holds it: with that part's own joints and morph targets."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F32_2D, F64_2D, Array
from polykiln.core.mesh import Attribute, Mesh, Morph, Skin
from polykiln.geometry.compact import take_vertices
from polykiln.geometry.grouping import first_equal_rows, number_firsts
from polykiln.geometry.sampling import unit_rows
from polykiln.pipeline.flatten import Part
from polykiln.pipeline.motion.bones import Motion
from polykiln.pipeline.transforms import transformed


def in_own_rig(mesh: Mesh, part: Part, motion: Motion, mesh_from_working: F64_2D) -> Mesh:
    skin = None
    if part.skeleton is not None and mesh.skin:
        joints = (mesh.skin.joints - motion.first_bone(part.skeleton)) * (mesh.skin.weights > 0)
        skin = Skin(joints, mesh.skin.weights)
    targets = part.targets if mesh.morphs else ()
    morphs = tuple(Morph(each.name, mesh.morphs[each.slot].positions, None, each.default_weight) for each in targets)
    mesh = transformed(replace(mesh, skin=skin, morphs=morphs), mesh_from_working)
    if mesh.normals is None or not morphs:
        return mesh
    mesh = _with_a_vertex_for_each_normal(mesh, mesh.normals)
    before = _smooth_normals(mesh.positions, mesh.faces)
    turns = (_smooth_normals(mesh.positions + morph.positions, mesh.faces) - before for morph in mesh.morphs)
    return replace(
        mesh, morphs=tuple(replace(morph, normals=turn) for morph, turn in zip(mesh.morphs, turns, strict=True))
    )


def _with_a_vertex_for_each_normal(mesh: Mesh, normals: Attribute) -> Mesh:
    """The two sides of a hard edge turn differently. Those of a UV seam stay one."""
    kinds = first_equal_rows(normals.values)[normals.rows(mesh.faces)]
    corners = first_equal_rows(np.column_stack([mesh.faces.reshape(-1), kinds.reshape(-1)]))
    firsts = number_firsts(corners)
    return take_vertices(mesh, mesh.faces.reshape(-1)[firsts], corners.reshape(-1, 3))


def _smooth_normals(positions: F32_2D, faces: Array) -> F32_2D:
    a, b, c = positions[faces.T].astype(np.float64)
    sums = [np.bincount(faces.T.reshape(-1), np.tile(axis, 3), len(positions)) for axis in np.cross(b - a, c - a).T]
    return unit_rows(np.column_stack(sums)).astype(np.float32)
