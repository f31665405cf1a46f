"""A high poly's maps on a cage's limit surface, as .ptx files that hold the cage."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polykiln.compiler.bake import Baked, source_maps
from polykiln.compiler.bake.matching import Matcher
from polykiln.compiler.bake.stage import Baker
from polykiln.compiler.bake.texels import lay_out
from polykiln.core.arrays import F64_2D, I32_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import ALPHA_MODES, FaceTexels, Material
from polykiln.core.mesh import Mesh, PolyMesh
from polykiln.formats.ptex.cages import cage_metadata
from polykiln.formats.ptex.encoding import encode_ptex
from polykiln.formats.ptex.fitting import are_subfaces, stated_neighbours
from polykiln.formats.ptex.layout import Ptex
from polykiln.geometry.closest import closest_points
from polykiln.geometry.color import srgb_to_linear
from polykiln.geometry.grouping import group_sums
from polykiln.geometry.ptex.atlas import pack
from polykiln.geometry.ptex.filtering import Filter
from polykiln.geometry.ptex.grids import starts_of, stored_as
from polykiln.geometry.ptex.neighbours import link_faces
from polykiln.geometry.ptex.refining import by_corner, refined, smooth_level
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.triangulate import triangulate
from polykiln.pipeline.high_poly import HighPoly
from polykiln.pipeline.options import Options
from polykiln.pipeline.options.maps import DEFAULT_TEXTURE_SIZE
from polykiln.pipeline.stages import Stages
from polykiln.pipeline.transforms import transformed

_MOST_LOG_SIZE = 13
# The bake fills a rim of a texel and a half round each face, which must not meet the next.
_GUTTER = 2
# Of the diagonal, as for any artist's low poly.
_FARTHEST = 0.25
_MEASURED_POINTS = 50_000
_WHITE = 65_535


@dataclass(frozen=True)
class FaceBake:
    files: dict[str, bytes]  # by map
    description: dict[str, Any]  # for the report
    warnings: tuple[str, ...]


def ptex_maps(high: HighPoly, asked: Sequence[str] | None) -> tuple[str, ...]:
    """A .ptx holds no material, so by default even what is the same all over gets a map."""
    if asked and "bent-normal" in asked:
        raise PolykilnError("bent-normal is in tangent space, which Ptex has none of. Leave it out of the maps.")
    if asked:
        return tuple(dict.fromkeys("normal" if name == "object-normal" else name for name in asked))
    source, plain = high.for_baking, Material()
    factors = {"color": "base_color", "roughness": "roughness", "metallic": "metallic", "emissive": "emissive"}
    wanted = [*source_maps(source.mesh, source.materials)]
    wanted += [] if "color" in wanted else ["occlusion"]
    for name, factor in factors.items():
        wanted += [name] * any(getattr(each, factor) != getattr(plain, factor) for each in source.used_materials)
    return tuple(dict.fromkeys(["color"] * ("color" in wanted) + ["height", "normal", *wanted]))


class FaceBaker:
    """`scene_from_cage` may turn, scale evenly and move. What is written is in the cage's own axes and units."""

    def __init__(self, high: HighPoly, cage: PolyMesh, scene_from_cage: F64_2D, options: Options) -> None:
        self._high, self._cage, self._scene_from_cage, self._options = high, cage, scene_from_cage, options
        self._working_from_cage = high.source.layout.frame.working_from_scene @ scene_from_cage
        self._scale = float(np.linalg.norm(self._working_from_cage[:3, 0]))
        bare = PolyMesh(positions=cage.positions, corners=cage.corners, face_starts=cage.face_starts)
        self._fine = fine = refined(
            replace(bare, creases=cage.creases, rules=cage.rules), smooth_level(len(cage.corners))
        )
        if not len(fine.faces):
            raise PolykilnError("all its faces are holes, so there is nothing to bake onto.")
        self._links = link_faces(cage)
        points, count = fine.mesh.positions[fine.mesh.corners].reshape(-1, 4, 3), len(self._links)
        edges = np.linalg.norm(points - np.roll(points, -1, axis=1), axis=2)
        steps = (edges[:, :2] + edges[:, 2:]) / 2 * (fine.places[:, 2] - fine.places[:, 0])
        self._lengths = group_sums(fine.faces, steps, count).astype(np.float32)
        self._atlas = pack(sizes_within(self._lengths, (options.texture_size or DEFAULT_TEXTURE_SIZE) ** 2), _GUTTER)
        placed = replace(fine.mesh, uv_sets=(by_corner(self._atlas.uvs(fine.faces[:, None], fine.places)),))
        triangles = triangulate(placed)
        self.target: Mesh = transformed(replace(triangles, material_ids=triangles.part_ids), self._working_from_cage)

    def bake(self, maps: Sequence[str], stages: Stages) -> FaceBake:
        source, options, side = self._high.for_baking, self._options, self._atlas.side
        baked_as = {name: "object-normal" if name == "normal" else name for name in maps}
        with stages.running("match", "rays"):
            baker = Baker(
                source,
                self.target,
                size=side,
                maps=list(baked_as.values()),
                device=options.device,
                occlusion_rays=options.occlusion_rays,
                make_matcher=lambda tracing: Matcher(source, self.target, tracing, farthest=_FARTHEST),
            )
        with stages.running("bake", "Ptex") as progress:
            baked = baker.bake(lay_out(self.target, 0, side), progress)
        with stages.running("encode", "Ptex"):
            texels = {name: self._texels(own, baked) for name, own in baked_as.items()}
            files = {name: self._file(each) for name, each in texels.items()}
        with stages.running("measure", "Ptex"):
            distance = self._displaced_distance(texels["height"]) if "height" in texels else None
        sides = 1 << self._atlas.log_sizes
        description = {
            "faces": len(sides),
            "texels": int(starts_of(self._atlas.log_sizes)[-1]),
            "sides": [int(sides.min()), int(sides.max())],
            "missed_rays": baked.missed_share,
            "displaced_distance": distance,
            "device": baked.device,
        }
        return FaceBake(files, description, baked.warnings)

    def _texels(self, name: str, baked: Baked) -> Array:
        """What has a range is written as its true values, in floats."""
        texels, cage_from_working = self._atlas.cut(baked.maps.pop(name)), np.linalg.inv(self._working_from_cage)
        turn = cage_from_working[:3, :3] * self._scale
        if name == "object-normal" and not np.allclose(turn, np.eye(3)):
            return stored_as((((texels - 127.5) @ turn.T) + 127.5).clip(0, 255), texels.dtype)
        if name not in baked.ranges:
            return texels
        if name == "emissive":
            return np.asarray(srgb_to_linear(texels / 255) * baked.ranges[name][1], np.float32)
        if name == "position":
            black, white = np.array(baked.ranges[name])
            points = black + (white - black) * texels / _WHITE
            return np.asarray(points @ cage_from_working[:3, :3].T + cage_from_working[:3, 3], np.float32)
        return np.asarray(texels * (self._scale if name == "curvature" else 1 / self._scale), np.float32)

    def _file(self, texels: Array) -> bytes:
        if texels.dtype == np.float32:  # its last byte is noise, which would not compress
            texels = (texels.view(np.uint32) & np.uint32(0xFFFFFF00)).view(np.float32)
        metadata, has_alpha = cage_metadata(self._cage, self._scene_from_cage), texels.shape[1] == 4
        if has_alpha:
            modes = (material.alpha_mode for material in self._high.for_baking.used_materials)
            metadata["PolykilnAlphaMode"] = max(modes, key=ALPHA_MODES.index)
        neighbours, subfaces = stated_neighbours(self._links), are_subfaces(self._cage)
        alpha = 3 if has_alpha else None
        return encode_ptex(Ptex(self._atlas.log_sizes, texels, *neighbours, subfaces, alpha, metadata=metadata))

    def _displaced_distance(self, heights: Array) -> dict[str, float]:
        """From points of the limit surface, moved by the filtered heights, to the high poly. In metres."""
        fine, low, extent = self._fine, float(heights.min()), float(np.ptp(heights)) or 1.0
        assert fine.mesh.normals
        stored = stored_as((heights - low) / extent * _WHITE, np.dtype(np.uint16))
        corners = np.random.default_rng(0).integers(len(fine.mesh.corners), size=_MEASURED_POINTS)
        filter = Filter(FaceTexels(self._atlas.log_sizes, stored, self._links, self._lengths))
        lifts = low + extent / _WHITE * filter.at(fine.faces[corners // 4], fine.places.reshape(-1, 2)[corners])
        normals = unit_rows(fine.mesh.normals.values[fine.mesh.normals.rows(fine.mesh.corners)[corners]])
        points = fine.mesh.positions[fine.mesh.corners[corners]] + lifts * normals
        points = (points @ self._working_from_cage[:3, :3].T + self._working_from_cage[:3, 3]).astype(np.float32)
        distances = closest_points(self._high.bvh, points).distances * self._high.source.layout.frame.diagonal
        return {"mean": float(distances.mean()), "max": float(distances.max())}


def sizes_within(lengths: Array, budget: int) -> I32_2D:
    """Each face's log sizes, at the greatest one density whose texels fit."""
    if len(lengths) > budget:
        side = 2 ** math.ceil(math.log2(len(lengths)) / 2)
        raise PolykilnError(f"its {len(lengths):,} faces need a texel each. Use a texture size of {side} or more.")
    logs = np.log2(np.maximum(lengths.astype(np.float64) / (lengths.max() or 1), 1e-30))

    def sizes_at(density: float) -> I32_2D:
        return np.asarray(np.floor(logs + density).clip(0, _MOST_LOG_SIZE), np.int32)

    low, high = 0.0, _MOST_LOG_SIZE + 1.0
    while high - low > 1e-3:
        middle = (low + high) / 2
        low, high = (middle, high) if starts_of(sizes_at(middle))[-1] <= budget else (low, middle)
    return sizes_at(low)
