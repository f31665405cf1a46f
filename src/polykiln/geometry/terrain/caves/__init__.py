"""Caves as they are stored, and the mesh that a camera sees of one."""
