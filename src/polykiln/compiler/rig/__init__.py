"""Skins and morph targets for meshes that have none."""
