"""Flows as layers of a texture, with mips: smoke or foam in red, and pressure in green."""

from collections.abc import Sequence
from typing import NamedTuple

from polykiln.gpu.context import Gpu
from polykiln.gpu.passes import ComputePass
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.synth.smoke.fluid import Fluid
from polykiln.synth.smoke.grid import SHADERS
from polykiln.synth.smoke.pressure import Dispatch, run

_SITTER = Struct("Sitter", sittings=("vec4f", 2), cells="vec2i", dye_size="vec2i", layer="u32", is_water="u32")
BODY = Struct("Body", size="vec2f", density="f32", depth="f32", layer="u32")
VOLUME_PARTS = BODY, SHADERS / "volume.wgsl"
# Light looks at smoke blurred to a thirtieth of the sheet or so.
_COARSEST_SIDE = 16


class Sitting(NamedTuple):
    """A moment between a fluid's last two states."""

    age: int = 0
    between: float = 0.0
    smoke_share: float = 0.0
    height_share: float = 0.0


class Portraits:
    """A layer is the sum of two fluids, stretched to fill it. Its first row is the lowest."""

    def __init__(self, gpu: Gpu, pairs: Sequence[Sequence[Fluid]], size: tuple[int, int], *, is_water: bool) -> None:
        self._gpu = gpu
        usage = "STORAGE_BINDING|COPY_SRC|COPY_DST"
        self.texture = texture = gpu.texture("smoke", (*size, len(pairs)), "rgba16float", usage, mips=True)
        count = max((max(size) // _COARSEST_SIDE).bit_length(), 1)
        self.view = texture.create_view(dimension="2d-array", mip_level_count=count)
        self.sampler = gpu.device.create_sampler(mag_filter="linear", min_filter="linear", mipmap_filter="linear")
        mips = [
            texture.create_view(dimension="2d-array", base_mip_level=mip, mip_level_count=1) for mip in range(count)
        ]
        groups = [tuple(groups_for(max(side >> mip, 1), 8) for side in size) for mip in range(count)]
        portray, blur = program_of(gpu, _SITTER, SHADERS / "portray.wgsl"), program_of(gpu, SHADERS / "blur.wgsl")
        self._sitters = []
        for layer, (one, other) in enumerate(pairs):
            cells = one.grid.width, one.grid.height
            row = _SITTER.one(cells=cells, dye_size=one.dye_size, layer=layer, is_water=is_water)
            buffer = gpu.buffer("smoke", row, "UNIFORM")
            others = {f"other_{name}": other.resources[name] for name in ("dye", "traces")}
            bound = portray.bind(**one.resources, **others, sitter=buffer, portrait=mips[0])
            self._sitters.append((row, buffer, Dispatch(portray, "portray", bound, groups[0])))
        self._blurring = [
            Dispatch(
                blur, "blur", blur.bind(finer=finer, coarser=coarser, smooth_sampler=self.sampler), (*each, len(pairs))
            )
            for finer, coarser, each in zip(mips, mips[1:], groups[1:], strict=False)
        ]

    def portray(self, work: ComputePass, layer: int, sittings: Sequence[Sitting]) -> None:
        row, buffer, dispatch = self._sitters[layer]
        row["sittings"] = sittings
        self._gpu.write(buffer, row)
        run(work, [dispatch])

    def blur(self, work: ComputePass) -> None:
        run(work, self._blurring)
