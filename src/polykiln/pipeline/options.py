"""Every option of a build, declared once: the flag, the recipe key, the Python keyword, the schema and the help."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values
from polykiln.pipeline.collision_option import COLLISION
from polykiln.pipeline.values import Kind, Length

MATERIAL_MAPS = ("normal", "color", "occlusion", "roughness", "metallic", "emissive")
LOOSE_MAPS = ("height", "curvature", "thickness", "bent-normal", "object-normal", "position", "id")

DEFAULT_TRIANGLES = 10_000
DEFAULT_LODS = 4
# What every engine takes.
DEFAULT_INFLUENCES = 4
DEFAULT_TEXTURE_SIZE = 2048
# Hundreds of ordinary builds, or a few dozen with 8K maps.
DEFAULT_CACHE_GB = 4.0
# A tetrahedron: nothing smaller is closed.
MIN_TRIANGLES = 4
MAX_TRIANGLES = 100_000_000
MAX_LODS = 16
MAX_ATLASES = 64
MIN_TEXTURE_SIZE = 32
# The largest texture that desktop graphics APIs guarantee.
MAX_TEXTURE_SIZE = 16_384


class Declaration(NamedTuple):
    group: str
    kind: Kind
    placeholder: str
    help: str


def _option(default: object, group: str, kind: Kind, placeholder: str, help: str) -> Any:
    return field(default=default, metadata={"declaration": Declaration(group, kind, placeholder, help)})


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checked values. None leaves the choice to the build."""

    triangles: tuple[int, ...] | None = _option(
        None,
        "Levels",
        values.budgets(MIN_TRIANGLES, MAX_TRIANGLES, levels=MAX_LODS),
        "N[,N...]",
        f"The most triangles in LOD0, or in each level. Default: {DEFAULT_TRIANGLES}.",
    )
    max_error: Length | None = _option(
        None,
        "Levels",
        values.DISTANCE,
        "D",
        "Reduce LOD0 until it strays this far: a length, or a share of the diagonal such as 0.1%. "
        "Given alone, it lifts the default ceiling on triangles.",
    )
    lods: int | None = _option(
        None,
        "Levels",
        values.whole_number(1, MAX_LODS),
        "N",
        f"The number of levels, each with half the triangles of the one before. Default: {DEFAULT_LODS}.",
    )
    bake_lods: bool = _option(False, "Levels", values.SWITCH, "", "Give each lower level its own, smaller bake.")
    keep_uvs: bool = _option(
        False, "Levels", values.SWITCH, "", "Reduce on the source's own UVs, materials and colours, with no bake."
    )
    lock_border: bool = _option(
        False,
        "Levels",
        values.SWITCH,
        "",
        "Hold open borders, and each part's outline on its bounding planes, so that modular pieces still meet.",
    )
    importance: str | None = _option(
        None,
        "Levels",
        values.choice("r", "g", "b", "a"),
        "r|g|b|a",
        "Steer the reduction by a channel of the vertex colours: black is as usual, grey keeps more, white locks.",
    )
    impostor: bool = _option(
        False, "Levels", values.SWITCH, "", "Add a last level of pictures from all round, on a few cut-out cards."
    )
    collision: str | None = _option(
        None,
        "Levels",
        COLLISION,
        "box|hull|convex:N|mesh",
        "Add collision shapes round LOD0: a box, one convex hull, at most N hulls, or a coarse mesh.",
    )
    crease_angle: float | None = _option(
        None,
        "Levels",
        values.number(0, 180),
        "DEG",
        "Where the source has no normals, edges sharper than this are hard; 0 is faceted. "
        "The default suits both scans and CAD.",
    )

    combine: bool = _option(
        False, "Parts", values.SWITCH, "", "Build one asset from all the sources, and name it after the first."
    )
    merge: bool = _option(
        False,
        "Parts",
        values.SWITCH,
        "",
        "Fuse the parts into one mesh, with one atlas for each blend mode. Parts that move stay apart.",
    )
    static: bool = _option(
        False, "Parts", values.SWITCH, "", "Freeze the model as it rests: drop its rig, morph targets and clips."
    )
    keep_hidden: bool = _option(
        False, "Parts", values.SWITCH, "", "Keep the surfaces that cannot be seen from outside, such as an interior."
    )

    rig: Path | None = _option(
        None, "Rig", values.PATH, "FILE", "Take the skeleton, weights, morph targets and clips from this rough model."
    )
    rigid: tuple[str, ...] | None = _option(
        None,
        "Rig",
        values.NAMES,
        "NAME[,NAME...]",
        "With a rig from another model, bind these parts to one bone each. Takes * and ?, or loose for all loose ones.",
    )
    clips: tuple[Path, ...] | None = _option(
        None,
        "Rig",
        values.PATHS,
        "FILE",
        "Add the animation in these files, by the joints' names, as Mixamo delivers it.",
    )
    influences: tuple[int, ...] | None = _option(
        None,
        "Rig",
        values.per_level(1, 8, levels=MAX_LODS),
        "N[,N...]",
        f"The most bones that move one vertex, in every level or in each. Default: {DEFAULT_INFLUENCES}.",
    )
    bones: tuple[int, ...] | None = _option(
        None,
        "Rig",
        values.per_level(1, 65_535, levels=MAX_LODS),
        "N[,N...]",
        "The most bones that a level's skin uses. Leaf bones fold into their parents. Default: all.",
    )

    maps: tuple[str, ...] | None = _option(
        None,
        "Maps",
        values.names_or_none(*MATERIAL_MAPS, *LOOSE_MAPS),
        "NAME,...|none",
        f"In the material: {', '.join(MATERIAL_MAPS)}. As loose files: {', '.join(LOOSE_MAPS)}. "
        "Default: normal, what the source's materials have, and occlusion unless the source has colour.",
    )
    texture_size: int | None = _option(
        None,
        "Maps",
        values.whole_number(MIN_TEXTURE_SIZE, MAX_TEXTURE_SIZE),
        "N",
        f"The side of each map, in texels. Default: {DEFAULT_TEXTURE_SIZE}.",
    )
    texel_density: float | None = _option(
        None,
        "Maps",
        values.number(1e-6, 1e9),
        "N",
        "Texels per metre: the maps get the smallest power-of-two side that reaches it.",
    )
    texel_distribution: str = _option(
        "auto",
        "Maps",
        values.choice("auto", "even", "detail"),
        "auto|even|detail",
        "Spread texels evenly, or by the detail that each chart holds. "
        "Default: by detail where the source has colour, unless a texel density is set.",
    )
    atlases: int = _option(
        1,
        "Maps",
        values.whole_number(1, MAX_ATLASES),
        "N",
        "The number of atlases, each with its own material. Default: 1.",
    )
    texture_sets: str | None = _option(
        None,
        "Maps",
        values.choice("part", "material"),
        "part|material",
        "Give each of the source's parts, or materials, its own atlas and material. Default: all share one.",
    )
    id_by: str = _option(
        "all",
        "Maps",
        values.choice("all", "part", "material", "polygroup"),
        "all|part|material|polygroup",
        "What the id map tells apart. Each colour follows from a name. Default: all.",
    )
    mirror: str | None = _option(
        None,
        "Maps",
        values.choice("auto", "x", "y", "z"),
        "auto|x|y|z",
        "Build the half on the positive side of this axis and mirror it, so that both halves share their texels.",
    )
    occlusion_rays: int | None = _option(
        None,
        "Maps",
        values.whole_number(1, 16_384),
        "N",
        "Rays per texel for occlusion, thickness and bent normals. Default: a few, shared between neighbours.",
    )

    up: str | None = _option(
        None,
        "Placement",
        values.choice("x", "y", "z"),
        "x|y|z",
        "The axis that points up in a source that does not say: OBJ, PLY or STL. Default: y.",
    )
    unit: str | None = _option(
        None,
        "Placement",
        values.choice("um", "mm", "cm", "m", "km", "in", "ft"),
        "um|mm|cm|m|km|in|ft",
        "The unit of length in a source that does not say. Default: m.",
    )
    rotate: tuple[float, float, float] | None = _option(
        None,
        "Placement",
        values.ANGLES,
        "X,Y,Z",
        "Turn the model about the X, then the Y, then the Z axis, in degrees. -90,0,0 stands a Z-up model upright.",
    )
    crop: tuple[Length, ...] | None = _option(
        None,
        "Placement",
        values.BOX,
        "X0,Y0,Z0,X1,Y1,Z1",
        "Keep what is inside this box, after rotating. Each is a coordinate, or from 0% to 100% of the bounds.",
    )
    height: float | None = _option(
        None, "Placement", values.number(1e-9, 1e9), "H", "Scale the model to this height in metres, after cropping."
    )
    pivot: str = _option(
        "source",
        "Placement",
        values.choice("source", "base", "center"),
        "source|base|center",
        "Keep the source's origin, or put it under the middle of the bounds, or at their centre. Default: source.",
    )

    metallic: float | None = _option(None, "Material", values.number(0, 1), "X", "Override metallic, from 0 to 1.")
    roughness: float | None = _option(None, "Material", values.number(0, 1), "X", "Override roughness, from 0 to 1.")
    unlit: bool = _option(
        False, "Material", values.SWITCH, "", "Mark the material unlit, as suits a photographed scan."
    )

    device: str = _option(
        "auto",
        "Running",
        values.choice("auto", "cpu", "gpu"),
        "auto|cpu|gpu",
        "Where to bake. Default: on a real GPU where that pays, else on the CPU.",
    )
    threads: int | None = _option(
        None, "Running", values.whole_number(1, 1024), "N", "The number of threads. Default: one per core."
    )
    no_cache: bool = _option(False, "Running", values.SWITCH, "", "Neither read nor write the stage cache.")
    cache_dir: Path | None = _option(
        None, "Running", values.PATH, "DIR", "Where to keep the stage cache. Default: the user's cache folder."
    )
    cache_size: float = _option(
        DEFAULT_CACHE_GB,
        "Running",
        values.number(0.001, 1e6),
        "GB",
        f"The most that the stage cache may hold, in gigabytes. Default: {DEFAULT_CACHE_GB:g}.",
    )
    watch: bool = _option(
        False, "Running", values.SWITCH, "", "Build again whenever the source, a texture or the recipe is saved."
    )

    def __post_init__(self) -> None:
        # Only now, since a recipe may give one and a flag the other.
        if self.rigid and not self.rig:
            raise PolykilnError("--rigid binds parts to the skeleton of --rig. Give that too.")


DECLARATIONS: dict[str, Declaration] = {option.name: option.metadata["declaration"] for option in fields(Options)}
CONVERT_OPTIONS = ("up", "unit")
