"""`doctor`, and its findings as text."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from polykiln.cli.printing import FINDINGS, print_json, print_lines, print_page, print_warnings
from polykiln.cli.progress import showing_progress


def run_doctor(arguments: Namespace) -> int:
    from polykiln.pipeline.pages.doctor import doctor_with_page

    with showing_progress() as observer:
        diagnosis = doctor_with_page(arguments.file, arguments.source, arguments.report, observer)
    if arguments.json:
        print_json(diagnosis.report)
    else:
        _print_diagnosis(diagnosis.report)
        print_page(arguments.report)
    return FINDINGS if diagnosis.findings else 0


def _print_diagnosis(report: Mapping[str, Any]) -> None:
    print_warnings(report["warnings"])
    for finding in report["findings"]:
        print_lines(
            f"{finding['code']}: {finding['fault']}",
            f"  Where  {_where(finding['where'])}",
            f"  Stage  {finding['stage']}",
            f"  Fix    {finding['fix']}",
            "",
        )
    count, levels = len(report["findings"]), len(report["triangles"])
    found = f"{count or 'no'} fault{'s' * (count != 1)}"
    print_lines(f"Found {found} in {report['file']}, on {levels} level{'s' * (levels > 1)}.")


def _where(place: Mapping[str, Any]) -> str:
    words = [f"LOD{place['level']}"]
    words += [f"{kind} '{place[kind]}'" for kind in ("part", "material", "image") if place[kind]]
    for kind, label, pattern in (("position", "at", ".6g"), ("uv", "UV", ".4f"), ("texel", "texel", "d")):
        if place[kind]:
            words.append(f"{label} ({', '.join(format(value, pattern) for value in place[kind])})")
    return ", ".join(words)
