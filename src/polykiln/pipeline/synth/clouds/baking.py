"""The clouds' share of `polykiln synth sky`."""

from collections.abc import Mapping
from dataclasses import dataclass

from polykiln.core.arrays import F32_3D
from polykiln.core.errors import PolykilnError
from polykiln.gpu.context import Gpu
from polykiln.runtime.world import Triple, World


@dataclass(frozen=True)
class BakedClouds:
    added: F32_3D  # (height, width, 3): their own light, hazed, in the units of `sky_toward`
    transmittance: F32_3D  # (height, width, 1)
    files: Mapping[str, bytes]  # the noise volumes, the weather map and their manifest, by name

    def over(self, clear_sky: F32_3D) -> F32_3D:
        return clear_sky * self.transmittance + self.added


def baked_clouds(gpu: Gpu, world: World, position: Triple, size: tuple[int, int], name: str) -> BakedClouds:
    """The clouds of a world that has a sun, a sky and clouds, and needs nothing else, from that position at time 0.

    `size` is the width and height of a panorama whose middle looks down -Z. The files' names start with `name`.
    """
    raise PolykilnError("clouds cannot be baked yet.")
