"""Clouds, as users ask for it."""
