"""The little that must be known of the `KHR_materials_*` extensions, which are otherwise carried unread."""

from polykiln.core.material import Material, Texture

# A `Texture` has no room for a normal map's scale, so it stands beside it, under its key and this suffix.
SCALE_SUFFIX = ".scale"


def is_material_extension(name: str) -> bool:
    """These point at nothing but textures."""
    return name.startswith("KHR_materials_") and name != "KHR_materials_variants"


def tangent_uv_sets(material: Material) -> list[int]:
    """That of each thing in it that is shaded in tangent space, the normal map's first."""
    coat, grain = (material.extensions.get(f"KHR_materials_{name}") for name in ("clearcoat", "anisotropy"))
    textures: list[Texture | None] = [
        material.normal_texture,
        (coat or {}).get("clearcoatNormalTexture"),
        (grain or {}).get("anisotropyTexture"),
    ]
    uv_sets = [texture.uv_set for texture in textures if texture]
    return uv_sets or ([0] if grain else [])


def has_thickness(material: Material) -> bool:
    """It is a length in the mesh's own space."""
    return bool(material.extensions.get("KHR_materials_volume", {}).get("thicknessFactor"))
