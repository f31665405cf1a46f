"""The source that `polykiln demo` builds."""

from pathlib import Path

from polykiln.pipeline.output import check_output, publish

SCULPT = Path(__file__).with_name("demo_sculpt.sdf.toml")


def write_demo_source(folder: Path) -> Path:
    """One that is there already stays, since the user may have worked on it."""
    check_output(folder, [SCULPT.name], [])
    if not (folder / SCULPT.name).exists():
        publish(folder, {SCULPT.name: SCULPT.read_bytes()}, [])
    return folder / SCULPT.name
