"""Crowds: characters that the GPU places and poses, drawn tessellated, as meshes, or as impostors."""
