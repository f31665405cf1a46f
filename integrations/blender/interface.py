"""The preferences, the settings, the two operators and the panel."""

import textwrap

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty

from . import session
from .programs import BuildError, find_polykiln

# A label does not wrap. At the default scale, a letter and the panel's margins with an icon take about this much.
_LETTER_PIXELS = 6.5
_MARGIN_PIXELS = 70


class Preferences(bpy.types.AddonPreferences):
    bl_idname = __package__

    program: StringProperty(
        name="Program", description="The polykiln program. If empty, it is looked for on PATH", subtype="FILE_PATH"
    )

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "program")
        try:
            self.layout.label(text=f"Found {find_polykiln(self.program)}", icon="CHECKMARK")
        except BuildError:
            self.layout.label(text="Not found. Choose bin/polykiln, or Scripts\\polykiln.exe.", icon="ERROR")


class Settings(bpy.types.PropertyGroup):
    triangles: IntProperty(
        name="Triangles",
        description="The most triangles in the result",
        default=10_000,
        min=4,
        max=100_000_000,
        options=set(),
    )
    texture_size: EnumProperty(
        name="Texture Size",
        description="The side of each baked map, in texels",
        # A .blend file stores the last number, so sizes can be added in any order.
        items=[(str(side), str(side), "", side) for side in (128, 256, 512, 1024, 2048, 4096, 8192)],
        default="2048",
        options=set(),  # Neither setting can be animated.
    )


class Build(bpy.types.Operator):
    bl_idname = "polykiln.build"
    bl_label = "Build Selection"
    bl_description = "Reduce, unwrap and bake the selected objects with polykiln, and put the result beside them"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("A build is running")
        return not session.running

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            session.start(context, find_polykiln(context.preferences.addons[__package__].preferences.program))
        except BuildError as error:
            session.show(session.Message(str(error), "CANCEL"))
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class Cancel(bpy.types.Operator):
    bl_idname = "polykiln.cancel"
    bl_label = "Cancel"
    bl_description = "Stop the build"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(session.running)

    def execute(self, context: bpy.types.Context) -> set[str]:
        session.stop(session.Message("Cancelled.", "INFO"))
        return {"FINISHED"}


class Panel(bpy.types.Panel):
    bl_idname = "POLYKILN_PT_build"
    bl_label = "polykiln"
    bl_category = "polykiln"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"

    def draw(self, context: bpy.types.Context) -> None:
        settings = self.layout.column()
        settings.enabled = not session.running
        settings.prop(context.scene.polykiln, "triangles")
        settings.prop(context.scene.polykiln, "texture_size", text="Texture")
        self.layout.operator((Cancel if session.running else Build).bl_idname)
        pixels = context.region.width / context.preferences.system.ui_scale - _MARGIN_PIXELS
        lines = self.layout.column(align=True)
        for text, icon in session.messages:
            for index, line in enumerate(textwrap.wrap(text, max(int(pixels / _LETTER_PIXELS), 1))):
                lines.label(text=line, icon="BLANK1" if index or icon == "NONE" else icon, translate=False)


CLASSES = (Preferences, Settings, Build, Cancel, Panel)
