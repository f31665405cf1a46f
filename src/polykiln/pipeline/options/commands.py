"""Every flag of every command. Importing this is cheap, since `--help` waits for it."""

from polykiln.pipeline.keys import SEED
from polykiln.pipeline.options import DECLARATIONS
from polykiln.pipeline.options.declaration import REQUIRED, Declaration
from polykiln.pipeline.rebake.options import BAKE_DECLARATIONS
from polykiln.pipeline.terrain.options import TERRAIN_DECLARATIONS
from polykiln.pipeline.values import PATH, SWITCH
from polykiln.pipeline.viewing.options import VIEWING_DECLARATIONS

_DEMO_FOLDER = "polykiln-demo"
_FOLDER = Declaration("", PATH, "DIR", "The output folder.")  # which a recipe may name instead
_NEEDED_FOLDER = _FOLDER._replace(default=REQUIRED)
_PAGE = Declaration("", PATH, "FILE.html", "Also write a page of pictures.")
_CONVERTING = ("up", "unit", "subdivide", "displacement_map", "displacement_scale", "displacement_midpoint")

CONVERT_DECLARATIONS = {
    "vertex_animation": Declaration("", SWITCH, "", "Write a still mesh, and textures that play its clips."),
    **{name: DECLARATIONS[name] for name in _CONVERTING},
    "limit": Declaration("Subdivision", SWITCH, "", "Move the subdivided vertices onto the limit surface."),
}

FLAGS: dict[str, dict[str, Declaration]] = {
    "build": {"output": _FOLDER, **DECLARATIONS},
    "bake": {"output": _NEEDED_FOLDER, **BAKE_DECLARATIONS},
    "demo": {
        "output": Declaration("", PATH, "DIR", f"The output folder. Default: {_DEMO_FOLDER}.", _DEMO_FOLDER),
        "world": Declaration("", SWITCH, "", "Build and show a whole coast in place of the sculpt."),
        **DECLARATIONS,
    },
    "convert": CONVERT_DECLARATIONS,
    "compare": {"report": _PAGE},
    "doctor": {"source": Declaration("", PATH, "HIGH", "The high poly that it stands for."), "report": _PAGE},
    "terrain": {"output": _FOLDER, **TERRAIN_DECLARATIONS},
    "render": {
        "output": Declaration("", PATH, "OUT", "A .png, .mp4 or .webm file.", REQUIRED),
        **VIEWING_DECLARATIONS["render"],
    },
    "view": VIEWING_DECLARATIONS["view"],
    "synth": {
        "output": _NEEDED_FOLDER,
        "seed": Declaration("", SEED, "N", "The same seed gives the same files. Default: a recipe's, or 0."),
    },
    "schema": {},
}
