"""`--subdivide`: a scene's cages as smooth meshes, displaced by their maps."""
