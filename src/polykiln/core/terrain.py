"""A terrain: heights on a grid, and what lies and grows on them.

Columns run along +X and rows along +Z, from the first sample at x = z = 0. Heights are absolute, in metres.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from polykiln.core.arrays import F32_1D, F32_2D, F32_3D, F64_2D, U8_3D, Array
from polykiln.core.material import Image

# A tile repeats one sample of its neighbours before its cells and two after, so that it can be interpolated alone.
TILE_CELLS, TILE_SAMPLES = 128, 131
BLOCK_CELLS = 16
TILE_BLOCKS = TILE_CELLS // BLOCK_CELLS
# The GPU names a place by two integers, which lose no digits anywhere. The root tile is 2 ** 30 of these steps a side.
ROOT_BITS = 30
MOST_SAMPLES, MOST_LAYERS, MOST_MASKS, MOST_CAVES = 65_537, 32, 32, 32
MOST_CRATERS, WIDEST_CRATER = 1024, 1000
LARGEST_LAYER_SIDE, LARGEST_TILE_SET_SIDE = 1024, 2048  # in texels, as they are drawn
CRATER_DEPTH_SHARE = 0.35  # of its radius, unless it is told

Span = tuple[float, float]


class Window(NamedTuple):
    """Of samples."""

    row: int
    column: int
    rows: int
    columns: int


@dataclass(frozen=True, eq=False)
class Raster:
    """A map that may be larger than memory."""

    shape: tuple[int, int]
    read: Callable[[Window], Array]  # from any thread, of a window that lies within it

    @staticmethod
    def of(values: Array) -> "Raster":
        def read(window: Window) -> Array:
            return values[window.row : window.row + window.rows, window.column : window.column + window.columns]

        return Raster((values.shape[0], values.shape[1]), read)


@dataclass(frozen=True)
class Grid:
    """Level 0 has every sample, and each level above it every second one of the last. The top one is one tile."""

    rows: int
    columns: int
    cell_size: tuple[float, float]  # along X and Z

    @property
    def size(self) -> tuple[float, float]:
        return (self.columns - 1) * self.cell_size[0], (self.rows - 1) * self.cell_size[1]

    @cached_property
    def top_level(self) -> int:
        return ((max(self.rows, self.columns) - 2) // TILE_CELLS).bit_length()

    @property
    def cell_bits(self) -> int:
        """A cell is 2 to this power steps a side."""
        return ROOT_BITS - (TILE_CELLS.bit_length() - 1) - self.top_level

    @property
    def step_size(self) -> tuple[float, float]:
        return self.cell_size[0] / 2**self.cell_bits, self.cell_size[1] / 2**self.cell_bits

    def tiles_of(self, level: int) -> tuple[int, int]:
        """How many rows and columns of them."""
        return (self.rows - 2) // (TILE_CELLS << level) + 1, (self.columns - 2) // (TILE_CELLS << level) + 1


@dataclass(frozen=True)
class Place:
    """Where a map lies on Earth."""

    longitude_deg: float  # of its middle
    latitude_deg: float
    # From longitudes and latitudes in degrees to x and z, and back.
    to_local: Callable[[Array, Array], tuple[Array, Array]]
    to_degrees: Callable[[Array, Array], tuple[Array, Array]]


@dataclass(frozen=True, eq=False)
class Elevation:
    """As it is read or generated."""

    grid: Grid
    heights: Raster  # float32 metres, and NaN where there are no data
    place: Place | None = None
    masks: Mapping[str, Raster] = field(default_factory=dict)  # uint8, of the grid's shape: what erosion left
    assumptions: tuple[str, ...] = ()  # sentences, where the file stated no scale
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class HeightTile:
    """Sample (r, c) of tile (R, C) is sample (128 R + r - 1, 128 C + c - 1) of its level.

    Sample (r, c) of level L stands at (r << L, c << L) of the map. One that is off the map repeats the nearest on it.
    """

    heights: F32_2D  # the map's own samples, never averaged, before roads. They are finite in holes too
    slopes: F32_3D  # (131, 131, 2): the rise for a metre along X and along Z, averaged over this level's spacing
    holes: Array  # bool: whether the cell after the sample is left out. Above level 0, whether most of it is
    masks: U8_3D  # (131, 131, count), averaged likewise
    # (8, 8, 3), for each block of 16 cells a side: the least and the greatest height of the map under it, and how far
    # this level's triangles stray from the surface there. No block's error is less than that of one beneath it.
    blocks: F32_3D


@dataclass(frozen=True)
class Rule:
    """Where something belongs: the product of its conditions, each from 0 to 1."""

    heights: Span = (-1e9, 1e9)
    slopes_deg: Span = (0.0, 90.0)
    height_blend: float = 20.0  # over so many metres, each end of the span fades
    slope_blend_deg: float = 4.0
    mask: int | None = None
    inverts_mask: bool = False
    cover: float = 1.0  # the share of the ground that its patches take
    patch_size: float = 200.0
    seed: int = 0  # rules with one seed and size have the same patches


@dataclass(frozen=True, eq=False)
class GroundLayer:
    """A tiling material. Later layers lie on earlier ones."""

    name: str
    color: Image
    height: Image | None = None
    normal: Image | None = None
    roughness: float = 0.9
    size: float = 3.0  # of one repeat
    relief: float = 0.08  # from its lowest texel to its highest
    softness: float = 0.0  # how deep a track sinks into it
    rule: Rule | None = field(default_factory=Rule)  # with none, only roads, craters and caves show it
    # Unless 0, its images are atlases of Wang tiles, as in synth/wang/lookup.py. `size` is the whole atlas's.
    arrangement: int = 0


@dataclass(frozen=True, eq=False)
class Road:
    points: F64_2D  # x, y and z along its middle, a few metres apart
    banks: F32_1D  # at each point, how far beyond its edge the ground is graded
    width: float
    layer: int
    has_lines: bool = False


@dataclass(frozen=True, eq=False)
class Planting:
    name: str
    model: bytes  # a GLB, which stands on its origin
    rule: Rule
    spacing: float  # between plants, where the rule holds fully
    distance: float  # up to which they are drawn
    scales: Span = (0.8, 1.2)
    clearance: float = 1.0  # from a road's edge
    canopy: tuple[float, float, float] | None = None  # the linear colour that they lend the ground from afar
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Cave:
    """Whole cells in which a mesh of a volume takes the height field's place. The two meet at the rim."""

    window: Window  # of samples: its first and last rows and columns are the rim
    rim_bits: int  # the rim has a vertex every 2 to this power steps, and its corners are multiples of that
    rim_heights: F32_1D  # from its first corner along +X, then +Z, then -X, then -Z. The first is not repeated
    heights: Span  # of all its vertices
    layer: int  # of its walls
    arrays: Mapping[str, Array]  # its blocks at every level, as geometry/terrain/caves lays them out


