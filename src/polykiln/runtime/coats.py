"""The coats of a world's materials, as rows for shaders/coats.wgsl."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.coats import BLENDS, Coat, LiveNoise, Maps, Sheets
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image, Material
from polykiln.gpu.programs import Part
from polykiln.gpu.structs import Struct
from polykiln.runtime.layouts import SHADERS
from polykiln.runtime.pieces import Pools

MOST_COATS = 64
_SOURCES = {LiveNoise: "NOISE", Maps: "MAPS", Sheets: "SHEETS"}
COAT = Struct(
    "Coat",
    images="vec4i",  # in the order in which they are read. -1 is none
    mean_color="vec3f",
    strength="f32",
    cells="vec4f",  # the corners of the two frames that a flipbook stands between
    repeats="vec2f",
    cell_size="vec2f",  # a frame's share of its sheet, or the tiles in a repeat
    gutter="vec2f",  # the share of its sheet on each side of a frame, along an axis that tiles
    mask_repeats="vec2f",
    mask_edge="vec2f",
    **dict.fromkeys(("source", "blend", "is_projected", "is_masked", "has_roughness", "has_metal"), "u32"),
    **dict.fromkeys(("arrangement", "first_word", "first_height_word", "first_mask_word"), "u32"),
    **dict.fromkeys(("relief", "roughness", "motion_scale", "phase"), "f32"),
)
_CONSTANTS = {f"COAT_{name}": at for at, name in enumerate(_SOURCES.values())}
_CONSTANTS |= {f"BLEND_{name.upper()}": at for at, name in enumerate(BLENDS)}


class Coats:
    def __init__(self, pools: Pools) -> None:
        stacks = list(dict.fromkeys(material.coats for material in pools.materials if material.coats))
        self._coats = [coat for stack in stacks for coat in stack]
        if len(self._coats) > MOST_COATS:
            raise PolykilnError(f"a scene may have {MOST_COATS} coats, in all its materials.")
        self._firsts = dict(zip(stacks, np.cumsum([0, *map(len, stacks)]).tolist(), strict=False))
        noises = [coat.source for coat in self._coats if isinstance(coat.source, LiveNoise)]
        noises += [coat.mask.noise for coat in self._coats if coat.mask]
        self._addresses = {
            noise: (pools.add_table(noise.words), pools.add_table(noise.height_words))
            for noise in dict.fromkeys(noises)
        }
        self._books = {at: coat.source for at, coat in enumerate(self._coats) if isinstance(coat.source, Sheets)}
        self.duration = max((book.frames / abs(book.fps) for book in self._books.values() if book.fps), default=0.0)

    @property
    def images(self) -> dict[Image, tuple[bool, bool]]:
        """As `Textures` takes them."""
        sources = [coat.source for coat in self._coats if not isinstance(coat.source, LiveNoise)]
        return {image: (image is each.color, False) for each in sources for image in _images_of(each) if image}

    @property
    def shading_parts(self) -> tuple[Part, ...]:
        if not self._coats:
            return (SHADERS / "no_coats.wgsl",)
        from polykiln.synth.texture.shaders import NOISE_TEXTURE_SHADERS
        from polykiln.synth.wang.lookup import WANG_SHADERS

        has_images = any(not isinstance(coat.source, LiveNoise) for coat in self._coats)
        uses = {"HAS_LIVE_NOISE": bool(self._addresses), "HAS_COAT_IMAGES": has_images}
        files = (SHADERS / f"{name}.wgsl" for name in ("coat_planes", "coat_sources", "coats"))
        return _CONSTANTS, uses, *NOISE_TEXTURE_SHADERS, *WANG_SHADERS, *files

    def spans(self, materials: Sequence[Material]) -> list[tuple[int, int]]:
        """Each one's first row, and the row after its last."""
        return [(first := self._firsts.get(each.coats, 0), first + len(each.coats)) for each in materials]

    def fill(self, rows: Array, image_numbers: Mapping[Image, int]) -> None:
        for at, coat in enumerate(self._coats):
            rows[at] = COAT.one(**dict(self._fields(coat, image_numbers)))[0]

    def play(self, rows: Array, seconds: float) -> None:
        for at, book in self._books.items():
            frame, rows["phase"][at] = divmod(seconds * book.fps, 1)
            down, across = np.divmod((int(frame) + np.arange(2)) % book.frames, book.columns)
            rows["cells"][at] = ((np.column_stack([across, down]) + book.gutter) / (book.columns, book.rows)).ravel()

    def _fields(self, coat: Coat, image_numbers: Mapping[Image, int]) -> Iterator[tuple[str, object]]:
        source = coat.source
        yield from ((name, getattr(coat, name)) for name in ("mean_color", "strength", "repeats", "is_projected"))
        yield from (("source", list(_SOURCES).index(type(source))), ("blend", BLENDS.index(coat.blend)))
        yield "roughness", -1 if coat.roughness is None else coat.roughness
        if mask := coat.mask:
            yield from (("is_masked", 1), ("mask_repeats", mask.repeats), ("mask_edge", mask.edge))
            yield "first_mask_word", self._addresses[mask.noise][1]
        if isinstance(source, LiveNoise):
            yield from zip(("first_word", "first_height_word"), self._addresses[source], strict=True)
            yield "relief", source.relief
            return
        yield "images", [image_numbers[image] if image else -1 for image in _images_of(source)]
        if isinstance(source, Maps):
            yield from ((name, getattr(source, name)) for name in ("arrangement", "has_roughness", "has_metal"))
            yield "cell_size", source.tiles
        else:
            gutter, cells = np.array(source.gutter), (source.columns, source.rows)
            yield from (("motion_scale", source.motion_scale), ("gutter", gutter / cells))
            yield "cell_size", (1 - 2 * gutter) / cells


def _images_of(source: Maps | Sheets) -> tuple[Image | None, ...]:
    if isinstance(source, Sheets):
        return source.motion, source.motion, source.color, source.color
    return source.color, source.normal, source.metallic_roughness, source.occlusion
