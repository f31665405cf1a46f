"""The camera and the time of each frame that `render` draws."""

from collections.abc import Callable
from typing import NamedTuple

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.viewing.options import MOST_FRAMES, ViewingOptions
from polykiln.pipeline.viewing.setting import Setting
from polykiln.runtime.camera_paths import CameraPath
from polykiln.runtime.framing import turned
from polykiln.runtime.renderer import Renderer
from polykiln.runtime.world import View

_TURNTABLE_SECONDS = 6.0


class Shot(NamedTuple):
    view: View
    seconds: float


def plan_shots(setting: Setting, renderer: Renderer, options: ViewingOptions, *, is_video: bool) -> list[Shot]:
    """A path runs from end to end. A clip and a turntable stop a frame short of their start, so that they loop."""
    path, held, aspect = setting.path, options.time, options.size[0] / options.size[1]
    is_still = options.frames == 1 or not (options.frames or is_video)

    def spread(seconds: float, shot_at: Callable[[float], Shot], *, loops: bool) -> list[Shot]:
        count = options.frames or max(round(seconds * options.fps), 1) + (not loops)
        if count > MOST_FRAMES:
            raise PolykilnError(f"it would take {count:,} frames, past the limit of {MOST_FRAMES:,}. Give --frames.")
        return [shot_at(frame / (count if loops else count - 1)) for frame in range(count)]

    if path and path.duration and held is None and not is_still:
        flight = path
        return spread(path.duration, lambda share: _on(flight, share), loops=False)
    duration = renderer.duration or _TURNTABLE_SECONDS * renderer.moves
    turns = not is_still and (held is not None or not duration)
    seconds = held if held is not None else path.start if path else 0.0
    if path:
        view = path.view_at(seconds)
    else:
        view = setting.framing.view_of(renderer.outline(setting.subjects), aspect, turns=turns)
    if is_still:
        return [Shot(view, seconds)]
    if turns:
        return spread(_TURNTABLE_SECONDS, lambda share: Shot(turned(view, 360 * share), seconds), loops=True)
    return spread(duration, lambda share: Shot(view, share * duration), loops=True)


def _on(path: CameraPath, share: float) -> Shot:
    seconds = path.start + share * path.duration
    return Shot(path.view_at(seconds), seconds)
