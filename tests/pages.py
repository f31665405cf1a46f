"""What the tests of report pages share."""


def outcome_of(output, **fields):
    """As much of a build's report as an index reads."""
    return {
        "output": str(output),
        "source_triangles": 100_000,
        "diagonal": 2.0,
        "levels": [{"triangles": 1500, "surface_distance": {"mean": 0.001}}],
        "files": {output.name: 250_000},
        "seconds": {"total": 1.5},
        "warnings": [],
    } | fields
