"""The limits that our devices are held to, so that what runs on one adapter runs on any that it fits."""

from collections.abc import Mapping

# These follow the adapter: they decide how much fits, and not whether a program compiles.
_SIZES = ("max-buffer-size", "max-storage-buffer-binding-size", "max-texture-array-layers", "max-texture-dimension-2d")
MOST_STORAGE_BUFFERS, MOST_UNIFORMS, LARGEST_UNIFORM = 8, 12, 64 << 10
# What WebGPU promises everywhere, of all that we use. wgpu gives the adapter's own for any limit that is not named.
_PROMISED = {
    "max-bind-groups": 4,
    "max-sampled-textures-per-shader-stage": 16,
    "max-samplers-per-shader-stage": 16,
    "max-storage-buffers-per-shader-stage": MOST_STORAGE_BUFFERS,
    "max-storage-textures-per-shader-stage": 4,
    "max-uniform-buffers-per-shader-stage": MOST_UNIFORMS,
    "max-uniform-buffer-binding-size": LARGEST_UNIFORM,
    "max-texture-dimension-3d": 2048,
    "max-inter-stage-shader-variables": 16,
    "max-color-attachment-bytes-per-sample": 32,
    "max-compute-workgroup-storage-size": 16 << 10,
    "max-compute-invocations-per-workgroup": 256,
    "max-compute-workgroup-size-x": 256,
    "max-compute-workgroup-size-y": 256,
    "max-compute-workgroup-size-z": 64,
    "max-compute-workgroups-per-dimension": 65_535,
}
_ALIGNMENTS = {"min-uniform-buffer-offset-alignment": 256, "min-storage-buffer-offset-alignment": 256}


def limits_within(offered: Mapping[str, int]) -> dict[str, int]:
    """What to ask of an adapter that offers these. One that falls short still runs the programs that need less."""
    promised = {name: min(most, offered[name]) for name, most in _PROMISED.items()}
    return promised | _ALIGNMENTS | {name: offered[name] for name in _SIZES}
