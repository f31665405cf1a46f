"""The bake: match each texel to a point of the source, derive every map from that, and fill the gutters."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.compiler.bake.devices import choose_tracing, warm_up
from polykiln.compiler.bake.gutters import fill_gutters, fill_unseen_colors
from polykiln.compiler.bake.hemisphere import Sampling, plan_sampling
from polykiln.compiler.bake.maps import GATHERED_LAYERS, MAP_NAMES, MAPS, Ends, MapKind, fixed_ends, kind_of
from polykiln.compiler.bake.matching import Matcher
from polykiln.compiler.bake.source import BakeSource
from polykiln.compiler.bake.surface import Setup
from polykiln.compiler.bake.tangent_space import frames_of
from polykiln.compiler.bake.texels import Layout, Window, lay_out
from polykiln.compiler.bake.tiles import Canvas, Job, bake_tile, tiles_of
from polykiln.compiler.bake.tracing import Tracing
from polykiln.core.arrays import BOOL_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import Background, parallel_map
from polykiln.core.progress import Progress, unreported

# Gutters name a texel by two 15-bit numbers.
MAX_SIZE = 32_768
# A few creases would otherwise leave all other curvature mid-grey.
_TYPICAL_PERCENTILE = 98
# A narrower range would magnify float32's noise into a pattern.
_LEAST_RANGE = {"positive": 1e-4, "signed": 1e-4, "typical": 1.0}
# Of a typical atlas; it only helps to guess whether a GPU would pay.
_TYPICAL_USED_SHARE = 0.7


@dataclass(frozen=True)
class Baked:
    maps: dict[str, Array]  # (size, size, channels), top row first
    missed_share: float  # of texels in faces, whose ray found nothing and which show the closest point instead
    ranges: dict[str, Ends]  # what black and white stand for, in the working frame, where that is not 0 and 1
    device: str
    warnings: tuple[str, ...]
    used_share: float = 0.0  # of all texels, those that lie in faces


def bake(
    source: BakeSource,
    target: Mesh,
    *,
    size: int,
    maps: Sequence[str],
    atlas: int = 0,
    effort_size: int | None = None,
    device: str = "auto",
    occlusion_rays: int | None = None,
    dtype: type[np.generic] | None = None,
    progress: Progress = unreported,
    make_matcher: Callable[[Tracing], Matcher] | None = None,
) -> Baked:
    """Bake the faces of `target` whose material id is `atlas`, over its first UV set.

    Small maps take more samples in each texel. One that is as dense as a larger map gives that as its `effort_size`.
    """
    layout = Background(lambda: lay_out(target, atlas, size))
    baker = Baker(
        source,
        target,
        size=size,
        effort_size=effort_size,
        maps=maps,
        device=device,
        occlusion_rays=occlusion_rays,
        dtype=dtype,
        make_matcher=make_matcher,
    )
    baked = baker.bake(layout.result(), progress)
    for name in baker.fitted_maps:
        baked.maps[name] = baker.stored(name, baked.maps[name], baked.ranges[name])
    return baked


class Baker:
    """Bakes any number of one target's atlases, with a cage that is fitted once."""

    def __init__(
        self,
        source: BakeSource,
        target: Mesh,
        *,
        size: int,
        maps: Sequence[str],
        device: str = "auto",
        occlusion_rays: int | None = None,
        atlases: int = 1,
        effort_size: int | None = None,
        dtype: type[np.generic] | None = None,
        make_matcher: Callable[[Tracing], Matcher] | None = None,
    ) -> None:
        """`dtype` is uint8, uint16 or float32; without it each map has its own."""
        if unknown := [name for name in maps if name not in MAP_NAMES]:
            raise PolykilnError(f"there is no map called {unknown[0]!r}. Choose from {', '.join(MAP_NAMES)}.")
        if not 1 <= size <= MAX_SIZE:
            raise PolykilnError(f"maps can be from 1 to {MAX_SIZE:,} texels a side, not {size:,}.")
        self._source, self._size, self._dtype = source, size, dtype
        self._kinds = kinds = {name: kind_of(source, name) for name in maps}
        self.fitted_maps = [name for name, kind in kinds.items() if kind.fitted]
        channels = [kind.texture for kind in kinds.values() if kind.texture]
        decoding = Background(lambda: source.shader.decode(channels))
        self._effort_size = effort_size or size
        self._sampling = plan_sampling(occlusion_rays, self._effort_size)
        self._tracing = choose_tracing(source, device, atlases * _gathered_rays(kinds.values(), self._sampling, size))
        self._frames = frames_of(target) if {"normal", "bent-normal"} & kinds.keys() else None
        self.matcher = make_matcher(self._tracing) if make_matcher else Matcher(source, target, self._tracing)
        decoding.result()
        self._source_texel_areas = source.texel_areas(channels)

    def bake(self, layout: Layout, progress: Progress = unreported) -> Baked:
        """The `fitted_maps` hold their true values, to be `stored` over this atlas's range or over a shared one."""
        size = self._size
        canvases = {
            name: Canvas(
                kind,
                fixed_ends(self._source, name),
                np.zeros((size, size, kind.channels), np.float32 if kind.fitted else self._dtype or kind.dtype),
            )
            for name, kind in self._kinds.items()
        }
        setup = Setup(self.matcher, layout, self._frames, self._sampling)
        job = Job(setup, canvases, np.zeros((size, size), np.bool_), self._source_texel_areas, self._effort_size)
        tiles, done = tiles_of(size), itertools.count(1)

        def work(tile: Window) -> tuple[int, int]:
            counts = bake_tile(job, tile)
            progress(next(done) / (len(tiles) + 1))
            return counts

        texels, missed = np.sum(parallel_map(work, tiles), axis=0).tolist()
        ranges = {name: ends for name, canvas in canvases.items() if (ends := _ends(canvas, job.covered, tiles))}
        images = {name: canvas.pixels for name, canvas in canvases.items()}
        fill_gutters(list(images.values()), job.covered, tiles)
        if "color" in images and images["color"].shape[2] == 4:
            fill_unseen_colors(images["color"], tiles)
        progress(1.0)
        tracing = self._tracing
        return Baked(images, missed / max(texels, 1), ranges, tracing.device, tracing.warnings, texels / size**2)

    def stored(self, name: str, values: Array, ends: Ends) -> Array:
        """A fitted map's pixels, with black and white at these ends."""
        pixels = np.empty(values.shape, self._dtype or self._kinds[name].dtype)
        largest, rounding = (1, 0.0) if pixels.dtype == np.float32 else (np.iinfo(pixels.dtype).max, 0.5)
        black, white = np.array(ends).tolist()

        def store(tile: Window) -> None:
            pixels[tile.slices] = np.clip((values[tile.slices] - black) / (white - black), 0, 1) * largest + rounding

        parallel_map(store, tiles_of(self._size))
        return pixels


