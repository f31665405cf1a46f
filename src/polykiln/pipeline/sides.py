"""Whether single-sided pieces can share a double-sided material, and so a draw call."""

from collections.abc import Sequence

import numpy as np

from polykiln.core.mesh import Mesh
from polykiln.geometry.rays import RayScene
from polykiln.measure.backfaces import NOTICEABLE_SHARE, back_face_share

_SAMPLES = 40_000


def backs_would_show(mesh: Mesh, double_sided: Sequence[bool], opaque: Sequence[bool]) -> bool:
    """Those of the opaque single-sided pieces, as an outline hull's would. Both lists go by piece."""
    solid = mesh.take_faces(np.array(opaque)[mesh.part_ids])
    culled = solid.take_faces(~np.array(double_sided)[solid.part_ids])
    if len(culled.faces) == 0:
        return False
    return back_face_share(culled, RayScene(solid.positions, solid.faces), _SAMPLES) > NOTICEABLE_SHARE
