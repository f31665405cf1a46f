"""The sources of the coast, as files that a user can read and change."""

import functools
from collections.abc import Callable
from pathlib import Path

from polykiln.pipeline.demo import SCULPT
from polykiln.pipeline.first_run import ensure_kernels
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.output import check_output, publish

SOURCES = Path(__file__).with_name("sources")
TROLL = SOURCES / "troll.sdf.toml"

_STATUE_HEADER = """\
# The owl of `polykiln demo`. The last three edits stand it on a plinth and turn it to stone.
# Each of the three main groups is modelled in centimetres, and scaled to metres.
version = 1
resolution = 384
roughness = 0.85
"""


def write_sources(folder: Path, observer: Observer) -> None:
    """One that is there already stays, since the user may have worked on it."""
    makers: dict[str, Callable[[], bytes]] = {path.name: path.read_bytes for path in sorted(SOURCES.glob("*.toml"))}
    makers |= {"statue.sdf.toml": _statue, "rig.gltf": lambda: _rig(folder / TROLL.name)}
    maps = functools.cache(lambda: _maps(observer))
    makers |= {"coast.png": lambda: maps()["coast.png"], "forest.png": lambda: maps()["forest.png"]}
    check_output(folder, makers, [])
    for name, make in makers.items():
        if not (folder / name).exists():
            publish(folder, {name: make()}, [])


def _statue() -> bytes:
    owl, weathering = (path.read_text(encoding="utf-8") for path in (SCULPT, SOURCES / "weathering.txt"))
    return (_STATUE_HEADER + owl[owl.index("\n[[edits]]") :] + weathering).encode()


def _rig(sculpt: Path) -> bytes:
    from polykiln.pipeline.demo_world.rigging import rig_of

    return rig_of(sculpt)


def _maps(observer: Observer) -> dict[str, bytes]:
    from polykiln.pipeline.demo_world.coast import coast_maps

    ensure_kernels(observer, parts=["landforms"])
    with observer.task("generate"):
        return coast_maps()
