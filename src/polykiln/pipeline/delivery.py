"""A finished scene as the files that were asked for."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from polykiln.core.material import Material
from polykiln.core.parallel import parallel_map
from polykiln.core.warning_kinds import warning
from polykiln.formats.glb_writer import Compression, EncodedGlb, encode_glb
from polykiln.pipeline.dressing.lightmap import added_uv_set
from polykiln.pipeline.finished import Finished
from polykiln.pipeline.handoff.formats import hand_off, with_linked_maps
from polykiln.pipeline.handoff.handover import Handover
from polykiln.pipeline.handoff.project_files import is_project_file
from polykiln.pipeline.loose_maps.of_scene import LooseMaps, loose_maps_of
from polykiln.pipeline.options import Options
from polykiln.pipeline.parts.merging import without_nodes

if TYPE_CHECKING:
    from polykiln.pipeline.dressing.recoding import Coding, Recoder

_MIP_CHAIN = 4 / 3


@dataclass(frozen=True)
class Delivered:
    files: dict[str, bytes]
    glb: EncodedGlb
    loose: LooseMaps
    materials: tuple[Material, ...]  # as the GLB has them
    gpu_bytes: list[int]  # what each level adds
    warnings: tuple[str, ...]

    @property
    def byte_count(self) -> int:
        return sum(len(data) for name, data in self.files.items() if not is_project_file(name))


def as_stored(options: Options) -> Options:
    """Without the compression that no file would have, so that sizes, errors and pictures are the files' own."""
    if "glb" not in options.formats:
        return replace(options, compress="none", image_format="png")
    return replace(options, compress="none") if options.engine == "godot" else options


def gpu_bytes_per_texel(options: Options) -> float:
    """A GLB's images become 8-bit RGBA. Block compression, which engines apply, takes a quarter at most."""
    is_block_compressed = options.engine or (options.map_format in ("dds", "ktx2") and options.loose_maps)
    return (1 if is_block_compressed else 4) * _MIP_CHAIN


def deliver(finished: Finished, codings: Mapping["Recoder", "Coding"] | None = None) -> Delivered:
    """With no `codings`, each image gets its format's usual quality."""
    graph, scene, options = finished.graph, finished.scene, as_stored(finished.graph.options)
    options = replace(options, loose_maps=with_linked_maps(options.loose_maps, options))
    in_glb, unstored_bytes = scene.materials, 0
    if finished.cage:
        from polykiln.pipeline.subdiv.tables import with_stored_tables

        scene, unstored_bytes = with_stored_tables(scene, options)
    with graph.stages.running("write"):
        if codings or options.image_format in ("jpeg", "webp"):
            resized, in_glb = _recoded(scene.materials, codings, options.image_format)
            scene = replace(scene, materials=resized)
        loose = loose_maps_of(scene, finished.chain.looks, options, added_uv_set=added_uv_set(graph))
        compression = Compression(
            quantize=options.compress != "none",
            meshopt=options.compress == "meshopt",
            webp=options.image_format == "webp",
            exact_positions=options.lock_border,
        )
        scene = without_nodes(replace(scene, materials=in_glb), graph.source.spare_nodes)
        glb = encode_glb(scene, reorder=True, helpers=finished.helpers, compression=compression)
        scale = finished.placement.diagonal, finished.switch_distances
        given = Handover(finished.name, scene, finished.helpers, loose.of_materials, options.green, compression, *scale)
        models = hand_off(given, glb.data, options)
    gpu_bytes = [level.buffer_bytes + math.ceil(level.texels * gpu_bytes_per_texel(options)) for level in glb.levels]
    gpu_bytes[0] += unstored_bytes
    warnings = (*models.warnings, *_of_unstored(finished.asked))
    return Delivered(models.files | loose.files, glb, loose, in_glb, gpu_bytes, warnings)


def _of_unstored(asked: Options) -> Iterator[str]:
    stored = as_stored(asked)
    unmet = ["--compress"] * (asked.compress != stored.compress)
    unmet += ["--image-format"] * (asked.image_format not in (None, stored.image_format))
    if unmet:
        reason = "Godot refuses compressed geometry" if "glb" in asked.formats else "No GLB is written"
        yield warning("ignored", f"{reason}, so {' and '.join(unmet)} had no effect.")


def _recoded(
    materials: tuple[Material, ...], codings: Mapping["Recoder", "Coding"] | None, image_format: str | None
) -> tuple[tuple[Material, ...], tuple[Material, ...]]:
    """For loose files, which lose nothing but size, and for the GLB."""
    from polykiln.pipeline.dressing.recoding import recoders_of, with_images

    if not codings:
        recoders = recoders_of(materials, image_format or "png")
        codings = dict(zip(recoders, parallel_map(lambda each: each.usual_coding(), recoders), strict=True))
    coded = parallel_map(lambda pair: (pair[0].image, pair[0].coded(pair[1])), codings.items())
    resized = {recoder.image: recoder.resized(coding.halvings) for recoder, coding in codings.items()}
    return with_images(materials, resized), with_images(materials, dict(coded))
