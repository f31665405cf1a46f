"""Which point of the proxy each vertex of the carrier follows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from polykiln.compiler.rig.transfer.carrier import Carrier
from polykiln.compiler.rig.transfer.matching import Matches, Points, Target, vertex_normals
from polykiln.core.arrays import I32_1D
from polykiln.core.mesh import Mesh
from polykiln.geometry.topology import face_components

HOMELESS = -1
_SAMPLES = 3000
# In diagonals: how much nearer another component must be than one's own, which overlapping parts never are.
_STRANGER_COST = 0.03
# An eye in the proxy is not the sculpt's head, though it lies on nothing else.
_LEAST_COVER = 0.3
# In diagonals. What is farther off is something that the proxy lacks, and should not pull it.
_REACH = 0.015
# The length, in diagonals, over which the proxy keeps its shape as it is fitted.
_STIFFNESS, _FIT_STEPS = 0.01, 3


@dataclass(frozen=True)
class Correspondence:
    matches: Matches  # on the proxy's faces, once those are fitted
    homes: I32_1D  # for each of the proxy's faces, the sculpt's component that it stands for


def deflated(proxy: Mesh, offset: float) -> Mesh:
    return replace(proxy, positions=proxy.positions - np.float32(offset) * vertex_normals(proxy))


def correspond(proxy: Target, carrier: Carrier, sculpt: Target) -> Correspondence:
    homes = _homes(proxy, carrier, sculpt)
    points = Points(carrier.mesh.positions, carrier.normals)
    fitted = _fitted(proxy, homes, carrier)
    return Correspondence(fitted.match(points, (carrier.components, homes), _STRANGER_COST), homes)


def _homes(proxy: Target, carrier: Carrier, sculpt: Target) -> I32_1D:
    """Each of the proxy's components goes to the one of the sculpt on which most of it lies."""
    mesh, areas = proxy.mesh, np.bincount(carrier.components, carrier.areas)
    own, count = face_components(mesh.faces, len(mesh.positions))
    faces, points = proxy.samples(_SAMPLES)
    # So that small components have a say too.
    some = np.arange(0, len(own), len(own) // _SAMPLES + 1)
    centers = mesh.positions[mesh.faces[some]].mean(axis=1)
    found = sculpt.match(Points(np.vstack([points.positions, centers]), proxy.normals[np.r_[faces, some]]))
    votes = np.r_[np.full(_SAMPLES, proxy.areas.sum() / _SAMPLES), proxy.areas[some]] / (found.costs + _REACH / 2)
    chosen = own[np.r_[faces, some]], carrier.components[carrier.mesh.faces[found.faces, 0]]
    homes = np.ravel(sparse.csr_array((votes, chosen), (count, len(areas))).argmax(axis=1))[own]
    is_covered = np.bincount(homes, proxy.areas, len(areas)) >= _LEAST_COVER * areas
    return np.where(is_covered[homes], homes, HOMELESS).astype(np.int32)


def _fitted(proxy: Target, homes: I32_1D, carrier: Carrier) -> Target:
    """Bent a little, so that each limb and finger lies in the sculpt's."""
    mesh, count = proxy.mesh, len(proxy.mesh.positions)
    # With more vertices than the samples could place, it is no rough model.
    if count > len(carrier.areas):
        return proxy
    tails, heads = mesh.faces.reshape(-1), np.roll(mesh.faces, 1, axis=1).reshape(-1)
    edges = sparse.csr_array((np.ones(len(tails)), (tails, heads)), (count, count))
    edges = edges + edges.T
    bending = (sparse.diags_array(edges.sum(axis=1) + 1e-5) - edges) * _STIFFNESS**2
    some = np.arange(0, len(carrier.areas), len(carrier.areas) // _SAMPLES + 1)
    own = Points(carrier.mesh.positions[some], carrier.normals[some])
    areas = carrier.areas[some] * (len(carrier.areas) / len(some))
    for _ in range(_FIT_STEPS):
        found = proxy.match(own, (carrier.components[some], homes), _STRANGER_COST)
        at = proxy.interpolation(found)
        gathering = at.T * (areas / (1 + (found.costs / _REACH) ** 2) ** 2)
        moves = splu((gathering @ at + bending).tocsc()).solve(gathering @ (own.positions - at @ mesh.positions))
        proxy = Target(replace(mesh, positions=np.ascontiguousarray(mesh.positions + moves, np.float32)))
    return proxy
