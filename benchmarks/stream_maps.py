"""How well the maps that are baked for a stream match the source's own vertices.

python benchmarks/stream_maps.py MODEL [MAP,...]
"""

import sys
import time
from pathlib import Path

import numpy as np

from polykiln.core.material import Image, Texture
from polykiln.formats.stream.scenes import finest_mip
from polykiln.geometry.color import linear_to_srgb
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.texture_sampling import interpolate, sample_texture
from polykiln.pipeline.inputs import ModelFile
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.options import Options
from polykiln.pipeline.source import prepare_source
from polykiln.pipeline.stages import Memory, Stages
from polykiln.pipeline.stream.texturing import textured

POINTS = 500_000


def describe(errors):
    return f"mean {errors.mean():.2f}, 99th percentile {np.percentile(errors, 99):.2f}"


def main(path, maps=None):
    options, stages = Options(maps=maps and tuple(maps.split(","))), Stages(Memory(), None, Observer())
    source = prepare_source(ModelFile(Path(path)), "model", options, stages)
    start = time.process_time()
    result = textured(source.mesh, source.materials, options, stages)
    print(f"{time.process_time() - start:.1f} s of CPU", *result.warnings, sep="\n")
    mesh, material, random = source.mesh, result.materials[0], np.random.default_rng(0)
    faces = random.integers(len(mesh.faces), size=POINTS, dtype=np.int32)
    barycentrics = random.dirichlet([1, 1, 1], POINTS)[:, 1:].astype(np.float32)

    def at_points(attribute):
        return interpolate(attribute.values, attribute.rows(mesh.faces), faces, barycentrics)[:, :3]

    def sampled(texture):
        uvs = at_points(result.mesh.uv_sets[0])
        return sample_texture(Texture(Image("")), finest_mip(texture.image.tiles), uvs, srgb=False)[:, :3]

    if material.normal_texture and material.normal_texture.image.tiles.holds_object_normals:
        cosines = np.vecdot(unit_rows(sampled(material.normal_texture) * 2 - 1), unit_rows(at_points(mesh.normals)))
        print(f"side {material.normal_texture.image.tiles.side}")
        print("normals, in degrees:", describe(np.degrees(np.arccos(cosines.clip(-1, 1)))))
    if mesh.colors and not result.mesh.colors:
        gaps = np.abs(sampled(material.base_color_texture) - linear_to_srgb(at_points(mesh.colors)))
        print("colours, in levels of 255:", describe(255 * gaps.max(axis=1)))
    return source, result


if __name__ == "__main__":
    main(*sys.argv[1:])
