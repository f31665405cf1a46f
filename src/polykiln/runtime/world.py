"""What the renderer draws, and from where. Lengths are in metres, colours are linear, and Y is up."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from polykiln.core.arrays import F32_3D, F64_1D, F64_2D, Array
from polykiln.core.clusters import ClusteredModel
from polykiln.core.material import Image
from polykiln.core.scene import Scene
from polykiln.core.terrain import Crater, Terrain, Track
from polykiln.runtime.instancing.arrangements import Arrangement, Sown
from polykiln.synth.clouds.settings import Clouds
from polykiln.synth.ocean.settings import Ocean
from polykiln.synth.particles.settings import Emitter
from polykiln.synth.sky.settings import Sky
from polykiln.synth.smoke.settings import Smoke

Triple = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Placement:
    """Placements of one `Scene` object share its buffers and textures."""

    scene: Scene
    world_from_asset: F64_2D = field(default_factory=lambda: np.eye(4))
    clip: int | None = None  # it loops
    clip_offset_seconds: float = 0.0
    level: int | None = None  # pinned
    displacement: Literal["tessellate", "parallax", "off"] = "tessellate"  # how its materials' displacement is drawn
    # The first two are for meshes with no displacement. The last takes any mesh for a cage.
    smoothing: Literal["phong", "pn", "catmull-clark"] | None = None
    subdivision: Literal["adaptive", "global", "off"] = "adaptive"  # how its cages are drawn
    shows_uvs: bool = False  # its cages' UVs are subdivided even where no texture reads them
    tessellation: int | None = None  # pinned: the segments along every edge
    is_floor: bool = False  # a level square, which is left out of the shadow maps while the sun is above it
    is_understudy: bool = False  # it shows only when the GPU puts it in the place of one of a crowd


@dataclass(frozen=True, eq=False)
class Instances:
    """Still copies of one model, which the GPU places."""

    levels: tuple[ClusteredModel, ...]
    arrangement: Arrangement | Sown
    coverages: tuple[float, ...] = ()  # the share of the picture's height below which each level gives way
    level: int | None = None  # pinned. With one level, it is the least depth of the hierarchy that is drawn


@dataclass(frozen=True, eq=False)
class Crowd:
    """Moving copies of one character, which the GPU places and poses. Each draws its looks from the seed."""

    scene: Scene
    arrangement: Arrangement
    clips: tuple[int, ...] = ()  # with none, it stands at rest
    tints: tuple[Triple, ...] = ()  # which multiply the base colour
    skins: tuple[Image, ...] = ()  # which take the place of the base colour's texture
    decals: tuple[Image, ...] = ()
    decal_count: int = 2  # on each character
    decal_size: float | None = None  # at the model's own scale
    tessellated: int = 16  # how many characters' triangles, at the full rate, the nearest ones share
    tessellation: int = 8  # that rate
    tessellation_distance: float | None = None  # within which a character counts as near
    level: int | None = None  # pinned


@dataclass(frozen=True, eq=False)
class Land:
    """A terrain, as it is drawn. Its plants are among the world's instances."""

    terrain: Terrain
    position: Triple = (0.0, 0.0, 0.0)  # of its first sample, at height 0
    meshing: Literal["quadtree", "bisection"] = "bisection"
    displacement: Literal["tessellate", "parallax", "off"] = "tessellate"  # the most that its layers' heights do
    craters: tuple[Crater, ...] = ()
    tracks: tuple[Track, ...] = ()
    uses_bake: bool = True
    visibility: float = 90_000.0  # the distance at which haze leaves a twentieth of what lies behind it


@dataclass(frozen=True)
class Budgets:
    """For what is streamed and instanced."""

    geometry_bytes: int = 64_000_000
    texture_bytes: int = 64_000_000
    height_bytes: int = 96_000_000
    ground_bytes: int = 144_000_000  # for the pages of a terrain's virtual texture
    ram_bytes: int = 512_000_000
    frame_ms: float | None = None
    error_pixels: float = 0.5  # while the others allow it


@dataclass(frozen=True)
class Sun:
    toward: Triple = (-0.42, 0.72, 0.55)
    color: Triple = (2.9, 2.72, 2.45)  # the irradiance square on to it
    casts_shadows: bool = True

    @property
    def needs_shadow_maps(self) -> bool:
        return self.casts_shadows and any(self.color)


@dataclass(frozen=True)
class Lamp:
    """A point light, or with a cone a spot. It casts no shadow."""

    position: Triple
    color: Triple  # the irradiance one metre away
    direction: Triple = (0.0, -1.0, 0.0)
    cone_deg: float = 360.0


@dataclass(frozen=True, eq=False)
class Decal:
    """Paints whatever lies in a unit cube round its origin, looking down -Z."""

    image: Image
    world_from_decal: F64_2D
    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class World:
    placements: tuple[Placement, ...]
    sun: Sun = field(default_factory=Sun)
    lamps: tuple[Lamp, ...] = ()
    decals: tuple[Decal, ...] = ()
    environment: F32_3D | None = None  # radiance by latitude and longitude; None is a studio
    environment_strength: float = 1.0
    background: Triple | None = None  # in place of the environment
    exposure: float = 1.0
    error_pixels: float = 0.5  # that tessellation aims for
    triangle_budget: int | None = None  # the most that tessellation may make, where that is to be less than usual
    instances: tuple[Instances, ...] = ()
    crowds: tuple[Crowd, ...] = ()
    budgets: Budgets = field(default_factory=Budgets)
    land: Land | None = None
    sky: Sky | None = None  # in place of the environment
    clouds: Clouds | None = None  # they need a sky
    ocean: Ocean | None = None
    smoke: tuple[Smoke, ...] = ()
    particles: tuple[Emitter, ...] = ()


@dataclass(frozen=True, eq=False)
class View:
    position: F64_1D
    target: F64_1D
    field_of_view_deg: float = 30.0  # vertical

    @property
    def world_from_view(self) -> F64_2D:
        """Its columns point right, up and towards the viewer."""
        return axes_toward(self.position - self.target)


def axes_toward(direction: Array) -> F64_2D:
    """A rotation whose third column is that direction, and whose first is level."""
    x, y, z = (direction / (math.hypot(*direction.tolist()) or math.nan)).tolist()
    level = math.hypot(x, z)
    right_x, right_z = (z / level, -x / level) if level > 1e-9 else (1.0, 0.0)
    return np.array([[right_x, y * right_z, x], [0.0, z * right_x - x * right_z, y], [right_z, -y * right_x, z]])
