"""`Scene` to GLB. It requires no extension, and the same scene always gives the same bytes."""

from dataclasses import dataclass, replace

from polykiln.core.material import Material
from polykiln.core.parallel import parallel_map
from polykiln.core.scene import Scene
from polykiln.formats.gltf.bind_space import in_scene_space
from polykiln.formats.gltf.builder import Builder
from polykiln.formats.gltf.write_materials import textures_of, write_materials
from polykiln.formats.gltf.write_meshes import Primitive, build_primitives, write_mesh
from polykiln.formats.gltf.write_nodes import write_nodes


@dataclass(frozen=True)
class Helpers:
    """Meshes that are not drawn in a game. They count in no level, keep their order, and need no material."""

    in_scene: tuple[int, ...] = ()
    # Their nodes are roots, and go in a second scene, where no viewer shows them.
    collision: tuple[int, ...] = ()


_NO_HELPERS = Helpers()


@dataclass(frozen=True)
class LevelSize:
    """Triangles and vertices as drawn, instances included. Bytes as stored: what no finer level already needs."""

    triangles: int
    vertices: int
    bytes: int


@dataclass(frozen=True)
class EncodedGlb:
    data: bytes
    levels: tuple[LevelSize, ...]


def encode_glb(scene: Scene, *, reorder: bool, helpers: Helpers = _NO_HELPERS) -> EncodedGlb:
    """`reorder` sorts triangles for the vertex cache, and vertices by first use."""
    scene = in_scene_space(scene)
    # glTF's own default material is a metal, so faces with no material get ours.
    materials = [*scene.materials, Material(name="default")]
    chains = [(node, (node.mesh, *node.lods)) for node in scene.nodes if node.mesh is not None]
    # glTF forbids joints and weights on a mesh that has no skeleton.
    skinned = {mesh for node, chain in chains if node.skeleton is not None for mesh in chain}
    meshes = [mesh if index in skinned else replace(mesh, skin=None) for index, mesh in enumerate(scene.meshes)]
    undrawn = {*helpers.in_scene, *helpers.collision}
    chains = [(node, chain) for node, chain in chains if node.mesh not in undrawn]

    def build(index: int) -> list[Primitive]:
        built = build_primitives(meshes[index], materials, reorder=reorder and index not in undrawn)
        unwanted = len(scene.materials) if index in undrawn else None
        return [replace(each, material=None) if each.material == unwanted else each for each in built]

    primitives = parallel_map(build, range(len(meshes)))
    builder = Builder()
    written = [write_mesh(builder, mesh, parts) for mesh, parts in zip(meshes, primitives, strict=True)]
    needs_default = any(len(scene.materials) in mesh.materials for mesh in written)
    image_bytes = write_materials(builder, materials if needs_default else scene.materials)
    collision = [index for index, node in enumerate(scene.nodes) if node.mesh in helpers.collision]
    write_nodes(builder, scene, [mesh.index for mesh in written], collision)

    levels, uncounted = [], {mesh: mesh.byte_count for mesh in written}
    for level in range(max((len(chain) for _, chain in chains), default=1)):
        shown = [written[chain[min(level, len(chain) - 1)]] for _, chain in chains]
        used = {material for mesh in shown for material in mesh.materials}
        images = [texture.image for material in used for texture in textures_of(materials[material])]
        stored = sum(uncounted.pop(mesh, 0) for mesh in shown) + sum(image_bytes.pop(image, 0) for image in images)
        levels.append(LevelSize(sum(mesh.triangles for mesh in shown), sum(mesh.vertices for mesh in shown), stored))
    return EncodedGlb(builder.finish(), tuple(levels))
