"""A scaled egg in a gilded cup on a marble plinth, turned as one piece. Lengths are metres."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.synth.ornament import (
    Tube,
    blur,
    bump,
    dome,
    lengths_along,
    mix,
    noise,
    paint,
    repeat,
    resample,
    scales,
    smoothstep,
    soften,
)

EGG_BOTTOM, EGG_HEIGHT, EGG_RADIUS = 0.135, 0.37, 0.138
GOLD, TARNISH = paint("e2b04e"), paint("4a2c10")
_GARNET = paint("a01224")
_PLINTH_TOP, _CUP_BOTTOM, _CUP_RIM = 0.047, 0.13, 0.205

# Radius and height, from the middle of the underside to the cup's rim.
_STAND = [
    *[(0, 0), (0.15, 0), (0.15, 0.009), (0.142, 0.012), (0.142, 0.036), (0.147, 0.039), (0.147, 0.045)],
    *[(0.122, 0.046), (0.122, 0.06), (0.112, 0.061), (0.106, 0.071), (0.088, 0.081), (0.064, 0.088), (0.044, 0.094)],
    *[(0.036, 0.102), (0.046, 0.106), (0.05, 0.113), (0.046, 0.12), (0.038, 0.124), (0.044, 0.131), (0.07, 0.141)],
    *[(0.094, 0.159), (0.11, 0.178), (0.117, 0.191), (0.125, 0.193), (0.127, 0.205), (0.114, 0.208)],
]


def egg_radius(height: Array) -> Array:
    level = np.clip(2 * (height - EGG_BOTTOM) / EGG_HEIGHT - 1, -1, 1)
    radius: Array = EGG_RADIUS * np.sqrt(1 - level**2) * (1 - 0.17 * level)
    return radius


def egg_on_stand(rings: int, points: int, random: np.random.Generator) -> Tube:
    profile = _profile(rings)
    step = np.gradient(profile, axis=0)
    outward, upward = (np.c_[step[:, 1], -step[:, 0]] / np.linalg.norm(step, axis=1)[:, None]).T[:, :, None]
    radius, height = profile.T[:, :, None]
    around = np.arange(points, dtype=np.float32) / points

    def turn(radii: Array, heights: Array) -> Array:
        angle = 2 * np.pi * around
        return np.stack(np.broadcast_arrays(radii * np.sin(angle), heights, radii * np.cos(angle)), axis=-1)

    plain, length = turn(radius, height), lengths_along(profile).astype(np.float32)[:, None]
    gilding, shell = (int(np.argmax(test)) for test in (height > _PLINTH_TOP, height > _CUP_RIM + 0.003))
    pieces = [
        _plinth(plain[:gilding], around, random),
        _metalwork(plain[gilding:shell], length[gilding:shell], around, random),
        _shell(plain[shell:], radius[shell:], length[shell:], around, random),
    ]
    relief, colors = (np.concatenate(each) for each in zip(*pieces, strict=True))
    return Tube(turn(radius + relief * outward, height + relief * upward), colors)


def _profile(rings: int) -> Array:
    heights = EGG_BOTTOM + EGG_HEIGHT * (0.5 + 0.5 * np.sin(np.linspace(-0.63, np.pi / 2, 200)))
    corners = np.concatenate([_STAND, np.c_[egg_radius(heights), heights]])
    lengths = lengths_along(corners)
    curve = soften(resample(corners, lengths, np.linspace(0, lengths[-1], 4000)), 7)
    # Nobody sees the underside, so it gets few rings.
    density = np.cumsum(np.where((curve[:, 1] < 1e-4) & (curve[:, 0] < 0.14), 0.06, 1.0))
    return resample(curve, density, np.linspace(density[0], density[-1], rings + 2)[1:-1]).astype(np.float32)


def _plinth(plain: Array, around: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """Veined marble, with a frieze of two braided gold bands round studs."""
    level = (plain[..., 1] - 0.024) / 0.0115
    frieze = smoothstep(1.0, 0.9, np.abs(level))
    wave = np.sin(2 * np.pi * 14 * around)
    crossing = np.cos(2 * np.pi * 14 * around)
    bands = np.maximum(
        *(dome(((level - side * 0.62 * wave) / 0.3) ** 2) * (1 + 0.25 * side * crossing) for side in (1, -1))
    )
    studs = dome((level / 0.26) ** 2 + (repeat(28 * around) / 0.19) ** 2)
    braid = np.maximum(bands, studs) * frieze
    veins = bump(
        noise(plain, 0.13, random) + 0.3 * noise(plain, 0.03, random) + 0.08 * noise(plain, 0.008, random), 0.07
    )
    marble = mix(
        mix(paint("23201f"), paint("3d3633"), smoothstep(-1, 1, noise(plain, 0.04, random))),
        paint("9a8f80"),
        0.6 * veins,
    )
    return 0.003 * braid - 0.0002 * veins, mix(marble, GOLD, smoothstep(0.05, 0.4, braid))


def _metalwork(plain: Array, length: Array, around: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """From the foot up: beads, twisted flutes, a rope, leaves, and a rim set with garnets."""
    height = plain[:, :1, 1]

    def zone(bottom: float, top: float) -> Array:
        """From -1 to 1 along the profile, between two heights."""
        start, stop = np.interp([bottom, top], np.maximum.accumulate(height[:, 0]), length[:, 0]).tolist()
        return 2 * (length - start) / (stop - start) - 1

    beads = dome(zone(0.048, 0.0595) ** 2 + repeat(60 * around) ** 2)
    foot = zone(0.062, 0.096)
    flutes = dome(np.abs(foot) ** 8 + repeat(26 * around + 0.9 * foot) ** 2)
    knop = zone(0.104, 0.122)
    rope = dome(knop**4 + repeat(18 * around + 1.1 * knop) ** 2)
    bowl = zone(_CUP_BOTTOM, 0.19)
    leaves = scales(around, 1.7 * bowl + 9, 16, random)
    ribs = np.sin(26 * leaves.along - 11 * np.abs(leaves.across)) * smoothstep(0.04, 0.14, leaves.inset)
    foliage = (leaves.height + 0.05 * ribs) * smoothstep(1.0, 0.85, np.abs(bowl))
    rim = zone(0.1935, 0.2045) ** 2
    garnets = dome(1.2 * rim + (repeat(20 * around) / 0.4) ** 2)
    pearls = dome(3 * rim + (repeat(80 * around + 0.5) / 0.7) ** 2) * (np.abs(repeat(20 * around)) > 0.4)
    relief = 0.006 * beads + 0.0055 * flutes + 0.004 * rope + 0.007 * foliage + 0.005 * garnets + 0.003 * pearls
    carved = np.maximum.reduce([smoothstep(1.1, 0.9, np.abs(each)) for each in (zone(0.048, 0.0595), foot, knop, bowl)])
    polish = 1 - carved * smoothstep(0.0038, 0.0003, relief) * 0.92
    colors = mix(TARNISH, GOLD, polish * (0.9 + 0.1 * noise(plain, 0.03, random)))
    return relief + 0.00008 * noise(plain, 0.006, random), mix(colors, _GARNET, smoothstep(0.05, 0.25, garnets))


def _shell(
    plain: Array, radius: Array, length: Array, around: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """Keeled scales with growth lines, which shrink towards the tip as the egg narrows."""
    rows = np.cumsum(np.gradient(length, axis=0) / (radius + 0.012), axis=0) * 7.2
    tiles = scales(
        around + 0.002 * noise(plain, 0.12, random), rows + 0.2 * noise(plain, 0.15, random), 21, random, 0.065
    )
    size = smoothstep(0.002, 0.03, radius) * (0.25 + 0.75 * radius / EGG_RADIUS)
    growth = np.sin(40 * tiles.inset + 5 * tiles.luck) * smoothstep(0.05, 0.12, tiles.inset)
    pitting = noise(plain, 0.006, random)
    relief = size * (0.0085 * tiles.height + 0.0003 * growth) + 0.00009 * pitting
    warmth = smoothstep(0.22, 0.52, plain[..., 1] + 0.09 * (tiles.luck - 0.5) + 0.03 * noise(plain, 0.14, random))
    colors = mix(paint("0f5f8a"), paint("1fa57e"), warmth)
    colors = mix(colors, paint("9fe0bd"), 0.6 * smoothstep(0.17, 0.05, tiles.inset) * smoothstep(0.1, 0.9, tiles.along))
    shade = 0.1 + 0.9 * smoothstep(0.25, 0.8, tiles.height + smoothstep(0.02, 0.004, radius))
    colors *= (shade * (1 + 0.1 * growth + 0.06 * pitting))[..., None]
    return _with_rosette(blur(relief), blur(colors), length[-1] - length, around)


def _with_rosette(relief: Array, colors: Array, from_tip: Array, around: Array) -> tuple[Array, Array]:
    """Gold petals round a garnet, where the scales would grow too small."""
    petals = dome(((from_tip - 0.02) / 0.026) ** 4 + repeat(12 * around) ** 2 * smoothstep(0.004, 0.03, from_tip))
    bezel, garnet = dome(((from_tip - 0.0155) / 0.0032) ** 2), dome((from_tip / 0.0135) ** 2)
    rosette = np.maximum.reduce(np.broadcast_arrays(0.0065 * petals, 0.011 * bezel, 0.018 * garnet))
    covered = np.maximum(smoothstep(0.0, 0.002, rosette), smoothstep(0.038, 0.034, from_tip))
    metal = mix(mix(TARNISH, GOLD, smoothstep(0.001, 0.0045, rosette)), _GARNET, smoothstep(0.3, 0.4, garnet))
    return blur(rosette + relief * (1 - covered)), mix(colors, metal, covered)
