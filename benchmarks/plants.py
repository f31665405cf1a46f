"""Grows every built-in species, and prints the table of docs/plants.md with the time that each took."""

import tempfile
import time
from pathlib import Path

from polykiln.pipeline.observer import Observer
from polykiln.pipeline.plant.run import synthesize_plant
from polykiln.pipeline.plant.stock import SPECIES

COLUMNS = ("Species", "Height", "Triangles", "Coverage", "Worst colour", "Worst silhouette", "Overdraw", "RGBA")


def row_of(species: str, folder: Path) -> list[str]:
    start = time.process_time()
    report = synthesize_plant(species, folder, 0, Observer())
    levels = report["levels"]
    return [
        f"`{species}`",
        f"{report['size'][1]:.1f} m",
        " / ".join(f"{level['triangles']:,}" for level in levels),
        " / ".join(f"{level['coverage']:.0%}" for level in levels[1:]),
        f"{max(abs(channel - 1) for level in levels for channel in level['color']):.0%}",
        f"{max(level['silhouette_error'] for level in levels):.0%}",
        f"{max(level['overdraw'] for level in levels):.1f}",
        f"{4 * sum(level['texels'] for level in levels) / 1e6:.1f} MB",
        f"{report['seconds']['total']:.1f} s",
        f"{time.process_time() - start:.1f} s",
    ]


def main() -> None:
    print("|", " | ".join([*COLUMNS, "Time", "CPU time"]), "|")
    print("|---" * (len(COLUMNS) + 2) + "|")
    with tempfile.TemporaryDirectory() as folder:
        for species in SPECIES:
            print("|", " | ".join(row_of(species, Path(folder))), "|", flush=True)


if __name__ == "__main__":
    main()
