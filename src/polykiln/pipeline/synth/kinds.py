"""The kinds of `polykiln synth`. Importing this is cheap, since `--help` waits for it."""

from polykiln.pipeline.plant.stock import GRAMMAR_SUFFIX, SPECIES
from polykiln.pipeline.values import choice

# What each kind takes for INPUT.
INPUTS = {
    "plant": f"a NAME{GRAMMAR_SUFFIX}, or one of {', '.join(SPECIES)}",
    "sky": "a scene or a recipe",
    "ocean": "a scene or a recipe",
    "smoke": "a recipe, or a preset such as chimney, incense or steam",
    "noise": "a recipe, or a preset such as marble, rust, wood or moss",
    "wang": "a photo, a folder of PBR maps, or a recipe",
    "flow": "a clip, or a recipe with flow lines",
}
KIND = choice(*INPUTS)
