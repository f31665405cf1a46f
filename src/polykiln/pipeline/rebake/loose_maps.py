"""A bake's loose files. Each is made as soon as its maps are done, so that few maps are held at once."""

from collections.abc import Mapping, Sequence

from polykiln.core.arrays import Array
from polykiln.core.material import Image, Texture
from polykiln.pipeline.file_names import Folder, distinct_file_names
from polykiln.pipeline.loose_maps.encoding import encode_contents
from polykiln.pipeline.loose_maps.layers import ALPHA, Alpha, Layer, content_of
from polykiln.pipeline.loose_maps.naming import Owner, stem_of
from polykiln.pipeline.options.loose_maps import MAP_FORMATS, LooseMapOptions
from polykiln.pipeline.options.map_requests import FLAT_CHANNELS, Request, with_unnamed
from polykiln.pipeline.rebake.texture_sets import TextureSets

_BAKED_AS = {"smoothness": "roughness", "opacity": "color"}


class LooseFiles:
    def __init__(self, stem: str, sets: TextureSets, maps: Sequence[str], alpha: Alpha, options: LooseMapOptions):
        """Each of `maps` gets a file, and so does whatever else the options ask for."""
        self._options, self._alpha, self._form = options, alpha, MAP_FORMATS[options.map_format]
        requests = with_unnamed(options.loose_maps, maps)
        self.maps = tuple(dict.fromkeys(name for request in requests for name in _maps_in(request)))
        folder, safe = Folder(), distinct_file_names(sets.names)
        self.names: list[dict[str, str]] = []  # for each atlas, by map
        for atlas in sets.atlases:
            number = atlas.texture_set
            owner = Owner(stem, sets.names[number], safe[number] * (len(safe) > 1), tile=str(atlas.tile or ""))
            stems = {request.name: stem_of(options.map_name, owner, request.label) for request in requests}
            self.names.append({name: folder.claim(own, self._form.suffix) for name, own in stems.items()})
        self._waiting = [requests for _ in sets.atlases]
        self._held: list[dict[str, Array]] = [{} for _ in sets.atlases]
        self._files: dict[str, bytes] = {}

    def add(self, atlas: int, maps: Mapping[str, Array]) -> None:
        maps = self._held[atlas] | dict(maps)
        layers = _layers(maps)
        ready = [request for request in self._waiting[atlas] if maps.keys() >= {*_maps_in(request)}]
        contents = {
            self.names[atlas][request.name]: content
            for request in ready
            if (content := content_of(request, layers, self._alpha, has_mips=self._form.is_for_gpu))
        }
        encoded = encode_contents(contents.values(), self._options)
        self._files |= {name: encoded[content] for name, content in contents.items()}
        self._waiting[atlas] = [request for request in self._waiting[atlas] if request not in ready]
        needed = {name for request in self._waiting[atlas] for name in _maps_in(request)}
        needed |= {"normal"} if "roughness" in needed else set()
        self._held[atlas] = {name: pixels for name, pixels in maps.items() if name in needed}

    def files(self) -> dict[str, bytes]:
        return {name: self._files[name] for names in self.names for name in names.values()}


def _maps_in(request: Request) -> list[str]:
    return [_BAKED_AS.get(part, part) for part in request.parts if part not in FLAT_CHANNELS]


def _layers(maps: Mapping[str, Array]) -> dict[str, Layer]:
    layers = {name: Layer(Texture(Image(name, pixels=pixels))) for name, pixels in maps.items()}
    if "color" in layers:
        layers["opacity"] = layers["color"]._replace(channel=ALPHA)
    return layers | {name: layers[name]._replace(gain=(1.0,) * 4) for name in ("color", "emissive") if name in layers}
