"""The options of `render` and `view`. Those that say how an asset is drawn are keys of a scene file too."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, NamedTuple

from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values
from polykiln.pipeline.keys import COORDINATE
from polykiln.pipeline.options.declaration import declarations_of, option, parse_declared
from polykiln.pipeline.values import Kind, numbers
from polykiln.runtime.pictures import MAX_SIDE, MODES

Triple = tuple[float, float, float]

MOST_FRAMES = 100_000

SECONDS = values.number(0, 1e6)
FIELD_OF_VIEW = values.number(1, 170)
AZIMUTH, ELEVATION = values.number(-360, 360), values.number(-90, 90)


class Camera(NamedTuple):
    position: Triple
    target: Triple
    field_of_view: float = 30.0

    def checked(self) -> "Camera":
        if math.dist(self.position, self.target) < 1e-12:
            raise ValueError("looks at the point where it stands. Move its target.")
        return self


def _parse_camera(value: object) -> Camera:
    wanted = "a position, a target and perhaps a field of view from 1 to 170, such as 0,1,5,0,1,0,30"
    given = numbers(wanted, *[COORDINATE] * 6, FIELD_OF_VIEW, least=6).parse(value)
    return Camera(given[:3], given[3:6], *given[6:]).checked()


def _parse_size(value: object) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,5})[xX](\d{1,5})", str(value))
    if not found or not all(1 <= int(side) <= MAX_SIDE for side in found.groups()):
        raise values.refuse(f"a width and a height of up to {MAX_SIDE} pixels, such as 1920x1080", value)
    return int(found[1]), int(found[2])


def _parse_clip(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or value == "":
        raise values.refuse("a clip's name or number", value)
    return str(value)


@dataclass(frozen=True, kw_only=True)
class Drawing:
    """None leaves the choice to the scene file, and then to the renderer."""

    clip: str | None = option(
        None, "Assets", Kind(_parse_clip, {}), "NAME|N|none", "The clip to play, by name or by number from 0."
    )
    level: int | None = option(
        None, "Assets", values.whole_number(0, 99), "N", "Pin a level of detail. Default: by size on screen."
    )
    displacement: Literal["tessellate", "parallax", "off"] | None = option(
        None,
        "Assets",
        values.choice("tessellate", "parallax", "off"),
        "tessellate|parallax|off",
        "How displacement is drawn. Default: tessellate.",
    )
    smoothing: Literal["phong", "pn", "catmull-clark", "off"] | None = option(
        None,
        "Assets",
        values.choice("phong", "pn", "catmull-clark", "off"),
        "phong|pn|catmull-clark|off",
        "Round off meshes that have no displacement, or take every mesh for a subdivision cage. Default: off.",
    )
    subdivision: Literal["adaptive", "global", "off"] | None = option(
        None,
        "Assets",
        values.choice("adaptive", "global", "off"),
        "adaptive|global|off",
        "How cages are drawn. Default: adaptive.",
    )
    tessellation: int | None = option(
        None,
        "Assets",
        values.whole_number(1, 64),
        "N",
        "Pin the segments along every tessellated edge. Default: by error on screen.",
    )


@dataclass(frozen=True, kw_only=True)
class ViewingOptions(Drawing):
    size: tuple[int, int] = option(
        (1280, 720), "Picture", Kind(_parse_size, {}), "WxH", "In pixels. Default: 1280x720."
    )
    mode: str = option("shaded", "Picture", values.choice(*MODES), "NAME", f"One of {', '.join(MODES)}.")
    environment: Path | None = option(
        None, "Picture", values.PATH, "FILE", "An HDR or EXR panorama, as the light and the background."
    )
    orbit: tuple[float, float] | None = option(
        None,
        "Camera",
        numbers("an azimuth, and an elevation from -90 to 90, such as 25,15", AZIMUTH, ELEVATION),
        "AZIMUTH,ELEVATION",
        "Frame everything from this side, in degrees. 0,0 looks from +Z, and 90,0 from +X. Default: 25,15.",
    )
    camera: Camera | None = option(
        None,
        "Camera",
        Kind(_parse_camera, {}),
        "X,Y,Z,TX,TY,TZ[,FOV]",
        "Its position, its target, and its vertical field of view in degrees, which is 30 by default.",
    )
    above_ground: bool = option(
        False, "Camera", values.SWITCH, "", "Measure both heights in --camera from the terrain."
    )
    up: str | None = option(
        None, "Assets", values.choice("x", "y", "z"), "x|y|z", "The up axis of an OBJ, PLY or STL. Default: y."
    )
    time: float | None = option(None, "Motion", SECONDS, "SECONDS", "Hold clips and the camera's path at this time.")
    frames: int | None = option(
        None,
        "Motion",
        values.whole_number(1, MOST_FRAMES),
        "N",
        "Spread so many frames over the camera's path, or else the clip, or else a turntable.",
    )
    fps: float = option(30.0, "Motion", values.number(1, 240), "RATE", "A video's frames per second. Default: 30.")
    source: Path | None = option(
        None, "Picture", values.PATH, "FILE", "The model to wipe against. Default: the source in the asset's report."
    )


_ALL = declarations_of(ViewingOptions)
DRAWING_KINDS = {each.name: _ALL[each.name].kind for each in fields(Drawing)}
VIEWING_DECLARATIONS = {
    "render": {name: declared for name, declared in _ALL.items() if name != "source"},
    "view": {name: declared for name, declared in _ALL.items() if name not in ("frames", "fps")},
}


def parse_viewing_options(given: Mapping[str, object]) -> ViewingOptions:
    """Takes what is its own from the command line's words. None counts as not given."""
    parsed = parse_declared(_ALL, given)
    if "orbit" in parsed and "camera" in parsed:
        raise PolykilnError("--orbit and --camera both place the camera. Drop one.")
    if "above_ground" in parsed and "camera" not in parsed:
        raise PolykilnError("--above-ground says how --camera is measured. Give that too.")
    return ViewingOptions(**parsed)
