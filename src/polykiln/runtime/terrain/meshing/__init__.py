"""The triangles of a terrain, which the GPU makes in each frame."""
