"""A field as its author states it, already checked. docs/distance-fields.md gives each key's meaning."""

from dataclasses import dataclass

Triple = tuple[float, float, float]
Outline = tuple[tuple[float, float], ...]

OPERATIONS = ("add", "subtract", "intersect", "paint", "emboss", "engrave")
NOISE_KINDS = ("perlin", "veins", "cells", "cracks")
AXES = ("x", "y", "z")
_ZERO, _CLAY = (0.0, 0.0, 0.0), (0.5, 0.5, 0.5)


@dataclass(frozen=True, kw_only=True)
class Sphere:
    radius: float


@dataclass(frozen=True, kw_only=True)
class Ellipsoid:
    radii: Triple


@dataclass(frozen=True, kw_only=True)
class Box:
    size: Triple
    rounding: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Cylinder:
    radius: float
    height: float
    rounding: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Cone:
    radius: float
    height: float
    top_radius: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Torus:
    radius: float
    tube_radius: float


@dataclass(frozen=True, kw_only=True)
class Stroke:
    points: tuple[Triple, ...]
    radius: tuple[float, ...]  # one, one for each end, or one for each point
    smooth: bool = False


@dataclass(frozen=True, kw_only=True)
class Lathe:
    points: Outline
    smooth: bool = False


@dataclass(frozen=True, kw_only=True)
class Extrusion:
    points: Outline
    thickness: float
    rounding: float = 0.0
    smooth: bool = False


@dataclass(frozen=True, kw_only=True)
class Group:
    edits: tuple["Edit", ...]


Shape = Sphere | Ellipsoid | Box | Cylinder | Cone | Torus | Stroke | Lathe | Extrusion | Group


@dataclass(frozen=True, kw_only=True)
class Noise:
    size: float
    kind: str = "perlin"
    depth: float = 0.0
    octaves: int = 1
    seed: int = 0
    color: Triple | None = None
    cover: float = 0.5


@dataclass(frozen=True, kw_only=True)
class Repeat:
    count: int
    step: Triple = _ZERO
    around: str | None = None
    angle: float | None = None
    scale: float = 1.0
    center: Triple = _ZERO


@dataclass(frozen=True, kw_only=True)
class Edit:
    shape: Shape
    label: str = "an edit"  # what messages call it
    op: str = "add"
    blend: float = 0.0
    depth: float = 0.0
    color: Triple | None = None
    noise: tuple[Noise, ...] = ()
    hollow: float = 0.0
    scale: Triple = (1.0, 1.0, 1.0)
    rotation: Triple = _ZERO
    position: Triple = _ZERO
    repeat: tuple[Repeat, ...] = ()
    mirror: tuple[str, ...] = ()

    @property
    def members(self) -> tuple["Edit", ...]:
        return self.shape.edits if isinstance(self.shape, Group) else ()

    @property
    def has_color(self) -> bool:
        """Whether it, its noise or anything in it names one."""
        return any([self.color, *(noise.color for noise in self.noise), *(each.has_color for each in self.members)])


@dataclass(frozen=True, kw_only=True)
class Field:
    edits: tuple[Edit, ...]
    resolution: int = 512
    color: Triple = _CLAY
    roughness: float = 0.6
    metallic: float = 0.0
