"""Materials, in glTF's metallic-roughness model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from polykiln.core.arrays import F32_2D, I32_2D, U8_3D, Array
from polykiln.core.coats import Coat

Wrap = Literal["repeat", "clamp", "mirror"]
AlphaMode = Literal["opaque", "mask", "blend"]
ALPHA_MODES: tuple[AlphaMode, ...] = ("opaque", "mask", "blend")
# A tile repeats its neighbours' texels in a border, so that it can be filtered alone.
TILE_SIDE, TILE_BORDER = 128, 4


@dataclass(frozen=True, eq=False)
class FaceTexels:
    """A Ptex on its cage: a grid of texels for each face, as geometry/subdivision/faces.py numbers them."""

    log_sizes: I32_2D  # log2 of each face's texels along u and v
    texels: Array  # (count, channels), uint8 or uint16: face after face, in rows of rising v
    links: I32_2D  # what lies across each half of each edge: see geometry/ptex/neighbours.py
    lengths: F32_2D  # of each face along u and v, in any one unit
    ends: tuple[float, float] = (0.0, 1.0)  # what its file holds for black and for white


@dataclass(frozen=True, eq=False)
class TiledTexels:
    """A square image whose mips are read a tile at a time. Its last mip is one tile, and its borders wrap."""

    side: int  # a power of two, and no less than `TILE_SIDE`
    # Of a mip, a column and a row, from any thread: RGBA with its border. It raises `PolykilnError` if damaged.
    read_tile: Callable[[int, int, int], U8_3D]
    holds_object_normals: bool = False  # in the model's own axes, since its levels share no tangents


@dataclass(frozen=True, eq=False)
class Image:
    """A file's bytes, decoded only when needed, or pixels of our own, encoded only when written."""

    name: str
    encoded: bytes | None = None
    pixels: Array | None = None  # (height, width, channels), uint8 or uint16, top row first
    faces: FaceTexels | None = None  # in place of both. Its vectors and normals are in the mesh's own axes
    tiles: TiledTexels | None = None  # in place of all three


@dataclass(frozen=True)
class Texture:
    image: Image
    uv_set: int = 0
    wrap: tuple[Wrap, Wrap] = ("repeat", "repeat")
    nearest: bool = False
    # As in KHR_texture_transform: scale, then rotate, then offset.
    offset: tuple[float, float] = (0.0, 0.0)
    rotation: float = 0.0
    scale: tuple[float, float] = (1.0, 1.0)


@dataclass(frozen=True)
class Displacement:
    """One layer. A texel from 0 to 1 moves the surface by `bias + scale * texel`: see docs/displacement.md."""

    texture: Texture
    scale: float = 1.0
    bias: float = 0.0
    is_vector: bool = False  # RGB along the tangent, the bitangent and the normal, in place of a height in red
    tension: Literal["compression", "stretch"] | None = None  # on a cage, it shows only as far as the pose gives that


@dataclass(frozen=True)
class CageMap:
    """A displacement map as a modelling tool names it. None is what the file leaves unsaid."""

    texture: Texture = Texture(Image(""))
    scale: float | None = None
    bias: float | None = None
    channel: int | None = None
    is_vector: bool | None = None
    unit: float = 1.0  # the file's own, in its meshes' units


@dataclass(frozen=True)
class Material:
    """Factors are linear and multiply their textures. The defaults suit a source that has no PBR material."""

    name: str = ""
    base_color: tuple[float, float, float, float] = (1.0, 1.0, 1.0, 1.0)
    base_color_texture: Texture | None = None
    metallic: float = 0.0
    roughness: float = 0.6
    metallic_roughness_texture: Texture | None = None  # roughness in green, metallic in blue
    normal_texture: Texture | None = None
    normal_scale: float = 1.0
    occlusion_texture: Texture | None = None  # in red
    occlusion_strength: float = 1.0
    emissive: tuple[float, float, float] = (0.0, 0.0, 0.0)  # may exceed 1
    emissive_texture: Texture | None = None
    alpha_mode: AlphaMode = "opaque"
    alpha_cutoff: float = 0.5
    double_sided: bool | None = None  # None where the file states no sidedness
    unlit: bool = False
    displacements: tuple[Displacement, ...] = ()  # they add up
    coats: tuple[Coat, ...] = ()  # which only the renderer lays on
    cage_map: CageMap | None = None  # which only subdividing applies
    extensions: dict[str, Any] = field(default_factory=dict)  # other glTF extensions, with `Texture`s for references
    extras: object = None


TEXTURE_SLOTS = tuple(
    f"{name}_texture" for name in ("base_color", "metallic_roughness", "normal", "occlusion", "emissive")
)


def wears_ptex(material: Material) -> bool:
    """Such textures are addressed by face coordinates, in the second UV set of whatever is drawn."""
    textures = [getattr(material, slot) for slot in TEXTURE_SLOTS] + [each.texture for each in material.displacements]
    return any(texture and texture.image.faces for texture in textures)
