from collections import deque

import numpy as np
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from polykiln.geometry.vertex_cache import cache_order


def misses_per_triangle(faces):
    cache, misses = deque(maxlen=16), 0
    for vertex in faces.ravel().tolist():
        if vertex not in cache:
            cache.append(vertex)
            misses += 1
    return misses / len(faces)


def test_a_shuffled_sphere_comes_near_the_least_possible_half_a_miss_per_triangle():
    sphere = trimesh.creation.icosphere(4)
    faces = np.random.default_rng(1).permutation(sphere.faces).astype(np.int32)
    assert misses_per_triangle(faces) > 2.9
    assert misses_per_triangle(faces[cache_order(faces, len(sphere.vertices))]) < 0.7


@given(st.lists(st.tuples(*[st.integers(0, 20)] * 3), max_size=60))
def test_any_faces_are_each_drawn_once(faces):
    assert sorted(cache_order(np.int32(faces).reshape(-1, 3), 25)) == list(range(len(faces)))
