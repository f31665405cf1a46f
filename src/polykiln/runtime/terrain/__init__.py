"""Draws a terrain: its heights, their meshes, the virtual texture and caves."""
