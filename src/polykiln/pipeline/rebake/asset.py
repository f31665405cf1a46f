"""The order of a bake: read both models, pair their parts, bake each atlas, and dress the low poly."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.compiler.bake import Baked, source_maps
from polykiln.compiler.bake.source import triangle_areas
from polykiln.compiler.bake.stage import Baker
from polykiln.compiler.bake.texels import lay_out
from polykiln.core.arrays import Array
from polykiln.core.material import ALPHA_MODES, Material
from polykiln.formats.glb_writer import encode_glb
from polykiln.geometry.polygons import faces_by_id
from polykiln.pipeline.flatten import Frame
from polykiln.pipeline.high_poly import HighPoly
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.lengths import in_units
from polykiln.pipeline.loose_maps.composing import in_eight_bits
from polykiln.pipeline.loose_maps.layers import Alpha
from polykiln.pipeline.options.loose_maps import MAP_FORMATS
from polykiln.pipeline.options.maps import DEFAULT_TEXTURE_SIZE
from polykiln.pipeline.plan import plan_build
from polykiln.pipeline.rebake.accuracy import normal_error
from polykiln.pipeline.rebake.alignment import check_alignment
from polykiln.pipeline.rebake.loose_maps import LooseFiles
from polykiln.pipeline.rebake.low_poly import LowPoly, prepare_low
from polykiln.pipeline.rebake.matching import Matched
from polykiln.pipeline.rebake.options import BakeOptions
from polykiln.pipeline.rebake.reading import BakeModel
from polykiln.pipeline.rebake.texture_sets import plan_texture_sets
from polykiln.pipeline.rebake.wearing import with_maps, worn_scene
from polykiln.pipeline.source import prepare_source
from polykiln.pipeline.stages import Stages
from polykiln.pipeline.transforms import transformed

# Holes in a scan, and the hidden ends of parts, cost a few rays. More suggest that the two models differ.
_ORDINARY_MISSED_SHARE = 0.25
# A LOW that is somewhat denser than HIGH may be a retopology that takes over its textures.
_SWAPPED_RATIO = 8


def bake_asset(
    high_path: Path, low_path: Path, options: BakeOptions, stages: Stages, check_names: Callable[[Iterable[str]], None]
) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The files, the GLB first, and what the report says of them. `check_names` is asked before the long work."""
    shared = options.shared
    with blaming(low_path), stages.running("read", "LOW"):
        low = prepare_low(BakeModel(low_path, "low", high_path).read(up=shared.up, unit=shared.unit))
    with blaming(high_path):
        model = BakeModel(high_path, "high", low_path)
        high = HighPoly(
            prepare_source(model, high_path.stem, replace(shared, static=True), stages), stages, shared.id_by
        )
        high.start()
    with blaming(low_path):
        frames = high.source.layout.frame, low.flat.layout.frame
        check_alignment(high.source.mesh, high.bvh, frames[0], low.mesh, frames[1])
        with stages.running("match"):
            bake = _Bake(high, low, options, low_path.stem)
    check_names(name for names in bake.loose.names for name in names.values())
    with blaming(high_path):
        return bake.run(stages)


