"""Numbers as people read them."""

_LENGTH_UNITS = (("m", 1.0), ("mm", 1e-3), ("\N{MICRO SIGN}m", 1e-6))
_BYTE_UNITS = (("GB", 1e9), ("MB", 1e6), ("kB", 1e3))
_SPACE = "\N{NO-BREAK SPACE}"


def rounded(value: float, digits: int = 3) -> str:
    """Never with an exponent."""
    short = float(f"{value:.{digits}g}")
    return f"{short:,.9f}".rstrip("0").rstrip(".")


def count(value: int) -> str:
    return f"{value:,}"


def counted(value: int, noun: str) -> str:
    return f"{value:,} {noun}{'s' * (value != 1)}"


def length_unit(metres: float) -> tuple[str, float]:
    """Its name, and how many metres it is."""
    return next(((unit, size) for unit, size in _LENGTH_UNITS if abs(metres) >= size / 10), _LENGTH_UNITS[-1])


def length(metres: float, like: float | None = None) -> str:
    """In the unit that suits `like`, so that a column or a legend can keep to one."""
    unit, size = length_unit(like or metres)
    return f"{rounded(round(metres / size, 3))}{_SPACE}{unit}" if metres else "0"


def share(value: float) -> str:
    return f"{rounded(round(100 * value, 4), 2 if value < 0.1 else 3)}%"


def size(byte_count: float) -> str:
    for unit, scale in _BYTE_UNITS:
        if byte_count >= scale:
            return f"{rounded(byte_count / scale)}{_SPACE}{unit}"
    return f"{byte_count:.0f}{_SPACE}B"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{2 if seconds < 10 else 1}f}{_SPACE}s"
    return f"{seconds / 60:.1f}{_SPACE}min" if seconds < 6000 else f"{seconds / 3600:.1f}{_SPACE}h"
