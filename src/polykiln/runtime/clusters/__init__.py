"""Draws pages of clusters, with the GPU choosing which."""
