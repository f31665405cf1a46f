"""Plain text for people and JSON for programs."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from polykiln.cli.next_steps import how_to_import


def printable(text: str) -> str:
    """Names come from files, so control characters are shown rather than obeyed."""
    return "".join(mark if mark.isprintable() else mark.encode("unicode_escape").decode() for mark in text)


def print_lines(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", flush=True)


def print_error(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def print_json(value: Mapping[str, Any]) -> None:
    print(json.dumps(value), flush=True)


def print_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        print_error(f"Warning: {warning}")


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
        print_lines(f"Removed {removed}. --keep-hidden keeps them.")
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
            f"LOD{index} in motion: {_motion(level['motion'], report['diagonal'])}."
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


def print_page(path: Path | str | None) -> None:
    if path:
        print_lines(f"Open {path} in a browser to see it.")


def _print_ptex_bake(report: Mapping[str, Any]) -> None:
    ptex, (least, most) = report["ptex"], report["ptex"]["sides"]
    lines = [f"{ptex['faces']:,} faces have {ptex['texels']:,} texels, from {least:,} to {most:,} a side."]
    if distance := ptex["displaced_distance"]:
        mean, worst = (distance[name] / report["diagonal"] for name in ("mean", "max"))
        lines.append(
            f"Displaced, the cage is {mean:.3%} of the diagonal from HIGH on average, and {worst:.3%} at most."
        )
    folder, seconds = Path(report["output"]).parent, report["seconds"]["total"]
    print_warnings(report["warnings"])
    print_lines(*lines, f"Wrote {', '.join(report['files'])} and a report to {folder} in {seconds:.1f} s.")


def print_bake(report: Mapping[str, Any]) -> None:
    if "ptex" in report:
        return _print_ptex_bake(report)
    rows = [("Texture set", "Tile", "Triangles", "Texels used", "Stacked", "Missed rays", "Normal error")]
    rows += [
        (
            atlas["material"] or "-",
            str(atlas["tile"] or "-"),
            f"{atlas['triangles']:,}",
            f"{atlas['used_share']:.0%}",
            f"{atlas['stacked_share']:.0%}",
            f"{atlas['missed_rays']:.2%}",
            f"{atlas['normal_error_deg']['mean']:.2f} deg" if atlas["normal_error_deg"] else "-",
        )
        for atlas in report["atlases"]
    ]
    mean, worst = (report["surface_distance"][name] / report["diagonal"] for name in ("mean", "max"))
    name, *loose = report["files"]
    print_warnings(report["warnings"])
    print_lines(
        *table_lines(rows),
        f"The two surfaces are {mean:.3%} of the diagonal apart on average, and {worst:.3%} at most.",
        f"Wrote {report['output']} ({size_text(report['files'][name])}), "
        f"{len(loose)} loose map{'s' * (len(loose) != 1)}, "
        f"and {Path(name).stem}.report.json in {report['seconds']['total']:.1f} s.",
    )


def print_comparison(result: Mapping[str, Any]) -> None:
    def distance(name: str) -> str:
        length = result["surface_distance"][name]
        return f"{length:.3g} ({length / result['diagonal']:.3%} of the diagonal)"

    def shown(name: str, pattern: str) -> str:
        return "-" if result[name] is None else pattern.format(result[name])

    rows = {
        "Triangles": "{:,} and {:,}".format(*result["triangles"]),
        "Mean distance": distance("mean"),
        "99th percentile": distance("percentile_99"),
        "Max distance": distance("max"),
        "Normals": shown("normal_angle_deg", "{:.2f} degrees apart on average"),
        "Colour": shown("color_error", "{:.2f} of 255 apart on average"),
        "Silhouette": shown("silhouette_share", "{:.2%} of the pixels differ"),
        "Back faces": shown("back_face_share", "{:.2%} of B's pixels would be holes"),
    }
    if result["motion"]:
        rows["In motion"] = _motion(result["motion"], result["diagonal"])
    print_warnings(result["warnings"])
    print_lines(*(f"{name:<17}{value}" for name, value in rows.items()))


def _motion(motion: Mapping[str, Any], diagonal: float) -> str:
    errors = f"mean error {motion['mean'] / diagonal:.3%}, max {motion['max'] / diagonal:.3%}"
    if motion["clip"] is not None:
        return f"{errors} in {motion['clip']} at {motion['seconds']:.2f} s"
    return errors if motion["morph"] is None else f"{errors} at the morph target {motion['morph']}"


def table_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]


def _metres(length: float) -> str:
    return f"{float(format(length, '.3g')):g} m"


def size_text(byte_count: int) -> str:
    return f"{byte_count / 1e6:.1f} MB" if byte_count >= 1e6 else f"{byte_count / 1e3:.1f} kB"
