"""The pictures that the renderer can draw. `--help` reads this, so it imports nothing."""

MODES = ("shaded", "wireframe", "normals", "normal-edges", "tangents", "uv-checker", "lod", "tessellation", "mask")
UV_MODES = ("tangents", "uv-checker")
# WebGPU promises no wider texture.
MAX_SIDE = 8192
