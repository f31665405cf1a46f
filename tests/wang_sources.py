"""Materials to cut tiles from."""

import numpy as np
from scipy import fft, ndimage, spatial

from polykiln.synth.wang.lookup import columns_of, wang_tile

COURSE, BRICK = 22, 58


def grain(random, shape, *widths):
    layers = [ndimage.gaussian_filter(random.normal(size=shape), width, mode="wrap") for width in widths]
    return sum(layer / layer.std() for layer in layers) / len(layers) ** 0.5


def as_bytes(shares):
    return np.atleast_3d(np.clip(shares * 255 + 0.5, 0, 255).astype(np.uint8))


def pebbles(shape=(300, 400), size=14, seed=0):
    """A whole PBR set, which does not wrap."""
    random = np.random.default_rng(seed)
    middles = random.random((shape[0] * shape[1] // size**2, 2)) * shape
    distances, nearest = spatial.KDTree(middles).query(np.stack(np.indices(shape), axis=-1), 2)
    dome = np.tanh((distances[..., 1] - distances[..., 0]) * 3 / size)
    own = random.random((len(middles), 4))[nearest[..., 0]]
    speckle = grain(random, shape, 0.7, 2)
    tint = (0.35 + 0.3 * own[..., :1]) * (1 + own[..., 1:2] * [0.25, 0.05, -0.2])
    height = 0.2 + dome * (0.3 + 0.3 * own[..., 2]) + 0.004 * speckle
    down, right = np.gradient(height * size / 2)
    normal = np.dstack([-right, down, np.ones(shape)])
    return {
        "color": as_bytes(tint * (0.45 + 0.55 * dome + 0.04 * speckle)[..., None]),
        "normal": as_bytes(0.5 + 0.5 * normal / np.linalg.norm(normal, axis=2, keepdims=True)),
        "roughness": as_bytes(0.8 - 0.4 * dome * own[..., 2] + 0.02 * speckle),
        "height": np.atleast_3d(height * 65_535).astype(np.uint16),
        "occlusion": as_bytes(0.5 + 0.5 * dome),
        "metallic": as_bytes(1.0 * (own[..., 3] > 0.8)),
    }


def badly_lit(color):
    """From one side, and through a lens that darkens the corners."""
    y, x = np.indices(color.shape[:2]) / np.array(color.shape[:2])[:, None, None] - 0.5
    return as_bytes(color / 255 * (np.exp(0.7 * x - 0.2 * y - 0.9 * (x * x + y * y)))[..., None])


def brickwork(shape=(330, 420), times=1, seed=0):
    """A running bond whose periods divide no power of two. Mortar alone is bright in blue."""
    random = np.random.default_rng(seed)
    y, x = np.indices(shape) / times
    course = (y // COURSE).astype(int)
    x = x + course % 2 * BRICK / 2
    shade = random.random((course.max() + 1, int(x.max()) // BRICK + 1, 1))[course, (x // BRICK).astype(int)]
    is_mortar = (y % COURSE < 4) | (x % BRICK < 4)
    color = np.where(is_mortar[..., None], 0.72, [0.42, 0.2, 0.15] + shade * [0.25, 0.14, 0.08])
    return as_bytes(ndimage.gaussian_filter(color, (0.7, 0.7, 0)) + 0.025 * grain(random, shape, 0.6, 3)[..., None])


def likeness_by_lag(plane):
    """Its autocorrelation, for shifts down and right of up to half its size. It is not taken to wrap."""
    shape = [2 * side for side in plane.shape]
    sums = fft.irfft2(np.abs(fft.rfft2((plane - plane.mean()).astype(np.float32), shape)) ** 2, shape)
    down, across = (side - np.arange(side // 2) for side in plane.shape)
    means = sums[: len(down), : len(across)] / np.outer(down, across)
    return means / means[0, 0]


def wang_place(uv, arrangement):
    """From (..., 2), counted in tiles, to (..., 3): the atlas's UV, and what gradients are multiplied by."""
    cells = np.floor(np.atleast_2d(uv)).astype(np.int64)
    places = np.stack(wang_tile(cells[..., 0], cells[..., 1], arrangement), axis=-1) + (uv - cells)
    return np.asarray(np.concatenate([places, np.ones_like(places[..., :1])], axis=-1) / columns_of(arrangement))
