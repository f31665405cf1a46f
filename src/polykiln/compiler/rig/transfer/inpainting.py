"""Keeps what good matches say, and fills the rest in smoothly, after Abdrashitov et al. 2023.

Trust is a matter of degree here: a value is smoothed over a length that grows with its match's cost. So skin keeps
the proxy's weights, a skirt blends across the gap between the legs, and no line shows between the two.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from polykiln.compiler.rig.transfer.carrier import Carrier
from polykiln.compiler.rig.transfer.correspondence import Correspondence
from polykiln.compiler.rig.transfer.matching import Points, Target
from polykiln.core.arrays import F64_1D, Array
from polykiln.geometry.rays import RayScene
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.texture_sampling import corner_shares

# In diagonals, the smoothing at a perfect match: enough to round off the proxy's edges.
_SHORTEST = 0.003
_LENGTH_PER_COST = 1.5
# In diagonals: the thickest cloth or plate, and the distance from which it hangs free.
_THICKEST, _LOOSE = 0.02, 0.015
# A component with less of the surface is trim, such as a button or a buckle.
_TRIM_SHARE = 0.02
_COLUMNS_AT_ONCE = 32


class Inpainter:
    def __init__(self, carrier: Carrier, sculpt: Target, rays: RayScene, found: Correspondence) -> None:
        costs = found.matches.costs
        self.trust = _pull(carrier.areas, costs)
        links = carrier.couplings + _through_walls(carrier, sculpt, rays, costs) + _trim_to_support(carrier, found)
        # Every row is dominated by its diagonal, so no pivoting is needed, and no weight falls below zero.
        system = (sparse.diags_array(links.sum(axis=1) + self.trust) - links).tocsc()
        self._factors = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})

    def filled(self, values: Any, negligible: float) -> Any:
        """Both are sparse, with a row for each of the carrier's vertices. What smoothing spreads thinner is zero."""
        values, blocks = sparse.csc_array(values), []
        for start in range(0, values.shape[1], _COLUMNS_AT_ONCE):
            block = values[:, start : start + _COLUMNS_AT_ONCE].toarray() * self.trust[:, None]
            used = block.any(axis=0)
            block[:, used] = self._factors.solve(block[:, used])
            blocks.append(sparse.csr_array(block * (np.abs(block) > negligible)))
        return sparse.hstack(blocks, format="csr")


def _pull(areas: F64_1D, distances: Array) -> F64_1D:
    return np.asarray(areas / (_SHORTEST**2 + (_LENGTH_PER_COST * distances) ** 2))


def _through_walls(carrier: Carrier, sculpt: Target, rays: RayScene, costs: Array) -> Any:
    """Ties the two sides of loose cloth and plate together, or the lining would come through."""
    loose = np.flatnonzero(costs > _LOOSE / 2)
    inward = -unit_rows(carrier.normals[loose])
    hits = rays.first_hits(carrier.mesh.positions[loose] + np.float32(1e-4) * inward, inward, _THICKEST)
    corners = carrier.mesh.faces[hits.faces]
    is_own = (hits.faces >= 0) & (carrier.components[corners[:, 0]] == carrier.components[loose])
    is_wall = is_own & (np.vecdot(sculpt.normals[hits.faces], inward) > 0.5)
    loose, barycentrics = loose[is_wall], hits.barycentrics[is_wall]
    pulls = carrier.areas[loose] / _SHORTEST**2 * np.minimum(2 * costs[loose] / _LOOSE - 1, 1)
    shares = corner_shares(barycentrics).clip(0)
    return _links(len(costs), loose, corners[is_wall], pulls[:, None] * shares)


def _trim_to_support(carrier: Carrier, found: Correspondence) -> Any:
    """A button that the proxy lacks follows the coat that it is on, and not the body below."""
    areas = np.bincount(carrier.components, carrier.areas)
    is_large = areas >= min(_TRIM_SHARE * areas.sum(), areas.max())
    is_trim = ~is_large & ~np.isin(np.arange(len(areas)), found.homes)
    trim = np.flatnonzero(is_trim[carrier.components])
    if len(trim) == 0:
        return sparse.csr_array(carrier.couplings.shape)
    support = Target(carrier.mesh.take_faces(~is_trim[carrier.components[carrier.mesh.faces[:, 0]]]))
    below = support.match(Points(carrier.mesh.positions[trim], np.zeros((len(trim), 3), np.float32)))
    pulls = _pull(carrier.areas[trim], below.costs)[:, None] * below.shares
    return _links(len(carrier.areas), trim, support.mesh.faces[below.faces], pulls)


def _links(count: int, vertices: Array, corners: Array, pulls: Array) -> Any:
    return sparse.csr_array((pulls.reshape(-1), (np.repeat(vertices, 3), corners.reshape(-1))), (count, count))