def expect_bake(
    source: Callable[[], BakeSource],
    faces: int,
    *,
    size: int,
    maps: Sequence[str],
    device: str,
    occlusion_rays: int | None,
) -> None:
    """Get the device ready for such a bake of a source with so many faces, in the background."""
    sampling = plan_sampling(occlusion_rays, size)
    warm_up(source, faces, device, _gathered_rays((MAPS[name] for name in maps), sampling, size))


def _gathered_rays(kinds: Iterable[MapKind], sampling: Sampling, size: int) -> float:
    gathers = len({layer for kind in kinds for layer in kind.layers if layer in GATHERED_LAYERS})
    return gathers * sampling.rays_per_texel * size**2 * _TYPICAL_USED_SHARE


def _ends(canvas: Canvas, covered: BOOL_2D, tiles: Sequence[Window]) -> Ends | None:
    values, fitted = canvas.pixels, canvas.kind.fitted
    if fitted is None:
        return canvas.ends
    if fitted == "typical":
        some = (slice(None, None, 1 + len(covered) // 512),) * 2
        extent = float(np.percentile(np.r_[np.abs(values[some][covered[some]]).ravel(), 0], _TYPICAL_PERCENTILE))
    else:
        extent = max(parallel_map(lambda tile: float(np.abs(values[tile.slices]).max()), tiles))
    white = max(extent, _LEAST_RANGE[fitted])
    return 0.0 if fitted == "positive" else -white, white
