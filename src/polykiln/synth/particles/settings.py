"""An emitter, and its presets. Lengths are in metres, times in seconds, and colours are linear."""

from dataclasses import dataclass

Triple = tuple[float, float, float]
Span = tuple[float, float]

# Their state then fills the largest buffer that every device allows.
MOST_PARTICLES = 1 << 21
MOST_EMITTERS, MOST_ATTRACTORS, MOST_STOPS = 64, 4, 8


@dataclass(frozen=True)
class Attractor:
    offset: Triple = (0.0, 0.0, 0.0)  # from the emitter
    radius: float = 1.0  # at which it is strongest
    pull: float = 0.0
    swirl: float = 0.0  # anticlockwise, seen from above


@dataclass(frozen=True, kw_only=True)
class Emitter:
    """Those of its fields that are tuples of any length hold values at even steps through a particle's life."""

    seed: int = 0
    position: Triple = (0.0, 0.0, 0.0)
    radius: float = 0.0  # of a disc, square on to `direction`
    box: Triple = (0.0, 0.0, 0.0)
    rate: float = 100.0
    burst: int | None = None  # in place of the rate
    interval: float | None = None  # between bursts
    start: float | None = None
    stop: float | None = None
    direction: Triple = (0.0, 1.0, 0.0)
    cone: float = 0.0  # its whole angle, in degrees
    speed: Span = (0.0, 0.0)
    life: Span = (2.0, 2.0)
    size: Span = (0.02, 0.02)  # diameters
    growth: tuple[float, ...] = (1.0,)
    color: tuple[Triple, ...] = ((0.8, 0.8, 0.8),)
    opacity: tuple[float, ...] = (1.0,)
    glow: tuple[float, ...] = (0.0,)
    streak: float = 0.0
    solid: bool = False
    gravity: float = 9.81
    drag: float = 0.0
    wind: Triple = (0.0, 0.0, 0.0)
    turbulence: float = 0.0
    eddy_size: float = 1.0
    attractors: tuple[Attractor, ...] = ()
    bounce: float = 0.3
    friction: float = 0.5
    collide: bool = False  # with other particles that do


PRESETS = {
    "sparks": Emitter(
        radius=0.03,
        rate=1200.0,
        cone=55.0,
        speed=(1.5, 9.5),
        life=(0.7, 2.6),
        size=(0.002, 0.006),
        color=((1.0, 0.55, 0.17), (1.0, 0.36, 0.06), (1.0, 0.2, 0.02), (0.8, 0.07, 0.005)),
        opacity=(1.0, 1.0, 1.0, 1.0, 0.0),
        glow=(130.0, 55.0, 26.0, 10.0, 2.0),
        streak=0.033,
        drag=0.7,
        turbulence=1.6,
        eddy_size=0.7,
        bounce=0.45,
        friction=0.25,
    ),
    "fountain": Emitter(
        radius=0.04,
        rate=20_000.0,
        cone=14.0,
        speed=(5.2, 8.8),
        life=(1.5, 2.0),
        size=(0.002, 0.01),
        growth=(1.3, 1.0, 0.8),
        color=((0.66, 0.7, 0.76),),
        opacity=(0.8, 0.8, 0.8, 0.7, 0.0),
        streak=0.022,
        drag=0.35,
        turbulence=2.0,
        eddy_size=0.35,
        bounce=0.28,
        friction=0.1,
    ),
    "snow": Emitter(
        position=(0.0, 5.0, 0.0),
        box=(20.0, 10.0, 20.0),
        rate=5000.0,
        direction=(0.0, -1.0, 0.0),
        speed=(0.8, 1.2),
        life=(7.0, 10.0),
        size=(0.006, 0.02),
        color=((0.95, 0.96, 0.98),),
        opacity=(0.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.0),
        streak=0.008,
        drag=9.0,
        wind=(0.5, 0.0, 0.2),
        turbulence=0.7,
        eddy_size=2.0,
        bounce=0.0,
        friction=2.0,
    ),
    "dust": Emitter(
        radius=0.5,
        rate=1200.0,
        cone=140.0,
        speed=(0.5, 2.5),
        life=(3.0, 6.0),
        size=(0.05, 0.2),
        growth=(0.5, 1.3, 1.9, 2.4),
        color=((0.5, 0.4, 0.28),),
        opacity=(0.0, 0.2, 0.12, 0.07, 0.04, 0.02, 0.008, 0.0),
        gravity=-0.4,
        drag=2.0,
        wind=(0.7, 0.0, 0.0),
        turbulence=0.9,
        eddy_size=0.9,
        bounce=0.0,
        friction=0.0,
    ),
    "grains": Emitter(
        position=(0.0, 1.2, 0.0),
        radius=0.1,
        rate=700.0,
        direction=(0.0, -1.0, 0.0),
        cone=4.0,
        speed=(1.4, 1.5),
        life=(9.0, 10.0),
        size=(0.03, 0.04),
        growth=(1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.3),
        color=((0.46, 0.3, 0.14),),
        solid=True,
        drag=0.1,
        bounce=0.15,
        friction=0.6,
        collide=True,
    ),
}
