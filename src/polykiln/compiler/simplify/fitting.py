"""Fits a reduced mesh to the surface that it came from (after Hoppe et al. 1993): match, flip, move, and again."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.simplify.flips import flip_edges
from polykiln.compiler.simplify.loss import Loss
from polykiln.compiler.simplify.probes import Prober, bridging_costs
from polykiln.compiler.simplify.samples import Matches, Samples, shape_of, start_matches, update_matches
from polykiln.compiler.simplify.vertex_fit import fit_vertices
from polykiln.core.arrays import BOOL_1D, F32_2D, I32_1D
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import build_bvh

# Under float32's step in the working frame: such a mesh is exact already.
_EXACT = 5e-8
# How far a vertex may move in the first and the last round, in typical distances. No later round checks the last.
FIRST_REACH, LAST_REACH = 10.0, 1.5
# A probe within this many typical distances tells nothing that the samples do not.
PROBE_NEAR = 3.0


@dataclass(frozen=True)
class Schedule:
    rounds: int
    flips_before: tuple[int, ...]  # these rounds
    damping: float  # against sliding along the surface


FREE = Schedule(rounds=6, flips_before=(1, 2, 4), damping=0.01)
# In an assembly, a vertex that slides far leaves the corner that it was made for.
ASSEMBLED = Schedule(rounds=3, flips_before=(1,), damping=0.1)
# A vertex that slides drags its texels along, and a flip could cross a seam.
KEEPING_UVS = Schedule(rounds=4, flips_before=(), damping=0.3)


@dataclass(frozen=True)
class Fitted:
    mesh: Mesh
    matches: Matches


def fit(
    mesh: Mesh,
    locked: BOOL_1D,
    surface: Mesh | None,
    samples: Samples,
    heirs: I32_1D,
    schedule: Schedule,
    bending: F32_2D | None = None,
) -> Fitted:
    """`heirs` gives, for each sample, the vertex of `mesh` that its own part of the surface was merged into.

    With the sampled `surface`, the worst distance is fitted too. Without, only the mean is.
    `bending` is the mesh's, if it deforms.
    """
    shape = shape_of(mesh.positions.copy(), mesh.faces.copy(), locked)
    matches = start_matches(shape, heirs)
    update_matches(shape, samples, matches, thorough=True)
    weight = float(samples.weights.mean())
    bvh = build_bvh(surface.positions, surface.faces) if surface else None
    prober = Prober(shape, bvh) if bvh else None
    for index, reach in enumerate(np.geomspace(FIRST_REACH, LAST_REACH, schedule.rounds)):
        typical = float(np.sum(matches.distances * samples.weights) / max(samples.weights.sum(), 1e-30))
        if typical < _EXACT:
            break
        loss = Loss(typical, outliers=bvh is not None)
        if index in schedule.flips_before:
            costs = bvh and functools.partial(bridging_costs, bvh, weight, typical)
            flip_edges(shape, samples, matches, loss, costs, bending, typical)
            shape = shape_of(shape.positions, shape.faces, locked)
            update_matches(shape, samples, matches, thorough=False)
        probes = [prober.probe(shape, weight, PROBE_NEAR * typical)] if prober else []
        fit_vertices(shape, [*probes, (samples, matches)], loss, damping=schedule.damping, reach=reach * typical)
        update_matches(shape, samples, matches, thorough=False)
    return Fitted(replace(mesh, positions=shape.positions, faces=shape.faces), matches)
