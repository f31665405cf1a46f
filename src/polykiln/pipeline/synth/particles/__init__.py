"""Particles, as users ask for it."""
