"""The second step of a bake: what the source holds at the points that a batch of samples matched."""

import math
from dataclasses import dataclass

import numpy as np

from polykiln.compiler.bake.hemisphere import Sampling, make_probes
from polykiln.compiler.bake.matching import Matcher
from polykiln.compiler.bake.tangent_space import Frames, to_tangent_space
from polykiln.compiler.bake.texels import Layout, Samples
from polykiln.compiler.bake.tracing import RAY_COUNT, CpuTracing
from polykiln.core.arrays import BOOL_1D, F32_2D, Array

# A closest point that faces away by more than 120 degrees is a sheet seen from behind.
_FACING_AWAY = 0.5
# Curvature is measured over a circle of this radius, in texels.
_CURVATURE_RADIUS = 1.5


@dataclass(frozen=True)
class Setup:
    """What every batch of one bake shares."""

    matcher: Matcher
    layout: Layout
    frames: Frames | None
    sampling: Sampling


class Surface:
    """Each value is worked out at most once, since several maps may need it."""

    def __init__(self, setup: Setup, samples: Samples) -> None:
        self.setup, self.samples = setup, samples
        self.source = setup.matcher.source
        self.matches = setup.matcher.match(samples.faces, samples.barycentrics)
        self.points = self.matches.faces, self.matches.barycentrics
        self.texel_areas = setup.layout.texel_areas.take(samples.faces)
        self.needs_no_rays: BOOL_1D | None = None
        # Not `functools.cached_property`, which in Python 3.11 takes one lock for all instances.
        self._known: dict[str, F32_2D] = {}

    def value(self, name: str) -> F32_2D:
        """The result of the method of that name, as rows."""
        if name not in self._known:
            values = getattr(self, name)()
            self._known[name] = values[:, None] if values.ndim == 1 else values
        return self._known[name]

    def positions(self) -> Array:
        return self.source.shader.positions(*self.points)

    def heights(self) -> Array:
        return self.matches.heights

    def normals(self) -> Array:
        return self._facing_out(self.source.shader.normals(*self.points))

    def tangent_normals(self) -> Array:
        return self.in_tangent_space(self.value("normals"))

    def in_tangent_space(self, directions: F32_2D) -> F32_2D:
        assert self.setup.frames is not None
        return to_tangent_space(self.setup.frames, self.samples, directions)

    def vertex_normals(self) -> Array:
        return self._facing_out(self.source.shader.vertex_normals(*self.points))

    def base_color(self) -> Array:
        return self.source.shader.base_color(*self.points)

    def roughness_metallic(self) -> Array:
        return self.source.shader.roughness_metallic(*self.points)

    def emissive(self) -> Array:
        return self.source.shader.emissive(*self.points)

    def painted_occlusion(self) -> Array:
        """The source's own occlusion, and how much of the texel has one."""
        share = self._has_painted_occlusion().astype(np.float32)
        return np.stack([self.source.shader.occlusion(*self.points) * share, share], axis=1)

    def unpainted_openness(self) -> Array:
        """First whether the point lacks an occlusion texture, and last, if it does, the open share of the sky."""
        is_painted = self._has_painted_occlusion()
        values = self._gather(self.value("vertex_normals"), distances=False, skipped=is_painted)
        values[:, 0] = ~is_painted
        return values

    def _has_painted_occlusion(self) -> BOOL_1D:
        shader = self.source.shader
        painted = np.array([bool(shader.texture(material, "occlusion")) for material in shader.materials])
        return painted.take(self.source.mesh.material_ids.take(self.matches.faces))

    def openness(self) -> Array:
        """The mean open direction, and the open share of the sky."""
        return self._gather(self.value("vertex_normals"), distances=False)

    def depths(self) -> Array:
        """In the last column, the mean distance through the source."""
        return self._gather(-self.value("vertex_normals"), distances=True)

    def curvatures(self) -> Array:
        """Mean curvature, from rays to three sides. They cross hard edges and UV seams, which texels would not."""
        rays, radius = self.matches.rays, _CURVATURE_RADIUS * np.sqrt(self.texel_areas)[:, None]
        direction = np.ascontiguousarray(rays[:, 4:7])
        right = np.cross(direction, np.eye(3, dtype=np.float32)[np.abs(direction).argmin(axis=1)])
        right /= np.sqrt(np.vecdot(right, right) + 1e-30)[:, None]
        up = np.cross(direction, right)
        turned, moved = np.zeros(len(rays), np.float32), np.full(len(rays), 1e-20, np.float32)
        for angle in (0.0, math.tau / 3, -math.tau / 3):
            beside = rays.copy()
            beside[:, :3] += (right * math.cos(angle) + up * math.sin(angle) - direction) * radius
            beside[:, 3:4] += radius
            beside[:, 7:8] += 2 * radius
            found = self.setup.matcher.follow(self.samples.faces, beside)
            step = self.source.shader.positions(found.faces, found.barycentrics) - self.value("positions")
            step[found.missed] = 0
            turned += np.vecdot(
                self.source.shader.normals(found.faces, found.barycentrics) - self.value("normals"), step
            )
            moved += np.vecdot(step, step)
        return turned / np.maximum(moved, radius[:, 0] ** 2)

    def _facing_out(self, normals: F32_2D) -> F32_2D:
        missed = self.matches.missed
        if len(missed):
            normals[missed[np.vecdot(normals[missed], self.matches.rays[missed, 4:7]) > _FACING_AWAY]] *= -1
        return normals

    def _gather(self, normals: F32_2D, *, distances: bool, skipped: BOOL_1D | None = None) -> F32_2D:
        probes = make_probes(self.source.mesh, self.samples, *self.points, normals, self.setup.sampling.rays_per_texel)
        for idle in (self.needs_no_rays, skipped):
            if idle is not None:
                probes[idle, RAY_COUNT] = 0
        scenes = self.source.surroundings.of(self.matches.faces, for_shadows=not distances)
        if not scenes:
            return self.setup.matcher.tracing.gather(probes, distances=distances)
        values = np.empty((len(probes), 4), np.float32)
        for chosen, scene in scenes:
            values[chosen] = CpuTracing(scene).gather(probes[chosen], distances=distances)
        return values
