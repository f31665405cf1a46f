"""Weights and morph offsets for a sculpt, from a rough rigged proxy."""
