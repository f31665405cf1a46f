"""From hollows to caves."""

from collections.abc import Sequence

import numpy as np

from polykiln.compiler.terrain.caves.cells import patches_of
from polykiln.compiler.terrain.caves.daylight import DARKEST, sky_shares
from polykiln.compiler.terrain.caves.forest import forest_of
from polykiln.compiler.terrain.caves.hollows import Hollow
from polykiln.compiler.terrain.caves.levels import block_errors, blocks_holding, chosen_triangles, spread
from polykiln.compiler.terrain.caves.rock import Rock, too_large
from polykiln.compiler.terrain.caves.shapes import Shape
from polykiln.compiler.terrain.caves.sites import Site, box_round, sites_of
from polykiln.compiler.terrain.caves.vertices import normals_at, places_of, wall_shares
from polykiln.core.arrays import F32_2D, F64_2D, I32_2D, I64_1D, I64_2D, Array
from polykiln.core.parallel import parallel_map, ranges
from polykiln.core.terrain import Cave, Grid
from polykiln.geometry.grouping import first_equal_rows
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.terrain.caves.blocks import finer_masks
from polykiln.geometry.terrain.caves.volume import BORDER, PATCH_END, VERSION, rim_points, tree_of
from polykiln.geometry.terrain.surface import Surface
from polykiln.geometry.topology import face_components

MOST_TRIANGLES = 3_000_000  # of one cave, at all its levels
_BLOCKS_PER_TASK = 96
# A hollow shades the ground up to so many metres from it.
_SHADE_REACH = 6.0
# Shares of the sky: below the first a wall counts as dark, and above the second as part of a mouth.
_DARK, _LIT = DARKEST + 0.04, DARKEST + 0.12


def carve_caves(surface: Surface, grid: Grid, hollows: Sequence[Hollow], layer: int) -> tuple[Cave, ...]:
    """Hollows that come near each other share a cave. `layer` is that of the walls."""
    rocks = [Rock(site, surface) for site in sites_of([Shape(each, surface) for each in hollows], grid)]
    # Whatever is too large is refused before any is carved.
    forests = [forest_of(rock) for rock in rocks]
    return tuple(_carve(rock, *forest, surface, grid, layer) for rock, forest in zip(rocks, forests, strict=True))


def _carve(rock: Rock, blocks: I32_2D, split: I32_2D, surface: Surface, grid: Grid, layer: int) -> Cave:
    site = rock.site
    patches, named = _marched(rock, blocks, split)
    names, triangles = _numbered(named)
    places = places_of(rock, names, triangles)
    normals = normals_at(rock, places)
    arrays = {"blocks": blocks, "patches": patches, "frame": np.array([rock.origin, rock.voxel])}
    arrays["hollows"] = box_round(site.shapes)
    tree = tree_of(arrays | {"errors": np.zeros(len(blocks), np.float32), "is_dark": np.zeros(len(blocks), np.bool_)})
    finest, positions = chosen_triangles(tree, triangles, tree.can_split), (places * rock.voxel).astype(np.float32)
    shares = _shares(rock, places, normals, finest)
    spread(positions, finest, shares)
    metres = rock.metres(places)
    rim_heights, rim_normals = _rim(surface, grid, site, site.rim_bits)
    sample_heights, sample_normals = _rim(surface, grid, site, grid.cell_bits)
    arrays |= {
        "version": np.array([VERSION], np.int32),
        "mouth": np.array([_widest_mouth(positions, finest, shares)]),
        "errors": block_errors(tree, triangles, places),
        "is_dark": ~blocks_holding(blocks, places[shares[:, 0] > _DARK]),
        "triangles": triangles,
        "points": np.rint(metres[:, ::2] / grid.step_size).astype(np.int32),
        "heights": metres[:, 1].astype(np.float32),
        "normals": _bytes_of(normals),
        "shares": np.rint(255 * shares.clip(0, 1) ** [0.5, 1]).astype(np.uint8),
        "rim_normals": rim_normals,
        "sample_heights": sample_heights,
        "sample_normals": sample_normals,
    }
    heights = np.concatenate([arrays["heights"], rim_heights, sample_heights])
    return Cave(site.window, site.rim_bits, rim_heights, (float(heights.min()), float(heights.max())), layer, arrays)


