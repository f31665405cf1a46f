"""Opens a window, or says why there can be none."""

import warnings
from typing import Any

from polykiln.core.errors import PolykilnError

_INSTEAD = "To draw without one, use polykiln render."
# The display's own rate is the real limit.
_MOST_FRAMES_PER_SECOND = 120


def check_display() -> None:
    try:
        # First, so that the two share one copy of GLFW.
        import imgui_bundle  # noqa: F401, I001
        import glfw
        import rendercanvas.glfw  # noqa: F401
    except ModuleNotFoundError:
        raise PolykilnError('the window needs an extra. Install it with: pip install "polykiln[view]"') from None
    except (ImportError, OSError) as error:
        raise PolykilnError(f"the window's libraries do not load: {error}. {_INSTEAD}") from None
    with warnings.catch_warnings(action="ignore"):
        if not glfw.init():
            raise PolykilnError(f"there is no display to open a window on. {_INSTEAD}")


def open_canvas(title: str, size: tuple[int, int]) -> Any:
    from rendercanvas.glfw import RenderCanvas

    # rendercanvas would expand $fps and the like.
    shown = title.encode(errors="replace").decode().replace("$", "\N{FULLWIDTH DOLLAR SIGN}")
    return RenderCanvas(title=shown, size=size, update_mode="ondemand", max_fps=_MOST_FRAMES_PER_SECOND)
