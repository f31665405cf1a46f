"""A surface as images over one square, and a wall as a tile that repeats. docs/geometry-images.md has the methods."""
