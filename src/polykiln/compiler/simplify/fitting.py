"""Fits a reduced mesh to the surface that it came from (after Hoppe et al. 1993): match, flip, move, and again."""

from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.simplify.flips import flip_edges
from polykiln.compiler.simplify.loss import Loss
from polykiln.compiler.simplify.samples import Matches, Samples, shape_of, start_matches, update_matches
from polykiln.compiler.simplify.vertex_fit import fit_vertices
from polykiln.core.arrays import I32_1D
from polykiln.core.mesh import Mesh
from polykiln.geometry.grouping import group_by_key

# Under float32's step in the working frame: such a mesh is exact already.
_EXACT = 5e-8


@dataclass(frozen=True)
class Fitted:
    mesh: Mesh
    matches: Matches


def fit(mesh: Mesh, samples: Samples, heirs: I32_1D, *, rounds: int, keeps_uvs: bool = False) -> Fitted:
    """`heirs` gives, for each sample, the vertex of `mesh` that its own part of the surface was merged into."""
    shape = shape_of(mesh.positions.copy(), mesh.faces.copy())
    matches = start_matches(shape, heirs)
    update_matches(shape, samples, matches, thorough=True)
    for index in range(rounds):
        typical = float(np.sum(matches.distances * samples.weights) / max(samples.weights.sum(), 1e-30))
        if typical < _EXACT:
            break
        loss = Loss(typical, 6.0, 1.0)
        if not keeps_uvs and 0 < index < rounds - 1:
            flip_edges(shape, samples, matches, group_by_key(matches.faces, len(shape.faces)), loss, 1.0)
            shape = shape_of(shape.positions, shape.faces)
            update_matches(shape, samples, matches, thorough=False)
        members = group_by_key(matches.faces, len(shape.faces))
        fit_vertices(shape, samples, matches, members, loss, 0.3 if keeps_uvs else 0.01, 1.0)
        update_matches(shape, samples, matches, thorough=False)
    return Fitted(replace(mesh, positions=shape.positions, faces=shape.faces), matches)
