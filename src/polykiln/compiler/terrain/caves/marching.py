"""The triangles of all a cave's blocks, with no loose rock left hanging in the air."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from polykiln.compiler.terrain.caves.cells import edges_of, patches_of
from polykiln.compiler.terrain.caves.levels import chosen_triangles, piece_boxes
from polykiln.compiler.terrain.caves.rock import Rock, too_large
from polykiln.compiler.terrain.caves.sites import box_round
from polykiln.core.arrays import I32_2D, I64_1D, I64_2D, Array
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.grouping import first_equal_rows
from polykiln.geometry.terrain.caves.blocks import BLOCK_VOXELS, finer_masks
from polykiln.geometry.terrain.caves.volume import BORDER, PATCH_END, Tree, tree_of

MOST_TRIANGLES = 3_000_000  # of one cave, at all its levels
_BLOCKS_PER_TASK = 96
# In voxels. A larger piece that stands free is surely meant to.
_LARGEST_LOOSE = 20

_Part = tuple[I32_2D, I64_2D]


class Marched(NamedTuple):
    tree: Tree  # with no errors yet, and nothing dark
    names: I64_1D  # of the vertices, in the order of their first use
    triangles: I32_2D
    finest: I32_2D


def marched(rock: Rock, blocks: I32_2D, split: I32_2D) -> Marched:
    """It removes what is loose from `rock`, and marches the blocks that held that again."""
    finer, coarse_count, counts = finer_masks(blocks, split), int(np.count_nonzero(blocks[:, 0])), {}

    def march(span: tuple[int, int]) -> _Part:
        own = slice(*span)
        is_inside = _signs(rock, blocks[own], has_finer=bool(finer[own].any()))
        patches, triangles = patches_of(span[0], blocks[own], is_inside, finer[own], rock.extent)
        counts[span] = len(triangles)
        if sum(list(counts.values())) > MOST_TRIANGLES:
            raise too_large(rock.site, f"has more than {MOST_TRIANGLES:,} triangles")
        return patches, triangles

    fine = np.add(ranges(len(blocks) - coarse_count, _BLOCKS_PER_TASK), coarse_count).tolist()
    spans = [*ranges(coarse_count, _BLOCKS_PER_TASK), *map(tuple, fine)]
    parts = dict(zip(spans, parallel_map(march, spans), strict=True))
    found = _joined(rock, blocks, list(parts.values()))
    if not len(loose := _loose_samples(rock, found)):
        return found
    rock.remove(loose)
    lows, highs = (BLOCK_VOXELS * (blocks[:, 1:] + end) << blocks[:, :1] for end in (0, 1))
    stale = [
        span for span in spans if rock.has_removed(lows[slice(*span)].min(axis=0), highs[slice(*span)].max(axis=0))
    ]
    parts |= zip(stale, parallel_map(march, stale), strict=True)
    return _joined(rock, blocks, list(parts.values()))


def _signs(rock: Rock, blocks: I32_2D, *, has_finer: bool) -> Array:
    """Which samples are in rock. Those between whole voxels are wanted only on the blocks' faces."""
    wholes = rock.values(*rock.samples_of(blocks, 1)) < 0
    if not has_finer:
        return wholes
    (x, y, z), ends = rock.samples_of(blocks, 2), slice(None, None, 2 * BLOCK_VOXELS)
    is_inside = np.zeros(np.broadcast_shapes(x.shape, y.shape, z.shape), np.bool_)
    is_inside[:, ::2, ::2, ::2] = wholes
    is_inside[:, ends] = rock.values(x[:, ends], y, z) < 0
    is_inside[:, :, ends] = rock.values(x, y[:, :, ends], z) < 0
    is_inside[..., ends] = rock.values(x, y, z[..., ends]) < 0
    return is_inside


def _joined(rock: Rock, blocks: I32_2D, parts: list[_Part]) -> Marched:
    patches, corners = (np.concatenate(each) for each in zip(*parts, strict=True))
    patch_counts, triangle_counts = np.array([[len(each) for each in part] for part in parts]).T
    patches[:, PATCH_END] += np.repeat(triangle_counts.cumsum() - triangle_counts, patch_counts)
    corners = corners.reshape(-1)
    firsts = first_equal_rows(np.column_stack([half.astype(np.int32) for half in np.divmod(corners, 1 << 30)]))
    is_new = (firsts == np.arange(len(corners), dtype=np.int32)) & (corners != BORDER)
    triangles = np.where(corners == BORDER, BORDER, (is_new.cumsum(dtype=np.int32) - 1)[firsts]).reshape(-1, 3)
    arrays = {"blocks": blocks, "patches": patches, "frame": np.array([rock.origin, rock.voxel])}
    arrays |= {"errors": np.zeros(len(blocks), np.float32), "is_dark": np.zeros(len(blocks), np.bool_)}
    tree = tree_of(arrays | {"hollows": box_round(rock.site.shapes)})
    return Marched(tree, corners[is_new], triangles, chosen_triangles(tree, triangles, tree.can_split))


def _loose_samples(rock: Rock, found: Marched) -> Array:
    """Those of the small pieces of rock that touch no other, unless a hollow adds them."""
    if not any(shape.hollow.roughness for shape in rock.site.shapes):
        return np.zeros((0, 3), np.int64)
    # A hub has no edge. It lies amid its triangles' other corners, so one of those stands in for it.
    triangles = np.where(found.names[found.finest] < 0, found.finest[:, 1:2], found.finest)
    lows, highs = piece_boxes(np.mean(edges_of(found.names.clip(0)), axis=0), triangles)
    is_small = (highs - lows).max(axis=1) < _LARGEST_LOOSE

    def within(box: Array) -> Array:
        x, y, z = np.ogrid[tuple(slice(low, high + 1) for low, high in box.T)]
        # As the cells do, it joins rock across the diagonal of a side.
        labels, _ = ndimage.label(rock.values(x, y, z) < 0, ndimage.generate_binary_structure(3, 2))
        places = np.indices(labels.shape).reshape(3, -1).T
        is_held = ((places == 0) | (places == box[1] - box[0])).any(axis=1) | rock.is_added(places + box[0])
        return np.asarray(box[0] + np.argwhere(~np.isin(labels, [0, *np.unique(labels.ravel()[is_held])])))

    boxes = np.stack([np.floor(lows), np.ceil(highs)], axis=1)[is_small].astype(np.int64)
    return np.concatenate([np.zeros((0, 3), np.int64), *parallel_map(within, boxes)])
