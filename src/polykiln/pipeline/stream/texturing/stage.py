"""Chooses between the source's own textures and a bake."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from polykiln.compiler.bake.source import faces_per_material
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.warning_kinds import warning
from polykiln.formats.stream.looks import images_of, with_textures
from polykiln.pipeline.options import Options
from polykiln.pipeline.stages import Stages
from polykiln.pipeline.stream.texturing.baking import with_baked_maps
from polykiln.pipeline.stream.texturing.keeping import with_own_textures


@dataclass(frozen=True)
class Textured:
    mesh: Mesh  # the same faces, with one UV set if any material has a texture, and otherwise none
    materials: tuple[Material, ...]  # in the same order, with every image tiled
    warnings: tuple[str, ...]


def textured(mesh: Mesh, materials: Sequence[Material], options: Options, stages: Stages) -> Textured:
    """Takes a cleaned mesh in the working frame, whose axes are the stream's."""
    counts = faces_per_material(mesh, len(materials))
    warnings = list(_what_is_dropped([each for each, count in zip(materials, counts, strict=True) if count]))
    materials = [_shown(each, len(mesh.uv_sets) if count else 0) for each, count in zip(materials, counts, strict=True)]
    if images_of(materials):
        warnings += _not_applied(options)
        with stages.running("encode"):
            mesh, materials = with_own_textures(mesh, materials, options, warnings)
    else:
        mesh, materials = with_baked_maps(
            replace(mesh, uv_sets=(), tangents=None), materials, options, stages, warnings
        )
    return Textured(mesh, tuple(materials), tuple(warnings))


def _shown(material: Material, uv_sets: int) -> Material:
    """Without what a stream does not hold, and the textures that no UVs lead to."""
    seen = with_textures(material, lambda _, texture: texture if texture.uv_set < uv_sets else None)
    return replace(seen, displacements=(), cage_map=None, extensions={})


def _not_applied(options: Options) -> Iterator[str]:
    flags = {
        "--maps": options.maps,
        "--texture-size without --shrink-textures": options.texture_size and not options.shrink_textures,
    }
    if given := [flag for flag, value in flags.items() if value]:
        cause = "The source keeps its own textures, and nothing is baked"
        yield warning("ignored", f"{cause}. Not applied: {', '.join(given)}.")


def _what_is_dropped(materials: Sequence[Material]) -> Iterator[str]:
    if names := sorted({name for material in materials for name in material.extensions}):
        yield warning("dropped", f"A stream holds no material extensions, so these were dropped: {', '.join(names)}.")
    if any(material.displacements for material in materials):
        yield warning("dropped", "Displacement was dropped. To stream the displaced surface, add --subdivide.")
