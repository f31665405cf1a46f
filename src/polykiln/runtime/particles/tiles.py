"""Lists the sorted sprites by tile of the picture, and blends each tile's list over it."""

from collections.abc import Mapping, Sequence
from typing import Any

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.layouts import COMMON
from polykiln.runtime.layouts import SHADERS as RENDERER_SHADERS
from polykiln.runtime.particles.layouts import DRAWING_CONSTANTS, PLACING, SHADERS, SPRITE, TILE_SIDE
from polykiln.runtime.particles.sprites import Sprites
from polykiln.synth.particles.layouts import GROUP_SIZE
from polykiln.synth.particles.sorting import Sorter, Sums

# The lists have room for each sprite in so many tiles, and for so many more in every tile.
_TILES_A_SPRITE, _LAYERS = 4, 256
_MOST_ENTRIES = 12 << 20


class Tiles:
    """For one size of picture."""

    def __init__(self, gpu: Gpu, sprites: Sprites, size: tuple[int, int], light: Sequence[Part]) -> None:
        self._gpu, self._sprites, self._size = gpu, sprites, size
        self._across = [groups_for(side, TILE_SIDE) for side in size]
        self._count = count = self._across[0] * self._across[1]
        room = min(_TILES_A_SPRITE * sprites.count + _LAYERS * count, sprites.count * count, _MOST_ENTRIES)
        self._runs = groups_for(room, GROUP_SIZE)
        self._sums = Sums(gpu, sprites.count)
        self._sorter = Sorter(gpu, self._runs * GROUP_SIZE, max(count - 1, 1).bit_length())
        self._resources = sprites.resources | {
            "tallies": self._sums.tallies,
            "starts": self._sums.starts,
            "entries": self._sorter.items,
            "listed": self._sorter.ordered,
            "entry_count": self._sorter.length,
            "sprite_count": sprites.sorter.length,
            "kept": gpu.buffer("particles", 4),
            "tile_starts": gpu.buffer("particles", 4 * (count + 1)),
            "runs": gpu.buffer("particles", 8 * GROUP_SIZE * self._runs),
        }
        shared = *COMMON, DRAWING_CONSTANTS, SPRITE, SHADERS / "outline.wgsl"
        self._listing = program_of(gpu, *shared, SHADERS / "listing.wgsl")
        self._bounding = program_of(gpu, DRAWING_CONSTANTS, SHADERS / "tile_starts.wgsl")
        seeing = RENDERER_SHADERS / "rays.wgsl", RENDERER_SHADERS / "tone.wgsl"
        self._blending = program_of(gpu, *shared, *seeing, SHADERS / "splat.wgsl", SHADERS / "blend.wgsl")
        shading = *light, DRAWING_CONSTANTS, PLACING, SHADERS / "shade.wgsl", SHADERS / "darken.wgsl"
        self._darkening = program_of(gpu, *shading) if sprites.shades.casters else None

    def bind(self, resources: Mapping[str, Any]) -> Any:
        """Returns the view of the picture that it writes."""
        own = {**resources, **self._resources}
        if self._darkening:
            darkened = self._picture().create_view()
            self._darkened, own["shaded"] = self._darkening.bind(**own, darkened=darkened), darkened
        self.blended = self._picture()
        own["blended"] = self.blended.create_view()
        self._listed, self._bounded = self._listing.bind(**own), self._bounding.bind(**own)
        self._blended = self._blending.bind(**own)
        return own["blended"]

    def run(self, commands: Commands) -> None:
        sprites = groups_for(self._sprites.count, GROUP_SIZE)
        with commands.computing("particles: tiles") as work:
            self._listing.dispatch(work, "count_tiles", self._listed, sprites)
            self._sums.run(work)
            self._listing.dispatch(work, "keep_nearest", self._listed, sprites)
            self._listing.dispatch(work, "list_tiles", self._listed, self._runs)
            self._sorter.run(work)
            self._bounding.dispatch(work, "find_starts", self._bounded, groups_for(self._count + 1, GROUP_SIZE))
        with commands.computing("particles: blend") as work:
            if self._darkening:
                self._darkening.dispatch(work, "darken", self._darkened, *self._across)
            self._blending.dispatch(work, "blend_runs", self._blended, self._runs)
            self._blending.dispatch(work, "blend_tiles", self._blended, *self._across)

    def _picture(self) -> Any:
        return self._gpu.texture("targets", (*self._size, 1), "rgba16float", "STORAGE_BINDING|COPY_SRC")
