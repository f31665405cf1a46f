"""A model's clips, by the names and numbers that users give them."""

from polykiln.core.errors import PolykilnError
from polykiln.core.scene import Scene
from polykiln.pipeline import values
from polykiln.pipeline.names import listed


def clip_names(scene: Scene) -> list[str]:
    return [clip.name or str(number) for number, clip in enumerate(scene.rig.clips if scene.rig else ())]


def find_clip(scene: Scene, wanted: str | None) -> int | None:
    """A name comes before a number, and before `none`."""
    names = clip_names(scene)
    if wanted in names:
        return names.index(wanted)
    if wanted is None or wanted == "none":
        return None
    if wanted in (numbers := list(map(str, range(len(names))))):
        return numbers.index(wanted)
    hint = values.did_you_mean(wanted, names) or f" It has {listed(names) or 'none'}."
    raise PolykilnError(f"it has no clip {wanted}.{hint}")


def has_clip(scene: Scene, wanted: str | None) -> bool:
    try:
        find_clip(scene, wanted)
    except PolykilnError:
        return False
    return True
