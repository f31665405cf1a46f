"""The cores and memory that a batch may use, and the memory that an asset is likely to take."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from polykiln.core.parallel import thread_count
from polykiln.pipeline.jobs import Job
from polykiln.pipeline.library.planning import named_files
from polykiln.pipeline.model_names import is_field
from polykiln.pipeline.options.maps import DEFAULT_TEXTURE_SIZE

# The rest is for the batch itself, and for estimates that fall short.
USABLE_SHARE = 0.8

_WORKER_BYTES = 200e6
# Peak bytes for each byte of a file. A binary PLY spends 19 bytes on a triangle, and a build about 250.
_GROWTH = {".ply": 13, ".stl": 6, ".obj": 8, ".fbx": 25, ".usda": 8}
# Packed geometry and images.
_GROWTH_OF_OTHERS = 15
# A distance field's file says nothing of its size. At the default resolution it has a few million triangles.
_FIELD_BYTES = 750e6
_BYTES_PER_TEXEL, _BYTES_PER_TEXEL_OF_MAP = 8, 8
_USUAL_MAP_COUNT = 3
# The others' readers run in a process of their own, which takes as long as a small build.
_QUICK_TO_LIST = (".obj", ".ply", ".gltf")


def estimated_peak(jobs: Sequence[Job]) -> float:
    """In bytes, for one source's targets. It goes by the sizes of files, since reading them is the workers' job."""
    from polykiln.formats.reading import referenced_files

    files = {path for job in jobs for path in named_files(job)}
    files.update(*(referenced_files(path) for path in list(files) if path.suffix.lower() in _QUICK_TO_LIST))
    peak = _WORKER_BYTES + max(map(_bake_bytes, jobs))
    peak += _FIELD_BYTES * sum(map(is_field, files))
    for path in files:
        with contextlib.suppress(OSError, ValueError):
            peak += path.stat().st_size * _GROWTH.get(path.suffix.lower(), _GROWTH_OF_OTHERS)
    return peak


def _bake_bytes(job: Job) -> float:
    options = job.options
    side = options.texture_size or DEFAULT_TEXTURE_SIZE * (2 if options.texel_density else 1)
    maps = _USUAL_MAP_COUNT if options.maps is None else len(options.maps)
    return side**2 * (_BYTES_PER_TEXEL + _BYTES_PER_TEXEL_OF_MAP * maps) if maps else 0


def free_memory(system: Path = Path("/")) -> float:
    import psutil

    free = float(psutil.virtual_memory().available)
    for group in _control_groups(system, "memory"):
        for limit, usage, idle in (
            ("memory.max", "memory.current", "inactive_file"),
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ):
            with contextlib.suppress(OSError, ValueError):  # no such limit, or "max"
                most, used = (int((group / name).read_text()) for name in (limit, usage))
                counts = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
                # Cached files count as used, but give way.
                cached = sum(int(counts.get(name, 0)) for name in (idle, idle.replace("inactive", "active")))
                free = min(free, most - used + cached)
    return free


def usable_cores(system: Path = Path("/")) -> int:
    cores = thread_count()
    for group in _control_groups(system, "cpu"):
        for names in (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us")):
            with contextlib.suppress(OSError, ValueError):
                quota, period = (int(word) for name in names for word in (group / name).read_text().split())
                cores = min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores


def _control_groups(system: Path, controller: str) -> Iterator[Path]:
    """Linux's folders for this process's group and those above it, of either version."""
    with contextlib.suppress(OSError):
        for line in (system / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(name.lstrip("/"))
                yield from (system / "sys/fs/cgroup" / controllers / each for each in (group, *group.parents))
