"""High and low polys as OBJ files, and a viewer of the results that shares no code with polykiln."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import trimesh
from built_assets import Asset
from PIL import Image
from scipy.ndimage import map_coordinates

import polykiln


@dataclass
class Piece:
    """Everything is per vertex, and v runs up."""

    name: str
    positions: np.ndarray
    faces: list
    uvs: np.ndarray | None = None
    normals: np.ndarray | None = None
    color: tuple | None = None
    material: str | None = None

    def moved(self, x=0, y=0, z=0, scale=1, **changes):
        return replace(self, positions=self.positions * scale + (x, y, z), **changes)

    def mirrored(self, **changes):
        """Across x = 0, with the same UVs."""
        normals = None if self.normals is None else self.normals * (-1, 1, 1)
        faces = [face[::-1] for face in self.faces]
        return replace(self, positions=self.positions * (-1, 1, 1), normals=normals, faces=faces, **changes)


def write_obj(path, *pieces):
    lines, counts = [], np.ones(3, int)
    for piece in pieces:
        color = piece.color or ((1, 1, 1) if any(each.color for each in pieces) else ())
        lines += [f"o {piece.name}"] + [f"usemtl {piece.material}"] * bool(piece.material)
        tables = [np.c_[piece.positions, np.tile(color, (len(piece.positions), 1))], piece.uvs, piece.normals]
        tables = [() if table is None else table for table in tables]
        for word, table in zip(("v", "vt", "vn"), tables, strict=True):
            lines += [f"{word} " + " ".join(f"{value:.9g}" for value in row) for row in table]
        for face in piece.faces:
            corners = [
                [str(at + count) * bool(len(each)) for count, each in zip(counts, tables, strict=True)] for at in face
            ]
            lines.append("f " + " ".join("/".join(corner).rstrip("/") for corner in corners))
        counts += [len(table) for table in tables]
    Path(path).write_text("\n".join(lines), "utf-8")
    return path


def plate(name, cells=1, height=lambda x, y: 0 * x, uv_box=(0, 0, 1, 1), **fields):
    """Quads over the unit square in x and y, facing +z."""
    x, y = (each.ravel() for each in np.meshgrid(*[np.linspace(0, 1, cells + 1)] * 2))
    first = (np.arange(cells)[:, None] * (cells + 1) + np.arange(cells)).reshape(-1, 1)
    uvs = uv_box and np.c_[x, y] * np.subtract(uv_box[2:], uv_box[:2]) + uv_box[:2]
    return Piece(
        name, np.c_[x, y, height(x, y)], (first + np.array([0, 1, cells + 2, cells + 1])).tolist(), uvs, **fields
    )


def solid(name, shape, **fields):
    return Piece(name, np.array(shape.vertices), shape.faces.tolist(), **fields)


def together(*pieces):
    """As one part."""
    starts = np.cumsum([0] + [len(piece.positions) for piece in pieces])
    faces = [[at + start for at in face] for piece, start in zip(pieces, starts, strict=False) for face in piece.faces]
    tables = {
        field: np.concatenate([getattr(piece, field) for piece in pieces])
        for field in ("positions", "uvs", "normals")
        if getattr(pieces[0], field) is not None
    }
    return replace(pieces[0], faces=faces, **tables)


def bake(folder, highs, lows, **options):
    folder.mkdir(exist_ok=True)
    paths = write_obj(folder / "high.obj", *highs), write_obj(folder / "low.obj", *lows)
    return Asset(
        polykiln.bake(*paths, folder / "out", **{"texture_size": 32, "maps": "normal", "device": "cpu"} | options)
    )


def loose(asset, name):
    return np.array(Image.open(Path(asset.report["output"]).with_name(name)))


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def degrees_between(first, second):
    return np.degrees(2 * np.arcsin(np.linalg.norm(unit(first) - unit(np.asarray(second, float)), axis=-1) / 2))


def seen_at(asset, points):
    """The shading normal and the colour at the GLB's nearest points, as glTF defines them. No node may turn."""
    triangles = asset.corners()
    pairs = np.tile(triangles, (len(points), 1, 1)), np.repeat(points, len(triangles), axis=0)
    nearest = trimesh.triangles.closest_point(*pairs).reshape(len(points), -1, 3)
    faces = np.linalg.norm(nearest - np.asarray(points)[:, None], axis=2).argmin(axis=1)
    weights = trimesh.triangles.points_to_barycentric(triangles[faces], nearest[np.arange(len(points)), faces])
    uvs, normals, frames = (
        np.einsum("nk,nkc->nc", weights, asset.corners(name)[faces]) for name in ("TEXCOORD_0", "NORMAL", "TANGENT")
    )

    def sample(texture_info):
        pixels = asset.pixels(texture_info).astype(float)
        at = (uvs[:, ::-1] % 1 * len(pixels) - 0.5).T
        return np.stack([map_coordinates(pixels[..., each], at, order=1, mode="nearest") for each in range(3)], 1)

    x, y, z = (sample(asset.material["normalTexture"]) / 127.5 - 1).T[:, :, None]
    normals, tangents = unit(normals), unit(frames[:, :3])
    color = asset.material.get("pbrMetallicRoughness", {}).get("baseColorTexture")
    return unit(tangents * x + np.cross(normals, tangents) * frames[:, 3:] * y + normals * z), color and sample(color)
