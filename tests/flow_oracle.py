"""Clips whose motion is known, and measures of loops. Nothing here is shared with the code under test."""

import json

import numpy as np
from PIL import Image, ImageSequence
from scipy import ndimage


def texture(seed, side=512):
    """Periodic, of deviation 1, with detail down to a few pixels."""
    noise = np.random.default_rng(seed).normal(size=(side, side))
    field = sum(sigma**0.7 * ndimage.gaussian_filter(noise, sigma, mode="wrap") for sigma in (0.8, 2, 4))
    return field / field.std()


def _carried(coordinates, count):
    """The texture also turns slowly into another, as water does."""
    first, second = (ndimage.spline_filter(texture(seed), mode="grid-wrap") for seed in (1, 2))
    for index in range(count):
        changed = np.cos(0.08 * index) * first + np.sin(0.08 * index) * second
        value = ndimage.map_coordinates(changed, coordinates(index), mode="grid-wrap", prefilter=False)
        yield np.clip(value[..., None] * (22, 30, 28) + (80, 125, 150), 0, 255).round().astype(np.uint8)


def translation(right, down, count=12, shape=(128, 128)):
    y, x = np.indices(shape)
    return np.stack(list(_carried(lambda index: (y - down * index, x - right * index), count)))


def curved_stream(count=16, side=128):
    """A quarter circle round the top right corner, between banks. Gives frames, velocity as x + iy, and the water."""
    y, x = np.indices((side, side))
    radius, angle = np.hypot(side - x, y), np.arctan2(y, side - x)
    middle, rate = 0.65 * side, 2.5 / (0.65 * side)
    is_water = np.abs(radius - middle) < 0.2 * side
    water = np.stack(list(_carried(lambda index: (radius, middle * (angle - rate * index)), count)))
    bank = np.clip(texture(3)[:side, :side, None] * 25 + (140, 110, 70), 0, 255).astype(np.uint8)
    return np.where(is_water[..., None], water, bank), rate * (y + 1j * (side - x)), is_water


def save_clip(path, frames, milliseconds=100):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, duration=milliseconds, lossless=True)
    return path


def gif_frames(path):
    with Image.open(path) as clip:
        return np.stack([np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(clip)])


def flipbook_frames(path, role="color"):
    manifest = json.loads(path.read_text())
    sheet = np.asarray(Image.open(path.parent / manifest[role]))
    cells = [cell for row in np.split(sheet, manifest["rows"]) for cell in np.split(row, manifest["columns"], axis=1)]
    return np.stack(cells[: manifest["frames"]])


def _grey(frames):
    return frames[..., :3] @ np.array([0.299, 0.587, 0.114])


def steps(frames):
    """Root mean square differences. The first is from the last frame to the first."""
    grey = _grey(frames)
    return np.sqrt(np.square(grey - np.roll(grey, 1, axis=0)).mean(axis=(1, 2)))


def gradient_energy(frames):
    grey = _grey(frames)
    return sum(np.square(np.diff(grey, axis=axis)).mean(axis=(1, 2)) for axis in (1, 2))


def octaves(frames):
    """(frames, 3): the power at wavelengths of 8 to 16, 4 to 8 and 2 to 4 pixels. Noise or sharpening would tilt it."""
    grey = _grey(frames)
    height, width = grey.shape[1:]
    # Flat but for its rim, so that the whole frame counts.
    down, across = (
        np.sin(np.pi / 2 * np.minimum(np.minimum(np.arange(n), np.arange(n)[::-1]) / 8, 1)) for n in (height, width)
    )
    window = np.outer(down, across) ** 2
    power = np.abs(np.fft.fft2((grey - grey.mean()) * window)) ** 2 / (np.square(window).sum() * height * width)
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.fftfreq(width))
    return np.stack(
        [power[:, (frequency >= low) & (frequency < 2 * low)].sum(axis=1) for low in (1 / 16, 1 / 8, 1 / 4)], 1
    )


def motion_at(frames, x, y, side=48):
    """As x + iy, in pixels a frame: the median over pairs of frames of their phase correlation's peak."""
    cut = _grey(frames[:, y - side // 2 : y + side // 2, x - side // 2 : x + side // 2])
    spectra = np.fft.fft2((cut - cut.mean(axis=0)) * np.outer(np.hanning(side), np.hanning(side)))
    cross = spectra[1:] * spectra[:-1].conj()
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.fftfreq(side))
    phases = np.fft.fftshift(cross / (np.abs(cross) + 1e-9) * np.exp(-((frequency / 0.2) ** 2)), axes=(1, 2))
    fine = 4
    surfaces = np.abs(np.fft.fftshift(np.fft.ifft2(phases, (fine * side, fine * side)), axes=(1, 2)))
    down, right = (
        np.median(each) / fine - side / 2 for each in np.divmod(surfaces.reshape(len(cross), -1).argmax(1), fine * side)
    )
    return complex(right, down)


def degrees_off(motion, wanted):
    return abs(float(np.degrees(np.angle(motion / wanted))))
