"""From chunks to the root: each is coarsened with its rim pinned, then joined to its neighbours, and so on up."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from polykiln.compiler.cluster.frontier import Frontier
from polykiln.compiler.cluster.stage import Coarsened, Record, coarsen
from polykiln.compiler.cluster.vertices import Columns
from polykiln.core.arrays import F32_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Mesh
from polykiln.core.progress import Progress
from polykiln.formats.stream import StreamWriter, encode_page
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.stream.chunks import Chunks, chunk_name
from polykiln.pipeline.stream.queueing import few_at_a_time, in_order
from polykiln.pipeline.stream.spill import Spill

# Two halvings make room for four chunks in one. The goal is a little above that, or it would take a third.
_FAN_IN, _GOAL_SHARE = 4, 0.3
_NAME_BITS = 32
_SAMPLES = 30_000


@dataclass(frozen=True, eq=False)
class Task:
    """All that a worker needs, since it shares no disk."""

    number: int
    arrays: list[Array]  # those of the source's chunk, or of the frontiers to join
    is_source: bool
    is_last: bool
    pinned: F32_2D
    columns: Columns
    step: float

    def frontier(self) -> Frontier:
        make, width = (Frontier.of_source, 2) if self.is_source else (Frontier, 4)
        return Frontier.joined([make(*self.arrays[at : at + width]) for at in range(0, len(self.arrays), width)])


def perform(task: Task) -> Coarsened[bytes]:
    if not task.arrays or not len((frontier := task.frontier()).triangles):
        return Coarsened([], None)
    return coarsen(
        frontier,
        task.columns,
        functools.partial(encode_page, step=task.step),
        least_error=task.step / 2,
        first_name=task.number << _NAME_BITS,
        pinned=task.pinned,
        goal=None if task.is_last else int(_GOAL_SHARE * len(frontier.triangles)),
    )


Crew = Callable[[Iterable[Task]], Iterator[Coarsened[bytes]]]


@contextlib.contextmanager
def crew_at(scheduler: str | None, observer: Observer) -> Iterator[Crew]:
    if scheduler is None:
        yield functools.partial(few_at_a_time, perform)
        return
    from polykiln.pipeline.library.cluster import ClusterCrew

    with contextlib.closing(ClusterCrew(scheduler, observer)) as cluster:
        yield lambda tasks: in_order((cluster.call(perform, task) for task in tasks), cluster.room())


@dataclass
class Climbed:
    records: list[Record] = field(default_factory=list)
    handles: list[int] = field(default_factory=list)
    samples: list[F32_2D] = field(default_factory=list)  # of the source's vertices
    outline: Mesh | None = None  # the whole surface, within one chunk's size


def climb(chunks: Chunks, spill: Spill, writer: StreamWriter, crew: Crew, progress: Progress) -> Climbed:
    climbed, tiers = Climbed(), _tiers(chunks.count)
    numbers = {span: number for number, span in enumerate(span for tier in tiers for span in tier)}

    def task_for(span: range) -> Task:
        is_source, is_last = len(span) == 1, len(span) == chunks.count
        arrays = spill.take(chunk_name(span.start) if is_source else f"frontiers-{numbers[span]}")
        task = Task(
            numbers[span], arrays, is_source, is_last, chunks.rim.pinned(span), chunks.columns, chunks.grid.step
        )
        if is_source and arrays:
            climbed.samples.append(arrays[0][:: len(arrays[0]) * chunks.count // _SAMPLES + 1, :3].copy())
        if is_last and arrays:
            whole = task.frontier()
            climbed.outline = Mesh(positions=whole.vertices[:, :3].copy(), faces=whole.triangles)
        return task

    for tier, above in zip(tiers, [*tiers[1:], []], strict=True):
        for at, (span, result) in enumerate(zip(tier, crew(map(task_for, tier)), strict=True)):
            climbed.records += [record for record, _ in result.pages]
            climbed.handles += [writer.add(encoded) for _, encoded in result.pages]
            if left := result.left:
                name = f"frontiers-{numbers[above[at // _FAN_IN]]}"
                spill.add(name, left.vertices, left.triangles, left.traces, left.clusters)
            progress((numbers[span] + 1) / len(numbers))
    if not climbed.records:
        raise PolykilnError("no face has three different corners, so there is no surface. Export the model again.")
    return climbed


def _tiers(count: int) -> list[list[range]]:
    """The chunks that each task stands for."""
    widths = [1]
    while widths[-1] < count:
        widths.append(min(widths[-1] * _FAN_IN, count))
    return [[range(start, start + width) for start in range(0, count, width)] for width in widths]
