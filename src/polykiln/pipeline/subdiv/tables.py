"""What a cage's tables weigh, and whether its GLB holds them. A renderer makes those that are missing."""

from dataclasses import fields, replace

from polykiln.core.mesh import Cage
from polykiln.core.scene import Scene
from polykiln.pipeline.options import Options

# More take longer to download than to make again.
MOST_STORED_BYTES = 8_000_000


def table_bytes(scene: Scene) -> int:
    cages = [mesh.cage for mesh in scene.meshes if mesh.cage]
    tables = [plans for cage in cages for plans in (cage.plans, cage.uv_plans and cage.uv_plans[0]) if plans]
    return sum(getattr(plans, field.name).nbytes for plans in tables for field in fields(plans))


def stores_tables(scene: Scene, options: Options) -> bool:
    """A byte budget is better spent on what cannot be made again."""
    return 0 < table_bytes(scene) <= MOST_STORED_BYTES and not options.max_bytes


def with_stored_tables(scene: Scene, options: Options) -> tuple[Scene, int]:
    """Also the bytes of those that are left out, which a GPU still has to hold."""
    if stores_tables(scene, options):
        return scene, 0
    meshes = tuple(replace(mesh, cage=Cage(mesh.cage.mesh)) if mesh.cage else mesh for mesh in scene.meshes)
    return replace(scene, meshes=meshes), table_bytes(scene)
