"""Marching cubes and transition cells, on random signs."""

import numpy as np
import pytest
from caverns import open_edges_of

from polykiln.compiler.terrain.caves.cells import edges_of, patches_of
from polykiln.compiler.terrain.caves.levels import chosen_triangles
from polykiln.compiler.terrain.caves.sides import NO_EDGE, side_tables
from polykiln.geometry.isosurface import isosurface
from polykiln.geometry.terrain.caves.blocks import FEATURES, FINER_BITS, finer_masks, in_order
from polykiln.geometry.terrain.caves.choosing import split_for
from polykiln.geometry.terrain.caves.volume import tree_of


def random_signs(shape, seed, share=0.5):
    return np.pad(np.random.default_rng(seed).random(np.subtract(shape, 1)) < share, 1)


def forest_over(signs, top_level):
    """With every block at every level. Returns its tree, its triangles and their vertices' names."""
    extent, doubled = np.subtract(signs.shape, 1), signs.repeat(2, 0).repeat(2, 1).repeat(2, 2)
    levels = range(top_level + 1)
    blocks = in_order(np.array([(level, *place) for level in levels for place in np.ndindex(*extent // (8 << level))]))
    windows = [
        tuple(slice(16 * at << level, (16 * at + 17) << level, 1 << level) for at in place) for level, *place in blocks
    ]
    finer = finer_masks(blocks, blocks[blocks[:, 0] > 0])
    patches, named = patches_of(0, blocks, np.array([doubled[window] for window in windows]), finer, extent)
    names, triangles = np.unique(named, return_inverse=True)
    arrays = {
        "blocks": blocks,
        "patches": patches,
        "frame": np.array([[0.0] * 3, [1.0] * 3]),
        "hollows": np.zeros((2, 3)),
    }
    arrays |= {"errors": np.zeros(len(blocks), np.float32), "is_dark": np.zeros(len(blocks), bool)}
    return tree_of(arrays), triangles.reshape(-1, 3), names


def levels_by_place(tree, is_split):
    """Of the block that is drawn at each place of level 0."""
    levels = np.full(tree.blocks[:, 1:].max(axis=0) + 1, tree.blocks[0, 0])
    for level, *place in tree.blocks[is_split]:
        levels[tuple(slice(at << level, at + 1 << level) for at in place)] = level - 1
    return levels


def transition_cases(signs, levels):
    """Of the sides that cells of level 1 turn to blocks of level 0."""
    cases = set()
    for axis in range(3):
        turned, own = np.moveaxis(signs, axis, 0), np.moveaxis(levels, axis, 0)
        for x, y, z in np.argwhere(own[1:] + own[:-1] == 1):
            sides = np.lib.stride_tricks.sliding_window_view(turned[8 * x + 8, 8 * y :, 8 * z :][:9, :9], (3, 3))
            cases |= set(sides[::2, ::2].reshape(-1, 9) @ (1 << np.arange(9)))
    return cases


def test_a_side_with_only_its_middle_inside_is_cut_all_round():
    cuts = side_tables().cuts[3**4]
    assert sorted(cuts[cuts != NO_EDGE].reshape(-1, 2).tolist()) == [[7, 13], [11, 7], [13, 17], [17, 11]]


def test_one_finer_sample_on_a_face_gets_a_cap_that_faces_the_coarse_cell():
    signs = np.zeros((1, 17, 17, 17), bool)
    signs[0, 16, 5, 7] = True
    finer = FINER_BITS[(FEATURES == [1, 0, 0]).all(axis=1)]
    patches, named = patches_of(0, np.int32([[1, 0, 0, 0]]), signs, finer, np.array([32, 32, 32]))
    assert len(patches) == 1 and patches[0, 2] != 0
    # Its four vertices lie in one side, so they need a hub.
    assert len(named) == 4 and len(set(named[:, 0])) == 1 and named[0, 0] < 0
    first, second = (np.mean(edges_of(named[:, corner]), axis=0) - [16, 5, 7] for corner in (1, 2))
    assert np.cross(first, second).tolist() == [[-0.25, 0, 0]] * 4


def test_the_finest_level_is_plain_marching_cubes():
    signs = random_signs((16, 16, 16), 1)
    tree, triangles, names = forest_over(signs, 1)
    found = np.mean(edges_of(names), axis=0)[chosen_triangles(tree, triangles, tree.can_split)]
    positions, faces = isosurface(np.where(signs, -1.0, 1.0))
    assert found.shape == positions[faces].shape
    assert np.array_equal(np.unique(found.reshape(-1, 3), axis=0), np.unique(positions, axis=0))
    # Loops may be fanned from other corners, which moves a little volume.
    assert np.linalg.det(found).sum() == pytest.approx(np.linalg.det(positions[faces]).sum(), rel=0.02)


def test_any_choice_of_blocks_is_balanced_closed_and_manifold():
    signs, rng, cases, seen_levels = random_signs((64, 32, 64), 2), np.random.default_rng(3), set(), set()
    tree, triangles, _ = forest_over(signs, 2)
    for share in np.linspace(0.02, 0.5, 8):
        errors = np.float32(rng.random(len(tree.blocks)) < share)
        is_split = split_for(tree._replace(errors=errors), (0, 0, 0), 0.0)
        levels = levels_by_place(tree, is_split)
        for move in FEATURES:
            shifted = np.roll(np.pad(levels, 1, "edge"), move, (0, 1, 2))[1:-1, 1:-1, 1:-1]
            assert abs(shifted - levels).max() <= 1
        assert not len(open_edges_of(chosen_triangles(tree, triangles, is_split)))
        cases, seen_levels = cases | transition_cases(signs, levels), seen_levels | {len(np.unique(levels))}
    assert len(cases) == 512 and 3 in seen_levels


def test_the_count_finds_the_cracks_that_transition_cells_close():
    tree, triangles, _ = forest_over(random_signs((32, 16, 16), 4), 1)
    is_split = np.arange(len(tree.blocks)) == 0
    assert not len(open_edges_of(chosen_triangles(tree, triangles, is_split)))
    blind = tree._replace(neighbours=np.full_like(tree.neighbours, -1))
    assert len(open_edges_of(chosen_triangles(blind, triangles, is_split)))