class _Bake:
    def __init__(self, high: HighPoly, low: LowPoly, options: BakeOptions, name: str) -> None:
        self._high, self._low, self._options, self._name = high, low, options, name
        source, self._frame = high.for_baking, high.source.layout.frame
        self._target = transformed(low.mesh, self._frame.working_from_scene @ low.flat.layout.frame.scene_from_working)
        self._matched, count = Matched(high, self._target, low.names), len(self._target.faces)
        self._sets = plan_texture_sets(self._target, low.flat.materials, self._matched.gaps, options.udim)
        varying = source_maps(source.mesh, source.materials)
        maps = plan_build(options.shared, triangles=0, wears_own=False, source_maps=varying).maps
        self._size = options.shared.texture_size or DEFAULT_TEXTURE_SIZE
        mode = max((material.alpha_mode for material in source.used_materials), key=ALPHA_MODES.index)
        self.loose = LooseFiles(name, self._sets, maps, Alpha(mode), options.loose)
        self._maps = self.loose.maps
        self._warnings = [
            *(f"HIGH: {warning}" for warning in high.source.warnings),
            *(f"LOW: {warning}" for warning in low.warnings),
            *self._matched.warnings,
            *self._sets.warnings,
        ]
        if count > _SWAPPED_RATIO * len(source.mesh.faces):
            self._warnings.append(
                f"LOW has {count:,} triangles and HIGH only {len(source.mesh.faces):,}. Are they swapped? "
                "The high poly comes first."
            )

    def run(self, stages: Stages) -> tuple[dict[str, bytes], dict[str, Any]]:
        with stages.running("match", "rays"):
            baker = self._baker()
        sets, source = self._sets, self._high.for_baking
        described, worn, unfinished = [], [], dict[int, Baked]()
        for index, faces in faces_by_id(sets.placed.material_ids):
            atlas = sets.atlases[index]
            label = f"{index + 1} of {len(sets.atlases)}" * (len(sets.atlases) > 1)
            with stages.running("bake", label) as progress:
                baked = baker.bake(lay_out(sets.placed, index, self._size), progress)
            with stages.running("encode", label):
                # These wait for a range that all atlases share, or they would not meet at the borders between them.
                fitted = {name: baked.maps.pop(name) for name in baker.fitted_maps}
                unfinished[index] = replace(baked, maps=fitted)
                self.loose.add(index, baked.maps)
                worn.append(with_maps(self._material(index, faces), baked, atlas, source.used_materials))
            with stages.running("measure", label):
                described.append(self._describe(index, faces, baked, baker))
            del baked
        ranges = dict(unfinished[0].ranges)
        with stages.running("write"):
            for name in baker.fitted_maps:
                ranges[name] = max((each.ranges[name] for each in unfinished.values()), key=np.max)
            for index, each in unfinished.items():
                stored = {name: baker.stored(name, each.maps.pop(name), ranges[name]) for name in baker.fitted_maps}
                self.loose.add(index, stored)
                self._warnings += each.warnings
            files = {f"{self._name}.glb": self._glb(worn), **self.loose.files()}
        with stages.running("measure"):
            distance = self._high.distance_to(self._target)
        return files, {
            "high_triangles": len(source.mesh.faces),
            "low_triangles": len(self._low.flat.mesh.faces),
            "diagonal": self._frame.diagonal,
            "surface_distance": in_units(distance, self._frame.diagonal),
            "pairs": self._matched.describe(),
            "atlases": described,
            "ranges": {name: _in_metres(name, ends, self._frame) for name, ends in ranges.items()},
            "id_colors": source.id_palette.legend if "id" in self._maps else None,
            "warnings": list(dict.fromkeys(self._warnings)),
        }

    def _baker(self) -> Baker:
        source, sets, shared = self._high.for_baking, self._sets, self._options.shared
        dtype = MAP_FORMATS[self._options.loose.map_format].dtype
        return Baker(
            source,
            sets.placed,
            size=self._size,
            maps=self._maps,
            device=shared.device,
            occlusion_rays=shared.occlusion_rays,
            atlases=len(sets.atlases),
            dtype=np.dtype(dtype).type if dtype else None,
            make_matcher=lambda tracing: self._matched.matcher(sets.placed_faces, tracing),
        )

    def _material(self, index: int, placed_faces: Array) -> Material:
        """The artist's own, under the atlas's name."""
        atlas, face = self._sets.atlases[index], self._sets.placed_faces[placed_faces[0]]
        name = ".".join(filter(None, (self._sets.names[atlas.texture_set], str(atlas.tile or ""))))
        return replace(self._low.flat.materials[int(self._target.material_ids[face])], name=name)

    def _describe(self, index: int, placed_faces: Array, baked: Baked, baker: Baker) -> dict[str, Any]:
        sets, atlas = self._sets, self._sets.atlases[index]
        name, uvs = sets.names[atlas.texture_set], self._target.uv_sets[0]
        own = sets.face_atlases == index
        uv_area = float(triangle_areas(uvs.values[uvs.rows(self._target.faces)[own]].astype(np.float64)).sum())
        if baked.missed_share > _ORDINARY_MISSED_SHARE:
            self._warnings.append(
                f"{baked.missed_share:.0%} of the rays of {name or 'LOW'} found nothing, and show HIGH's closest "
                "point. Is LOW inside out, or part of HIGH missing?"
            )
        normals = baked.maps.get("normal")
        error = None
        if normals is not None:
            error = normal_error(baker.matcher, sets.placed, placed_faces, in_eight_bits("normal", normals))
        return {
            "material": name,
            "tile": atlas.tile,
            "size": self._size,
            "triangles": int(own.sum()),
            "used_share": baked.used_share,
            "stacked_share": max(1 - baked.used_share / max(uv_area, 1e-12), 0.0),
            "missed_rays": baked.missed_share,
            "normal_error_deg": error,
            "device": baked.device,
            "maps": self.loose.names[index],
        }

    def _glb(self, worn: Sequence[Material]) -> bytes:
        colors = self._low.flat.mesh.colors
        would_tint = "color" in self._maps and colors is not None and bool((colors.values != 1).any())
        if would_tint:
            self._warnings.append("The GLB leaves out LOW's vertex colours, which would tint the colour map.")
        return encode_glb(worn_scene(self._low, self._sets, worn, keeps_colors=not would_tint), reorder=False).data


def _in_metres(name: str, ends: Any, frame: Frame) -> Any:
    """The values that black and white stand for."""
    scale = {"curvature": 1 / frame.diagonal, "emissive": 1.0}.get(name, frame.diagonal)
    return (np.array(ends) * scale + (frame.center if name == "position" else 0)).tolist()
