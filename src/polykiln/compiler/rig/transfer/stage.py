"""The transfer, once the proxy lies over the sculpt."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from polykiln.compiler.rig.binding import as_matrix, as_skin
from polykiln.compiler.rig.transfer.along_bones import Bones, weights_at
from polykiln.compiler.rig.transfer.carrier import Carrier
from polykiln.compiler.rig.transfer.correspondence import correspond
from polykiln.compiler.rig.transfer.inpainting import Inpainter
from polykiln.compiler.rig.transfer.limiting import limited
from polykiln.compiler.rig.transfer.matching import Target
from polykiln.compiler.rig.transfer.rigid import SOFT, rigid_bones
from polykiln.core.arrays import I32_1D
from polykiln.core.mesh import Morph, Skin
from polykiln.geometry.rays import RayScene
from polykiln.geometry.skinning import strongest

# What every engine takes. A proxy that has more passes as many on.
_FEWEST_INFLUENCES = 4
# Of a weight, and of a morph target's largest offset.
_NEGLIGIBLE = 0.002
# In diagonals. From a farther match, a vertex takes more from its neighbours than from the proxy.
_TRUSTED = 0.01
_ROUNDING = 1e-7


@dataclass(frozen=True)
class Transferred:
    skin: Skin
    morphs: tuple[Morph, ...]
    inpainted_share: float  # of the surface
    rigid_share: float


def transfer(
    proxy: Target, bones: Bones, carrier: Carrier, sculpt: Target, rays: RayScene, named: I32_1D, *, all_loose: bool
) -> Transferred:
    """`sculpt` and `rays` are the carrier's. `named` and `all_loose` ask for rigid parts, as `rigid_bones` has it."""
    assert proxy.mesh.skin is not None
    found = correspond(proxy, carrier, sculpt)
    inpainter = Inpainter(carrier, sculpt, rays, found)
    matched = as_matrix(weights_at(proxy, bones, found.matches))
    influences = max(proxy.mesh.skin.joints.shape[1], _FEWEST_INFLUENCES)
    smooth = as_skin(inpainter.filled(matched, _NEGLIGIBLE), 2 * influences)
    skin = limited(
        strongest(smooth.joints, smooth.weights - np.float32(_NEGLIGIBLE), 2 * influences), bones.parents, influences
    )

    rigid = rigid_bones(carrier, proxy.mesh, found, matched, inpainter.trust, named, all_loose)
    skin.joints[rigid != SOFT] = rigid[rigid != SOFT, None]
    spread = as_skin(carrier.spreading @ as_matrix(skin), 2 * influences)
    return Transferred(
        limited(spread, bones.parents, influences),
        tuple(_morphs(proxy, proxy.interpolation(found.matches), inpainter, carrier)),
        float(np.average(found.matches.costs > _TRUSTED, weights=carrier.areas)),
        float(np.average(rigid != SOFT, weights=carrier.areas)),
    )


def _morphs(proxy: Target, at_matches: Any, inpainter: Inpainter, carrier: Carrier) -> Iterator[Morph]:
    for morph in proxy.mesh.morphs:
        offsets = inpainter.filled(
            at_matches @ morph.positions, max(_NEGLIGIBLE * float(np.abs(morph.positions).max()), _ROUNDING)
        )
        yield Morph(morph.name, carrier.spreading @ offsets.toarray().astype(np.float32))
