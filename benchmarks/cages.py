"""A hundred animated cages, drawn adaptively and by global tables at the same worst error. The targets are for an H100.

They stand at even distances, from one that fills the frame's height to one 50 pixels tall. The global tables are tuned:
each instance takes its own level, whose points go to the limit and whose triangles are ordered for the vertex cache,
and is left out of any pass that it does not reach into. They are also timed at one level for all, as papers do.
"""

import argparse
import gc
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import PIL.Image
from harness import SHARED, Targets, print_row

from polykiln.core.material import Material
from polykiln.core.mesh import Skin
from polykiln.core.rig import Channel, Clip, Rig, Skeleton
from polykiln.core.scene import Node, Scene
from polykiln.formats.reading import read_scene
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.subdivision.topology import topology_of
from polykiln.geometry.subdivision.uniform import Refinement
from polykiln.gpu.context import shared_gpu
from polykiln.runtime.layouts import VERTEX
from polykiln.runtime.renderer import Renderer
from polykiln.runtime.world import Placement, Sun, View, World

ERROR_PIXELS, SMALLEST_PIXELS, JOINTS, CLIP_SECONDS = 0.5, 50, 4, 2.0
VIEW = View(np.zeros(3), np.array([0.0, 0.0, -1.0]))
SLOPE = np.tan(np.radians(VIEW.field_of_view_deg) / 2)
BURST = 4
CHECKED_SECONDS, CHECKED_LEVELS = (0.1, 0.83), (3, 4, 5)


def translation(*offset):
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def dancing(path):
    """One unit tall, round the origin, with a spine that sways and twists."""
    mesh = read_scene(path).meshes[0]
    low, high = mesh.positions.min(axis=0), mesh.positions.max(axis=0)
    positions = (mesh.positions - (low + high) / 2) / (high - low)[1]
    along = ((positions[:, 1:2] + 0.5) * JOINTS - 0.5).clip(0, JOINTS - 1)
    weights = np.maximum(1 - np.abs(along - np.arange(JOINTS)), 0).astype(np.float32)
    skin = Skin(np.tile(np.arange(JOINTS, dtype=np.int32), (len(weights), 1)), weights)
    bones = [
        Node(parent=at - 1 if at else None, parent_from_node=translation(0, 1 / JOINTS if at else -0.5, 0))
        for at in range(JOINTS)
    ]
    seconds = np.linspace(0, CLIP_SECONDS, 33, dtype=np.float32)

    def sway(joint):
        phases = 2 * np.pi * seconds[:, None] / CLIP_SECONDS + joint + np.array([0, 1.5, 3])
        turns = np.column_stack([np.sin(phases) * [0.06, 0.12, 0.08], np.ones(len(seconds))])
        return Channel(joint, "rotation", seconds, np.float32(turns / np.linalg.norm(turns, axis=1, keepdims=True)))

    binds = np.array([translation(0, 0.5 - at / JOINTS, 0) for at in range(JOINTS)])
    rig = Rig((Skeleton("spine", tuple(range(JOINTS)), binds),), (Clip("dance", tuple(map(sway, range(1, JOINTS)))),))
    material = Material(base_color=(0.6, 0.5, 0.4, 1), double_sided=False)
    mesh = replace(mesh, positions=positions, skin=skin, material_ids=np.zeros(mesh.face_count, np.int32))
    return Scene((*bones, Node(mesh=0, skeleton=0)), (mesh,), (material,), rig=rig)


def placements(scene, count, size, method):
    """The nearest is at the left, and the others are spread over the rest of the frame."""
    distances = np.linspace(1, size[1] / SMALLEST_PIXELS, count) / (2 * SLOPE)
    numbers = np.arange(count)
    across = np.where(numbers, (numbers * 0.7549) % 1 * 1.05 - 0.12, -0.5) * size[0] / size[1]
    up = ((numbers * 0.5698 + 0.5) % 1 * 2 - 1) * (1 - 0.5 / (distances * SLOPE))
    return tuple(
        Placement(
            scene,
            translation(x * SLOPE * far, y * SLOPE * far, -far),
            clip=0,
            clip_offset_seconds=0.37 * number,
            smoothing="catmull-clark",
            subdivision=method,
        )
        for number, x, y, far in zip(numbers, across, up, distances, strict=True)
    )


def draw_whole(renderer, seconds):
    """With the far sides too."""
    if renderer.tessellator:
        renderer.tessellator.set_culling(False)
    renderer.draw(VIEW, seconds, "mask")
    if renderer.tessellator:
        renderer.tessellator.set_culling(True)


