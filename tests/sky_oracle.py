"""A path tracer of the air round a spherical planet, with every order of scattering. It shares no code with the sky.

Its air is the one that docs/sky.md states. Lengths are in kilometres, from the planet's centre.
"""

import math

import numba
import numpy as np

GROUND, TOP = 6371.0, 6471.0
WAVELENGTHS = 630, 550, 450
HAZE_ALBEDO, HAZE_HEIGHT = 0.95, 1.2
BROAD, NARROW, NARROW_SHARE = 0.72, 0.96, 0.12


def coefficients(channel, visibility):
    """Air, haze and ozone, each where it is thickest."""
    ratio = 550 / WAVELENGTHS[channel]
    return 0.0116 * ratio**4.09, (math.log(20) / visibility - 0.0116) * ratio**0.8, (0.038, 0.029, 0.002)[channel] / 15


def traced(directions, toward_sun, *, height=0.002, visibility=90.0, albedo=(0.2,) * 3, paths=3000, orders=100):
    """The radiance from each direction under a sun of irradiance 1, without its disc."""
    eye, sun = (0.0, GROUND + height, 0.0), tuple(map(float, toward_sun))
    return np.array(
        [
            [_radiance(eye, tuple(each), sun, coefficients(c, visibility), albedo[c], paths, orders) for c in range(3)]
            for each in np.asarray(directions, float)
        ]
    )


def transmittance(height, direction, visibility=90.0):
    eye, way = (0.0, GROUND + height, 0.0), tuple(map(float, direction))
    return np.array([_clearness(eye, way, coefficients(c, visibility), 4000) for c in range(3)])


@numba.njit(cache=True)
def _dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@numba.njit(cache=True)
def _moved(point, way, t):
    return point[0] + t * way[0], point[1] + t * way[1], point[2] + t * way[2]


@numba.njit(cache=True)
def _parts(point, medium):
    h = math.sqrt(_dot(point, point)) - GROUND
    return (
        medium[0] * math.exp(-h / 8),
        medium[1] * math.exp(-h / HAZE_HEIGHT),
        medium[2] * max(1 - abs(h - 25) / 15, 0),
    )


@numba.njit(cache=True)
def _span(point, way):
    """Where the ray enters the air and where it ends, and whether that is on the ground."""
    along = _dot(point, way)
    miss = _dot(point, point) - along * along
    half = math.sqrt(max(TOP * TOP - miss, 0.0))
    if along < 0 and miss < GROUND * GROUND:
        return max(-along - half, 0.0), -along - math.sqrt(GROUND * GROUND - miss), True
    return max(-along - half, 0.0), max(half - along, 0.0), False


@numba.njit(cache=True)
def _clearness(point, way, medium, steps):
    start, end, is_grounded = _span(point, way)
    if is_grounded:
        return 0.0
    depth = 0.0
    for step in range(steps):
        share = (step + 0.5) / steps
        air, haze, ozone = _parts(_moved(point, way, start + (end - start) * share * share), medium)
        depth += (air + haze + ozone) * (end - start) * 2 * share / steps
    return math.exp(-depth)


@numba.njit(cache=True)
def _flight(point, way, medium):
    """By Woodcock's tracking: how far it gets, and whether it meets the air (0), the ground (1) or nothing (2)."""
    t, end, is_grounded = _span(point, way)
    lowest = -_dot(point, way)
    while t < end:
        stretch = min(t + 30.0, end)
        air, haze, _ = _parts(_moved(point, way, min(max(lowest, t), stretch)), medium)
        most = air + haze + medium[2]
        t = min(t + np.random.exponential(1 / most), stretch)
        air, haze, ozone = _parts(_moved(point, way, t), medium)
        if t < stretch and np.random.random() * most < air + haze + ozone:
            return t, 0
    return end, 1 if is_grounded else 2


@numba.njit(cache=True)
def _lobe(g, cosine):
    return (1 - g * g) / (1 + g * g - 2 * g * cosine) ** 1.5


@numba.njit(cache=True)
def _turned(axis, cosine):
    loose = np.random.normal(), np.random.normal(), np.random.normal()
    side = _moved(loose, axis, -_dot(loose, axis))
    return _moved(_moved((0.0, 0.0, 0.0), axis, cosine), side, math.sqrt(max(1 - cosine**2, 0) / _dot(side, side)))


@numba.njit(cache=True)
def _radiance(eye, first_way, sun, medium, albedo, paths, orders):
    np.random.seed(1)
    total = 0.0
    # Every path is made to meet something first, and is weighted by the chance that it would.
    chance = 1 - _clearness(eye, first_way, medium, 4000)
    for _ in range(paths):
        point, way, weight = eye, first_way, chance
        for order in range(orders):
            t, met = _flight(point, way, medium)
            while met == 2 and order == 0:
                t, met = _flight(point, way, medium)
            if met == 2:
                break
            point = _moved(point, way, t - 1e-6)
            sunlight = _clearness(point, sun, medium, 24)
            if met == 1:
                up = _moved((0.0, 0.0, 0.0), point, 1 / math.sqrt(_dot(point, point)))
                weight *= albedo
                total += weight * sunlight * max(_dot(up, sun), 0) / math.pi
                way = _turned(up, math.sqrt(np.random.random()))
                continue
            air, haze, ozone = _parts(point, medium)
            scattering, c = air + HAZE_ALBEDO * haze, _dot(way, sun)
            by_air = air / scattering
            weight *= scattering / (air + haze + ozone)
            lobes = (1 - NARROW_SHARE) * _lobe(BROAD, c) + NARROW_SHARE * _lobe(NARROW, c)
            phase = by_air * 0.75 * (1 + c * c) + (1 - by_air) * lobes
            total += weight * sunlight * phase / (4 * math.pi)
            if np.random.random() < by_air:
                c = 2 * np.random.random() - 1
                weight *= 0.75 * (1 + c * c)
            else:
                g = NARROW if np.random.random() < NARROW_SHARE else BROAD
                c = (1 + g * g - ((1 - g * g) / (1 - g + 2 * g * np.random.random())) ** 2) / (2 * g)
            way = _turned(way, c)
    return total / paths
