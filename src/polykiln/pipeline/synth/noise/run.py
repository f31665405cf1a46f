"""`polykiln synth noise`."""

from polykiln.formats.png import encode_png
from polykiln.pipeline.synth.job import Baked, Job
from polykiln.pipeline.synth.manifests import encode_manifest
from polykiln.pipeline.synth.noise.maps import noise_maps
from polykiln.pipeline.synth.noise.presets import PRESETS
from polykiln.pipeline.synth.noise.recipe import read_noise
from polykiln.synth.texture.seams import seam_ratio

MANIFEST_VERSION = 1
# Noise stays near 1. Only an image that does not tile goes past this.
_VISIBLE_SEAM = 1.5


def bake(job: Job) -> Baked:
    texture = read_noise(PRESETS[0] if job.source is None else job.source, seed=job.seed)
    with job.observer.task("baking noise") as progress:
        maps = noise_maps(texture, texture.resolution, progress)._asdict()
    seams = {role: round(seam_ratio(maps[role]), 3) for role in ("color", "height", "roughness")}
    names = {role: f"{texture.name}_{role}.png" for role in maps}
    # Each map is let go as it is encoded, since four of the largest take 600 MB.
    files = {name: encode_png(maps.pop(role)) for role, name in names.items()}
    scale = {"size": texture.size, "relief": texture.relief, "resolution": texture.resolution}
    manifest = {"version": MANIFEST_VERSION, **scale, "maps": names}
    files[f"{texture.name}.noise.json"] = encode_manifest(manifest)
    worst = max(seams, key=seams.__getitem__)
    warning = (
        f"the {worst} map has a seam: its step across the border is {seams[worst]:.1f} times the largest within. "
        "Use images that tile."
    )
    return Baked(
        name=texture.name,
        seed=texture.seed,
        files=files,
        figures={**scale, "seam": seams},
        findings=[
            f"{texture.name} has {texture.resolution:,} texels a side, and repeats every {texture.size:g} m, "
            f"with {texture.relief * 1000:g} mm of relief."
        ],
        inputs=texture.files,
        warnings=[warning] if texture.has_images and seams[worst] > _VISIBLE_SEAM else [],
    )
