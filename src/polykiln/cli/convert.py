"""`convert`, and what it prints."""

from argparse import Namespace

from polykiln.cli.printing import print_json, print_lines, print_warnings
from polykiln.cli.progress import showing_progress
from polykiln.pipeline.options.commands import CONVERT_DECLARATIONS


def run_convert(arguments: Namespace) -> int:
    from polykiln.pipeline.convert import convert

    flags = {name: value for name in CONVERT_DECLARATIONS if (value := getattr(arguments, name)) is not None}
    with showing_progress() as observer:
        result = convert(arguments.source, arguments.target, observer, **flags)
    if arguments.json:
        print_json(result)
    else:
        print_warnings(result["warnings"])
        print_lines(f"Wrote {result['output']} with {result['triangles']:,} triangles.")
    return 0
