"""Keeps a window supplied: loads in the background, and again when a choice changes or a file is saved."""

import itertools
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

from polykiln.core.arrays import F64_2D
from polykiln.core.errors import PolykilnError
from polykiln.core.scene import Scene
from polykiln.pipeline.fingerprints import stamps_of
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.viewing.clips import clip_names
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.setting import Setting, load_setting
from polykiln.pipeline.viewing.shelf import Shelf, Stamps
from polykiln.pipeline.viewing.sources import report_of, source_of
from polykiln.runtime.instancing.arrangements import Listed
from polykiln.runtime.window.show import Show
from polykiln.runtime.world import Instances, Placement, World


class LiveFiles:
    def __init__(self, file: Path, options: ViewingOptions, observer: Observer) -> None:
        self._file, self._options, self._observer = file, options, observer
        self._shelf = Shelf()
        self._loading: Future[Show] | None = None
        self._last_seen: Stamps = {}
        self._with_source = options.source is not None
        self._source: tuple[object, World] | None = None
        self._setting: tuple[object, Setting] | None = None
        self._warned: set[str] = set()

    @property
    def is_loading(self) -> bool:
        return self._loading is not None

    def complain(self, message: str) -> None:
        self._observer.announce(message)

    def poll(self, choices: Mapping[str, Any], *, with_source: bool) -> Show | None:
        if self._loading:
            if not self._loading.done():
                return None
            loaded, self._loading = self._loading, None
            return loaded.result()
        before, self._last_seen = self._last_seen, stamps_of(self._shelf.stamps)
        # A save counts once its file has stood still from one call to the next.
        is_saved = self._shelf.stamps != self._last_seen == before
        options, needs_source = replace(self._options, **choices), with_source and not self._with_source
        # A source is kept once it is loaded, so that the wipe comes back at once.
        self._with_source = with_source or self._source is not None
        if is_saved or needs_source or options != self._options:
            self._options, self._loading = options, Future()
            # Closing the window must not wait for it.
            threading.Thread(target=self._load_into, args=[self._loading], daemon=True).start()
        return None

    def _load_into(self, future: "Future[Show]") -> None:
        try:
            future.set_result(self.load())
        except Exception as error:
            future.set_exception(error)

    def load(self) -> Show:
        self._shelf.start_over()
        setting = load_setting(self._file, self._options, self._shelf, plays=True)
        is_first, key = self._setting is None, (self._options, dict(self._shelf.stamps))
        if self._setting and self._setting[0] == key:  # it is the source that is new
            setting = self._setting[1]
        self._setting = key, setting
        trouble = ""
        try:
            self._source = self._source_world(setting) if self._with_source else None
        except PolykilnError as error:
            if is_first:
                raise
            trouble = str(error)
        self._shelf.drop_unused()
        for warning in setting.warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self._observer.announce(f"Warning: {warning}")
        clips = tuple(dict.fromkeys(name for each in setting.subjects for name in clip_names(each.scene)))
        return Show(
            setting.world,
            setting.subjects,
            setting.path,
            setting.framing,
            clips,
            self._source and self._source[1],
            trouble,
        )

    def _source_world(self, setting: Setting) -> tuple[object, World]:
        """Each asset that has a source gives way to it. Large sources are slow to upload, so an equal one is reused."""
        if not (setting.subjects or setting.streams):
            raise PolykilnError(f"{self._file}: only [[assets]] have a source to wipe against, and it has none.")
        world, swapped = setting.world, list(map(self._swapped, setting.files, setting.subjects))
        unstreamed = {each: found for each, file in setting.streams.items() if (found := self._unstreamed(file, each))}
        if not unstreamed and all(new is old for new, old in zip(swapped, setting.subjects, strict=True)):
            raise PolykilnError(f"{self._file}: no report names a source that is still there. Give --source FILE.")
        placements = (*swapped, *itertools.chain(*unstreamed.values()), *world.placements[len(swapped) :])
        is_lone = self._file in (*setting.files, *setting.streams.values())
        first = placements[0]
        key = (
            (id(first.scene), id(world.environment), first.clip, first.world_from_asset.tobytes()) if is_lone else None
        )
        if key and self._source and self._source[0] == key:
            return self._source
        instances = tuple(each for each in world.instances if each not in unstreamed)
        return key, replace(world, placements=placements, instances=instances)

    def _source_of(self, file: Path) -> tuple[Scene, F64_2D] | None:
        """With the matrix that puts it where the asset is."""
        self._shelf.stamps |= stamps_of([report_of(file)])
        source = source_of(file, self._options.source)
        if source.path is None:
            return None
        return self._shelf.model(source.path, source.up or self._options.up, source.unit), source.asset_from_source

    def _unstreamed(self, file: Path, stream: Instances) -> list[Placement]:
        assert isinstance(stream.arrangement, Listed)
        if (found := self._source_of(file)) is None:
            return []
        scene, asset_from_source = found
        return [Placement(scene, each @ asset_from_source, level=0) for each in stream.arrangement.world_from_models]

    def _swapped(self, file: Path, placement: Placement) -> Placement:
        if (found := self._source_of(file)) is None:
            return placement
        scene, asset_from_source = found
        names = clip_names(scene)
        playing = None if placement.clip is None else clip_names(placement.scene)[placement.clip]
        return Placement(
            scene,
            placement.world_from_asset @ asset_from_source,
            clip=names.index(playing) if playing in names else None,
            clip_offset_seconds=placement.clip_offset_seconds,
            level=0,
        )
