"""A page whose file the user names, as with `compare --report FILE.html`."""

from collections.abc import Sequence
from pathlib import Path

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.output import check_output


def check_page(path: Path, inputs: Sequence[Path]) -> None:
    """Before any work. The suffix also saves a model that was taken for the flag's value."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise PolykilnError(f"{path}: --report writes a web page. Give it a name that ends in .html.")
    check_output(path.parent, [path.name], inputs)
