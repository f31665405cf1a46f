"""Draws docs/before-after.png from the output of `polykiln demo`: `python scripts/readme_picture.py [DEMO_FOLDER]`.

Without a folder, it runs the demo first. It needs Pillow, which is among the development tools.
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from polykiln.core.material import Material
from polykiln.formats.reading import read_scene
from polykiln.geometry.normals import shading_normals
from polykiln.measure.camera import frame
from polykiln.measure.render import render
from polykiln.pipeline.flatten import flatten
from polykiln.pipeline.inputs import ModelFile

PICTURE = Path(__file__).resolve().parent.parent / "docs" / "before-after.png"
WIDTH, HEIGHT, LABEL_HEIGHT = 460, 760, 84
BACKGROUND = (40, 44, 52)
CLAY = Material(base_color=(0.5, 0.52, 0.56, 1.0), roughness=0.9)


def draw(folder):
    source = flatten(ModelFile(folder / "demo_sculpt.sdf.toml").read())
    result = flatten(read_scene(folder / "demo_sculpt.glb"), frame=source.layout.frame)
    faceted = replace(result.mesh, normals=shading_normals(result.mesh, 0), colors=None)
    panels = [
        ("Source", source.mesh, source.materials, False),
        ("Reduced", faceted, [CLAY] * len(result.materials), True),
        ("Baked", result.mesh, result.materials, False),
    ]
    camera = frame(source.mesh.positions, aspect=WIDTH / HEIGHT, margin=0.05)
    picture = Image.new("RGB", (WIDTH * len(panels), HEIGHT + LABEL_HEIGHT), BACKGROUND)
    pen = ImageDraw.Draw(picture)
    for column, (title, mesh, materials, wireframe) in enumerate(panels):
        pixels = render(
            mesh,
            materials,
            camera,
            size=(WIDTH, HEIGHT),
            samples_per_side=6,
            wireframe=wireframe,
            background=BACKGROUND,
        )
        picture.paste(Image.fromarray(pixels), (column * WIDTH, 0))
        middle = (column + 0.5) * WIDTH
        pen.text((middle, HEIGHT + 30), title, "#f0f2f5", ImageFont.load_default(30), anchor="ms")
        count = f"{len(mesh.faces):,} triangles"
        pen.text((middle, HEIGHT + 62), count, "#aab1bd", ImageFont.load_default(24), anchor="ms")
    # A dithered palette takes a third of the bytes.
    picture.quantize(palette=picture.quantize(kmeans=3000)).save(PICTURE, optimize=True)
    print(f"Wrote {PICTURE} ({PICTURE.stat().st_size // 1000} kB).")


def main():
    if len(sys.argv) > 1:
        draw(Path(sys.argv[1]))
        return
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "polykiln", "demo", "-o", folder], check=True)
        draw(Path(folder))


if __name__ == "__main__":
    main()
