"""What is drawn over the picture: the panel, the wipe's handle, and a message."""

from typing import Any

from imgui_bundle import ImVec2, ImVec4, imgui
from wgpu.utils.imgui import ImguiRenderer

from polykiln.gpu.context import Gpu
from polykiln.runtime.window.controls import MENU_KEYS, Controls
from polykiln.runtime.window.stage import Stage

_INSET, _MENU_WIDTH, _HANDLE_RADIUS = 10.0, 112.0, 7.0
_WHITE, _SHADOW = 0xFFFFFFFF, 0xFF000000
_PLAIN, _TROUBLE = ImVec4(1, 1, 1, 1), ImVec4(1, 0.6, 0.5, 1)
_FIXED = imgui.WindowFlags_.always_auto_resize | imgui.WindowFlags_.no_move | imgui.WindowFlags_.no_title_bar
# Focus would close a menu that is open.
_FIXED |= imgui.WindowFlags_.no_nav | imgui.WindowFlags_.no_focus_on_appearing


class Panel:
    def __init__(self, gpu: Gpu, canvas: Any) -> None:
        self._gpu, self._gui = gpu, ImguiRenderer(gpu.device, canvas)
        self._far_corner = 0.0, 0.0
        style = imgui.get_style()
        style.window_rounding, style.frame_rounding = 5, 3

    def covers(self, x: float, y: float) -> bool:
        return x < self._far_corner[0] and y < self._far_corner[1]

    @property
    def holds_pointer(self) -> bool:
        return bool(imgui.get_io().want_capture_mouse)

    @property
    def holds_keys(self) -> bool:
        return bool(imgui.get_io().want_text_input)

    def draw(self, controls: Controls, stage: Stage, duration: float, trouble: str, *, is_loading: bool) -> None:
        def lay_out() -> None:
            self._far_corner = 0.0, 0.0
            if controls.shows_panel:
                imgui.set_next_window_pos(ImVec2(_INSET, _INSET))
                imgui.begin("panel", flags=_FIXED)
                _controls(controls, stage, duration)
                self._statistics(controls, stage)
                self._far_corner = _INSET + imgui.get_window_width(), _INSET + imgui.get_window_height()
                imgui.end()
            if controls.is_wiping and stage.source:
                _handle(controls.wipe)
            if is_loading or trouble:
                _message("Loading..." if is_loading else trouble, _PLAIN if is_loading else _TROUBLE)

        self._gui.set_gui(lay_out)
        self._gui.render()
        self._gui.set_gui(None)  # it would keep the stage alive

    def _statistics(self, controls: Controls, stage: Stage) -> None:
        imgui.separator()
        if drawn := stage.asset.statistics():
            imgui.text(f"{drawn.triangles:,} triangles, {drawn.draw_calls:,} draw{'s' * (drawn.draw_calls != 1)}")
            if controls.is_wiping and stage.source and (source := stage.source.statistics()):
                imgui.text(f"{source.triangles:,} in the source")
            imgui.text(f"CPU {drawn.cpu_ms:.2f} ms")
            if drawn.gpu_ms:
                imgui.text(f"GPU {drawn.gpu_ms['total']:.2f} ms")
                _list_on_hover({name: f"{time:.2f} ms" for name, time in drawn.gpu_ms.items()})
        memory = self._gpu.memory()
        imgui.text(f"{sum(memory.values()) / 1e6:,.0f} MB on the GPU")
        _list_on_hover({name: f"{size / 1e6:,.1f} MB" for name, size in memory.items()})


def _controls(controls: Controls, stage: Stage, duration: float) -> None:
    imgui.push_item_width(_MENU_WIDTH)
    for name, items in stage.menus.items():
        label, chosen = f"{name.capitalize()} ({MENU_KEYS[name].upper()})", controls.chosen[name]
        if (len(items) > 1 or chosen is not None) and imgui.begin_combo(
            label, _label(chosen), imgui.ComboFlags_.height_large
        ):
            for item in items:
                if imgui.selectable(_label(item), item == chosen)[0]:
                    controls.chosen[name] = item
            imgui.end_combo()
    if duration:
        shown = controls.seconds if controls.seconds <= duration else controls.seconds % duration
        is_moved, seconds = imgui.slider_float("Time", shown, 0, duration, "%.2f s", imgui.SliderFlags_.always_clamp)
        if is_moved:
            controls.seconds, controls.is_playing = seconds, False
        controls.is_playing = imgui.checkbox("Play (Space)", controls.is_playing)[1]
    controls.is_wiping = imgui.checkbox("Wipe to the source (V)", controls.is_wiping)[1]
    controls.is_flying = imgui.checkbox("Fly (F), with WASD and QE", controls.is_flying)[1]
    if imgui.button("Reset the camera (R)"):
        controls.view = None
    imgui.pop_item_width()


def _label(item: object) -> str:
    """Dear ImGui hides whatever follows two number signs."""
    return "default" if item is None else str(item).encode(errors="replace").decode().replace("##", "# #")


def _list_on_hover(rows: dict[str, str]) -> None:
    imgui.set_item_tooltip("\n".join(f"{name:<12}{value:>11}" for name, value in rows.items()))


def _handle(share: float) -> None:
    size, layer = imgui.get_io().display_size, imgui.get_background_draw_list()
    x = round(share * size.x)
    layer.add_rect_filled(ImVec2(x - 1, 0), ImVec2(x + 1, size.y), _WHITE)
    layer.add_circle_filled(ImVec2(x, size.y / 2), _HANDLE_RADIUS, _WHITE)
    for text, left in (("source", x - _INSET - imgui.calc_text_size("source").x), ("asset", x + _INSET)):
        layer.add_text(ImVec2(left + 1, _INSET + 1), _SHADOW, text)
        layer.add_text(ImVec2(left, _INSET), _WHITE, text)


def _message(text: str, color: ImVec4) -> None:
    size = imgui.get_io().display_size
    imgui.set_next_window_pos(ImVec2(_INSET, size.y - _INSET), pivot=ImVec2(0, 1))
    imgui.begin("message", flags=_FIXED | imgui.WindowFlags_.no_inputs)
    imgui.push_text_wrap_pos(size.x - 3 * _INSET)
    imgui.text_colored(color, _label(text))
    imgui.pop_text_wrap_pos()
    imgui.end()
