"""The stages of a terrain: filling, tiles, roads, caves and meshes."""
