"""A model as the pictures take it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map
from polykiln.formats.images import decode_image

ROLES = {
    "base_color_texture": "Base colour",
    "normal_texture": "Normal",
    "occlusion_texture": "Occlusion",
    "metallic_roughness_texture": "Roughness and metallic",
    "emissive_texture": "Emissive",
}


class Model(NamedTuple):
    mesh: Mesh
    materials: Sequence[Material]


def textures_of(material: Material) -> dict[str, Texture]:
    """By the material's field."""
    return {field: texture for field in ROLES if (texture := getattr(material, field))}


def with_pixels(models: Sequence[Model]) -> list[Model]:
    """Each image is decoded once, however many levels wear it."""
    worn = (textures_of(material).values() for model in models for material in model.materials)
    images = list(dict.fromkeys(texture.image for textures in worn for texture in textures))
    decoded = dict(zip(images, parallel_map(_decoded, images), strict=True))

    def ready(material: Material) -> Material:
        own = {field: replace(each, image=decoded[each.image]) for field, each in textures_of(material).items()}
        return replace(material, **own)  # type: ignore[arg-type]

    return [Model(model.mesh, tuple(map(ready, model.materials))) for model in models]


def _decoded(image: Image) -> Image:
    return replace(image, pixels=decode_image(image))
