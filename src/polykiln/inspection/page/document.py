"""Fills a template. Every value is escaped, so a name from a user's file stays text."""

import base64
import functools
import hashlib
import os
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from polykiln.core.version import __version__
from polykiln.inspection.page import figures

PAGE_SUFFIX = ".report.html"
# Every page opens with this, by which we know our own.
SIGNATURE = b'<meta name="generator" content="polykiln'


def fill(template: str, **values: Any) -> bytes:
    # A file name that is not UTF-8 holds lone surrogates.
    return _environment().get_template(template).render(**values).encode(errors="replace")


def link_to(path: PurePath) -> str:
    """A relative URL. With its colons quoted, no name can pass for a scheme."""
    return quote(os.fsencode(path.as_posix()))


def _embedded(webp: bytes) -> str:
    return "data:image/webp;base64," + base64.b64encode(webp).decode()


@functools.cache
def _environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    style, script = (loader.get_source(environment, name)[0].replace("\r", "") for name in ("page.css", "page.js"))
    environment.globals.update(
        enumerate=enumerate,
        version=__version__,
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    environment.filters.update(
        embedded=_embedded,
        rounded=figures.rounded,
        number=figures.count,
        counted=figures.counted,
        length_unit=figures.length_unit,
        metres=figures.length,
        share=figures.share,
        size=figures.size,
        duration=figures.duration,
    )
    return environment
