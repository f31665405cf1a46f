"""What must hold of any hierarchy of clusters, checked on its pages alone."""

from collections import Counter
from dataclasses import replace

import numpy as np

from polykiln.core.clusters import CLUSTER_TRIANGLES, MOST_PAGE_CLUSTERS, NO_PAGE
from polykiln.geometry.cuts import cut
from polykiln.pipeline.stream.models import clustered_levels


def clustered(scene):
    return clustered_levels(scene)[0]


def points_of(corners):
    """A number for each place, in the shape of (triangles, 3)."""
    places = np.ascontiguousarray(corners + np.float32(0)).view("V12")
    return np.unique(places, return_inverse=True)[1].reshape(-1, 3)


def open_edges(mesh):
    """How many edges, by position, are not crossed as often one way as the other."""
    faces = points_of(mesh.positions[mesh.faces]).astype(np.int64)
    starts, ends = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    edges = np.unique(np.minimum(starts, ends) << 32 | np.maximum(starts, ends), return_inverse=True)[1]
    return np.count_nonzero(np.bincount(edges, np.sign(starts - ends)))


def morphed_cut(model, error):
    """With each page's positions as far towards their ancestors as docs/streaming.md has them at that error."""
    pages = model.hierarchy
    allowed = np.broadcast_to(np.asarray(error, np.float32), len(pages))

    def read_page(number):
        page, start, stop = model.read_page(number), pages.morph_errors[number], pages.errors[number]
        share = (allowed[number] - start) / (stop - start) if start < allowed[number] < stop < np.inf else 0
        return replace(page, positions=page.positions + (page.positions[page.ancestors] - page.positions) * share)

    return cut(replace(model, read_page=read_page), error)


def random_cuts(model, count):
    """Morphed, as seen from near the surface, so that each mixes many levels."""
    random, pages = np.random.default_rng(5), model.hierarchy
    places, finite = cut(model).positions, pages.errors[np.isfinite(pages.errors)]
    diagonal = np.linalg.norm(model.box[1] - model.box[0])
    for error in np.geomspace(finite.min(), 2 * finite.max(), count):
        eye = random.choice(places) + random.normal(size=3) * 0.2 * diagonal
        distances = np.linalg.norm(pages.spheres[:, :3] - eye, axis=1) - pages.spheres[:, 3]
        yield morphed_cut(model, error * np.maximum(distances / diagonal * 8, 0.3))


def _triangles(page, corners, materials):
    """By their values, whichever corner comes first. Those with two corners at one place are left out."""
    fields = page.positions, page.normals, page.uvs, page.colors, page.tangents
    rows = [row.tobytes() for row in np.column_stack([each for each in fields if each is not None]) + np.float32(0)]
    found = Counter()
    for (a, b, c), material in zip(corners.tolist(), materials.tolist(), strict=True):
        a, b, c = rows[a], rows[b], rows[c]
        if len({a[:12], b[:12], c[:12]}) == 3:
            found[min((a, b, c), (b, c, a), (c, a, b)), material] += 1
    return found


def assert_sound(model):
    table = model.hierarchy
    pages = list(map(model.read_page, range(len(table))))
    made, holders = [Counter() for _ in pages], [set() for _ in pages]
    for number, page in enumerate(pages):
        assert page.cluster_sizes.max() <= CLUSTER_TRIANGLES and len(page.cluster_sizes) <= MOST_PAGE_CLUSTERS
        assert (page.ancestors[page.ancestors] == page.ancestors).all()
        assert np.linalg.norm(page.positions - table.bounds[number, :3], axis=1).max() <= table.bounds[number, 3]
        assert _holds(table.spheres[number], table.bounds[number])
        assert 0 < table.morph_errors[number] * 1.249 <= table.errors[number]
        materials, sources = (
            np.repeat(each, page.cluster_sizes) for each in (page.cluster_materials, page.cluster_sources)
        )
        for child in set(sources.tolist()) - {NO_PAGE}:
            assert child > number and table.morph_errors[number] >= 1.01 * table.errors[child]
            assert _holds(table.spheres[number], table.spheres[child])
            made[child] += _triangles(page, page.triangles[sources == child], materials[sources == child])
            holders[child].add(number)
    for number, page in enumerate(pages):
        assert set(table.parents[slice(*table.parent_starts[number : number + 2])]) == holders[number]
        assert np.isinf(table.errors[number]) == (not holders[number])
        if holders[number]:
            materials = np.repeat(page.cluster_materials, page.cluster_sizes)
            assert _triangles(page, page.ancestors[page.triangles], materials) == made[number]


def _holds(outer, inner):
    return np.linalg.norm(outer[:3] - inner[:3]) + inner[3] <= outer[3]


def root_triangles(model):
    return model.hierarchy.triangle_counts[np.isinf(model.hierarchy.errors)].sum()
