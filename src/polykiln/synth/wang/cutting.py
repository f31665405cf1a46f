"""Cuts a complete set of Wang tiles (Cohen et al. 2003) with coloured corners from the maps of one material."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from polykiln.core.arrays import F32_3D, U16_3D, Array
from polykiln.core.parallel import parallel_map
from polykiln.core.progress import Progress, unreported
from polykiln.synth.wang.lookup import arrangement_of
from polykiln.synth.wang.packing import color_count, corner_colors
from polykiln.synth.wang.pasting import Cut, nudged, paste
from polykiln.synth.wang.plan import Plan
from polykiln.synth.wang.search import Search
from polykiln.synth.wang.stock import WHITE, Stock, stock_of
from polykiln.synth.wang.windows import shrunk, window
from polykiln.synth.wang.zones import Kind

# Patches that are sought together do not know of each other's places until each has its best few.
_AT_ONCE = 8
# How many cuts are tried in all, for the edges of one direction and for the middles.
_EDGE_TRIES, _MIDDLE_TRIES = 512, 2048
_MOST_TRIES = 96
# Of the mean of all tiles, what is broader than this share of a tile is taken out: the deviation of a Gaussian.
_LEVELLING = 1 / 40
_STARK = 1.5  # times the range between the quartiles


@dataclass(frozen=True, eq=False)
class TileSet:
    atlases: Mapping[str, Array]  # by map
    arrangement: int
    cuts: Sequence[Cut]  # round the middle of each tile, in reading order
    stock: Stock


def cut_tiles(maps: Mapping[str, Array], plan: Plan, seed: int = 0, progress: Progress = unreported) -> TileSet:
    """`maps` are of uint8 or uint16, by the names in stock.py. Patches are only moved, so normals stay as they are."""
    side, half, columns = plan.tile_size, plan.tile_size // 2, plan.columns
    stock = stock_of(maps, plan.wraps, plan.shape, side)
    search, count = Search(stock, side, plan.is_regular, seed), color_count(columns)

    def lay(grounds: Sequence[U16_3D], kind: Kind, tries: int) -> list[Cut]:
        places = search.patches(grounds, kind, min(tries, _MOST_TRIES))
        return parallel_map(lambda at: paste(grounds[at], stock, places[at], kind, search.cell), range(len(places)))

    starts = search.corners(count)
    if plan.is_regular:
        starts[1:] = [
            nudged(window(stock.texels, starts[0], side), stock, at, "middle", search.cell) for at in starts[1:]
        ]
    corners = [window(stock.texels, place, side) for place in starts]
    pairs = list(itertools.product(corners, repeat=2))
    tops = [np.concatenate([first[:, half:], second[:, :half]], axis=1) for first, second in pairs]
    lefts = [np.concatenate([first[half:], second[:half]]) for first, second in pairs]
    for start in range(0, len(pairs), _AT_ONCE):
        lay(tops[start : start + _AT_ONCE], "top", _EDGE_TRIES // len(pairs))
        lay(lefts[start : start + _AT_ONCE], "left", _EDGE_TRIES // len(pairs))

    colors = corner_colors(columns).reshape(-1, 4).tolist()
    tiles = np.empty((len(colors), side, side, stock.texels.shape[2]), np.uint16)
    y, x = np.abs(np.indices((side, side)) + 0.5 - half)
    is_sideways = np.repeat((x > y)[:, :, None], tiles.shape[3], axis=2)

    def frame(number: int) -> U16_3D:
        a, b, c, d = colors[number]
        tile = np.concatenate([tops[a * count + b][half:], tops[c * count + d][:half]], out=tiles[number])
        np.copyto(tile[:, :half], lefts[a * count + c][:, half:], where=is_sideways[:, :half])
        np.copyto(tile[:, half:], lefts[b * count + d][:, :half], where=is_sideways[:, half:])
        return np.asarray(tile)

    cuts: list[Cut] = []
    for start in range(0, len(tiles), _AT_ONCE):
        cuts += lay(parallel_map(frame, range(start, start + _AT_ONCE)), "middle", _MIDDLE_TRIES // len(tiles))
        progress(len(cuts) / len(tiles))
    lattice = np.zeros(tiles.shape[1:], np.float32) if plan.is_regular else _lattice_in(tiles) * stock.can_shift
    atlases = {
        role: _atlas(tiles[..., own], lattice[..., own], role, np.dtype("u2") if role == "height" else maps[role].dtype)
        for role, own in stock.channels.items()
    }
    return TileSet(atlases, arrangement_of(columns, seed), cuts, stock)


def _lattice_in(tiles: Array) -> F32_3D:
    """What tiles have in common would show from afar as a grid. It wraps, so taking it from each spoils no join."""
    side = tiles.shape[1]
    cell = max(side // 128, 1)
    small = np.array(parallel_map(lambda tile: shrunk(tile, cell), tiles))
    # A rare, stark feature, such as a crack, would leave its negative in the tiles that lack it.
    low, middle, high = np.quantile(small[:, ::9, ::9], (0.25, 0.5, 0.75), axis=(0, 1, 2)).astype(np.float32)
    mean = np.clip(small, middle - _STARK * (high - low), middle + _STARK * (high - low), out=small).mean(axis=0)
    mean = (mean - mean.mean(axis=(0, 1), dtype=np.float64)).astype(np.float32).repeat(cell, 0).repeat(cell, 1)
    return np.asarray(ndimage.gaussian_filter(mean, _LEVELLING * side, mode="wrap", axes=(0, 1), truncate=3))


def _atlas(tiles: Array, lattice: F32_3D, role: str, depth: np.dtype) -> Array:
    count, side, _, channels = tiles.shape
    columns, white = round(count**0.5), np.iinfo(depth).max
    atlas, lattice = np.empty((columns, side, columns, side, channels), depth), np.ascontiguousarray(lattice)

    def store(number: int) -> None:
        shares = (tiles[number] - lattice) * np.float32(1 / WHITE)
        if role == "normal":
            shares -= 0.5
            shares *= 0.5 / np.sqrt(np.maximum(np.einsum("yxi,yxi->yx", shares, shares), 1e-12))[:, :, None]
            shares += 0.5
        atlas[number // columns, :, number % columns] = np.clip(shares * white + 0.5, 0, white)

    parallel_map(store, range(count))
    return atlas.reshape(columns * side, columns * side, channels)
