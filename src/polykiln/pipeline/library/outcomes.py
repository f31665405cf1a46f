"""What became of a batch's assets."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from polykiln.pipeline.build import Report


@dataclass(frozen=True)
class Outcome:
    source: Path
    state: Literal["built", "up to date", "to build", "failed"]
    # Its report, which has an `error` if a warning fails it. Otherwise its `source`, and an `error` or a `because`.
    described: Report


@dataclass
class Result:
    is_dry_run: bool
    outcomes: list[Outcome] = field(default_factory=list)
    pruned: list[Path] = field(default_factory=list)
    not_pruned: list[Path] = field(default_factory=list)
    index: Path | None = None

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if "error" in outcome.described]

    def count(self, state: str) -> int:
        return sum(outcome.state == state for outcome in self.outcomes)

    def as_json(self) -> dict[str, Any]:
        return {
            "assets": [outcome.described for outcome in self.outcomes],
            "built": self.count("built"),
            "up_to_date": self.count("up to date"),
            "failed": len(self.failures),
            "pruned": list(map(str, self.pruned)),
            "index": self.index and str(self.index),
        }


# Takes each outcome of the work, how many there have been, and how many there will be.
Listener = Callable[[Outcome, int, int], None]