@dataclass(frozen=True, eq=False)
class BakedPages:
    """The coarsest levels of the virtual texture. At depth D it has 2 ** D pages a side over the root tile."""

    depth: int  # the finest that is there
    read: Callable[[int, int, int], bytes]  # of a depth, a row and a column that touch the map, from any thread


@dataclass(frozen=True, eq=False, kw_only=True)
class Terrain:
    grid: Grid
    # Of a level, a row and a column, from any thread. It raises `PolykilnError` if that tile is damaged.
    read_tile: Callable[[int, int, int], HeightTile]
    tile_heights: tuple[F32_3D, ...]  # for each level, (rows, columns, 2): each tile's least and greatest
    mask_names: tuple[str, ...] = ()
    layers: tuple[GroundLayer, ...] = ()
    roads: tuple[Road, ...] = ()
    plantings: tuple[Planting, ...] = ()
    caves: tuple[Cave, ...] = ()
    baked: BakedPages | None = None

    @property
    def heights(self) -> Span:
        low, high = self.tile_heights[-1][0, 0].tolist()
        return low, high


@dataclass(frozen=True)
class Crater:
    x: float
    z: float
    radius: float
    depth: float
    seconds: float = float("-inf")  # when it appears


@dataclass(frozen=True, eq=False)
class Track:
    """It is pressed into soft layers, from each point to the next as their times pass."""

    points: F64_2D  # x, z and seconds
    width: float = 0.4
