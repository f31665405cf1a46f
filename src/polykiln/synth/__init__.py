"""Generators: noise, and meshes of distance fields."""
