"""What each stored file gives when it is opened, as a few figures that depend on all of it.

`readings.json` holds what they were when the file was made. `python tests/frozen/readings.py` adds those of a new file.
"""

import contextlib
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import trimesh
from frozen_jobs import FROZEN, printed_by

import polykiln
from polykiln.formats.flow_lines import read_lines
from polykiln.formats.images import decode_image
from polykiln.formats.reading import read_scene
from polykiln.formats.terrain import read_terrain
from polykiln.geometry.terrain.caves.meshes import cave_mesh
from polykiln.inspection.page.index import icons_in
from polykiln.pipeline.library.ledger import read_records
from polykiln.pipeline.synth.stored_flipbooks import read_flipbook
from polykiln.pipeline.synth.wang.stored import read_tile_set
from polykiln.pipeline.viewing.sources import source_of
from polykiln.runtime.impostors import impostor_of
from polykiln.runtime.terrain.texture.baked import decode_page

RECORDED = FROZEN / "readings.json"


def texels(pixels):
    """The means of its upper and its left third tell a flipped or shuffled image from a whole one."""
    rows, columns = pixels.shape[:2]
    parts = pixels, pixels[: rows // 3], pixels[:, : columns // 3]
    return {"shape": pixels.shape, "means": [each.mean(axis=(0, 1)) for each in parts]}


def converted(name, flags=""):
    """Read back by trimesh, which shares no code with the reader."""
    result = printed_by(f"convert {name} whole.ply {flags}")
    mesh = trimesh.load("whole.ply", process=False)
    materials = read_scene(Path(name)).materials if name.endswith((".glb", ".pkstream")) else ()
    colors = [texels(decode_image(own.image)) for each in materials if (own := each.base_color_texture)]
    shape = {"area": mesh.area, "volume": mesh.volume, "bounds": mesh.bounds, "centre": mesh.center_mass}
    return {"triangles": result["triangles"], **shape, "colors": colors}


def solid(name):
    """Roughly, since a later release may mesh it better."""
    meshed = converted(name)
    return {"volume": round(meshed["volume"], 3), "bounds": meshed["bounds"].round(2)}


def levels(name):
    scene = read_scene(Path(name), every_level=True)
    meshes = [scene.meshes[each] for node in scene.nodes if node.lods for each in (node.mesh, *node.lods)]
    impostors = [[own.grid, own.screen_coverage, own.mesh_from_impostor] for own in map(impostor_of, meshes) if own]
    triangles = [mesh.triangle_count for mesh in meshes]
    return {"triangles": triangles, "screen_coverages": scene.screen_coverages, "impostors": impostors}


def ptex_colors(name):
    printed_by(f"convert {name} painted.glb")
    (material,) = read_scene(Path("painted.glb")).materials
    return texels(decode_image(material.base_color_texture.image))


def ground(name):
    terrain, places = polykiln.open_terrain(name), np.array([[3, 250], [120, 50], [61, 97], [200, 180]])
    ray = terrain.raycast([10, 90, 10], [1, -0.5, 1])
    return {"size": terrain.size, "heights": terrain.height_at(*places.T), "ray": ray}


def terrain_contents(name):
    terrain = read_terrain(Path(name))
    caves = [cave_mesh(each, terrain.grid) for each in terrain.caves]
    depth = terrain.baked.depth
    return {
        "layers": [
            [each.name, each.size, each.rule.slopes_deg, texels(decode_image(each.color))] for each in terrain.layers
        ],
        "roads": [[each.width, each.layer, each.points.mean(axis=0)] for each in terrain.roads],
        "plants": [[each.name, each.spacing, len(each.model)] for each in terrain.plantings],
        "masks": [terrain.mask_names, texels(terrain.read_tile(0, 0, 0).masks)],
        "caves": [[len(each.triangles), each.positions(terrain.grid).mean(axis=0), each.sky.mean()] for each in caves],
        "baked": [depth, *(texels(plane) for at in (0, depth) for plane in decode_page(terrain.baked.read(at, 0, 0)))],
    }


def flipbook(name):
    sheets, _ = read_flipbook(Path(name))
    layout = [sheets.frames, sheets.columns, sheets.rows, sheets.fps, sheets.motion_scale, sheets.wraps]
    return {"layout": layout, "sheets": [texels(decode_image(each)) for each in (sheets.color, sheets.motion)]}


def tile_set(name):
    stored = read_tile_set(Path(name))
    return [stored.arrangement, stored.tiles_across, texels(decode_image(stored.material.base_color_texture.image))]


def placement(name):
    source = source_of(Path(name))
    return [source.path.name, source.asset_from_source]


def records(name):
    return [[each.source.name, each.name, sorted(each.files), list(each.inputs)] for each in read_records(Path(name))]


READINGS = {
    "distance field": lambda: solid("ball.sdf.toml"),
    "ocean recipe": lambda: polykiln.open_ocean("bay.ocean.toml").height_at([0, 31, -500], [0, 7, 90], [0, 2.5, 60]),
    "displacement": lambda: converted("out/displaced/ball.glb", "--subdivide 2"),
    "vector displacement": lambda: converted("out/grid/ball.glb", "--subdivide 2"),
    "subdivision": lambda: converted("out/page/cage.glb", "--subdivide 2 --limit"),
    "impostor": lambda: levels("out/lods/ball.glb"),
    "levels for Godot": lambda: levels("out/godot/ball.glb"),
    "Ptex cage": lambda: converted("out/ptex/cage_height.ptx", "--subdivide 3"),
    "Ptex colours": lambda: ptex_colors("out/ptex/cage_color.ptx"),
    "stream": lambda: converted("out/stream/ball.pkstream"),
    "terrain": lambda: ground("out/terrain"),
    "terrain's contents": lambda: terrain_contents("out/terrain/terrain.pkterrain"),
    "flow flipbook": lambda: flipbook("out/flow/brook.flipbook.json"),
    "smoke flipbook": lambda: flipbook("out/smoke/wisp.flipbook.json"),
    "tile set": lambda: tile_set("out/wang/tiles.wang.json"),
    "flow lines": lambda: [
        [name, len(points), points.real.mean(), points.imag.mean()]
        for name, points in read_lines(Path("out/flow/brook.lines.svg"), (320, 320))
    ],
    "report": lambda: placement("out/lods/ball.glb"),
    "report page": lambda: sorted(icons_in(Path("out/page/cage.report.html").read_bytes())),
    "batch record": lambda: records("out/library"),
}


def lay_out(folder):
    """As the jobs left it."""
    shutil.copytree(FROZEN / "sources", folder, dirs_exist_ok=True)
    shutil.copytree(FROZEN / "stored", Path(folder, "out"))


def reading(name):
    """As JSON would hold it."""
    text = json.dumps(READINGS[name](), default=lambda each: each.tolist())
    return json.loads(text, parse_float=lambda each: float(f"{float(each):.7g}"))


if __name__ == "__main__":
    recorded = json.loads(RECORDED.read_bytes())
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        lay_out(scratch)
        recorded |= {name: reading(name) for name in READINGS if name not in recorded}
    lines = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in recorded.items())
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n", newline="\n")
