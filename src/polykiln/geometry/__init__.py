"""Algorithms on bare meshes."""
