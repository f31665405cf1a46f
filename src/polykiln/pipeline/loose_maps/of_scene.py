"""A built asset's loose maps."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.material import ALPHA_MODES, Image, Material, Texture
from polykiln.core.scene import Scene
from polykiln.core.warning_kinds import warning
from polykiln.formats.checks import quoted
from polykiln.pipeline.dressing.looks import Look
from polykiln.pipeline.file_names import Folder, distinct_file_names
from polykiln.pipeline.loose_maps.encoding import encode_contents
from polykiln.pipeline.loose_maps.layers import Alpha, Content, Layer, content_of, layers_of
from polykiln.pipeline.loose_maps.naming import Owner, stem_of
from polykiln.pipeline.options.loose_maps import MAP_FORMATS, LooseMapOptions
from polykiln.pipeline.options.map_requests import maps_to_bake, with_unnamed
from polykiln.pipeline.options.maps import LOOSE_MAPS


@dataclass(frozen=True)
class LooseMaps:
    """A file has its material's factors in it, but for an emissive strength above 1. A lone flat map has none."""

    files: dict[str, bytes]
    of_materials: list[dict[str, str]]  # for each of the scene's: by the map's own name, however it was renamed
    of_atlases: dict[str, dict[str, str]]  # by the atlas's name: the maps that no material has a slot for
    described: dict[str, Any] | None  # for the report
    warnings: tuple[str, ...]


class _Wearer(NamedTuple):
    material: Material
    owner: Owner
    look: Look
    atlas: str | None


def loose_maps_of(scene: Scene, looks: Sequence[Look], options: LooseMapOptions, *, added_uv_set: int) -> LooseMaps:
    """`looks` has one for each level, and the first is named after the asset."""
    baked = _unslotted_layers(looks, added_uv_set)
    if not options.loose_maps and not any(baked.values()):
        return LooseMaps({}, [{} for _ in scene.materials], {}, None, ())
    wearers, form = _wearers(scene, looks), MAP_FORMATS[options.map_format]
    alphas = _alphas_of_images(scene.materials)
    deep = _deep_textures(looks)
    wanted = []
    for number, wearer in enumerate(wearers):
        own, color = baked.get(wearer.atlas, {}), wearer.material.base_color_texture
        layers = _deepened(layers_of(wearer.material), deep.get(wearer.atlas, {})) | own
        alpha = alphas[color.image] if color else Alpha()
        for request in with_unnamed(options.loose_maps, own):
            if content := content_of(request, layers, alpha, has_mips=form.is_for_gpu):
                wanted.append((number, request, content))

    sharers = Counter((wearers[number].look.name, request, content) for number, request, content in wanted)
    materials_of_looks = Counter(wearer.look.name for wearer in wearers)
    folder, names, contents = Folder(), dict[object, str](), dict[str, Content]()
    of_materials: list[dict[str, str]] = [{} for _ in wearers]
    of_atlases: dict[str, dict[str, str]] = {}
    for number, request, content in wanted:
        _, owner, look, atlas = wearers[number]
        key = (request, content, number if "{material}" in options.map_name else None)
        if key not in names:
            if look.kind == "source" and sharers[look.name, request, content] == materials_of_looks[look.name]:
                owner = owner._replace(set="")
            names[key] = folder.claim(stem_of(options.map_name, owner, request.label), form.suffix)
            contents[names[key]] = content
        of_materials[number][request.name] = names[key]
        if atlas is not None and request.name in LOOSE_MAPS:
            of_atlases.setdefault(atlas, {}).setdefault(request.name, names[key])

    encoded = encode_contents(contents.values(), options)
    described = {
        "format": options.map_format,
        "green": options.green,
        "materials": [
            {"name": each.name, "files": own} for each, own in zip(scene.materials, of_materials, strict=True)
        ],
    }
    files = {name: encoded[content] for name, content in contents.items()}
    warnings = (*_of_missing(contents, looks, options), *_of_uvs(contents, looks[0], options, added_uv_set))
    return LooseMaps(files, of_materials, of_atlases, described, warnings)


def _unslotted_layers(looks: Sequence[Look], added_uv_set: int) -> dict[str | None, dict[str, Layer]]:
    """By the atlas's name. Beside the source's own textures, a bake lies on the `added_uv_set`."""
    layers: dict[str | None, dict[str, Layer]] = {}
    for look in looks:
        uv_set = 0 if look.kind == "baked" else added_uv_set
        for name, atlas in zip(look.atlas_names(), look.atlases, strict=True):
            images = {each: Image(each, encoded=atlas.images[each]) for each in atlas.maps if each in LOOSE_MAPS}
            layers[name] = {each: Layer(Texture(image, uv_set)) for each, image in images.items()}
    return layers


