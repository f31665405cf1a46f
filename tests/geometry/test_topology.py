from collections import defaultdict

import numpy as np
import pytest
import shapes
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from polykiln.core.parallel import using_threads
from polykiln.geometry.topology import BORDER, NON_MANIFOLD, face_components, twin_edges
from polykiln.geometry.union_find import lowest_connected


def twins_by_dictionary(faces):
    users = defaultdict(list)
    for edge, ends in enumerate(zip(faces.flat, np.roll(faces, -1, axis=1).flat, strict=True)):
        users[frozenset(ends)].append(edge)
    twins = np.full(faces.size, BORDER)
    for ends, edges in users.items():
        if len(ends) == 2 and len(edges) > 1:
            twins[edges] = edges[::-1] if len(edges) == 2 else NON_MANIFOLD
    return twins


def test_two_triangles():
    assert twin_edges(np.array([[0, 1, 2], [2, 1, 3]], np.int32), 4).tolist() == [-1, 3, -1, 1, -1, -1]


@given(st.integers(0, 2**31), st.integers(3, 40), st.integers(1, 200))
def test_twins_of_any_tangle(seed, vertices, count):
    faces = np.random.default_rng(seed).integers(0, vertices, (count, 3), np.int32)
    assert np.array_equal(twin_edges(faces, vertices), twins_by_dictionary(faces))


def test_twins_of_a_scrambled_surface_with_a_few_faults():
    random, torus = np.random.default_rng(0), shapes.torus(96, 48)
    faces = random.permutation(len(torus.positions)).astype(np.int32)[torus.faces]
    faces[::50] = faces[::50, ::-1]
    faces = np.concatenate([faces[40:], faces[100::300]])
    assert np.array_equal(twin_edges(faces, len(torus.positions)), twins_by_dictionary(faces))


def test_twins_round_a_pole_of_many_faces():
    rim = np.random.default_rng(0).permutation(np.arange(1, 5001, dtype=np.int32))
    faces = np.stack([0 * rim, rim, np.roll(rim, -1)], axis=1)
    assert np.array_equal(twin_edges(faces, 5001), twins_by_dictionary(faces))


def test_components_skip_unused_vertices():
    labels, count = face_components(np.array([[7, 8, 9], [1, 2, 3], [3, 4, 5]], np.int32), 11)
    assert (labels.tolist(), count) == ([1, 0, 0], 2)


@pytest.mark.parametrize("threads", [1, 8])
def test_union_find_against_scipy(threads):
    count = 500_000
    links = np.random.default_rng(0).integers(0, count, (400_000, 2), np.int32)
    _, labels = connected_components(coo_matrix((np.ones(len(links)), links.T), (count, count)), directed=False)
    with using_threads(threads):
        assert np.array_equal(lowest_connected(links, count), np.unique(labels, return_index=True)[1][labels])
