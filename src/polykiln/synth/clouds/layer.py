"""A layer of clouds on the GPU: its textures, and the uniform that places them round a camera at a time."""

import math
from pathlib import Path
from statistics import NormalDist

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D
from polykiln.gpu.context import Gpu
from polykiln.gpu.structs import Struct
from polykiln.synth.clouds.settings import CLEAR, Clouds
from polykiln.synth.clouds.volumes import DETAIL_SIDE, FINEST_CELL_TEXELS, MEAN_BILLOW, SHAPE_SIDE, noises_of
from polykiln.synth.clouds.weather import depths_within, fitted, generated_weather

PLANET_RADIUS = 6_360_000.0
# A place is an X and a Z relative to the camera, with the height above the clouds' base between them.
LAYER = Struct(
    "CloudLayer",
    weather_from_place="mat2x4f",
    shape_from_place="mat3x4f",
    detail_from_place="mat3x4f",
    fronts_from_place="mat3x4f",
    systems_from_place="mat3x4f",
    shape_reliefs="vec4f",  # how far each channel moves the surface, from 0 to 1
    detail_reliefs="vec4f",
    shape_cells="vec4f",  # the width of each channel's cells
    detail_cells="vec4f",
    **dict.fromkeys(("camera_height", "base", "thickness", "girth", "density", "erosion", "coverage"), "f32"),
    weather_size="f32",
    variety="f32",  # from 0 to 1: how much far weather departs from its map
    overcast="f32",  # how far its mean lies above the brink of cloud, in standard deviations
)
_FOLDER = Path(__file__).parent
FIELD_SHADERS = (LAYER, {"PLANET_RADIUS": PLANET_RADIUS, "MEAN_BILLOW": MEAN_BILLOW}, _FOLDER / "field.wgsl")
MARCHING_SHADERS = (_FOLDER / "scattering.wgsl", _FOLDER / "marching.wgsl")

# These are in thicknesses, so that taller clouds are also wider and farther apart.
_WEATHER_SIZE, _GIRTH, _LARGEST_BILLOW = 36.0, 0.55, 0.7
# In metres. Past these thicknesses clouds only grow flatter or taller.
_LEAST_SCALE, _MOST_SCALE = 900.0, 4000.0
# Not a power of two, so that the two volumes never line up.
_DETAIL_FINENESS = 2.0**3.5
# As shares of each channel's cell.
_SHAPE_RELIEFS, _DETAIL_RELIEFS = np.array([(0.65, 0.75, 0.85, 0.85), (0.8, 0.85, 0.9, 0.8)])
# How far downwind a cloud's top lies for each metre of its height, in a wind of at least that speed.
_LEAN, _LEANING_WIND = 0.15, 10.0
# Of each lookup, in metres a second. Billows rise through a cloud, and small ones faster.
_RISES = 0.0, 1.5, 2.5, 0.0, 0.0
# In repeats of the weather map.
_FRONTS_SIZE = 21.0
# In metres. The widest weather systems are a quarter of this.
_SYSTEMS_SIZE = 9e6


