"""A stream for the doctor: every page and tile is read, and what is sound is left to be examined."""

from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from polykiln.core.arrays import F32_1D
from polykiln.core.clusters import ClusteredModel, Hierarchy
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image, Texture, TiledTexels
from polykiln.core.parallel import parallel_map
from polykiln.core.scene import Scene
from polykiln.formats.stream import open_stream
from polykiln.formats.stream.looks import images_of, with_textures
from polykiln.formats.stream.scenes import scene_of
from polykiln.formats.stream.tiles import STORED_SIDE, tile_places
from polykiln.inspection.doctor.findings import Finding, Place
from polykiln.pipeline.names import listed

_FIX = "Copy the file again, or build it again."
_MOST_NAMED = 20
# Only normal maps are judged by their values.
_FLAT_NORMAL = 128, 128, 255, 255


def survey(path: Path) -> tuple[Scene, list[Finding]]:
    """The finest cut that needs no damaged page, with a flat colour in place of each damaged tile."""
    model = open_stream(path)
    pages = _failing(model.read_page, [(number,) for number in range(len(model.hierarchy))])
    numbers = [number for (number,) in pages]
    findings = [_page_finding(model, numbers)] if numbers else []
    if np.isinf(model.hierarchy.errors[numbers]).any():
        raise PolykilnError(f"{findings[0].fault} Nothing can be drawn without its coarsest pages. {_FIX}")
    patched: dict[Image, Image] = {}
    for image in images_of(model.materials):
        if image.tiles and (tiles := _failing(image.tiles.read_tile, list(tile_places(image.tiles.side)))):
            findings.append(_tile_finding(image, tiles))
            patched[image] = replace(image, tiles=_patched(image.tiles, set(tiles)))

    def patch(_: str, texture: Texture) -> Texture:
        return replace(texture, image=patched.get(texture.image, texture.image))

    model = replace(model, materials=tuple(with_textures(material, patch) for material in model.materials))
    scene = scene_of(model, path.stem, _errors_avoiding(model.hierarchy, numbers))
    return replace(scene, warnings=()), findings


def _failing(read: Callable[..., object], places: Sequence[tuple[int, ...]]) -> list[tuple[int, ...]]:
    def fails(place: tuple[int, ...]) -> bool:
        try:
            read(*place)
        except PolykilnError:
            return True
        return False

    return [place for place, failed in zip(places, parallel_map(fails, places), strict=True) if failed]


def _errors_avoiding(pages: Hierarchy, damaged: Sequence[int]) -> F32_1D:
    """They close those pages, and all that hang on them."""
    errors = np.zeros(len(pages), np.float32)
    errors[list(damaged)] = np.inf
    for page in range(min(damaged, default=len(pages)), len(pages)):
        parents = pages.parents[pages.parent_starts[page] : pages.parent_starts[page + 1]]
        errors[page] = errors[parents].max(initial=errors[page])
    return errors


def _patched(tiles: TiledTexels, damaged: Container[tuple[int, ...]]) -> TiledTexels:
    flat = np.full((STORED_SIDE, STORED_SIDE, 4), _FLAT_NORMAL, np.uint8)
    return replace(tiles, read_tile=lambda *place: flat if place in damaged else tiles.read_tile(*place))


def _page_finding(model: ClusteredModel, numbers: Sequence[int]) -> Finding:
    named = listed(list(map(str, numbers)), _MOST_NAMED)
    return Finding(
        code="stream-pages-damaged",
        fault=f"Of its {len(model.hierarchy):,} pages, these are damaged: {named}.",
        size=len(numbers),
        unit="pages",
        place=Place(position=tuple((model.hierarchy.bounds[numbers[0], :3] + model.origin).tolist())),
        stage="export",
        fix=_FIX,
    )


def _tile_finding(image: Image, places: Sequence[tuple[int, ...]]) -> Finding:
    named = listed([f"({column}, {row}) of mip {mip}" for mip, column, row in places], _MOST_NAMED)
    return Finding(
        code="stream-tiles-damaged",
        fault=f"These tiles of an image are damaged: {named}.",
        size=len(places),
        unit="tiles",
        place=Place(image=image.name),
        stage="export",
        fix=_FIX,
    )
