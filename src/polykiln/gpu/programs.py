"""WGSL files joined into one module, whose resources are bound by name."""

import functools
import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import wgpu

from polykiln.gpu.context import Gpu
from polykiln.gpu.lavapipe import STORED, for_lavapipe
from polykiln.gpu.limits import LARGEST_UNIFORM, MOST_STORAGE_BUFFERS, MOST_UNIFORMS
from polykiln.gpu.structs import Struct

Part = Path | Struct | Mapping[str, float]

# At the start of a line, and with no attributes: the numbers are given here, so that files combine freely.
_RESOURCE = re.compile(r"^var(?:<(uniform|storage)(?:, (read|read_write))?>)? (\w+): ([^;]+);", re.MULTILINE)
_SAMPLE_TYPES = {"f32": "float", "u32": "uint", "i32": "sint"}


class Program:
    """One that `draws` has vertex and fragment entry points."""

    def __init__(self, gpu: Gpu, text: str, draws: bool) -> None:
        self._device, numbers = gpu.device, itertools.count()
        self._uniforms: list[str] = []
        if gpu.is_software:  # which binds uniforms as storage, and so cannot hold either kind to a GPU's limits
            declared = _RESOURCE.findall(text)
            for kind, most in (("storage", MOST_STORAGE_BUFFERS), ("uniform", MOST_UNIFORMS)):
                assert sum(space == kind for space, *_ in declared) <= most, f"the limit is {most}"
            self._uniforms = [name for space, _, name, _ in declared if space == "uniform"]
            text = for_lavapipe(text, draws=draws)
        resources = _RESOURCE.findall(text)
        self._names = [name.removeprefix(STORED) for _, _, name, _ in resources]
        code = _RESOURCE.sub(lambda found: f"@group(0) @binding({next(numbers)}) {found[0]}", text)
        self.module = self._device.create_shader_module(code=code)
        entries = [
            {"binding": number, "visibility": _visibility(access, draws)} | _binding_type(space, access, kind)
            for number, (space, access, _, kind) in enumerate(resources)
        ]
        self._group_layout = self._device.create_bind_group_layout(entries=entries)
        self.layout = self._device.create_pipeline_layout(bind_group_layouts=[self._group_layout])
        self._pipeline = functools.cache(self._compute_pipeline)

    def bind(self, **resources: Any) -> Any:
        """Buffers, texture views and samplers. Those that it does not declare are ignored."""
        for name in self._uniforms:
            assert _may_be_uniform(resources[name]), f"no GPU would take {name} as a uniform"
        entries = [{"binding": number, "resource": resources[name]} for number, name in enumerate(self._names)]
        return self._device.create_bind_group(layout=self._group_layout, entries=entries)

    def dispatch(self, work: Any, entry_point: str, bound: Any, *groups: int) -> None:
        """Into the compute pass `work`."""
        self.select(work, entry_point, bound)
        work.dispatch_workgroups(*groups)

    def prepare(self, *entry_points: str) -> None:
        """Compiles those that a first frame may not run, so that no later frame waits for them."""
        for entry_point in entry_points:
            self._pipeline(entry_point)

    def select(self, work: Any, entry_point: str, bound: Any) -> None:
        work.set_pipeline(self._pipeline(entry_point))
        work.set_bind_group(0, bound)

    def _compute_pipeline(self, entry_point: str) -> Any:
        stage = {"module": self.module, "entry_point": entry_point}
        return self._device.create_compute_pipeline(layout=self.layout, compute=stage)


_PROGRAMS: dict[tuple[Gpu, str, bool], Program] = {}


def program_of(gpu: Gpu, *parts: Part, draws: bool = False) -> Program:
    """Its parts are files, structs, or constants by name, and may be named twice. Each program is compiled once."""
    key = gpu, "\n".join(dict.fromkeys(map(_text_of, parts))), draws
    if key not in _PROGRAMS:
        _PROGRAMS[key] = Program(*key)
    return _PROGRAMS[key]


def groups_for(count: int, size: int) -> int:
    return -(-count // size)


def _may_be_uniform(resource: Any) -> bool:
    buffer, size = (resource["buffer"], resource["size"]) if isinstance(resource, dict) else (resource, resource.size)
    return bool(buffer.usage & wgpu.BufferUsage.UNIFORM and size <= LARGEST_UNIFORM)


def _text_of(part: Part) -> str:
    if isinstance(part, Mapping):
        return "\n".join(f"const {name} = {str(value).lower()};" for name, value in part.items())
    return part.read_text(encoding="utf-8") if isinstance(part, Path) else part.wgsl


def _visibility(access: str, draws: bool) -> int:
    stage = wgpu.ShaderStage
    return int(stage.FRAGMENT | (0 if access == "read_write" else stage.VERTEX) if draws else stage.COMPUTE)


def _binding_type(space: str, access: str, kind: str) -> dict[str, Any]:
    if space:
        is_read_only = space == "storage" and access != "read_write"
        return {"buffer": {"type": "read-only-storage" if is_read_only else space}}
    if kind.startswith("sampler"):
        return {"sampler": {"type": "comparison" if kind == "sampler_comparison" else "filtering"}}
    base, _, arguments = kind.rstrip(">").partition("<")
    dimension = base[re.search(r"\dd|cube", base).start() :].replace("_", "-")  # type: ignore[union-attr]
    if "storage" in base:
        return {
            "storage_texture": {"access": "write-only", "format": arguments.split(",")[0], "view_dimension": dimension}
        }
    sample_type = "depth" if "depth" in base else _SAMPLE_TYPES[arguments]
    return {
        "texture": {"sample_type": sample_type, "view_dimension": dimension, "multisampled": "multisampled" in base}
    }
