"""What one built asset's report says, as text."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polykiln.cli.next_steps import how_to_import
from polykiln.cli.printing import motion_text, print_lines, print_page, print_warnings, size_text, table_lines


def _print_stream(report: Mapping[str, Any]) -> None:
    stream, diagonal, (name,) = report["stream"], report["diagonal"], report["files"]
    rows = [("Allowed error", "Triangles", "Mean error", "Max error")]
    for cut in stream["cuts"]:
        mean, worst = (cut["surface_distance"][key] / diagonal for key in ("mean", "max"))
        rows.append((f"{cut['error'] / diagonal:.3%}", f"{cut['triangles']:,}", f"{mean:.3%}", f"{worst:.3%}"))
    print_warnings(report["warnings"])
    print_lines(
        *table_lines(rows),
        f"Triangles: {report['source_triangles']:,}, at {stream['bytes_per_triangle']:.1f} bytes each. "
        f"Pages: {stream['pages']:,}. Clusters: {stream['clusters']:,}. Depth: {stream['depth']}.",
        f"Wrote {report['output']} ({size_text(report['files'][name])}) "
        f"and {Path(name).stem}.report.json {_done(report)}.",
    )


def _done(report: Mapping[str, Any]) -> str:
    return f"in {report['seconds']['total']:.1f} s" if len(report["seconds"]) > 1 else "from the cache"


def print_summary(report: Mapping[str, Any]) -> None:
    if "stream" in report:
        return _print_stream(report)
    rows = [("Level", "Triangles", "Vertices", "Size", "Mean error", "Max error", "Missed rays", "From", "Maps")]
    for index, level in enumerate(report["levels"]):
        mean, worst = (level["surface_distance"][name] / report["diagonal"] for name in ("mean", "max"))
        rows.append(
            (
                f"LOD{index}",
                f"{level['triangles']:,}",
                f"{level['vertices']:,}",
                size_text(level["bytes"]),
                f"{mean:.3%}",
                f"{worst:.3%}",
                "-" if level["missed_rays"] is None else f"{level['missed_rays']:.2%}",
                _metres(level["switch_distance"]),
                level["maps"] + f" ({level['kind']})" * (level["kind"] != "mesh"),
            )
        )
    name, *loose = report["files"]
    kind = "other file" if any(each.endswith((".glb", ".fbx", ".mtl", ".json")) for each in loose) else "loose map"
    print_warnings(report["warnings"])
    if (hidden := report["hidden"])["triangles"]:
        removed = f"{hidden['triangles']:,} hidden triangles, {hidden['area_share']:.1%} of the surface"
        gone = f" Nothing is left of: {_listed(hidden['parts'])}." if hidden["parts"] else ""
        print_lines(f"Removed {removed}.{gone} --keep-hidden keeps them.")
    if fit := report["rig"]:
        axes, residual = " ".join(fit["axes"]), fit["residual"] / report["diagonal"]
        print_lines(f"Fitted the rig with axes {axes} and scale {fit['scale']:.4g}, to {residual:.2%} of the diagonal.")
    if displaced := report["displacement"]:
        size, mean = displaced["base_gpu_bytes"] + displaced["map_gpu_bytes"], displaced["surface_distance"]["mean"]
        print_lines(
            f"Displaced, LOD0 has a mean error of {mean / report['diagonal']:.4%}, in {size_text(size)} on the GPU."
        )
    if cage := report["subdivision"]:
        mean, tables = cage["surface_distance"]["mean"] / report["diagonal"], size_text(cage["table_bytes"])
        print_lines(f"The cage has {cage['faces']:,} faces, {tables} of tables, and a mean error of {mean:.4%}.")
    if image := report["geometry_image"]:
        mean = image["surface_distance"]["mean"] / report["diagonal"]
        print_lines(f"Displaced, the grid has a mean error of {mean:.4%}.")
    if collision := report["collision"]:
        count, gap = len(collision["shapes"]), collision["gap"]["mean"] / report["diagonal"]
        print_lines(f"Made {count} collision shape{'s' * (count > 1)}, with a mean gap of {gap:.2%} of the diagonal.")
    print_lines(
        *table_lines(rows),
        *(
            f"LOD{index} in motion: {motion_text(level['motion'], report['diagonal'])}."
            for index, level in enumerate(report["levels"])
            if level["motion"]
        ),
        f"{'Previewed' if report['preview'] else 'Wrote'} {report['output']} "
        + f"({size_text(report['files'][name])}, {_metres(report['diagonal'])} from corner to corner)"
        + (f", {len(loose)} {kind}{'s' * (len(loose) > 1)}," if loose else "")
        + f" and {Path(name).stem}.report.json {_done(report)}.",
        *how_to_import(loose),
    )
    print_page(report.get("page"))


def _listed(names: list[str]) -> str:
    from polykiln.pipeline.names import listed  # late, since it loads the compiler

    return listed(names)


def _metres(length: float) -> str:
    return f"{float(format(length, '.3g')):g} m"
