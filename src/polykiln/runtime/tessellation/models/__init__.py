"""The tiles and vertices of displaced meshes, smoothed ones and cages."""