def _marched(rock: Rock, blocks: I32_2D, split: I32_2D) -> tuple[I32_2D, I64_2D]:
    finer, coarse_count, counts = finer_masks(blocks, split), np.count_nonzero(blocks[:, 0]), []

    def march(span: tuple[int, int]) -> tuple[I32_2D, I64_2D]:
        own = slice(*span)
        is_inside = _signs(rock, blocks[own], has_finer=bool(finer[own].any()))
        patches, triangles = patches_of(span[0], blocks[own], is_inside, finer[own], rock.extent)
        counts.append(len(triangles))
        if sum(counts) > MOST_TRIANGLES:
            raise too_large(rock.site, f"has more than {MOST_TRIANGLES:,} triangles")
        return patches, triangles

    fine = np.add(ranges(len(blocks) - coarse_count, _BLOCKS_PER_TASK), coarse_count).tolist()
    parts = parallel_map(march, [*ranges(coarse_count, _BLOCKS_PER_TASK), *fine])
    start = 0
    for patches, triangles in parts:
        patches[:, PATCH_END] += start
        start += len(triangles)
    return np.concatenate([patches for patches, _ in parts]), np.concatenate([triangles for _, triangles in parts])


def _signs(rock: Rock, blocks: I32_2D, *, has_finer: bool) -> Array:
    """Which samples are in rock. Those between whole voxels are wanted only on the blocks' faces."""
    wholes = rock.values(*rock.samples_of(blocks, 1)) < 0
    if not has_finer:
        return wholes
    x, y, z = rock.samples_of(blocks, 2)
    is_inside, ends = (
        np.zeros(np.broadcast_shapes(x.shape, y.shape, z.shape), np.bool_),
        slice(None, None, z.shape[-1] - 1),
    )
    is_inside[:, ::2, ::2, ::2] = wholes
    is_inside[:, ends] = rock.values(x[:, ends], y, z) < 0
    is_inside[:, :, ends] = rock.values(x, y[:, :, ends], z) < 0
    is_inside[..., ends] = rock.values(x, y, z[..., ends]) < 0
    return is_inside


def _numbered(named: I64_2D) -> tuple[I64_1D, I32_2D]:
    """The vertices' names, in the order of their first use, and the triangles by those numbers."""
    corners = named.reshape(-1)
    firsts = first_equal_rows(np.column_stack(np.divmod(corners, 1 << 30)).astype(np.int32))
    is_new = (firsts == np.arange(len(corners))) & (corners != BORDER)
    numbers = np.where(corners == BORDER, BORDER, (is_new.cumsum(dtype=np.int32) - 1)[firsts])
    return corners[is_new], numbers.reshape(-1, 3)


def _shares(rock: Rock, places: F64_2D, normals: F64_2D, finest: I32_2D) -> Array:
    """The sky's and the wall's, for the vertices of the finest mesh."""
    used, triangles = np.unique(finest, return_inverse=True)
    shares, places, normals = np.zeros((len(places), 2)), places[used], normals[used]
    walls = wall_shares(rock, places, normals)
    # The shade must be gone by the volume's walls, where the collar starts.
    inset = (np.minimum(places, rock.extent - places) * rock.voxel)[:, ::2].min(axis=1)
    clearances = rock.clearances(rock.metres(places), _SHADE_REACH).clip(0)
    is_open = (clearances / np.clip(clearances + inset, 1e-9, _SHADE_REACH)).clip(0, 1) * (1 - walls)
    is_open[inset == 0] = 1
    positions, triangles = (places * rock.voxel).astype(np.float32), triangles.reshape(-1, 3).astype(np.int32)
    shares[used] = np.column_stack([sky_shares(positions, normals, triangles, is_open, rock.site.voxel), walls])
    return shares


def _widest_mouth(positions: F32_2D, finest: I32_2D, shares: Array) -> float:
    """The diagonal of the largest piece of wall that daylight reaches."""
    lit = finest[((shares[:, 0] > _LIT) & (shares[:, 1] > 0.5))[finest].all(axis=1)]
    if not len(lit):
        return 0.0
    pieces, count = face_components(lit, len(positions))
    lows, highs = np.full((count, 3), np.inf), np.full((count, 3), -np.inf)
    np.minimum.at(lows, pieces, positions[lit].min(axis=1))
    np.maximum.at(highs, pieces, positions[lit].max(axis=1))
    return float(np.linalg.norm(highs - lows, axis=1).max())


def _rim(surface: Surface, grid: Grid, site: Site, rim_bits: int) -> tuple[Array, Array]:
    """Its heights and its normals."""
    x, z = (rim_points(site.window, grid, rim_bits) * grid.step_size).T
    offsets = site.voxel / 2 * np.array([[0, 1, -1, 0, 0], [0, 0, 0, 1, -1]])[:, :, None]
    heights, east, west, south, north = surface.filled_height_at(x + offsets[0], z + offsets[1])
    normals = np.column_stack([west - east, np.full(len(x), site.voxel), north - south])
    return heights.astype(np.float32), _bytes_of(unit_rows(normals))


def _bytes_of(normals: Array) -> Array:
    """The longest part is 127, which wastes no precision."""
    return np.asarray(np.rint(normals * 127 / np.abs(normals).max(axis=1, keepdims=True)), np.int8)
