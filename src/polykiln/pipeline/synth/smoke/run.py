"""`polykiln synth smoke`."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.formats.flipbook import Flipbook, encode_flipbook, sheet_shape
from polykiln.gpu.context import shared_gpu
from polykiln.pipeline import values
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.keys import ORIGIN, key
from polykiln.pipeline.synth.job import Baked, Job, name_of, read_recipe
from polykiln.pipeline.synth.site import Site
from polykiln.pipeline.synth.smoke.presets import PRESETS
from polykiln.pipeline.synth.smoke.table import FlowTable
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.synth.smoke.loop import looped
from polykiln.synth.smoke.settings import Smoke

# In crossings of the sheet. Both a shorter loop and a longer one take more steps.
_SHORTEST_LOOP, _LONGEST_LOOP = 0.25, 8
# Textures are compressed in blocks of 4, which should not straddle frames.
_BLOCK = 4


@dataclass(frozen=True, kw_only=True)
class SmokeRecipe(FlowTable):
    frames: int = key(values.whole_number(4, 256), 64)
    fps: float | None = key(values.number(0.001, 1000), None)
    frame_size: int = key(values.whole_number(32, 2048), 512)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.wind and self.wind[1]:
            raise ValueError("a flipbook is seen from +Z, so its wind blows along X only. Make the second number 0.")
        if self.wind and abs(self.wind[0]) > 2 * self.pace:
            raise ValueError(f"wind may be twice the speed at most, which is {2 * self.pace:g} m/s here.")
        # Rounded as they are shown, so that the message's own figures are accepted.
        rate = self.frames * self.pace / max(self.extent)
        least, most = (float(f"{rate / each:.3g}") for each in (_LONGEST_LOOP, _SHORTEST_LOOP))
        if self.fps and not least <= self.fps <= most:
            raise ValueError(f"with {self.frames} frames at this size and speed, fps is from {least:g} to {most:g}.")


def bake(job: Job) -> Baked:
    name, recipe, path = _recipe_of(job.source)
    recipe = recipe if job.seed is None else replace(recipe, seed=job.seed)
    with blaming(path or Path(name)):
        smoke = _blown(
            recipe.smoke(Site(Shelf()), ORIGIN), moves_source=not (recipe.sources or recipe.obstacles or recipe.mask)
        )
        width, height = (_BLOCK * max(round(recipe.frame_size * side / _BLOCK), 1) for side in smoke.flow.size)
        sheet_shape(recipe.frames, width, height)
        fps = recipe.fps or float(f"{recipe.frames / smoke.crossing_seconds:.2g}")
        with job.observer.task("simulating") as progress:
            loop = looped(shared_gpu(), smoke, (width, height), recipe.frames, fps, progress)
    steps = _steps_of(loop.frames)
    # Any frame may come first, so the calmest step is made the seam, for players that stall there.
    frames, motion = (np.roll(each, -1 - int(steps.argmin()), axis=0) for each in loop)
    figures = {
        "frames": recipe.frames,
        "fps": fps,
        "frame_size": [width, height],
        "size": list(recipe.extent),
        "anchor": [smoke.anchor[0] / smoke.flow.size[0], 1 - smoke.anchor[1] / smoke.flow.size[1]],
        "steps": {"seam": float(steps.min()), "median": float(np.median(steps)), "largest": float(steps.max())},
    }
    findings = [
        f"{recipe.frames} frames of {width}x{height} loop in {recipe.frames / fps:.3g} s. A pixel changes by "
        f"{steps.min():.2f} levels across the seam, and by {np.median(steps):.2f} in a typical step."
    ]
    warnings = (
        [] if frames[..., 3].any() else ["every frame is clear. Check density, and that no obstacle covers the source."]
    )
    files = encode_flipbook(name, Flipbook(frames, fps, motion))
    return Baked(name, recipe.seed, files, figures, findings, [each for each in (path, recipe.mask) if each], warnings)


def _recipe_of(source: str | None) -> tuple[str, SmokeRecipe, Path | None]:
    if source is None or source in PRESETS:
        return source or "smoke", SmokeRecipe(preset=source or SmokeRecipe.preset), None
    path = Path(source)
    if not (path.suffix or path.is_file()):
        hint = values.did_you_mean(source, PRESETS) or f" Choose from {', '.join(PRESETS)}, or name a recipe."
        raise PolykilnError(f"there is no preset {source}.{hint}")
    return name_of(path, "smoke"), read_recipe(path, SmokeRecipe), path


def _blown(smoke: Smoke, *, moves_source: bool) -> Smoke:
    """A flipbook cannot be tilted, so its wind is simulated. A preset's source moves upwind, to leave it room."""
    flow, wind = smoke.flow, smoke.wind[0] / smoke.speed
    if not wind:
        return smoke
    if moves_source:
        smoke = replace(smoke, anchor=(flow.size[0] * (0.5 - min(max(wind, -0.28), 0.28)), smoke.anchor[1]))
        flow = replace(flow, sources=(replace(flow.sources[0], middle=smoke.anchor),))
    return replace(smoke, flow=replace(flow, wind=(wind, 0.0)))


def _steps_of(frames: Array) -> Array:
    """From each frame to the next: the mean change of a byte, over black."""

    def over_black(frame: Array) -> Array:
        return np.asarray(frame[..., :3] * (frame[..., 3:] / np.float32(255)))

    following = np.roll(np.arange(len(frames)), -1)
    return np.array([np.abs(over_black(frames[b]) - over_black(frames[a])).mean() for a, b in enumerate(following)])
