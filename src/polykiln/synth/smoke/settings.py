"""What decides a flow, and how it is placed in a scene."""

from dataclasses import dataclass

from polykiln.core.material import Image

Pair = tuple[float, float]


@dataclass(frozen=True)
class Shape:
    middle: Pair
    size: Pair
    is_round: bool = True
    turn_deg: float = 0.0  # anticlockwise


@dataclass(frozen=True)
class Temper:
    """What tells one preset's motion from another's."""

    updraught: float  # the speed of the air all round
    diffusion: float  # how soft smoke becomes, from 0 to 1
    spreading: float  # the speed at which its outline creeps outwards
    jet: float  # the speed at a source
    buoyancy: float  # the acceleration of what has just left one
    cooling: float  # the rate at which that falls
    swirl: float  # vorticity confinement
    turbulence: float  # the acceleration of random pushes, which act only where it is warm
    eddy: float  # their size
    gusts: float  # the speed of a cross wind that comes and goes
    puffing: float  # how unevenly a source gives smoke, from 0 to 1
    mixing: float  # the speed of eddies that are too small for the grid


@dataclass(frozen=True)
class Flow:
    """Its unit of length is the sheet's longer side, from the lower left. That of time is a crossing of that side."""

    size: Pair
    temper: Temper
    lifetime: float  # in which smoke thins to a tenth
    resolution: int
    sources: tuple[Shape, ...] = ()
    obstacles: tuple[Shape, ...] = ()
    mask: Image | None = None  # bright where it is solid
    wind: Pair = 0.0, 0.0
    is_water: bool = False  # then obstacles give foam, and nothing is warm
    seed: int = 0


@dataclass(frozen=True)
class Smoke:
    flow: Flow
    position: tuple[float, float, float]
    anchor: Pair  # the point of the flow that is there
    length: float  # of the longer side, in metres
    speed: float
    color: tuple[float, float, float]
    density: float  # the optical depth of fresh smoke
    depth: float  # how thick it seems, as a share of the length
    wind: Pair = 0.0, 0.0  # along X and Z, which tilts a wisp

    @property
    def crossing_seconds(self) -> float:
        return self.length / self.speed
