"""Grows many stock plants at once. Half of that work holds the GIL, so each tree gets a process."""

import contextlib
import itertools
import sys
from collections.abc import Iterable

from polykiln.core.parallel import parallel_map, thread_count, using_threads
from polykiln.core.processes import start_worker
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.plant.stock import FIGURES, is_in_stock, stock_plant

Seedling = tuple[str, int]  # a species and a seed
# A lower plant grows in less time than a process takes to start.
_LEAST_HEIGHT_APART = 2.0


def stock_plants(wanted: Iterable[Seedling], observer: Observer) -> dict[Seedling, bytes]:
    wanted = sorted(set(wanted), key=lambda each: (-FIGURES[each[0]].height, each))
    missing = [each for each in wanted if not is_in_stock(*each)]
    grown = dict(zip(missing, _grown(missing, observer), strict=True)) if missing else {}
    return {each: grown.get(each) or stock_plant(*each) for each in wanted}


def _grown(seedlings: list[Seedling], observer: Observer) -> list[bytes]:
    observer.announce("Growing the built-in plants. This happens once; later runs read them from the cache.")
    done, at_once = itertools.count(1), min(thread_count(), len(seedlings))
    with observer.task("growing plants") as progress:

        def grow(seedling: Seedling) -> bytes:
            is_apart = at_once > 1 and FIGURES[seedling[0]].height > _LEAST_HEIGHT_APART
            # Where a process fails, the plant is grown here, which shows the cause.
            model = (is_apart and _grown_apart(seedling, -(-thread_count() // at_once))) or stock_plant(*seedling)
            progress(next(done) / len(seedlings))
            return model

        return parallel_map(grow, seedlings)


def _grown_apart(seedling: Seedling, threads: int) -> bytes | None:
    with contextlib.suppress(OSError), start_worker(__name__, *map(str, (*seedling, threads))) as worker:
        try:
            model, _ = worker.communicate()
        finally:
            worker.kill()
        return None if worker.returncode else model
    return None


if __name__ == "__main__":
    with using_threads(int(sys.argv[3])):
        sys.stdout.buffer.write(stock_plant(sys.argv[1], int(sys.argv[2])))
