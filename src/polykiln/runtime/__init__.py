"""The live renderer: a visibility buffer, shaded in compute."""
