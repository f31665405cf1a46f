"""What to say of a byte budget that nothing fits."""

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.delivery import Delivered
from polykiln.pipeline.finished import Finished
from polykiln.pipeline.options import Options


def beyond_reduction(finished: Finished) -> str:
    """What else takes bytes, however few the triangles and texels."""
    rig = finished.scene.rig
    if rig and rig.clips and finished.asked.max_bytes and finished.asked.formats != ("obj",):
        return " That includes its clips, which --static drops."
    return ""


def too_small(options: Options, least: Delivered, level: int, hint: str = "") -> PolykilnError:
    needs = {
        "--max-bytes": (options.max_bytes, least.glb.levels[level].bytes if level else least.byte_count),
        "--max-gpu-bytes": (options.max_gpu_bytes, least.gpu_bytes[level] if level else sum(least.gpu_bytes)),
    }
    short = [
        f"{flag} {','.join(map(str, [*limits[:level], need, *limits[level + 1 :]]))}"
        for flag, (limits, need) in needs.items()
        if limits and level < len(limits) and need > limits[level]
    ]
    return PolykilnError(
        f"{f'LOD{level}' if level else 'it'} cannot fit that budget, even with {least.glb.levels[level].triangles:,} "
        f"triangles and the smallest maps. The least that would do is {' with '.join(short)}.{hint}"
    )
