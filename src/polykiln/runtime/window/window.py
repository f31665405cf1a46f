"""The window's events, its clock, and when it draws."""

import gc
import time
from typing import Any

import numpy as np
from rendercanvas.glfw import loop

from polykiln.core.errors import PolykilnError
from polykiln.gpu.context import Gpu
from polykiln.runtime.pictures import MAX_SIDE
from polykiln.runtime.window import navigation
from polykiln.runtime.window.controls import Controls, press
from polykiln.runtime.window.panel import Panel
from polykiln.runtime.window.screen import Screen
from polykiln.runtime.window.show import Feed
from polykiln.runtime.window.stage import Stage
from polykiln.runtime.world import View

Event = dict[str, Any]

_POLL_SECONDS = 0.05
# Dear ImGui takes a press and a release in frames of their own, and sizes a menu in the frame after it opens.
_SETTLING_FRAMES = 4
# A stall must not throw the camera out of the scene.
_LONGEST_STEP_SECONDS = 0.25
_FLIGHT = {"d": (1, 0, 0), "a": (-1, 0, 0), "e": (0, 1, 0), "q": (0, -1, 0), "w": (0, 0, 1), "s": (0, 0, -1)}
# In distances to the target: each second, with Shift, and for a notch of the wheel.
_PACE, _HASTE, _PACE_PER_NOTCH = 0.5, 2.0, 0.1
_HANDLE_REACH = 12
_WHEEL_PER_NOTCH = -100
_LEFT_BUTTON = 1
_POINTER_EVENTS = ("pointer_down", "pointer_move", "pointer_up", "wheel")


