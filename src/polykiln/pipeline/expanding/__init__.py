"""`--subdivide`: a scene's cages and displaced assets, expanded into plain meshes."""
