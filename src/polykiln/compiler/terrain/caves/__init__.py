"""Carves caves and arches: the ground as a field, meshed in blocks at several levels."""
