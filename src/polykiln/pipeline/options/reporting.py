"""The option that asks for a page to look at."""

from dataclasses import dataclass

from polykiln.pipeline import values
from polykiln.pipeline.options.declaration import option


@dataclass(frozen=True, kw_only=True)
class ReportingOptions:
    report: bool = option(
        False,
        "Running",
        values.SWITCH,
        "",
        "Also write NAME.report.html, with pictures of the result against the source, and index.html for a batch.",
    )
