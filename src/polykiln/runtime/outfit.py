"""All that a world takes on the GPU, laid out and uploaded once."""

from typing import TYPE_CHECKING

import numpy as np

from polykiln.core.errors import PolykilnError
from polykiln.gpu.context import Gpu
from polykiln.runtime.cast import Cast
from polykiln.runtime.coats import Coats
from polykiln.runtime.deforming import Deformer
from polykiln.runtime.effects.effect import Surroundings
from polykiln.runtime.effects.effects import Effects
from polykiln.runtime.environment import Environment
from polykiln.runtime.layouts import FRAME, RECORD, VERTEX
from polykiln.runtime.lights import Lights
from polykiln.runtime.materials import images_of, material_rows
from polykiln.runtime.pieces import Pools
from polykiln.runtime.props import Props
from polykiln.runtime.raster import Rasterizer
from polykiln.runtime.shading import Shader
from polykiln.runtime.tessellation.models.dicer import ModelDicer
from polykiln.runtime.tessellation.room import Room
from polykiln.runtime.tessellation.tessellator import Source, Tessellator
from polykiln.runtime.textures import Textures
from polykiln.runtime.vertices import vertex_rows
from polykiln.runtime.world import World

if TYPE_CHECKING:
    from polykiln.runtime.populace import Populace
    from polykiln.runtime.streaming.store import Store
    from polykiln.runtime.streaming.streamer import Streamer
    from polykiln.runtime.terrain.landscape import Landscape


def _populace_of(gpu: Gpu, world: World, pools: Pools) -> "Populace | None":
    if not (world.instances or world.crowds):
        return None
    from polykiln.runtime.populace import Populace

    return Populace(gpu, world, pools)


def _landscape_of(gpu: Gpu, world: World, pools: Pools, room: Room, first_record: int) -> "Landscape | None":
    if not world.land:
        return None
    from polykiln.runtime.terrain.landscape import Landscape

    return Landscape(gpu, world, world.land, pools, room, first_record)


def _streamer_of(gpu: Gpu, world: World, pools: Pools, populace: "Populace | None") -> "Streamer | None":
    if populace or not world.land:
        return populace.streamer if populace else None
    from polykiln.runtime.streaming.streamer import Streamer

    return Streamer(gpu, pools, [], world.budgets)


class Outfit:
    def __init__(self, gpu: Gpu, world: World) -> None:
        self.gpu, self.world = gpu, world
        pools = Pools()
        self.populace = populace = _populace_of(gpu, world, pools)
        self.cast = Cast(
            [*world.placements, *(populace.understudies if populace else ())], pools, is_sun_up=world.sun.toward[1] > 0
        )
        self.effects = Effects(gpu, world)
        if not (self.cast.actors or populace or world.land or self.effects.all):
            raise PolykilnError("it has no faces to draw.")
        room = Room(gpu, pools)
        self.landscape = landscape = _landscape_of(gpu, world, pools, room, 1 + len(self.cast.roles))
        self.streamer = _streamer_of(gpu, world, pools, populace)
        # Those that ask for pages, and bring them in later frames.
        pagers: list[Landscape | Streamer | None] = [landscape, self.streamer]
        self._pagers = list(filter(None, pagers))
        drawings = {role.drawing for role in self.cast.roles}
        self.models = models = ModelDicer(gpu, world, self.cast, pools, room) if "tessellated" in drawings else None
        sources: list[Source | None] = [landscape.mesher if landscape else None, models]
        self.tessellator = Tessellator(gpu, room, list(filter(None, sources))) if room.shares else None
        self.refiner = None
        if "refined" in drawings:
            from polykiln.runtime.subdivision.refiner import Refiner

            self.refiner = Refiner(gpu, world, self.cast, pools)
        paints = [each.image for each in world.decals] + (populace.images if populace else [])
        self._coats = coats = Coats(pools)
        images = images_of(self.cast, pools.materials) | coats.images | dict.fromkeys(paints, (True, False))
        images |= landscape.texture.images if landscape else {}
        self._textures = Textures(gpu, images, world.budgets.texture_bytes)
        first_instance = 1 + len(self.cast.roles) + (landscape.record_count if landscape else 0)
        record_count = first_instance + (populace.herds.instance_count if populace else 0)
        self._props = Props(world, coats, self._textures.numbers)
        # A sky brings its own.
        self._environment = None if world.sky else Environment(gpu, world.environment)
        self.buffers = {
            "vertices": gpu.buffer("meshes", pools.vertex_count * VERTEX.dtype.itemsize),
            "indices": gpu.buffer("meshes", 4 * pools.index_count, "STORAGE|INDEX"),
            "materials": gpu.buffer("meshes", material_rows(self.cast, pools.materials, self._textures.numbers, coats)),
            "records": gpu.buffer("instances" if populace else "frame", record_count * RECORD.dtype.itemsize),
            "frame": gpu.buffer("frame", FRAME.dtype.itemsize, "UNIFORM"),
            "props": gpu.buffer("frame", self._props.rows, "UNIFORM"),
        }
        self._upload(pools)
        self.buffers |= self.tessellator.upload(self.buffers) if self.tessellator else {}
        resources = self.buffers | self._textures.resources | (self._environment.resources if self._environment else {})
        resources |= landscape.resources if landscape else {}
        if models:
            models.upload(self.buffers)
        if self.refiner:
            self.refiner.upload(self.buffers)
        shells = models.shells if models else None
        self._deformer = Deformer(gpu, self.buffers["vertices"], self.cast.all_deformations(), shells)
        self._rasterizer = Rasterizer(gpu, resources, has_shadows=world.sun.needs_shadow_maps)
        self._resources = resources | self._rasterizer.resources
        if landscape:
            landscape.upload(resources, self._textures.numbers)
        if self.streamer:
            stores: list[Store | None] = [self._textures.tiles, landscape.ground.store if landscape else None]
            pantry = landscape.texture.pantry if landscape else None
            self.streamer.upload(resources["indices"], *filter(None, stores), pantry=pantry)
        if populace:
            populace.upload(resources, self._textures, self.cast, models, first_instance)
        clusters = populace.shading_parts if populace else ()
        terrain = landscape.shading_parts if landscape else ()
        lights = Lights(
            self.effects.all, populace.shadow_parts if populace else (), landscape.light_parts if landscape else ()
        )
        self._shader = Shader(gpu, self._resources, drawings, clusters, terrain, lights, coats, self._textures.tiles)
        self.effects.enter(Surroundings(lights, landscape, self.cast.floor_height), self._shader.parts)

    def _upload(self, pools: Pools) -> None:
        gpu = self.gpu
        for piece in pools.pieces:
            gpu.write(self.buffers["vertices"], vertex_rows(piece.primitive), piece.base_vertex * VERTEX.dtype.itemsize)
            gpu.write(
                self.buffers["indices"], piece.primitive.indices.astype(np.uint32, copy=False), 4 * piece.first_index
            )
        for address, words in pools.tables.items():
            gpu.write(self.buffers["indices"], words, 4 * address)
