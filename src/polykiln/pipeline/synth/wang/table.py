"""What a NAME.wang.toml says."""

from dataclasses import dataclass
from pathlib import Path

from polykiln.pipeline import values
from polykiln.pipeline.keys import SEED, key
from polykiln.pipeline.synth.wang.map_files import ROLES
from polykiln.synth.wang.packing import COLUMNS
from polykiln.synth.wang.plan import TILE_SIZES, WIDEST_ATLAS


def _one_of(*numbers: int) -> values.Kind:
    def parse(value: object) -> int:
        if value not in (*numbers, *map(str, numbers)):
            raise values.refuse(f"one of {', '.join(map(str, numbers))}", value)
        return int(float(str(value)))

    return values.Kind(parse, {})


@dataclass(frozen=True, kw_only=True)
class WangRecipe:
    source: Path | None = key(values.PATH, None)
    color_map: Path | None = key(values.PATH, None)
    normal_map: Path | None = key(values.PATH, None)
    roughness_map: Path | None = key(values.PATH, None)
    height_map: Path | None = key(values.PATH, None)
    occlusion_map: Path | None = key(values.PATH, None)
    metallic_map: Path | None = key(values.PATH, None)
    tiles: int | None = key(_one_of(*(count**2 for count in COLUMNS)), None)
    tile_size: int | None = key(_one_of(*TILE_SIZES), None)
    tiles_across: float | None = key(values.number(1, 16), None)
    seed: int = key(SEED, 0)

    def __post_init__(self) -> None:
        if self.source is None and self.color_map is None:
            raise ValueError("give a source, which is a photo or a folder of maps, or a color_map.")
        if self.tiles and self.tile_size and self.tiles * self.tile_size**2 > WIDEST_ATLAS**2:
            raise ValueError(f"its atlas would be over {WIDEST_ATLAS} a side. Ask for fewer tiles, or smaller.")

    @property
    def maps(self) -> dict[str, Path]:
        return {role: path for role in ROLES if (path := getattr(self, f"{role}_map"))}
