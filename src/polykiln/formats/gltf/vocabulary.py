"""glTF's names and numbers, for both directions."""

from typing import Any, Literal

import numpy as np

from polykiln.core.material import Wrap

Json = dict[str, Any]

COMPONENT_TYPES: dict[int, np.dtype[Any]] = {
    code: np.dtype(name)
    for code, name in {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}.items()
}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
WRAPS: dict[int, Wrap] = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
INTERPOLATIONS: dict[str, Literal["step", "linear", "cubic"]] = {
    "STEP": "step",
    "LINEAR": "linear",
    "CUBICSPLINE": "cubic",
}
NEAREST, LINEAR, NEAREST_MIPMAP_LINEAR, LINEAR_MIPMAP_LINEAR = 9728, 9729, 9986, 9987
VERTEX_BUFFER, INDEX_BUFFER = 34962, 34963
TRIANGLES, TRIANGLE_STRIP, TRIANGLE_FAN = 4, 5, 6
COVERAGE_KEY = "MSFT_screencoverage"
IMPOSTOR_KEY = "polykiln_impostor"
