"""Clouds, simulated."""
