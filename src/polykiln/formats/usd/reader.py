"""A USD stage to the draft of a `Scene`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pxr import Usd, UsdGeom, UsdLux, UsdShade, UsdSkel

from polykiln.core.arrays import F64_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.rig import Channel, Clip, Rig, Skeleton
from polykiln.core.scene import Node, Scene
from polykiln.formats.checks import check_indices, check_node_count, damaged, quoted
from polykiln.formats.native import Draft
from polykiln.formats.units import our_space_from
from polykiln.formats.usd.dressing import Dresser
from polykiln.formats.usd.layers import Layers, usd_faults
from polykiln.formats.usd.meshes import array_of
from polykiln.formats.usd.rig import matrices_of, morph_weights, read_morphs, read_skin, transform_channels

_CHILDREN = Usd.TraverseInstanceProxies()
# A turn of over half a circle between two samples would be lost, so every frame is sampled too, up to this many.
_MOST_FRAMES = 10_000


class _Visit(NamedTuple):
    prim: Any
    parent: int | None
    instancers: tuple[Any, ...] = ()  # the paths of those that led here


@usd_faults()
def draft_usd(path: Path) -> Draft:
    return _StageReader(Layers(path)).read()


class _StageReader:
    def __init__(self, layers: Layers) -> None:
        self._layers = layers
        self._warnings = layers.files.warnings
        self._stage = stage = layers.stage()
        self._start = stage.GetStartTimeCode() if stage.HasAuthoredTimeCodeRange() else 0.0
        self._time = Usd.TimeCode(self._start)
        if not 0 < (unit := UsdGeom.GetStageMetersPerUnit(stage)) < math.inf:
            raise damaged(f"its metersPerUnit is {unit}")
        self._scene_from_stage = our_space_from("z" if UsdGeom.GetStageUpAxis(stage) == "Z" else "y", unit)
        self._nodes: list[Node] = []
        self._dresser = Dresser(layers, self._time)
        self._meshes = self._dresser.meshes
        self._skel_cache = UsdSkel.Cache()
        self._joints: dict[object, list[int]] = {}
        self._bound: list[tuple[int, Any, Any]] = []  # a node, its prim and its skeleton
        self._skeletons: list[Skeleton] = []
        self._channels: list[Channel] = []

    def read(self) -> Draft:
        self._walk([_Visit(prim, None) for prim in self._stage.GetPseudoRoot().GetFilteredChildren(_CHILDREN)])
        for number, prim, skeleton in self._bound:
            if skeleton.GetPath() in self._joints:
                self._bind(number, prim, skeleton)
        clips = (Clip(self._layers.files.model.stem, tuple(self._channels)),) if self._channels else ()
        rig = Rig(tuple(self._skeletons), clips) if self._skeletons or clips else None
        if not self._meshes and not clips and self._warnings:
            raise PolykilnError(f"it holds no meshes. {self._warnings[0]}")
        scene = Scene(tuple(self._nodes), tuple(self._meshes), rig=rig, warnings=tuple(dict.fromkeys(self._warnings)))
        return Draft(scene, self._dresser.palette.plans, self._dresser.packed)

    def _walk(self, visits: list[_Visit]) -> None:
        pending = visits[::-1]
        while pending:
            prim, parent, instancers = visit = pending.pop()
            if not self._is_shown(prim):
                continue
            children = [] if prim.IsA(UsdGeom.PointInstancer) else prim.GetFilteredChildren(_CHILDREN)
            children = [child for child in children if not _is_look(child)]
            if not children and not prim.IsA(UsdGeom.Xformable):
                continue
            number = self._add_prim(prim, parent, may_move=not instancers)
            if prim.IsA(UsdGeom.Mesh):
                self._nodes[number] = replace(self._nodes[number], mesh=self._dresser.number_of(prim))
                if not instancers and (skeleton := UsdSkel.BindingAPI(prim).GetInheritedSkeleton()):
                    self._bound.append((number, prim, skeleton))
            elif prim.IsA(UsdGeom.PointInstancer):
                self._add_instances(visit, number)
            elif prim.IsA(UsdSkel.Root):
                self._skel_cache.Populate(UsdSkel.Root(prim), _CHILDREN)
            elif prim.IsA(UsdSkel.Skeleton) and not instancers:
                self._add_joints(prim, number)
            elif prim.IsA(UsdGeom.Gprim) or prim.IsA(UsdGeom.Camera) or prim.HasAPI(UsdLux.LightAPI):
                self._warnings.append(f"Prims of the type {quoted(prim.GetTypeName())} were left out.")
            pending += [_Visit(child, number, instancers) for child in reversed(children)]

    def _is_shown(self, prim: Any) -> bool:
        if not (imageable := UsdGeom.Imageable(prim)) or prim.IsA(UsdSkel.Skeleton):  # riggers hide their bones
            return True
        is_hidden = imageable.GetVisibilityAttr().Get(self._time) == "invisible"
        if is_hidden or imageable.GetPurposeAttr().Get() in ("proxy", "guide"):
            self._warnings.append("Invisible prims, proxies and guides were left out.")
            return False
        return True

    def _add(self, node: Node) -> int:
        check_node_count(len(self._nodes) + 1)
        self._nodes.append(node)
        return len(self._nodes) - 1

    def _add_prim(self, prim: Any, parent: int | None, *, may_move: bool) -> int:
        xformable = UsdGeom.Xformable(prim)
        if xformable and may_move and xformable.GetResetXformStack():
            parent = None

        def matrix_at(time: Any) -> F64_2D:
            matrix = matrices_of(xformable.GetLocalTransformation(time)) if xformable else np.eye(4)
            return self._scene_from_stage @ matrix if parent is None else matrix

        number = self._add(Node(prim.GetName(), parent, matrix_at(self._time), extras=_extras(prim, self._time)))
        if xformable and may_move and (keys := self._sampled(xformable.GetTimeSamples(), matrix_at)):
            self._channels += transform_channels(number, *keys)
        return number

    def _sampled(self, times: Sequence[float], value_at: Callable[[Any], Any]) -> tuple[Array, Array] | None:
        """Seconds from the stage's start, and the values then. None for what never changes."""
        if len(times) < 2 or not self._start < times[-1] < math.inf:
            return None
        frames = np.arange(self._start, times[-1]) if times[-1] - self._start <= _MOST_FRAMES else [self._start]
        codes = np.union1d(frames, np.maximum(times, self._start))
        values = np.array([value_at(Usd.TimeCode(code)) for code in codes.tolist()])
        seconds = (codes - self._start) / (abs(self._stage.GetTimeCodesPerSecond()) or 24)
        return (seconds.astype(np.float32), values) if (values != values[0]).any() else None

    def _add_instances(self, visit: _Visit, number: int) -> None:
        """Each prototype is read once, and its nodes are then copied."""
        instancer, path, time = UsdGeom.PointInstancer(visit.prim), visit.prim.GetPath(), self._time
        if path in visit.instancers:
            raise damaged("its point instancers form a cycle: one is its own prototype")
        prototypes = []
        for target in instancer.GetPrototypesRel().GetForwardedTargets():
            first = len(self._nodes)
            if prim := self._stage.GetPrimAtPath(target):
                self._walk([_Visit(prim, number, (*visit.instancers, path))])
            prototypes.append(self._nodes[first:])
            del self._nodes[first:]
        first, kinds = len(self._nodes), array_of(instancer.GetProtoIndicesAttr(), time)
        check_indices(kinds, len(prototypes), "prototype")
        check_node_count(first + np.array(list(map(len, prototypes)), np.int64)[kinds].sum())
        matrices = instancer.ComputeInstanceTransformsAtTime(
            time, time, instancer.ExcludeProtoXform, instancer.IgnoreMask
        )
        if len(matrices) != len(kinds):
            raise damaged(f"the point instancer {quoted(visit.prim.GetName())} lacks a position for some instance")
        shown = instancer.ComputeMaskAtTime(time) or [True] * len(kinds)
        for place, matrix in enumerate(matrices_of(matrices) if len(kinds) else ()):
            if shown[place] and (nodes := prototypes[kinds[place]]):
                shift, root = len(self._nodes) - first, nodes[0]
                matrix = matrix @ root.parent_from_node
                self._nodes.append(replace(root, name=f"{root.name}_{place}", parent_from_node=matrix))
                self._nodes += [replace(node, parent=(node.parent or 0) + shift) for node in nodes[1:]]

    def _add_joints(self, prim: Any, number: int) -> None:
        query = self._skel_cache.GetSkelQuery(UsdSkel.Skeleton(prim))
        animation = query.GetAnimQuery() if query else None
        rests = query and (
            query.ComputeJointLocalTransforms(self._time, True) or query.ComputeJointLocalTransforms(self._time)
        )
        if not rests:
            self._warnings.append(f"The skeleton {quoted(prim.GetName())} has no valid pose, and was left out.")
            return
        first, parents = len(self._nodes), query.GetTopology().GetParentIndices()
        joints = [
            self._add(Node(name.rpartition("/")[2], number if parent < 0 else first + parent, matrix))
            for name, parent, matrix in zip(query.GetJointOrder(), parents, matrices_of(rests), strict=True)
        ]
        self._joints[prim.GetPath()] = [*joints, number]
        times = animation.GetJointTransformTimeSamples() if animation else ()
        if keys := self._sampled(times, lambda time: matrices_of(query.ComputeJointLocalTransforms(time))):
            for place, joint in enumerate(joints):
                self._channels += transform_channels(joint, keys[0], keys[1][:, place])

    def _bind(self, number: int, prim: Any, skeleton: Any) -> None:
        node, skinning = self._nodes[number], self._skel_cache.GetSkinningQuery(prim)
        assert node.mesh is not None
        if not skinning:
            return
        mesh = self._meshes[node.mesh]
        morphs = list(read_morphs(prim, len(mesh.positions), self._time, self._warnings))
        if morphs and (animation := self._skel_cache.GetSkelQuery(skeleton).GetAnimQuery()):
            weights = morph_weights(animation, morphs, self._time)
            morphs = [replace(morph, default_weight=weight) for morph, weight in zip(morphs, weights, strict=True)]
            times = animation.GetBlendShapeWeightTimeSamples()
            if keys := self._sampled(times, lambda time: morph_weights(animation, morphs, time)):
                self._channels.append(Channel(number, "weights", keys[0], keys[1].astype(np.float32)))
        mesh = replace(mesh, morphs=tuple(morphs))
        if skinned := read_skin(skinning, skeleton, self._joints[skeleton.GetPath()], len(mesh.positions), self._time):
            mesh = replace(mesh, skin=skinned[0])
            self._nodes[number] = replace(node, skeleton=len(self._skeletons))
            self._skeletons.append(skinned[1])
        self._meshes[node.mesh] = mesh


def _is_look(prim: Any) -> bool:
    """Whether it describes other prims, and has no place of its own."""
    return any(map(prim.IsA, (UsdShade.NodeGraph, UsdShade.Shader, UsdGeom.Subset, UsdSkel.BlendShape)))


def _extras(prim: Any, time: Any) -> dict[str, object] | None:
    """The properties that the artist added. Blender puts its own among them."""
    extras: dict[str, object] = {}
    for attribute in prim.GetAuthoredPropertiesInNamespace("userProperties"):
        name = attribute.GetName().partition(":")[2]
        if isinstance(attribute, Usd.Attribute) and not name.startswith("blender:"):
            value = attribute.Get(time)
            if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
                extras[name] = value
    return extras or None
