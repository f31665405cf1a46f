"""The options that decide what kind of asset is built."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values
from polykiln.pipeline.options.declaration import declarations_of, flag_of, option

SUBDIVIDE = values.whole_number(1, 8)
DEFAULT_WRINKLE_DEPTH = values.Length(0.005, True)


@dataclass(frozen=True, kw_only=True)
class FormOptions:
    as_: str = option(
        "lods",
        "Form",
        values.choice("lods", "displaced", "subdiv", "geometry-image", "stream"),
        "FORM",
        "lods: plain meshes. displaced: LOD0 also gets a displacement map. "
        "subdiv: LOD0 also gets a Catmull-Clark cage. geometry-image: a displaced grid. "
        "stream: pages of clusters at every level of detail, in a .pkstream file. Default: lods.",
    )
    wrinkles: Path | None = option(
        None,
        "Form",
        values.PATH,
        "FILE",
        "With --as subdiv: a height map in the source's UVs, which shows where a pose compresses the cage.",
    )
    wrinkle_depth: values.Length | None = option(
        None, "Form", values.DISTANCE, "D", "From the wrinkles' darkest texel to their brightest. Default: 0.5%."
    )


# Every other option is refused, so that a new one must be given a meaning for streams before it is taken.
_STREAM_GROUPS = ("Placement", "Libraries", "Running")
_STREAM_OPTIONS = (
    *("as_", "preset", "target", "crease_angle", "combine", "merge", "static", "without", "keep_hidden"),
    *("subdivide", "displacement_map", "displacement_scale", "displacement_midpoint", "metallic", "roughness", "unlit"),
    *("maps", "texture_size", "shrink_textures", "texel_distribution", "occlusion_rays", "report"),
)
_WHY_NOT_STREAMED = "a stream is one file of one still model, with every level of detail and no budget"


class NotStreamable(PolykilnError):
    """Says which option, so that whoever merged them can say where it came from."""

    option: str


def refuse_what_cannot_be_streamed(options: Any) -> None:
    for name, declared in declarations_of(type(options)).items():
        is_taken = name in _STREAM_OPTIONS or declared.group in _STREAM_GROUPS
        if not is_taken and getattr(options, name) != declared.default:
            error = NotStreamable(f"--as stream cannot take {flag_of(name)}: {_WHY_NOT_STREAMED}. Drop one.")
            error.option = name
            raise error


def refuse_what_cannot_be_a_cage(**given: object) -> None:
    reasons = {
        "mirror": "every face needs texels of its own",
        "lock_border": "a limit surface does not pass through its border's vertices",
        "lightmap_size": "a lightmap is laid out for triangles",
        "max_error": "--triangles alone bounds a cage",
        "pixels": "--triangles alone bounds a cage",
        "tileable": "a tile is a geometry image",
    }
    for name in filter(given.get, reasons):
        raise PolykilnError(f"--as subdiv cannot take {flag_of(name)}: {reasons[name]}. Drop one.")


def refuse_what_cannot_be_displaced(*, keep_uvs: bool, mirror: str | None, maps: tuple[str, ...] | None) -> None:
    for is_given, clash in (
        (keep_uvs, "--keep-uvs keeps the source's, which may overlap"),
        (mirror, "--mirror gives both halves the same"),
        (maps == (), "--maps none makes no atlas"),
    ):
        if is_given:
            raise PolykilnError(f"--as displaced needs UVs of its own for every face, and {clash}. Drop one.")
    if maps and "normal" not in maps:
        raise PolykilnError("--as displaced is lit by its normal map. Add normal to --maps.")
