"""Drawn alpha maps of thin and broad shapes."""

import numpy as np
from PIL import Image, ImageDraw

SIDE, FINE = 512, 2048


def leaves(draw):
    random = np.random.default_rng(0)
    for middle, angle in zip(random.random((900, 2)) * FINE, random.random(900) * 7, strict=True):
        along, across = np.array([[np.cos(angle), np.sin(angle)], [np.sin(angle), -np.cos(angle)]]) * [[60], [9]]
        draw.polygon([tuple(middle + step) for step in (-along, across, along, -across)], 255)


def fence(draw):
    for start in range(-FINE, 2 * FINE, 90):
        draw.line([start, 0, start + FINE, FINE], 255, 6)
        draw.line([start, 0, start - FINE, FINE], 255, 6)


def wires(draw):
    for left, right in np.random.default_rng(0).random((14, 2)) * FINE:
        draw.line([0, left, FINE, right], 255, 6)


def disc(draw):
    draw.ellipse([300, 400, 1500, 1600], 255)


def alpha_of(pattern):
    image = Image.new("L", (FINE, FINE))
    pattern(ImageDraw.Draw(image))
    return np.array(image.reduce(FINE // SIDE))