class Window:
    def __init__(self, gpu: Gpu, canvas: Any, stage: Stage, controls: Controls, feed: Feed) -> None:
        self._gpu, self._canvas, self._stage, self._controls, self._feed = gpu, canvas, stage, controls, feed
        self._screen, self._panel = Screen(gpu, canvas), Panel(gpu, canvas)
        self.frames = 0  # of the asset. The panel is drawn over the last one more often
        self._trouble, self._was_loading, self._warned = "", False, 0
        self._frames_to_settle = _SETTLING_FRAMES
        self._last_moved: float | None = None
        self._held_keys: set[str] = set()
        self._drag: tuple[str, float, float] | None = None
        self.view = self._current_view()
        # Before the panel's own handlers, which stop what they take.
        canvas.add_event_handler(self._on_pointer, *_POINTER_EVENTS, order=-100)
        canvas.add_event_handler(self._on_key, "key_down", "key_up", order=-100)

    def run(self) -> None:
        """Until the window is closed."""
        self._warn()
        self._canvas.request_draw(self._draw)
        loop.call_later(_POLL_SECONDS, self._poll)
        loop.run()

    def _wake(self) -> None:
        self._frames_to_settle = _SETTLING_FRAMES
        self._canvas.request_draw()

    def _size(self) -> tuple[int, int]:
        width, height = self._canvas.get_physical_size()
        shrink = min(MAX_SIDE / max(width, height, 1), 1)
        return max(int(width * shrink), 1), max(int(height * shrink), 1)

    def _poll(self) -> None:
        loop.call_later(_POLL_SECONDS, self._poll)
        choices = {name: value for name, value in self._controls.chosen.items() if name != "mode"}
        try:
            if show := self._feed.poll(choices, with_source=self._controls.is_wiping):
                self._stage = Stage(self._gpu, show, self._size(), self._stage)
                gc.collect()  # Python sees no pressure from what the last stage holds on the GPU
                self._warned = 0
                self._tell(show.trouble)
        except PolykilnError as error:
            self._tell(str(error))
        self._warn()
        if self._stage.is_streaming(with_source=self._controls.is_wiping):
            self._wake()
        if self._was_loading != self._feed.is_loading:
            self._was_loading = self._feed.is_loading
            self._wake()

    def _warn(self) -> None:
        warnings = self._stage.asset.renderer.warnings
        for warning in warnings[self._warned :]:
            self._feed.complain(f"Warning: {warning}")
        self._warned = len(warnings)

    def _tell(self, trouble: str) -> None:
        if trouble:
            self._controls.is_wiping &= self._stage.source is not None
            if trouble != self._trouble:
                self._feed.complain(trouble)
        self._trouble = trouble
        self._wake()

    def _current_view(self) -> View:
        controls, path = self._controls, self._stage.show.path
        if controls.view is None and path is None:
            width, height = self._size()
            controls.view = self._stage.framing_view(width / height)
        return controls.view or path.view_at(controls.seconds)  # type: ignore[union-attr]

    def _path_seconds(self) -> float:
        """When the path that the camera follows ends, or 0."""
        path = self._stage.show.path
        return path.start + path.duration if path and path.duration and self._controls.view is None else 0.0

    def _advance(self) -> bool:
        """Whether something moves by itself."""
        controls, now = self._controls, time.perf_counter()
        step = now - (self._last_moved or now)
        if plays := controls.is_playing and bool(self._path_seconds() or self._stage.asset.renderer.moves):
            controls.seconds = (controls.seconds + step) % (self._path_seconds() or np.inf)
        if heading := [_FLIGHT[key] for key in self._held_keys & _FLIGHT.keys()]:
            reach = min(step, _LONGEST_STEP_SECONDS) * (_HASTE if "shift" in self._held_keys else _PACE)
            controls.view = navigation.flown(self._current_view(), *np.sum(heading, axis=0) * reach)
        self._last_moved = now if plays or heading else None
        return self._last_moved is not None

    def _draw(self) -> None:
        controls, stage, moves = self._controls, self._stage, self._advance()
        source = stage.source if controls.is_wiping else None
        try:
            controls.view = controls.view and stage.kept_above_ground(controls.view)
            self.view = self._current_view()
            wanted = self._size(), self.view, controls.seconds, controls.chosen["mode"]
            self.frames += stage.asset.update(*wanted)
            if source:
                source.update(*wanted)
        except PolykilnError as error:  # a window too large for the GPU, which may yet be made smaller
            self._trouble = str(error)
        left, right = (each.renderer.targets.picture for each in (source or stage.asset, stage.asset))
        self._screen.show(left, right, controls.wipe)
        duration = self._path_seconds() or stage.clip_seconds
        self._panel.draw(controls, stage, duration, self._trouble, is_loading=self._was_loading)
        self._frames_to_settle -= 1
        if moves or stage.is_streaming(with_source=controls.is_wiping) or self._frames_to_settle > 0:
            self._canvas.request_draw()

    def _on_key(self, event: Event) -> None:
        key = event["key"].lower()
        if event["event_type"] == "key_up":
            self._held_keys.discard(key)
        elif self._panel.holds_keys or {"Control", "Alt", "Meta"} & {*event["modifiers"]}:
            pass
        elif key == "escape":
            self._canvas.close()
            return
        elif key == "x":
            try:
                self._stage.dig(self.view)
            except PolykilnError as error:
                self._tell(str(error))
        else:
            self._held_keys.add(key)
            press(self._controls, key, self._stage.menus, backwards="Shift" in event["modifiers"])
        self._wake()

    def _on_pointer(self, event: Event) -> None:
        controls, kind, x, y = self._controls, event["event_type"], event["x"], event["y"]
        width, height = self._canvas.get_logical_size()
        is_on_panel = self._panel.covers(x, y) or self._panel.holds_pointer
        if kind == "pointer_up":
            self._drag = None
        elif kind == "pointer_move" and self._drag:
            action, across, down = self._drag[0], (x - self._drag[1]) / height, (y - self._drag[2]) / height
            self._drag = action, x, y
            if action == "wipe":
                controls.wipe = min(max(x / width, 0.0), 1.0)
            else:
                turned = navigation.looked if controls.is_flying else navigation.orbited
                controls.view = (navigation.panned if action == "pan" else turned)(self._current_view(), across, down)
        elif is_on_panel:
            pass
        elif kind == "pointer_down":
            is_on_handle = controls.is_wiping and abs(x - controls.wipe * width) < _HANDLE_REACH
            pans = event["button"] != _LEFT_BUTTON or "Shift" in event["modifiers"]
            self._drag = "pan" if pans else "wipe" if is_on_handle else "turn", x, y
        elif kind == "wheel":
            view, notches = self._current_view(), event["dy"] / _WHEEL_PER_NOTCH
            flown = navigation.flown(view, 0, 0, notches * _PACE_PER_NOTCH)
            controls.view = flown if controls.is_flying else navigation.zoomed(view, notches)
        else:
            return
        self._wake()
