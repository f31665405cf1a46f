"""The README and the pages in docs/, as prose and fenced blocks."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A whole cell of a table is an example, unless it has a placeholder such as SOURCE or [-o DIR].
_COMMAND_CELL = re.compile(r"\| `(polykiln (?![^`]*(?:\b[A-Z]+\b|--version))[^`]*)` \|")


class Block(NamedTuple):
    language: str
    text: str


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def prose_of(page):
    return _FENCE.sub("", page.read_text(encoding="utf-8"))


def flags_listed_under(title):
    """In the tables of that section of the reference."""
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    section = reference.partition(f"\n## {title}\n")[2].partition("\n## ")[0]
    return re.findall(r"^\| `(--[a-z-]+)", section, re.MULTILINE)


def blocks_of(page, *languages):
    """The fenced ones in order, and then the commands in its tables."""
    fenced = [Block(*each) for each in _FENCE.findall(page.read_text(encoding="utf-8"))]
    cells = [Block("sh", each) for each in _COMMAND_CELL.findall(prose_of(page))]
    return [each for each in fenced + cells if each.language in languages]


def commands_in(script):
    """The words after each `polykiln`, up to a pipe, a redirection or a comment."""
    lines = re.findall(r"(?:^|\$\()polykiln (.*?)(?= [|>#]|$)", script, re.MULTILINE)
    return [shlex.split(each) for each in lines]


def anchors_of(page):
    """As GitHub makes them: a repeated heading gets -1, -2 and so on."""
    titles = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    slugs = [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]
    return {f"{slug}-{count}" if (count := slugs[:at].count(slug)) else slug for at, slug in enumerate(slugs)}


def links_of(page):
    """Those within the repository, each as a path and an anchor."""
    targets = [each.partition("#") for each in re.findall(r"\]\(([^)\s]+)\)", prose_of(page)) if "://" not in each]
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in targets]
