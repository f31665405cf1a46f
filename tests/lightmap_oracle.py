"""Measures the lightmap UVs in a written asset by rasterising them, with no code from polykiln."""

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components


def cross(a, b):
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def covered(corners, side):
    """The face, row, column and corner shares of each sample of a grid that is strictly inside a face."""
    found = []
    for face, triangle in enumerate(corners.astype(float) * side - 0.5):
        low, high = np.ceil(triangle.min(0)).clip(0).astype(int), np.floor(triangle.max(0)).clip(max=side - 1)
        grid = np.mgrid[low[0] : int(high[0]) + 1, low[1] : int(high[1]) + 1].reshape(2, -1).T
        offsets, area = triangle - grid[:, None], cross(*(triangle[1:] - triangle[0]))
        shares = cross(np.roll(offsets, -1, axis=1), np.roll(offsets, -2, axis=1)) / (area or np.nan)
        inside = (shares > 0).all(axis=1)
        found.append((np.full(inside.sum(), face), grid[inside, 1], grid[inside, 0], shares[inside]))
    return [np.concatenate(column) for column in zip(*found, strict=True)]


def charts_of(uvs):
    ids = np.unique(uvs.reshape(-1, 2), axis=0, return_inverse=True)[1].reshape(-1, 3)
    links = coo_matrix((np.ones(2 * len(ids)), (np.repeat(ids[:, 0], 2), ids[:, 1:].ravel())), (ids.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][ids[:, 0]]


class Lightmap:
    """LOD0's, sampled `fineness` times along each texel."""

    def __init__(self, asset, size, fineness=8):
        self.asset, self.size, self.side = asset, size, size * fineness
        self.uvs, corners = asset.corners("TEXCOORD_1"), asset.corners()
        self.charts = charts_of(self.uvs)
        self.faces, rows, columns, shares = covered(self.uvs, self.side)
        self.samples = (np.column_stack([columns, rows]) + 0.5) / self.side
        self.overlapping_samples = len(rows) - len(np.unique(rows * self.side + columns))
        self.used_share = len(rows) / self.side**2
        points, is_empty = np.zeros((self.side, self.side, 3)), np.ones((self.side, self.side), bool)
        points[rows, columns], is_empty[rows, columns] = np.einsum("nk,nkc->nc", shares, corners[self.faces]), False
        nearest = ndimage.distance_transform_edt(is_empty, return_distances=False, return_indices=True)
        self.points = points[tuple(nearest)]

    def mixed_texels(self):
        """How many texels are read by bilinear lookups from two charts, at the samples and at every corner."""
        places = np.vstack([self.samples, self.uvs.reshape(-1, 2)]) * self.size - 0.5
        charts = np.concatenate([self.charts[self.faces], np.repeat(self.charts, 3)]).astype(np.int64)
        # A repeating sampler is the worst case.
        texels = [(np.floor(places).astype(int) + step) % self.size @ [1, self.size] for step in np.ndindex(2, 2)]
        read = np.unique(np.concatenate([each << 32 | charts for each in texels])) >> 32
        return len(read) - len(np.unique(read))

    def drifts(self, level, count=20_000):
        """From points all over a level to those of LOD0 that have the same UVs, as shares of the diagonal."""
        corners, uvs = self.asset.corners(level=level), self.asset.corners("TEXCOORD_1", level=level)
        random, areas = np.random.default_rng(0), surface_areas(corners)
        faces, shares = random.choice(len(areas), count, p=areas / areas.sum()), random.dirichlet([1, 1, 1], count)
        columns, rows = (np.einsum("nk,nkc->cn", shares, uvs[faces]) * self.side).astype(int)
        gaps = self.points[rows, columns] - np.einsum("nk,nkc->nc", shares, corners[faces])
        return np.linalg.norm(gaps, axis=1) / self.asset.report["diagonal"]

    def density_range(self):
        """The 5th and 95th percentiles over the surface of the texels per length, as shares of the mean."""
        flat, areas = (
            np.abs(cross(*(self.uvs[:, 1:] - self.uvs[:, :1]).swapaxes(0, 1))),
            surface_areas(self.asset.corners()),
        )
        ratios = np.sqrt(flat / areas.clip(1e-30) * areas.sum() / flat.sum())
        return np.percentile(ratios, [5, 95], weights=areas, method="inverted_cdf")


def surface_areas(corners):
    return np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1) / 2
