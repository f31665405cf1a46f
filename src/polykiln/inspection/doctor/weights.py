"""Skin weights, as the file stores them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import I32_1D, Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.grouping import first_equal_rows
from polykiln.geometry.sampling import face_normals
from polykiln.geometry.union_find import lowest_connected
from polykiln.inspection.doctor.findings import Finding, Stage
from polykiln.inspection.doctor.level import Edges, Level, marks

# Four weights that were each rounded to 8 bits are off by less.
_SUM_TOLERANCE = 0.01
_TORN_WEIGHT, _FELT_WEIGHT = 0.05, 0.05
# Faces that fold back on each other are closed lips or eyelids, which are meant to part.
_LIP_COSINE = -0.5
# A patch of a joint's weights is astray this far, in diagonals, from the bulk of them, if it is this small beside it.
_STRAY_DISTANCE, _STRAY_SHARE = 0.15, 0.25


@dataclass(frozen=True)
class SkinnedPart:
    mesh: Mesh  # in its bind pose, with its skin
    faces: I32_1D  # the level's face for each of the mesh's
    joint_names: Sequence[str]


def check_weights(level: Level, part: SkinnedPart) -> Iterator[Finding]:
    mesh, skin = part.mesh, part.mesh.skin
    assert skin
    used = np.zeros(len(mesh.positions), np.bool_)
    used[mesh.faces] = True
    totals = np.ones(len(used)) if skin.stored_totals is None else skin.stored_totals

    def finding(code: str, badness: Array, fault: str, stage: Stage, fix: str) -> Finding:
        count = np.count_nonzero(badness)
        involved = (badness[mesh.faces] > 0).any(axis=1)
        faces, worst = part.faces[involved], badness[mesh.faces[involved]].max(axis=1).argmax()
        return Finding(
            code=code,
            fault=f"{count:,} {'vertices have' if count > 1 else 'vertex has'} {fault}.",
            size=float(count),
            unit="vertices",
            place=level.place(faces[worst]),
            stage=stage,
            fix=fix,
            faces=faces,
            points=marks(level.centers(faces)),
        )

    if (invalid := used & np.isnan(totals)).any():
        fault = "weights that are negative or not numbers"
        yield finding("weights-invalid", invalid, fault, "export", "Clean and normalise the weights, and export again.")
    if (missing := used & (totals == 0)).any():
        fault = "no weight, and will stay behind or collapse to the origin"
        yield finding("weights-missing", missing, fault, "source", "Paint them, or copy their neighbours' weights.")
    if (off := used & (totals > 0) & (np.abs(totals - 1) > _SUM_TOLERANCE)).any():
        fault = f"weights that sum to between {totals[off].min():.2f} and {totals[off].max():.2f}, instead of 1"
        fix = "Normalise the weights after limiting or rounding them, and export again."
        yield finding("weights-unnormalised", np.where(off, np.abs(totals - 1), 0), fault, "export", fix)
    sound = used & ~invalid & ~missing & ~off
    welded = first_equal_rows(mesh.positions)
    strays, joints = _strays(mesh, welded, sound)
    if strays.any():
        name = part.joint_names[joints[strays.argmax()]]
        fault = f"up to {strays.max():.0%} weight on a far joint, such as '{name}', which pulls a spike when it moves"
        yield finding("weights-stray", strays, fault, "source", "Remove those weights, and normalise the rest.")
    if (tears := _tears(mesh, welded, sound & (strays == 0))).any():
        fault = f"weights up to {tears.max():.0%} apart from a copy's across a seam, so the skin tears there"
        yield finding("weights-torn", tears, fault, "source", "Weld before skinning, or give the copies equal weights.")


def _tears(mesh: Mesh, welded: I32_1D, sound: Array) -> Array:
    """Per vertex: the share of its weight that a copy across an edge gives to other joints."""
    assert mesh.skin
    edges = Edges.of(welded[mesh.faces], len(welded))
    normals = face_normals(mesh.positions, mesh.faces)
    joined = np.vecdot(*normals[edges.faces.T]) > _LIP_COSINE
    pairs = mesh.faces.ravel()[np.stack([edges.here[joined], edges.there[joined]], axis=2)].reshape(-1, 2)
    pairs = pairs[(pairs[:, 0] != pairs[:, 1]) & sound[pairs].all(axis=1)]
    joints = np.hstack(list(mesh.skin.joints[pairs.T]))
    signed = np.hstack([mesh.skin.weights[pairs[:, 0]], -mesh.skin.weights[pairs[:, 1]]])
    differences = np.zeros(len(pairs))
    for column in joints.T:
        same = joints == column[:, None]
        differences += np.abs((signed * same).sum(axis=1)) / same.sum(axis=1) / 2
    tears = np.zeros(len(welded))
    np.maximum.at(tears, pairs, (differences * (differences > _TORN_WEIGHT))[:, None])
    return tears


def _strays(mesh: Mesh, welded: I32_1D, sound: Array) -> tuple[Array, Array]:
    """Per vertex: its weight on a joint in a small patch far from where else that joint is felt, and the joint."""
    from scipy.spatial import KDTree

    assert mesh.skin
    strays, stray_joints = np.zeros(len(welded)), np.zeros(len(welded), np.int32)
    vertices, slots = np.nonzero((mesh.skin.weights > _FELT_WEIGHT) & sound[:, None])
    joints, weights = mesh.skin.joints[vertices, slots], mesh.skin.weights[vertices, slots]
    shells = lowest_connected(welded[mesh.faces], len(welded))[welded]
    links = welded[mesh.faces[:, [0, 1, 1, 2, 2, 0]]].reshape(-1, 2)
    diagonal = np.linalg.norm(np.ptp(mesh.positions[sound], axis=0)) if sound.any() else 0
    for joint in np.unique(joints):
        own, shares = vertices[joints == joint], weights[joints == joint]
        felt = np.zeros(len(welded), np.bool_)
        felt[welded[own]] = True
        patches = lowest_connected(links[felt[links[:, 0]] & felt[links[:, 1]]], len(welded))[welded[own]]
        sizes = np.bincount(patches, shares)
        is_small = sizes[patches] < _STRAY_SHARE * sizes.max()
        # A loose piece that follows the joint as a whole is a prop or a button.
        suspects = np.flatnonzero(is_small & np.isin(shells[own], shells[sound & ~felt[welded]]))
        if len(suspects):
            held = np.zeros(len(welded))
            held[welded] = (mesh.skin.weights * (mesh.skin.joints == joint)).sum(axis=1)
            held[welded[own]] = shares
            bulk = _felt_points(mesh, links, held, welded[own[~is_small]])[0]
            points, owners = _felt_points(mesh, links, held, welded[own[suspects]])
            patch_of = np.zeros(len(welded), np.int32)
            patch_of[welded[own]] = patches
            gaps = np.full(len(sizes), np.inf)
            np.minimum.at(gaps, patch_of[owners], KDTree(bulk).query(points)[0])
            far = suspects[gaps[patches[suspects]] > _STRAY_DISTANCE * diagonal]
            strays[own[far]], stray_joints[own[far]] = shares[far], joint
    return strays, stray_joints


def _felt_points(mesh: Mesh, links: Array, held: Array, vertices: Array) -> tuple[Array, Array]:
    """These vertices, and the points on their edges at which the weight `held` fades out; and the vertex of each.

    Weights are interpolated, so on a coarse level a joint is felt far beyond its vertices.
    """
    links = np.r_[links, links[:, ::-1]]
    inner, outer = links[np.isin(links[:, 0], vertices) & (held[links[:, 1]] <= _FELT_WEIGHT)].T
    along = (held[inner] - _FELT_WEIGHT) / (held[inner] - held[outer])
    rim = mesh.positions[inner] + along[:, None] * (mesh.positions[outer] - mesh.positions[inner])
    return np.r_[mesh.positions[vertices], rim], np.r_[vertices, inner]
