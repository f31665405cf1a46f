"""A quadtree of tiles, as 3D Tiles 1.1."""
