"""The build in progress, and what the panel says. Both live outside Blender's data, where undo cannot reach them."""

import functools
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import bpy

from . import receiving, sending
from .job import Job
from .programs import BuildError

_SECONDS_BETWEEN_POLLS = 0.1


class Message(NamedTuple):
    text: str
    icon: str = "NONE"


class Running(NamedTuple):
    job: Job
    timer: Callable[[], float | None]


running: Running | None = None
messages: list[Message] = []


def start(context: bpy.types.Context, polykiln: Path) -> None:
    global running
    surfaces, settings = sending.selected_surfaces(context), context.scene.polykiln
    job = Job(polykiln, triangles=settings.triangles, texture_size=int(settings.texture_size))
    try:
        sending.write_selection(context, surfaces, job.folder)
    except (OSError, RuntimeError) as error:
        job.close()
        raise BuildError(f"The selection could not be written to {job.folder.parent}: {error}") from error
    running = Running(job, functools.partial(_poll, job, context.scene.session_uid, surfaces[0].name))
    bpy.app.timers.register(running.timer)
    show(Message("Exporting", "TIME"))


def stop(*last_words: Message) -> None:
    global running
    if running:
        if bpy.app.timers.is_registered(running.timer):
            bpy.app.timers.unregister(running.timer)
        running.job.close()
    running = None
    show(*last_words)


@bpy.app.handlers.persistent
def leave_file(*_: object) -> None:
    stop(*([Message("Cancelled, as another file was opened.", "INFO")] if running else []))


def show(*shown: Message) -> None:
    if list(shown) == messages:
        return
    messages[:] = shown
    windows = (window for manager in bpy.data.window_managers for window in manager.windows)
    for region in (region for window in windows for area in window.screen.areas for region in area.regions):
        if region.type == "UI":
            region.tag_redraw()


def _poll(job: Job, scene_uid: int, name: str) -> float | None:
    global running
    try:
        if doing := job.advance() or receiving.reason_to_wait(bpy.context):
            show(Message(doing, "TIME"))
            return _SECONDS_BETWEEN_POLLS
        show(*_receive(job, scene_uid, name))
    except BuildError as error:
        show(Message(str(error), "CANCEL"))
    except Exception as error:  # Blender would drop the timer, and leave the panel busy for ever.
        traceback.print_exc()
        show(Message(f"The build failed: {error!r}", "CANCEL"))
    running = None
    job.close()
    return None


def _receive(job: Job, scene_uid: int, name: str) -> list[Message]:
    scene = next((each for each in bpy.data.scenes if each.session_uid == scene_uid), bpy.context.scene)
    collection = receiving.append_result(job.folder, scene, name)
    said = [Message(collection.name, "CHECKMARK"), *map(Message, receiving.describe(job.report, scene.unit_settings))]
    # A timer has no window of its own, and an undo step needs one.
    with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
        bpy.ops.ed.undo_push(message="polykiln")
    return said + [Message(warning, "ERROR") for warning in job.warnings]
