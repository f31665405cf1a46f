"""Sends the selection to the installed polykiln, and brings the result back beside it."""

import bpy

from . import interface, session


def register() -> None:
    for class_ in interface.CLASSES:
        bpy.utils.register_class(class_)
    bpy.types.Scene.polykiln = bpy.props.PointerProperty(type=interface.Settings)
    bpy.app.handlers.load_pre.append(session.leave_file)


def unregister() -> None:
    session.stop()
    bpy.app.handlers.load_pre.remove(session.leave_file)
    del bpy.types.Scene.polykiln
    for class_ in reversed(interface.CLASSES):
        bpy.utils.unregister_class(class_)
