"""Compute shaders on any vendor's GPU, through wgpu."""
