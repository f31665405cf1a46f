"""`Scene` to GLB. It requires no extension unless it is compressed, and the same scene always gives the same bytes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from polykiln.core.material import Material
from polykiln.core.parallel import parallel_map
from polykiln.core.scene import Scene
from polykiln.formats.gltf.bind_space import in_scene_space
from polykiln.formats.gltf.builder import Builder
from polykiln.formats.gltf.quantize import EXTENSION as QUANTIZATION
from polykiln.formats.gltf.quantize import grids_of, quantized
from polykiln.formats.gltf.write_instances import InstanceAttributes, write_instances
from polykiln.formats.gltf.write_materials import every_texture_of, write_materials
from polykiln.formats.gltf.write_meshes import Primitive, build_primitives, write_mesh
from polykiln.formats.gltf.write_nodes import write_nodes


@dataclass(frozen=True)
class Helpers:
    """Meshes that are not drawn in a game. They count in no level, keep their order, and need no material."""

    in_scene: tuple[int, ...] = ()
    # Their nodes are roots, and go in a second scene, where no viewer shows them.
    collision: tuple[int, ...] = ()


@dataclass(frozen=True)
class Compression:
    quantize: bool = False
    meshopt: bool = False
    webp: bool = False  # whether an image that is one may stay one
    exact_positions: bool = False


_NO_HELPERS, _NO_COMPRESSION = Helpers(), Compression()
# Displacement has no mips, and takes no block compression.
_DISPLACEMENT_CHANNEL_BYTES = 2


@dataclass(frozen=True)
class LevelSize:
    """Triangles and vertices as drawn, instances included. Bytes as stored: what no finer level already needs."""

    triangles: int
    vertices: int
    bytes: int
    buffer_bytes: int  # of the same meshes, decoded, and of their displacement maps
    texels: int  # of the other images


@dataclass(frozen=True)
class EncodedGlb:
    data: bytes
    levels: tuple[LevelSize, ...]


def encode_glb(
    scene: Scene,
    *,
    reorder: bool,
    helpers: Helpers = _NO_HELPERS,
    compression: Compression = _NO_COMPRESSION,
    instances: Mapping[int, InstanceAttributes] | None = None,
) -> EncodedGlb:
    """`reorder` sorts triangles for the vertex cache, and vertices by first use. `instances` are by node."""
    scene = in_scene_space(scene)
    # glTF's own default material is a metal, so faces with no material get ours.
    materials = [*scene.materials, Material(name="default")]
    chains = [(node, (node.mesh, *node.lods)) for node in scene.nodes if node.mesh is not None]
    # glTF forbids joints and weights on a mesh that has no skeleton.
    skinned = {mesh for node, chain in chains if node.skeleton is not None for mesh in chain}
    meshes = [mesh if index in skinned else replace(mesh, skin=None) for index, mesh in enumerate(scene.meshes)]
    undrawn = {*helpers.in_scene, *helpers.collision}
    chains = [(node, chain) for node, chain in chains if node.mesh not in undrawn]
    exact = range(len(meshes)) if compression.exact_positions else undrawn
    grids = grids_of(scene, exact) if compression.quantize else {}

    def build(index: int) -> list[Primitive]:
        built = build_primitives(meshes[index], materials, reorder=reorder and index not in undrawn)
        if compression.quantize and index not in undrawn:
            built = [quantized(each, grids.get(index)) for each in built]
        unwanted = len(scene.materials) if index in undrawn else None
        return [replace(each, material=None) if each.material == unwanted else each for each in built]

    primitives = parallel_map(build, range(len(meshes)))
    builder = Builder(meshopt=compression.meshopt)
    if compression.quantize:
        builder.require(QUANTIZATION)
    written = [write_mesh(builder, mesh, parts) for mesh, parts in zip(meshes, primitives, strict=True)]
    needs_default = any(len(scene.materials) in mesh.materials for mesh in written)
    image_sizes = write_materials(builder, materials if needs_default else scene.materials, webp=compression.webp)
    collision = [index for index, node in enumerate(scene.nodes) if node.mesh in helpers.collision]
    write_nodes(builder, scene, [mesh.index for mesh in written], collision, grids)
    write_instances(builder, instances or {})

    levels, uncounted = [], set(written)
    for level in range(max((len(chain) for _, chain in chains), default=1)):
        shown = [written[chain[min(level, len(chain) - 1)]] for _, chain in chains]
        used = {material for mesh in shown for material in mesh.materials}
        images = [texture.image for material in used for texture in every_texture_of(materials[material])]
        new_meshes = uncounted.intersection(shown)
        new_images = {image: image_sizes.pop(image) for image in images if image in image_sizes}
        texels = {image: count for image, (_, count) in new_images.items()}
        layers = {layer.texture.image: layer for material in used for layer in materials[material].displacements}
        displacement_bytes = sum(
            texels.pop(image, 0) * _DISPLACEMENT_CHANNEL_BYTES * (3 if layer.is_vector else 1)
            for image, layer in layers.items()
        )
        uncounted -= new_meshes
        levels.append(
            LevelSize(
                triangles=sum(mesh.triangles for mesh in shown),
                vertices=sum(mesh.vertices for mesh in shown),
                bytes=sum(mesh.byte_count for mesh in new_meshes) + sum(stored for stored, _ in new_images.values()),
                buffer_bytes=sum(mesh.decoded_count for mesh in new_meshes) + displacement_bytes,
                texels=sum(texels.values()),
            )
        )
    return EncodedGlb(builder.finish(), tuple(levels))
