"""What the panel and the keys set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from polykiln.runtime.pictures import MODES
from polykiln.runtime.world import View

# Each steps through a menu, and with Shift backwards.
MENU_KEYS = {
    "mode": "m",
    "level": "l",
    "clip": "c",
    "displacement": "h",
    "smoothing": "p",
    "subdivision": "b",
    "tessellation": "t",
}
SWITCH_KEYS = {" ": "is_playing", "v": "is_wiping", "f": "is_flying", "tab": "shows_panel"}
_RATES = (1, 2, 4, 8, 16, 32, 64)


@dataclass
class Controls:
    chosen: dict[str, Any]  # by the menus' names. None leaves it to the file
    seconds: float = 0.0
    is_playing: bool = True
    is_wiping: bool = False
    is_flying: bool = False
    shows_panel: bool = True
    wipe: float = 0.5  # the share of the width, on the left, that shows the source
    view: View | None = None  # None follows the scene's camera, or frames the scene anew


def menus(level_count: int, clips: Sequence[str]) -> dict[str, tuple[Any, ...]]:
    return {
        "mode": MODES,
        "level": (None, *range(level_count)) if level_count > 1 else (None,),
        "clip": (None, *dict.fromkeys([*clips, "none"])) if clips else (None,),
        "displacement": (None, "tessellate", "parallax", "off"),
        "smoothing": (None, "phong", "pn", "catmull-clark", "off"),
        "subdivision": (None, "adaptive", "global", "off"),
        "tessellation": (None, *_RATES),
    }


def press(controls: Controls, key: str, offered: dict[str, tuple[Any, ...]], *, backwards: bool) -> None:
    for name, items in offered.items():
        if key == MENU_KEYS[name]:
            at = items.index(controls.chosen[name]) if controls.chosen[name] in items else 0
            controls.chosen[name] = items[(at + (-1 if backwards else 1)) % len(items)]
    if key in SWITCH_KEYS:
        setattr(controls, SWITCH_KEYS[key], not getattr(controls, SWITCH_KEYS[key]))
    elif key == "r":
        controls.view = None
    elif key in (numbers := [str(number) for number in range(1, len(MODES) + 1)]):
        controls.chosen["mode"] = MODES[numbers.index(key)]