def _deep_textures(looks: Sequence[Look]) -> dict[str | None, dict[str, Texture]]:
    """By the atlas's name, the maps of which its materials hold a copy in 8 bits."""
    return {
        name: {each: Texture(Image(each, encoded=png)) for each, png in atlas.deep_images.items() if each in atlas.maps}
        for look in looks
        if look.kind == "baked"
        for name, atlas in zip(look.atlas_names(), look.atlases, strict=True)
    }


def _deepened(layers: dict[str, Layer], deep: Mapping[str, Texture]) -> dict[str, Layer]:
    return layers | {name: layers[name]._replace(texture=texture) for name, texture in deep.items()}


def _wearers(scene: Scene, looks: Sequence[Look]) -> list[_Wearer]:
    asset, levels = looks[0].name, _finest_levels(scene)
    set_names = distinct_file_names([material.name for material in scene.materials])
    wearers = []
    for number, material in enumerate(scene.materials):
        look = looks[levels.get(number, 0)]
        owner = Owner(asset, material.name, set_names[number], look.name.removeprefix(asset).lstrip("."))
        if look.kind == "baked":
            # An atlas's materials have its name, and after that their blend mode and sidedness.
            own = [name for name in look.atlas_names() if f"{material.name}.".startswith(f"{name}.")]
            atlas = max(own, key=len, default=None)
            owner = owner if atlas is None else owner._replace(set=atlas.removeprefix(look.name).lstrip("."))
        else:
            atlas = next(iter(look.atlas_names()), None)
            owner = owner._replace(set="") if look.kind == "impostor" else owner
        wearers.append(_Wearer(material, owner, look, atlas))
    return wearers


def _finest_levels(scene: Scene) -> dict[int, int]:
    """The first level that wears each material."""
    levels: dict[int, int] = {}
    for node in scene.nodes:
        for level, mesh in enumerate((node.mesh, *node.lods)):
            if mesh is not None and (ids := scene.meshes[mesh].material_ids) is not None:
                for number in np.unique(ids).tolist():
                    levels[number] = min(levels.get(number, level), level)
    return levels


def _alphas_of_images(materials: Sequence[Material]) -> dict[Image, Alpha]:
    """A colour map has one file, which serves the material that makes most use of its alpha."""
    return {
        material.base_color_texture.image: Alpha(material.alpha_mode, material.alpha_cutoff)
        for material in sorted(materials, key=lambda material: ALPHA_MODES.index(material.alpha_mode))
        if material.base_color_texture
    }


def _of_missing(contents: Mapping[str, Content], looks: Sequence[Look], options: LooseMapOptions) -> Iterator[str]:
    baked = {name for look in looks for atlas in look.atlases for name in atlas.maps}
    if unbaked := [name for name in maps_to_bake(options.loose_maps) if name in LOOSE_MAPS and name not in baked]:
        yield warning("ignored", f"With --maps none nothing is baked, so no file holds {', '.join(unbaked)}.")
    elif not contents:
        yield warning("ignored", "No loose map was written: those asked for are flat, and factors hold them.")


def _of_uvs(contents: Mapping[str, Content], look: Look, options: LooseMapOptions, added_uv_set: int) -> Iterator[str]:
    if lacking := [name for name, content in contents.items() if content.misplaced]:
        yield warning(
            "dropped",
            f"{_some(lacking)}: {' and '.join(contents[lacking[0]].misplaced)} lies on other UVs than the other "
            "channels, so it is flat there. Ask for it as a loose map of its own.",
        )
    added = [
        name
        for name, content in contents.items()
        if any(layer.texture and layer.texture.uv_set == added_uv_set for layer in content.layers)
    ]
    if added and options.loose_maps and look.kind == "source" and added_uv_set:
        yield warning(
            "atlas",
            f"{_some(added)}: the source keeps its UVs, so what was baked lies on a UV set that was added. "
            "polykiln bake makes maps for a model's own UVs.",
        )


def _some(names: Sequence[str]) -> str:
    return quoted(names[0]) + f" and {len(names) - 1} more" * (len(names) > 1)
