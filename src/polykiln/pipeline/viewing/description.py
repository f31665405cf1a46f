"""What a scene file says, checked but not yet loaded. Each class is a table, and each of its fields a key."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.geometry.rotations import rotation_from_degrees
from polykiln.pipeline import values
from polykiln.pipeline.keys import COLOR, COORDINATE, LENGTH, ORIGIN, POINT, SHARE, factors, key, table, tables
from polykiln.pipeline.synth.clouds.table import CloudsTable
from polykiln.pipeline.synth.ocean.table import OceanTable
from polykiln.pipeline.synth.particles.table import EmitterTable
from polykiln.pipeline.synth.sky.table import SkyTable
from polykiln.pipeline.synth.smoke.table import SmokeTable
from polykiln.pipeline.viewing import options
from polykiln.pipeline.viewing.coat_tables import CoatTable
from polykiln.pipeline.viewing.copy_tables import CopiesTable, CrowdTable, StreamingTable
from polykiln.pipeline.viewing.options import DRAWING_KINDS, FIELD_OF_VIEW, Triple
from polykiln.pipeline.viewing.terrain_tables import TerrainTable

_WHITE = 1.0, 1.0, 1.0
_STRENGTH = values.number(0, 1e9)


@dataclass(frozen=True, kw_only=True)
class LayerTable:
    file: Path = key(values.PATH)
    scale: float = key(COORDINATE)
    bias: float = key(COORDINATE, 0.0)
    tiling: tuple[float, float] = key(factors(2, "[4, 2]"), (1.0, 1.0))
    vector: bool = key(values.SWITCH, False)
    tension: Any = key(values.choice("compression", "stretch"), None)


@dataclass(frozen=True, kw_only=True)
class AssetTable:
    file: Path = key(values.PATH)
    position: Triple = key(POINT, ORIGIN)
    rotation: Triple = key(values.ANGLES, ORIGIN)
    scale: Triple = key(factors(3, "[1, 2, 1]"), (1.0, 1.0, 1.0))
    above_ground: bool = key(values.SWITCH, False)
    clip: str | None = key(DRAWING_KINDS["clip"], None)
    clip_offset: float = key(values.number(-1e6, 1e6), 0.0)
    level: int | None = key(DRAWING_KINDS["level"], None)
    displacement: Any = key(DRAWING_KINDS["displacement"], "tessellate")
    smoothing: Any = key(DRAWING_KINDS["smoothing"], "off")
    subdivision: Any = key(DRAWING_KINDS["subdivision"], "adaptive")
    tessellation: int | None = key(DRAWING_KINDS["tessellation"], None)
    layers: tuple[LayerTable, ...] = tables(LayerTable)
    coats: tuple[CoatTable, ...] = tables(CoatTable)


@dataclass(frozen=True, kw_only=True)
class SunTable:
    azimuth: float = key(options.AZIMUTH, -37.0)
    elevation: float = key(options.ELEVATION, 46.0)
    color: Triple | None = key(COLOR, None)
    strength: float = key(_STRENGTH, 2.9)
    shadows: bool = key(values.SWITCH, True)


@dataclass(frozen=True, kw_only=True)
class LampTable:
    position: Triple = key(POINT)
    color: Triple = key(COLOR, _WHITE)
    strength: float = key(_STRENGTH, 10.0)
    target: Triple | None = key(POINT, None)
    cone: float | None = key(values.number(1, 180), None)

    def __post_init__(self) -> None:
        if self.cone and not self.target:
            raise ValueError("a lamp with a cone needs a target.")
        if self.target == self.position:
            raise ValueError("the lamp points at the place where it stands. Move its target.")


@dataclass(frozen=True, kw_only=True)
class EnvironmentTable:
    file: Path | None = key(values.PATH, None)
    strength: float = key(_STRENGTH, 1.0)


@dataclass(frozen=True, kw_only=True)
class DecalTable:
    file: Path = key(values.PATH)
    position: Triple = key(POINT, ORIGIN)
    rotation: Triple = key(values.ANGLES, ORIGIN)
    scale: Triple = key(factors(3, "[2, 1, 0.5]"), (1.0, 1.0, 1.0))
    opacity: float = key(SHARE, 1.0)


@dataclass(frozen=True, kw_only=True)
class GroundTable:
    height: float = key(COORDINATE, 0.0)
    size: float = key(LENGTH, 100.0)
    color: Triple = key(COLOR, (0.2, 0.2, 0.2))
    coats: tuple[CoatTable, ...] = tables(CoatTable)


@dataclass(frozen=True, kw_only=True)
class PathTable:
    time: float = key(options.SECONDS)
    position: Triple = key(POINT)
    target: Triple | None = key(POINT, None)
    field_of_view: float | None = key(FIELD_OF_VIEW, None)


@dataclass(frozen=True, kw_only=True)
class CameraTable:
    position: Triple | None = key(POINT, None)
    target: Triple | None = key(POINT, None)
    field_of_view: float = key(FIELD_OF_VIEW, 30.0)
    above_ground: bool = key(values.SWITCH, False)
    path: tuple[PathTable, ...] = tables(PathTable)

    def __post_init__(self) -> None:
        if self.position and self.path:
            raise ValueError("position and [[camera.path]] both place the camera. Drop one.")
        if self.target and not (self.position or self.path):
            raise ValueError("a target needs a position, or a [[camera.path]].")
        for earlier, later in zip(self.path, self.path[1:], strict=False):
            if later.time <= earlier.time:
                raise ValueError(f"the path's times must rise, but {later.time:g} follows {earlier.time:g}.")
        self.cameras()

    def cameras(self) -> dict[float, options.Camera]:
        """By time. Empty where the camera is left to frame the scene."""
        found = {}
        for each in [PathTable(time=0.0, position=self.position)] if self.position else self.path:
            if not (target := each.target or self.target):
                raise ValueError("the camera has no target. Add a line such as target = [0, 1, 0].")
            try:
                camera = options.Camera(each.position, target, each.field_of_view or self.field_of_view)
                found[each.time] = camera.checked()
            except ValueError as error:
                raise ValueError(f"the camera {error}") from None
        return found


@dataclass(frozen=True, kw_only=True)
class Description:
    exposure: float | None = key(LENGTH, None)
    background: Triple | None = key(COLOR, None)
    terrain: TerrainTable | None = table(TerrainTable)
    assets: tuple[AssetTable, ...] = tables(AssetTable)
    instances: tuple[CopiesTable, ...] = tables(CopiesTable)
    crowds: tuple[CrowdTable, ...] = tables(CrowdTable)
    streaming: StreamingTable = table(StreamingTable, StreamingTable())
    sun: SunTable | None = table(SunTable)
    lamps: tuple[LampTable, ...] = tables(LampTable)
    environment: EnvironmentTable = table(EnvironmentTable, EnvironmentTable())
    decals: tuple[DecalTable, ...] = tables(DecalTable)
    ground: GroundTable | None = table(GroundTable)
    sky: SkyTable | None = table(SkyTable)
    clouds: CloudsTable | None = table(CloudsTable)
    ocean: OceanTable | None = table(OceanTable)
    smoke: tuple[SmokeTable, ...] = tables(SmokeTable)
    particles: tuple[EmitterTable, ...] = tables(EmitterTable)
    camera: CameraTable = table(CameraTable, CameraTable())

    def __post_init__(self) -> None:
        if not self.terrain and (self.camera.above_ground or any(each.above_ground for each in self.assets)):
            raise ValueError("above_ground needs a [terrain].")
        if self.environment.file and (self.sky or self.clouds):
            raise ValueError("a panorama holds its own sky and clouds. Drop its file, or [sky] and [clouds].")

    @property
    def has_subjects(self) -> bool:
        """Which a camera can frame."""
        placed = self.assets or self.instances or self.crowds or self.terrain or self.smoke or self.particles
        return bool(placed or (self.ground and self.ground.coats))


def matrix_of(placed: AssetTable | DecalTable) -> F64_2D:
    matrix = rotation_from_degrees(placed.rotation) @ np.diag([*placed.scale, 1.0])
    matrix[:3, 3] = placed.position
    return matrix