def drawn_triangles(renderer):
    """By actor: the corners of the last frame's triangles, in its mesh's space."""
    gpu, roles = renderer.gpu, renderer.cast.roles
    vertices = gpu.read(
        renderer.buffers["vertices"], VERTEX.dtype, renderer.buffers["vertices"].size // VERTEX.dtype.itemsize
    )
    indices = gpu.read(renderer.buffers["indices"], np.uint32, renderer.buffers["indices"].size // 4)
    if renderer.refiner:
        for batch in renderer.batches:
            own = indices[batch.first_index : batch.first_index + batch.index_count]
            yield roles[batch.first_record - 1].actor, vertices["position"][batch.base_vertex + own]
        return
    draws = renderer.tessellator.draws()[["index_count", "first_index"]][:, 0].tolist()
    stream = vertices[np.concatenate([indices[first : first + count] for count, first in draws])]
    for record in np.unique(stream["record"]).tolist():
        yield roles[record - 1].actor, stream["position"][stream["record"] == record]


def worst_error(renderer, refinements, size):
    """In pixels: from the CPU's limit points, a dozen or more to a triangle, to the nearest triangle drawn."""
    worst, cast = 0.0, renderer.cast
    for seconds in CHECKED_SECONDS:
        draw_whole(renderer, seconds)
        staging = cast.stage(VIEW, seconds)
        controls = {
            role.base_vertex: (at, role.actor) for at, role in enumerate(cast.roles) if role.drawing == "control"
        }
        poses = {controls[each.destination][1]: (controls[each.destination][0], each) for each in staging.deformations}
        for actor, corners in drawn_triangles(renderer):
            role, pose = poses[actor]
            refinement = next((each for each in refinements if len(each.corners) >= 16 * len(corners)), refinements[-1])
            limits = refinement.refine(np.float32(pose.positions()), limit=True)
            matrix = staging.records["world_from_mesh"][role + 1]
            x, y, z = (limits @ matrix[:, :3].T + matrix[:, 3]).T
            is_seen = (np.abs(x) < -z * SLOPE * size[0] / size[1]) & (np.abs(y) < -z * SLOPE)
            faces = np.arange(len(corners), dtype=np.int32).reshape(-1, 3)
            distances = closest_points(build_bvh(np.ascontiguousarray(corners), faces), limits[is_seen]).distances
            worst = max(worst, (distances * size[1] / (2 * SLOPE * -z[is_seen])).max(initial=0))
    return worst


def table_bytes(renderer):
    """All that is static, but the cage itself. Global tables count only to the deepest level used."""
    if renderer.refiner:
        [tables] = renderer.refiner.tables.values()
        return tables.byte_counts[max(renderer.refiner.chosen.values())]
    pieces = {role.part.piece for role in renderer.cast.roles if role.drawing == "tessellated"}
    patches = sum(piece.vertex_count * VERTEX.dtype.itemsize + 4 * piece.index_count for piece in pieces)
    return renderer.gpu.memory()["patch tables"] + patches


def calibrated(scene, method, given):
    """The error that it aims for is corrected until the error that it has is just in bounds."""
    size, aim = tuple(given.size), ERROR_PIXELS
    refinements = [Refinement(topology_of(scene.meshes[0]), level) for level in CHECKED_LEVELS]
    world = World(placements(scene, given.count, size, method))
    for attempt in range(5):
        renderer = None
        gc.collect()
        renderer = Renderer(shared_gpu(), replace(world, error_pixels=aim), size)
        error = worst_error(renderer, refinements, size)
        print(f"{method}: aiming for {aim:.3f} pixels gives {error:.3f}")
        if error <= ERROR_PIXELS and (attempt or error > 0.95 * ERROR_PIXELS):
            break
        aim *= 0.985 * ERROR_PIXELS / error
    print(f"tables {table_bytes(renderer):,} bytes;", renderer.gpu.memory())
    return renderer, error


def median_frame(renderer, count):
    """Poses are found first and frames sent in bursts, or the GPU's clock would drop."""
    times = np.arange(BURST * count) * CLIP_SECONDS / (BURST * count)
    stagings, frames = {seconds: renderer.cast.stage(VIEW, seconds) for seconds in times}, []
    with mock.patch.object(renderer.cast, "stage", lambda _, seconds: stagings[seconds]):
        for burst in times.reshape(-1, BURST):
            for seconds in burst:
                renderer.draw(VIEW, seconds)
            frames.append(renderer.statistics())
    return sorted(frames, key=lambda each: each.gpu_ms["total"])[len(frames) // 2]


def frame_ms(name, renderer, given):
    """The GPU's, with shadows and without."""
    unshadowed = Renderer(renderer.gpu, replace(renderer.world, sun=Sun(casts_shadows=False)), renderer.targets.size)
    medians = [median_frame(each, given.frames) for each in (renderer, unshadowed)]
    for median in medians:
        print_row(name, median.triangles, ", ".join(f"{key} {ms:.2f}" for key, ms in median.gpu_ms.items()))
    if given.pictures:
        PIL.Image.fromarray(renderer.pixels()).save(given.pictures / f"{name}.png")
    return np.array([median.gpu_ms["total"] for median in medians])


def at_one_level(renderer):
    """Every instance at the level that the nearest needs."""
    [tables] = renderer.refiner.tables.values()
    segments = 2 ** tables.levels[max(renderer.refiner.chosen.values())].number
    pinned = tuple(replace(each, tessellation=segments) for each in renderer.world.placements)
    return Renderer(renderer.gpu, World(pinned), renderer.targets.size)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cage", type=Path, nargs="?", default=SHARED / "corpus/subd/cages/bigguy.obj")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--size", type=int, nargs=2, default=(1920, 1080))
    parser.add_argument("--frames", type=int, default=30)
    parser.add_argument("--pictures", type=Path, help="a folder")
    given, targets = parser.parse_args(), Targets()
    print(shared_gpu().name)
    scene = dancing(given.cage)
    renderer, error = calibrated(scene, "adaptive", given)
    small, quick = table_bytes(renderer), frame_ms("adaptive", renderer, given)
    renderer, global_error = calibrated(scene, "global", given)
    large = table_bytes(renderer)
    targets.at_most("worst error in pixels", max(error, global_error), ERROR_PIXELS)
    targets.at_most("share of the global tables' memory", small / large, 0.25)
    for name, slow in ("one level for all", at_one_level(renderer)), ("a level for each", renderer):
        shadowed, plain = frame_ms(name.replace(" ", "-"), slow, given) / quick
        targets.at_least(f"times faster than {name}, with shadows", shadowed, 3)
        targets.at_least(f"times faster than {name}, without", plain, 3)
    targets.finish()


if __name__ == "__main__":
    main()
