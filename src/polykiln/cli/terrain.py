"""`terrain`, and what it prints."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from polykiln.cli.printing import print_json, print_lines, print_warnings, size_text
from polykiln.cli.progress import showing_progress
from polykiln.pipeline.options.declaration import parse_declared
from polykiln.pipeline.terrain.options import TERRAIN_DECLARATIONS


def run_terrain(arguments: Namespace) -> int:
    flags = parse_declared(TERRAIN_DECLARATIONS, vars(arguments))
    from polykiln.pipeline.terrain import run

    with showing_progress() as observer:
        report = run.run_terrain(arguments.file, arguments.output, flags, observer)
    if arguments.json:
        print_json(report)
    else:
        print_warnings(report["warnings"])
        print_lines(*_summary(report))
    return 0


def _top_of(name: str) -> str:
    return "".join(name.partition("/")[:2])


def _summary(report: Mapping[str, Any]) -> Iterator[str]:
    grid, (low, high), voids, roads = report["grid"], report["heights"], report["voids"], report["roads"]
    cells = " by ".join(dict.fromkeys(f"{side:,.0f}" if side >= 1000 else f"{side:.4g}" for side in grid["cell_size"]))
    yield (
        f"{grid['columns']:,} by {grid['rows']:,} samples, {cells} m apart: "
        f"{grid['size'][0]:,.0f} by {grid['size'][1]:,.0f} m, at heights from {low:,.1f} to {high:,.1f} m."
    )
    yield from (f"Assumed: {sentence}" for sentence in report["assumptions"])
    if any(voids.values()):
        yield f"Samples with no data: {voids['filled']:,} filled, {voids['holes']:,} left as holes."
    if roads and roads["count"]:
        yield f"Roads: {roads['count']:,}, {roads['length']:,.0f} m in all, {roads['steepest_grade']:.0%} at steepest."
    sizes: Counter[str] = Counter()
    for name, size in report["files"].items():
        sizes[_top_of(name)] += size
    for name, size in sizes.items():
        facts = report["outputs"].get("glb" if name == "terrain.glb" else name.removesuffix("/"), {})
        mesh = f", {facts['triangles']:,} triangles" if "triangles" in facts else ""
        error = f", within {facts['measured_error']:.3g} m of every sample" if "measured_error" in facts else ""
        yield f"  {name}: {size_text(size)}{mesh}{error}"
    yield f"Wrote these and terrain.report.json to {report['output']} in {report['seconds']['total']:.1f} s."
    if left := dict.fromkeys(map(_top_of, report["earlier_files"])):
        yield f"Left as an earlier run made them: {', '.join(left)}"
    if "world" in report["outputs"]:
        yield f"To fly over it: polykiln view {Path(report['output'], 'terrain.pkterrain')}"
