"""What a build will do, decided from the options and a few facts about the source."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

from polykiln.pipeline.options import Options
from polykiln.pipeline.options.levels import DEFAULT_LODS, DEFAULT_TRIANGLES
from polykiln.pipeline.options.map_requests import maps_to_bake
from polykiln.pipeline.options.maps import LOOSE_MAPS, MATERIAL_MAPS, MIN_TEXTURE_SIZE

# The view for which switch distances hold: a level takes over once its error is one pixel.
SCREEN_HEIGHT_PIXELS = 1080
VERTICAL_FIELD_OF_VIEW_DEG = 60.0
# Levels of equal error still need bands of their own, or an engine would flicker between them.
_LEAST_DISTANCE_STEP = 1.25
# Halving stops here: fewer triangles hold no shape, and save nothing beside the cost of a draw call.
_FEWEST_HALVED_TRIANGLES = 8


@dataclass(frozen=True)
class Plan:
    ceiling: int | None  # on LOD0's triangles
    keeps_triangles: bool
    # "source": its own UVs and materials. "baked": a new atlas. "painted": vertex colours and plain materials.
    look: Literal["source", "baked", "painted"]
    maps: tuple[str, ...]  # with the source's look, these go on a UV set of their own
    follows_detail: bool = False
    mirror: str | None = None  # the axis, or "auto"
    gives_up_uvs: bool = False  # which the source would keep, but for the loose maps


@dataclass(frozen=True)
class Goal:
    """Of a level that is given by its error."""

    error: float  # in diagonals
    triangles: int | None = None  # a ceiling, which wins
    pixels: int | None = None  # the size on screen up to which it is drawn


def goals_of(options: Options, diagonal: Callable[[], float]) -> tuple[Goal, ...]:
    """Where a level has both a distance and a size on screen, the stricter counts."""
    goals, ceilings = [], dict(enumerate(options.triangles or ()))
    for level, (length, pixels) in enumerate(zip_longest(options.max_error or (), options.pixels or ())):
        distance = math.inf if length is None else length.amount / (1.0 if length.is_share else diagonal())
        goals.append(Goal(min(distance, 1 / pixels if pixels else math.inf), ceilings.get(level), pixels))
    return tuple(goals[: level_count(options)])


def level_count(options: Options) -> int:
    listed = max(len(each or ()) for each in (options.triangles, options.max_error, options.pixels))
    return options.lods or (listed if listed > 1 else DEFAULT_LODS)


def _bounds_error(options: Options) -> bool:
    return bool(options.max_error or options.pixels)


def ceiling_of(options: Options) -> int | None:
    return options.triangles[0] if options.triangles else None if _bounds_error(options) else DEFAULT_TRIANGLES


def plan_build(options: Options, *, triangles: int, wears_own: bool, source_maps: Sequence[str]) -> Plan:
    """`wears_own` says whether the source's UVs and materials would do for the asset."""
    ceiling = ceiling_of(options)
    fits = not _bounds_error(options) and ceiling is not None and triangles <= ceiling
    for_files = () if options.maps == () else maps_to_bake(options.loose_maps)
    # Programs that read such maps put them on the first UV set, and the source's may tile or overlap.
    gives_up_uvs = fits and wears_own and any(name in LOOSE_MAPS for name in for_files)
    if options.keep_uvs or (fits and not gives_up_uvs and (wears_own or options.maps == ())):
        # The source's textures are better than any bake of them. Only what it cannot already hold is added.
        added = tuple(name for name in options.maps or () if name in ("occlusion", *LOOSE_MAPS))
        return Plan(ceiling, fits, "source", tuple(dict.fromkeys(added + for_files)))
    if options.maps == ():
        return Plan(ceiling, False, "painted", (), mirror=options.mirror)

    has_color = "color" in source_maps
    wanted = {"normal", *source_maps, *([] if has_color else ["occlusion"])}
    wanted -= {name for name in ("metallic", "roughness") if getattr(options, name) is not None}
    maps = options.maps or tuple(name for name in MATERIAL_MAPS if name in wanted)
    maps = tuple(dict.fromkeys(maps + for_files))
    automatic = options.texel_distribution == "auto" and has_color and options.texel_density is None
    follows_detail = automatic or options.texel_distribution == "detail"
    return Plan(ceiling, fits and not options.mirror, "baked", maps, follows_detail, options.mirror, gives_up_uvs)


def lower_budgets(options: Options, first: int, triangles_before: int) -> tuple[int, ...]:
    """The ceiling of each level from the `first` on. One that would save nothing, or hold no shape, is left out."""
    listed, wanted = (options.triangles or ())[first:], level_count(options) - first
    budgets = [budget for budget in listed[:wanted] if budget < triangles_before]
    for _ in range(wanted - len(listed)):
        half = (budgets[-1] if budgets else triangles_before) // 2
        if half >= _FEWEST_HALVED_TRIANGLES:
            budgets.append(half)
    return tuple(budgets)


def own_texture_size(finest_sizes: Sequence[int], share_of_triangles: float) -> int:
    """The power of two that gives a level's one atlas at most its share of LOD0's texels."""
    # Halving rounds down, so a quarter of the triangles may be a little under a quarter.
    side = 1.02 * math.hypot(*finest_sizes) * math.sqrt(share_of_triangles)
    return int(max(min(2 ** math.floor(math.log2(side)), max(finest_sizes) // 2), MIN_TEXTURE_SIZE))


def switch_distances(errors: Sequence[float], sizes: Sequence[int | None] = ()) -> list[float]:
    """From how many diagonals away each level is drawn, given its error in diagonals, or else its size in pixels."""
    asked = [pixels and _distance_at_coverage(pixels / SCREEN_HEIGHT_PIXELS) for pixels in sizes]
    distances = [0.0]
    for error, own in zip_longest(errors[1:], asked[1:]):
        # LOD0 always has the view in which the model fills the screen, or that which it was made for.
        before = distances[-1] or next(iter(asked), None) or _distance_at_coverage(1.0)
        by_error = max(error * SCREEN_HEIGHT_PIXELS * _distance_at_coverage(1.0), before * _LEAST_DISTANCE_STEP)
        distances.append(own or by_error)
    return distances


def screen_coverages(distances: Sequence[float]) -> list[float]:
    """The share of the screen's height that the diagonal spans as each level hands over. The last never does."""
    return [_distance_at_coverage(1.0) / distance for distance in distances[1:]] + [0.0]


def _distance_at_coverage(coverage: float) -> float:
    return 1 / (2 * coverage * math.tan(math.radians(VERTICAL_FIELD_OF_VIEW_DEG) / 2))
