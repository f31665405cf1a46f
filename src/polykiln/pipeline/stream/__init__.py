"""`--as stream`, and models in pages for the renderer."""
