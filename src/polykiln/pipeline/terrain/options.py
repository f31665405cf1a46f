"""The options of `polykiln terrain`. Each is a flag and a recipe's key."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polykiln.pipeline import values
from polykiln.pipeline.keys import SEED
from polykiln.pipeline.options import DECLARATIONS
from polykiln.pipeline.options.declaration import Declaration, declarations_of, option, same_as
from polykiln.pipeline.values import Kind

RECIPE_SUFFIX = ".terrain.toml"
OUTPUTS = ("world", "glb", "tiles", "unity", "unreal")
GENERATED_CELL_SIZE = 2.0
# Those that only a file has a use for, and those that only a generated map has.
READING, GENERATING = ("height_scale", "encoding", "shape", "nodata", "voids"), ("relief", "erosion")


def _pair(one: Kind, wanted: str) -> Kind:
    """One number stands for both, and text may part them with an x."""
    both = values.numbers(wanted, one, one, least=1)

    def parse(value: object) -> tuple[Any, Any]:
        if isinstance(value, str) and re.search(r"\d,0\d\d\b", value):
            raise values.refuse("written without thousands separators", value)
        given = both.parse(value.lower().replace("x", ",") if isinstance(value, str) else value)
        return given[0], given[-1]

    return Kind(parse, {})


def _parse_outputs(value: object) -> tuple[str, ...]:
    if not (named := set(map(values.choice(*OUTPUTS).parse, values.items_of(value)))):
        raise values.refuse(f"one or more of {', '.join(OUTPUTS)}", value)
    return tuple(name for name in OUTPUTS if name in named)


def _parse_nodata(value: object) -> float:
    return math.nan if str(value).lower() == "nan" else float(values.number(-math.inf, math.inf).parse(value))


def _parse_bake(value: object) -> int:
    side: int = values.whole_number(256, 65_536).parse(value)
    if side & side - 1:
        raise values.refuse("a power of two, such as 8192", value)
    return side


# These two import late, since --help loads no NumPy.
def _parse_sides(value: object) -> Any:
    from polykiln.core.terrain import MOST_SAMPLES

    wanted = f"a count of samples from 2 to {MOST_SAMPLES:,}, or WIDTHxHEIGHT"
    return _pair(values.whole_number(2, MOST_SAMPLES), wanted).parse(value)


def _parse_encoding(value: object) -> Any:
    from polykiln.formats.elevation import ENCODINGS

    return values.choice(*ENCODINGS).parse(value)


_CELL = _pair(values.number(1e-3, 1e5), "metres from 0.001 to 100,000, or two such, for X and Z")
_SIDES, _ENCODING = Kind(_parse_sides, {}), Kind(_parse_encoding, {})
_METRES = values.number(-1e6, 1e6)


@dataclass(frozen=True, kw_only=True)
class TerrainOptions:
    cell_size: tuple[float, float] | None = option(
        None, "Reading", _CELL, "X[,Z]", "Metres between samples. Default: what the file states, or a guess."
    )
    height_scale: float | None = option(
        None, "Reading", _METRES, "METRES", "The height of one stored unit. Default: what the file states, or a guess."
    )
    height_offset: float | None = option(None, "Reading", _METRES, "METRES", "Added to every height, once scaled.")
    encoding: str | None = option(
        None,
        "Reading",
        _ENCODING,
        "NAME",
        "Such as terrain-rgb, terrarium, u16le or f32le. Default: what suits the data.",
    )
    shape: tuple[int, int] | None = option(
        None, "Reading", _SIDES, "WIDTHxHEIGHT", "The samples of a RAW file. Default: a square."
    )
    nodata: float | None = option(
        None, "Reading", Kind(_parse_nodata, {}), "VALUE", "The stored value that means no data."
    )
    voids: Any = option(
        None,
        "Reading",
        values.choice("auto", "fill", "hole"),
        "auto|fill|hole",
        "What becomes of places with no data. Default: auto, which decides for each.",
    )
    generate: tuple[int, int] | None = option(
        None, "Generating", _SIDES, "SIDE", "Make a map of so many samples a side, or WIDTHxHEIGHT, in place of a DEM."
    )
    relief: float | None = option(
        None,
        "Generating",
        values.number(0.01, 2e4),
        "METRES",
        "From its lowest point to its highest. Default: by its width.",
    )
    erosion: float | None = option(
        None, "Generating", values.number(0, 1), "SHARE", "How far water has worn it, from 0 to 1. Default: 1."
    )
    seed: int = option(0, "Generating", SEED, "N", "Of a generated map, and of where plants stand. Default: 0.")
    holes: Path | None = option(None, "Contents", values.PATH, "MASK", "An image that is white where no ground is.")
    no_plants: bool = option(False, "Contents", values.SWITCH, "", "Leave out trees, bushes and grass.")
    outputs: tuple[str, ...] = option(
        OUTPUTS,
        "Outputs",
        Kind(_parse_outputs, {}),
        "NAME,...",
        "Any of world (for view and render), glb (one mesh), tiles (3D Tiles), unity and unreal (their height "
        "and layer maps). Default: all.",
    )
    max_error: float | None = option(
        None,
        "Outputs",
        values.number(0, 1e6),
        "METRES",
        "How far a sample may lie above or below the meshes of glb and tiles. Default: chosen for the map.",
    )
    bake: int | None = option(
        None, "Outputs", Kind(_parse_bake, {}), "SIDE", "Bake the world's ground texture, at so many texels a side."
    )
    threads: int | None = same_as(DECLARATIONS["threads"])


# As a recipe's key it stands for a table.
_ROADS = Declaration("Contents", values.PATH, "FILE.geojson", "Lines that become roads.")
TERRAIN_DECLARATIONS = declarations_of(TerrainOptions) | {"roads": _ROADS}
