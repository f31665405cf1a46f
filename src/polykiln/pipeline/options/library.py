"""The options for building many assets at once."""

from dataclasses import dataclass

from polykiln.core.warning_kinds import WARNING_KINDS
from polykiln.pipeline import values
from polykiln.pipeline.options.declaration import option


def _parse_address(value: object) -> str:
    if not isinstance(value, str) or not value.rpartition(":")[2].isdecimal() or ":" not in value:
        raise ValueError(f"must be an address such as tcp://127.0.0.1:8786, not {value!r}.")
    return value


def _parse_kinds(value: object) -> tuple[str, ...]:
    named = set(map(_KIND.parse, () if value == [] else values.NAMES.parse(value)))
    return tuple(kind for kind in WARNING_KINDS if named & {kind, "all"})


_ADDRESS = values.Kind(_parse_address, {"type": "string", "pattern": r":\d+$"})
_KIND = values.choice(*WARNING_KINDS, "all", "none")
_KINDS = values.Kind(_parse_kinds, {"anyOf": [{"type": "string"}, {"type": "array", "items": _KIND.schema}]})


@dataclass(frozen=True, kw_only=True)
class LibraryOptions:
    """None of them changes what is built."""

    jobs: int | None = option(
        None,
        "Libraries",
        values.whole_number(1, 4096),
        "N",
        "The most assets to build at once. Default: as many as the cores and the memory allow.",
    )
    dry_run: bool = option(False, "Libraries", values.SWITCH, "", "List what would be built and why; write nothing.")
    prune: bool = option(
        False, "Libraries", values.SWITCH, "", "Delete the files that earlier batches wrote and no asset makes now."
    )
    fail_on: tuple[str, ...] = option(
        (),
        "Libraries",
        _KINDS,
        "KIND[,KIND...]",
        f"Exit with 1 on warnings of these kinds: {', '.join(WARNING_KINDS)}, or all.",
    )
    scheduler: str | None = option(
        None,
        "Libraries",
        _ADDRESS,
        "ADDRESS",
        "Build on the Dask cluster at this address: the assets of a batch, or the chunks of one stream.",
    )
