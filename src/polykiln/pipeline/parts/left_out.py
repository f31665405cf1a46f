"""The parts that a build leaves out: those that `--without` names, and those that are tagged for other targets."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from polykiln.core.errors import PolykilnError
from polykiln.core.scene import Scene
from polykiln.pipeline.collision_names import owners_of
from polykiln.pipeline.fingerprints import key_of
from polykiln.pipeline.jobs import Job
from polykiln.pipeline.names import listed
from polykiln.pipeline.stages import Stages
from polykiln.pipeline.values import did_you_mean

TARGETS_KEY = "polykiln_targets"


@dataclass(frozen=True)
class Entry:
    """What decides whether a node is left out."""

    name: str
    parent: int | None
    has_mesh: bool
    tags: tuple[object, ...]  # the node's and its mesh's, as the file has them


class Selection:
    """A model without the meshes that are left out. Their nodes stay, so that a rig is whole."""

    def __init__(self, job: Job, stages: Stages, content_key: str) -> None:
        model, options, tags = job.model, job.options, job.tags
        self._model = model
        self._unused: list[Scene] = []  # so that a build reads its source once
        self.nodes: tuple[int, ...] = ()  # all that a cache key needs to know of the names and the tags

        def read_entries() -> tuple[Entry, ...]:
            with stages.running("read"):
                self._unused.append(model.read(up=options.up, unit=options.unit))
            return entries_of(self._unused[0])

        if options.without or tags:
            entries = stages.pull("nodes", key_of("nodes", content_key, options.up, options.unit), read_entries)
            patterns = [each for each in options.without or () if not job.is_in_library or _matching(entries, each)]
            self.nodes = left_out(entries, patterns, tags)

    def read(self, *, up: str | None, unit: str | None) -> Scene:
        scene = self._unused.pop() if self._unused else self._model.read(up=up, unit=unit)
        nodes = list(scene.nodes)
        for index in self.nodes:
            nodes[index] = replace(nodes[index], mesh=None, lods=(), skeleton=None)
        return replace(scene, nodes=tuple(nodes))

    def peek(self, *, up: str | None, unit: str | None) -> Scene:
        """As `read`, which then has nothing left to do."""
        self._unused[:] = [self.read(up=up, unit=unit)]
        return self._unused[0]

    def release(self) -> None:
        self._unused.clear()


def entries_of(scene: Scene) -> tuple[Entry, ...]:
    entries = []
    for node in scene.nodes:
        mesh = None if node.mesh is None else scene.meshes[node.mesh]
        extras = [each for each in (node.extras, mesh and mesh.extras) if isinstance(each, dict)]
        tags = tuple(each[TARGETS_KEY] for each in extras if TARGETS_KEY in each)
        entries.append(Entry(node.name or (mesh.name if mesh else ""), node.parent, mesh is not None, tags))
    return tuple(entries)


def left_out(entries: Sequence[Entry], patterns: Sequence[str], tags: Sequence[str]) -> tuple[int, ...]:
    """The nodes whose meshes go. With no `tags`, the source's own count for nothing."""
    gone = {index for pattern in patterns for index in _named(entries, pattern)}
    if wanted := {tag.casefold() for tag in tags}:
        gone |= {index for index, entry in enumerate(entries) if not _is_for(entry, wanted)}
    _add_descendants(entries, gone)
    orphaned = {entries[index].name for index in gone} - {e.name for at, e in enumerate(entries) if at not in gone}
    for index, entry in enumerate(entries):
        if orphaned & owners_of(entry.name):
            gone.add(index)
    _add_descendants(entries, gone)
    drawn = {index for index, entry in enumerate(entries) if entry.has_mesh}
    if drawn and drawn <= gone:
        causes = ["--without"] * bool(patterns) + [f"its {TARGETS_KEY} for {', '.join(tags)}"] * bool(tags)
        raise PolykilnError(f"every part is left out, by {' and '.join(causes)}. Keep at least one.")
    return tuple(sorted(drawn & gone))


def _matching(entries: Sequence[Entry], pattern: str) -> list[int]:
    names = (entry.name for entry in entries)
    return [at for at, name in enumerate(names) if name == pattern or fnmatchcase(name.lower(), pattern.lower())]


def _named(entries: Sequence[Entry], pattern: str) -> list[int]:
    if not (found := _matching(entries, pattern)):
        known = [entry.name for entry in entries if entry.has_mesh]
        hint = did_you_mean(pattern, (entry.name.lower() for entry in entries))
        raise PolykilnError(f"--without names {pattern!r}, but its parts are: {listed(known)}.{hint}")
    return found


def _is_for(entry: Entry, wanted: Collection[str]) -> bool:
    """A blank tag is none."""
    for tag in entry.tags:
        items = tag if isinstance(tag, list | tuple) else [tag]
        if not all(isinstance(item, str) for item in items):
            example = 'Write names, such as "desktop, console".'
            raise PolykilnError(f"the {TARGETS_KEY} of {entry.name or 'a node'} is not text. {example}")
        names = {name.strip().casefold() for item in items for name in str(item).split(",")} - {""}
        if names and names.isdisjoint(wanted):
            return False
    return True


def _add_descendants(entries: Sequence[Entry], chosen: set[int]) -> None:
    for index, entry in enumerate(entries):
        if entry.parent in chosen:
            chosen.add(index)
