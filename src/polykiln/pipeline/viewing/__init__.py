"""`polykiln render` and `polykiln view`: from a model or a scene file to the renderer."""
