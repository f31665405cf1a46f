"""Builds the asset with several shares of the bytes for geometry, and keeps the one that measures best."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from polykiln.compiler.simplify import LocksForbidError
from polykiln.measure.appearance import Appearance, AppearanceError
from polykiln.pipeline.atlases import Page
from polykiln.pipeline.budget.fitting import Fitted, fit_images
from polykiln.pipeline.budget.guesses import most_triangles, texture_size_within, triangles_within
from polykiln.pipeline.budget.refusal import beyond_reduction, too_small
from polykiln.pipeline.delivery import Delivered, as_stored
from polykiln.pipeline.finished import Finished
from polykiln.pipeline.options import Options
from polykiln.pipeline.options.levels import MIN_TRIANGLES
from polykiln.pipeline.options.maps import MIN_TEXTURE_SIZE
from polykiln.pipeline.stages import Stages

# The first try gives this share of the bytes to all the levels' geometry.
_GEOMETRY_SHARE = 0.25
# The error is flat near its least, so long steps lose little, and a gain below this ends the search.
_STEP, _LEAST_GAIN, _MOST_STEPS = 1.7, 0.02, 4


@dataclass(frozen=True)
class _Trial:
    ceiling: int
    size: int
    finished: Finished
    delivered: Delivered
    error: AppearanceError

    @property
    def triangles(self) -> int:
        return self.delivered.glb.levels[0].triangles

    def describe(self) -> dict[str, Any]:
        sizes = {"bytes": self.delivered.byte_count, "gpu_bytes": sum(self.delivered.gpu_bytes)}
        return {"triangles": self.triangles, **sizes, **asdict(self.error), "error": self.error.combined}


def best_within_budget(
    finish: Callable[[Options], Finished], stages: Stages, options: Options
) -> tuple[Finished, Delivered, dict[str, Any]]:
    """Also what the report says of the search."""
    search = _Search(finish, stages, as_stored(options))
    best = search.within_error_bound() or _least_error(search)
    stages.attempt = ""
    used = {key: best.describe()[key] for key in ("bytes", "gpu_bytes")}
    return (
        best.finished,
        best.delivered,
        used | {"trials": search.trials, "chosen": search.trials.index(best.describe())},
    )


def _least_error(search: "_Search") -> _Trial:
    best = first = search.first_that_fits()
    for step in (_STEP, 1 / _STEP):
        for _ in range(_MOST_STEPS):
            trial, before = search.beside(best, step), best.error.combined
            if trial and trial.error.combined < before:
                best = trial
            if best.error.combined >= before * (1 - _LEAST_GAIN):
                break
        if best is not first:
            break
    whole = search.whole_source(best)
    return whole if whole and whole.error.combined < best.error.combined else best


class _Search:
    def __init__(self, finish: Callable[[Options], Finished], stages: Stages, options: Options) -> None:
        self._finish, self._stages, self._options = finish, stages, options
        self._fewest, self._most = MIN_TRIANGLES, most_triangles(options)
        self._first_size, self._tries = texture_size_within(options), 0
        self._appearance: Appearance | None = None
        self._lower = {level: self._triangles_in(level, 1.0) for level in range(1, _levels_listed(options))}
        self.trials: list[dict[str, Any]] = []

    def _triangles_in(self, level: int, share: float) -> int:
        return max(triangles_within(self._options, level, share), self._fewest)

    def within_error_bound(self) -> _Trial | None:
        """Such a bound settles the triangles, unless the bytes cannot pay for them."""
        if not (self._options.max_error or self._options.pixels):
            return None
        ceiling = self._triangles_in(0, 1.0)
        finished, fitted, size = self._fitted(ceiling, self._first_size)
        finest = finished.chain.levels[0]
        is_met = fitted.fits and finest.goal and finest.distance.max <= finest.goal.error
        return self._measured(ceiling, size, finished, fitted.delivered) if is_met else None

    def first_that_fits(self) -> _Trial:
        ceiling = self._triangles_in(0, _GEOMETRY_SHARE / (1 if self._options.lods == 1 else 2))
        size = self._first_size
        while True:
            finished, fitted, size = self._fitted(ceiling, size)
            if fitted.fits:
                return self._measured(max(ceiling, self._fewest), size, finished, fitted.delivered)
            if ceiling <= self._fewest and (size <= MIN_TEXTURE_SIZE or not _has_atlases(finished)):
                raise too_small(self._options, fitted.delivered, 0, beyond_reduction(finished))
            ceiling = min(ceiling, fitted.delivered.glb.levels[0].triangles) // 3
            size = max(size // 2, MIN_TEXTURE_SIZE)

    def beside(self, trial: _Trial, step: float) -> _Trial | None:
        """None where that many triangles do not fit, or would change nothing."""
        ceiling = max(min(round(min(trial.ceiling, trial.triangles) * step), self._most), self._fewest)
        is_whole = trial.finished.graph.plan.keeps_triangles
        if ceiling == trial.ceiling or (step > 1 and (is_whole or trial.triangles < trial.ceiling / _STEP)):
            return None
        # A source within the default budget keeps its triangles, and its own textures, for as long as they fit.
        if is_whole and trial.finished.graph.plan.look == "source" and trial.error.combined < 1:
            return None
        finished, fitted, size = self._fitted(ceiling, trial.size)
        return self._measured(ceiling, size, finished, fitted.delivered) if fitted.fits else None

    def whole_source(self, like: _Trial) -> _Trial | None:
        """With its own textures it may be far better than any bake, which steps toward it would not show."""
        whole = like.finished.graph.whole
        count = len(whole.faces)
        was_tried = like.finished.graph.plan.keeps_triangles or any(each["triangles"] >= count for each in self.trials)
        if was_tried or not whole.uv_sets or count > self._triangles_in(0, 1.0):
            return None
        finished, fitted, size = self._fitted(count, like.size)
        return self._measured(count, size, finished, fitted.delivered) if fitted.fits else None

    def _fitted(self, ceiling: int, size: int) -> tuple[Finished, Fitted, int]:
        """With the size of the bake, which may be smaller than was asked for."""
        while True:
            most, self._tries = max(ceiling, self._fewest), self._tries + 1
            self._stages.attempt = f"try {self._tries}, up to {most:,} triangles"
            try:
                finished = self._finish(self._options_for(most, size))
            except LocksForbidError as error:
                if error.least > self._most or error.least <= self._fewest:
                    raise
                self._fewest = error.least
                continue
            fitted = fit_images(finished)
            size = max((page.size for page in _pages(finished)), default=size)
            if fitted.wants_smaller_bake and size > MIN_TEXTURE_SIZE:
                size = max(size // 2, MIN_TEXTURE_SIZE)
            elif not (fitted.fits and self._shrank_lower_levels(fitted.delivered)):
                return finished, fitted, size

    def _options_for(self, ceiling: int, size: int) -> Options:
        options, counts = self._options, [ceiling]
        listed = options.triangles or ()
        for level in range(1, max(len(listed), len(self._lower) + 1)):
            # The user's counts keep their proportions. Those from bytes keep a level worth switching to.
            scaled = listed[level] * ceiling // listed[0] if level < len(listed) else counts[-1] * 3 // 4
            if (count := max(min(scaled, self._lower.get(level, scaled)), self._fewest)) < counts[-1]:
                counts.append(count)
        # A density is a ceiling too: it sizes the first bake, and gives way if that does not fit.
        if options.texel_density and size == self._first_size:
            return replace(options, triangles=tuple(counts))
        return replace(options, triangles=tuple(counts), texture_size=size, texel_density=None)

    def _shrank_lower_levels(self, delivered: Delivered) -> bool:
        """Whether any level was over its own budget, and now has fewer triangles."""
        options, shrank = self._options, False
        used = [level.bytes for level in delivered.glb.levels], delivered.gpu_bytes
        for limits, amounts in zip((options.max_bytes, options.max_gpu_bytes), used, strict=True):
            for level, (limit, amount) in enumerate(zip(limits or (), amounts, strict=False)):
                if level and amount > limit:
                    if self._lower[level] <= self._fewest:
                        raise too_small(options, delivered, level)
                    triangles = min(self._lower[level], delivered.glb.levels[level].triangles)
                    self._lower[level], shrank = max(int(0.96 * triangles * limit / amount), self._fewest), True
        return shrank

    def _measured(self, ceiling: int, size: int, finished: Finished, delivered: Delivered) -> _Trial:
        graph = finished.graph
        with graph.stages.running("measure"):
            self._appearance = self._appearance or Appearance(graph.whole, graph.source.materials)
            error = self._appearance.error_of(finished.meshes[0], delivered.materials)
        trial = _Trial(ceiling, size, finished, delivered, error)
        self.trials.append(trial.describe())
        return trial


def _levels_listed(options: Options) -> int:
    return max(len(options.max_bytes or ()), len(options.max_gpu_bytes or ()))


def _pages(finished: Finished) -> tuple[Page, ...]:
    layout = finished.chain.looks[0].layout
    return layout.pages if layout else ()


def _has_atlases(finished: Finished) -> bool:
    return any(look.layout or look.kind == "impostor" for look in finished.chain.looks)