class Layer:
    def __init__(self, gpu: Gpu, clouds: Clouds) -> None:
        self._gpu, self.clouds, self.noises = gpu, clouds, noises_of(gpu, clouds.seed)
        painted = clouds.weather
        self.weather = generated_weather(self.noises.plan, clouds.coverage) if painted is None else fitted(painted)
        # The share of the sun that they take from the ground, roughly.
        self.coverage = float(np.mean(self.weather > CLEAR)) * -math.expm1(-clouds.density * clouds.thickness)
        scale = min(max(clouds.thickness, _LEAST_SCALE), _MOST_SCALE)
        self.weather_size = clouds.weather_size or _WEATHER_SIZE * scale
        shape_cells = _LARGEST_BILLOW * scale / 2.0 ** np.arange(4)
        detail_cells = shape_cells / _DETAIL_FINENESS
        self.shape_size = float(shape_cells[3]) * SHAPE_SIDE / FINEST_CELL_TEXELS
        self.detail_size = float(detail_cells[3]) * DETAIL_SIDE / FINEST_CELL_TEXELS
        azimuth = math.radians(clouds.wind_direction_deg)
        self.wind = clouds.wind_speed * np.array([math.sin(azimuth), 0.0, math.cos(azimuth)])

        (rows, columns), girth = self.weather.shape, _GIRTH * clouds.thickness
        depths = gpu.texture("clouds", (columns, rows, 1), "r16float", "COPY_DST")
        gpu.write_layer(depths, (depths_within(self.weather, self.weather_size / columns, girth) / girth).astype("f2"))
        flatness = min(clouds.thickness / scale, 1.0)
        self._row = LAYER.one(
            shape_cells=shape_cells,
            detail_cells=detail_cells,
            shape_reliefs=clouds.erosion * flatness * _SHAPE_RELIEFS * shape_cells,
            detail_reliefs=clouds.erosion * math.sqrt(flatness) * _DETAIL_RELIEFS * detail_cells,
            base=clouds.altitude,
            thickness=clouds.thickness,
            girth=girth,
            density=clouds.density,
            erosion=clouds.erosion,
            coverage=self.coverage,
            weather_size=self.weather_size,
            # A painted map is kept as it is, and so is a sky that is wholly clear or wholly covered.
            variety=min(6 * clouds.coverage * (1 - clouds.coverage), 1) * (painted is None),
            overcast=NormalDist().inv_cdf(min(max(clouds.coverage, 1e-3), 1 - 1e-3)),
        )
        # The rows of its five matrices, which stand first.
        self._matrices = self._row.view(np.float32)[:56].reshape(14, 4)
        self._matrices[:, :3] = self._lookups = self._lookup_rows()
        self._drift = self._lookups @ self.wind + self._lookups[:, 1] * np.repeat(_RISES, [2, 3, 3, 3, 3])
        repeats = dict.fromkeys(("address_mode_u", "address_mode_v", "address_mode_w"), "repeat")
        self.resources = {
            "layer": gpu.buffer("clouds", self._row, "UNIFORM"),
            "weather_depths": depths.create_view(),
            "shape_noise": self.noises.shape.create_view(),
            "detail_noise": self.noises.detail.create_view(),
            "tiling_sampler": gpu.device.create_sampler(mag_filter="linear", min_filter="linear", **repeats),
        }

    def place(self, camera: F64_1D, seconds: float) -> None:
        """Whole repeats are dropped in doubles, so that nothing jitters far from the origin or late on the clock."""
        self._matrices[:, 3] = (self._lookups[:, ::2] @ camera[::2] - self._drift * seconds + 0.5) % 1
        self._row["camera_height"] = camera[1]
        self._gpu.write(self.resources["layer"], self._row)

    def _lookup_rows(self) -> F64_2D:
        """From a place to the coordinates of the weather, the shape, the detail, the fronts and the systems."""
        lean_x, _, lean_z = _LEAN * self.wind / max(self.clouds.wind_speed, _LEANING_WIND)
        rows, columns = self.weather.shape
        flat = np.array([[1, -lean_x, 0], [0, -lean_z, 1]]) * [[1], [columns / rows]] / self.weather_size
        fronts = _askew(4.0, 1.2) / (_FRONTS_SIZE * self.weather_size)
        shape, detail = _askew(0.6, 0.9) / self.shape_size, _askew(2.2, 0.5) / self.detail_size
        return np.vstack([flat, shape, detail, fronts, _askew(5.1, 0.7) / _SYSTEMS_SIZE])


def _askew(turn: float, tilt: float) -> F64_2D:
    """A level plane cuts a volume so turned at a slant, and never meets the same slice of it again."""
    about_y = [[math.cos(turn), 0, math.sin(turn)], [0, 1, 0], [-math.sin(turn), 0, math.cos(turn)]]
    about_x = [[1, 0, 0], [0, math.cos(tilt), -math.sin(tilt)], [0, math.sin(tilt), math.cos(tilt)]]
    return np.asarray(np.array(about_y) @ np.array(about_x) @ np.array(about_y), float)
