"""From hollows to caves."""

from collections.abc import Callable, Sequence

import numpy as np

from polykiln.compiler.terrain.caves.daylight import sky_shares
from polykiln.compiler.terrain.caves.forest import forest_of
from polykiln.compiler.terrain.caves.hollows import Hollow
from polykiln.compiler.terrain.caves.levels import block_errors, blocks_holding, piece_boxes, spread
from polykiln.compiler.terrain.caves.marching import marched
from polykiln.compiler.terrain.caves.rock import Rock
from polykiln.compiler.terrain.caves.shapes import Shape
from polykiln.compiler.terrain.caves.sites import Site, sites_of
from polykiln.compiler.terrain.caves.vertices import normals_at, places_of, wall_shares
from polykiln.core.arrays import F32_2D, F64_2D, I32_2D, Array
from polykiln.core.terrain import Cave, Grid
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.terrain.caves.volume import DARKEST, VERSION, rim_points
from polykiln.geometry.terrain.surface import Surface

# A hollow shades the ground up to so many metres from it.
_SHADE_REACH = 6.0
# Shares of the sky: below the first a wall counts as dark, and above the second as part of a mouth.
_DARK, _LIT = DARKEST + 0.04, DARKEST + 0.12


def carve_caves(
    surface: Surface, grid: Grid, hollows: Sequence[Hollow], layer: int, warn: Callable[[str], None] = lambda _: None
) -> tuple[Cave, ...]:
    """Hollows that come near each other share a cave. `layer` is that of the walls."""
    rocks = [Rock(site, surface) for site in sites_of([Shape(each, surface) for each in hollows], grid)]
    # Whatever is too large is refused before any is carved.
    forests = [forest_of(rock) for rock in rocks]
    caves = [_carve(rock, *forest, surface, grid, layer) for rock, forest in zip(rocks, forests, strict=True)]
    for rock, cave in zip(rocks, caves, strict=True):
        if not cave.arrays["mouth"][0]:
            warn(
                f"{rock.site.label} never meets the surface of the ground, so nothing of it shows from outside. "
                "Check its depth or its heights."
            )
    return tuple(caves)


def _carve(rock: Rock, blocks: I32_2D, split: I32_2D, surface: Surface, grid: Grid, layer: int) -> Cave:
    site = rock.site
    tree, names, triangles, finest = marched(rock, blocks, split)
    places = places_of(rock, names, triangles)
    normals, positions = normals_at(rock, places), (places * rock.voxel).astype(np.float32)
    shares = _shares(rock, places, normals, finest)
    spread(positions, finest, shares)
    metres = rock.metres(places)
    rim_heights, rim_normals = _rim(surface, grid, site, site.rim_bits)
    sample_heights, sample_normals = _rim(surface, grid, site, grid.cell_bits)
    arrays: dict[str, Array] = {
        "version": np.array([VERSION], np.int32),
        "frame": tree.frame,
        "hollows": tree.hollows,
        "mouth": np.array([_widest_mouth(positions, finest, shares)]),
        "blocks": blocks,
        "errors": block_errors(tree, triangles, places),
        "is_dark": ~blocks_holding(blocks, places[shares[:, 0] > _DARK]),
        "patches": tree.patches,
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
    lows, highs = piece_boxes(positions, lit)
    return float(np.linalg.norm(highs - lows, axis=1).max(initial=0))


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
