"""Builds many assets at once. Workers only read and compute: one process writes the output folder."""
