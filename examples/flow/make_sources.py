"""Writes the clip that brook.flow.toml names, in the folder `sources` beside it. It does not loop."""

from pathlib import Path

from PIL import Image

from polykiln.synth.flow.brook import BROOK_FPS, film_brook

FOLDER = Path(__file__).parent / "sources"

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    first, *rest = map(Image.fromarray, film_brook())
    first.save(
        FOLDER / "brook.webp", save_all=True, append_images=rest, duration=round(1000 / BROOK_FPS), lossless=True
    )
