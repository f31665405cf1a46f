"""Hard loose parts, which follow one bone and keep their shape."""

from typing import Any

import numpy as np
from scipy import sparse

from polykiln.compiler.rig.transfer.carrier import Carrier
from polykiln.compiler.rig.transfer.correspondence import HOMELESS, Correspondence
from polykiln.core.arrays import BOOL_1D, F64_1D, I32_1D
from polykiln.core.mesh import Mesh
from polykiln.geometry.grouping import first_equal_rows
from polykiln.geometry.union_find import lowest_connected

SOFT, UNNAMED = -1, -1
_WHOLE_WEIGHT = 0.99
# Of a component's matches, by their trust.
_MOST_ON_ONE_BONE = 0.9


def rigid_bones(
    carrier: Carrier, proxy: Mesh, found: Correspondence, weights: Any, trust: F64_1D, named: I32_1D, all_loose: bool
) -> I32_1D:
    """For each of the carrier's vertices, its one bone or `SOFT`.

    `weights` are those at the matches. `named` numbers the parts that the user wants rigid, at each vertex.
    """
    count = len(trust)
    bodies = _bodies(carrier, named)
    held = sparse.csr_array((trust, (bodies, np.arange(count))), (count, count)) @ weights
    favourites = np.ravel(held.argmax(axis=1))[bodies]
    is_rigid = (named != UNNAMED) | _is_rigid_in_proxy(carrier, proxy, found, favourites, trust)
    if all_loose:
        is_rigid |= carrier.components != np.bincount(carrier.components, carrier.areas).argmax()
    return np.where(is_rigid, favourites, SOFT).astype(np.int32)


def _bodies(carrier: Carrier, named: I32_1D) -> I32_1D:
    """A named part's components are one where they touch, as a sword's are. A pair of boots stays two."""
    chosen = np.flatnonzero(named != UNNAMED)
    edges = np.column_stack(carrier.couplings.tocoo().coords)
    links = [edges[named[edges[:, 0]] == named[edges[:, 1]]]]
    for shift in (0, 0.5) if len(chosen) else ():
        cells = np.floor(carrier.mesh.positions[chosen] / (2 * carrier.cell) + shift).astype(np.int32)
        links.append(np.column_stack([chosen, chosen[first_equal_rows(cells, named[chosen])]]))
    return lowest_connected(np.vstack(links).astype(np.int32), len(named))


def _is_rigid_in_proxy(
    carrier: Carrier, proxy: Mesh, found: Correspondence, favourites: I32_1D, trust: F64_1D
) -> BOOL_1D:
    """Where the component has its own in the proxy, those decide: a ball keeps its arms, however small they are."""
    assert proxy.skin is not None
    corners = np.where(proxy.skin.weights[:, 0] >= _WHOLE_WEIGHT, proxy.skin.joints[:, 0], SOFT)[proxy.faces]
    of_faces = np.where((corners == corners[:, :1]).all(axis=1), corners[:, 0], SOFT)
    components, is_home = carrier.components, found.homes != HOMELESS
    agreeing = np.bincount(components, trust * (of_faces[found.matches.faces] == favourites))
    is_rigid = agreeing >= _MOST_ON_ONE_BONE * np.bincount(components, trust)
    of_components = np.zeros(len(is_rigid), np.int32)
    of_components[components] = favourites
    homes = found.homes[is_home]
    is_rigid[homes[of_faces[is_home] != of_components[homes]]] = False
    return np.asarray(is_rigid[components])
