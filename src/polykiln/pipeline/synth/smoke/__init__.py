"""Smoke, as users ask for it."""
