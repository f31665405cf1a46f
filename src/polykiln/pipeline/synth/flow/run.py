"""`polykiln synth flow`: from a clip, or a recipe with flow lines, to an endless loop."""

from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from polykiln.core.arrays import Array
from polykiln.formats.clips import Clip, frame_files, read_clip
from polykiln.formats.flipbook import Flipbook, encode_flipbook
from polykiln.formats.video import encode_video
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.synth.flow.drawing import Scale, lay_out, read_drawing
from polykiln.pipeline.synth.flow.pictures import lines_png, lines_svg
from polykiln.pipeline.synth.flow.recipe import FlowRecipe
from polykiln.pipeline.synth.job import Baked, Job, name_of, read_recipe
from polykiln.synth.flow.brook import BROOK_FPS, film_brook
from polykiln.synth.flow.footage import study
from polykiln.synth.flow.layout import Layout, tiled
from polykiln.synth.flow.lines import speed_along
from polykiln.synth.flow.loop import Loop, make_loop
from polykiln.synth.flow.motion import measure_velocity

# A loop whose steps are so many times the clip's is seen to churn.
_MOST_HASTE = 1.5


def bake(job: Job) -> Baked:
    source = Path(job.source or "brook")
    is_recipe = source.suffix.lower() == ".toml"
    recipe = read_recipe(source, FlowRecipe) if is_recipe else FlowRecipe(clip=source if job.source else None)
    name, seed = name_of(source.absolute(), "flow"), recipe.seed if job.seed is None else job.seed
    with job.observer.task("reading the clip"), blaming(recipe.clip or source):
        clip = read_clip(recipe.clip, recipe.fit, start=recipe.start, fps=recipe.fps) if recipe.clip else _brook(recipe)
    with blaming(source):
        drawing = read_drawing(recipe, clip.size)
    with job.observer.task("measuring the flow"), blaming(recipe.clip or source):
        footage = study(clip.frames)
        measured = measure_velocity(footage)
    with job.observer.task("blending particles") as progress, blaming(source):
        scale = Scale(clip.frames.shape[2] / clip.size[0])
        velocity, layout = lay_out(drawing, scale, footage, measured)
        layout = tiled(layout, recipe.wraps)
        loop = make_loop(footage, velocity, layout, count=recipe.frame_count(clip.fps), seed=seed, progress=progress)
    inputs = [path for path in (source if job.source else None, recipe.clip, recipe.lines) if path]
    inputs += frame_files(recipe.clip).values() if recipe.clip and recipe.clip.is_dir() else ()
    # Lines that were edited where they were written are fed back from there.
    is_fed_back = recipe.lines and recipe.lines.name.lower() == f"{name}.lines.svg".lower()
    with job.observer.task("encoding"), blaming(source):
        files = _encoded(name, recipe, loop, layout, clip.fps)
        files[f"{name}.lines{'-used' if is_fed_back else ''}.svg"] = lines_svg(drawing, clip.frames[0], clip.size)
        files[f"{name}.lines.png"] = lines_png(drawing, scale, layout, clip.frames[0], loop.frames[0])
    speeds = {
        own: speed_along(scale.to_frames(line), velocity) * clip.fps / scale.factor
        for own, line in drawing.sources.items()
    }
    figures, warnings = _figures(clip, loop, speeds), drawing.warnings
    if not drawing.sources:
        warnings.append("no steady flow was found in the clip, so what changes in it is looped where it is.")
    if (haste := np.median(loop.steps) / max(np.median(loop.clip_steps), 1e-3)) > _MOST_HASTE:
        warnings.append(f"the loop changes {haste:.1f} times as fast as the clip. Raise seconds, or film for longer.")
    return Baked(name, seed, files, figures, _findings(clip, figures), inputs, warnings)


def _brook(recipe: FlowRecipe) -> Clip:
    frames, fps = film_brook(), recipe.fps or BROOK_FPS
    size = frames.shape[2], frames.shape[1]
    wanted = recipe.fit(size, fps)
    fitted = [np.asarray(PIL.Image.fromarray(each).resize(wanted, PIL.Image.Resampling.LANCZOS)) for each in frames]
    return Clip(np.stack(fitted), fps, size)


def _encoded(name: str, recipe: FlowRecipe, loop: Loop, layout: Layout, fps: float) -> dict[str, bytes]:
    (height, width), kind = layout.flowing.shape, recipe.format
    if kind != "flipbook":
        # Its own name, so that it can be written beside a clip of the same kind.
        return {
            f"{name}_loop.{kind}": encode_video(
                (each[..., :3] for each in loop.frames), (width, height), fps, f".{kind}"
            )
        }
    velocity = layout.velocity * layout.flowing
    motion = np.broadcast_to(np.dstack([velocity.real, velocity.imag]), (len(loop.frames), height, width, 2))
    return encode_flipbook(
        name, Flipbook(np.stack([_straight(frame) for frame in loop.frames]), fps, motion, recipe.tile)
    )


def _straight(frame: Array) -> Array:
    """With alpha no longer premultiplied."""
    if frame.shape[2] == 3:
        return frame
    return np.asarray(PIL.Image.frombytes("RGBa", (frame.shape[1], frame.shape[0]), frame.tobytes()).convert("RGBA"))


def _figures(clip: Clip, loop: Loop, speeds: dict[str, float]) -> dict[str, Any]:
    steps = {"seam": loop.steps[0], "median": np.median(loop.steps), "largest": loop.steps.max()}
    steps |= {"clip_median": np.median(loop.clip_steps), "clip_largest": loop.clip_steps.max()}
    sharpness = {"least": loop.sharpness.min(), "mean": loop.sharpness.mean(), "most": loop.sharpness.max()}
    return {
        "clip": {"size": clip.size, "frames_used": len(clip.frames), "has_more": clip.is_cut},
        "size": loop.frames[0].shape[1::-1],
        "frames": len(loop.frames),
        "fps": clip.fps,
        "particles": loop.particles,
        "lines": [{"name": name, "pixels_per_second": round(speed, 2)} for name, speed in speeds.items()],
        "steps": {key: round(float(value), 3) for key, value in steps.items()},
        "sharpness": {key: round(float(value), 3) for key, value in sharpness.items()},
    }


def _findings(clip: Clip, figures: dict[str, Any]) -> list[str]:
    steps, (width, height) = figures["steps"], figures["size"]
    used = f"{len(clip.frames) / clip.fps:.3g} s of the clip" if clip.is_cut else f"the clip's {len(clip.frames)}"
    return [
        f"Looped {figures['frames']} frames of {width}x{height} at {clip.fps:.4g} a second, from {used}.",
        f"The seam is a step of {steps['seam']:.1f} levels, and the clip's median step is {steps['clip_median']:.1f}.",
        f"The softest frame has {figures['sharpness']['least']:.0%} of the clip's gradient energy.",
    ]
