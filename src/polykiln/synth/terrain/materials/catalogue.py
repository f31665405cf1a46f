"""Each built-in material's colour."""

import numpy as np

from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.core.terrain import GroundLayer
from polykiln.synth.terrain.materials import MATERIALS

_COLORS = (
    "50642d 5a6932 827846 64603c 55412d 4b3a28 415523 6e553c 463728 b9a57d "
    "827d73 78736e 736e69 69645f 7d7369 aac3d2 ebeef2 3c3c3e 6e6964"
)


def layer_named(name: str) -> GroundLayer:
    if name not in MATERIALS:
        raise PolykilnError(f"there is no built-in material named {name!r}. Choose from: {', '.join(MATERIALS)}.")
    color = np.frombuffer(bytes.fromhex(_COLORS.split()[MATERIALS.index(name)]), np.uint8)
    return GroundLayer(name, Image(name, pixels=np.tile(color, (4, 4, 1))))
